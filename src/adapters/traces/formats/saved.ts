import { unzipSync } from "node:zlib";
import { isGzip, textIn } from "../../../base/encoding.ts";
import { messageOf } from "../../../base/errors.ts";
import { formatSize } from "../../../base/text.ts";
import { SpanBuffer } from "../buffer.ts";
import { limits } from "../limits.ts";
import { decodeProtobuf } from "../otlp/protobuf.ts";
import { type ParsedTrace, type ReadOptions, readSpans } from "../reading.ts";
import { callerOf, type Span, TraceDataError, topSpans } from "../span.ts";
import { readText, type TraceDocument } from "./document.ts";

export interface SavedTrace extends ParsedTrace {
  traceId: string;
  /** In order of their start. */
  spans: Span[];
}

/** The traces in a saved file, oldest first. `partial` is set when the store that wrote it left spans out. */
export function readSaved(content: Buffer, options?: ReadOptions): { traces: SavedTrace[]; partial: boolean } {
  const { spans, partial } = decodeSaved(inflate(content));
  if (spans.length === 0) throw new TraceDataError("it holds no spans");
  return { traces: tracesOf(spans, options), partial };
}

export function tracesOf(spans: readonly Span[], options?: ReadOptions): SavedTrace[] {
  const byTrace = new Map<string, SpanBuffer>();
  for (const span of spans.toSorted((a, b) => a.startMs - b.startMs)) {
    const trace = byTrace.get(span.traceId) ?? new SpanBuffer();
    byTrace.set(span.traceId, trace);
    trace.add([span]);
    if (trace.lost !== undefined) throw new TraceDataError(`trace ${span.traceId}: ${trace.lost}`);
  }
  return [...byTrace].map(([traceId, trace]) => ({
    traceId,
    spans: trace.spans,
    ...readSpans(trace.spans, callerOf(topSpans(trace.spans)), options),
  }));
}

function inflate(content: Buffer): Buffer {
  if (!isGzip(content)) return content;
  try {
    return unzipSync(content, { maxOutputLength: limits.bodyBytes });
  } catch (error) {
    const tooLarge = `it is larger than ${formatSize(limits.bodyBytes)} after decompression`;
    throw new TraceDataError(
      error instanceof RangeError ? tooLarge : `it cannot be decompressed (${messageOf(error)})`,
    );
  }
}

/** A protobuf export starts with a line feed, and the length after that can look like a brace. */
export function isProtobuf(content: Buffer): boolean {
  return content[0] === 0x0a && /[^\P{Cc}\t\r\n]/u.test(content.toString("utf8", 0, 1000));
}

export function decodeSaved(content: Buffer): TraceDocument {
  if (isProtobuf(content)) return { spans: decodeProtobuf(content), partial: false };
  const text = textIn(content).trim();
  if (text === "") throw new TraceDataError("it is empty");
  if (!/^[{[]/.test(text)) throw new TraceDataError("it is neither JSON nor OTLP protobuf");
  return readText(text);
}
