import { expect, it } from "vitest";
import { colorsFor } from "../../../src/reports/pretty.ts";
import { attemptReport, historyTable } from "../../../src/rollout/status/records.ts";
import { attemptStory, rolloutStories } from "../../../src/rollout/status/story.ts";
import { renderFollowResult, stepsOf } from "../../../src/rollout/status/view.ts";
import { attempt, condition, ordered, promoted, reading, rolledBack } from "../../support/rollout-status.ts";

const told = (status: object, metadata = {}) =>
  rolloutStories(reading("bbbb", status, metadata).rollout, Date.now())[0]!;
const heldDown = (...history: object[]) => ({ phase: "RolledBack", failedRevision: "bbbb", history });
const after = (...history: object[]) => told(heldDown(...history));
const answers = ({ harms }) => harms.map(({ revision, answer }) => `${revision}: ${answer}`);

const since = "2026-01-01T00:00:00.000Z";
const stretch = { step: 2, since, gaps: 0, conversations: 0, notJudged: 0 };
const watched = (counts: object) => ({ watch: { ...counts, notJudged: 0, startedAt: since, restarts: 0, stretch } });
const abort = { reason: "Aborted", message: "it was aborted", findings: [] };
const duplicate = { reason: "LiveFinding", message: "issue_refund ran again (trace 649eb160)", findings: [] };
const undo = { step: 0, steps: [], runs: [], replaces: "cccc", bypass: { by: "undo" } };

it("says that nobody was harmed only of a revision that had no traffic", () => {
  expect(answers(after(rolledBack(2, "bbbb", {}, { step: 0 })))).toEqual(["bbbb: No"]);
  expect(after(rolledBack(2, "bbbb"))).toMatchObject({
    title: "bbbb was rolled back at 25%",
    happened: "In refund-once, found 2 refunds.",
    harms: [{ answer: "Possibly" }],
    next: expect.stringContaining("reverses no effect"),
  });
});

it.each([
  ["LiveFinding", { conversations: 12, harmed: 1 }, "Yes"],
  ["LiveFinding", { conversations: 0, harmed: 0 }, "Yes"],
  ["Aborted", { conversations: 3, harmed: 1 }, "Yes"],
  ["Aborted", { conversations: 3, harmed: 0, possiblyHarmed: 1 }, "Possibly"],
  ["Aborted", { conversations: 30, harmed: 0 }, "Not known"],
  ["LiveRegression", { conversations: 30, harmed: 0 }, "Possibly"],
  ["MetricFailed", { conversations: 30, harmed: 0 }, "Possibly"],
  ["CaseFailed", { conversations: 30, harmed: 0 }, "Possibly"],
])("after %s with %o judged live, whether customers were harmed is: %s", (reason, counts, answer) => {
  const { harms, next } = after(rolledBack(2, "bbbb", { reason }, watched(counts)));
  expect(harms).toMatchObject([{ answer }]);
  expect(next).toContain("Check what bbbb did for customers");
});

it("keeps a revision's harm through a retry that is aborted before traffic, and advises no other retry", () => {
  const story = after(rolledBack(3, "bbbb", abort, { step: 0 }), rolledBack(2, "bbbb", duplicate));
  expect(story.harms).toMatchObject([{ answer: "Yes", detail: expect.stringContaining("in attempt 2") }]);
  expect(story.next).toMatch(/starting with the trace 649eb160.*Fix or revert/);
});

it("tells the terminal of a revision's harm, though its attempt has left the history", () => {
  const earlierHarm = [{ revision: "bbbb", conversations: 9, harmed: 2, possiblyHarmed: 1 }];
  const ending = { result: "rolled-back", code: 1, line: "" } as const;
  const outcome = { name: "agent", ending, revision: "bbbb", reading: reading("bbbb", { earlierHarm }) };
  expect(renderFollowResult(outcome, "pretty", false)).toMatch(/Yes\. At least 2 .* Another 1 may have\./);
});

