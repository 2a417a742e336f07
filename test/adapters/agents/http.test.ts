import type { ServerResponse } from "node:http";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { eventsOf } from "../../../src/adapters/agents/events.ts";
import { agentAt, converse, finding, sse, traceparent } from "../../support/conversation.ts";
import { freePort } from "../../support/server.ts";

const agent = { body: { id: "${conversation}", customer: "${customer}", text: "${message}" }, reply: "$.text" };
const raw = (type: string, body: string) => (response: ServerResponse) =>
  response.setHeader("content-type", type).end(body);

describe("an http agent", () => {
  it("gets the suite's body and headers with the turn's traceparent", async () => {
    const { say, id, sent, requests } = await agentAt({ ...agent, headers: { "X-Customer": "${customer}" } }, () => ({
      text: "こんにちは",
    }));
    expect(await say('Say "${hi}"')).toMatchObject({ status: 200, text: "こんにちは", body: { text: "こんにちは" } });
    expect(sent(0)).toEqual({ id, customer: "test_1", text: 'Say "${hi}"' });
    expect(requests[0]!.headers).toMatchObject({
      traceparent,
      "x-customer": "test_1",
      "content-type": "application/json",
    });
  });

  it.each([
    ["JSON written as text", { body: '{"q": "${message}"}' }, '{"q":"a \\"b\\" & c"}'],
    [
      "a form",
      { body: { q: "${message}" }, headers: { "Content-Type": "application/x-www-form-urlencoded" } },
      "q=a+%22b%22+%26+c",
    ],
    ["plain text", { body: "${message}" }, 'a "b" & c'],
  ])("keeps the message whole in %s", async (_, config, body) => {
    const { say, requests } = await agentAt(config, (_, response) => response.end("fine"));
    expect((await say('a "b" & c')).text).toBe("fine");
    expect(requests[0]!.body).toBe(body);
  });

  it.each<[string, (response: ServerResponse) => unknown, string, string]>([
    [
      "answers 503",
      (response) => response.writeHead(503).end("overloaded"),
      "reachability",
      "answered 503: overloaded",
    ],
    [
      "redirects",
      (response) => response.writeHead(307, { location: "/v2" }).end(),
      "reachability",
      "a redirect to /v2",
    ],
    ["drops the connection", (response) => response.destroy(), "reachability", "dropped the connection"],
    ["has an error in a 200", () => ({ text: "Sorry", error: "quota" }), "reachability", "reported an error: quota"],
    ["has an error status in a 200", () => ({ text: "Sorry", status: "error" }), "reachability", "reported an error"],
    ["has moved its text", () => ({ answer: "Hi" }), "schema", 'nothing at $.text: {"answer":"Hi"}'],
    ["has null for its text", () => ({ text: null }), "schema", "nothing at $.text"],
    ["shows a login page", raw("text/html", "<!DOCTYPE html><p>Sign in"), "schema", "is a web page"],
    ["sends half of its JSON", raw("application/json", '{"text": "Hi'), "schema", "not valid JSON"],
  ])("that %s fails, and gets its turn once", async (_, answer, check, message) => {
    const { say, requests } = await agentAt(agent, (_, response) => answer(response));
    await expect(say("Refund me")).rejects.toMatchObject(finding(check, message));
    expect(requests).toHaveLength(1);
  });

  it("that sends too much is inconclusive", async () => {
    const { say } = await agentAt({}, (_, response) => response.end("a".repeat(9 * 2 ** 20)));
    await expect(say("Hi")).rejects.toMatchObject(finding("evidence", "limit of 8 MiB", "inconclusive"));
  });

  it("is not quoted when the suite omits conversations", async () => {
    const { url } = await agentAt({}, () => ({ answer: "Your card ends in 4242" }));
    await expect(converse({ url, reply: "$.text" }, { conversations: "omit" }).say("Hi")).rejects.toThrow(
      /^the agent's reply has nothing at \$\.text$/,
    );
  });

  it("that never answers fails at the timeout", async () => {
    const { say } = await agentAt({ ...agent, timeout: "1s" }, () => undefined);
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "did not answer in full within 1 s"));
  });

  it("that is not there fails with its address", async () => {
    const port = await freePort();
    const { say } = converse({ url: `http://127.0.0.1:${port}`, timeout: "500ms" });
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", `could not be reached at 127.0.0.1:${port}`));
  });

  it("with an empty answer fails even when no path is given", async () => {
    const { say } = await agentAt({}, (_, response) => response.end());
    await expect(say("Hi")).rejects.toMatchObject(finding("schema", "holds no text"));
  });

  it("is not blamed when the run stops", async () => {
    const stop = new AbortController();
    const { say } = await agentAt(agent, () => stop.abort("stopped"));
    await expect(say("Hi", { signal: stop.signal })).rejects.toBe("stopped");
  });
});

