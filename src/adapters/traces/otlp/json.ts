import { isObject } from "../../../base/json.ts";
import { type Attributes, numberOf, type Span, type SpanLink, TraceDataError, type Wanted } from "../span.ts";
import { checkDepth, fillSpan, integerOf, linkTo, newSpan, setAttribute, setRelations, traceIdOf } from "./fields.ts";

export type Message = Record<string, unknown>;

/**
 * Reads a parsed ExportTraceServiceRequest. Of an unwanted span, only the trace id and links are looked at. A span that
 * is not valid is given as `damaged`.
 */
export function decodeJson(document: unknown, wanted: Wanted): Span[] {
  if (!isObject(document)) throw new TraceDataError("it is not a JSON object");
  const spans: Span[] = [];
  for (const group of [...messages(document, "resourceSpans"), ...messages(document, "batches")]) {
    let resource: Attributes | undefined;
    for (const scope of [...messages(group, "scopeSpans"), ...messages(group, "instrumentationLibrarySpans")]) {
      const items = scope.spans ?? [];
      if (!Array.isArray(items)) throw new TraceDataError("spans is not a list of objects");
      for (const item of items) {
        const message = objectOf(item);
        const traceId = traceIdOf(field(message, "traceId"), message);
        const links = linksOf(message);
        if (!wanted(traceId, links)) continue;
        resource ??= pairs(objectOf(group.resource).attributes);
        const span = spanOf(message, traceId, resource);
        setRelations(span, links, numberOf(message.flags), message.kind === 2 || message.kind === "SPAN_KIND_SERVER");
        if (message !== item) span.dropped++;
        spans.push(span);
      }
    }
  }
  return spans;
}

function linksOf({ links }: Message): SpanLink[] {
  if (!Array.isArray(links) || links.length === 0) return [];
  return links.map(objectOf).flatMap((link) => linkTo(field(link, "traceId"), field(link, "spanId")));
}

const snakeNames = new Map<string, string>();

/** Protobuf's JSON mapping also allows the field names as the schema spells them. */
export function field(message: Message, name: string): unknown {
  const value = message[name];
  if (value !== undefined && value !== null) return value;
  if (!snakeNames.has(name)) snakeNames.set(name, name.replace(/[A-Z]/g, "_$&").toLowerCase());
  return message[snakeNames.get(name) ?? name] ?? undefined;
}

/** The items of a repeated field. Anything but a list of objects would hide spans, so it is an error. */
export function messages(message: Message, name: string): Message[] {
  const list = field(message, name) ?? [];
  if (!Array.isArray(list) || !list.every(isObject)) throw new TraceDataError(`${name} is not a list of objects`);
  return list;
}

export function objectOf(value: unknown): Message {
  return isObject(value) ? value : {};
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

function spanOf(message: Message, traceId: string, resource: Attributes): Span {
  const span = newSpan(traceId, field(message, "spanId"), field(message, "parentSpanId"), message);
  const status = isObject(message.status) ? message.status : { code: message.status };
  span.name = textOf(message.name);
  span.startMs = numberOf(field(message, "startTimeUnixNano")) / 1e6;
  span.endMs = numberOf(field(message, "endTimeUnixNano")) / 1e6;
  span.status = statusOf(status.code);
  span.statusMessage = textOf(status.message);
  span.resource = resource;
  span.dropped = numberOf(field(message, "droppedAttributesCount"));
  return fillSpan(span, () => {
    pairs(message.attributes, 0, span.attributes);
    for (const event of messages(message, "events")) {
      const atMs = numberOf(field(event, "timeUnixNano")) / 1e6;
      span.events.push({ name: textOf(event.name), atMs, attributes: pairs(event.attributes) });
    }
  });
}

function statusOf(code: unknown): Span["status"] {
  if (typeof code !== "string") return code === 2 ? "error" : code === 1 ? "ok" : "unset";
  return /^2$|error$/i.test(code) ? "error" : /^1$|ok$/i.test(code) ? "ok" : "unset";
}

function pairs(list: unknown, depth = 0, into: Attributes = {}): Attributes {
  if (list === undefined || list === null) return into;
  for (const pair of Array.isArray(list) ? list : [undefined]) {
    if (!isObject(pair)) throw new TraceDataError("attributes is not a list of objects");
    setAttribute(into, textOf(pair.key), anyValue(pair.value, depth));
  }
  return into;
}

function anyValue(value: unknown, depth: number): unknown {
  checkDepth(depth);
  // A hand-made sender may leave out the wrapper that names the type.
  if (!isObject(value)) return Array.isArray(value) ? null : (value ?? null);
  if (typeof value.stringValue === "string") return value.stringValue;
  const scalar = field(value, "stringValue") ?? field(value, "boolValue") ?? integerOf(field(value, "intValue"));
  if (scalar !== undefined) return isObject(scalar) || Array.isArray(scalar) ? null : scalar;
  const double = field(value, "doubleValue");
  if (double !== undefined) return numberOf(double);
  const list = field(value, "arrayValue");
  if (isObject(list)) return messages(list, "values").map((item) => anyValue(item, depth + 1));
  const map = field(value, "kvlistValue");
  if (isObject(map)) return pairs(map.values, depth + 1);
  const encoded = field(value, "bytesValue");
  return typeof encoded === "string" ? Buffer.from(encoded, "base64").toString() : null;
}
