import { readFiles, type TraceFile } from "../adapters/traces/formats/files.ts";
import { Engine, type EngineOptions } from "./engine.ts";
import type { Judge } from "./judge.ts";
import { scanLimits } from "./limits.ts";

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
