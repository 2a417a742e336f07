import { on } from "node:events";
import type { Readable } from "node:stream";
import { constants, unzipSync } from "node:zlib";
import { isGzip } from "../../../base/encoding.ts";
import { messageOf } from "../../../base/errors.ts";
import { readBefore, readCapped, TooLargeError } from "../../../base/read.ts";
import { clip, formatSize } from "../../../base/text.ts";
import { parseDocument } from "../bounded-json.ts";
import { limits } from "../limits.ts";
import type { Span, Wanted } from "../span.ts";
import { decodeJson } from "./json.ts";
import { decodeProtobuf, type PartialSuccess } from "./protobuf.ts";

/** One export, not yet decoded. */
export interface Batch {
  bytes: number;
  /** The address that it came from. */
  sender?: string;
  /** Throws a `TraceDataError` if it is no export of spans. */
  spans(wanted: Wanted): Span[];
}

/** An export that was turned down, or broke off. */
export class Refusal extends Error {
  readonly status: 400 | 413 | 415 | 503;
  /** As much of it as could be read, decompressed. */
  readonly seen: Buffer;
  /** The rest of it may hold a span. */
  readonly hidesSpans: boolean;

  constructor(status: Refusal["status"], message: string, seen: Buffer, unseenBytes = Infinity) {
    super(message);
    this.status = status;
    this.seen = seen;
    // A span's two ids alone take this many.
    this.hidesSpans = unseenBytes >= 28;
  }
}

export interface SpanConsumer {
  /** Whatever it throws refuses the export. */
  take(batch: Batch): void;
  refuse(refusal: Refusal, userAgent: string, sender?: string): void;
  /** A request came that was no export of spans. */
  stray?(description: string): void;
}

export interface Upload {
  body: Readable;
  /** As the sender declared it. gRPC does so in five bytes at the start of the body. */
  length: number | "prefixed" | undefined;
  encoding: string | undefined;
  json: boolean;
  userAgent: string | undefined;
  address?: string;
}

const tooLarge = `it is larger than ${formatSize(limits.bodyBytes)}; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE`;
const prefixBytes = 5;

/** Reads exports within the limits, whichever transport brought them. */
export class UploadReader {
  readonly #consumer: SpanConsumer;
  #uploading = 0;

  constructor(consumer: SpanConsumer) {
    this.#consumer = consumer;
  }

  /** Never rejects. Undefined where all that was read of the export is valid. */
  async receive(upload: Upload): Promise<Refusal | PartialSuccess | undefined> {
    const { content, cut } = await this.#read(upload);
    const sender = upload.address?.replace(/^::ffff:/, "");
    let body: Buffer = Buffer.alloc(0);
    try {
      body = unpack(upload, content, cut);
      // No protobuf export starts with a brace, so JSON is known even under the wrong content type.
      const isJson = upload.json || body[0] === 0x7b;
      let rejectedSpans = 0;
      this.#consumer.take({
        bytes: body.length,
        sender,
        spans(wanted): Span[] {
          const spans = isJson ? decodeJson(parseDocument(body.toString()), wanted) : decodeProtobuf(body, wanted);
          rejectedSpans = Math.max(rejectedSpans, spans.filter(({ damaged }) => damaged).length);
          return spans;
        },
      });
      return rejectedSpans > 0 ? { rejectedSpans, errorMessage: "their ids or attributes are not valid" } : undefined;
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal(400, messageOf(error), body, 0);
      this.#consumer.refuse(refusal, upload.userAgent ?? "", sender);
      return refusal;
    }
  }

  /** What came before an upload was cut is kept, since it tells whose export was lost. */
  async #read({ body, length }: Upload): Promise<{ content: Buffer; cut?: Cut }> {
    const isDoomed = Number(length) > limits.bodyBytes;
    const chunks = this.#counted(body, AbortSignal.timeout(isDoomed ? 500 : limits.uploadMs));
    try {
      return { content: await readCapped(chunks, limits.bodyBytes + (length === "prefixed" ? prefixBytes : 0)) };
    } catch (error) {
      const cut = error instanceof TooLargeError ? "size" : error instanceof BusyError ? "busy" : "broken";
      return { content: readBefore(error), cut };
    }
  }

  /** The body's chunks, within the limit of all uploads together. It leaves the stream open, for the answer. */
  async *#counted(body: Readable, signal: AbortSignal): AsyncGenerator<Buffer> {
    let size = 0;
    try {
      for await (const [chunk] of on(body, "data", { signal, close: ["end", "close"] })) {
        size += chunk.length;
        this.#uploading += chunk.length;
        const isOver = this.#uploading > limits.uploadBytes;
        yield chunk;
        if (isOver) throw new BusyError();
      }
      if (!body.readableEnded) throw new Error("the upload broke off");
    } finally {
      this.#uploading -= size;
    }
  }
}

class BusyError extends Error {}

type Cut = "size" | "busy" | "broken";

/** Synchronous, so that only one export is ever being inflated. */
function unpack(upload: Upload, content: Buffer, cut: Cut | undefined): Buffer {
  const isPrefixed = upload.length === "prefixed";
  const body = isPrefixed ? content.subarray(prefixBytes) : content;
  const declared = isPrefixed && content.length >= prefixBytes ? content.readUInt32BE(1) : Number(upload.length);
  const encoding = (isPrefixed && content[0] === 0 ? undefined : upload.encoding) ?? "identity";
  if (!/^(identity|none|(x-)?gzip|deflate|)$/i.test(encoding)) {
    throw new Refusal(415, `it is compressed with ${clip(encoding, 20)}; use gzip or none`, Buffer.alloc(0));
  }
  const isCompressed = isGzip(body) || /deflate/i.test(encoding);
  const refusal = (status: Refusal["status"], message: string): Refusal =>
    isCompressed
      ? new Refusal(status, message, inflateStart(body))
      : new Refusal(
          status,
          message,
          body,
          status === 400 && declared >= body.length ? declared - body.length : Infinity,
        );
  if (cut === "size" || declared > limits.bodyBytes) throw refusal(413, tooLarge);
  if (cut === "busy") throw refusal(503, "too many exports were arriving at once");
  if (cut === "broken" || (isPrefixed && declared !== body.length)) throw refusal(400, "its upload broke off");
  if (!isCompressed && /gzip/i.test(encoding)) throw new Refusal(400, "it is marked as gzip but is not", body, 0);
  try {
    return isCompressed ? unzipSync(body, { maxOutputLength: limits.bodyBytes }) : body;
  } catch (error) {
    if (error instanceof RangeError) throw refusal(413, tooLarge);
    throw refusal(400, `it cannot be decompressed (${messageOf(error)})`);
  }
}

/** Deflate packs about 1,000 bytes into one at most, so the shorter try stays within the limit. */
function inflateStart(body: Buffer): Buffer {
  for (const part of [body, body.subarray(0, limits.bodyBytes / 2048)]) {
    try {
      return unzipSync(part, { maxOutputLength: limits.bodyBytes, finishFlush: constants.Z_SYNC_FLUSH });
    } catch {}
  }
  return Buffer.alloc(0);
}
