import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Attempt, type RolloutStatus, weightAt } from "../../api/resource/status.ts";
import { runController } from "../../controller/loop.ts";
import { LocalPlatform } from "../local/platform.ts";
import { startRouter } from "../local/router.ts";
import type { ScenarioContext } from "./context.ts";
import { UnexpectedOutcome } from "./context.ts";
import { Customers } from "./customers.ts";
import { Progress } from "./progress.ts";
import { demoConfigMaps, demoSpec, timings } from "./settings.ts";

export interface Release {
  title: string;
  prompt: string;
  /** The line that it adds, to show. */
  promptLine?: string;
  /** Promotion, a rollback or an undo by a customer's trace, or else the weight at which a failed case must roll it back. */
  expected: "promotion" | "live-finding" | "undo" | number;
  /** Each is called once: before it is applied, as it gets its first customers, once it is stable, and once it is undone. */
  before?(): void;
  onTraffic?(): void;
  onPromotion?(): void;
  after?(): void;
}

/** Runs the controller, the router and the customers while the releases go out one after another. */
export async function runRollouts(context: ScenarioContext, releases: readonly Release[]): Promise<void> {
  const { payments, emit } = context;
  const isWatched = releases.some(({ expected }) => expected === "live-finding" || expected === "undo");
  const spec = demoSpec(payments.url, context.relayUrl, isWatched);
  const platform = new LocalPlatform("support-agent", spec, context.processes, context.folder);
  context.setRelayAuthority((secret) => platform.grantFor(secret));
  context.dashboard?.show(platform);
  const progress = new Progress(emit);
  platform.on("change", () => progress.statusIs(platform.rollout.status));
  platform.on("log", (line) => progress.logged(line, platform.rollout.status));

  const ended = new AbortController();
  const signal = AbortSignal.any([context.signal, ended.signal]);
  const router = await startRouter(() => platform.route());
  const customers = new Customers(payments.books, router.url);
  const controller = runController({ platform, signal, observer: { failed: (_, error) => ended.abort(error) } });
  function tellLedger(): number {
    const refundedTwice = payments.books.summary().customersRefundedTwice;
    emit({ is: "ledger", served: customers.served, failed: customers.failed, refundedTwice });
    return refundedTwice;
  }
  try {
    try {
      for (const release of releases) await ship(release, { ...context, signal }, platform, customers);
    } catch (error) {
      // An order from the dashboard may well change a release's outcome.
      if (!context.dashboard || !(error instanceof UnexpectedOutcome)) throw error;
    }
    if (context.dashboard) {
      await sleep(timings.settleMs, undefined, { signal });
      let told = tellLedger();
      emit({ is: "note", text: "The rollout goes on in the dashboard, where you can give orders. Ctrl-C ends it." });
      for (;;) {
        await sleep(timings.settleMs, undefined, { signal }).catch(() => signal.throwIfAborted());
        if (payments.books.summary().customersRefundedTwice !== told) told = tellLedger();
      }
    }
    emit({ is: "waiting", text: "waiting for the last refunds to land" });
    await customers.stop();
    await sleep(timings.settleMs, undefined, { signal });
    tellLedger();
    if (customers.failed > 0) throw new UnexpectedOutcome("no customer's request should have failed");
  } finally {
    ended.abort();
    await Promise.all([controller, customers.stop(), router.close()]);
  }
}

async function ship(
  release: Release,
  context: ScenarioContext,
  platform: LocalPlatform,
  customers: Customers,
): Promise<void> {
  const { emit, signal } = context;
  const number = (platform.rollout.status.history[0]?.number ?? 0) + 1;
  async function until(holds: (attempt: Attempt, status: RolloutStatus) => unknown, wanted = number): Promise<Attempt> {
    for (;;) {
      const { status } = platform.rollout;
      const [attempt] = status.history;
      if (attempt?.number === wanted && holds(attempt, status)) return attempt;
      if (status.phase === "Degraded" && !status.alarm && attempt?.number !== wanted) throw new Error(status.message);
      await once(platform, "change", { signal }).catch(() => signal.throwIfAborted());
    }
  }

  emit({ is: "release", title: release.title, promptLine: release.promptLine });
  release.before?.();
  emit({ is: "waiting", text: "starting it with no traffic" });
  platform.setConfigMaps(demoConfigMaps(release.prompt, context.suite));
  if ((await until(({ step, outcome }) => step > 0 || outcome)).step > 0) release.onTraffic?.();
  const attempt = await until(({ stage }, { run }) => stage === "done" && run?.purpose !== "step");
  if (attempt.outcome === "Promoted") customers.start();
  const reached = platform.routed.get(attempt.revision) ?? 0;
  emit({ is: "outcome", attempt, reached });

  const expected = release.expected === "undo" ? "promotion" : release.expected;
  if (outcomeOf(attempt) !== expected || (expected === 0 && reached > 0)) {
    const outcomes = { promotion: "promoted", "live-finding": "rolled back by a customer's trace" };
    const outcome = typeof expected === "number" ? `stopped at ${expected}% by a failed case` : outcomes[expected];
    throw new UnexpectedOutcome(`this release should have been ${outcome}`);
  }
  if (release.expected === "undo") {
    release.onPromotion?.();
    emit({ is: "waiting", text: "it serves all customers, and the watch goes on" });
    const late = sleep(timings.undoMs, undefined, { signal, ref: false }).catch(() => undefined);
    const undo = await Promise.race([until(({ stage }) => stage === "done", number + 1), late]);
    if (undo?.outcome !== "Promoted") throw new UnexpectedOutcome("this release should have been undone");
    emit({ is: "undone", reason: undo.bypass?.reason ?? "" });
    release.after?.();
  }
  if (typeof expected !== "number") return;
  emit({ is: "waiting", text: "running the failed case against stable" });
  const { diagnosis } = await until((latest) => latest.diagnosis);
  if (diagnosis) emit({ is: "note", text: `Diagnosis: ${diagnosis.message}.` });
}

function outcomeOf(attempt: Attempt): Release["expected"] | undefined {
  if (attempt.outcome === "Promoted") return "promotion";
  if (attempt.failure?.reason === "LiveFinding") return "live-finding";
  return attempt.failure?.reason === "CaseFailed" ? weightAt(attempt, attempt.step) : undefined;
}
