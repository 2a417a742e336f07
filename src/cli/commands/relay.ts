import type { Command } from "commander";
import { keepHeapSmall } from "../../base/heap.ts";
import { startRelay } from "../../servers/relay/server.ts";

const help = `
Agents, or their collector, export OTLP/HTTP to /v1/traces. A run registers each trace before its turn and reads it
back; every other span is dropped. Run one replica, since traces are held in memory. /healthz answers 200.

Examples:
  smoke relay --listen 127.0.0.1:4318
  SMOKE_RELAY_URL=http://127.0.0.1:4318 smoke run --target http://localhost:8080`;

export function define(command: Command): void {
  command
    .option("--listen <host:port>", "the address to serve on", "0.0.0.0:4318")
    .addHelpText("after", help)
    .action(async ({ listen }: { listen: string }) => {
      keepHeapSmall();
      const stopped = new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
      const relay = await startRelay(listen);
      process.stderr.write(`the relay is listening on ${listen.replace(/\d+$/, String(relay.port))}\n`);
      await stopped;
      await relay.close();
    });
}
