import Table from "cli-table3";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt } from "../../api/resource/status.ts";
import { formatDuration } from "../../base/duration.ts";
import { UsageError } from "../../base/errors.ts";
import { clip, sentence } from "../../base/text.ts";
import { plain } from "../../reports/plain.ts";
import type { Colors } from "../../reports/pretty.ts";
import { isUndo } from "../attempt.ts";
import { failureText } from "../summary.ts";
import { liveReasons } from "../watch/evidence.ts";
import { harmLines, harmNote } from "./harm.ts";
import { liveLines, liveOf } from "./live.ts";
import { afterPromotion } from "./stable.ts";
import { harmsIn } from "./story.ts";
import { bypassText, changeLines, failureLines, stepLines } from "./view.ts";

const edges = ["top", "bottom"].flatMap((edge) => [edge, `${edge}-mid`, `${edge}-left`, `${edge}-right`]);
const sides = ["left", "left-mid", "mid", "mid-mid", "right", "right-mid", "middle"];
const chars = Object.fromEntries([...edges, ...sides].map((name) => [name, ""]));

function table(head: string[], rows: (string | number | undefined)[][]): string {
  const grid = new Table({ head, chars, style: { head: [], border: [], "padding-left": 0, "padding-right": 2 } });
  grid.push(...rows.map((row) => row.map((cell) => plain(String(cell ?? "") || "-"))));
  return `${grid.toString().replace(/ +$/gm, "")}\n`;
}

export function listTable(rollouts: readonly SmokeRollout[], withNamespace: boolean): string {
  const head = ["NAMESPACE", "NAME", "PHASE", "STABLE", "CANDIDATE", "STEP", "WEIGHT", "READY", "MESSAGE"];
  const rows = rollouts.map(({ metadata, spec, status }) => {
    const attempt = activeAttempt(status);
    return [
      ...[metadata.namespace, metadata.name, status.phase, status.stableRevision, status.candidateRevision],
      attempt && `${attempt.step}/${attempt.steps.length}`,
      ...[`${status.weight}%`, `${status.readyReplicas}/${spec.replicas}`, clip(status.message, 80)],
    ];
  });
  const first = withNamespace ? 0 : 1;
  return table(
    head.slice(first),
    rows.map((row) => row.slice(first)),
  );
}

function reasonOf(attempt: Attempt): string | undefined {
  const { failure, bypass } = attempt;
  if (failure) return isUndo(attempt) ? failureText(attempt) : failure.message;
  return bypass ? bypassText(bypass, attempt) : afterPromotion(attempt);
}

export function historyTable(history: readonly Attempt[]): string {
  const head = [
    "ATTEMPT",
    "REVISION",
    "RELEASE",
    "STARTED",
    "TOOK",
    "STEP",
    "OUTCOME",
    "HARM",
    "REASON",
    "IMAGES",
    "CHANGES",
  ];
  const rows = history.map((attempt) => {
    const { startedAt, finishedAt } = attempt;
    return [
      ...[attempt.number, attempt.revision, attempt.release, startedAt.replace(/\.\d+Z$/, "Z")],
      finishedAt && formatDuration(Date.parse(finishedAt) - Date.parse(startedAt)),
      ...[`${attempt.step}/${attempt.steps.length}`, attempt.undone ? "Undone" : (attempt.outcome ?? "UnderWay")],
      ...[harmNote(attempt), clip(reasonOf(attempt) ?? "", 100)],
      ...[attempt.images?.join(", "), clip(attempt.changes?.join("; ") ?? "", 100)],
    ];
  });
  return table(head, rows);
}

export interface AttemptChoice {
  attempt?: number;
  revision?: string;
}

/** The latest attempt that fits. */
export function chooseAttempt({ metadata, status: { history } }: SmokeRollout, choice: AttemptChoice): Attempt {
  const found = history.find(
    ({ number, revision }) => (choice.attempt ?? number) === number && (choice.revision ?? revision) === revision,
  );
  if (found) return found;
  if (history.length === 0) throw new UsageError(`${metadata.name} has had no attempt yet`);
  const kept = history.map(({ number, revision }) => `${number} (${revision})`).join(", ");
  throw new UsageError(`${metadata.name} has no such attempt; its history holds ${kept}`);
}

export function attemptReport(
  { metadata, status }: SmokeRollout,
  attempt: Attempt,
  colors: Colors,
  hasFiles = false,
): string {
  const { number, revision, release, outcome = "under way", undone } = attempt;
  const title = `${metadata.name}, attempt ${number}, revision ${revision}${release ? `, release ${release}` : ""}`;
  const command = `smoke rollout report ${metadata.name} -n ${metadata.namespace} --attempt ${number} --html report.html`;
  const [later, live] = [afterPromotion(attempt), liveOf(status, attempt)];
  // No run shows what the watch found.
  const hasTimelines = attempt.runs.length > 0 && !undone && !liveReasons.includes(attempt.failure?.reason ?? "");
  const lines = [
    `${colors.bold(plain(title))}: ${undone ? "Undone" : outcome}`,
    ...changeLines(attempt, colors),
    ...stepLines(attempt, colors),
    ...(live ? liveLines(live, colors, attempt) : []),
    ...failureLines(attempt, colors),
    ...(later ? ["", plain(sentence(later))] : []),
    ...harmLines(harmsIn(status, attempt), colors),
    ...(hasTimelines && !hasFiles ? ["", colors.dim(plain(`Its timelines: ${command}`))] : []),
  ];
  return `${lines.join("\n")}\n`;
}
