import { isObject } from "../../../base/json.ts";
import { fillSpan, isoMs, linkTo, newSpan, setRelations, traceIdOf } from "../otlp/fields.ts";
import { type Message, messages, objectOf, textOf } from "../otlp/json.ts";
import type { Attributes, Span } from "../span.ts";

export function isConsoleSpan(document: Message): boolean {
  return isObject(document.context) && "span_id" in document.context;
}

const hex = (id: unknown): string => textOf(id).replace(/^0x/, "");

/** One span as Python's ConsoleSpanExporter prints it, or as Phoenix exports it, with its kind and status at the top. */
export function decodeConsole(message: Message): Span {
  const [context, status, resource] = [objectOf(message.context), objectOf(message.status), objectOf(message.resource)];
  const span = newSpan(
    traceIdOf(hex(context.trace_id), message),
    hex(context.span_id),
    hex(message.parent_id),
    message,
  );
  const code = status.status_code ?? message.status_code;
  span.name = textOf(message.name);
  span.status = code === "ERROR" ? "error" : code === "OK" ? "ok" : "unset";
  span.statusMessage = textOf(status.description ?? message.status_message);
  span.attributes = "span_kind" in message ? phoenixAttributes(message) : objectOf(message.attributes);
  span.resource = objectOf(resource.attributes ?? resource);
  return fillSpan(span, () => {
    span.startMs = isoMs(message.start_time);
    span.endMs = message.end_time ? isoMs(message.end_time) : 0;
    span.events = messages(message, "events").map((event) => ({
      name: textOf(event.name),
      atMs: isoMs(event.timestamp),
      attributes: objectOf(event.attributes),
    }));
    const links = messages(message, "links").map((link) => objectOf(link.context));
    setRelations(
      span,
      links.flatMap((link) => linkTo(hex(link.trace_id), hex(link.span_id))),
    );
  });
}

/** Phoenix may nest attributes by the dots in their names. */
function phoenixAttributes({ span_kind: kind, attributes }: Message): Attributes {
  const flatten = ([key, value]: [string, unknown]): [string, unknown][] => {
    const isNested = isObject(value) || (Array.isArray(value) && value.some(isObject));
    if (!isNested || /(^|\.)(value|metadata|parameters|arguments|result)$|^gen_ai\..*messages$/.test(key))
      return [[key, value]];
    return Object.entries(value).flatMap(([name, item]) => flatten([`${key}.${name}`, item]));
  };
  return {
    "openinference.span.kind": kind,
    ...Object.fromEntries(Object.entries(objectOf(attributes)).flatMap(flatten)),
  };
}
