import { groupsOf } from "../../../base/group.ts";
import { isObject } from "../../../base/json.ts";
import type { Span } from "../span.ts";
import { read } from "./readers.ts";

/** Every call of a run asks, and a run's output may be long. */
const outputs = new WeakMap<Span, unknown>();

/** What a run of a Mastra agent says of the call at which it was suspended, if it was. */
export function suspensionOf(run: Span): Record<string, unknown> | undefined {
  if (!outputs.has(run)) outputs.set(run, read(run, "mastra.agent_run.output"));
  const output = outputs.get(run);
  return isObject(output) && output.status === "suspended" ? output : undefined;
}

const runIdOf = ({ attributes }: Span): unknown => attributes["mastra.metadata.runId"];
const partOfAStep = /^(model_chunk|model_inference|processor_run|tool_call|mcp_tool_call)$/;

/** A run that is suspended never ends the spans of its last step. What hangs from those is put beneath the run. */
export function adoptSuspendedSteps(spans: readonly Span[]): readonly Span[] {
  const runs = groupsOf(
    spans.filter((span) => runIdOf(span) !== undefined && suspensionOf(span)),
    runIdOf,
  );
  if (runs.size === 0) return spans;
  const ids = new Set(spans.map(({ spanId }) => spanId));
  return spans.map((span) => {
    if (ids.has(span.parentId ?? "") || !partOfAStep.test(String(span.attributes["mastra.span.type"]))) return span;
    // A resumed run has the same id, and comes later.
    const run = runs
      .get(runIdOf(span))
      ?.find(({ startMs, endMs }) => startMs - 1 <= span.startMs && span.startMs <= endMs + 1);
    return run ? { ...span, parentId: run.spanId } : span;
  });
}
