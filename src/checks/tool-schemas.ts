import type { CaseToolCall, WireRequest } from "../api/evidence.ts";
import { type Finding, failed } from "../api/finding.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { schemaBreach } from "../base/json-schema.ts";
import { allCalls, type Evidence } from "./evidence.ts";
import { at, notRecorded } from "./words.ts";

/** The first breach of each tool's `arguments` and `result` schemas. */
export function toolSchemas(evidence: Evidence, tools: ToolRules): Finding[] {
  const calls = allCalls(evidence.turns);
  return Object.entries(tools).flatMap(([tool, rule]) =>
    (["arguments", "result"] as const).flatMap((part) => {
      const schema = rule[part];
      if (!schema) return [];
      const relevant = calls.filter(
        (call) => call.name === tool && (part === "arguments" || (call.ok && !isSpoiled(call, evidence))),
      );
      for (const call of relevant) {
        const breach = call[part] === undefined ? undefined : schemaBreach(schema, call[part]);
        if (breach === undefined) continue;
        const message = `${tool}: the call ${at(call)} breaks the schema of its ${part}: ${breach}`;
        return part === "arguments"
          ? failed("schema", message, { atMs: call.startMs, boundary: "arguments" })
          : failed("schema", message, { atMs: call.endMs, boundary: "execution" });
      }
      const isBlank = (call: CaseToolCall): boolean =>
        call[part] === undefined && evidence.turns[call.turn]?.traced === true;
      return relevant.some(isBlank) ? notRecorded(tool, `its ${part}`) : [];
    }),
  );
}

/** We damaged this call's result ourselves, with an injected fault. */
function isSpoiled(call: CaseToolCall, { wire, turns }: Evidence): boolean {
  const turn = turns[call.turn];
  const madeBy = (request: WireRequest, maker: CaseToolCall): boolean =>
    maker.spanIds?.includes(request.parentSpanId ?? "") === true;
  return wire.some((request) => {
    if (request.fault === undefined || request.traceId !== turn?.record.traceId) return false;
    if (turn?.calls.some((maker) => madeBy(request, maker))) return madeBy(request, call);
    return request.startMs >= call.startMs - 1 && request.startMs <= call.endMs + 1;
  });
}
