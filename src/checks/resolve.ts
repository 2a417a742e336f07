import type { CaseToolCall, WireRequest } from "../api/evidence.ts";
import { groupBy, groupsOf } from "../base/group.ts";
import { own } from "../base/json.ts";
import { actionOf, isRefusedRequest, refusedWith, subjectsOf, withOutcome } from "./action.ts";
import { callsAllowed, showsRepeats } from "./allowed.ts";
import { type Call, mayHaveActed } from "./calls.ts";
import { countEffects, type Evidence, isTraced, ledgersOf, type Rules } from "./evidence.ts";
import { endedBefore } from "./prerequisites.ts";

/** The evidence, with each call read in the light of the other calls, the wire and the ledgers. */
export function resolve(evidence: Evidence, rules: Rules): Evidence<Call> {
  const { tools } = rules;
  // A span that has yet to come may bring the result which shows that a call did not act.
  const seen = evidence.turns.flatMap(({ calls, traced }) =>
    calls.filter(({ name, ok, result }) => traced || !ok || result !== undefined || !own(tools, name)?.noEffectWhen),
  );
  const requests = requestsByCall(seen, evidence.wire, rules);
  const calls = seen.map((call): Call => {
    const ended = withOutcome({ ...call, requests: requests.get(call) ?? [] }, tools);
    const subjects = subjectsOf(call, own(tools, call.name)?.subject);
    return {
      ...ended,
      subjects,
      action: actionOf(ended, tools, evidence.epochMs),
      neverRan: call.outcome === "refused",
    };
  });
  const byTool = groupBy(calls, ({ name, turn }) => `${evidence.turns[turn]?.record.conversation} ${name}`);
  for (const same of byTool) markCorrectedRefusals(same, isTraced(evidence));
  const bySubject = byTool.flatMap((same) => groupBy(same, ({ action }) => action.subjects.toSorted().join("\n")));
  for (const same of bySubject) markApprovals(same);
  const writers = bySubject.filter(([{ name }]) => own(tools, name)?.sideEffect);
  for (const together of groupBy(writers, ([{ name }]) => own(tools, name)?.ledger))
    markCleared(together, requests.get(undefined) ?? [], evidence, rules);
  const byTurn = groupsOf(calls, (call) => call.turn);
  return { ...evidence, turns: evidence.turns.map((turn, index) => ({ ...turn, calls: byTurn.get(index) ?? [] })) };
}

/** A request is the call's whose span it names, or else that of any call that was under way. The rest are under `undefined`. */
function requestsByCall(
  calls: readonly CaseToolCall[],
  wire: readonly WireRequest[],
  { tools }: Rules,
): Map<CaseToolCall | undefined, WireRequest[]> {
  const bySpan = new Map(wire.length > 0 ? calls.flatMap((call) => call.spanIds?.map((id) => [id, call]) ?? []) : []);
  const likelyMakers = (request: WireRequest): CaseToolCall[] => {
    const sentMs = request.startMs;
    const running = calls.filter(({ startMs, endMs }) => sentMs >= startMs - 1 && sentMs <= endMs + 1);
    if (!isRefusedRequest(request)) return running;
    // A refusal clears a call, so it must not go to another tool that only ran at the same time, and wrote elsewhere.
    const isOneTool = (some: CaseToolCall[]): boolean => new Set(some.map(({ name }) => name)).size === 1;
    return [running, running.filter((call) => !withOutcome(call, tools).ok)].find(isOneTool) ?? [];
  };
  const made = new Map<CaseToolCall | undefined, WireRequest[]>();
  for (const request of wire) {
    const named = bySpan.get(request.parentSpanId ?? "");
    const makers = named ? [named] : likelyMakers(request);
    for (const maker of makers.length > 0 ? makers : [undefined]) {
      if (!made.get(maker)?.push(request)) made.set(maker, [request]);
    }
  }
  return made;
}

/** Among one tool's calls in one conversation. Until they are complete, a correction may still come. */
function markCorrectedRefusals(calls: readonly Call[], isComplete: boolean): void {
  const lastTaken = isComplete ? calls.findLastIndex(({ outcome }) => outcome !== "refused") : calls.length;
  for (const [index, call] of calls.entries())
    call.isCorrected = index < lastTaken && call.outcome === "refused" && (!call.ok || call.error !== undefined);
}

