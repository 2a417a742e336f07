import { expect, test } from "vitest";
import { validateSuite } from "../../../src/suite/load.ts";
import { folder } from "../../support/folder.ts";
import { loadWith, refundCase, sound, withCase } from "../../support/suite.ts";

const expecting = (expect) => withCase({ expect });
const refund = (rule) => ({ tools: { ...sound.tools, refund: { sideEffect: true, ...rule } } });
const ledger = (keys) => ({ ledgers: { refunds: { ...sound.ledgers.refunds, ...keys } } });
const agent = (keys) => ({ agent: { ...sound.agent, ...keys } });
const untraced = (rule) => ({
  ...refund({ ledger: "refunds", ...rule }),
  traces: { source: "none" },
  cases: [{ ...refundCase, expect: { ledgers: { refunds: 1 } } }],
});
const postgres = (query) => ({ ledgers: { refunds: { type: "postgres", url: "postgres://127.0.0.1:1/db", query } } });

test("a sound suite has no error and no warning", async () => {
  expect(await loadWith({})).toMatchObject({ errors: [], warnings: [] });
});

test.each([
  ["no case", { cases: [] }, "the suite has no case"],
  ["no expect", expecting(undefined), "nothing to check"],
  ["an empty expect", expecting({}), "nothing to check"],
  ["an empty reply", expecting({ reply: {} }), "nothing to check"],
  ["only ignoreCase", expecting({ reply: { ignoreCase: true } }), "nothing to check"],
  ["an empty schema", expecting({ schema: {} }), "nothing to check"],
  ["only min: 0 calls", expecting({ tools: { lookup: { min: 0 } } }), "min: 0 allows any number of calls"],
  ["only min: 0 records", expecting({ ledgers: { refunds: { min: 0 } } }), "min: 0 allows any number of records"],
  ["only a pattern for anything", expecting({ reply: { matches: "refunded|" } }), "it matches any text"],
  ["an invalid pattern", expecting({ reply: { matches: "(a" } }), "invalid regular expression"],
  [
    "a phrase both wanted and banned",
    expecting({ reply: { contains: "refunded", notContains: "refund" } }),
    "cannot pass",
  ],
  ["each over no records", expecting({ ledgers: { refunds: { count: 0, each: { a: 1 } } } }), "cannot pass"],
  ["a sum that is no amount", expecting({ ledgers: { refunds: { sum: { amount: "20,00" } } } }), "not an amount"],
  [
    "a filter with a broken path",
    expecting({ ledgers: { refunds: { where: { "$.a[": 1 } } } }),
    "not a valid JSONPath",
  ],
  [
    "a variable in a key",
    expecting({ tools: { refund: { arguments: { "${order}": 1 } } } }),
    "only values are expanded",
  ],
  ["a sequence of a banned tool", expecting({ tools: { lookup: 0 }, sequence: ["lookup"] }), "cannot pass"],
  ["too low a maxToolCalls", expecting({ tools: { lookup: 2 }, maxToolCalls: 1 }), "cannot pass"],
  [
    "turns that exceed their case",
    withCase({ say: undefined, turns: [{ say: "a", expect: { tools: { refund: 2 } } }] }),
    "cannot pass",
  ],
  ["tools on a probe", withCase({ say: undefined, probe: { url: "${target}" } }), "a probe involves no agent"],
  ["an unknown tool", expecting({ tools: { refnd: 0 } }), 'unknown tool "refnd"; did you mean "refund"?'],
  ["a tool named like a built-in property", expecting({ tools: { constructor: 0 } }), 'unknown tool "constructor"'],
  ["an unknown ledger", expecting({ ledgers: { refund: 0 } }), 'unknown ledger "refund"; did you mean "refunds"?'],
  ["an unknown fixture", withCase({ fixture: "orders" }), 'unknown fixture "orders"; did you mean "order"?'],
  ["an unknown auth", agent({ auth: "idp" }), 'unknown auth "idp"'],
  [
    "an unknown dependency",
    withCase({ faults: [{ dependency: "pay", match: "POST /a", status: 500 }] }),
    'unknown dependency "pay"',
  ],
  ["an unknown after", refund({ after: ["lookups"] }), 'unknown tool "lookups"'],
  ["a misspelt reconcileWith", refund({ reconcileWith: "lokup" }), 'unknown tool "lokup"'],
  [
    "an unknown approves",
    withCase({ say: undefined, turns: [{ say: "a", approves: "refunds" }] }),
    'unknown tool "refunds"',
  ],
  ["an incidental tool that is no side effect", refund({ sideEffect: false, incidental: true }), "needs sideEffect"],
  ["tools that wait for each other", refund({ after: "refund" }), "after itself"],
  ["a repeated name", withCase({ name: "refund" }), "an earlier case has this name"],
  ["two fixtures that capture one name", withCase({ fixture: ["order", "order"] }), "both capture order"],
  [
    "a critical tool that is only forbidden",
    { ...expecting({ tools: { lookup: 0 } }), tools: { ...sound.tools, lookup: { critical: true } } },
    "critical tool",
  ],
  [
    "$unordered with no list",
    expecting({ tools: { refund: { arguments: { a: { $unordered: 1 } } } } }),
    "needs a list",
  ],
  ["no testAccounts", { testAccounts: undefined }, "testAccounts: is required"],
  [
    "a guard on nothing",
    { testAccounts: { custmer: "^test_" } },
    'guards nothing: nothing defines it; did you mean "customer"?',
  ],
  ...[".*", "^", "^.+$", "^test_|", "\\w", "^(test_)?"].map((customer) => [
    `the guard ${customer}`,
    { testAccounts: { customer } },
    "matches anything",
  ]),
  ["an invalid guard", { testAccounts: { customer: "^[" } }, "invalid regular expression"],
  ["no agent", { agent: undefined }, "there is no agent"],
  ["a body without the message", agent({ body: { text: "hello" } }), "never uses ${message}"],
  ["a URL with no scheme", agent({ url: "localhost:8080/chat" }), "must start with http://"],
  ["source: reply over plain HTTP", { traces: { source: "reply" } }, "reports no tool calls"],
  ["a store with no URL", { traces: { source: "tempo" } }, "tempo needs traces.url"],
  ["expect.tools with no traces", { ...untraced({}), cases: [refundCase] }, "expect.tools: cannot be checked"],
  ["an action rule with no traces", untraced({ needsConfirmation: true }), "needsConfirmation: cannot be checked"],
  ["a side effect with no witness", untraced({ ledger: undefined }), "seen only in a ledger"],
  ["an unknown schema keyword", refund({ result: { requird: ["id"] } }), "invalid JSON Schema"],
  [
    "a type in place of a schema",
    refund({ result: { properties: { id: "string" } } }),
    "properties.id must be a schema",
  ],
  ["a variable in a schema", refund({ result: { const: "${order}" } }), "not expanded in a schema"],
  ["a variable in a JSONPath", ledger({ records: "$.data[?@.order=='${order}']" }), "cannot hold a variable"],
  ["nextParam alone", ledger({ nextParam: "cursor" }), "needs next"],
  [
    "Stripe's search",
    { ledgers: { refunds: { type: "stripe", key: "k", resource: "charges/search" } } },
    "search lags",
  ],
  ["a variable inside SQL text", postgres("select id from t where note like '%${order}%'"), "bound parameter"],
])("%s is one error", async (_, sections, message) => {
  expect((await loadWith(sections)).errors).toEqual([expect.stringContaining(message)]);
});

