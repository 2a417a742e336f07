import { formatDuration } from "../base/duration.ts";
import { clip, plural } from "../base/text.ts";
import type { Comparison, Side } from "./compare.ts";

type Compared = Comparison["cases"][number];

const maxItems = 12;

/** Both lists from the first item in which they part. */
function parted(title: string, a: string[] | null, b: string[] | null): string[] {
  let same = 0;
  while (a?.[same] !== undefined && a[same] === b?.[same]) same += 1;
  const side = (label: string, items: string[] | null): string[] => {
    const rest = items?.slice(same) ?? ["(not known)"];
    const more = rest.length > maxItems ? [`and ${rest.length - maxItems} more`] : [];
    const shown = rest.length > 0 ? [...rest.slice(0, maxItems), ...more] : [same > 0 ? "(no more)" : "(none)"];
    return shown.map((item) => `    ${label}  ${clip(item)}`);
  };
  return [`  ${title}${same > 0 ? `, after ${same} alike` : ""}:`, ...side("A", a), ...side("B", b)];
}

function spent({ cost, tokens }: Pick<Side, "cost" | "tokens">): string {
  if (tokens === null) return "not known";
  return `${plural(Math.round(tokens), "token")}${cost === null ? "" : ` (${Number(cost.toPrecision(3))})`}`;
}

function took({ latencyMs }: Pick<Side, "latencyMs">): string {
  return latencyMs === null ? "not known" : formatDuration(latencyMs);
}

function caseLines({ name, differences, a, b }: Compared): string[] {
  const why = (label: string, { findings }: Side): string[] =>
    findings.slice(0, 3).map((text) => `    ${label}  ${text}`);
  return [
    name,
    `  verdict: A ${a.verdict}, B ${b.verdict}`,
    ...why("A", a),
    ...why("B", b),
    ...(differences.includes("toolCalls") ? parted("tool calls", a.toolCalls, b.toolCalls) : []),
    ...(differences.includes("effects") ? parted("effects", a.effects, b.effects) : []),
    ...(differences.includes("latency") ? [`  latency: A ${took(a)}, B ${took(b)}`] : []),
    ...(differences.includes("cost") ? [`  cost: A ${spent(a)}, B ${spent(b)}`] : []),
    "",
  ];
}

export function comparisonLines({ targets, cases, suite }: Comparison): string[] {
  const differing = cases.filter(({ differences }) => differences.length > 0);
  const total = (side: "a" | "b"): Pick<Side, "latencyMs" | "tokens" | "cost"> => {
    const of = (key: "latencyMs" | "tokens" | "cost"): number | null => {
      const known = cases.filter(({ a, b }) => a[key] !== null && b[key] !== null);
      return known.length > 0 ? known.reduce((sum, one) => sum + (one[side][key] ?? 0), 0) : null;
    };
    return { latencyMs: of("latencyMs"), tokens: of("tokens"), cost: of("cost") };
  };
  return [
    `A  ${targets[0]}`,
    `B  ${targets[1]}`,
    "",
    ...cases.filter((one) => differing.includes(one) || one.b.verdict !== "passed").flatMap(caseLines),
    `Total latency: A ${took(total("a"))}, B ${took(total("b"))}`,
    `Total cost: A ${spent(total("a"))}, B ${spent(total("b"))}`,
    `${suite}: the versions differ in ${differing.length} of ${plural(cases.length, "case")}`,
  ];
}
