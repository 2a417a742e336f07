import type { ASTNode, Environment, EvaluationError, ParseResult } from "@marcbachmann/cel-js";
import { decimalOf } from "./decimal.ts";
import { isExactNumber, isObject, mapLeaves } from "./json.ts";
import { isPlaceholder } from "./placeholder.ts";
import { withinTime } from "./time.ts";

// Expressions in CEL: what one reads, the part of a value that it needs, and its result.

/** A variable and the fields beneath it. */
export type ReadPath = readonly (string | symbol)[];
/** In a path, every item of a list or every key of a map. */
const each = Symbol("each");
/** After `each`, the items are only counted. */
const counted = Symbol("counted");

export interface Expression {
  reads: ReadPath[];
  /** Those of `reads` that may be absent, by `has` or `.?`. */
  probes: ReadPath[];
  /** How deep its loops are nested. Infinite with a regular expression, whose time does not follow from a size. */
  depth: number;
  run: ParseResult;
}

/** Stands for a value that cannot be used. CEL knows no such type, so reading it is an error, and never false. */
export const unusable = new (class Unusable {})();

export const celLimits = { values: 2000, characters: 16_384, ms: 200 };
/** With no more steps than this, an expression ends so soon that a watchdog would cost more than it does. */
const unwatchedSteps = 20_000;

let environment: Environment | undefined;
const compiled = new Map<string, Expression>();

/** Call it before `compile`. Most suites have no expression, and do not pay for loading the library. */
export async function loadCel(): Promise<void> {
  const { Environment } = await import("@marcbachmann/cel-js");
  if (environment) return;
  environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerVariable("args", "dyn")
    .registerVariable("user", "dyn")
    .registerVariable("last", "map")
    .registerVariable("now", "google.protobuf.Timestamp");
  // JSON has one kind of number, and an id may be a number in one place and text in another.
  for (const pair of ["int == double", "dyn<string> == double", "dyn<string> == int"])
    environment.registerOperator(pair, (a, b) => decimalOf(String(a))?.eq(String(b)) ?? false);
  const arithmetic: Record<string, (a: number, b: number) => number> = {
    "+": (a, b) => a + b,
    "-": (a, b) => a - b,
    "*": (a, b) => a * b,
    "/": (a, b) => a / b,
    "%": (a, b) => a % b,
  };
  for (const [operator, apply] of Object.entries(arithmetic)) {
    for (const pair of [`int ${operator} double`, `double ${operator} int`])
      environment.registerOperator(`${pair}: double`, (a, b) => apply(Number(a), Number(b)));
  }
}

/** Throws an Error that says why the text is no condition. */
export function compile(text: string): Expression {
  const known = compiled.get(text);
  if (known) return known;
  if (!environment) throw new Error("CEL has not been loaded");
  const { error, type } = environment.check(text);
  if (error) throw new Error(`${error.summary}, at character ${(error.range?.start ?? 0) + 1}`);
  if (type !== "bool" && type !== "dyn") throw new Error(`it gives ${type}, and must give true or false`);
  const expression: Expression = { reads: [], probes: [], depth: 0, run: environment.parse(text) };
  noteReads(expression.run.ast, expression, new Map(), 0);
  compiled.set(text, expression);
  return expression;
}

/** For each name that a loop or `cel.bind` defines, what it stands for, if that is a part of a variable. */
type Names = ReadonlyMap<string, ReadPath | undefined>;

function pathOf(node: ASTNode, names: Names): ReadPath | undefined {
  if (node.op === "id") return names.has(node.args) ? names.get(node.args) : [node.args];
  if (node.op !== "." && node.op !== ".?" && node.op !== "[]" && node.op !== "[?]") return undefined;
  const [holder, key] = node.args;
  const field = typeof key === "string" ? key : key.op === "value" && key.args;
  const path = pathOf(holder, names);
  return path && typeof field === "string" ? [...path, field] : undefined;
}

function isOptional(node: ASTNode): boolean {
  return node.op === ".?" || node.op === "[?]" || ((node.op === "." || node.op === "[]") && isOptional(node.args[0]));
}