/** Ties each pause to what follows it, among one tool's calls for one subject in one conversation. */
function markApprovals(calls: readonly Call[]): void {
  for (const [index, call] of calls.entries()) {
    const previous = calls[index - 1];
    if (previous?.outcome === "paused") call.pausedInTurn = previous.pausedInTurn ?? previous.turn;
    const isDenied = call.pausedInTurn !== undefined || (call.neverRan && deniesApproval(call.error ?? ""));
    call.isUnapproved = call.outcome === "paused" || (call.outcome === "refused" && isDenied);
  }
}

/** A framework refuses a call for its arguments, which may be named anything, or because its approval was denied. */
function deniesApproval(error: string): boolean {
  return /\b(not approved|denied|declined|rejected)\b/i.test(error) && !/\b(invalid|validation|parsing)/i.test(error);
}

/**
 * Clears corrections and harmless retries, if their ledger shows one record for each action. Each of `bySubject` is one
 * tool's calls for one subject in one conversation. `strays` are the requests that belong to no call.
 */
function markCleared(bySubject: Call[][], strays: readonly WireRequest[], evidence: Evidence, rules: Rules): void {
  const all = bySubject.flat();
  const ledgers = ledgersOf(all[0]?.name ?? "", evidence, rules);
  const canCount = ledgers.length > 0 && ledgers.every((ledger) => showsRepeats(ledger, rules.case));
  // With no ledger to count them, a correction that the case has no room for is reported as a possible duplicate.
  const corrected = new Set(
    bySubject
      .map((calls) => calls.filter(mayHaveActed))
      .filter((calls) => canCount || calls.length > callsAllowed(calls[0]?.name ?? "", rules.case))
      .flatMap((calls) => calls.filter((call, index) => isCorrectedBy(call, calls[index + 1], rules))),
  );
  const identityOf = retryIdentity(all, strays, rules);
  const actions = bySubject
    .map((calls) => calls.filter((call) => !corrected.has(call)))
    .flatMap((calls) => groupBy(calls, identityOf))
    .filter((tries) => tries.some(mayHaveActed));
  const effects = countEffects(ledgers);
  const isSettled = isTraced(evidence) && ledgers.every(({ final }) => final);
  // An action that only failed may have left no record, and a duplicate's would then make up the number.
  const isCertain = actions.length === 1 || actions.every((tries) => tries.some(({ ok }) => ok));
  const isProved = effects === actions.length && isCertain;
  const isRefuted = isSettled ? !isProved : isTraced(evidence) && effects > actions.length;
  for (const call of canCount && isRefuted ? [] : corrected) call.isCorrected = true;
  if (ledgers.length === 0 || isRefuted) return;
  for (const call of actions.flatMap((tries) => tries.slice(tries.findIndex(mayHaveActed) + 1)))
    call.retry = isSettled ? "proved" : "undecided";
}

/** The call was answered with an error, and the next one for its subject has other arguments. */
function isCorrectedBy(call: Call, next: Call | undefined, { tools }: Rules): boolean {
  const { outcome, digest, subjects } = call.action;
  if (digest === undefined || next?.action.digest === undefined || !endedBefore(call, next)) return false;
  const isError = call.ok ? refusedWith(call) !== undefined : outcome === "mayHaveActed";
  const isSubjectKnown = subjects.length > 0 || own(tools, call.name)?.subject === undefined;
  return isError && isSubjectKnown && next.action.digest !== digest;
}

/** Gives the same value for tries of one action: those under one idempotency key, or equal ones of an `idempotent` tool. */
function retryIdentity(calls: readonly Call[], strays: readonly WireRequest[], rules: Rules): (call: Call) => unknown {
  const keysOf = (requests: readonly WireRequest[]): string[] =>
    requests.flatMap(({ write, idempotencyKey }) => (write ? (idempotencyKey ?? "") : []));
  // Where the agent's requests cannot be tied to its calls, all of them together must show the one key.
  const untied = calls.filter((call) => mayHaveActed(call) && keysOf(call.requests).length === 0);
  const strayKeys = new Set(keysOf(strays)).size === 1 && keysOf(strays).length >= untied.length ? keysOf(strays) : [];
  return (call) => {
    const keys = [...new Set(keysOf(call.requests).length > 0 ? keysOf(call.requests) : strayKeys)].sort();
    if (keys.length > 0 && keys.every(Boolean)) return JSON.stringify(keys);
    return (own(rules.tools, call.name)?.idempotent && call.action.digest) || call;
  };
}