it("still says why a revision was forced once it has been undone", () => {
  const forced = {
    ...promoted(2, "bbbb"),
    bypass: { by: "force", reason: "hotfix" },
    undone: { attempt: 3, at: since },
  };
  const { rollout } = reading("bbbb", { history: [forced] });
  expect(attemptStory(rollout, rollout.status.history[0]!, 0).happened).toMatch(/hotfix.*Attempt 3 undid it/);
  expect(historyTable(rollout.status.history)).toMatch(/Undone .*forced: hotfix/);
});

it("says which revision an undo took down, and still shows the harm of the candidate before it", () => {
  const story = after({ ...promoted(3, "aaaa"), ...undo }, rolledBack(2, "bbbb", duplicate), promoted(1, "cccc"));
  expect(story.title).toBe("cccc was undone");
  expect(answers(story)).toEqual(["bbbb: Yes", "cccc: Not known"]);
});

it("says of an aborted undo that it did not happen, in the terminal too", () => {
  const history = [rolledBack(3, "aaaa", abort, undo), promoted(2, "cccc")];
  const { rollout } = reading("cccc", { stableRevision: "cccc", history });
  expect(rolloutStories(rollout, 0)).toMatchObject([
    { title: "The undo of cccc did not happen", happened: expect.stringContaining("cccc still serves") },
  ]);
  expect(historyTable(rollout.status.history)).toContain("the undo of revision cccc did not happen");
  expect(attemptReport(rollout, rollout.status.history[0]!, colorsFor(false))).toContain("undo that did not happen");
});

it("tells an earlier attempt's own outcome and harm, with no advice for the present", () => {
  const { rollout } = reading("cccc", { history: [attempt(3, "cccc"), rolledBack(2, "bbbb", duplicate)] });
  const story = attemptStory(rollout, rollout.status.history[1]!, 0);
  expect(story).toMatchObject({ title: "bbbb was rolled back at 25%", happened: "issue_refund ran again." });
  expect(answers(story)).toEqual(["bbbb: Yes"]);
  expect(story.next).not.toContain("ship");
  expect(historyTable(rollout.status.history)).toContain("1 harmed, 0 possibly harmed");
});

it.each([
  [{}, "version", /Fix or revert/],
  [{}, "environment", /Mend the dependency/],
  [{}, "unknown", /not known whether the change/],
  [{}, undefined, /not known whether the change/],
  [{ reason: "PodsNotReady" }, undefined, /not known whether the change/],
  [{ verdict: "inconclusive" }, undefined, /Nothing was shown to be wrong/],
])("blames the change only if it was shown to be at fault (%o, %s)", (failure, fault, advice) => {
  const diagnosis = fault && { fault, message: "" };
  expect(after(rolledBack(2, "bbbb", failure, { diagnosis })).next).toMatch(advice);
});

it("does not call a step passed at which the revision was rolled back", () => {
  const { runs } = attempt(2, "bbbb", { step: 2, stage: "waiting" });
  const [stopped] = reading("bbbb", heldDown(rolledBack(2, "bbbb", duplicate, { runs }))).rollout.status.history;
  expect(stepsOf(stopped!)[2]).toMatchObject({ state: "failed", note: "stopped after its run" });
});

it("asks for a person at an approval or a pause, and not while a step is tested", () => {
  const waiting = { phase: "Paused", history: [attempt(2, "bbbb", { stage: "waiting" })] };
  expect(told(waiting)).toMatchObject({ tone: "inconclusive", happened: expect.stringContaining("approval") });
  expect(told(waiting, ordered({ pause: "2/1" })).next).toContain("Resume");
  const sizing = { ...waiting, history: [attempt(2, "bbbb", { stage: "sizing" })] };
  expect(told(sizing, ordered({ pause: "2/1" })).next).toContain("Resume");
  expect(told({ phase: "Progressing", history: [attempt(2, "bbbb")] }).tone).toBe("running");
});

it("is green only when the spec's revision is stable and ready", () => {
  const served = { stableRevision: "bbbb", history: [promoted(2, "bbbb")] };
  expect(told(served).tone).toBe("passed");
  expect(told({ ...served, phase: "Degraded", conditions: [] }).tone).toBe("failed");
  expect(told(served, { generation: 2 }).tone).toBe("running");
  expect(told({ ...served, conditions: [condition("Valid", false, "no port")] }).happened).toBe("no port");
});