function noteReads(node: ASTNode, into: Expression, names: Names, depth: number): void {
  const path = pathOf(node, names);
  const visit = (child: ASTNode): void => noteReads(child, into, names, depth);
  into.depth = Math.max(into.depth, depth);
  if (path && isOptional(node)) into.probes.push(path);
  if (path) return void into.reads.push(path);
  const parts = node.op === "value" ? [] : [node.args].flat(2);
  const children = parts.filter((part): part is ASTNode => typeof part !== "string");
  const [first, second, ...rest] = children;
  const method = node.op === "call" || node.op === "rcall" ? node.args[0] : "";
  const source = first && pathOf(first, names);
  if (method === "matches") into.depth = Number.POSITIVE_INFINITY;
  if (method === "has" && source) into.probes.push(source);
  if (method === "size" && source) return void into.reads.push([...source, each, counted]);
  const isLoop = ["all", "exists", "exists_one", "map", "filter"].includes(method);
  if (!first || second?.op !== "id" || !(isLoop || method === "bind")) {
    for (const child of children) visit(child);
    return;
  }
  const over = isLoop ? first : (rest.shift() ?? first);
  const whole = pathOf(over, names);
  // `filter` hands its items on, to be read in ways that cannot be followed.
  if (!whole || method === "filter") visit(over);
  else if (isLoop) into.reads.push([...whole, each, counted]);
  const inner = new Map(names).set(second.args, whole && (isLoop ? [...whole, each] : whole));
  for (const child of rest) noteReads(child, into, inner, depth + 1);
}

/** A part of a value, and how much that holds. */
export interface Part {
  value: unknown;
  values: number;
  characters: number;
}

/** As much of a value as these paths, which start beneath it, lead to. */
export function partOf(whole: unknown, paths: readonly ReadPath[]): Part {
  let [values, characters, placeholders] = [0, 0, 0];
  const copyOf = (leaf: unknown): unknown => {
    values++;
    if (typeof leaf === "string") characters += leaf.length;
    if (isPlaceholder(leaf)) placeholders++;
    if (!isExactNumber(leaf)) return leaf;
    return /^-?\d+$/.test(leaf.value) ? BigInt(leaf.value) : Number(leaf.value);
  };
  const pick = (value: unknown, rest: readonly ReadPath[]): unknown => {
    const beneath = (key: string | symbol): ReadPath[] =>
      rest.filter(([step]) => step === key || step === each).map((path) => path.slice(1));
    if (value === undefined) return unusable;
    if (rest.every(([step]) => step === counted)) return copyOf(null);
    if (rest.some(({ length }) => length === 0) || (typeof value === "string" && beneath(each).length > 0)) {
      const before = placeholders;
      const copy = mapLeaves(value, copyOf);
      return placeholders > before ? unusable : copy;
    }
    if (Array.isArray(value)) return value.map((item) => pick(item, beneath(each)));
    // Text in place of a map is JSON that was cut short, or a message. It does not show that a field is absent.
    if (!isObject(value)) return typeof value === "string" ? unusable : copyOf(value);
    const keys = Object.keys(value).filter((key) => beneath(key).length > 0);
    return Object.fromEntries(keys.map((key) => [copyOf(key), pick(value[key], beneath(key))]));
  };
  const value = pick(whole, paths);
  const fits = values <= celLimits.values && characters <= celLimits.characters;
  return fits ? { value, values, characters } : { value: unusable, values: 0, characters: 0 };
}

/**
 * True or false, or else what kept it from a result: `absent` is the path of a field that is not there. The library's
 * own message never leaves here, since it may quote a value. `size` is that of the largest part among the variables.
 */
export function evaluate({ run, depth }: Expression, variables: object, size: number): boolean | { absent?: ReadPath } {
  try {
    const isShort = Math.max(2, size) ** depth <= unwatchedSteps;
    const result: unknown = isShort ? run(variables) : withinTime(celLimits.ms, () => run(variables));
    return typeof result === "boolean" ? result : {};
  } catch (error) {
    const { code, node } = error as EvaluationError;
    return { absent: code === "no_such_key" && node ? pathOf(node, new Map()) : undefined };
  }
}
