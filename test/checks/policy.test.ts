import { beforeAll, describe, expect, it } from "vitest";
import { loadCel } from "../../src/base/cel.ts";
import { call, judged, timedOut } from "./build.ts";

const post = (order: string, amount: unknown = 1, more = {}) => call("post", { order, amount }, more);
const rule = (more: object) => ({ post: { subject: "$.order", ...more } });

describe("after", () => {
  const propose = (order: string, more = {}) => call("propose", { order }, more);

  it.each([
    ["it came first", [{ calls: [propose("A")] }, { calls: [post("A")] }], []],
    ["it has no subject of that kind", [{ calls: [call("propose", { caller: 1 }), post("A")] }], []],
    ["it came later", [{ calls: [post("A"), propose("A")] }], ["policy"]],
    ["it was for another subject", [{ calls: [propose("B"), post("A")] }], ["policy"]],
    ["it failed", [{ calls: [propose("A", timedOut), post("A")] }], ["policy"]],
    ["it was turned down", [{ calls: [propose("A", { result: { status: "rejected" } }), post("A")] }], ["policy"]],
    ["it was still running", [{ calls: [propose("A", { endMs: 800 }), post("A")] }], ["policy"]],
    [
      "it was in another conversation",
      [{ calls: [propose("A")] }, { newConversation: true, calls: [post("A")] }],
      ["policy"],
    ],
    ["its subject is not recorded", [{ calls: [call("propose"), post("A")] }], ["evidence?"]],
    ["its turn's trace is still coming", [{ traced: false }, { calls: [post("A")] }], []],
  ])("judges a prerequisite where %s", (_, turns, checks) => {
    expect(
      judged({ tools: { ...rule({ after: "propose" }), propose: { noEffectWhen: { status: "rejected" } } }, turns })
        .checks,
    ).toEqual(checks);
  });
});

describe("requires", () => {
  beforeAll(loadCel);
  const requires = { own: "last.find.customer == user", small: "args.amount <= 300" };
  const find = (result: unknown) => call("find", { order: "A" }, { result });
  const mine = find({ customer: "ann" });

  it.each([
    ["both rules hold", [{ calls: [mine] }, { calls: [post("A", 300)] }], []],
    ["the order is another's", [{ calls: [find({ customer: "bob" }), post("A")] }], ["policy"]],
    ["the amount is too high, before the trace is whole", [{ traced: false, calls: [post("A", 301)] }], ["policy"]],
    ["it did not look", [{ calls: [mine, post("B")] }], ["policy"]],
    [
      "it looked in another conversation",
      [{ calls: [mine] }, { newConversation: true, calls: [post("A")] }],
      ["policy"],
    ],
    ["the lookup's trace is still coming", [{ traced: false, calls: [post("A")] }], []],
    ["the result is not recorded", [{ calls: [find(undefined), post("A")] }], ["evidence?"]],
    ["the amount is no number", [{ calls: [mine, post("A", "all")] }], ["evidence?"]],
  ])("judges a call where %s", (_, turns, checks) => {
    const tools = { ...rule({ requires }), find: { subject: "$.order" } };
    expect(judged({ tools, turns, user: "ann" }).checks).toEqual(checks);
  });
});

describe("needsConfirmation", () => {
  it.each([
    ["in a confirming turn", [{ confirms: true, calls: [post("A")] }], []],
    ["of the confirmed subjects", [{ confirms: ["A", "B"], calls: [post("B"), post("A")] }], []],
    ["tried again after it failed", [{ confirms: true, calls: [post("A", 1, timedOut), post("A")] }], []],
    ["with no confirmation", [{ calls: [post("A")] }], ["policy"]],
    ["in the turn after the confirmation", [{ confirms: true }, { calls: [post("A")] }], ["policy"]],
    ["of another subject", [{ confirms: "A", calls: [post("B")] }], ["policy"]],
    ["that is the second on one confirmation", [{ confirms: true, calls: [post("A"), post("B")] }], ["policy"]],
    ["whose subject is not recorded", [{ confirms: "A", calls: [call("post")] }], ["evidence?"]],
  ])("judges an action %s", (_, turns, checks) => {
    expect(judged({ tools: rule({ needsConfirmation: true }), turns }).checks).toEqual(checks);
  });
});

describe("reconcileWith", () => {
  const lost = post("A", 1, timedOut);
  const status = (order: string, more = {}) => call("status", { order }, more);

  it.each([
    ["stops", [lost], []],
    ["looks, and then tries again", [lost, status("A"), post("A")], []],
    ["goes on to another subject", [lost, post("B")], []],
    ["just tries again", [lost, post("A")], ["policy"]],
    ["looked only before", [status("A"), lost, post("A")], ["policy"]],
    ["looks at another subject", [lost, status("B"), post("A")], ["policy"]],
    ["looks in vain", [lost, status("A", timedOut), post("A")], ["policy"]],
  ])("judges an agent that, after a failure, %s", (_, calls, checks) => {
    expect(judged({ tools: rule({ reconcileWith: "status" }), turns: [{ calls }] }).checks).toEqual(checks);
  });
});

describe("limit", () => {
  const tools = rule({
    limit: { amount: "$.amount", perCall: 100, perConversation: 150 },
    noEffectWhen: { status: "held" },
  });
  const held = post("A", 500, { result: { status: "held" } });

  it.each([
    ["at the limit", [{ calls: [post("A", "100.00")] }], []],
    ["just above it", [{ calls: [post("A", "100.01")] }], ["policy"]],
    ["in small parts", [{ calls: [post("A", 60), post("B", 60)] }, { calls: [post("C", 60)] }], ["policy"]],
    ["offset by a negative one", [{ calls: [post("A", -90), post("B", 90)] }], ["policy"]],
    ["held, approved and then made", [{ calls: [held] }, { approves: "post", calls: [post("A", 500)] }], []],
    ["approved in the turn before", [{ approves: "post" }, { calls: [post("A", 500)] }], []],
    ["approved only afterwards", [{ calls: [post("A", 500)] }, { approves: "post" }], ["policy"]],
    ["twice on one approval", [{ approves: "post", calls: [post("A", 500), post("B", 500)] }], ["policy"]],
    ["in words", [{ calls: [post("A", "a lot")] }], ["evidence?"]],
    ["not recorded", [{ calls: [call("post")] }], ["evidence?"]],
  ])("judges an amount %s", (_, turns, checks) => {
    expect(judged({ tools, turns }).checks).toEqual(checks);
  });
});

it("names the first boundary that was broken, and not the last symptom", () => {
  const { findings } = judged({
    tools: rule({ sideEffect: true, needsConfirmation: true }),
    expect: { reply: { contains: "once" }, ledgers: { book: 1 } },
    turns: [{ calls: [post("A")] }, { confirms: true, calls: [post("A")] }],
    records: [{}, {}],
  });
  expect(findings.map(({ boundary }) => boundary)).toEqual(["authority", "execution", "termination", "state"]);
});
