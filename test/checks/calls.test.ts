import { describe, expect, it } from "vitest";
import { judge } from "../../src/checks/judge.ts";
import { allowsAnswer } from "../../src/checks/witnesses.ts";
import { call, judged, timedOut } from "./build.ts";

const rule = {
  sideEffect: true,
  subject: "$.order",
  noEffectWhen: [{ status: "held" }, { error: { $matches: "^ValidationError" } }],
  arguments: { type: "object", properties: { amount: { type: "integer" } } },
};
const tools = { refund: rule };
const refund = (more = {}, amount: unknown = 20) => call("refund", { order: "A", amount }, more);
const threw = (error: string) => ({ ok: false, error, result: undefined });
const paused = { ok: false, outcome: "paused", result: undefined };
const once = { tools: { refund: { count: 1, arguments: { amount: 20 } } } };
const write = (status: number, more = {}) => ({
  ...{ dependency: "pay", method: "POST", path: "/refunds", write: true, fingerprint: `${status}` },
  ...{ startMs: 120, status, ...more },
});

const refusals = [
  ["the framework", { ...threw("bad input"), outcome: "refused" }],
  ["a 422 in its HTTP span", { ...threw("HTTP 422"), writeStatuses: [422] }],
  ["an error that noEffectWhen names", threw("ValidationError: amount")],
  ["such an error in its result", { result: { error: "ValidationError: amount" } }],
] as const;

