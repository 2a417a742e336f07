import { failed } from "../../api/finding.ts";
import type { ToolRules } from "../../api/suite/tool.ts";
import { schemaBreach } from "../../base/json-schema.ts";
import { type Call, isRecorded, resultFor } from "../calls.ts";
import { at, notRecorded } from "../words.ts";
import type { ObservedTurn, Violation } from "./violation.ts";

/** The first breach of each tool's `arguments` and `result` schemas. */
export function toolSchemas<C extends Call>(turns: readonly ObservedTurn<C>[], tools: ToolRules): Violation<C>[] {
  return Object.entries(tools).flatMap(([tool, schemas]) =>
    (["arguments", "result"] as const).flatMap((rule): Violation<C>[] => {
      const schema = schemas[rule];
      if (!schema) return [];
      let blank: C | undefined;
      for (const { calls, traced } of turns) {
        for (const call of calls.filter((call) => call.name === tool && isHeldTo(rule, call))) {
          const value = rule === "result" ? resultFor(call, schema.required ?? schema.properties) : call.arguments;
          const breach = value === undefined ? "" : schemaBreach(schema, value);
          if (breach === undefined) continue;
          if (isRecorded(value)) return [breached(call, rule, breach)];
          if (traced && !call.isUnapproved) blank ??= call;
        }
      }
      return blank ? [{ rule, call: blank, finding: notRecorded(tool, `its ${rule}`) }] : [];
    }),
  );
}

function isHeldTo(part: "arguments" | "result", call: Call): boolean {
  if (call.isCorrected) return false;
  // With an injected fault, we damaged the result ourselves.
  return part === "arguments" || (call.ok && call.requests.every(({ fault }) => fault === undefined));
}

function breached<C extends Call>(call: C, rule: "arguments" | "result", breach: string): Violation<C> {
  const message = `${call.name}: the call ${at(call)} breaks the schema of its ${rule}: ${breach}`;
  const finding =
    rule === "arguments"
      ? failed("schema", message, { atMs: call.startMs, boundary: "arguments" })
      : failed("schema", message, { atMs: call.endMs, boundary: "execution" });
  return { rule, call, finding };
}
