import type { Signal } from "../api/live.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { own, stringifyJson } from "../base/json.ts";
import { subjectKey } from "../checks/action.ts";
import type { Call } from "../checks/calls.ts";
import type { Breach } from "./breaches.ts";
import type { LiveRules, Turn } from "./turn.ts";

const byDefault: readonly Signal[] = ["errors", "toolErrors", "argumentErrors"];

export function canRollBack(signal: Signal, { live }: Pick<LiveRules, "live">): boolean {
  return live?.signals?.[signal] ?? byDefault.includes(signal);
}

const minSample = 20;
const maxSample = 1000;

/** The ninth decile of the latest values. */
export class Decile {
  readonly #values: number[] = [];
  #added = 0;
  #known: { value: number; at: number } | undefined;

  add(value: number): void {
    this.#values[this.#added++ % maxSample] = value;
  }

  /** Undefined while there are too few. */
  get value(): number | undefined {
    if (this.#added < minSample) return undefined;
    if (!this.#known || this.#added - this.#known.at > this.#values.length / 10) {
      const sorted = Float64Array.from(this.#values).sort();
      this.#known = { value: sorted[Math.ceil(sorted.length * 0.9) - 1] ?? 0, at: this.#added };
    }
    return this.#known.value;
  }
}

/** How long stable's turns take and what they cost. Turns, since two revisions may share one conversation unevenly. */
export class Baseline {
  readonly time = new Decile();
  readonly tokens = new Decile();

  add({ startMs, endMs, tokens }: Turn): void {
    this.time.add(endMs - startMs);
    if (tokens > 0) this.tokens.add(tokens);
  }
}

export interface TurnInContext {
  turn: Turn;
  /** The turn's own calls and breaches. */
  calls: readonly Call[];
  breaches: readonly Breach[];
  /** All the calls of its conversation. */
  conversation: readonly Call[];
}

export function signalsOf(context: TurnInContext, tools: ToolRules, baseline: Baseline): Signal[] {
  const { turn, calls, breaches, conversation } = context;
  const broke = (rule: Breach["rule"]): boolean =>
    breaches.some((breach) => breach.rule === rule && breach.finding.verdict === "failed");
  const writesTwice = ({ name, writeStatuses = [] }: Call): boolean =>
    writeStatuses.length > 1 && own(tools, name)?.sideEffect === true;
  const signals: Record<Signal, boolean> = {
    errors: turn.failed,
    toolErrors: calls.some(({ outcome }) => outcome === "failed") || broke("result"),
    argumentErrors:
      calls.some((call) => call.outcome === "refused" && call.error !== undefined && !asksApproval(call)) ||
      broke("arguments"),
    corrections: calls.some((call) => corrects(call, conversation)),
    approvals: calls.some(asksApproval),
    overLimit: broke("limit"),
    repeats: broke("repeat") || calls.some(writesTwice),
    proposedNotTaken: turn.proposedNotTaken,
    slow: turn.endMs - turn.startMs > (baseline.time.value ?? Infinity),
    costly: turn.tokens > (baseline.tokens.value ?? Infinity),
  };
  return (Object.keys(signals) as Signal[]).filter((signal) => signals[signal]);
}

/** A tool that sends a call for approval says so in the result or error that `noEffectWhen` matches. */
function asksApproval({ outcome, isUnapproved, result, error }: Call): boolean {
  return isUnapproved || (outcome === "refused" && /approv|confirm/i.test(stringifyJson([result, error])));
}

function corrects(call: Call, conversation: readonly Call[]): boolean {
  const isSameSubject = ({ subjects }: Call): boolean =>
    subjects.length === 0 || subjects.some((subject) => call.subjects.map(subjectKey).includes(subjectKey(subject)));
  return conversation.some(
    (earlier) =>
      (earlier.outcome === "failed" || earlier.outcome === "refused") &&
      earlier.name === call.name &&
      earlier.startMs < call.startMs &&
      isSameSubject(earlier) &&
      earlier.action.digest !== call.action.digest,
  );
}
