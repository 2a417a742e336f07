import type { Inputs, Suite } from "../../api/suite/suite.ts";
import { messageOf } from "../../base/errors.ts";
import { isObject, own } from "../../base/json.ts";
import type { Path } from "../problem.ts";
import { type Reference, referencesIn } from "../template.ts";

/** One piece of text that holds variables. */
export interface Template {
  path: Path;
  text: string;
  references: Reference[];
  /** Why its `${` cannot be read, if it cannot. */
  problem?: string;
}

/** A value's text, as far as it is known before a run: `own` values are new for each case, and `shared` ones are not. */
type Source = { kind: "vars"; value: unknown } | { kind: "own" | "shared" };

export interface Needs {
  /** Directly, or through other variables. */
  used: Set<string>;
  missing: { name: string; path: Path; through: string[] }[];
  loops: { path: Path; through: string[] }[];
}

const maxChain = 100;

export function templatesIn(value: unknown, path: Path): Template[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => templatesIn(item, [...path, index]));
  if (isObject(value)) return Object.entries(value).flatMap(([key, item]) => templatesIn(item, [...path, key]));
  if (typeof value !== "string" || !value.includes("${")) return [];
  try {
    return [{ path, text: value, references: referencesIn(value) }];
  } catch (error) {
    return [{ path, text: value, references: [], problem: messageOf(error) }];
  }
}

/** The names that will have a value at one point of a case. It follows `Scope`, without the values. */
export class Reach {
  readonly #inputs: Inputs;
  /** The last one wins. */
  readonly #layers: readonly ReadonlyMap<string, Source>[];

  private constructor(inputs: Inputs, layers: readonly ReadonlyMap<string, Source>[]) {
    this.#inputs = inputs;
    this.#layers = layers;
  }

  static of(suite: Suite, inputs: Inputs): Reach {
    return new Reach(inputs, [])
      .withVars(suite.vars)
      .with(inputs.target === undefined ? ["run"] : ["run", "target"], "shared");
  }

  withVars(vars: Readonly<Record<string, unknown>> = {}): Reach {
    return this.#add(Object.entries(vars).map(([name, value]) => [name, { kind: "vars", value }]));
  }

  with(names: readonly string[], kind: "own" | "shared" = "own"): Reach {
    return this.#add(names.map((name) => [name, { kind }]));
  }

  find(name: string): Source | undefined {
    const given =
      own(this.#inputs.vars, name) ?? (name.startsWith("env.") ? own(this.#inputs.env, name.slice(4)) : undefined);
    return given === undefined ? this.#layers.findLast((layer) => layer.has(name))?.get(name) : { kind: "shared" };
  }

  names(): string[] {
    return [...this.#layers.flatMap((layer) => [...layer.keys()]), ...Object.keys(this.#inputs.vars)];
  }

  needs(templates: readonly Template[]): Needs {
    const needs: Needs = { used: new Set(), missing: [], loops: [] };
    const follow = ({ name, fallback }: Reference, path: Path, through: string[]): void => {
      const source = this.find(name);
      if (through.includes(name) || through.length >= maxChain) needs.loops.push({ path, through: [...through, name] });
      else if (!source && fallback === undefined) needs.missing.push({ name, path, through });
      const isNew = !needs.used.has(name) && through.length < maxChain;
      needs.used.add(name);
      if (!isNew || source?.kind !== "vars") return;
      for (const { references } of templatesIn(source.value, [])) {
        for (const reference of references) follow(reference, path, [...through, name]);
      }
    };
    for (const { path, references } of templates) for (const reference of references) follow(reference, path, []);
    return needs;
  }

  #add(entries: [string, Source][]): Reach {
    return entries.length === 0 ? this : new Reach(this.#inputs, [...this.#layers, new Map(entries)]);
  }
}
