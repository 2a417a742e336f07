import { onTestFinished } from "vitest";
import { createHttp } from "../../src/adapters/http/client.ts";
import { openTraces } from "../../src/adapters/traces/index.ts";
import type { TraceSource, TraceView, TurnEnd } from "../../src/adapters/traces/port.ts";
import type { Span } from "../../src/adapters/traces/span.ts";
import { tracesSchema } from "../../src/api/suite/traces.ts";
import { Scope } from "../../src/suite/variables.ts";
import { freePort } from "./server.ts";
import { newParent, otlpJson, postExport } from "./spans.ts";

/** A trace source that closes with the test. `url` is its receiver's, or the relay's. */
export async function traceSource(config: object = {}, relayUrl?: string) {
  const listen = `127.0.0.1:${await freePort()}`;
  const http = createHttp();
  const variables = Scope.of({ testAccounts: {}, vars: {} }, { env: { TENANT: "blue" }, vars: {} });
  const parsed = tracesSchema.parse({ listen, quiet: "30ms", timeout: "20s", ...config });
  const source = await openTraces(parsed, { http, variables, relayUrl });
  onTestFinished(() => source.close().then(() => http.close()));
  const url = relayUrl ?? `http://${listen}`;
  return { source, url, turn: () => followTurn(source, url) };
}

async function followTurn(source: TraceSource, url: string) {
  const parent = newParent();
  const { signal } = new AbortController();
  const wholes: TraceView[] = [];
  const follower = await source.follow(parent, (view) => wholes.push(view), signal);
  onTestFinished(() => follower.close());
  return {
    ...parent,
    wholes,
    follower,
    send: (...spans: Span[]) => postExport(url, otlpJson(spans, parent.traceId)),
    complete: (end: TurnEnd = {}) => follower.complete(end, signal),
  };
}
