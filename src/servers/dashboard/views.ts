// What the server sends to the page. Every string is text, except a report's markup.
import type { Verdict } from "../../api/verdict.ts";

export type Tone = Verdict | "running" | "stopped";

export interface Problem {
  kind: "forbidden" | "unreachable" | "missing" | "pending";
  message: string;
}

/** One message of a feed. After a problem the page keeps what it last had, marked as stale. */
export type Update<T> = { view: T } | { problem: Problem };

export interface RolloutSummary {
  namespace: string;
  name: string;
  phase: string;
  tone: Tone;
  needsPerson: boolean;
  headline: string;
  weight: number;
  last?: { outcome: string; revision: string; at: string };
}

export interface ListView {
  /** Such as "the namespace agents". */
  scope: string;
  rollouts: RolloutSummary[];
  /** Why nothing will move, if no controller is running. */
  noController?: string;
}

export interface Briefing {
  title: string;
  happened: string;
  harm?: { answer: string; detail: string; tone: Tone };
  next?: string;
}

export interface StepView {
  title: string;
  note: string;
  tone: Tone;
  job?: string;
}

export interface CaseView {
  name: string;
  note: string;
  tone: Tone;
}

export interface PodView {
  name: string;
  revision: string;
  ready: boolean;
  trouble?: string;
}

export interface RevisionView {
  role: string;
  revision: string;
  weight: number;
  images: string[];
  /** Missing while they are not known. */
  pods?: PodView[];
}

export interface SignalView {
  label: string;
  stable: string;
  candidate: string;
  /** Seconds since 1970, then stable's and the candidate's percentages. */
  series: [number[], (number | null)[], (number | null)[]];
}

export interface LiveView {
  coverage: string;
  signals: SignalView[];
}

export interface ChangeView {
  title: string;
  lines: { change: "added" | "removed" | "same"; text: string }[];
}

export interface AttemptView {
  number: number;
  revision: string;
  startedAt: string;
  outcome: string;
  tone: Tone;
  note: string;
  job?: string;
}

export const dashboardOrders = ["promote", "pause", "resume", "abort", "retry", "undo"] as const;
export type DashboardOrder = (typeof dashboardOrders)[number];

export interface OrderView {
  order: DashboardOrder;
  consequence: string;
  /** Sent back with the order, so that one confirmed for a state that has passed is refused. */
  moment: string;
  objection?: string;
}

export interface RolloutView extends RolloutSummary {
  briefing: Briefing;
  steps: StepView[];
  cases: CaseView[];
  revisions: RevisionView[];
  live?: LiveView;
  changes: ChangeView[];
  /** The markup of the first case that went wrong, with its timeline. */
  failure?: string;
  history: AttemptView[];
  /** Empty when the dashboard is read-only. */
  orders: OrderView[];
  noController?: string;
}

export interface RunView {
  markup: string;
  noController?: never;
}

export interface OrderAnswer {
  done: boolean;
  message: string;
}
