import { createServer, type Http2Server, type Http2Session, type ServerHttp2Stream } from "node:http2";
import { encodePartialSuccess } from "./protobuf.ts";
import { Refusal, type UploadReader } from "./upload.ts";

export interface GrpcServer {
  server: Http2Server;
  close(): Promise<void>;
}

const exportMethod = /^\/opentelemetry\.proto\.collector\.(trace|metrics|logs)\.v1\.\w+\/Export$/;
const unimplemented = 12;
/** gRPC's status for each of HTTP's. */
const statuses = { 400: 3, 413: 8, 415: unimplemented, 503: 14 };
const headers = { "content-type": "application/grpc", "grpc-accept-encoding": "identity,gzip,deflate" };

/**
 * OTLP/gRPC is one unary method, served here on plain HTTP/2. A gRPC library would buffer and refuse messages by
 * itself, so the server could neither bound all uploads together nor tell whose export was lost.
 */
export function grpcServer(uploads: UploadReader): GrpcServer {
  const sessions = new Set<Http2Session>();
  const server = createServer()
    .on("session", (session) => {
      sessions.add(session);
      session.once("close", () => sessions.delete(session));
    })
    .on("stream", async (stream, request) => {
      stream.on("error", () => {});
      const signal = exportMethod.exec(request[":path"] ?? "")?.[1];
      if (signal === undefined) return fail(stream.resume(), unimplemented, "only OTLP's Export is served");
      if (signal !== "trace") return succeed(stream.resume());
      const encoding = request["grpc-encoding"]?.toString();
      const outcome = await uploads.receive({
        body: stream,
        length: "prefixed",
        encoding,
        userAgent: request["user-agent"],
        address: stream.session?.socket.remoteAddress,
        json: false,
      });
      if (outcome instanceof Refusal)
        fail(stream, statuses[outcome.status], `the export was refused: ${outcome.message}`);
      else succeed(stream, outcome && encodePartialSuccess(outcome));
    });
  return {
    server,
    close: async (): Promise<void> => {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const session of sessions) session.destroy();
      await closed;
    },
  };
}

/** A client may have given up by now, and answering it would throw. */
function succeed(stream: ServerHttp2Stream, message: Uint8Array = new Uint8Array()): void {
  if (stream.destroyed || stream.closed) return;
  stream.respond(headers, { waitForTrailers: true });
  stream.once("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 }));
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(message.length, 1);
  stream.end(Buffer.concat([prefix, message]));
}

function fail(stream: ServerHttp2Stream, status: number, message: string): void {
  if (stream.destroyed || stream.closed) return;
  // Half a character, quoted from the export, cannot be encoded.
  const text = encodeURI(message.replace(/\p{Surrogate}/gu, "?"));
  stream.respond({ ...headers, "grpc-status": status, "grpc-message": text }, { endStream: true });
}
