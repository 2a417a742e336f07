import { findFiles, readFiles, type TraceFile } from "../adapters/traces/formats/files.ts";
import type { Span } from "../adapters/traces/span.ts";
import { UsageError } from "../base/errors.ts";
import { inputName } from "../base/read.ts";
import { Engine, type EngineOptions } from "./engine.ts";
import type { Judge } from "./judge.ts";
import { limits } from "./limits.ts";
import { type OpenTrace, OpenTraces } from "./open-traces.ts";
import { conversationIdOf, type LiveRules } from "./turn.ts";

function unreadable(path: string, problem: string): never {
  throw new UsageError(`cannot read traces from ${inputName(path)}: ${problem}`);
}

/** Files may come in any order, so a scan remembers more conversations than a watch. */
const scanLimits = { ...limits, conversations: 100_000, conversationBytes: 4 * limits.conversationBytes };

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
    onLoss: (problem) => judge.noteGap("unknown", problem),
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
  rules: Pick<LiveRules, "live">,
  onProblem: (problem: string) => void,
): Promise<Span[]> {
  const open = new OpenTraces(limits);
  const found = new Map<string, Span[]>();
  const sift = (traces: Iterable<OpenTrace>): void => {
    for (const trace of traces) {
      open.remove(trace);
      const spans = [...trace.spans.values()].sort((a, b) => a.startMs - b.startMs);
      const isOurs = found.has(trace.id) || trace.id === id || conversationIdOf(spans, rules) === id;
      if (isOurs) found.set(trace.id, [...(found.get(trace.id) ?? []), ...spans]);
    }
  };
  await readFiles(await findFiles(paths), {
    onLoss: onProblem,
    onSpans(spans): void {
      for (const span of spans) open.add(span, 0);
      sift(open.overflow());
    },
  });
  sift(open.silentSince(0));
  if (found.size === 0) unreadable(paths.join(", "), `no trace there has the conversation id or trace id "${id}"`);
  return [...found.values()].flat();
}
