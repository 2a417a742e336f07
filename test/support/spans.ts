import { randomBytes } from "node:crypto";
import type { Span } from "../../src/adapters/traces/span.ts";

export const newParent = () => ({ traceId: randomBytes(16).toString("hex"), spanId: randomBytes(8).toString("hex") });

/** The span id that a short label stands for. An id stays as it is. */
export const id = (label: string) =>
  /^[0-9a-f]{16}$/.test(label) ? label : Buffer.from(label.padEnd(8, "_")).toString("hex").slice(0, 16);

export function span(label: string, parent: string | undefined, more: Partial<Span> = {}): Span {
  return {
    ...{ traceId: "ab".repeat(16), spanId: id(label), parentId: parent && id(parent), name: label },
    ...{ startMs: 1000, endMs: 2000, status: "unset", statusMessage: "" },
    ...{ attributes: {}, events: [], resource: {}, dropped: 0 },
    ...more,
  };
}

/** A span as OpenTelemetry's GenAI conventions mark a tool call. */
export function toolSpan(label: string, parent: string, tool = "refund", more: Partial<Span> = {}): Span {
  const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, ...more.attributes };
  return span(label, parent, { name: `execute_tool ${tool}`, ...more, attributes });
}

function anyValue(value: unknown): object {
  if (typeof value === "string") return { stringValue: value };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value === "number") return Number.isInteger(value) ? { intValue: String(value) } : { doubleValue: value };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return value ? { kvlistValue: { values: pairs(value) } } : {};
}

const pairs = (values: object) => Object.entries(values).map(([key, value]) => ({ key, value: anyValue(value) }));
const nanos = (ms: number) => `${Math.round(ms * 1000)}000`;

/** An OTLP/JSON export of these spans, moved into the trace `traceId` if one is given. */
export function otlpJson(spans: Span[], traceId?: string) {
  const encode = (one: Span) => ({
    traceId: traceId ?? one.traceId,
    spanId: one.spanId,
    parentSpanId: one.parentId,
    links: one.links,
    flags: one.localParent && 0x100,
    kind: one.remoteParent && 2,
    name: one.name,
    startTimeUnixNano: nanos(one.startMs),
    endTimeUnixNano: nanos(one.endMs),
    status: { code: ["unset", "ok", "error"].indexOf(one.status), message: one.statusMessage },
    attributes: pairs(one.attributes),
    droppedAttributesCount: one.dropped,
    events: one.events.map((e) => ({ name: e.name, timeUnixNano: nanos(e.atMs), attributes: pairs(e.attributes) })),
  });
  return {
    resourceSpans: spans.map((one) => ({
      resource: { attributes: pairs(one.resource) },
      scopeSpans: [{ spans: [encode(one)] }],
    })),
  };
}

export async function postExport(url: string, body: unknown, headers: Record<string, string> = {}) {
  const response = await fetch(`${url}/v1/traces`, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: typeof body === "string" || body instanceof Uint8Array ? (body as string) : JSON.stringify(body),
  });
  return { status: response.status, type: response.headers.get("content-type"), text: await response.text() };
}
