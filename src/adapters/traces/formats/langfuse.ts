import { createHash } from "node:crypto";
import { asText, jsonOrText } from "../../../base/json.ts";
import { fillSpan, isoMs, newSpan, spanIdBytes, traceIdBytes, traceIdOf } from "../otlp/fields.ts";
import { field, type Message, objectOf, textOf } from "../otlp/json.ts";
import type { Span } from "../span.ts";

export function isObservation(document: Message): boolean {
  return typeof document.type === "string" && field(document, "startTime") !== undefined;
}

/** One of Langfuse's observations, as the span that its SDK would have sent. `trace` has what they all share. */
export function decodeObservation(observation: Message, trace: Message = {}): Span {
  const own = (name: string): unknown => field(observation, name);
  const shared = (name: string): unknown => own(name) ?? field(trace, name);
  const type = textOf(observation.type).toLowerCase();
  const metadata = objectOf(jsonOrText(asText(observation.metadata ?? {})));
  const recorded = {
    "langfuse.observation.type": type,
    "langfuse.observation.level": own("level"),
    "langfuse.observation.input": own("input"),
    "langfuse.observation.output": own("output"),
    "langfuse.observation.model.name": own("model") ?? own("providedModelName"),
    "langfuse.observation.usage_details": own("usageDetails") ?? own("usage"),
    "session.id": shared("sessionId"),
    "user.id": shared("userId"),
    "langsmith.span.kind": objectOf(metadata.attributes)["langsmith.span.kind"],
  };
  const version = shared("version") ?? shared("release");
  const traceId = traceIdOf(hexId(own("traceId") ?? trace.id, traceIdBytes), observation);
  const [id, parentId] = [observation.id, own("parentObservationId")].map((one) => hexId(one, spanIdBytes));
  const span = newSpan(traceId, id, parentId, observation);
  span.name = textOf(observation.name);
  span.status = own("level") === "ERROR" ? "error" : "unset";
  span.statusMessage = textOf(own("statusMessage"));
  span.attributes = {
    // Langfuse keeps a span's own attributes here. They may mark a call that it did not take for one.
    ...(type !== "tool" && objectOf(metadata.attributes)),
    ...Object.fromEntries(
      Object.entries(recorded).flatMap(([key, value]) => (value === undefined ? [] : [[key, asText(value)]])),
    ),
  };
  span.resource = {
    ...(version !== undefined && { "service.version": version }),
    ...objectOf(metadata.resourceAttributes),
  };
  return fillSpan(span, () => {
    span.startMs = isoMs(own("startTime"));
    // An event has no end, and other observations often lack one.
    span.endMs = own("endTime") === undefined && type === "tool" ? 0 : isoMs(own("endTime") ?? own("startTime"));
  });
}

/** Before its SDKs were built on OpenTelemetry, an id could be any text. */
function hexId(id: unknown, bytes: number): string | undefined {
  if (typeof id !== "string" || id === "") return undefined;
  const digits = id.replaceAll("-", "").toLowerCase();
  const isHex = digits.length === bytes * 2 && /^[0-9a-f]+$/.test(digits);
  return isHex
    ? digits
    : createHash("sha256")
        .update(id)
        .digest("hex")
        .slice(0, bytes * 2);
}
