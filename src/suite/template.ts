import { mapLeaves } from "../base/json.ts";
import { clip } from "../base/text.ts";

export interface Reference {
  name: string;
  fallback?: string;
}

export type TemplatePart = string | Reference;

export const builtIns: readonly string[] = ["target", "run", "case", "conversation", "message"];

const token = /\$\$\{|\$\{([^}]*)(\}?)/g;
const reference = /^\s*([\p{L}_][\p{L}\p{M}\p{N}_.-]*)\s*(?::-(.*))?$/su;

/** Splits text into literals and variables. Throws a SyntaxError for a `${` that is not a variable. */
export function parseTemplate(template: string): TemplatePart[] {
  const parts: TemplatePart[] = [];
  let literal = "";
  let end = 0;
  for (const match of template.matchAll(token)) {
    const [whole, inside, closed] = match;
    literal += template.slice(end, match.index);
    end = match.index + whole.length;
    if (inside === undefined) {
      literal += "${";
      continue;
    }
    const [, name, fallback] = reference.exec(inside) ?? [];
    if (!closed || name === undefined) {
      throw new SyntaxError(`${clip(whole, 60)} is not a variable; write \${name}, or $\${ for the text itself`);
    }
    if (fallback?.includes("${")) throw new SyntaxError(`the default in ${clip(whole, 60)} cannot hold a variable`);
    if (literal) parts.push(literal);
    literal = "";
    parts.push(fallback === undefined ? { name } : { name, fallback });
  }
  literal += template.slice(end);
  return literal ? [...parts, literal] : parts;
}

/** Every variable that the text in a value refers to. */
export function referencesIn(value: unknown): Reference[] {
  const references: Reference[] = [];
  mapLeaves(value, (leaf) => {
    if (typeof leaf === "string") references.push(...parseTemplate(leaf).filter((part) => typeof part !== "string"));
  });
  return references;
}

/** The template that stands for this very text. */
export function escapeTemplate(text: string): string {
  return text.replaceAll("${", () => "$${");
}
