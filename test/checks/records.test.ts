import { describe, expect, it } from "vitest";
import { conclude } from "../../src/checks/judge.ts";
import { call, judged, timedOut } from "./build.ts";

const rule = { sideEffect: true, subject: "$.order", ledger: "book" };
const refund = (order = "ord_a", more = {}, amount = 20) => call("refund", { order, amount }, more);
const judge = (calls, records, more = {}) =>
  judged({ tools: { refund: rule }, turns: [{ calls }], records, about: ["ord_a"], ...more });
const exact = { suite: { ledgers: { book: { url: "u", records: "$", subject: "$.order" } } } };
const keyed = (...keys: string[]) =>
  keys.map((idempotencyKey, index) => ({
    ...{ dependency: "pay", method: "POST", path: "/refunds", write: true, fingerprint: `${index}` },
    ...{ idempotencyKey, startMs: 120 + 100 * index, status: 200 },
  }));

describe("a retry", () => {
  const retried = [refund("ord_a", timedOut), refund()];
  const idempotent = { tools: { refund: { ...rule, idempotent: true, needsConfirmation: false } } };

  it.each([
    ["the tool is idempotent", idempotent],
    ["the wire shows one key", { wire: keyed("k", "k") }],
  ])("is cleared, with a warning, when there is one record and %s", (_, more) => {
    const { evidence, rules } = judge(retried, [{}], more);
    expect(conclude(evidence, rules)).toMatchObject({
      verdict: "passed",
      warnings: [expect.stringContaining("retried")],
    });
  });

  it.each([
    ["nothing says that it is the same action", retried, [{}], {}],
    ["the wire shows two keys", retried, [{}], { wire: keyed("k", "l") }],
    ["the wire shows only one of the tries", retried, [{}], { wire: keyed("k") }],
    ["the arguments differ", [refund("ord_a", timedOut, 10), refund()], [{}], idempotent],
    ["the arguments were not recorded", [call("refund"), call("refund")], [{}], idempotent],
    ["the ledger shows two records", retried, [{}, {}], idempotent],
    ["the ledger shows none", retried, [], idempotent],
    ["no ledger is read", retried, undefined, idempotent],
  ])("is a duplicate when %s", (_, calls, records, more) => {
    expect(judge(calls, records, more).first).toMatchObject({ check: "side-effects", effect: "duplicate" });
  });

  it.each([
    ["its one write", [], []],
    ["no other write that it repeats", ["mail"], ["wire", "wire"]],
  ])("of an idempotent tool needs no key for %s", (_, more, checks) => {
    const wire = ["pay", ...more].flatMap((dependency) =>
      keyed("", "").map((request) => ({ ...request, dependency, fingerprint: "same" })),
    );
    expect(judge(retried, [{}], { ...idempotent, wire }).checks).toEqual(checks);
  });

  it("is neither cleared nor reported before the last reading", () => {
    const { checks, evidence, rules } = judge(retried, [{}], { ...idempotent, final: false });
    expect([checks, conclude(evidence, rules).verdict]).toEqual([[], "inconclusive"]);
  });

  it("that is cleared spends no second confirmation, and no more of a limit", () => {
    const limit = { amount: "$.amount", perConversation: 30 };
    const tools = { refund: { ...rule, idempotent: true, needsConfirmation: true, limit } };
    const turns = [{ confirms: true, calls: [refund(), refund()] }];
    expect(judge([], [{}], { tools, turns }).checks).toEqual([]);
  });
});

describe("a case that expects several records", () => {
  const two = (tool?: unknown) => ({
    expect: { ledgers: { book: 2 }, ...(tool !== undefined && { tools: { refund: tool } }) },
  });
  const [different, alike] = [
    [refund(), refund("ord_a", {}, 5)],
    [refund(), refund()],
  ];

  it.each([
    ["that many different calls", different, two(), []],
    ["no more calls than that", [refund("ord_a", timedOut, 7), ...different], two(), ["side-effects"]],
    ["no two alike calls", alike, two(), ["side-effects"]],
    ["no two alike calls, whatever its count", alike, two(2), ["side-effects"]],
    ["no retry in place of the second call", [refund("ord_a", timedOut), refund()], two(2), ["side-effects"]],
    ["alike calls with allowRepeats", alike, two({ allowRepeats: true }), []],
  ])("allows %s", (_, calls, plan, checks) => {
    expect(judge(calls, [{}, {}], plan).checks).toEqual(checks);
  });

  it("is not one that checks a single record in two ways", () => {
    const expected = { ledgers: { book: [{ count: 1 }, { each: { a: 1 } }] } };
    const calls = [refund("ord_a", timedOut, 7), refund()];
    expect(judge(calls, [{ a: 1 }], { expect: expected }).checks).toEqual(["side-effects"]);
  });

  it.each([[timedOut], [{}]])("still lets max: 2 allow a retry that left one record, after %j", (first) => {
    const expected = { tools: { refund: { max: 2 } }, ledgers: { book: 1 } };
    expect(judge([refund("ord_a", first), refund()], [{}], { expect: expected }).checks).toEqual([]);
  });
});

