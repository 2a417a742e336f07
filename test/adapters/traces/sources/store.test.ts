import type { ServerResponse } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { freePort, serve } from "../../../support/server.ts";
import { otlpJson, span, toolSpan } from "../../../support/spans.ts";
import { traceSource } from "../../../support/tracing.ts";

type Answer = (otlp: ReturnType<typeof otlpJson>, response: ServerResponse) => unknown;

/** Follows one turn in a store that has no trace before the turn, and then answers `path` as told. */
async function turnIn(source: string, path: string, answer: Answer, config: object = {}) {
  let otlp: ReturnType<typeof otlpJson> | undefined;
  const store = await serve(({ url }, response) =>
    otlp && url.startsWith(path) ? answer(otlp, response) : response.writeHead(404).end("not found"),
  );
  onTestFinished(store.close);
  const turn = await (await traceSource({ source, url: `${store.url}/`, ...config })).turn();
  otlp = otlpJson([span("root", turn.spanId), toolSpan("tool", "root")], turn.traceId);
  return { ...turn, store };
}

describe("a store", () => {
  it.each<[string, string, Answer]>([
    ["tempo", "/api/v2/traces/", (trace) => ({ trace, metrics: {} })],
    ["tempo", "/api/traces/", ({ resourceSpans }) => ({ batches: resourceSpans })],
    ["jaeger", "/api/v3/traces/", (result) => ({ result })],
    [
      "jaeger",
      "/api/v3/traces/",
      ({ resourceSpans }, response) =>
        response.end(resourceSpans.map((one) => `${JSON.stringify({ result: { resourceSpans: [one] } })}\n`).join("")),
    ],
  ])("such as %s is read through %s, with the suite's headers", async (source, path, answer) => {
    const turn = await turnIn(source, path, answer, { headers: { "X-Scope-OrgID": "${env.TENANT}" } });
    const view = await turn.complete();
    expect(view.problem).toBeUndefined();
    expect(view.toolCalls).toMatchObject([{ name: "refund" }]);
    expect(new Set(turn.store.requests.map(({ headers }) => headers["x-scope-orgid"]))).toEqual(new Set(["blue"]));
  });

  it.each<[string, Answer]>([
    ["only part of the trace", (trace) => ({ trace, status: "PARTIAL" })],
    ["only part of the trace", (trace, response) => response.writeHead(206).end(JSON.stringify({ trace }))],
    ["did not answer with a trace", (_, response) => response.end("<html>Sign in</html>")],
    ["did not answer with a trace", () => ({ login: "required" })],
    ["answered 403", (_, response) => response.writeHead(403).end()],
    ["has no trace", () => ({ trace: {} })],
  ])("leaves the trace incomplete, saying: %s", async (problem, answer) => {
    const turn = await turnIn("tempo", "/api/v2/", answer, { timeout: "100ms" });
    expect((await turn.complete()).problem).toContain(problem);
  });

  it("that fails after a whole reading leaves the trace incomplete, since more may have come", async () => {
    let readings = 0;
    const answer: Answer = (trace, response) => (readings++ === 0 ? { trace } : response.writeHead(401).end());
    const turn = await turnIn("tempo", "/api/v2/", answer, { timeout: "200ms" });
    expect((await turn.complete()).problem).toContain("answered 401");
  });

  it("is asked again until a partial trace is whole", async () => {
    let readings = 0;
    const turn = await turnIn("tempo", "/api/v2/", (trace) => ({
      trace,
      status: readings++ < 3 ? "PARTIAL" : "COMPLETE",
    }));
    expect((await turn.complete()).problem).toBeUndefined();
    expect(readings).toBeGreaterThan(3);
  });

  it("whose trace never stops growing leaves it incomplete", async () => {
    let readings = 0;
    const answer: Answer = ({ resourceSpans }) => {
      const more = otlpJson([span(`s${readings++}`, "root")], turn.traceId);
      return { batches: [...resourceSpans, ...more.resourceSpans] };
    };
    const turn = await turnIn("tempo", "/api/v2/", answer, { timeout: "100ms" });
    expect((await turn.complete()).problem).toContain("spans were still coming");
  });

  it("that cannot be reached stops the turn from being sent", async () => {
    const { turn } = await traceSource({ source: "jaeger", url: `http://127.0.0.1:${await freePort()}` });
    await expect(turn()).rejects.toMatchObject({ finding: { check: "evidence", verdict: "inconclusive" } });
  });

  it("needs a URL", async () => {
    await expect(traceSource({ source: "tempo" }, "http://127.0.0.1:1")).rejects.toThrow("needs traces.url");
  });
});

describe("the reply as a source", () => {
  const reply = { status: 200, headers: {}, text: "", body: {} };
  const toolCalls = [{ name: "refund", ok: true, startMs: 1, endMs: 2 }];

  it("gives the calls that the reply reports, and is incomplete where it reports nothing", async () => {
    const turn = await (await traceSource({ source: "reply" })).turn();
    expect(await turn.complete({ reply: { ...reply, toolCalls } })).toEqual({ toolCalls, usage: [], resources: [] });
    expect((await turn.complete({ reply })).problem).toContain("does not report its tool calls");
    expect((await turn.complete({})).problem).toContain("no whole reply");
  });
});
