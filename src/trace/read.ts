import { spanNames } from "../adapters/traces/advice.ts";
import { readSaved, type SavedTrace } from "../adapters/traces/formats/saved.ts";
import { limits } from "../adapters/traces/limits.ts";
import { TraceDataError } from "../adapters/traces/span.ts";
import type { Suite } from "../api/suite/suite.ts";
import { UsageError } from "../base/errors.ts";
import { fileProblem } from "../base/files.ts";
import { inputName, readBytes } from "../base/read.ts";
import { withOutcome } from "../checks/action.ts";

/** The traces in a file, or with `-` on standard input. `warn` hears what may be missing. */
export async function readTraceFile(
  path: string,
  suite: Suite | undefined,
  warn: (warning: string) => void,
): Promise<SavedTrace[]> {
  try {
    const options = { toolSpans: suite?.traces.toolSpans, tools: Object.keys(suite?.tools ?? {}) };
    const { traces, partial } = readSaved(await readBytes(path, limits.bodyBytes), options);
    if (partial) warn("the store that wrote this file says that it is only part of the trace");
    for (const { orphans, flaw } of traces) {
      if (orphans.length > 0) warn(`the parent of ${spanNames(orphans)} is missing, so calls may be missing too`);
      if (flaw !== undefined) warn(flaw);
    }
    const rules = suite?.tools ?? {};
    return traces.map((trace) => ({ ...trace, toolCalls: trace.toolCalls.map((call) => withOutcome(call, rules)) }));
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const problem = error instanceof TraceDataError ? error.message : fileProblem(error);
    throw new UsageError(`cannot read a trace from ${inputName(path)}: ${problem}`);
  }
}
