import { findFiles, readFiles, type TraceFile } from "../adapters/traces/formats/files.ts";
import type { Span } from "../adapters/traces/span.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import { UsageError } from "../base/errors.ts";
import { inputName } from "../base/read.ts";
import { Engine, type EngineOptions } from "./engine.ts";
import { conversationIdsOf } from "./identity.ts";
import type { Judge } from "./judge.ts";
import { scanLimits } from "./limits.ts";
import { type OpenTrace, OpenTraces } from "./open-traces.ts";

export async function scan(
  files: readonly TraceFile[],
  options: EngineOptions,
  onProgress?: (bytes: number, spans: number) => void,
): Promise<Judge> {
  const engine = new Engine({ limits: scanLimits, ...options });
  const { judge } = engine;
  let bytes = 0;
  await readFiles(files, {
    onSpans: (spans) => engine.add(spans, 0),
    onLoss: (problem) => judge.lose(problem),
    onBytes(count): void {
      bytes += count;
      onProgress?.(bytes, judge.tally.totals.spans);
    },
  });
  engine.finish(0);
  return judge;
}

/** The spans of one conversation, which is named as a finding names it, out of files of any size. */
export async function spansOfConversation(
  paths: readonly string[],
  id: string,
  { live }: Pick<LiveRules, "live">,
  onLoss: (problem: string) => void,
): Promise<Span[]> {
  const open = new OpenTraces();
  const found = new Map<string, Span[]>();
  const sift = (traces: Iterable<OpenTrace>): void => {
    for (const trace of traces) {
      open.remove(trace);
      const spans = [...trace.spans.values()].sort((a, b) => a.startMs - b.startMs);
      const isOurs = found.has(trace.id) || trace.id === id || conversationIdsOf(spans, live).includes(id);
      if (isOurs) found.set(trace.id, [...(found.get(trace.id) ?? []), ...spans]);
    }
  };
  await readFiles(await findFiles(paths), {
    onLoss,
    onSpans(spans): void {
      for (const span of spans) open.add(span, 0);
      sift(open.beyond(scanLimits.conversationBytes));
    },
  });
  sift(open.in("unread"));
  if (found.size > 0) return [...found.values()].flat();
  const problem = `no trace there has the conversation id or trace id "${id}"`;
  throw new UsageError(`cannot read traces from ${inputName(paths.join(", "))}: ${problem}`);
}
