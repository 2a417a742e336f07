import { PassThrough } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { expect, it, vi } from "vitest";
import { eventIn } from "../../../src/api/event-line.ts";
import { openLog } from "../../../src/cli/rollout/display.ts";
import { showRollout } from "../../../src/cli/rollout/terminal.ts";
import { colorsFor } from "../../../src/reports/pretty.ts";
import { attemptReport, chooseAttempt, historyTable, listTable } from "../../../src/rollout/status/records.ts";
import { reportOfRequest } from "../../../src/rollout/status/run-report.ts";
import { attempt, promoted, reading, rolledBack } from "../../support/rollout-status.ts";

const colors = colorsFor(false);
const current = attempt(2, "bbbb", { step: 2 });
const { rollout } = reading("bbbb", {
  ...{ phase: "Progressing", candidateRevision: "bbbb", weight: 25, history: [current] },
  run: { ...current.runs[0], job: "job", step: 2, verdict: undefined },
});
const progress = { is: "under-way", attempt: rollout.status.history[0] } as const;
const finding = { check: "ledger", verdict: "failed", message: "found 2 refunds" } as const;
const events = [
  { event: "run-started", run: "job", suite: "support", cases: ["look-up", "refund", "cancel"], repeats: 1 },
  { event: "case-finished", run: "job", case: "look-up", verdict: "passed", durationMs: 5 },
  { event: "case-progress", run: "job", case: "cancel", stage: "settling" },
  { event: "finding", run: "job", case: "refund", ...finding },
];

it("draws the weight, the steps, and the cases under the step that they test", async () => {
  const screen = Object.assign(new PassThrough(), { columns: 100, rows: 40, isTTY: true });
  let drawn = "";
  screen.on("data", (text) => {
    drawn += stripVTControlCharacters(String(text));
  });
  const live = showRollout(screen, colors);
  live.show(rollout, progress, "waiting for the verdict");
  for (const event of events) live.onEvent(event);
  await vi.waitFor(() => expect(drawn).toContain("waiting for the verdict"), 10_000);
  live.close();
  expect(drawn.replace(/[⠀-⣿]/g, "*")).toContain(
    [
      "candidate bbbb 25% █████░░░░░░░░░░░░░░░ stable aaaa",
      "✓ before traffic  passed in 12 s",
      "✓ step 1: 5%      passed in 12 s",
      "* step 2: 25%     testing",
      "    ✓ look-up",
      "    ✗ refund  [ledger] found 2 refunds",
      "    * cancel  settling",
      "    2/3 cases",
      "· step 3: 100%",
    ].join("\n"),
  );
});

it("writes each change once to a CI log", () => {
  const lines = [];
  const log = openLog((line) => lines.push(line.replace(/^\[.*? s\] /, "")), colors);
  log.show(rollout, progress, "testing");
  log.show(rollout, progress, "testing");
  for (const event of events) log.onEvent(event);
  expect(lines).toEqual([
    "Progressing, weight 25%: testing\n",
    "  passed look-up\n",
    "  finding refund: [ledger] found 2 refunds\n",
  ]);
});

it("keeps an agent's words from steering the terminal or the CI system", () => {
  const message = "\u001b[2J\n::error::x ##[error]";
  const failure = { message, findings: [{ ...finding, case: message, message }] };
  const bad = reading("bbbb", { message, history: [rolledBack(2, "bbbb", failure, { release: message })] }).rollout;
  const { history } = bad.status;
  for (const text of [attemptReport(bad, history[0], colors), historyTable(history), listTable([bad], true)]) {
    expect(text).toContain("\\u001b[2J\\n");
    expect(text).not.toMatch(/^::|##\[/m);
  }
});

it("names an attempt's images, what changed, and that it was forced", () => {
  const about = { images: ["agent:2"], replaces: "aaaa", changes: ["ConfigMap prompt: system.txt"] };
  const forced = { ...promoted(2, "bbbb"), ...about, runs: [], bypass: { by: "force", reason: "hotfix" } };
  const { rollout } = reading("bbbb", { history: [forced] });
  expect(historyTable(rollout.status.history)).toMatch(/Promoted +- +forced: hotfix +agent:2 +ConfigMap prompt/);
  expect(attemptReport(rollout, rollout.status.history[0], colors)).toContain(
    "Changed since aaaa: ConfigMap prompt: system.txt\n! not tested; forced: hotfix\n",
  );
});

it("picks an attempt by number or revision, and lists the kept ones when there is none", () => {
  const { rollout } = reading("aaaa", { history: [rolledBack(3, "bbbb"), rolledBack(2, "bbbb"), promoted(1, "aaaa")] });
  const numbers = [{}, { attempt: 2 }, { revision: "aaaa" }].map((choice) => chooseAttempt(rollout, choice).number);
  expect(numbers).toEqual([3, 2, 1]);
  expect(() => chooseAttempt(rollout, { attempt: 9 })).toThrow("holds 3 (bbbb), 2 (bbbb), 1 (aaaa)");
});

it("takes from a Job's log only whole events of that run", () => {
  const lines = [
    JSON.stringify(events[3]),
    JSON.stringify({ ...events[3], run: "other" }),
    '{"event":"finding"}',
    "hi",
  ];
  expect(lines.map((line) => eventIn(line, "job"))).toEqual([events[3], undefined, undefined, undefined]);
});

it("gives a requested run the controller's verdict, whatever its log said", () => {
  const request = { id: "1", job: "job", verdict: "inconclusive", message: "the Job was deleted" };
  const { report, rest } = reportOfRequest("agent", request, events.slice(0, 2), new Date(), new Date());
  expect(report.verdict).toBe("inconclusive");
  expect(rest).toMatchObject([{ message: "the Job was deleted" }, { event: "run-finished", verdict: "inconclusive" }]);
});

it("gives a requested run's findings once, with its log or without", () => {
  const request = { id: "1", job: "job", verdict: "failed", findings: [{ case: "refund", ...finding }] };
  for (const heard of [events, []]) {
    const { report } = reportOfRequest("agent", request, heard, new Date(), new Date());
    expect(report.cases.flatMap(({ findings }) => findings)).toEqual([finding]);
  }
});
