import { eventIn } from "../../api/event-line.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, jobsIn } from "../../api/resource/status.ts";
import { messageOf } from "../../base/errors.ts";
import { pause } from "../../base/time.ts";
import { firstProblem, reportBody } from "../../reports/html/page.ts";
import { sourceOf } from "../../reports/markup.ts";
import { RunningCases } from "../../rollout/status/cases.ts";
import type { Difference } from "../../rollout/status/diff.ts";
import { liveOf } from "../../rollout/status/live.ts";
import { attemptView, comparedIn } from "./attempt-view.ts";
import { Latest, LogFollower } from "./background.ts";
import { addSample, type Sample } from "./live-view.ts";
import { rolloutView, summaryOf } from "./rollout-view.ts";
import { type RolloutSource, SourceError } from "./source.ts";
import type { AttemptPageView, AttemptView, ListView, PodView, RolloutView, RunView, Update } from "./views.ts";

/** Gives the view as it is now, or undefined while it is not known. The signal ends with the page's connection. */
export type Feed<T> = (signal: AbortSignal) => Promise<T | undefined>;

type RolloutName = Pick<SmokeRollout["metadata"], "namespace" | "name">;

const beatMs = 100;
/** Pods and logs announce no change, so they are looked at this often. */
const refreshMs = 700;

/** Each new view as JSON, or the problem that keeps it from being known. */
export async function* updatesOf<T>(source: RolloutSource, feed: Feed<T>, signal: AbortSignal): AsyncGenerator<string> {
  let [sent, dueAt] = ["", 0];
  const changed = (): void => {
    dueAt = 0;
  };
  source.on("change", changed);
  signal.addEventListener("abort", () => source.off("change", changed));
  for (; !signal.aborted; await pause(beatMs, signal)) {
    if (performance.now() < dueAt) continue;
    dueAt = performance.now() + refreshMs;
    const update: Update<T> | undefined =
      (await feed(signal).then(
        (view) => view && { view },
        (error) => ({
          problem: { kind: error instanceof SourceError ? error.kind : "unreachable", message: messageOf(error) },
        }),
      )) ?? undefined;
    const text = update ? JSON.stringify(update) : sent;
    if (text !== sent) yield text;
    sent = text;
  }
}

export function findRollout(source: RolloutSource, { namespace, name }: RolloutName): SmokeRollout | undefined {
  const all = source.list();
  const found = all?.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
  if (all && !found) throw new SourceError("missing", `There is no rollout ${namespace}/${name} in ${source.scope}.`);
  return found;
}

export function listFeed(source: RolloutSource): Feed<ListView> {
  return async () => {
    const all = source.list();
    if (!all) return undefined;
    const key = ({ metadata }: SmokeRollout): string => `${metadata.name} ${metadata.namespace}`;
    const rollouts = all.toSorted((a, b) => key(a).localeCompare(key(b))).map((one) => summaryOf(one, Date.now()));
    return {
      scope: source.scope,
      rollouts,
      noController: all.map((one) => source.controllerAbsence(one)).find(Boolean),
    };
  };
}

/** Gives an attempt's view, with what has been read of its change, its report and its Jobs' logs so far. */
function attemptReader(
  source: RolloutSource,
): (rollout: SmokeRollout, attempt: Attempt, signal: AbortSignal) => AttemptView {
  const differences = new Latest<Difference[]>();
  const failure = new Latest<string>();
  const cases = new LogFollower(source, (job) => {
    const running = new RunningCases();
    return [running, (line): void => running.add(eventIn(line, job))];
  });
  const samples = new LogFollower(source, () => {
    const all: Sample[] = [];
    return [all, (line): void => addSample(all, line)];
  });
  return (rollout, attempt, signal) => {
    const { run, watch } = rollout.status;
    const { from, to = "" } = comparedIn(attempt) ?? {};
    const failedJob = attempt.failure && attempt.runs.findLast(({ verdict }) => verdict !== "passed")?.job;
    const readFailure = async (job: string): Promise<string | undefined> => {
      const report = await source.report(rollout, job);
      return report && sourceOf(firstProblem(report));
    };
    const watchJob = liveOf(rollout.status, attempt)?.job;
    const isTesting = run?.purpose === "step" && run.attempt === attempt.number;
    return attemptView(rollout, attempt, Date.now(), {
      differences: from ? differences.get(`${from} ${to}`, () => source.differences(rollout, from, to)) : undefined,
      failure: failedJob && failure.get(failedJob, () => readFailure(failedJob)),
      samples: samples.get(rollout, watchJob === watch?.job ? watchJob : undefined, signal),
      cases: cases.get(rollout, isTesting ? run.job : undefined, signal),
    });
  };
}

export function rolloutFeed(source: RolloutSource, name: RolloutName, readOnly: boolean): Feed<RolloutView> {
  const pods = new Latest<PodView[]>();
  const readAttempt = attemptReader(source);
  return async (signal) => {
    const rollout = findRollout(source, name);
    if (!rollout) return undefined;
    const [newest] = rollout.status.history;
    return rolloutView(rollout, Date.now(), {
      readOnly,
      noController: source.controllerAbsence(rollout),
      pods: pods.get("", () => source.pods(rollout), true),
      attempt: newest && readAttempt(rollout, newest, signal),
    });
  };
}

export function attemptFeed(
  source: RolloutSource,
  { number, ...name }: RolloutName & { number: string },
): Feed<AttemptPageView> {
  const readAttempt = attemptReader(source);
  return async (signal) => {
    const rollout = findRollout(source, name);
    if (!rollout) return undefined;
    const { status, spec } = rollout;
    const attempt = status.history.find((each) => String(each.number) === number);
    if (!attempt) {
      const kept = `It keeps the last ${spec.historyLimit}, and the rollout's page has the harm that earlier ones did.`;
      throw new SourceError("missing", `The history of ${name.name} has no attempt ${number}. ${kept}`);
    }
    return { attempt: readAttempt(rollout, attempt, signal), noController: source.controllerAbsence(rollout) };
  };
}

export function runFeed(source: RolloutSource, { job, ...name }: RolloutName & { job: string }): Feed<RunView> {
  let view: RunView | undefined;
  return async () => {
    const rollout = view ? undefined : findRollout(source, name);
    if (!rollout) return view;
    if (!jobsIn(rollout.status).has(job))
      throw new SourceError("missing", `The history of ${name.name} has no run ${job}.`);
    const report = await source.report(rollout, job);
    if (report) view = { markup: sourceOf(reportBody(report)) };
    else if (rollout.status.run?.job === job) throw new SourceError("pending", "Its report appears here when it ends.");
    else throw new SourceError("missing", "This run has no report: it was stopped, or it passed and its pod has gone.");
    return view;
  };
}
