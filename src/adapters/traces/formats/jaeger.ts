import { own } from "../../../base/json.ts";
import { fillSpan, idOf, linkTo, newSpan, setRelations, traceIdBytes, traceIdOf } from "../otlp/fields.ts";
import { type Message, messages, objectOf, textOf } from "../otlp/json.ts";
import { type Attributes, numberOf, type Span, type Wanted } from "../span.ts";

/** Jaeger's own JSON, `{data: [{spans, processes}]}`, in which times are microseconds. */
export function decodeJaeger(document: Message, wanted: Wanted): Span[] {
  return messages(document, "data").flatMap((trace) =>
    messages(trace, "spans").flatMap((span) => {
      const traceId = traceIdOf(span.traceID ?? trace.traceID, span);
      const process = span.process ?? own(objectOf(trace.processes), textOf(span.processID));
      const links = messages(span, "references")
        .flatMap((reference) => linkTo(reference.traceID, reference.spanID))
        .filter((link) => link.traceId !== traceId);
      if (!wanted(traceId, links)) return [];
      return [setRelations(spanOf(span, traceId, objectOf(process)), links)];
    }),
  );
}

function tagsOf(message: Message, name: string): Attributes {
  return Object.fromEntries(messages(message, name).map(({ key, value }) => [textOf(key), value]));
}

function spanOf(message: Message, traceId: string, process: Message): Span {
  const references = messages(message, "references").filter(
    (reference) => (idOf(reference.traceID, traceIdBytes) ?? traceId) === traceId,
  );
  const parent = references.find(({ refType }) => refType === "CHILD_OF") ?? references[0];
  const span = newSpan(traceId, message.spanID, parent?.spanID ?? message.parentSpanID, message);
  span.name = textOf(message.operationName);
  span.startMs = numberOf(message.startTime) / 1000;
  span.endMs = (numberOf(message.startTime) + numberOf(message.duration)) / 1000;
  span.resource = { "service.name": textOf(process.serviceName), ...tagsOf(process, "tags") };
  return fillSpan(span, () => {
    const attributes = tagsOf(message, "tags");
    const code = textOf(attributes["otel.status_code"]);
    span.attributes = attributes;
    span.status = code === "ERROR" || attributes.error === true ? "error" : code === "OK" ? "ok" : "unset";
    span.statusMessage = textOf(attributes["otel.status_description"]);
    span.dropped = numberOf(attributes["otel.dropped_attributes_count"]);
    span.events = messages(message, "logs").map((log) => {
      const fields = tagsOf(log, "fields");
      return { name: textOf(fields.event), atMs: numberOf(log.timestamp) / 1000, attributes: fields };
    });
  });
}
