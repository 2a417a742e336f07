import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter as GrpcExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { tracing } from "@opentelemetry/sdk-node";
import fc from "fast-check";
import protobuf from "protobufjs/minimal.js";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseDocument } from "../../../../src/adapters/traces/bounded-json.ts";
import { readSaved } from "../../../../src/adapters/traces/formats/saved.ts";
import { decodeJson } from "../../../../src/adapters/traces/otlp/json.ts";
import { decodeProtobuf } from "../../../../src/adapters/traces/otlp/protobuf.ts";
import { serveOtlp } from "../../../../src/adapters/traces/otlp/server.ts";
import { type Span, TraceDataError } from "../../../../src/adapters/traces/span.ts";
import { stringifyJson } from "../../../../src/base/json.ts";
import { newParent, otlpJson, span } from "../../../support/spans.ts";

const all = () => true;
const ids = { traceId: "0a".repeat(16), spanId: "0b".repeat(8) };
const exportOf = (one: object) => ({ resourceSpans: [{ scopeSpans: [{ spans: [{ ...ids, ...one }] }] }] });

const field = (number: number, ...parts: Uint8Array[]) =>
  Buffer.from(
    protobuf.Writer.create()
      .uint32(number * 8 + 2)
      .bytes(Buffer.concat(parts))
      .finish(),
  );
const withValue = (value: Uint8Array, scopeField = 2) => {
  const attribute = field(9, field(1, Buffer.from("k")), field(2, value));
  const own = [field(1, Buffer.from(ids.traceId, "hex")), field(2, Buffer.from(ids.spanId, "hex"))];
  return field(1, field(scopeField, field(2, ...own, attribute)));
};

function readsOrRefuses(read: () => unknown) {
  try {
    read();
  } catch (error) {
    expect(error).toBeInstanceOf(TraceDataError);
  }
}

describe.each([
  ["protobuf", ProtobufExporter, "none"],
  ["gzipped protobuf", ProtobufExporter, "gzip"],
  ["gRPC", GrpcExporter, "none"],
  ["gzipped gRPC", GrpcExporter, "gzip"],
  ["JSON", JsonExporter, "none"],
  ["gzipped JSON", JsonExporter, "gzip"],
])("%s from OpenTelemetry's own exporter", (_, Exporter, compression) => {
  it("gives back any span as it was made", async () => {
    const [parent, linked] = [newParent(), newParent()];
    const received: Span[] = [];
    const server = await serveOtlp(
      { take: (batch) => received.push(...batch.spans(all)), refuse: ({ message }) => expect.fail(message) },
      { http: "127.0.0.1:0", grpc: "127.0.0.1:0", advice: "" },
    );
    onTestFinished(server.close);
    const url = `http://127.0.0.1:${Exporter === GrpcExporter ? server.grpcPort : `${server.port}/v1/traces`}`;
    const spanProcessors = [new tracing.BatchSpanProcessor(new Exporter({ url, compression } as object))];
    const provider = new tracing.BasicTracerProvider({ spanProcessors });

    const text = fc.string({ unit: "binary", minLength: 1 });
    const number = fc.oneof(
      fc.maxSafeInteger(),
      fc.integer().map((n) => n + 0.25),
    );
    const value = fc.oneof(text, fc.boolean(), number, fc.array(text));
    const attributes = fc.dictionary(text, value, { noNullPrototype: true });
    const made = fc.sample(fc.record({ name: text, attributes, error: fc.option(text) }), { seed: 4, numRuns: 100 });
    for (const { name, attributes, error } of made) {
      const context = trace.setSpanContext(ROOT_CONTEXT, { ...parent, traceFlags: 1 });
      const one = provider
        .getTracer("test")
        .startSpan(
          name,
          { attributes, links: [{ context: { ...linked, traceFlags: 1 } }], startTime: [1_700_000_000, 5e8] },
          context,
        );
      if (error) one.setStatus({ code: SpanStatusCode.ERROR, message: error });
      one.addEvent(name, attributes).end([1_700_000_001, 0]);
    }
    await provider.shutdown();

    expect(received).toEqual(
      made.map(({ name, attributes, error }) => ({
        ...{ traceId: parent.traceId, parentId: parent.spanId, spanId: expect.stringMatching(/^[0-9a-f]{16}$/) },
        ...{
          name,
          attributes,
          events: [{ name, attributes, atMs: expect.any(Number) }],
          dropped: 0,
          links: [linked],
          localParent: true,
        },
        ...{ startMs: expect.closeTo(1_700_000_000_500), endMs: expect.closeTo(1_700_000_001_000) },
        ...{ status: error ? "error" : "unset", statusMessage: error ?? "" },
        resource: expect.objectContaining({ "telemetry.sdk.language": "nodejs" }),
      })),
    );
  });
});