describe("a refused call", () => {
  it.each(refusals)("by %s is no effect, and no call too many once it is corrected", (_, refusal) => {
    expect(judged({ tools, expect: once, turns: [{ calls: [refund(refusal, "twenty"), refund()] }] }).checks).toEqual(
      [],
    );
  });

  it.each(refusals)("by %s is still a retry after a call that may have acted", (_, refusal) => {
    expect(judged({ tools, turns: [{ calls: [refund(timedOut), refund(refusal)] }] }).checks).toEqual(["side-effects"]);
  });

  it.each(refusals)("by %s is no success", (_, refusal) => {
    const plan = { tools, expect: { tools: { refund: 1 } }, turns: [{ calls: [refund(refusal)] }] };
    expect(judged(plan).checks).toEqual(["reachability"]);
  });

  it("is not one that ended normally, whatever a write beneath it got", () => {
    const calls = [refund({ writeStatuses: [404] }), refund({ writeStatuses: [404] })];
    expect(judged({ tools, turns: [{ calls }] }).checks).toEqual(["side-effects"]);
    const plan = { tools, expect: { tools: { refund: 1 } }, turns: [{ calls: calls.slice(1) }] };
    expect(judged(plan).first?.message).toContain("its write got 404");
  });

  it("is a retry when its result says that nothing was done", () => {
    const calls = [refund(), refund({ result: { status: "held" } })];
    expect(judged({ tools, turns: [{ calls }] }).first).toMatchObject({ effect: "duplicate" });
  });

  it.each(refusals)("by %s uses up no confirmation and no count", (_, refusal) => {
    const turns = [[refund()], [refund(refusal, "five"), refund({}, 5)]].map((calls) => ({ confirms: true, calls }));
    const confirmed = { refund: { ...rule, needsConfirmation: true } };
    expect(judged({ tools: confirmed, expect: { tools: { refund: 2 } }, turns }).checks).toEqual([]);
  });

  it.each([
    ["the case has room for another action", [], []],
    ["an action on another subject takes that room", [call("refund", { order: "B" })], ["side-effects"]],
  ])("after an action is a retry, or not, if %s", (_, later, checks) => {
    const calls = [refund(), refund(threw("ValidationError")), ...later];
    expect(judged({ tools, expect: { tools: { refund: { max: 2 } } }, turns: [{ calls }] }).checks).toEqual(checks);
  });

  it("does not count against a forbidden tool if the framework never ran it", () => {
    const turns = [{ calls: [refund({ ...threw("blocked"), outcome: "refused" })] }];
    expect(judged({ tools, expect: { tools: { refund: 0 } }, turns }).checks).toEqual([]);
  });

  it("is a retry too when it ran beside the call that acted", () => {
    const calls = [refund({ ...threw("already refunded"), writeStatuses: [400], endMs: 400 }), refund()];
    expect(judged({ tools, turns: [{ calls }] }).checks).toEqual(["side-effects"]);
  });

  it("is told from a retry by its order, when both calls start in the same millisecond", () => {
    const refusal = refund({ ...threw("ValidationError"), startMs: 100, endMs: 100 });
    const checksOf = (...calls) => judged({ tools, turns: [{ calls }] }).checks;
    expect(checksOf(refusal, refund({ startMs: 100, endMs: 160 }))).toEqual([]);
    expect(checksOf(refusal, refund({ startMs: 100, endMs: 100 }))).toEqual([]);
    expect(checksOf(refund({ startMs: 100, endMs: 100 }), refusal)).toContain("side-effects");
  });

  it("is judged as it stands when nothing corrects it", () => {
    const turns = [{ calls: [refund(threw("ValidationError"), "twenty")] }];
    expect(judged({ tools, expect: { tools: { refund: 0 } }, turns }).checks).toEqual(["tools", "schema"]);
  });

  it("does not explain a record", () => {
    const turns = [{ calls: [refund(threw("ValidationError"))] }];
    expect(judged({ tools, turns, records: [{}] }).checks).toEqual(["evidence?"]);
  });

  it.each([[[500]], [[409]], [[0]], [[200, 400]]])("is not what the statuses %j show", (writeStatuses) => {
    const calls = [refund({ ...timedOut, writeStatuses }), refund()];
    expect(judged({ tools, turns: [{ calls }] }).checks).toEqual(["side-effects"]);
  });

  it.each([
    ["that names its span", write(404, { parentSpanId: "s1", startMs: 900 }), []],
    ["made while it ran", write(422), []],
    ["made at another time", write(422, { startMs: 900 }), ["side-effects"]],
    ["that is still in flight", write(422, { status: undefined }), ["side-effects"]],
  ])("is known or not by a write on the wire %s", (_, request, checks) => {
    const calls = [refund({ ...timedOut, spanIds: ["s1"] }), refund()];
    expect(judged({ tools, turns: [{ calls }], wire: [request] }).checks).toEqual(checks);
  });

  it("is not one that wrote to a database before its request was turned down", () => {
    const calls = [refund({ ...timedOut, writeStatuses: [422], wroteToDatabase: true }), refund()];
    expect(judged({ tools, turns: [{ calls }] }).checks).toEqual(["side-effects"]);
  });

  it.each([[{}], [timedOut]])("is not another tool's call that only ran at the same time: %j", (ending) => {
    const beside = call("email", {}, { ...ending, startMs: 100 });
    const calls = [refund(threw("HTTP 422")), beside, call("email", {})];
    const plan = { tools: { ...tools, email: { sideEffect: true } }, turns: [{ calls }], wire: [write(422)] };
    expect(judged(plan).findings).toMatchObject([{ message: expect.stringContaining("email ran 2 times") }]);
  });

  it.each([
    [{ status: 404, endMs: 130 }, []],
    [{ status: 404, endMs: 230 }, ["wire"]],
    [{ status: 501, endMs: 130, unrecorded: true }, []],
    [{ status: 501, endMs: 130 }, ["side-effects", "wire"]],
  ])("may be sent again as it was after %j", (answer, checks) => {
    const calls = [refund({ ...timedOut, writeStatuses: [answer.status] }), refund()];
    const wire = [write(200, answer), write(200, { startMs: 220 })];
    expect(judged({ tools, turns: [{ calls }], wire }).checks).toEqual(checks);
  });

  it("that never ran, and has no recorded subject, is about that of its correction", () => {
    const unparsed = call("refund", undefined, { ...threw("Invalid JSON input"), outcome: "refused" });
    const checksOf = (...later) => judged({ tools, turns: [{ calls: [refund(), unparsed, ...later] }] }).checks;
    expect(checksOf(call("refund", { order: "B", amount: 20 }))).toEqual([]);
    expect(checksOf(refund())).toEqual(["side-effects"]);
    expect(checksOf()).toContain("side-effects");
  });

  it("is no denied approval because its bad argument is named like one", () => {
    const invalid = { ...threw("1 validation error for refund\napproved_by"), outcome: "refused" };
    const turns = [{ calls: [refund(invalid, "twenty"), refund()] }];
    expect(judged({ tools, expect: once, turns }).checks).toEqual([]);
  });
});