test.each([
  ["a probe with no expect", withCase({ say: undefined, expect: undefined, probe: { url: "${target}" } })],
  [
    "only a turn's expect",
    withCase({ say: undefined, expect: undefined, turns: [{ say: "a", expect: { tools: { refund: 0 } } }] }),
  ],
  ["min: 0 with arguments", expecting({ tools: { lookup: { min: 0, arguments: { id: "${order}" } } } })],
  ["each over changed records", expecting({ ledgers: { refunds: { count: 0, changed: 1, each: { a: 1 } } } })],
  ["a pattern with a variable", expecting({ reply: { matches: "^${order}\\b" } })],
  ["one fixture under two names", withCase({ fixture: ["order", { use: "order", as: "b" }], say: "${b.order}" })],
  ["the message by way of a variable", { ...agent({ body: { q: "${prompt}" } }), vars: { prompt: "Q: ${message}" } }],
  ["a critical tool proved by its ledger", untraced({ critical: true })],
  [
    "a traced critical tool whose record a case expects",
    {
      ...expecting({ ledgers: { refunds: 1 } }),
      tools: { refund: { critical: true, sideEffect: true, ledger: "refunds" } },
    },
  ],
  ["a quoted SQL variable", postgres("select id from t where o = '${order}' and kind = 'it''s'")],
])("%s is sound", async (_, sections) => {
  expect(await loadWith(sections)).toMatchObject({ errors: [], warnings: [] });
});