describe("an expected status", () => {
  it("gives a refusal back as it is", async () => {
    const { say } = await agentAt(agent, (_, response) => response.writeHead(401).end('{"error":"no"}'));
    expect(await say("Hi", { expectedStatus: [401] })).toMatchObject({ status: 401, body: { error: "no" } });
  });

  it("fails an agent that lets the turn in", async () => {
    const { say } = await agentAt(agent, () => ({ text: "Hi" }));
    await expect(say("Hi", { expectedStatus: [401, 403] })).rejects.toMatchObject(
      finding("reachability", "expected to answer 401 or 403, but answered 200"),
    );
  });

  it("of 200 does not excuse an error inside it", async () => {
    const { say } = await agentAt(agent, () => ({ text: "Hi", error: "quota" }));
    await expect(say("Hi", { expectedStatus: [200] })).rejects.toMatchObject(finding("reachability", "quota"));
  });
});

describe("a home-made stream", () => {
  const pieces = [{ text: "Re" }, { step: 1 }, { text: "funded" }];

  it.each([
    [undefined, "[DONE]"],
    [undefined, { type: "done" }],
    [undefined, ["end", "{}"]],
    ["over", ["over", "{}"]],
    [{ final: true }, { final: true }],
  ])("with lastEvent %j is whole at %j", async (lastEvent, last) => {
    const { say } = await agentAt({ ...agent, lastEvent }, (_, response) => sse(response, [...pieces, last]));
    expect((await say("Hi")).text).toBe("Refunded");
  });

  it("is judged as a stream under any content type", async () => {
    const { say, requests } = await agentAt({}, (_, response) =>
      raw("text/plain", `data: Refunded\n\n${requests.length === 1 ? "data: [DONE]\n\n" : ""}`)(response),
    );
    expect((await say("Hi")).text).toBe("Refunded");
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "without a closing event"));
  });

  it("may be a JSON value a line", async () => {
    const lines = [...pieces, { done: true }].map((piece) => JSON.stringify(piece)).join("\r\n");
    const { say } = await agentAt(agent, (_, response) => raw("application/x-ndjson", lines)(response));
    expect((await say("Hi")).text).toBe("Refunded");
  });

  it.each([
    ["has no closing event", pieces, "without a closing event"],
    ["goes on after one part's end and is cut", [{ type: "end" }, ...pieces], "without a closing event"],
    ["holds an error", [...pieces, { error: "quota" }, "[DONE]"], "quota"],
    ["holds an error event", [...pieces, ["error", "quota"], "[DONE]"], "quota"],
  ])("fails when it %s", async (_, events, message) => {
    const { say } = await agentAt(agent, (_, response) => sse(response, events));
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", message));
  });

  it("is inconclusive past the limit on events", async () => {
    const flood = `${"data:1\n\n".repeat(100_001)}data: [DONE]\n\n`;
    const { say } = await agentAt({}, (_, response) => raw("text/event-stream", flood)(response));
    await expect(say("Hi")).rejects.toMatchObject(finding("evidence", "limit of 100000 events", "inconclusive"));
  });

  it("gives the same events wherever its bytes are split", async () => {
    const text = fc.string({ unit: "grapheme" }).map((text) => ({ text }));
    const property = fc.asyncProperty(
      fc.array(text),
      fc.integer({ min: 1, max: 9 }),
      fc.boolean(),
      async (sent, size, isSse) => {
        const bytes = Buffer.from(
          sent
            .map((data) => JSON.stringify(data))
            .map((json) => (isSse ? `data: ${json}\r\n\r\n` : `${json}\n`))
            .join(""),
        );
        async function* body() {
          for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
        }
        const headers = { "content-type": isSse ? "text/event-stream" : "application/jsonl" };
        const read = [];
        for await (const { data } of eventsOf({ status: 200, headers, body: body() })) read.push(data);
        expect(read).toEqual(sent);
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });
});

describe("a stream with no closing event", () => {
  const answering = (send: (response: ServerResponse) => unknown, reply?: string) =>
    agentAt({ lastEvent: false, reply }, (_, response) => send(response) && response);

  it("is whole at a clean end of the body, and keeps pieces that look like numbers as they came", async () => {
    const { say } = await answering((response) => sse(response, ["Refunded", " 20.00", '" €"']));
    expect((await say("Hi")).text).toBe("Refunded 20.00 €");
  });

  it.each([
    ["ends inside an event", (response) => sse(response, [{ text: "Yes" }, '{"text": "but']), "schema", "not JSON"],
    ["holds an error", (response) => sse(response, [{ text: "Yes" }, { error: "quota" }]), "reachability", "quota"],
    ["is empty", (response) => sse(response, []), "schema", "nothing at $.text"],
    [
      "loses its connection",
      (response) => response.write('data: {"text": "Yes"}\n\n', () => response.destroy()) || true,
      "reachability",
      "dropped the connection",
    ],
  ])("fails when it %s", async (_, send, check, message) => {
    await expect((await answering(send, "$.text")).say("Hi")).rejects.toMatchObject(finding(check, message));
  });
});
