// What a saved run keeps of its variables, so that --rejudge notices a change. A short secret can be guessed from its
// digest, so a value that reports hide is never digested.
import { createHash } from "node:crypto";
import { type Case, turnsOf } from "../api/suite/case.ts";
import type { Inputs, Suite } from "../api/suite/suite.ts";
import { namesIn } from "../api/suite/variables.ts";
import { asText, mapLeaves, own, stringifyJson } from "../base/json.ts";
import { leavesOf } from "../base/match.ts";
import { version } from "../base/version.ts";
import type { Redactor } from "../redact/port.ts";
import { configuredSecrets, holdsSecret, isCredentialParameter } from "../redact/secrets.ts";

export interface Source {
  suite: Suite;
  inputs: Inputs;
  redactor: Redactor;
}

export interface SavedInputs {
  /** A digest of each environment variable that the case needs. A credential has null, and may change. */
  environment: Record<string, string | null>;
  /** Variables that reports hide, though they decide what is sent or read. Nothing can show that they are unchanged. */
  hidden: string[];
}

const redacted = "[redacted]";
const secretsByRun = new WeakMap<Redactor, Set<string>>();

export function digest(text: string): string {
  return createHash("sha256").update(`${version} ${text}`).digest("hex").slice(0, 16);
}

/** Each variable that a value needs, also through other variables, with what the suite or `--var` says it is. */
export function variablesBehind(value: unknown, testCase: Case, { suite, inputs }: Source): Map<string, unknown[]> {
  const blocks = [inputs.vars, suite.vars, testCase.vars, ...turnsOf(testCase).map(({ vars }) => vars)];
  const names = new Set(namesIn(value));
  const definitions = new Map<string, unknown[]>();
  for (const name of names) {
    definitions.set(
      name,
      blocks.map((block) => own(block, name)),
    );
    for (const inner of namesIn(definitions.get(name))) names.add(inner);
  }
  return definitions;
}

/** Also without the secrets that the redactor leaves in text for being too short or too common. */
export function withoutSecrets(value: unknown, { suite, inputs, redactor }: Source): unknown {
  const secrets = secretsByRun.get(redactor) ?? configuredSecrets(suite, inputs);
  secretsByRun.set(redactor, secrets);
  return mapLeaves(value, (leaf) => {
    if (typeof leaf !== "string" && typeof leaf !== "number") return leaf;
    const text = String(leaf);
    const clean = text !== "" && secrets.has(text) ? redacted : redactor.text(text);
    return clean === text ? leaf : clean;
  });
}

/** `used` has the parts of the suite that decide what the case sends and reads. */
export function inputsOf(used: unknown, testCase: Case, source: Source): SavedInputs {
  const behind = (part: unknown): Map<string, unknown[]> => variablesBehind(part, testCase, source);
  const said = behind(turnsOf(testCase).map(({ say }) => say));
  const outsideCredentials = behind(withoutCredentialFields(used));
  const saved: SavedInputs = { environment: {}, hidden: [] };
  for (const [name, definitions] of behind(used)) {
    const isEnv = name.startsWith("env.");
    const bare = isEnv ? name.slice(4) : name;
    const value = isEnv ? (own(source.inputs.vars, name) ?? own(source.inputs.env, bare) ?? null) : definitions;
    const clean = withoutSecrets(value, source);
    if (isEnv) saved.environment[name] = clean === redacted ? null : digest(stringifyJson(clean));
    if (stringifyJson(clean) === stringifyJson(value)) continue;
    const isCredential =
      !outsideCredentials.has(name) || leavesOf(value).some((leaf) => leaf && holdsSecret(bare, asText(leaf)));
    if (said.has(name) || !isCredential) saved.hidden.push(name);
  }
  return saved;
}

function withoutCredentialFields(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const others = Object.entries(value).filter(([key]) => !isCredentialParameter(key) && !/-(key|auth)\b/i.test(key));
  return others.map(([, item]) => withoutCredentialFields(item));
}

/** Why the saved run may not stand for one with today's inputs. A report from before they were kept has no `before`. */
export function changedInput(before: SavedInputs | undefined, now: SavedInputs): string | undefined {
  const [hidden] = [...(before?.hidden ?? []), ...now.hidden];
  if (hidden) return `\${${hidden}} is secret or masked, so the report cannot show that it is unchanged`;
  const changed = Object.keys(now.environment).find((name) => {
    const saved = before?.environment[name];
    return saved !== null && (saved ?? null) !== now.environment[name];
  });
  return changed && (before ? `\${${changed}} has changed` : `the report does not say what \${${changed}} was`);
}
