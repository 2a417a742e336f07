import type { ToolCall } from "../../api/evidence.ts";
import { type Finding, failed, inconclusive } from "../../api/finding.ts";
import type { ToolRules } from "../../api/suite/tool.ts";
import { asText, own } from "../../base/json.ts";
import { select } from "../../base/json-path.ts";
import { clip } from "../../base/text.ts";
import type { Allowance } from "./case-facts.ts";
import { type Entry, settingMethods } from "./log.ts";

/** Each write that is like earlier ones, with those before it. Tries that the log has joined count once. */
function likeWrites(entries: readonly Entry[]): Entry[][] {
  const groups = new Map<string, Entry[]>();
  const lastAt = new Map<string, string>();
  return entries.flatMap((entry) => {
    const { write, dependency, method, path, fingerprint, idempotencyKey: key } = entry.request;
    if (!write) return [];
    const place = `${dependency} ${path}`;
    const setsBack = settingMethods.includes(method) && (lastAt.get(place) ?? entry.loose) !== entry.loose;
    const earlier = (!setsBack && groups.get(entry.loose)) || [];
    if (earlier.some(({ request }) => request.fingerprint === fingerprint || (key && request.idempotencyKey === key)))
      return [];
    const group = [...earlier, entry];
    if (!entry.refused) {
      groups.set(entry.loose, group);
      lastAt.set(place, entry.loose);
    }
    return earlier.length > 0 ? [group] : [];
  });
}

function actionsOf({ name, arguments: given }: ToolCall, tools: ToolRules): string[] {
  const path = own(tools, name)?.subject;
  const subjects = path === undefined ? [] : [select(given, path) ?? []].flat();
  return subjects.length > 0 ? subjects.map((subject) => `${name} ${asText(subject)}`) : [name];
}

/**
 * Like writes are duplicates unless the case asks that many of the tool that made them, or they differ and each has a
 * tool or subject of its own. Only the whole trace can tell, so this is asked last.
 */
export function surplusWrite(
  entries: readonly Entry[],
  calls: readonly ToolCall[],
  tools: ToolRules,
  { byTool, least, most }: Allowance,
): Finding | undefined {
  // A call's spans include those of the calls beneath it, and the innermost made the request.
  const outerFirst = calls.toSorted((a, b) => (b.spanIds?.length ?? 0) - (a.spanIds?.length ?? 0));
  const bySpan = new Map(outerFirst.flatMap((call) => (call.spanIds ?? []).map((id) => [id, call] as const)));
  let doubt: Finding | undefined;
  for (const group of likeWrites(entries)) {
    const last = group.at(-1)?.request;
    if (!last) continue;
    const makers = group.flatMap(({ request }) => bySpan.get(request.parentSpanId ?? "") ?? []);
    const actions = new Set(makers.flatMap((call) => actionsOf(call, tools))).size;
    const versions = new Set(group.map(({ strict }) => strict)).size;
    if (Math.min(actions, versions) >= group.length) continue;

    const times = group.length === 2 ? "twice" : `${group.length} times`;
    const how = versions > 1 ? ", alike but for a remark or an id that neither the suite nor a dependency gave," : "";
    const what = `${last.dependency} got ${last.method} ${clip(last.path)} ${times}${how} without one stable idempotency key`;
    const allowed = makers.length > 0 ? Math.max(1, ...makers.map(({ name }) => byTool.get(name) ?? 0)) : most;
    if (group.length > allowed) {
      const whose = makers[0] ? ` from ${clip(makers[0].name)}` : "";
      return failed("wire", `${what}; the case allows ${allowed}${whose}`, {
        boundary: "execution",
        effect: "duplicate",
      });
    }
    if (makers.length === 0 && group.length > least) {
      doubt ??= inconclusive("evidence", `${what}, and no trace shows that it is the action which the case repeats`);
    }
  }
  return doubt;
}
