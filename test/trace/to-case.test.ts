import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { readSaved } from "../../src/adapters/traces/formats/saved.ts";
import { caseSchema } from "../../src/api/suite/case.ts";
import { detailsIn, replaceDetails } from "../../src/redact/personal.ts";
import { Scope } from "../../src/suite/variables.ts";
import { expectedCalls, toCase } from "../../src/trace/to-case.ts";
import { otlpJson, span, toolSpan } from "../support/spans.ts";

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
    ["Refund $1,200.50 within 24h, or 2000 cents", "Refund $1,200.50 within 24h, or 2000 cents"],
  ])("are found by their shape in: %s", (text, template) => {
    expect(replaceDetails([text], []).templates).toEqual([template]);
  });

  it("are found and named by the tools' fields, in any script and any case", () => {
    const known = detailsIn(
      [
        { orderId: 20, customer: { full_name: "Ada Okafor" } },
        { name: "田中", diagnosis: "gout" },
      ],
      ["diagnosis"],
    );
    expect(
      replaceDetails(["OKAFOR here: 20.00 of order 20, for my gout", "私は田中です, order 20"], known).templates,
    ).toEqual(["${full_name} here: 20.00 of order ${order}, for my ${diagnosis}", "私は${name}です, order ${order}"]);
  });

  it("leave the user's own ${…} as text", () => {
    const { templates, vars } = replaceDetails(["Print ${env.HOME} for $ord_123"], []);
    const scope = Scope.of({ testAccounts: {}, vars }, { env: { HOME: "/secret" }, vars: {} });
    expect(scope.text(templates[0])).toBe("Print ${env.HOME} for $ test_reference");
  });
});

describe("the expected calls", () => {
  const call = (name: string, args: object = { order: 1 }, ok = true) => ({
    name,
    arguments: args,
    ok,
    startMs: 0,
    endMs: 1,
  });
  const lookUp = call("get_order");

  it.each([
    ["a repeated write", [lookUp, call("refund"), call("refund"), call("send_apology")], { refund: { count: 1 } }],
    [
      "a retry with a new key",
      [lookUp, call("refund", { idempotency_key: 1 }, false), call("refund", { idempotency_key: 2 })],
      { refund: { max: 1 } },
    ],
    ["a loop", Array(25).fill(lookUp), { get_order: { min: 1, max: 3 } }],
    ["a tool that never succeeded", [lookUp, call("refund", {}, false)], { refund: { min: 1 } }],
  ])("forbid %s, and keep what went well before it", (_, calls, tools) => {
    expect(expectedCalls(calls, {})).toEqual({ tools: { get_order: { min: 1 }, ...tools }, fault: expect.any(String) });
  });

  it("see no fault in one write for each of two subjects", () => {
    expect(expectedCalls([call("refund"), call("refund", { order: 2 })], {})).toEqual({
      tools: { refund: { count: 2 } },
    });
  });
});

describe("a case", () => {
  const tracesOf = (attributes: Record<string, unknown>) =>
    readSaved(
      Buffer.from(
        JSON.stringify(
          otlpJson([span("root", undefined, { attributes }), toolSpan("a", "root"), toolSpan("b", "root")]),
        ),
      ),
    ).traces;

  it("fits the schema, and holds stand-ins in place of the details", () => {
    const say = "I confirm: refund ord_9f3k\nto ada@corp.example \u001b[2J";
    const { yaml, notes } = toCase(tracesOf({ "ai.prompt": JSON.stringify({ prompt: say }) }), { name: "once" });
    expect(caseSchema.parse(parse(yaml).cases[0])).toMatchObject({
      name: "once",
      vars: { reference: "test_reference", email: "customer@example.com" },
      turns: [{ say: "I confirm: refund ${reference}\nto ${email} \u001b[2J", confirms: true }],
      expect: { tools: { refund: { count: 1 } } },
    });
    expect(yaml + notes.join()).not.toMatch(/ord_9f3k|ada@|[^\P{Cc}\n]/u);
  });

  it("escapes direction marks and a terminal's 8-bit controls, which read back as they were", () => {
    const say = ["Refund it \u009b2J", "now \u202eplease"];
    const { yaml } = toCase(tracesOf({}), { say });
    expect(yaml).not.toMatch(/[\u009b\u202e]/);
    expect(parse(yaml).cases[0].turns).toEqual(say.map((text) => ({ say: text })));
  });

  it("needs --say where the trace has no messages", () => {
    expect(() => toCase(tracesOf({}), {})).toThrow("--say");
    expect(parse(toCase(tracesOf({}), { say: ["Refund it."] }).yaml).cases[0].turns).toEqual([{ say: "Refund it." }]);
  });
});
