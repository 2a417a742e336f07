import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { unzipSync } from "node:zlib";
import { messageOf, UsageError } from "../../../base/errors.ts";
import { clip } from "../../../base/text.ts";
import { parseDocument } from "../bounded-json.ts";
import { limits, mebibytes } from "../limits.ts";
import type { Span } from "../span.ts";
import { decodeJson } from "./json.ts";
import { decodeProtobuf, encodeStatus } from "./protobuf.ts";

export interface TraceSink {
  add(spans: readonly Span[]): void;
  /** Some of the trace's spans may be gone for good. */
  lose(reason: string): void;
}

/** What has reached a receiver so far. It explains a trace that never came. */
export interface Heard {
  wantedSpans: number;
  otherSpans: number;
  /** The latest request that was no export of spans, in words. */
  stray?: string;
}

class Refusal extends Error {
  readonly status: number;
  /** All of the body, where it could be read. */
  readonly body: Buffer | undefined;

  constructor(status: number, message: string, body?: Buffer) {
    super(message);
    this.status = status;
    this.body = body;
  }
}

const tooLarge = `it is larger than ${mebibytes(limits.bodyBytes)}; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE`;

/** The OTLP/HTTP endpoint. It hands spans to the sink of their trace, and drops those that have none. */
export class Intake {
  readonly heard: Heard = { wantedSpans: 0, otherSpans: 0 };
  readonly #sinks: ReadonlyMap<string, TraceSink>;
  #uploading = 0;

  constructor(sinks: ReadonlyMap<string, TraceSink>) {
    this.#sinks = sinks;
  }

  /** Never rejects. */
  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = (request.url ?? "").replace(/\/?(\?.*)?$/, "");
    const json = /json/i.test(request.headers["content-type"] ?? "");
    const answer = (status: number, message?: string): void => {
      const body = json ? JSON.stringify({ message }) : message && encodeStatus(message);
      response.writeHead(status, { "content-type": json ? "application/json" : "application/x-protobuf" }).end(body);
    };
    // An SDK that is given one endpoint sends all three signals to it, and logs an error for each refusal.
    if (request.method === "POST" && /^\/v1\/(metrics|logs)$/.test(path)) return answer(200);
    if (request.method !== "POST" || path !== "/v1/traces") {
      if (request.method === "POST") this.heard.stray = `a POST came to ${clip(path || "/", 60)}, not to /v1/traces`;
      return answer(path === "/v1/traces" ? 405 : 404, "spans are taken by POST /v1/traces");
    }
    try {
      this.#deliver(inflate(await this.#upload(request), request.headers["content-encoding"]), json);
      answer(200);
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal(400, "its upload broke off");
      for (const [traceId, sink] of this.#sinks) {
        if (refusal.body && !mentions(refusal.body, traceId)) continue;
        sink.lose(`an export that may have held some of its spans was refused: ${refusal.message}`);
      }
      answer(refusal.status, `the export was refused: ${refusal.message}`);
    }
  }

  async #upload(request: IncomingMessage): Promise<Buffer> {
    if (Number(request.headers["content-length"]) > limits.bodyBytes) throw new Refusal(413, tooLarge);
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        size += chunk.length;
        this.#uploading += chunk.length;
        if (size > limits.bodyBytes) throw new Refusal(413, tooLarge);
        if (this.#uploading > limits.uploadBytes) throw new Refusal(503, "too many exports were arriving at once");
        chunks.push(chunk);
      }
      return Buffer.concat(chunks);
    } finally {
      this.#uploading -= size;
      request.resume();
    }
  }

  #deliver(body: Buffer, json: boolean): void {
    const wanted = (traceId: string): boolean => {
      const known = this.#sinks.has(traceId);
      this.heard[known ? "wantedSpans" : "otherSpans"]++;
      return known;
    };
    const byTrace = new Map<string, Span[]>();
    try {
      // No protobuf export starts with a brace, so JSON is known even under the wrong content type.
      const isJson = json || body[0] === 0x7b;
      for (const span of isJson ? decodeJson(parseDocument(body.toString()), wanted) : decodeProtobuf(body, wanted)) {
        if (!byTrace.get(span.traceId)?.push(span)) byTrace.set(span.traceId, [span]);
      }
    } catch (error) {
      this.heard.stray = `an export was refused: ${messageOf(error)}`;
      throw new Refusal(400, messageOf(error), body);
    }
    for (const [traceId, spans] of byTrace) this.#sinks.get(traceId)?.add(spans);
  }
}

/** Synchronous, so that only one inflated body is ever held. */
function inflate(body: Buffer, encoding = "identity"): Buffer {
  if (!/^(identity|none|(x-)?gzip|deflate|)$/i.test(encoding)) {
    throw new Refusal(415, `it is compressed with ${clip(encoding, 20)}; use gzip or none`);
  }
  const gzipped = body[0] === 0x1f && body[1] === 0x8b;
  if (!gzipped && /gzip/i.test(encoding)) throw new Refusal(400, "it is marked as gzip but is not", body);
  if (!gzipped && !/deflate/i.test(encoding)) return body;
  try {
    return unzipSync(body, { maxOutputLength: limits.bodyBytes });
  } catch (error) {
    if (error instanceof RangeError) throw new Refusal(413, tooLarge);
    throw new Refusal(400, `it cannot be decompressed (${messageOf(error)})`);
  }
}

function mentions(body: Buffer, traceId: string): boolean {
  const raw = Buffer.from(traceId, "hex");
  const hex = traceId.replace(/^0+/, "");
  const forms = [raw, hex, hex.toUpperCase(), raw.toString("base64").slice(0, 21), raw.toString("base64url")];
  return forms.some((form) => body.includes(form));
}

/** Serves on HOST:PORT. An address that cannot be had is a `UsageError`, which ends with `advice`. */
export async function listen(
  address: string,
  handle: (request: IncomingMessage, response: ServerResponse) => void,
  advice: string,
): Promise<Server> {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(address) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new UsageError(`cannot listen for spans on "${clip(address)}": expected HOST:PORT, such as 127.0.0.1:4318`);
  }
  // Exporters send every 5 s, which is also Node's default for closing an idle connection; the two would race.
  const server = createServer({ keepAliveTimeout: 120_000, requestTimeout: 60_000 }, handle);
  try {
    await once(server.listen(Number(port), host || undefined), "listening");
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code === "EADDRINUSE" ? "the port is in use" : messageOf(error);
    throw new UsageError(`cannot listen for spans on ${address}: ${cause}. ${advice}`);
  }
  return server;
}

export async function shut(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  await closed;
}
