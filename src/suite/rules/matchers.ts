import { decimalOf } from "../../base/decimal.ts";
import { messageOf } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import { isMatcher, matcherKeys } from "../../base/match.ts";
import { compilePattern } from "../../base/pattern.ts";
import { withinTime } from "../../base/time.ts";
import { error, type Path, type Problem, warning } from "../problem.ts";
import { type Context, entriesOf } from "./outline.ts";

/** Looks at each place where a value is expected. */
export function matchers({ suite, cases }: Context): Problem[] {
  const expectations = cases.flatMap((outline) => outline.expectations);
  return [
    ...entriesOf(suite.tools).flatMap(([name, tool]) => inValue(tool.noEffectWhen, ["tools", name, "noEffectWhen"])),
    ...expectations.flatMap(({ expect, path }) => [
      ...entriesOf(expect.tools).flatMap(([name, { arguments: input, result }]) =>
        inValue({ arguments: input, result }, [...path, "tools", name]),
      ),
      ...entriesOf(expect.ledgers).flatMap(([name, list]) =>
        list.flatMap(({ each, where }, index) => inValue({ each, where }, [...path, "ledgers", name, index])),
      ),
    ]),
  ];
}

function inValue(value: unknown, path: Path): Problem[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => inValue(item, [...path, index]));
  if (!isObject(value)) return [];
  const inner = Object.entries(value).flatMap(([key, item]) => inValue(item, [...path, key]));
  if (isMatcher(value)) {
    const problem = matcherProblem(value);
    if (problem) return [error(path, problem), ...inner];
    const isIdle = typeof value.$matches === "string" && matchesAnything(withSampleValues(value.$matches), [""]);
    return isIdle ? [warning(path, "$matches fits any text"), ...inner] : inner;
  }
  const doubt = literalDoubt(Object.keys(value));
  return doubt ? [warning(path, doubt), ...inner] : inner;
}

function matcherProblem(matcher: Record<string, unknown>): string | undefined {
  const { $matches, $oneOf, $unordered, $min, $max } = matcher;
  const isVariable = (operand: unknown): boolean => typeof operand === "string" && operand.includes("${");
  const bound = ["$min", "$max"].find((key) => key in matcher && !decimalOf(matcher[key]) && !isVariable(matcher[key]));
  if (bound) return `${bound} is not an amount; write digits and a point, such as 20.50`;
  const [least, most] = [decimalOf($min), decimalOf($max)];
  if (least && most?.lt(least)) return "cannot pass: $min is above $max";
  if ($oneOf !== undefined && !(Array.isArray($oneOf) ? $oneOf.length > 0 : isVariable($oneOf))) {
    return "$oneOf needs a list of values";
  }
  if ($unordered !== undefined && !Array.isArray($unordered) && !isVariable($unordered))
    return "$unordered needs a list";
  if (matcher.$contains === "") return "$contains is empty, and every text contains the empty text";
  if ($matches === undefined) return undefined;
  return typeof $matches === "string"
    ? patternProblem(withSampleValues($matches))
    : "$matches needs a pattern, as text";
}

/** Why an object that is compared as it stands was probably meant as a test. */
function literalDoubt(keys: readonly string[]): string | undefined {
  const [key] = keys;
  if (key !== undefined && keys.every((one) => matcherKeys.includes(`$${one}`))) {
    return `is compared as it stands, with a field named ${key}; to test the value, write $${key}`;
  }
  const isMixed = keys.some((one) => matcherKeys.includes(one));
  if (!isMixed && !keys.some((one) => /^\$(gte?|lte?|eq|ne|n?in|not|regex|match|exists|contain|oneof)$/.test(one))) {
    return undefined;
  }
  return `is compared as it stands, since a test has only the keys ${matcherKeys.join(", ")}`;
}

const samples = ["cus_NffrFeUfNV2Hib", "Ana@example.org", "48151623", "z"];

/** A pattern with a word in place of each variable. */
export function withSampleValues(template: string): string {
  return template.replace(/\$\$\{|\$\{[^}]*\}/g, (found) => (found === "$${" ? "${" : "value"));
}

export function patternProblem(source: string): string | undefined {
  try {
    compilePattern(source);
    return undefined;
  } catch (error) {
    return messageOf(error).replace(/^Invalid regular expression/, "invalid regular expression");
  }
}

/** Whether a valid pattern matches several texts that have nothing in common. */
export function matchesAnything(source: string, more: readonly string[] = []): boolean {
  const pattern = compilePattern(source);
  // One character is too short to backtrack on, and rules out nearly every pattern at no cost.
  if (!pattern.test("z")) return false;
  return withinTime(1000, () => [...samples, ...more].every((sample) => pattern.test(sample))) === true;
}