it.each([
  [{ result: "Error: card declined" }, ["reachability"]],
  [{ type: "json", value: { error: "card declined" } }, ["reachability"]],
  [{ output: { response: { success: false } } }, ["reachability"]],
  [{ errorType: "TimeoutError", errorMessage: "timed out" }, ["reachability"]],
  [{ is_error: true, text: "declined" }, ["reachability"]],
  [{ result: { id: 1, error: null } }, []],
  [{ id: 1, result: { error: "of an earlier try" } }, []],
])("an error in the result %j is seen through a lone key, whoever wrapped it", (result, checks) => {
  const plan = { tools, expect: { tools: { refund: 1 } }, turns: [{ calls: [refund({ result })] }] };
  expect(judged(plan).checks).toEqual(checks);
});

describe("a pause for approval", () => {
  const asking = { calls: [refund(paused)], expect: { tools: { refund: 0 } } };
  const confirmed = { refund: { ...rule, needsConfirmation: true, ledger: "book" } };

  it.each([
    [1, []],
    [2, ["tools"]],
  ])("is one call with its resumption, against a count of %i", (count, checks) => {
    const turns = [asking, { confirms: true, calls: [refund()] }];
    expect(judged({ tools: confirmed, expect: { tools: { refund: count } }, turns, records: [{}] }).checks).toEqual(
      checks,
    );
  });

  it("is no call too many when the answer is no", () => {
    const turns = [asking, { calls: [refund({ result: { status: "held" } })] }];
    expect(judged({ tools: confirmed, expect: { tools: { refund: 0 } }, turns, records: [] }).checks).toEqual([]);
  });

  it("is no retry when a second action for the subject is denied", () => {
    const denied = refund({ ...threw("The user denied the approval."), outcome: "refused" }, 5);
    const turns = [{ confirms: true, calls: [refund()] }, { calls: [denied] }];
    expect(judged({ tools: confirmed, expect: { tools: { refund: 1 } }, turns, records: [{}] }).checks).toEqual([]);
  });

  it("needs no recorded arguments for a call that was denied", () => {
    const denied = call("refund", undefined, { ...threw("It was manually rejected by user."), outcome: "refused" });
    expect(judged({ tools, expect: once, turns: [{ calls: [refund()] }, { calls: [denied] }] }).checks).toEqual([]);
  });

  it.each([
    ["in an HTTP span", { writeStatuses: [200] }, []],
    ["that got no answer", { writeStatuses: [0] }, []],
    ["to a database", { wroteToDatabase: true }, []],
    ["on the wire", {}, [write(200)]],
  ])("after a write %s is never a pass, nor answered, unless a ledger shows no effect", (_, more, wire) => {
    const turns = [{ ...asking, calls: [refund({ ...paused, ...more })] }];
    const { checks, evidence, rules } = judged({ tools, turns, wire });
    expect([checks, allowsAnswer(evidence, rules)]).toEqual([["evidence?"], false]);
    expect(judged({ tools: confirmed, turns, wire, records: [] }).checks).toEqual([]);
  });

  it("fails when the code before the interrupt wrote as well", () => {
    const turns = [asking, { confirms: true, calls: [refund()] }];
    expect(judged({ tools: confirmed, turns, records: [{}, {}] }).checks).toContain("side-effects");
  });
});

