import { boundaries, type Finding } from "../api/finding.ts";
import { own } from "../base/json.ts";
import { ledgersAgainstCalls } from "./cross-check.ts";
import { allCalls, conversationsOf, type Evidence, type Rules, stretchesOf, type TurnEvidence } from "./evidence.ts";
import { expectedLedgers } from "./ledger.ts";
import { confirmations } from "./policy/confirmation.ts";
import { amountLimits } from "./policy/limit.ts";
import { prerequisites, reconciliation } from "./policy/order.ts";
import { expectedReply } from "./reply.ts";
import { duplicateSideEffects } from "./side-effects.ts";
import { toolSchemas } from "./tool-schemas.ts";
import { expectedTools } from "./tools.ts";
import { callBound, sequence, undeclaredTools } from "./trajectory.ts";
import { wireFindings } from "./wire.ts";

/** All that the evidence shows so far. It is asked again whenever more comes. */
export function judge(gathered: Evidence, rules: Rules): Finding[] {
  const { tools } = rules;
  const evidence = { ...gathered, turns: gathered.turns.map((turn) => withoutUndecided(turn, tools)) };
  const crossChecks = ledgersAgainstCalls(evidence, rules);
  // A trace that missed an effect may have missed anything, so it cannot show that a call was not made.
  const isBlind = crossChecks.some(({ verdict }) => verdict === "inconclusive");
  const trusted = isBlind
    ? { ...evidence, turns: evidence.turns.map((turn) => ({ ...turn, traced: false })) }
    : evidence;
  const isSettled = evidence.ledgers.every(({ final }) => final);
  return [
    ...duplicateSideEffects(evidence, rules),
    ...toolSchemas(evidence, tools),
    ...undeclaredTools(allCalls(evidence.turns), rules),
    ...evidence.turns.flatMap((turn) => confirmations(turn, tools)),
    ...conversationsOf(trusted.turns).flatMap((turns) => [
      ...amountLimits(turns, tools),
      ...(turns.every((turn) => turn.traced) ? [...prerequisites(turns, tools), ...reconciliation(turns, tools)] : []),
    ]),
    ...stretchesOf(trusted).flatMap((stretch) => [
      ...expectedTools(stretch, tools, isSettled),
      ...sequence(stretch, tools),
      ...callBound(stretch),
      ...expectedLedgers(stretch, evidence, rules),
      ...expectedReply(stretch, rules),
    ]),
    ...crossChecks,
    ...wireFindings(evidence.wire),
  ];
}

/** A span that has yet to come may bring the result which shows that a call did not act. */
function withoutUndecided(turn: TurnEvidence, tools: Rules["tools"]): TurnEvidence {
  if (turn.traced) return turn;
  return {
    ...turn,
    calls: turn.calls.filter(({ name, ok, result }) => !ok || result !== undefined || !own(tools, name)?.noEffectWhen),
  };
}

/** Without repeats; failures first, and among them the first cause before its symptoms. */
export function inOrderOfCause(findings: readonly Finding[]): Finding[] {
  const rank = ({ verdict, atMs, boundary }: Finding): [number, number, number] => [
    verdict === "failed" ? 0 : 1,
    atMs ?? Number.MAX_SAFE_INTEGER,
    boundary ? boundaries.indexOf(boundary) : boundaries.length,
  ];
  const distinct = new Map(findings.map((finding) => [`${finding.check} ${finding.message}`, finding]));
  return [...distinct.values()].sort((left, right) => {
    const [a, b] = [rank(left), rank(right)];
    return a[0] - b[0] || a[1] - b[1] || a[2] - b[2];
  });
}
