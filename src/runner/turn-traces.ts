import type { TraceFollower, TraceView, TurnEnd } from "../adapters/traces/port.ts";
import { inconclusive } from "../api/finding.ts";
import { own } from "../base/json.ts";
import type { TurnEvidence } from "../checks/evidence.ts";
import type { CaseFile } from "./case-file.ts";
import type { RunContext } from "./context.ts";
import { wrongRevision } from "./revision.ts";

interface Followed {
  turn: TurnEvidence;
  follower: TraceFollower;
  end?: TurnEnd;
  view?: TraceView;
  waiting?: Promise<void>;
}

/** Follows the trace of each of a case's turns into its case file. */
export class TurnTraces {
  readonly #followed = new Map<TurnEvidence, Followed>();
  /** Turns with spans that have come since their trace was last found complete. */
  readonly #unsettled = new Set<TurnEvidence>();
  readonly #context: RunContext;
  readonly #file: CaseFile;
  readonly #signal: AbortSignal;

  constructor(context: RunContext, file: CaseFile, signal: AbortSignal) {
    this.#context = context;
    this.#file = file;
    this.#signal = signal;
  }

  /** Before the turn is sent. */
  async follow(turn: TurnEvidence): Promise<void> {
    const onWhole = (view: TraceView): void => {
      if (!this.#followed.has(turn)) return;
      this.#unsettled.add(turn);
      this.#file.setTrace(turn, view, false);
      this.#file.review();
    };
    const { traceId, spanId } = turn.record;
    const follower = await this.#context.traces?.follow({ traceId, spanId }, onWhole, this.#signal);
    if (follower) this.#followed.set(turn, { turn, follower });
  }

  /** The next turn does not wait for this one's trace. */
  ended(turn: TurnEvidence, end: TurnEnd): void {
    const followed = this.#followed.get(turn);
    if (!followed) return;
    followed.end = end;
    followed.waiting = this.#complete(followed);
    followed.waiting.catch(() => {});
  }

  /** Waits until every trace is complete or has timed out. Asked again, it takes in spans that have come since. */
  async settle(): Promise<void> {
    const ended = [...this.#followed.values()].filter(({ end }) => end);
    await Promise.all(ended.map(({ waiting }) => waiting));
    do await Promise.all(ended.map((followed) => this.#complete(followed)));
    while (ended.some(({ turn, view }) => this.#unsettled.has(turn) && !view?.problem));
  }

  /** Notes what is wrong with the traces, and takes in no more spans. Call it straight after `settle`. */
  conclude(): void {
    const attribute = this.#context.suite.agent?.revision?.resourceAttribute;
    const { turns } = this.#file.evidence;
    for (const { turn, view, end } of this.#followed.values()) {
      // A turn that failed has a finding already, and its broken trace would only be a symptom.
      if (!view || !end?.reply) continue;
      const place = turns.length > 1 ? `turn ${turns.indexOf(turn) + 1}: ` : "";
      if (view.problem) this.#file.note(inconclusive("evidence", `${place}${view.problem}`));
      if (view.problem || attribute === undefined || end.optional) continue;
      const reported = view.resources.map((resource) => own(resource, attribute));
      const finding = wrongRevision(`the trace's resource attribute ${attribute}`, reported, this.#context);
      if (finding) this.#file.note(finding);
    }
    this.close();
  }

  close(): void {
    for (const { follower } of this.#followed.values()) follower.close();
    this.#followed.clear();
  }

  async #complete(followed: Followed): Promise<void> {
    if (!followed.end) return;
    const view = await followed.follower.complete(followed.end, this.#signal);
    const isNews = view !== followed.view || this.#unsettled.has(followed.turn);
    if (!this.#followed.has(followed.turn) || !isNews) return;
    followed.view = view;
    this.#unsettled.delete(followed.turn);
    this.#file.setTrace(followed.turn, view, view.problem === undefined);
    this.#file.review();
  }
}
