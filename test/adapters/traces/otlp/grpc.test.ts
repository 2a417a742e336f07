import { once } from "node:events";
import { connect } from "node:http2";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { SpanBuffer } from "../../../../src/adapters/traces/buffer.ts";
import { limits } from "../../../../src/adapters/traces/limits.ts";
import { serveOtlp } from "../../../../src/adapters/traces/otlp/server.ts";
import { TraceRouter } from "../../../../src/adapters/traces/router.ts";
import { serve } from "../../../support/server.ts";
import { newParent, span } from "../../../support/spans.ts";

function framed(message: Buffer, compressed = 0, length = message.length) {
  const prefix = Buffer.from([compressed, 0, 0, 0, 0]);
  prefix.writeUInt32BE(length, 1);
  return Buffer.concat([prefix, message]);
}

/** Sends one message while a trace of the service "agent" is followed. */
async function call(body: Buffer, encoding = "gzip") {
  const [router, trace] = [new TraceRouter(), new SpanBuffer()];
  router.follow(newParent().traceId, trace);
  trace.add([span("root", undefined, { resource: { "service.name": "agent" } })]);
  const server = await serveOtlp(router, { http: "127.0.0.1:0", grpc: "127.0.0.1:0", advice: "" });
  const session = connect(`http://127.0.0.1:${server.grpcPort}`);
  onTestFinished(() => {
    session.destroy();
    return server.close();
  });
  const path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  const request = session.request({ ":method": "POST", ":path": path, "grpc-encoding": encoding }).end(body);
  const [headers] = await once(request, "response");
  return { status: Number(headers["grpc-status"]), lost: trace.lost };
}

const sized = (tag: number, content: Buffer | string) =>
  Buffer.concat([Buffer.from([tag, content.length]), Buffer.from(content)]);
const resourceOf = (name: string) => sized(10, Buffer.concat([sized(10, "service.name"), sized(18, sized(10, name))]));

describe("an export over gRPC", () => {
  it.each([
    [8, "larger than 32 MiB", "gzip", () => framed(Buffer.alloc(9), 0, limits.bodyBytes + 1)],
    [8, "larger than 32 MiB", "gzip", () => framed(gzipSync(Buffer.alloc(limits.bodyBytes + 1), { level: 1 }), 1)],
    [12, "compressed with snappy", "snappy", () => framed(Buffer.alloc(9), 1)],
    [3, "broke off", "gzip", () => framed(resourceOf("agent"), 0, 5000)],
  ])("is refused with %i, and spoils the trace, when it is %s", async (status, reason, encoding, body) => {
    expect(await call(body(), encoding)).toEqual({ status, lost: expect.stringContaining(reason) });
  });

  it("spoils no trace when it is another service's that broke off", async () => {
    expect(await call(framed(resourceOf("billing"), 0, 5000))).toEqual({ status: 3, lost: undefined });
  });
});

describe("a gRPC port that is in use", () => {
  it("is done without when it is the default, and refused when it was asked for", async () => {
    const taken = await serve(() => ({}));
    onTestFinished(taken.close);
    const options = { http: "127.0.0.1:0", grpc: `127.0.0.1:${taken.port}`, advice: "" };
    const server = await serveOtlp(new TraceRouter(), { ...options, grpcIsOptional: true });
    await server.close();
    expect(server.grpcPort).toBeUndefined();
    await expect(serveOtlp(new TraceRouter(), options)).rejects.toThrow("the port is in use");
  });
});