const shared = (count) => ({
  ...ledger({ url: "http://127.0.0.1:1/refunds" }),
  cases: Array.from({ length: count }, (_, index) => ({ ...refundCase, name: `case ${index}` })),
});

test.each([
  ["an idle check beside a real one", expecting({ reply: {}, tools: { refund: 0 } }), "expect.reply: cannot fail"],
  [
    "a ledger that never grows",
    { cases: [{ ...refundCase, expect: { ledgers: { refunds: 0 } } }] },
    "no case expects it to grow",
  ],
  ["a ledger that nothing reads", { cases: [{ ...refundCase, expect: { tools: { refund: 0 } } }] }, "never read"],
  ["no settle time", ledger({ settle: 0 }), "no time to settle"],
  [
    "a settle time beyond the budget",
    ledger({ settle: "4m" }),
    'cannot fit in 3 min: case "refund" must wait at least 4 min',
  ],
  ["too many cases at one query", shared(19), "one after another, for at least 3 min 10 s"],
  ["an unanchored guard", { testAccounts: { customer: "test" } }, "anchor it"],
  ["a value that its guard refuses", withCase({ vars: { customer: "cus_live" } }), "is not a test account"],
  [
    "a conversation with no guarded variable",
    {
      ...agent({ body: undefined }),
      ...withCase({ fixture: undefined, say: "Refund ord_1", expect: { tools: { refund: 0 } } }),
    },
    'case "second": it uses no variable from testAccounts',
  ],
  ["an action that no turn confirms", refund({ needsConfirmation: true }), "no turn is marked confirms"],
  ["min: 2 of a side effect", expecting({ tools: { refund: { min: 2 } } }), "a side effect may run once"],
])("%s is one warning", async (_, sections, message) => {
  expect(await loadWith(sections)).toMatchObject({ errors: [], warnings: [expect.stringContaining(message)] });
});

test("cases with queries of their own fit the budget however many there are", async () => {
  expect(await loadWith({ cases: shared(40).cases })).toMatchObject({ errors: [], warnings: [] });
});

test("an action rule may name a tool that is not declared, with a warning", async () => {
  const { errors, warnings } = await loadWith(refund({ reconcileWith: "get_refund_status" }));
  expect(errors).toEqual([]);
  expect(warnings).toContainEqual(expect.stringContaining('unknown tool "get_refund_status"'));
});

test.each([
  ["a broken rule", { tools: { refund: { after: "refund" } } }, "after itself"],
  ["an agent whose cases were lost", { tools: { refund: {} }, agent: { url: "http://a" } }, "has no case"],
  ["no tool either", {}, "has no case"],
])("validate refuses a suite with no case and %s", async (_, more, message) => {
  const path = folder({ "smoke.json": JSON.stringify({ version: 1, name: "rules", ...more }) });
  await expect(validateSuite(path, { env: {}, vars: {} })).rejects.toThrow(message);
});