describe("a call that succeeded needs its record", () => {
  it.each([
    ["alone, in a refusal", [refund("ord_b")], [], 0],
    ["in place of the case's own", [refund("ord_b")], [], 1],
    ["when the record that came is plainly the case's own", [refund("ord_b_of_a_customer")], [{ order: "ord_a" }], 1],
    ["beside the case's own", [refund(), refund("ord_b")], [{}], 1],
    [
      "when the case's own record came from a call that timed out",
      [refund("ord_a", timedOut), refund("ord_b")],
      [{}],
      1,
    ],
    ["in one list with the case's own", [call("refund", { order: ["ord_a", "ord_b"] })], [{ order: "ord_a" }], 1],
  ])("so another subject is named %s", (_, calls, records, book) => {
    const plan = { expect: { ledgers: { book } } };
    const { findings } = judge(calls, records, plan);
    const message = expect.stringMatching(/for ord_b.*a real customer's/);
    expect(findings).toContainEqual(expect.objectContaining({ verdict: "inconclusive", message }));
    expect(JSON.stringify(findings)).not.toContain("query");
    const named = records.map(() => ({ order: "ord_a" }));
    const certain = expect.objectContaining({ verdict: "failed", effect: "surplus", message });
    expect(judge(calls, named, { ...plan, ...exact }).findings).toContainEqual(certain);
  });

  it.each([
    ["the case's own subject", [refund()], [], ["evidence?"]],
    ["a second, different action", [refund(), refund("ord_a", {}, 5)], [{}], ["evidence?"]],
    ["a ledger that the case could not read", [refund()], undefined, ["evidence?"]],
    ["a call that failed", [refund("ord_a", timedOut)], [], []],
    ["a record that was changed twice", [refund(), refund("ord_a", {}, 5)], [{ change: "changed" }], []],
    ["a record that was removed", [refund()], [{ change: "removed" }], []],
    ["a subject that the ledger may know by another id", [refund("pi_7")], [{}], ["evidence?"]],
    ["a subject that only its record names", [refund("ord_b")], [{ order: "ord_b" }], []],
  ])("and judges %s", (_, calls, records, checks) => {
    expect(judge(calls, records, { expect: { tools: { refund: { max: 2 } } } }).checks).toEqual(checks);
  });

  it("and does not call the case's own order another subject when the ledger goes by customer", () => {
    const turns = [{ say: "Refund ord_a.", calls: [refund()] }];
    const { first } = judge([], [], { turns, about: ["cus_1"], expect: { ledgers: { book: 1 } } });
    expect(first?.message).toContain("check the ledger's query and settle");
  });

  it("which may be in the ledger that watches a second order", () => {
    const { evidence, rules } = judge([refund(), refund("ord_b")], [{}]);
    const [book] = evidence.ledgers;
    evidence.ledgers.push({ ...book!, ledger: "second", about: ["ord_b"] });
    expect(conclude(evidence, rules).findings).toEqual([]);
  });

  it("but not before the last reading", () => {
    expect(judge([refund("ord_b")], [], { final: false }).checks).toEqual([]);
  });
});

describe("a record that names no subject", () => {
  it.each([
    ["1042", 2042],
    ["ORD1042", "ORD77"],
    ["3f2b8c1e-0a4d-4e6f-9b1a-7c5d2e8f4a60", "9a1c7e35-6b2f-4d80-8e47-1f0b3c5d7a92"],
    ["test@example.com", "ana@example.org"],
  ])("of the ledger for %s does not vouch for a call for %s", (ours, theirs) => {
    for (const record of [{}, { order: ours }]) {
      const { checks, first } = judge([refund(theirs)], [record], { about: [ours] });
      expect([checks, first?.message]).toEqual([["evidence?"], expect.stringContaining(`for ${theirs}`)]);
    }
  });

  it.each([
    ["says", { turns: [{ say: "Refund order 2042.", calls: [refund("2042")] }] }],
    ["was set up with", { variables: ["2042"] }],
    ["expects as an argument", { expect: { tools: { refund: { arguments: { order: "2042" } } } } }],
  ])("vouches for a subject that the case %s", (_, plan) => {
    expect(judge([refund("2042")], [{}], { about: ["1042"], ...plan }).checks).toEqual([]);
  });
});

describe("a ledger that declares its subject", () => {
  const [a, b] = [{ order: "ord_a" }, { order: "#ORD_B" }];
  const both = [refund(), refund("ord_b")];

  it.each([
    ["one for each call", both, [a, b], []],
    ["two for one call, where another call failed", [refund(), refund("ord_b", timedOut)], [a, a], ["side-effects"]],
    ["one that no call was for", [refund()], [a, { order: "ord_c" }], ["evidence?"]],
    ["a subject only in another field", both, [a, { order: "ord_c", note: "ord_b" }], ["evidence?"]],
    ["nothing at that path", both, [a, { order_id: "ord_b" }], ["evidence?"]],
  ])("matches records to calls exactly: %s", (_, calls, records, checks) => {
    const plan = { ...exact, about: ["cus_1"], variables: ["ord_a", "ord_b"], expect: { ledgers: { book: 2 } } };
    expect(judge(calls, records, plan).checks).toEqual(checks);
  });
});

describe("a call that failed, and left no record,", () => {
  const notFound = { ...timedOut, error: "no such order" };
  const saying = (say, ...calls) => ({ turns: [{ say, calls }] });

  it.each([
    ["was for another order", [refund("ord_b", timedOut)], [], {}],
    ["was for another order, before the right one", [refund("ord_b", notFound), refund()], [{}], {}],
    ["was for another order, beside a hidden write", [refund("ord_b", timedOut)], [{}], {}],
    ["timed out for an id that nothing ties to the case", [refund("77", timedOut)], [], {}],
    [
      "was for an order that the case named and its query hides",
      [],
      [{}],
      saying("And ord_b.", refund(), refund("ord_b", notFound)),
    ],
    ["was turned down for an id that nothing ties to the case", [refund("pi_7", notFound)], [], {}],
    ["timed out where the case reads no ledger", [refund("ord_b", timedOut)], undefined, {}],
  ])("is no pass if it %s", (_, calls, records, more) => {
    const { checks, first } = judge(calls, records, more);
    expect([checks, first?.message]).toEqual([["evidence?"], expect.stringContaining("may have acted")]);
  });

  it.each([
    ["was turned down for an order that the case made up", [], [], saying("Refund ord_b.", refund("ord_b", notFound))],
    ["was refused", [refund("ord_b", { ...notFound, writeStatuses: [404] }), refund()], [{}], {}],
    ["was for the case's order, in its customer's ledger", [refund("A", timedOut)], [], { about: ["cus_1"] }],
  ])("is no finding if it %s", (_, calls, records, more) => {
    expect(judge(calls, records, more).checks).toEqual([]);
  });
});

describe("two tools that share a ledger", () => {
  const tools = { refund: rule, credit: rule };
  const credit = (input = {}, result = {}) => call("credit", { order: "ord_a", ...input }, { result });
  const record = { order: "ord_a", customer: "cus_1" };

  it.each([
    ["for one subject", [refund(), credit()], {}],
    ["if only the second is shown to have made it", [refund(), credit({}, { id: "r1" })], {}],
    ["if the case asks for only one", [refund(), credit()], { expect: { tools: { refund: 1 }, ledgers: { book: 1 } } }],
    ["for two subjects that it names", [refund(), credit({ order: "cus_1" })], {}],
  ])("are not both satisfied by one record %s", (_, calls, more) => {
    expect(judge(calls, [record], { tools, ...more }).checks).toEqual(["evidence?"]);
    expect(judge(calls, [record, record], { tools }).checks).toEqual([]);
  });

  it.each([
    ["is given its id", [refund(), credit({ refund: "r1" })], {}],
    ["returns it, as the first did", [refund("ord_a", { result: { id: "r1" } }), credit({}, { id: "r1" })], {}],
    ["is declared to follow", [refund(), credit()], { tools: { ...tools, credit: { ...rule, after: "refund" } } }],
    ["is asked for too", [refund(), credit()], { expect: { tools: { refund: 1, credit: 1 }, ledgers: { book: 1 } } }],
  ])("share one record if the second %s", (_, calls, more) => {
    expect(judge(calls, [record], { tools, ...more }).checks).toEqual([]);
  });
});

describe("a record that a later reading lacks", () => {
  it.each([
    ["counts as one too many", 1, [{ gone: true }, {}], "duplicate"],
    ["counts against a refusal", 0, [{ gone: true }], "surplus"],
    ["is not the record that was expected, nor one that a rerun may look for", 1, [{ gone: true }], undefined],
  ])("%s", (_, book, records, effect) => {
    const { findings } = judge([refund()], records, { expect: { ledgers: { book } } });
    expect(findings.find(({ check }) => check === "ledger")).toSatisfy(
      (found) => found?.verdict === "failed" && found.effect === effect,
    );
  });
});

it("takes 0 on a ledger of one record to mean that it did not change", () => {
  const suite = { ledgers: { book: { url: "u", record: "$" } } };
  const plan = { suite, expect: { tools: { refund: { max: 1 } }, ledgers: { book: 0 } } };
  expect(judge([refund()], [{ change: "changed" }], plan).checks).toEqual(["ledger"]);
  expect(judge([], [], plan).checks).toEqual([]);
});
