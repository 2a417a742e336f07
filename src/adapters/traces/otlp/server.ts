import { createServer } from "node:http";
import type { Server } from "node:net";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { messageOf, UsageError } from "../../../base/errors.ts";
import { listen, parseAddress, shut } from "../../../base/listen.ts";
import { clip } from "../../../base/text.ts";
import { limits } from "../limits.ts";
import type { GrpcServer } from "./grpc.ts";
import { encodePartialSuccess, encodeStatus } from "./protobuf.ts";
import { Refusal, type SpanConsumer, UploadReader } from "./upload.ts";

export interface OtlpOptions {
  /** HOST:PORT. */
  http: string;
  grpc?: string;
  /** Do without gRPC if its port cannot be had. */
  grpcIsOptional?: boolean;
  /** Served beside OTLP/HTTP. */
  routes?: Hono;
  /** Ends the `UsageError` for an address that cannot be had. */
  advice: string;
}

export interface OtlpServer {
  port: number;
  grpcPort?: number;
  close(): Promise<void>;
}

/** Takes OTLP exports over HTTP and, where it is given an address for that, gRPC. */
export async function serveOtlp(consumer: SpanConsumer, options: OtlpOptions): Promise<OtlpServer> {
  const uploads = new UploadReader(consumer);
  const listener = getRequestListener(httpApp(uploads, consumer, options.routes).fetch, {
    overrideGlobalObjects: false,
    hostname: "localhost",
  });
  // Exporters send every 5 s, which is also Node's default for closing an idle connection; the two would race.
  const http = createServer({ keepAliveTimeout: 120_000, requestTimeout: limits.uploadMs }, listener);
  const port = await bind(http, options.http, options.advice);
  let grpc: GrpcServer | undefined;
  const close = async (): Promise<void> => void (await Promise.all([shut(http), grpc?.close()]));
  if (options.grpc === undefined) return { port, close };
  try {
    grpc = (await import("./grpc.ts")).grpcServer(uploads);
    return { port, grpcPort: await bind(grpc.server, options.grpc, options.advice), close };
  } catch (error) {
    if (options.grpcIsOptional) return { port, close };
    await close();
    throw error;
  }
}

function httpApp(uploads: UploadReader, consumer: SpanConsumer, routes = new Hono()): Hono<{ Bindings: HttpBindings }> {
  const usage = "spans are taken by POST /v1/traces";
  return (
    new Hono<{ Bindings: HttpBindings }>({ strict: false })
      .route("/", routes)
      .post("/v1/traces", async (c) => {
        const { incoming } = c.env;
        const { "content-length": length, "content-encoding": encoding, "user-agent": userAgent } = incoming.headers;
        const upload = {
          body: incoming,
          length: length ? Number(length) : undefined,
          encoding,
          userAgent,
          address: incoming.socket.remoteAddress,
          json: isJson(c),
        };
        const outcome = await uploads.receive(upload);
        if (outcome instanceof Refusal) return answer(c, outcome.status, `the export was refused: ${outcome.message}`);
        if (!outcome) return answer(c, 200);
        if (upload.json) return c.json({ partialSuccess: outcome });
        return c.body(Uint8Array.from(encodePartialSuccess(outcome)), 200, protobufType);
      })
      .all("/v1/traces", (c) => answer(c, 405, usage))
      // An SDK that is given one endpoint sends all three signals to it, and logs an error for each refusal.
      .on("POST", ["/v1/metrics", "/v1/logs"], (c) => answer(c, 200))
      .notFound((c) => {
        if (c.req.method === "POST") consumer.stray?.(`a POST came to ${clip(c.req.path, 60)}, not to /v1/traces`);
        return answer(c, 404, usage);
      })
  );
}

function isJson(c: Context): boolean {
  return /json/i.test(c.req.header("content-type") ?? "");
}

const protobufType = { "content-type": "application/x-protobuf" };

/** OTLP answers in the request's own type. */
function answer(c: Context, status: 200 | 400 | 404 | 405 | 413 | 415 | 503, message?: string): Response {
  if (isJson(c)) return c.json({ message }, status);
  return c.body(Uint8Array.from(message ? encodeStatus(message) : []), status, protobufType);
}

async function bind(server: Server, text: string, advice: string): Promise<number> {
  const address = parseAddress(text);
  if (!address) {
    throw new UsageError(`cannot listen for spans on "${clip(text)}": expected HOST:PORT, such as 127.0.0.1:4318`);
  }
  return listen(server, address).catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === "EADDRINUSE" ? "the port is in use" : messageOf(error);
    throw new UsageError(`cannot listen for spans on ${text}: ${cause}. ${advice}`);
  });
}
