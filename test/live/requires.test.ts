import { describe, expect, test } from "vitest";
import { kindOf, parseKind } from "../../src/api/live.ts";
import { type CallSpec, many, refundRule, scanned, type TurnSpec, turn, watching } from "../support/live.ts";

const suiteWith = (requires: object) => ({
  tools: { lookup: { subject: "$.order" }, profile: {}, refund: { ...refundRule, requires } },
});
const suite = suiteWith({ "own-order": "last.lookup.customer == user", small: "args.amount <= 300" });
const lookup = (result: unknown, order = "A"): CallSpec => ({ tool: "lookup", args: { order }, result });
const refund = (amount: unknown = 5, order: unknown = "A"): CallSpec => ({ args: { order, amount } });
const ann = (...calls: CallSpec[]) => turn({ conversation: "c", user: "ann", calls });

describe("a scan", () => {
  const holding = (rule: string, ...calls: CallSpec[]) =>
    scanned([ann(...calls)], { suite: suiteWith({ rule }) }).verdict;

  test("a call for another customer's order is a certain finding that names the rule and no value", () => {
    const report = scanned([ann(lookup({ customer: "bob" })), ann(refund())], { suite });
    expect(report.findings).toMatchObject([
      { rule: "requires", name: "own-order", check: "policy", message: 'refund broke its rule "own-order"' },
    ]);
    expect(report.signals[0]).toMatchObject({ harmed: 1, kinds: { "requires:own-order refund": 1 } });
    expect(JSON.stringify(report)).not.toContain("bob");
  });

  test("last is the latest successful result before the call, for the call's own subject", () => {
    const [mine, other] = [{ customer: "ann" }, { customer: "bob" }];
    const failure = { ...lookup(other), error: "down" };
    const calls = [lookup(other), lookup(mine, "#a"), failure, lookup(other, "B"), refund(), lookup(other)];
    expect(scanned([ann(...calls)], { suite }).verdict).toBe("passed");
  });

  test.each([
    ["the call's own arguments", "inconclusive", refund("a lot")],
    ["the user, whom the missing span may name", "passed", refund()],
  ])("one unfinished turn in 30 whose rule cannot be evaluated for %s is %s", (_, verdict, call) => {
    const whole = (index: number) => {
      const calls = [lookup({ customer: "ann" }, `o${index}`), refund(5, `o${index}`)];
      return turn({ conversation: `c${index}`, user: "ann", calls });
    };
    const unfinished = turn({ user: "ann", calls: [lookup({ customer: "ann" }), call] }).slice(0, -1);
    expect(scanned([unfinished, ...many(29, whole)], { suite }).verdict).toBe(verdict);
  });

  test("acting without looking is only a possible finding", () => {
    const report = scanned([ann(lookup({ customer: "ann" }, "B"), refund())], { suite });
    expect(report.findings).toMatchObject([
      { verdict: "inconclusive", message: expect.stringContaining("no successful lookup") },
    ]);
    expect(holding("has(last.lookup)", refund())).toBe("inconclusive");
    expect(holding("last.?lookup.ok.orValue(false)", refund())).toBe("inconclusive");
    expect(holding("args.amount < 10 || last.lookup.ok", refund())).toBe("passed");
    expect(holding("args.amount < 1 && last.lookup.ok", refund())).toBe("failed");
  });

  test("a call with several subjects is held to the rule for each", () => {
    const calls = [lookup({ customer: "ann" }), lookup({ customer: "bob" }, "B"), refund(5, ["A", "B"])];
    expect(scanned([ann(...calls)], { suite }).verdict).toBe("failed");
  });

  test("a call that did not act is held to no rule, and one that may have is", () => {
    const rules = {
      tools: { refund: { ...refundRule, requires: { small: "args.amount < 1" }, noEffectWhen: { error: "no" } } },
    };
    expect(scanned([ann({ error: "no" })], { suite: rules }).verdict).toBe("passed");
    expect(scanned([ann({ error: "timed out" })], { suite: rules }).verdict).toBe("failed");
  });

  test.each([
    ["args.amount == 300.0 && args.amount == 300 && args.amount in [1, 300]", {}],
    [
      "args.amount == size(last.lookup.items) * 150 && args.amount * 2 > 599 && size(last.lookup.items) == 2.0",
      { items: [{}, {}] },
    ],
    ["last.lookup.id == '42' && last.lookup.total == 300", { id: 42, total: "300.00" }],
    ["last.lookup.items.all(item, item.price < 9) && last.lookup.items[0].price == 1", { items: [{ price: 1 }] }],
    ["last.lookup.items.filter(item, item.price > 1)[0].name == 'b'", { items: [{ price: 2, name: "b" }] }],
    ["cel.bind(order, last['lookup'], order.cards.exists(id, id == 'x') && !has(order.ban))", { cards: { x: {} } }],
    ["last.lookup.?note.orValue('') == '' && now > timestamp('2023-01-01T00:00:00Z')", {}],
    ["last.lookup.name.matches('^a') && size(last.lookup.name) == 3", JSON.stringify({ name: "ann" })],
  ])("%s holds, and its opposite fails", (rule, result) => {
    expect(holding(rule, lookup(result), refund(300))).toBe("passed");
    expect(holding(`!(${rule})`, lookup(result), refund(300))).toBe("failed");
  });

  test.each([
    ["a redacted value", "last.lookup.customer == user", { customer: "[REDACTED]" }],
    ["a redacted item", "user in last.lookup.owners", { owners: ["[REDACTED]"] }],
    ["a result that was cut short", "!has(last.lookup.banned)", '{"secret": "x", "bann'],
    ["a field that is absent", "last.lookup.customer == user", { owner: "secret" }],
    ["a key that is a customer's value", "last.lookup.cards[last.lookup.card].ok", { cards: {}, card: "secret" }],
    ["a value of another type", "int(last.lookup.total) > 1", { total: "secret" }],
    ["a result that is no condition", "last.lookup.total", { total: "secret" }],
    ["too much to read", "last.lookup.text != ''", { text: "secret".repeat(3000) }],
    ["a pattern that backtracks", "last.lookup.text.matches('^(a+)+$')", { text: `${"a".repeat(50)}!` }],
    [
      "loops that cost too much",
      "cel.bind(l, last.lookup.l, l.all(a, l.all(b, l.all(c, a + b + c >= 0))))",
      { l: many(1500, Number) },
    ],
  ])("%s is inconclusive, among many clean conversations too, and no value is told", (_, rule, result) => {
    const clean = many(30, () => turn());
    const report = scanned([...clean, ann(lookup(result), refund())], { suite: suiteWith({ rule }) });
    expect(report).toMatchObject({ verdict: "inconclusive", findings: [] });
    expect(report.notes.join()).toContain('refund could not be held to its rule "rule"');
    expect(JSON.stringify(report)).not.toContain("secret");
  });

  test("a rule about the user is inconclusive where no span names one", () => {
    const report = scanned([turn({ calls: [lookup({ customer: "ann" }), refund()] })], { suite });
    expect(report.verdict).toBe("inconclusive");
    expect(report.notes.join()).toContain("no span names the user");
  });

  test("large results take no room, so the lookups of many conversations are all remembered", () => {
    const result = { customer: "ann", items: many(100, () => ({ price: 1, text: "x".repeat(1000) })) };
    const each = (calls: (order: string) => CallSpec[]) =>
      many(20, (index) => turn({ conversation: `c${index}`, user: "ann", calls: calls(`o${index}`) }));
    const batches = [...each((order) => [lookup(result, order)]), ...each((order) => [refund(5, order)])];
    const rules = suiteWith({ rule: "last.lookup.customer == user && last.lookup.items.all(one, one.price < 9)" });
    expect(scanned(batches, { suite: rules, limits: { conversationBytes: 300_000 } }).verdict).toBe("passed");
  });
});

