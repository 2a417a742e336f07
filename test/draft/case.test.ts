import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { readSaved } from "../../src/adapters/traces/formats/saved.ts";
import { caseSchema } from "../../src/api/suite/case.ts";
import type { CustomerCall } from "../../src/draft/conversations.ts";
import { expectedCalls } from "../../src/draft/expectations.ts";
import { conversationIn, findConversation, toCase } from "../../src/draft/to-case.ts";
import { loadSuite } from "../../src/suite/load.ts";
import { Scope } from "../../src/suite/variables.ts";
import { linesOf } from "../support/drafting.ts";
import { folder } from "../support/folder.ts";
import { liveSuite, turn } from "../support/live.ts";
import { root } from "../support/smoke.ts";
import { otlpJson, span, toolSpan } from "../support/spans.ts";

const call = (name: string, args: object = { order: 1 }, more = {}): CustomerCall => ({
  ...{ name, arguments: args, ok: true, outcome: "succeeded", turn: 0, isDeclined: false },
  ...more,
});
const timedOut = { ok: false, outcome: "failed" };
const declined = { ...timedOut, isDeclined: true };
const caseFor = (suite, said: string[], calls: CustomerCall[], user?: string) =>
  parse(toCase({ traceId: "ab", user, said, calls }, { suite }).yaml).cases[0];
const drafted = (said: string[], calls = [call("refund", {})], suite = {}) => caseFor(liveSuite(suite), said, calls);
const wordsOf = ({ turns }) => turns.map(({ say }) => say);

