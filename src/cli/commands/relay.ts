import { type Command, Option } from "commander";
import { createHttp } from "../../adapters/http/client.ts";
import { keepHeapSmall } from "../../base/heap.ts";
import { relayLimits, startRelay } from "../../servers/relay/server.ts";
import { controllerAt, webhooksAt } from "../../servers/relay/watches.ts";
import { untilStopped } from "../signals.ts";

interface Options {
  listen: string;
  listenGrpc?: string;
  controllerUrl?: string;
  webhookUrl?: string;
}

const defaults = { http: "0.0.0.0:4318", grpc: "0.0.0.0:4317" };

const help = `
Agents, or their collector, export OTLP over HTTP or gRPC. A run registers each trace before its turn and reads it
back, with the traces that link to it; a watched rollout's spans go to its watch, and every other span is dropped.
Run one replica, since traces are held in memory. /healthz answers 200.

Examples:
  smoke relay --listen 127.0.0.1:4318
  SMOKE_RELAY_URL=http://127.0.0.1:4318 smoke run --target http://localhost:8080`;

export function define(command: Command): void {
  command
    .option("--listen <host:port>", "the address for OTLP/HTTP and for runs", defaults.http)
    .option("--listen-grpc <host:port>", `the address for OTLP/gRPC (${defaults.grpc} if --listen is at its default)`)
    .option("--controller-url <url>", "the controller, which says whose spans a watch may have; for spec.watch")
    .addOption(
      new Option("--webhook-url <url>", "or each namespace's webhook, with {namespace} in its URL").conflicts(
        "controllerUrl",
      ),
    )
    .addHelpText("after", help)
    .action(serve);
}

async function serve({ listen, listenGrpc, controllerUrl, webhookUrl }: Options): Promise<void> {
  keepHeapSmall();
  const stopped = untilStopped();
  const grpc = listenGrpc ?? (listen === defaults.http ? defaults.grpc : undefined);
  const url = webhookUrl ?? controllerUrl;
  const authority = url ? (webhookUrl ? webhooksAt : controllerAt)(url, createHttp()) : undefined;
  const relay = await startRelay(listen, relayLimits, { authority, grpc, grpcIsOptional: listenGrpc === undefined });
  const bound = (address: string, port: number): string => address.replace(/\d+$/, String(port));
  const forGrpc = grpc && relay.grpcPort ? `, and for gRPC on ${bound(grpc, relay.grpcPort)}` : "";
  process.stderr.write(`the relay is listening on ${bound(listen, relay.port)}${forGrpc}\n`);
  await stopped;
  await relay.close();
}
