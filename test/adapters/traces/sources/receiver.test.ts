import { once } from "node:events";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { limits } from "../../../../src/adapters/traces/limits.ts";
import { UsageError } from "../../../../src/base/errors.ts";
import { startRelay } from "../../../../src/servers/relay/server.ts";
import { serve } from "../../../support/server.ts";
import { id, newParent, otlpJson, postExport, span, toolSpan } from "../../../support/spans.ts";
import { traceSource } from "../../../support/tracing.ts";

const hasty = { timeout: "100ms" };

describe.each(["receiver", "relay"])("a trace that comes to the %s", (kind) => {
  async function open(config: object = {}) {
    if (kind === "receiver") return traceSource(config);
    const relay = await startRelay("127.0.0.1:0");
    onTestFinished(() => relay.close());
    return traceSource(config, `http://127.0.0.1:${relay.port}`);
  }
  const startTurn = async (config?: object) => (await open(config)).turn();

  it("is not trusted when two different spans share an id", async () => {
    const turn = await startTurn();
    await turn.send(span("root", turn.spanId), toolSpan("tool", "root"));
    await turn.send({ ...toolSpan("tool", "root"), status: "error" });
    expect((await turn.complete()).problem).toContain("two different spans have the id");
  });

  it("is complete once it is rooted, whole and quiet, and counts a resent span once", async () => {
    const turn = await startTurn();
    const waiting = turn.complete();
    await turn.send(toolSpan("tool", "root"));
    await turn.send(toolSpan("tool", "root"), span("root", turn.spanId, { resource: { revision: "r1" } }));
    const view = await waiting;
    expect(view).toMatchObject({ toolCalls: [{ name: "refund" }], resources: [{ revision: "r1" }] });
    expect(view.problem).toBeUndefined();
  });

  it("is shown as soon as it is whole, and not before", async () => {
    const turn = await startTurn();
    await turn.send(toolSpan("a", "root"), toolSpan("b", "root"));
    expect(turn.wholes).toEqual([]);
    await turn.send(span("root", turn.spanId));
    await vi.waitFor(() => expect(turn.wholes.map((view) => view.toolCalls.length)).toEqual([2]), 20_000);
  });

  it("is not complete before quiet has passed since the turn's end, however early its spans came", async () => {
    const turn = await startTurn({ quiet: "200ms" });
    await turn.send(span("root", turn.spanId));
    const ended = performance.now();
    await turn.complete();
    expect(performance.now() - ended).toBeGreaterThanOrEqual(200);
  });

  it("is no longer waited for once the signal says so", async () => {
    const turn = await startTurn({ timeout: "2h" });
    await expect(turn.follower.complete({}, AbortSignal.timeout(50))).rejects.toMatchObject({ name: "TimeoutError" });
  });

  it("takes in a late span when asked again, and waits out quiet after it", async () => {
    const turn = await startTurn({ quiet: "200ms" });
    await turn.send(span("root", turn.spanId), toolSpan("a", "root"));
    await turn.complete();
    const sent = performance.now();
    await turn.send(toolSpan("b", "root"));
    expect((await turn.complete()).toolCalls).toHaveLength(2);
    expect(performance.now() - sent).toBeGreaterThanOrEqual(200);
  });

  it.each([
    ["has a hole", 'the parent of "execute_tool refund" never came', {}, [toolSpan("tool", "gone")]],
    ["lacks a required span", 'no span named "LangGraph"', { require: [{ span: "LangGraph" }] }, []],
    ["has a loop", "form a loop", {}, [span("a", "b"), span("b", "a")]],
    [
      "has too many spans",
      "more than 10000 spans",
      {},
      Array.from({ length: 10_000 }, (_, n) => span(`s${n}`, "root")),
    ],
    ["is too large", "larger than 16 MiB", {}, [span("big", "root", { name: "x".repeat(limits.traceBytes) })]],
  ])("is never complete when it %s", async (_, problem, config, spans) => {
    const turn = await startTurn({ ...hasty, ...config });
    await turn.send(span("root", turn.spanId), ...spans);
    expect((await turn.complete()).problem).toContain(problem);
  });

  it("is never complete without a child of the turn's own span", async () => {
    const turn = await startTurn(hasty);
    await turn.send(span("root", undefined), toolSpan("tool", "root"));
    expect((await turn.complete()).problem).toContain("no child of the span that the turn named");
  });

  it.each([
    [true, "one span", [span("root", "mesh"), toolSpan("tool", "root")]],
    [false, "one span, and has another hole", [span("root", "mesh"), span("inner", "gone")]],
    [false, "a span of the agent's own", [span("chat", "root", { localParent: true })]],
    [false, "a span with two children", [span("a", "root"), span("b", "root")]],
    [false, "the span around a lone call", [toolSpan("tool", "root")]],
  ])("with missingParents: 1 is complete (%s) when it lacks %s", async (isComplete, _, spans) => {
    const turn = await startTurn({ ...hasty, missingParents: 1 });
    await turn.send(...spans);
    expect((await turn.complete()).problem === undefined).toBe(isComplete);
  });

  it("with missingParents: 1 may have no hole beneath a child of the turn's own span", async () => {
    const turn = await startTurn({ ...hasty, missingParents: 1 });
    await turn.send(span("root", turn.spanId), span("inner", "gone"));
    expect((await turn.complete()).problem).toContain("never came");
  });

  it("takes in the traces that link to it, directly or not, though their links come last", async () => {
    const { url, turn: next } = await open();
    const turn = await next();
    const [job, second, other] = [newParent(), newParent(), newParent()].map(({ traceId }) => traceId);
    const linking = (label: string, traceId: string, to: string) =>
      span(label, undefined, { links: [{ traceId, spanId: id(to) }] });
    await postExport(url, otlpJson([linking("second", job, "job"), toolSpan("b", "second", "email")], second));
    await postExport(url, otlpJson([toolSpan("a", "job")], job));
    await postExport(url, otlpJson([span("other", undefined), toolSpan("c", "other")], other));
    await postExport(url, otlpJson([linking("job", turn.traceId, "root")], job));
    await turn.send(span("root", turn.spanId));
    const { toolCalls, problem } = await turn.complete();
    expect([toolCalls.map(({ name }) => name).sort(), problem]).toEqual([["email", "refund"], undefined]);
  });

  it("may be a new trace that links back to the caller, but does not take in a later turn that links to it", async () => {
    const { url, turn: next } = await open();
    const [first, second] = [await next(), await next()];
    const links = [{ traceId: first.traceId, spanId: first.spanId }];
    await postExport(url, otlpJson([span("root", undefined, { links })], newParent().traceId));
    await second.send(span("later", second.spanId, { links }), toolSpan("tool", "later"));
    const { toolCalls, problem } = await first.complete();
    expect([toolCalls, problem]).toEqual([[], undefined]);
  });

  it("says at once that it has changed since it was complete, even by a span that leaves a hole", async () => {
    const turn = await startTurn();
    await turn.send(span("root", turn.spanId));
    await turn.complete();
    turn.wholes.length = 0;
    await turn.send(toolSpan("late", "gone"));
    await vi.waitFor(() => expect(turn.wholes).toHaveLength(1), 20_000);
  });

  it.each([
    [false, "is another service's", "billing", "an-sdk", false],
    [true, "is a collector's", "billing", "OpenTelemetry Collector", false],
    [true, "is its own service's", "agent", "an-sdk", false],
    [true, "is that of a service which shows up later", "tools", "an-sdk", false],
    [true, "names no service", undefined, "an-sdk", false],
    [true, "names it", "billing", "an-sdk", true],
  ])("is spoiled (%s) by an upload that breaks off and %s", async (isSpoiled, _, service, sender, names) => {
    const { url, turn: next } = await open();
    const turn = await next();
    await turn.send(span("root", turn.spanId, { resource: { "service.name": "agent" } }));
    const theirs = span("x", undefined, { resource: service ? { "service.name": service } : {} });
    const start = JSON.stringify(otlpJson([theirs], names ? turn.traceId : undefined)).slice(0, -20);
    const socket = connect(Number(new URL(url).port), "127.0.0.1").resume();
    socket.end(`POST /v1/traces HTTP/1.1\r\nhost: x\r\nuser-agent: ${sender}\r\ncontent-length: 90000\r\n\r\n${start}`);
    await once(socket, "close");
    await turn.send(toolSpan("tool", "root", "refund", { resource: { "service.name": "tools" } }));
    expect((await turn.complete()).problem ?? "").toMatch(isSpoiled ? /its upload broke off/ : /^$/);
  });

  it("leaves out the runner's own spans", async () => {
    const turn = await startTurn();
    await turn.send(span("case", "run"), span(turn.spanId, "case"), span("root", turn.spanId));
    expect((await turn.complete()).problem).toBeUndefined();
  });

  it("is missed in one of three ways, each with its cure", async () => {
    const { url, turn: next } = await open(hasty);
    expect((await (await next()).complete()).problem).toMatch(new RegExp(`nothing reached .*ENDPOINT=${url} `));

    const elsewhere = await next();
    await postExport(url, otlpJson([span("root", undefined)]));
    expect((await elsewhere.complete()).problem).toMatch(/1 span reached .* under other trace ids.*traceparent/);

    const blind = await next();
    await blind.send(span("POST /", blind.spanId));
    const view = await blind.complete();
    expect(view.hint).toMatch(/"POST \/".*none looked like a tool call.*traces\.toolSpans/);
    expect(view.problem).toBeUndefined();
  });

  it("may be absent where the request may have gone to something untraced, but not broken", async () => {
    const turn = await startTurn(hasty);
    expect((await turn.complete({ optional: true })).problem).toBeUndefined();
    await turn.send(toolSpan("tool", "gone"));
    expect((await turn.complete({ optional: true })).problem).toBeDefined();
  });

  it("is spoiled by a refused export that names it, and by no other", async () => {
    const { url, turn: next } = await open();
    const [named, other] = [await next(), await next()];
    for (const turn of [named, other]) await turn.send(span("root", turn.spanId));
    const cut = JSON.stringify(otlpJson([toolSpan("tool", "root")], named.traceId)).slice(0, -9);
    expect(await postExport(url, cut)).toMatchObject({ status: 400, text: expect.stringContaining("not valid JSON") });
    expect((await named.complete()).problem).toContain("was refused");
    expect((await other.complete()).problem).toBeUndefined();
  });

  it.each([
    [413, "gzip", () => gzipSync(Buffer.alloc(limits.bodyBytes + 1), { level: 1 })],
    [413, "identity", () => Buffer.alloc(limits.bodyBytes + 1)],
    [400, "gzip", () => gzipSync("{}").subarray(0, 12)],
    [415, "zstd", () => Buffer.from("x")],
  ])(
    "is spoiled by an export that cannot be looked into (%i, %s), but later ones are not",
    async (status, encoding, body) => {
      const { url, turn: next } = await open();
      const turn = await next();
      await turn.send(span("root", turn.spanId));
      expect((await postExport(url, body(), { "content-encoding": encoding })).status).toBe(status);
      expect((await turn.complete()).problem).toContain("was refused");
      const later = await next();
      await later.send(span("root", later.spanId));
      expect((await later.complete()).problem).toBeUndefined();
    },
  );
});