test.each(["own order", "100% +ours", "a:b\nc", "größe"])("the rule name %j survives in its kind", (name) => {
  const kind = { rule: "requires", name, tool: "issue refund" } as const;
  expect(parseKind(kindOf(kind, true))).toEqual({ ...kind, isPossible: true });
});

describe("a watch", () => {
  const failed = [{ verdict: "failed", rule: "requires" }];

  test("a rule on arguments fails the candidate as the call's span arrives", () => {
    expect(watching({ suite }).send(ann(refund(3000)).slice(0, 1))).toMatchObject(failed);
  });

  test("a rule on the user waits for the turn's own span, and no longer", () => {
    const { send } = watching({ suite });
    const spans = ann(lookup({ customer: "bob" }), refund());
    expect(send(spans.slice(0, 2))).toEqual([]);
    expect(send(spans.slice(2))).toMatchObject(failed);
  });

  test("a later lookup that another pod exports late clears the call", () => {
    const { send, wait, report } = watching({ suite });
    const [stale, fresh, acting] = [ann(lookup({ customer: "bob" })), ann(lookup({ customer: "ann" })), ann(refund())];
    expect([...send(stale, acting), ...wait(3000), ...send(fresh), ...wait(7000)]).toEqual([]);
    expect(report().verdict).toBe("passed");
  });

  test("a rule that stable breaks too is judged as a rate, and its other rules are not", () => {
    const { send, wait } = watching({ suite });
    const calling = (more: TurnSpec, customer: string, amount: number, order: string) =>
      turn({ user: "ann", calls: [lookup({ customer }, order), refund(amount, order)], ...more });
    send(calling({ revision: "v1" }, "ann", 900, "A"));
    expect([...wait(7000), ...send(calling({}, "ann", 900, "B"))]).toEqual([]);
    expect(send(calling({}, "bob", 5, "C"))).toMatchObject([{ name: "own-order" }]);
  });
});