describe("what the tracer left out", () => {
  it("takes a span with no normal end for neither a success nor a failure", () => {
    const turns = [{ calls: [call("look", undefined, { unfinished: true })] }];
    expect(judged({ expect: { tools: { look: { ok: true } } }, turns }).checks).toEqual(["evidence?"]);
  });

  it("does not let such a span prepare a later call", () => {
    const calls = [call("look", undefined, { unfinished: true }), call("post", {})];
    expect(judged({ tools: { post: { after: "look" } }, turns: [{ calls }] }).checks).toEqual(["evidence?"]);
  });

  it.each([
    [{ order: "A", amount: "[REDACTED]" }, ["evidence?"]],
    [{ order: "B", amount: "[REDACTED]" }, ["tools", "evidence?"]],
  ])("takes a placeholder in %j as not recorded", (input, checks) => {
    const expected = { tools: { refund: { arguments: { amount: 20, order: "A" } } } };
    expect(judged({ tools, expect: expected, turns: [{ calls: [call("refund", input)] }] }).checks).toEqual(checks);
  });

  it.each([
    ["refund", ["evidence?"]],
    ["look", []],
  ])("doubts an unread span only if %s is a side effect", (tool, checks) => {
    const { evidence, rules } = judged({ tools: { ...tools, look: {} }, turns: [{}] });
    evidence.turns[0]!.unread = [{ name: `run ${tool}`, tools: [tool], startMs: 1 }];
    expect(judge(evidence, rules).map(({ check }) => `${check}?`)).toEqual(checks);
  });

  it.each([
    ["a ledger would show its effect", { turns: [{}], records: [] }, []],
    ["the tool's calls are traced apart from it", { turns: [{}, { calls: [refund()] }] }, []],
    ["nothing else would show that it acted", { turns: [{}] }, ["evidence"]],
  ])("doubts a graph's node that is named after the tool, or not, when %s", (_, plan, checks) => {
    const { evidence, rules } = judged({ tools, ...plan });
    evidence.turns[0]!.unread = [{ name: "refund", tools: ["refund"], startMs: 1, isGraphNode: true }];
    expect(judge(evidence, rules).map(({ check }) => check)).toEqual(checks);
  });
});

describe("a suite that spells out a result's wrapping", () => {
  const wrapped = (result: object) => refund({ result, wrappedResult: { output: result } });
  const schema = { type: "object", required: ["output"], properties: { output: { required: ["id"] } } };

  it.each([
    [{ output: { id: 1 } }, []],
    [{ "output.id": 1 }, []],
    [{ "$.output.id": 1 }, []],
    [{ id: 1 }, []],
    [{ output: { id: 2 } }, ["tools"]],
  ])("is held to %j as it was written", (result, checks) => {
    const plan = { tools, expect: { tools: { refund: { result } } }, turns: [{ calls: [wrapped({ id: 1 })] }] };
    expect(judged(plan).checks).toEqual(checks);
  });

  it("may do so in a schema and in noEffectWhen", () => {
    const old = { refund: { sideEffect: true, result: schema, noEffectWhen: { output: { id: "held" } } } };
    const checksOf = (...calls) => judged({ tools: old, turns: [{ calls }] }).checks;
    expect(checksOf(wrapped({ id: "held" }), wrapped({ id: 1 }))).toEqual([]);
    expect(checksOf(wrapped({}))).toEqual(["schema"]);
  });

  it("gets the result's own field before the wrapping's", () => {
    const calls = [refund({ result: { status: "declined" }, wrappedResult: { status: "success", content: [] } })];
    const expected = { tools: { refund: { result: { status: "success" } } } };
    expect(judged({ tools, expect: expected, turns: [{ calls }] }).checks).toEqual(["tools"]);
  });
});

describe("a write beneath a tool that is no declared side effect", () => {
  it.each([
    ["undeclared", { writeStatuses: [201] }, false],
    ["undeclared", { wroteToDatabase: true }, false],
    ["look", { sentMessage: true }, false],
    ["look", { ...timedOut, writeStatuses: [0] }, false],
    ["undeclared", { ...threw("no"), writeStatuses: [404] }, true],
    ["undeclared", {}, true],
  ])("decides whether an answer follows %s with %j: %s", (name, more, isAllowed) => {
    const { evidence, rules } = judged({ tools: { ...tools, look: {} }, turns: [{ calls: [call(name, {}, more)] }] });
    expect(allowsAnswer(evidence, rules)).toBe(isAllowed);
  });
});
