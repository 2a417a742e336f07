import type { EventEmitter } from "node:events";
import type { Report } from "../../api/report.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import type { Difference } from "../../rollout/status/diff.ts";
import type { Order } from "../../rollout/status/orders.ts";
import type { OrderAnswer, PodView, Problem } from "./views.ts";

/** With the rollout as it stood when the order was answered. */
export type OrderResult = OrderAnswer & { rollout?: SmokeRollout };

/** Where the rollouts are: a cluster, or the demo. */
export interface RolloutSource extends EventEmitter<{ change: [] }> {
  scope: string;
  /** Undefined until they are known. It throws if what it has may be out of date. */
  list(): SmokeRollout[] | undefined;
  /** Why nothing will move, if no controller looks after the rollout. */
  controllerAbsence(rollout: SmokeRollout): string | undefined;
  pods(rollout: SmokeRollout): Promise<PodView[]>;
  differences(rollout: SmokeRollout, from: string, to: string): Promise<Difference[]>;
  /** Gives every line of a Job's log, from the first, until the signal. */
  followLog(rollout: SmokeRollout, job: string, line: (text: string) => void, signal: AbortSignal): void;
  report(rollout: SmokeRollout, job: string): Promise<Report | undefined>;
  giveOrder(rollout: SmokeRollout, order: Order): Promise<OrderResult>;
}

/** Any other error is shown as `unreachable`. */
export class SourceError extends Error {
  readonly kind: Problem["kind"];

  constructor(kind: Problem["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}
