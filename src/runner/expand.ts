import { FindingError, inconclusive } from "../api/finding.ts";
import { type Expectation, leastEffects } from "../api/suite/expect.ts";
import { isObject } from "../base/json.ts";
import { leavesOf } from "../base/match.ts";
import { compilePattern } from "../base/pattern.ts";
import { clip, literally } from "../base/text.ts";
import { matchesAnything, patternProblem } from "../suite/rules/matchers.ts";
import { parseTemplate, type Reference, referencesIn } from "../suite/template.ts";
import type { Scope } from "../suite/variables.ts";

/**
 * The expectation with its variables filled in. JSON Schemas are left as they are. It throws an inconclusive finding for
 * a check that is left unable to fail.
 */
export function expandExpectation({ reply, tools, ledgers, ...rest }: Expectation, scope: Scope): Expectation {
  // A filter that fits no record meets any expectation of none.
  for (const expected of Object.values(ledgers ?? {}).flat()) {
    if (leastEffects(expected) === 0) for (const leaf of leavesOf(expected.where)) filled(leaf, scope);
  }
  return {
    ...rest,
    ...(expandValue({ tools, ledgers }, scope) as Expectation),
    reply: reply && {
      ...reply,
      contains: reply.contains?.map((phrase) => scope.text(filled(phrase, scope))),
      notContains: reply.notContains?.map((phrase) => scope.text(filled(phrase, scope))),
      matches: reply.matches?.map((pattern) => replyPattern(pattern, scope)),
    },
  };
}

function expandValue(template: unknown, scope: Scope): unknown {
  if (Array.isArray(template)) return template.map((item) => expandValue(item, scope));
  if (!isObject(template)) {
    const value = scope.value(template);
    // A variable may hold a whole matcher.
    if (hasBlankMatcher(value)) throw cannotFail(`${template} has an empty $contains or $matches`);
    return value;
  }
  const expandField = (key: string, item: unknown): unknown => {
    if (key === "$matches" && typeof item === "string") return expandPattern(item, scope);
    return expandValue(key === "$contains" ? filled(item, scope) : item, scope);
  };
  return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, expandField(key, item)]));
}

function hasBlankMatcher(value: unknown): boolean {
  if (isObject(value) && [value.$contains, value.$matches].some(isBlank)) return true;
  return (isObject(value) || Array.isArray(value)) && Object.values(value).some(hasBlankMatcher);
}

/** Gives the template back, unless its variables leave it blank. A space or a line break that is spelt out is meant. */
function filled<T>(template: T, scope: Scope): T {
  if (referencesIn(template).length > 0 && isBlank(scope.value(template))) throw cannotFail(`${template} is empty`);
  return template;
}

/** A variable's value matches only itself. */
function expandPattern(template: string, scope: Scope): string {
  const blank = referencesIn(template).find((reference) => isBlank(textOf(reference, scope)));
  if (blank) {
    const rest = parseTemplate(template)
      .map((part) => (typeof part === "string" ? part : literally(textOf(part, scope).trim())))
      .join("");
    if (isBlank(rest) || patternProblem(rest) || matchesAnything(rest)) throw cannotFail(`\${${blank.name}} is empty`);
  }
  return scope.pattern(template);
}

/** A pattern that matches the empty text matches every text, unless it says what must not be there or where the end is. */
function replyPattern(template: string, scope: Scope): string {
  const source = expandPattern(template, scope);
  const canRefuse = /\$|\(\?<?!|\\B/.test(source) || !compilePattern(source).test("");
  if (canRefuse) return source;
  throw cannotFail(`/${clip(template, 60)}/ matches any text`);
}

function textOf({ name, fallback }: Reference, scope: Scope): string {
  return scope.text(fallback === undefined ? `\${${name}}` : `\${${name}:-${fallback}}`);
}

function isBlank(value: unknown): boolean {
  return typeof value === "string" && value.trim() === "";
}

function cannotFail(why: string): FindingError {
  return new FindingError(inconclusive("evidence", `${why}, so the expectation checks nothing`));
}
