import protobuf from "protobufjs/minimal.js";
import { describe, expect, it, onTestFinished } from "vitest";
import { SpanBuffer } from "../../../../src/adapters/traces/buffer.ts";
import { readDocument } from "../../../../src/adapters/traces/formats/document.ts";
import { serveOtlp } from "../../../../src/adapters/traces/otlp/server.ts";
import { readSpans } from "../../../../src/adapters/traces/reading.ts";
import { TraceRouter } from "../../../../src/adapters/traces/router.ts";
import { id, otlpJson, postExport, span, toolSpan } from "../../../support/spans.ts";

const traceId = "ab".repeat(16);
const root = span("root", "caller");

function exportWith(change: object) {
  const body = otlpJson([root, toolSpan("call", "root")]);
  Object.assign(body.resourceSpans[1]!.scopeSpans[0]!.spans[0]!, change);
  return body;
}

async function receiver() {
  const [router, trace] = [new TraceRouter(), new SpanBuffer()];
  router.follow(traceId, trace);
  const server = await serveOtlp(router, { http: "127.0.0.1:0", advice: "" });
  onTestFinished(server.close);
  return { trace, url: `http://127.0.0.1:${server.port}` };
}

describe("one bad span", () => {
  it.each([{ spanId: "0000000000000000" }, { spanId: "?" }, { parentSpanId: 7 }, { events: "none" }])(
    "with %j is still a call, flaws its trace, and has the same id when it is sent again",
    (change) => {
      const { spans } = readDocument(exportWith(change));
      expect(spans.map(({ damaged }) => damaged)).toEqual([undefined, true]);
      expect(readDocument(exportWith(change)).spans).toEqual(spans);
      expect(readSpans(spans, id("caller"))).toMatchObject({
        toolCalls: [{ name: "refund" }],
        flaw: expect.stringContaining("not valid"),
      });
    },
  );

  it("may be any tool's call when its attributes cannot be read", () => {
    const { spans } = readDocument(exportWith({ name: "step", attributes: 5 }));
    expect(readSpans(spans, id("caller"), { tools: ["refund"] }).unread).toMatchObject([{ tools: ["refund"] }]);
  });

  it.each<[string, (spanId: string) => object, (spans: object[]) => object]>([
    ["Jaeger's", (spanID) => ({ traceID: traceId, spanID }), (spans) => ({ data: [{ spans }] })],
    [
      "the console's",
      (span_id) => ({ context: { trace_id: traceId, span_id }, start_time: "2026-01-31T10:00:00Z" }),
      (spans) => spans,
    ],
    [
      "Langfuse's",
      (id) => ({ id, traceId, type: "SPAN", startTime: "2026-01-31T10:00:00Z" }),
      (observations) => ({ observations }),
    ],
  ])("costs no other in %s format", (_, one, all) => {
    expect(readDocument(all([one(""), one(id("good"))])).spans.map(({ damaged }) => damaged)).toEqual([
      true,
      undefined,
    ]);
  });

  it("is answered with a partial success in JSON", async () => {
    const { trace, url } = await receiver();
    const { status, text } = await postExport(url, exportWith({ spanId: "" }));
    expect([status, JSON.parse(text).partialSuccess.rejectedSpans, trace.spans.length]).toEqual([200, 1, 2]);
  });

  it("is answered with a partial success in protobuf", async () => {
    const field = (number: number, ...parts: Uint8Array[]) =>
      protobuf.Writer.create()
        .uint32(number * 8 + 2)
        .bytes(Buffer.concat(parts))
        .finish();
    const one = (spanId: Uint8Array, ...more: Uint8Array[]) =>
      field(2, field(1, Buffer.from(traceId, "hex")), field(2, spanId), ...more);
    const body = field(
      1,
      field(2, one(Buffer.alloc(3, 1)), one(Buffer.alloc(8, 1), Buffer.from([0x4a, 0x7f])), one(Buffer.alloc(8, 2))),
    );
    const { trace, url } = await receiver();
    const { status, text } = await postExport(url, body, { "content-type": "application/x-protobuf" });
    expect([status, text[0], text.slice(2, 4)]).toEqual([200, "\n", "\x08\x02"]);
    expect(trace.spans.map(({ damaged }) => damaged)).toEqual([true, true, undefined]);
  });

  it("spoils a turn that it may be part of when it has no trace id, but not when it is a root", async () => {
    const { trace, url } = await receiver();
    await postExport(url, exportWith({ traceId: "", parentSpanId: "" }));
    expect(trace.lost).toBeUndefined();
    await postExport(url, exportWith({ traceId: "" }));
    expect(trace.lost).toContain("no valid trace id");
  });
});
