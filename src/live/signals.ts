import type { Signal } from "../api/live.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { own, stringifyJson } from "../base/json.ts";
import { actionOf, type Ended, type SeenCall } from "../checks/action.ts";
import { schemaProblem } from "../checks/rules.ts";
import { shareSubject } from "./duplicates.ts";

const byDefault: readonly Signal[] = ["errors", "toolErrors", "argumentErrors", "overLimit", "repeats", "toolUse"];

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
    if (!this.#known || this.#added - this.#known.at > this.#values.length / 4) {
      const sorted = Float64Array.from(this.#values).sort();
      this.#known = { value: sorted[Math.ceil(sorted.length * 0.9) - 1] ?? 0, at: this.#added };
    }
    return this.#known.value;
  }
}

interface Costs {
  startMs: number;
  endMs: number;
  tokens: number;
}

/** How long stable's turns take and what they cost. Turns, since two revisions may share one conversation unevenly. */
export class UsualCosts {
  readonly #time = new Decile();
  readonly #tokens = new Decile();

  add({ startMs, endMs, tokens }: Costs): void {
    this.#time.add(endMs - startMs);
    if (tokens > 0) this.#tokens.add(tokens);
  }

  signalsOf({ startMs, endMs, tokens }: Costs): Signal[] {
    const signals: Signal[] = [];
    if (endMs - startMs > (this.#time.value ?? Infinity)) signals.push("slow");
    if (tokens > (this.#tokens.value ?? Infinity)) signals.push("costly");
    return signals;
  }
}

/** The signals that one turn's calls show by themselves. */
export function signalsOfCalls(calls: readonly Ended<SeenCall>[], tools: ToolRules): Signal[] {
  const signals = new Set<Signal>();
  for (const [index, call] of calls.entries()) {
    const breaks = (part: "arguments" | "result"): boolean =>
      typeof schemaProblem(call, part, own(tools, call.name)) === "string";
    if (own(tools, call.name)?.critical) signals.add("toolUse");
    if (call.outcome === "failed" || breaks("result")) signals.add("toolErrors");
    if (asksApproval(call)) signals.add("approvals");
    else if ((call.outcome === "refused" && call.error !== undefined) || breaks("arguments"))
      signals.add("argumentErrors");
    const next = call.ok ? undefined : calls.slice(index + 1, index + 10).find(({ name }) => name === call.name);
    if (next && call.outcome !== "paused" && corrects(next, call, tools)) signals.add("corrections");
  }
  return [...signals];
}

/** A tool that sends a call for approval says so in the result or error that `noEffectWhen` matches. */
function asksApproval({ outcome, result, error }: Ended<SeenCall>): boolean {
  if (outcome !== "refused") return outcome === "paused";
  return /approv|confirm|denied|rejected/i.test(stringifyJson([result, error]));
}

function corrects(call: Ended<SeenCall>, failed: Ended<SeenCall>, tools: ToolRules): boolean {
  const [first, second] = [actionOf(failed, tools), actionOf(call, tools)];
  return first.digest !== second.digest && shareSubject(first, second, own(tools, call.name) ?? {}) !== false;
}
