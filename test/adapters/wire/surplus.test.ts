import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { proxy } from "../../support/wire.ts";

const refund = { order: "ord_1", amount: 2000 };
const suite = {
  tools: { refund: { sideEffect: true, subject: "$.order" }, note: { sideEffect: true } },
};

/** Each write is made by a call of its own, or with no tool by none that the trace shows. */
async function findings(expected: object, tool: string | undefined, bodies: object[]) {
  const agent = await (await proxy({ suite, case: { expect: { tools: expected } } })).begin();
  const calls = [];
  for (const [index, json] of bodies.entries()) {
    const span = `${index + 1}`.repeat(16);
    const traceparent = agent.traceparent.replace(/-\w{16}-/, `-${span}-`);
    await agent.send("POST /things", { json, headers: { traceparent } });
    if (tool) calls.push({ name: tool, arguments: json, ok: true, startMs: 0, endMs: 1, spanIds: [span] });
  }
  return agent.finish(calls);
}

describe("a repeat of a write that worked", () => {
  const expected = { refund: 1, note: { max: 3 } };

  test("is not excused by another tool's count", async () => {
    expect(await findings(expected, "refund", [refund, refund])).toEqual([
      "failed: payments got POST /things twice without one stable idempotency key; the case allows 1 from refund",
    ]);
  });

  test("is excused by the count of the tool that made it", async () => {
    expect(await findings(expected, "note", [refund, refund, refund])).toEqual([]);
  });

  test("is inconclusive when the counts differ and no trace says which applies", async () => {
    expect(await findings(expected, undefined, [refund, refund])).toEqual([
      expect.stringMatching(/^inconclusive: .* no trace shows/),
    ]);
  });

  test("is none if the calls' subjects differ, though the proxy never saw where their ids came from", async () => {
    const orders = [0, 1].map(() => ({ order: randomUUID(), amount: 2000 }));
    expect(await findings({}, "refund", orders)).toEqual([]);
  });

  test("is a duplicate if only a made-up id differs and the subject does not", async () => {
    const tries = [0, 1].map(() => ({ ...refund, reference: randomUUID() }));
    expect(await findings({}, "refund", tries)).toEqual([expect.stringMatching(/^failed: .* twice, alike but for/)]);
  });
});

test("a write that follows a hang-up at once is a retry, though the case asks for two", async () => {
  const patience = new AbortController();
  const waiting: (() => void)[] = [];
  const { begin } = await proxy({
    suite,
    case: { expect: { tools: { refund: 2 } } },
    async handler() {
      patience.abort();
      await new Promise<void>((resolve) => {
        if (waiting.push(resolve) === 2) for (const answer of waiting) answer();
      });
      return {};
    },
  });
  const agent = await begin();
  for (const signal of [patience.signal, undefined]) {
    await agent.send("POST /refunds", { json: { ...refund, reference: randomUUID() }, signal }).catch(() => {});
  }
  expect(await agent.finish()).toEqual([expect.stringMatching(/^failed: payments got POST \/refunds twice/)]);
});
