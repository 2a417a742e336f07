import { expect, it, vi } from "vitest";
import { folder } from "../../support/folder.ts";
import { freePort } from "../../support/server.ts";
import { smoke } from "../../support/smoke.ts";
import { expectRightVerdicts, judge, start, startAgent, tool } from "./harness.ts";

const listeners = [
  ...["admin.http.host-port", "collector.grpc-server.host-port", "collector.http-server.host-port"],
  ...[
    "collector.zipkin.host-port",
    "http-server.host-port",
    "query.grpc-server.host-port",
    "query.http-server.host-port",
  ],
  ...["jaeger-binary", "jaeger-compact", "zipkin-compact"].map((name) => `processor.${name}.server-host-port`),
];

it("reads both verdicts from a real Jaeger, and shows a trace saved from either of its APIs", async (context) => {
  const at: Record<string, string> = {};
  for (const name of listeners) at[name] = `127.0.0.1:${await freePort()}`;
  const flags = Object.entries(at).map(([name, address]) => `--${name}=${address}`);
  const reporter = `--reporter.grpc.host-port=${at["collector.grpc-server.host-port"]}`;
  const { died } = start(context, tool("jaeger-all-in-one"), [...flags, reporter], { JAEGER_DISABLED: "true" });
  const url = `http://${at["query.http-server.host-port"]}`;
  const isUp = async () => expect((await fetch(`http://${at["admin.http.host-port"]}/`)).ok).toBe(true);
  await Promise.race([vi.waitFor(isUp, { timeout: 60_000, interval: 200 }), died]);

  // conda-forge's Jaeger is older than its OTLP receiver, so the spans go in through its Zipkin endpoint.
  const env = { ZIPKIN_URL: `http://${at["collector.zipkin.host-port"]}/api/v2/spans` };
  const results = await judge(await startAgent(context, "ai-sdk-7.mjs", env), { source: "jaeger", url }, [
    "correct",
    "retried",
  ]);
  expectRightVerdicts(results, context);

  for (const path of ["/api/traces/", "/api/v3/traces/"]) {
    const saved = await (await fetch(url + path + results.retried.traceIds[0])).text();
    const { stdout, stderr } = await smoke(["trace", "show", "trace.json", "--format", "json"], {
      cwd: folder({ "trace.json": saved }),
    });
    expect(stderr).toBe("");
    expect(JSON.parse(stdout)).toMatchObject({
      toolCalls: [{ name: "get_order" }, { ok: false }, { ok: true, arguments: { amount: 2000 } }],
      usage: { inputTokens: 400 },
    });
  }
});
