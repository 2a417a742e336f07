import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createHttp } from "../../src/adapters/http/client.ts";
import { openWire } from "../../src/adapters/wire/index.ts";
import type { WireMode } from "../../src/adapters/wire/port.ts";
import type { ToolCall } from "../../src/api/evidence.ts";
import { suiteSchema } from "../../src/api/suite/suite.ts";
import { wireFindings } from "../../src/checks/wire.ts";
import { createRedactor } from "../../src/redact/redactor.ts";
import { Scope } from "../../src/suite/variables.ts";
import { folder } from "./folder.ts";
import { freePort, serve } from "./server.ts";

export interface WireOptions {
  handler?: Parameters<typeof serve>[0];
  mode?: WireMode;
  dependency?: Record<string, unknown>;
  case?: Record<string, unknown>;
  suite?: Record<string, unknown>;
}

export interface Sending {
  json?: unknown;
  body?: string | Uint8Array;
  key?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export const never = new AbortController().signal;

/** The real proxy in front of a server that keeps its requests. The test plays the agent. */
export async function proxy({ handler, mode = { kind: "live" }, ...parts }: WireOptions = {}) {
  let made = 0;
  const upstream = await serve(handler ?? (() => ({ id: `re_${++made}` })));
  const listen = `127.0.0.1:${await freePort()}`;
  const suite = suiteSchema.parse({
    version: 1,
    name: "suite",
    dependencies: { payments: { listen, upstream: upstream.url, settle: "0s", ...parts.dependency } },
    fixtures: { order: { setup: [{ request: { url: `${upstream.url}/orders` }, capture: { order: "$.id" } }] } },
    cases: [{ name: "refund", fixture: "order", say: "Refund ${order}", ...parts.case }],
    ...parts.suite,
  });
  const inputs = { env: {}, vars: {}, target: "http://127.0.0.1:1" };
  const http = createHttp();
  onTestFinished(async () => void (await Promise.all([http.close(), upstream.close()])));
  const variables = Scope.of(suite, inputs);
  const wire = await openWire(suite, { http, variables, mode, redactor: createRedactor(suite, inputs) });
  onTestFinished(() => wire.close());

  async function untraced(route: string, { json, body, key, headers, signal }: Sending = {}) {
    const [method, path] = route.split(" ");
    const response = await fetch(`http://${listen}${path}`, {
      method,
      headers: {
        ...(json !== undefined && { "content-type": "application/json" }),
        ...(key && { "idempotency-key": key }),
        ...headers,
      },
      body: json === undefined ? body : JSON.stringify(json),
      redirect: "manual",
      signal,
    });
    return { status: response.status, headers: response.headers, text: await response.text() };
  }

  async function open(repeat = 1) {
    const session = await wire.open({ case: suite.cases[0]!, repeat, attempt: 1 }, () => {});
    const traceId = randomBytes(16).toString("hex");
    const traceparent = `00-${traceId}-${randomBytes(8).toString("hex")}-01`;
    return {
      session,
      traceparent,
      claim: (captured: Record<string, unknown>) => session.claim(traceId, variables.with(captured)),
      send: (route: string, sending: Sending = {}) =>
        untraced(route, { ...sending, headers: { traceparent, ...sending.headers } }),
      /** Ends the case as the runner does, and gives its findings in words. */
      async finish(calls: ToolCall[] = []) {
        await session.drained(never);
        const findings = [...wireFindings(session.requests()), ...session.findings()];
        await session.close(calls).catch((error) => findings.push(error.finding));
        return findings.map(({ verdict, message }) => `${verdict}: ${message}`);
      },
    };
  }

  async function begin(captured: Record<string, unknown> = { order: "ord_1" }, repeat = 1) {
    const agent = await open(repeat);
    agent.claim(captured);
    return agent;
  }

  return { wire, upstream, listen, untraced, open, begin };
}

export type Wire = Awaited<ReturnType<typeof proxy>>;
export type Agent = Awaited<ReturnType<Wire["begin"]>>;

/** Records what `act` does, and gives a way to replay it. */
export async function recorded(
  act: (agent: Agent, wire: Wire) => Promise<unknown>,
  options: WireOptions = {},
  claim = true,
) {
  const path = folder();
  const wire = await proxy({ ...options, mode: { kind: "record", folder: path } });
  const agent = await (claim ? wire.begin() : wire.open());
  await act(agent, wire);
  await agent.finish();
  const file = join(path, readdirSync(path)[0]!);
  const replay = (faultRate = 0, seed = 1) =>
    proxy({ ...options, mode: { kind: "replay", folder: path, faultRate, seed } });
  return { file, replay };
}