describe("personal details", () => {
  it.each([
    ["Write to jo.o'neil+x@mail.example.org.", "Write to ${email}."],
    ["Call +44 20 7946 0958 or (202) 555-0143.", "Call ${phone} or ${phone_2}."],
    ["My card is 4000 0566 5566 5556, cvv: 123", "My card is ${card}, cvv: ${secret}"],
    ["Pay DE89 3704 0044 0532 0130 00 now", "Pay ${iban} now"],
    ["My name is Zoë van Dijk. Thanks, Zoë", "My name is ${name}. Thanks, ${name_2}"],
    ["I live at 12 Long Acre Road, Leeds and was born on 1984-03-02", "I live at ${address} and was born on ${date}"],
    [
      "Refund 20.00 of ord_81aB, #1042 or 99887766 by the 3rd",
      "Refund 20.00 of ${reference}, #${reference_2} or ${reference_3} by the 3rd",
    ],
    ["Born April 5, 1990, card ending in 7334", "Born ${date}, card ending in ${last_four}"],
    ["Refund $1,200.50 within 24h, or 2000 cents", "Refund $1,200.50 within 24h, or 2000 cents"],
  ])("are found by their shape in: %s", (text, template) => {
    expect(wordsOf(drafted([text]))).toEqual([template]);
  });

  it("are found and named by the tools' fields, in any script and any case", () => {
    const result = [
      { orderId: 20, customer: { full_name: "Ada Okafor" } },
      { name: "田中", diagnosis: "gout" },
    ];
    const said = ["OKAFOR here: 20.00 of order 20, for my gout", "私は田中です, order 20"];
    expect(wordsOf(drafted(said, [call("refund", {}, { result })], { privacy: { mask: ["diagnosis"] } }))).toEqual([
      "${full_name} here: 20.00 of order ${order}, for my ${diagnosis}",
      "私は${name}です, order ${order}",
    ]);
  });

  it("become stand-ins, while an id is a marked gap and a flight number stays", () => {
    const args = { booking_id: "XK29ZQ", flight_number: "HAT136", passengers: [{ name: "Ada" }, { name: "Bo" }] };
    const {
      vars,
      turns,
      expect: expected,
    } = drafted(["Put Ada and Bo on HAT136, booking XK29ZQ"], [call("refund", args)]);
    expect(turns[0].say).toBe("Put ${name} and ${name_2} on HAT136, booking ${booking}");
    expect(vars).toEqual({ name: "Alex", name_2: "Sam", booking: expect.stringMatching(/^\$\{TODO: /) });
    expect(expected.tools.refund.arguments).toEqual({
      ...{ booking_id: "${booking}", flight_number: "HAT136" },
      passengers: { $unordered: [{ name: "${name}" }, { name: "${name_2}" }] },
    });
  });

  it("leave the user's own ${…} as text", () => {
    const [say] = wordsOf(drafted(["Print ${env.HOME} and ${TODO: x} for $ada@corp.example"]));
    const scope = Scope.of({ testAccounts: {}, vars: { email: "x" } }, { env: { HOME: "/secret" }, vars: {} });
    expect(scope.text(say)).toBe("Print ${env.HOME} and ${TODO: x} for $ x");
  });
});

describe("the expected calls", () => {
  const lookUp = call("get_order");
  const boundsOf = (calls: CustomerCall[], rules = {}) => {
    const { tools, fault } = expectedCalls(calls, rules);
    return { tools: Object.fromEntries([...tools].map(([name, { bounds }]) => [name, bounds])), fault };
  };

  it.each([
    ["a repeated write", [lookUp, call("refund"), call("refund"), call("send_apology")], { refund: { count: 1 } }],
    [
      "a retry with a new key",
      [
        lookUp,
        call("refund", { order: 1, idempotency_key: 1 }, timedOut),
        call("refund", { order: 1, idempotency_key: 2 }),
      ],
      { refund: { max: 1 } },
    ],
    ["a loop", Array(25).fill(lookUp), { get_order: { min: 1, max: 3 } }],
    ["a tool that never succeeded", [lookUp, call("refund", {}, declined)], { refund: { min: 1 } }],
  ])("forbid %s, and keep what went well before it", (_, calls, tools) => {
    expect(boundsOf(calls)).toEqual({ tools: { get_order: { min: 1 }, ...tools }, fault: expect.any(String) });
  });

  it.each([
    ["one write for each of two subjects", [call("refund"), call("refund", { order: 2 })], 2],
    ["a correction", [call("refund", { order: 1, amount: 9 }, declined), call("refund")], 1],
    ["another change in a later turn", [call("refund"), call("refund", { order: 1, amount: 2 }, { turn: 1 })], 2],
  ])("see no fault in %s", (_, calls, count) => {
    expect(boundsOf(calls, liveSuite().tools)).toEqual({ tools: { refund: { count } } });
  });
});

describe("a case for the sample's suite", async () => {
  const { suite } = await loadSuite(join(root, "cases"), { env: {}, vars: {} }, { sending: false });
  const refund = (total: number, amount: number, more = {}) => [
    call("get_order", { order_id: "ord_9f3k" }, { result: { id: "ord_9f3k", total, status: "paid", method: "card" } }),
    call("issue_refund", { order_id: "ord_9f3k", amount }, more),
  ];

  it.each([
    [5000, 15, "order"],
    [20_000, 80, "large_order"],
  ])("borrows a fixture with room, for an order of %d and a refund of %d.00", (total, units, fixture) => {
    const said = [`I am cus_77a. Refund ${units}.00 of ord_9f3k. I confirm.`];
    const made = caseFor(suite, said, refund(total, units * 100), "cus_77a");
    expect(made).toMatchObject({
      fixture,
      turns: [{ say: `I am \${customer}. Refund ${units}.00 of \${order}. I confirm.`, confirms: true }],
      expect: { ledgers: { refunds: { count: 1, each: { amount: units * 100 } } } },
    });
    expect(made.vars).toBeUndefined();
  });

  it("expects no amount that the account decided, and no success of a call that timed out", () => {
    expect(caseFor(suite, ["Refund all of ord_9f3k. I confirm."], refund(4000, 4000, timedOut)).expect).toEqual({
      tools: {
        get_order: { min: 1, arguments: { order_id: "${order}" } },
        issue_refund: { max: 1, arguments: { order_id: "${order}" } },
      },
      ledgers: { refunds: { count: 1 } },
    });
  });

  it("expects a record that changes in place to change, and not to hold another case's words", () => {
    const calls = [call("update_note", { order_id: "ord_9f3k", note: "ring twice" })];
    expect(caseFor(suite, ["Note on ord_9f3k: ring twice"], calls).expect.ledgers).toEqual({ order: { changed: 1 } });
  });
});

it("an id is bound to the variable that a case passes in its place, whatever that is called", () => {
  const suite = {
    fixtures: { paid: { setup: [{ request: { url: "-" }, capture: { other: "$.a", purchase: "$.b" } }] } },
    cases: [
      {
        name: "a",
        fixture: "paid",
        say: "${other} ${purchase}",
        expect: { tools: { refund: { arguments: { order: "${purchase}" } } } },
      },
    ],
  };
  expect(wordsOf(drafted(["Refund A-1042"], [call("refund", { order: "A-1042" })], suite))).toEqual([
    "Refund ${purchase}",
  ]);
});

describe("a case", () => {
  const tracesOf = (attributes: Record<string, unknown>) =>
    conversationIn(
      readSaved(
        Buffer.from(
          JSON.stringify(
            otlpJson([span("root", undefined, { attributes }), toolSpan("a", "root"), toolSpan("b", "root")]),
          ),
        ),
      ).traces,
    );

  it("fits the schema, and holds stand-ins in place of the details", () => {
    const say = "I confirm: refund ord_9f3k\nto ada@corp.example \u001b[2J";
    const { yaml, notes } = toCase(tracesOf({ "ai.prompt": JSON.stringify({ prompt: say }) }), { name: "once" });
    expect(caseSchema.parse(parse(yaml).cases[0])).toMatchObject({
      name: "once",
      vars: { reference: expect.stringContaining("TODO"), email: "customer@example.com" },
      turns: [{ say: "I confirm: refund ${reference}\nto ${email} \u001b[2J", confirms: true }],
      expect: { tools: { refund: { count: 1 } } },
    });
    expect(yaml + notes.join()).not.toMatch(/ord_9f3k|ada@|[^\P{Cc}\n]/u);
  });

  it("escapes direction marks and a terminal's 8-bit controls, which read back as they were", () => {
    const say = ["Refund it \u009b2J", "now \u202eplease"];
    const { yaml } = toCase(tracesOf({}), { say });
    expect(yaml).not.toMatch(/[\u009b\u202e]/);
    expect(wordsOf(parse(yaml).cases[0])).toEqual(say);
  });

  it("is not made of several users' traces", () => {
    const spans = ["aa", "bb"].flatMap((user) => [
      span("root", undefined, { traceId: user.repeat(16), attributes: { "user.id": user } }),
      toolSpan("a", "root", "refund", { traceId: user.repeat(16) }),
    ]);
    const { traces } = readSaved(Buffer.from(JSON.stringify(otlpJson(spans))));
    expect(() => conversationIn(traces)).toThrow(/of 2 users.*--conversation/);
  });

  it("needs --say where the trace has no messages", () => {
    expect(() => toCase(tracesOf({}), {})).toThrow("--say");
    expect(parse(toCase(tracesOf({}), { say: ["Refund it."] }).yaml).cases[0].turns).toEqual([{ say: "Refund it." }]);
  });
});

describe("a conversation among many", () => {
  const saying = (conversation: string, content: string, calls = [{}]) =>
    turn({
      conversation,
      calls,
      root: { attributes: { "gen_ai.input.messages": JSON.stringify([{ role: "user", content }]) } },
    });
  const [first, second] = [saying("c", "Refund it."), saying("c", "Did it work?", [])];
  const path = folder({ "a.jsonl": linesOf([second, saying("d", "Something else.")]), "b.jsonl": linesOf([first]) });

  it.each(["c", second[0]!.traceId])("is taken whole and in order by the id %s", async (id) => {
    const { said, calls } = await findConversation(path, id, liveSuite(), () => {});
    expect([said, calls.length]).toEqual([["Refund it.", "Did it work?"], 1]);
  });

  it("is said to be missing", async () => {
    await expect(findConversation(join(path, "b.jsonl"), "d", undefined, () => {})).rejects.toThrow(
      'no trace there has the conversation id or trace id "d"',
    );
  });
});
