import { asText, isObject } from "../../../base/json.ts";
import { clip } from "../../../base/text.ts";
import { parseDocument } from "../bounded-json.ts";
import { decodeJson, messages, objectOf } from "../otlp/json.ts";
import { numberOf, type Span, TraceDataError, type Wanted } from "../span.ts";
import { decodeConsole, isConsoleSpan } from "./console.ts";
import { decodeJaeger } from "./jaeger.ts";
import { decodeObservation, isObservation } from "./langfuse.ts";

export interface TraceDocument {
  spans: Span[];
  /** The store left spans out, and said so. */
  partial: boolean;
}

/** Reads JSON text as OTLP, as what Tempo, Jaeger or Langfuse give out, or as the console exporter's spans. */
export function readText(text: string, wanted?: Wanted): TraceDocument {
  // A collector's file, Jaeger's v3 API and the console exporter put documents one after another, as no one JSON text does.
  const parts = text.split(/(?<=\})[ \t]*\r?\n\s*(?=\{)/);
  return readDocument(
    parts.length > 1 && text.startsWith("{") ? parts.map(parseDocument) : parseDocument(text),
    wanted,
  );
}

export function readDocument(document: unknown, wanted: Wanted = () => true): TraceDocument {
  if (Array.isArray(document) && document.every(isObject)) {
    const parts = document.map((part) => readDocument(part, wanted));
    return { spans: parts.flatMap(({ spans }) => spans), partial: parts.some(({ partial }) => partial) };
  }
  if (!isObject(document)) throw new TraceDataError("it is not a JSON object");
  const [error] = [document.error ?? document.errors ?? []].flat();
  if (error) throw new TraceDataError(`it reports the error ${clip(asText(error))}`);
  const only = (spans: Span[]): Span[] => spans.filter(({ traceId, links = [] }) => wanted(traceId, links));
  if (isConsoleSpan(document)) return { spans: only([decodeConsole(document)]), partial: false };
  if (Array.isArray(document.data) && isConsoleSpan(objectOf(document.data[0])))
    return { ...readDocument(document.data, wanted), partial: Boolean(document.next_cursor) };
  const observations = observationsIn(document);
  if (observations) {
    const trace = objectOf(document.trace ?? document);
    const { cursor, totalPages } = objectOf(document.meta);
    const spans = only(observations.map((one) => decodeObservation(one, trace)));
    return { spans, partial: Boolean(cursor) || numberOf(totalPages) > 1 };
  }
  if (Array.isArray(document.data)) return { spans: decodeJaeger(document, wanted), partial: false };
  if ("processes" in document) return { spans: decodeJaeger({ data: [document] }, wanted), partial: false };
  const partial = /^(partial|1)$/i.test(asText(document.status ?? ""));
  const wrapped = document.trace ?? document.result;
  const otlp = ["resourceSpans", "resource_spans", "batches"].some((key) => key in document);
  const isOtherSignal = Object.keys(document).some((key) => /^resource_?(logs|metrics|profiles)$/i.test(key));
  if (!otlp && !isOtherSignal && !isObject(wrapped) && !partial && Object.keys(document).length > 0) {
    throw new TraceDataError(
      "it has none of resourceSpans (OTLP), batches or trace (Tempo), result or data (Jaeger), " +
        "observations (Langfuse) and context (Phoenix, the console exporter)",
    );
  }
  return { spans: decodeJson(otlp ? document : (wrapped ?? {}), wanted), partial };
}

/** Of a trace that was downloaded from Langfuse, a page of its API, or one row of its export. */
function observationsIn(document: Record<string, unknown>): Record<string, unknown>[] | undefined {
  if (isObservation(document)) return [document];
  const holder = [document, objectOf(document.trace)].find(({ observations }) => Array.isArray(observations));
  if (holder) return messages(holder, "observations");
  return Array.isArray(document.data) && isObservation(objectOf(document.data[0]))
    ? messages(document, "data")
    : undefined;
}
