import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { Report } from "../../api/report.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { packedReportIn, unpackReport } from "../../controller/kept-report.ts";
import { type Difference, differencesBetween, type RevisionContents } from "../../rollout/status/diff.ts";
import { annotationsFor, answerTo, type Order } from "../../rollout/status/orders.ts";
import type { OrderResult, RolloutSource } from "../../servers/dashboard/source.ts";
import type { PodView } from "../../servers/dashboard/views.ts";
import type { LocalPlatform } from "./platform.ts";

const answerMs = 60_000;

/** The demo's rollout, for the dashboard. It keeps what a cluster would: each Job's log, and each revision's contents. */
export class LocalSource extends EventEmitter<{ change: [] }> implements RolloutSource {
  readonly scope = "the demo";
  readonly #logs = new Map<string, string[]>();
  readonly #contents = new Map<string, RevisionContents>();
  #platform: LocalPlatform | undefined;

  show(platform: LocalPlatform): void {
    this.#platform = platform.setMaxListeners(0);
    platform.on("change", () => this.emit("change"));
    platform.on("log", (line, job) => this.#logOf(job).push(line));
    platform.on("action", (action) => {
      if (action.type === "create-revision") this.#contents.set(action.revision, action as RevisionContents);
    });
  }

  list(): SmokeRollout[] | undefined {
    return this.#platform && [this.#platform.rollout];
  }

  controllerAbsence(): undefined {
    return undefined;
  }

  async pods({ metadata }: SmokeRollout): Promise<PodView[]> {
    return (this.#platform?.peek().revisions ?? [])
      .filter(({ replicas }) => replicas > 0)
      .map(({ revision, ready, trouble }) => ({
        name: `${metadata.name}-${revision}`,
        revision,
        ready: ready > 0,
        trouble: trouble?.message,
      }));
  }

  async differences(_: SmokeRollout, from: string, to: string): Promise<Difference[]> {
    const [before, after] = [this.#contents.get(from), this.#contents.get(to)];
    if (!before || !after) throw new Error("the revision has not been made yet");
    return differencesBetween(before, after);
  }

  followLog(_: SmokeRollout, job: string, line: (text: string) => void, signal: AbortSignal): void {
    for (const text of this.#logOf(job)) line(text);
    const logged = (text: string, from: string): void => (from === job ? line(text) : undefined);
    this.#platform?.on("log", logged);
    signal.addEventListener("abort", () => this.#platform?.off("log", logged));
  }

  async report(_: SmokeRollout, job: string): Promise<Report | undefined> {
    const packed = packedReportIn(this.#logOf(job).at(-1) ?? "", job);
    return packed === undefined ? undefined : unpackReport(packed, job);
  }

  async giveOrder(rollout: SmokeRollout, order: Order): Promise<OrderResult> {
    const { status } = rollout;
    if (!this.#platform) throw new Error("the demo has not begun");
    const [id, signal] = [randomUUID(), AbortSignal.timeout(answerMs)];
    this.#platform.annotate(annotationsFor(order, status, id));
    for (;;) {
      const answer = answerTo(order, id, status, this.#platform.rollout.status);
      if (answer)
        return { done: !answer.failed && !answer.refused, message: answer.line, rollout: this.#platform.rollout };
      await once(this, "change", { signal });
    }
  }

  #logOf(job: string): string[] {
    const log = this.#logs.get(job) ?? [];
    this.#logs.set(job, log);
    return log;
  }
}
