import { join } from "node:path";
import type { TestContext } from "vitest";
import { folder } from "../support/folder.ts";
import { freePort } from "../support/server.ts";
import { root } from "../support/smoke.ts";
import { installed, startServer } from "./programs.ts";

/** Starts a Collector on the example's configuration, with its copy sent to `to`. Each of `more` is laid over that. */
export async function startCollector(context: TestContext, to: string, ...more: object[]) {
  const [http, grpc] = [await freePort(), await freePort()];
  const protocols = { http: { endpoint: `127.0.0.1:${http}` }, grpc: { endpoint: `127.0.0.1:${grpc}` } };
  const local = {
    receivers: { otlp: { protocols } },
    exporters: { "otlp_http/smokegate": { endpoint: `http://${to}` } },
    service: { telemetry: { metrics: { level: "none" } } },
  };
  const layers = [local, ...more].map((layer) => join(folder({ layer: JSON.stringify(layer) }), "layer"));
  const configs = [`${root}examples/collector/config.yaml`, ...layers].map((file) => `--config=${file}`);
  const url = await startServer(context, [installed("collector/otelcol"), ...configs], http);
  return { url, grpcUrl: `http://127.0.0.1:${grpc}` };
}
