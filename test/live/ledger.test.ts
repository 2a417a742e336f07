import { expect, test } from "vitest";
import { beneath, type CallSpec, many, refundRule, turn, watching } from "../support/live.ts";

const suite = {
  tools: { refund: { ...refundRule, ledger: "refunds" } },
  traces: { quiet: "2s" },
  live: { ledgers: { refunds: { url: "http://shop/refunds", records: "$", subject: "$.order", interval: "1s" } } },
};

/** A watch whose ledger is read every second, and shows all that was ever written to it. */
function shop(...old: string[]) {
  const watch = watching({ suite, readsLedgers: true });
  const ledger = watch.engine.judge.ledgers.get("refunds")!;
  const orders = [...old];
  const state = { isDown: false };
  const pass = (seconds: number) =>
    many(seconds, () => {
      const records = orders.map((order, index) => ({ id: `re_${index}`, subjects: [order.toLowerCase()] }));
      if (state.isDown) ledger.fail("answered 503");
      else ledger.read({ startedAt: watch.now(), endedAt: watch.now(), records });
      return watch.wait(1000);
    }).flat();
  pass(1);
  const call = (...calls: CallSpec[]) => watch.send(turn({ conversation: "c", calls }));
  return { ...watch, ledger, state, pass, call, write: (...more: string[]) => orders.push(...more) };
}
const declined = { error: "card declined" };

test("a second record for one call fails the candidate within the interval and quiet, and tells no subject", () => {
  const { call, write, pass } = shop();
  write("A", "A");
  call({});
  expect(pass(3)).toEqual([
    expect.objectContaining({
      ...{ rule: "duplicate", verdict: "failed", revision: "v2" },
      message: "refund left more records for one subject in the live ledger refunds than it had calls",
    }),
  ]);
});

test("a retry that lands within the settle time is found", () => {
  const { call, write, pass } = shop();
  write("A");
  call({});
  expect(pass(9)).toEqual([]);
  write("A");
  expect(pass(4)).toMatchObject([{ verdict: "failed" }]);
});

test("old records, other subjects' and those from long before or after the call are somebody else's", () => {
  const { call, write, pass, report } = shop("A", "A");
  write("A", "B", "B");
  pass(20);
  write("A");
  call({});
  pass(15);
  write("A");
  expect(pass(15)).toEqual([]);
  expect(report().verdict).toBe("passed");
});

test("a record is not surplus while its call's span may still be on its way", () => {
  const { call, write, pass } = shop();
  write("A");
  call({});
  pass(4);
  write("A");
  expect([...pass(1), ...call({ args: { order: "A", amount: 7 } }), ...pass(15)]).toEqual([]);
});

test("a trace that is read again counts its call once", () => {
  const { send, write, pass } = shop();
  const spans = turn({ calls: [{}] });
  write("A", "A");
  for (const span of spans) send([span]);
  expect(pass(3)).toMatchObject([{ verdict: "failed" }]);
});

test("a surplus of stable's is stable's, and a candidate that does the same is judged by its rate", () => {
  const { send, write, pass, counts } = shop();
  write("A", "A");
  send(turn({ revision: "v1", calls: [{}] }));
  expect(pass(5)).toEqual([]);
  expect(counts().stableToo).toEqual([{ rule: "duplicate", tool: "refund" }]);
});

test.each([
  ["in one turn", 0],
  ["minutes later", 300],
])("a call after an error %s is nothing with one record, and a duplicate with two", (_, seconds) => {
  const verdicts = [[], ["A"]].map((first) => {
    const { call, write, pass, report } = shop();
    write(...first);
    if (seconds > 0) call(declined);
    pass(seconds);
    write("A");
    call(...(seconds > 0 ? [{}] : [declined, {}]));
    const early = pass(9);
    return [early.length, pass(6).length, report().verdict];
  });
  expect(verdicts).toEqual([
    [0, 0, "passed"],
    [0, 1, "failed"],
  ]);
});

test("several writes beneath a call that left one record are nothing", () => {
  const { send, write, pass, report } = shop();
  const spans = turn({ calls: [{}] });
  const post = (label: string) => beneath(spans[0]!, label, { attributes: { "http.request.method": "POST" } });
  write("A");
  send([post("one"), post("two"), ...spans]);
  pass(15);
  expect(report()).toMatchObject({ verdict: "passed", signals: [{}, { signals: { repeats: 0 } }] });
});

test("a ledger that shows no call's record clears nothing, and is no pass", () => {
  const { call, pass, counts } = shop();
  call(declined, {});
  for (const order of ["B", "C"]) call({ args: { order } });
  expect(pass(15)).toMatchObject([{ verdict: "inconclusive" }]);
  expect(counts().doubts?.[0]?.message).toContain("has no record for any call that acted");
});

test("a ledger that cannot be read is a doubt until it can, and what landed meanwhile is then found", () => {
  const { call, write, pass, state, counts } = shop();
  state.isDown = true;
  write("A", "A");
  call({});
  expect(pass(200)).toEqual([]);
  expect(counts().doubts).toMatchObject([{ message: "the live ledger refunds cannot be read: answered 503" }]);
  state.isDown = false;
  expect(pass(3)).toMatchObject([{ verdict: "failed" }]);
  expect(counts().doubts?.filter(({ reason }) => reason === "PartlyJudged")).toEqual([]);
});

test("a turn counts as judged only once the ledger has been read past its settle time", () => {
  const { ledger, pass, now } = shop();
  const endedAt = now();
  pass(13);
  expect(ledger.judgedUntil).toBeLessThan(endedAt);
  pass(1);
  expect(ledger.judgedUntil).toBe(endedAt);
});
