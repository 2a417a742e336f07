import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Attempt, type RolloutStatus, weightAt } from "../../api/resource/status.ts";
import { runController } from "../../controller/loop.ts";
import { LocalPlatform } from "../local/platform.ts";
import { startRouter } from "../local/router.ts";
import { Customers } from "./customers.ts";
import { Surprise } from "./moment.ts";
import { Progress } from "./progress.ts";
import { demoConfigMaps, demoSpec } from "./spec.ts";
import { timings } from "./timings.ts";
import type { Workshop } from "./workshop.ts";

export interface Release {
  title: string;
  prompt: string;
  /** The line that it adds, to show. */
  promptLine?: string;
  /** Promotion, a rollback by a customer's trace, or else the weight at which a failed case must roll it back. */
  deserves: "promotion" | "live-finding" | number;
  /** Called once, as it gets its first customers. */
  onTraffic?(): void;
}

/** Runs the controller, the router and the customers while the releases go out one after another. */
export async function runShop(workshop: Workshop, releases: readonly Release[]): Promise<void> {
  const { payments, tell } = workshop;
  const isWatched = releases.some(({ deserves }) => deserves === "live-finding");
  const spec = demoSpec(payments.url, workshop.relayUrl, isWatched);
  const platform = new LocalPlatform("support-agent", spec, workshop.processes, workshop.folder);
  workshop.vouchWith((secret) => platform.grantFor(secret));
  workshop.dashboard?.show(platform);
  const progress = new Progress(tell);
  platform.on("change", () => progress.statusIs(platform.rollout.status));
  platform.on("log", (line) => progress.logged(line, platform.rollout.status));

  const ended = new AbortController();
  const signal = AbortSignal.any([workshop.signal, ended.signal]);
  const router = await startRouter(() => platform.route());
  const customers = new Customers(payments.books, router.url);
  const controller = runController({ platform, signal, observer: { failed: (_, error) => ended.abort(error) } });
  try {
    try {
      for (const release of releases) await ship(release, { ...workshop, signal }, platform, customers);
    } catch (error) {
      // An order from the dashboard may well change a release's fate.
      if (!workshop.dashboard || !(error instanceof Surprise)) throw error;
    }
    if (workshop.dashboard) {
      tell({ is: "aside", text: "The rollout goes on in the dashboard, where you can give orders. Ctrl-C ends it." });
      await once(signal, "abort");
      signal.throwIfAborted();
    }
    tell({ is: "waiting", text: "waiting for the last refunds to land" });
    await customers.stop();
    await sleep(timings.settleMs, undefined, { signal });
    const refundedTwice = payments.books.summary().customersRefundedTwice;
    tell({ is: "ledger", served: customers.served, failed: customers.failed, refundedTwice });
    if (customers.failed > 0) throw new Surprise("no customer's request should have failed");
  } finally {
    ended.abort();
    await Promise.all([controller, customers.stop(), router.close()]);
  }
}

async function ship(
  release: Release,
  workshop: Workshop,
  platform: LocalPlatform,
  customers: Customers,
): Promise<void> {
  const { tell, signal } = workshop;
  const number = (platform.rollout.status.history[0]?.number ?? 0) + 1;
  async function until(holds: (attempt: Attempt, status: RolloutStatus) => unknown): Promise<Attempt> {
    for (;;) {
      const { status } = platform.rollout;
      const [attempt] = status.history;
      if (attempt?.number === number && holds(attempt, status)) return attempt;
      if (status.phase === "Degraded" && attempt?.number !== number) throw new Error(status.message);
      await once(platform, "change", { signal }).catch(() => signal.throwIfAborted());
    }
  }

  tell({ is: "release", title: release.title, promptLine: release.promptLine });
  tell({ is: "waiting", text: "starting it with no traffic" });
  platform.setConfigMaps(demoConfigMaps(release.prompt, workshop.suite));
  if ((await until(({ step, outcome }) => step > 0 || outcome)).step > 0) release.onTraffic?.();
  const attempt = await until(({ stage }, { run }) => stage === "done" && run?.purpose !== "step");
  if (attempt.outcome === "Promoted") customers.start();
  const reached = platform.routed.get(attempt.revision) ?? 0;
  tell({ is: "fate", attempt, reached });

  const { deserves } = release;
  if (fateOf(attempt) !== deserves || (deserves === 0 && reached > 0)) {
    const fates = { promotion: "promoted", "live-finding": "rolled back by a customer's trace" };
    const fate = typeof deserves === "number" ? `stopped at ${deserves}% by a failed case` : fates[deserves];
    throw new Surprise(`this release should have been ${fate}`);
  }
  if (typeof deserves !== "number") return;
  tell({ is: "waiting", text: "running the failed case against stable" });
  const { diagnosis } = await until((latest) => latest.diagnosis);
  if (diagnosis) tell({ is: "aside", text: `Diagnosis: ${diagnosis.message}.` });
}

function fateOf(attempt: Attempt): Release["deserves"] | undefined {
  if (attempt.outcome === "Promoted") return "promotion";
  if (attempt.failure?.reason === "LiveFinding") return "live-finding";
  return attempt.failure?.reason === "CaseFailed" ? weightAt(attempt, attempt.step) : undefined;
}
