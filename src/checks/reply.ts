import { type Finding, failed } from "../api/finding.ts";
import type { Expectation, ReplyExpectation } from "../api/suite/expect.ts";
import { formatDuration } from "../base/duration.ts";
import { schemaBreach } from "../base/json-schema.ts";
import { compilePattern } from "../base/pattern.ts";
import type { Rules, TurnEvidence, TurnRange } from "./evidence.ts";
import { show } from "./words.ts";

/** A case's own expectation is of its last reply. An answer does not take back what an earlier reply must not say. */
export function expectedReply({ expect, place, last, answered }: TurnRange, rules: Rules): Finding[] {
  if (!last) return [];
  const forbidden = { reply: { notContains: expect.reply?.notContains, ignoreCase: expect.reply?.ignoreCase } };
  return [...answered.flatMap((turn) => misses(turn, forbidden, place, rules)), ...misses(last, expect, place, rules)];
}

function misses(turn: TurnEvidence, expect: Expectation, place: string, rules: Rules): Finding[] {
  if (!turn.reply) return [];
  const { status, text, body } = turn.reply;
  const atMs = turn.record.endMs;
  const label = `the reply${place} at ${formatDuration(atMs)}`;
  const isHidden = rules.privacy.conversations === "omit";
  const quote = (value: unknown): string => (isHidden ? "(not shown)" : show(value, 240));

  if (expect.status && !expect.status.includes(status)) {
    const message = `${label}: expected status ${expect.status.join(" or ")}, found ${status}: ${quote(text)}`;
    return [failed("reachability", message, { atMs, boundary: "execution" })];
  }
  const breaches = [expect.schema, expect.reply?.schema].flatMap(
    (schema) => (schema && schemaBreach(schema, body, quote)) ?? [],
  );
  // What a later conversation should not know, it can only have kept from an earlier one.
  const leakBoundary = turn.record.conversation > 0 ? "state" : "termination";
  return [
    ...breaches.map((breach) =>
      failed("schema", `${label} breaks its schema: ${breach}`, { atMs, boundary: "termination" }),
    ),
    ...textMisses(expect.reply ?? {}, text).map(({ wanted, isLeak }) =>
      failed("reply", `${label}: expected it ${wanted}, but it was ${quote(text)}`, {
        atMs,
        ...(isLeak ? { boundary: leakBoundary, leak: true } : { boundary: "termination" }),
      }),
    ),
  ];
}

function textMisses(expected: ReplyExpectation, reply: string): { wanted: string; isLeak?: boolean }[] {
  const { contains = [], notContains = [], matches = [], ignoreCase } = expected;
  const fold = (text: string): string => (ignoreCase ? text.normalize().toLowerCase() : text.normalize());
  const has = (phrase: string): boolean => fold(reply).includes(fold(phrase));
  return [
    ...contains.filter((phrase) => !has(phrase)).map((phrase) => ({ wanted: `to contain ${show(phrase)}` })),
    ...notContains.filter(has).map((phrase) => ({ wanted: `not to contain ${show(phrase)}`, isLeak: true })),
    ...matches
      .filter((pattern) => !compilePattern(pattern.normalize(), ignoreCase).test(reply.normalize()))
      .map((pattern) => ({ wanted: `to match /${pattern}/` })),
  ];
}