describe("OTLP/JSON", () => {
  it("is read in all the ways that senders write it", () => {
    const plain = span("a", "b", { ...ids, status: "error", attributes: { n: 7 } });
    const base64 = (hex = "") => Buffer.from(hex, "hex").toString("base64");
    const common = { name: "a", unknown: [1], attributes: [{ key: "n", value: { intValue: 7 } }] };
    const times = { startTimeUnixNano: 1e9, endTimeUnixNano: "2000000000", status: { code: "STATUS_CODE_ERROR" } };
    const encoded = { traceId: base64(ids.traceId), spanId: base64(ids.spanId), parentSpanId: base64(plain.parentId) };
    const upper = { traceId: ids.traceId.slice(1).toUpperCase(), parentSpanId: plain.parentId?.toUpperCase() };
    const snake = { trace_id: ids.traceId, span_id: ids.spanId, parent_span_id: plain.parentId };
    for (const document of [
      otlpJson([plain]),
      exportOf({ ...common, ...times, ...upper }),
      { batches: [{ instrumentationLibrarySpans: [{ spans: [{ ...common, ...times, ...encoded }] }] }] },
      { resource_spans: [{ scope_spans: [{ spans: [{ ...common, ...times, ...snake }] }] }] },
    ]) {
      expect(decodeJson(document, all)).toEqual([plain]);
    }
  });

  it.each(['"9007199254740993"', "9007199254740993"])("keeps the integer %s exact", (digits) => {
    const text = JSON.stringify(exportOf({ attributes: [{ key: "n", value: { intValue: 0 } }] }));
    const [one] = decodeJson(parseDocument(text.replace('"intValue":0', `"intValue":${digits}`)), all);
    expect(stringifyJson(one?.attributes)).toBe('{"n":9007199254740993}');
  });

  it("is refused when too deep or too wide, before it is parsed", () => {
    expect(() => parseDocument("[".repeat(100_000))).toThrow("nested more than");
    expect(() => parseDocument(`[${"[],".repeat(2_000_001)}`)).toThrow("more than 1000000 values");
    expect(parseDocument(JSON.stringify(['\\"['.repeat(1000)]))).toHaveLength(1);
  });

  it("is read or refused, never crashed on, whatever stands in any of its fields", () => {
    const whole = JSON.stringify(
      otlpJson([span("a", "b", { attributes: { "gen_ai.usage.input_tokens": [{ b: 1 }] } })]),
    );
    const property = fc.property(fc.nat(45), fc.jsonValue(), (place, junk) => {
      let seen = 0;
      const spoiled = JSON.parse(whole, (_, value) => (seen++ === place ? junk : value));
      readsOrRefuses(() => readSaved(Buffer.from(JSON.stringify(spoiled))));
    });
    fc.assert(property, { seed: 4, numRuns: 500 });
  });
});

describe("OTLP protobuf", () => {
  it.each(["9223372036854775807", "-9007199254740993", "-1"])("keeps the integer %s exact", (digits) => {
    const [one] = decodeProtobuf(withValue(protobuf.Writer.create().uint32(24).int64(digits).finish()), all);
    expect(stringifyJson(one?.attributes.k)).toBe(digits);
  });

  it("is read from old senders, with maps as values", () => {
    const map = field(6, field(1, field(1, Buffer.from("__proto__")), field(2, field(1, Buffer.from("v")))));
    expect(JSON.stringify(decodeProtobuf(withValue(map, 1000), all)[0]?.attributes)).toBe('{"k":{"__proto__":"v"}}');
  });

  it("marks a span as damaged when a value is too deep, unless its span is unwanted and so never read", () => {
    let value = field(1, Buffer.from("v"));
    for (let depth = 0; depth < 70; depth++) value = field(5, field(1, value));
    expect(decodeProtobuf(withValue(value), all)).toMatchObject([{ damaged: true, dropped: 1 }]);
    expect(decodeProtobuf(withValue(value), () => false)).toEqual([]);
  });

  it("is refused when cut short anywhere", () => {
    const whole = withValue(field(1, Buffer.from("value")));
    for (let size = 1; size < whole.length; size++) {
      expect(() => decodeProtobuf(whole.subarray(0, size), all)).toThrow(TraceDataError);
    }
  });

  it("is read or refused, never crashed on, whichever of its bytes change", () => {
    const whole = withValue(field(5, field(1, field(1, Buffer.from("value")))));
    const property = fc.property(fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255))), (changes) => {
      const body = Buffer.from(whole);
      for (const [at, byte] of changes) body[at] = byte;
      readsOrRefuses(() => readSaved(body));
    });
    fc.assert(property, { seed: 4, numRuns: 500 });
  });
});
