import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { many, refundRule, scanned, turn } from "../support/live.ts";

describe("a live report", () => {
  it("holds the arguments of the calls that a finding is about, and no value of any other", () => {
    const lookup = { tool: "lookup", args: { query: "my insulin" }, result: { ssn: "078-05-1120" }, error: undefined };
    const calls = [lookup, { ...lookup, error: "no Jane Roe" }, { args: { order: "unrelated" } }, {}, {}];
    const report = scanned([turn({ calls })]);
    expect(JSON.stringify(report)).not.toMatch(/insulin|078-05|Jane|unrelated|re_1/);
    expect(report.timelines[0]!.timeline.toolCalls.map((call) => call.arguments)).toEqual([
      ...[undefined, undefined, undefined],
      ...many(2, () => ({ order: "A", amount: 5 })),
    ]);
  });

  it("masks every finding, by what any call of its conversation shows, and still tells conversations apart", () => {
    const turns = many(60, (index) => {
      const phone = `+1202555${1000 + index}`;
      const calls = [{ args: { order: phone }, error: `timed out for ${phone}` }, { args: { order: phone } }];
      return [{ tool: "lookup", result: { phone } }, ...calls].map((call) =>
        turn({ conversation: phone, calls: [call] }),
      );
    });
    const report = scanned(turns.flat(), { suite: { privacy: { mask: ["phone"] } } });
    expect(new Set(report.findings.map(({ conversation }) => conversation)).size).toBe(60);
    expect(JSON.stringify(report)).not.toContain("202555");
  });

  it("masks a value from far down a long result, and repeats no tool's name that is made of a customer's words", () => {
    const result = many(500, (index) => ({ email: `jane${index}@example.com` }));
    const calls = [
      { tool: "lookup", result },
      { tool: "mail ann@example.com" },
      { error: "jane499@example.com timed out" },
      {},
    ];
    const report = scanned([turn({ calls })], { suite: { privacy: { mask: ["email"] } } });
    expect([report.verdict, JSON.stringify(report).includes("@")]).toEqual(["failed", false]);
  });

  it("leaves out a token that one call was given and another passed on", () => {
    const token = "rt_9f8e7d6c5b4a39281706";
    const args = { order: "A", code: token };
    const report = scanned([turn({ calls: [{ tool: "lookup", result: { reset_token: token } }, { args }, { args }] })]);
    expect([report.verdict, JSON.stringify(report).includes(token)]).toEqual(["failed", false]);
  });

  it("groups possible duplicates by tool and error, each with a line that settles its own and no others", () => {
    const errors = [
      "Error: paid 25, but it's 30 (card_1)",
      "Error: paid 7, but it's 9.50 (card_2)",
      "HTTP 409",
      "HTTP 429",
    ];
    const turns = errors.map((error, order) => turn({ calls: [{ args: { order }, error }, { args: { order } }] }));
    const groups = scanned(turns).errorGroups!;
    expect(groups.map(({ findings }) => findings)).toEqual([2, 1, 1]);
    const left = groups.map(({ noEffectWhen }) => {
      const suite = { tools: { refund: { ...refundRule, ...parse(noEffectWhen) } } };
      return scanned(turns, { suite }).findings.length;
    });
    expect(left).toEqual([2, 3, 3]);
  });

  it("suggests no line for a call that got no answer", () => {
    const calls = [{ error: "timed out" }, { args: { amount: 5 } }];
    expect(scanned([turn({ calls })])).toMatchObject({ verdict: "inconclusive", errorGroups: [] });
  });
});
