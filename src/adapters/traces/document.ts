import { asText, isObject } from "../../base/json.ts";
import { clip } from "../../base/text.ts";
import { parseDocument } from "./bounded-json.ts";
import { decodeJaeger } from "./jaeger.ts";
import { decodeJson } from "./otlp/json.ts";
import { type Span, TraceDataError, type Wanted } from "./span.ts";

export interface TraceDocument {
  spans: Span[];
  /** The store left spans out, and said so. */
  partial: boolean;
}

/** Reads JSON text as OTLP, as an answer from Tempo or Jaeger, or as a download from Jaeger's UI. */
export function readText(text: string, wanted: Wanted): TraceDocument {
  // A collector's file has one export a line, and Jaeger's v3 API may stream a trace in the same way.
  const lines = text.split(/(?<=\})\r?\n\s{0,9}(?=\{"(?:resource_?spans|batches|result|error)")/i);
  const isLines = lines.length > 1 && text.startsWith("{");
  return readDocument(isLines ? lines.map(parseDocument) : parseDocument(text), wanted);
}

function readDocument(document: unknown, wanted: Wanted): TraceDocument {
  if (Array.isArray(document) && document.every(isObject)) {
    const parts = document.map((part) => readDocument(part, wanted));
    return { spans: parts.flatMap(({ spans }) => spans), partial: parts.some(({ partial }) => partial) };
  }
  if (!isObject(document)) throw new TraceDataError("it is not a JSON object");
  const [error] = [document.error ?? document.errors ?? []].flat();
  if (error) throw new TraceDataError(`it reports the error ${clip(asText(error))}`);
  if (Array.isArray(document.data)) return { spans: decodeJaeger(document, wanted), partial: false };
  if ("processes" in document) return { spans: decodeJaeger({ data: [document] }, wanted), partial: false };
  const partial = /^(partial|1)$/i.test(asText(document.status ?? ""));
  const wrapped = document.trace ?? document.result;
  const otlp = ["resourceSpans", "resource_spans", "batches"].some((key) => key in document);
  if (!otlp && !isObject(wrapped) && !partial && Object.keys(document).length > 0) {
    throw new TraceDataError(
      "it has none of resourceSpans (OTLP), batches or trace (Tempo), and result or data (Jaeger)",
    );
  }
  return { spans: decodeJson(otlp ? document : (wrapped ?? {}), wanted), partial };
}
