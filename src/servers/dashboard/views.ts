// What the server sends to the page. Every string is text, except a report's markup.
import type { HarmAnswer, Story, Tone } from "../../api/story.ts";

/** The server says this often that it is still there, since a suspended one keeps its connections open. */
export const heartbeatMs = 2000;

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

/** Seconds since 1970, then the percentages of each line. */
export type Series = [number[], ...(number | null)[][]];

export interface SignalView {
  label: string;
  stable: string;
  candidate: string;
  /** Stable's, then the candidate's. */
  series: Series;
}

export interface LiveView {
  coverage: string;
  signals: SignalView[];
}

export interface ChangeView {
  title: string;
  lines: { change: "added" | "removed" | "same"; text: string }[];
}

export interface AttemptSummary {
  number: number;
  revision: string;
  startedAt: string;
  outcome: string;
  tone: Tone;
  note: string;
  harmed: number;
  possiblyHarmed: number;
}

export interface AttemptView extends AttemptSummary {
  isNewest: boolean;
  wasStable: boolean;
  story: Story;
  steps: StepView[];
  cases: CaseView[];
  live?: LiveView;
  changesTitle: string;
  compared?: { from: string; to: string };
  changes: ChangeView[];
  /** The markup of the first case that went wrong, with its timeline. */
  failure?: string;
}

export interface AttemptPageView {
  attempt: AttemptView;
  noController?: string;
}

export interface StableView {
  alarm?: { since: string; causes: string[] };
  recoveredAt?: string;
  bake?: { until: string; replaces: string };
  /** Missing without a watch. */
  record?: string;
  silence?: string;
  /** With errors, possibly harmed, and harmed. */
  series: Series;
  every?: string;
  run?: { at: string; verdict: Tone; job?: string };
}

export const dashboardOrders = ["promote", "pause", "resume", "abort", "retry", "undo"] as const;
export type DashboardOrder = (typeof dashboardOrders)[number];

export interface OrderView {
  order: DashboardOrder;
  consequence: string;
  /** Sent back with the order, so that one confirmed for a state that has passed is refused. */
  moment: string;
  refusal?: string;
}

export interface RolloutView extends RolloutSummary {
  /** How it stands, if its newest attempt does not say that. */
  present?: Story;
  attempt?: AttemptView;
  stable?: StableView;
  revisions: RevisionView[];
  harms: HarmAnswer[];
  history: AttemptSummary[];
  state: string;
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
  /** The rollout's `state` that the message is true of, if that is known. */
  state?: string;
}