describe("the receiver", () => {
  it("answers in the request's own type", async () => {
    const { url } = await traceSource();
    expect(await postExport(url, {})).toEqual({ status: 200, type: "application/json", text: "{}" });
    const type = "application/x-protobuf";
    expect(await postExport(url, Buffer.alloc(0), { "content-type": type })).toEqual({ status: 200, type, text: "" });
    expect(await postExport(url, "nonsense", { "content-type": type })).toMatchObject({ status: 400, type });
  });

  it("accepts metrics and logs, and points out an export to the wrong path", async () => {
    const { url, turn } = await traceSource(hasty);
    const post = async (path: string) => (await fetch(url + path, { method: "POST", body: "x" })).status;
    expect([await post("/v1/metrics"), await post("/v1/logs"), await post("/")]).toEqual([200, 200, 404]);
    expect((await (await turn()).complete()).problem).toContain("a POST came to /, not to /v1/traces");
  });

  it("lets a trace that is whole in time wait out a quiet that ends after the timeout", async () => {
    const turn = await (await traceSource({ quiet: "100ms", timeout: "1ms" })).turn();
    await turn.send(span("root", turn.spanId));
    expect((await turn.complete()).problem).toBeUndefined();
  });

  it("refuses a port that is in use", async () => {
    const { port, close } = await serve(() => ({}));
    onTestFinished(close);
    const opening = traceSource({ listen: `127.0.0.1:${port}` });
    await expect(opening).rejects.toThrow(UsageError);
    await expect(opening).rejects.toThrow(/the port is in use.*traces\.listen/);
  });
});
