import type { ErrorGroup } from "../api/live.ts";
import { groupsOf } from "../base/group.ts";
import { literally } from "../base/text.ts";
import type { StoredFinding } from "./findings.ts";

const maxGroups = 20;
/** What differs from one customer's error to the next: a quotation, a masked value, or a word with a digit or an @. */
const particular = /("[^"]*"|(?<!\w)'[^']*'|\[(?:masked|redacted)\]|[\w.@#-]*[\d@][\w.@#-]*)/;

/** The possible duplicates that followed an error, by tool and error, commonest first. */
export function errorGroupsOf(found: readonly StoredFinding[], redact: (text: string) => string): ErrorGroup[] {
  const errors = found.flatMap(({ finding: { rule, name, tool, verdict }, calls: [first, second] }) => {
    const isAfterError = rule === "duplicate" && !name && second && first?.action?.outcome === "mayHaveActed";
    if (!isAfterError || verdict === "failed" || !first.error) return [];
    const error = redact(first.error.split("\n")[0] ?? "");
    return { tool, error, pattern: patternOf(error) };
  });
  return [...groupsOf(errors, ({ tool, pattern }) => `${tool}\n${pattern}`).values()]
    .sort((a, b) => b.length - a.length)
    .slice(0, maxGroups)
    .map(([{ tool, error, pattern }, ...others]) => ({
      ...{ tool, error, findings: others.length + 1 },
      noEffectWhen: `noEffectWhen: { error: { $matches: '${pattern.replaceAll("'", "''")}' } }`,
    }));
}

/** An HTTP status stays as it is, since one may mean a refusal and the next a write that went through. */
export function patternOf(error: string): string {
  const parts = error.replace(/…$/, "").split(particular);
  const isStatus = (index: number): boolean =>
    /^[45]\d\d$/.test(parts[index] ?? "") && /(^|status|code|http|error|answered)\W*$/i.test(parts[index - 1] ?? "");
  return `^${parts.map((part, index) => (index % 2 === 0 || isStatus(index) ? literally(part) : ".+?")).join("")}`;
}
