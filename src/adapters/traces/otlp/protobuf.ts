import protobuf from "protobufjs/minimal.js";
import { messageOf } from "../../../base/errors.ts";
import { type Attributes, type Span, type SpanEvent, type SpanLink, TraceDataError, type Wanted } from "../span.ts";
import {
  checkCount,
  checkDepth,
  integerOf,
  linkTo,
  newSpan,
  setAttribute,
  setRelations,
  spanIdBytes,
  traceIdBytes,
  traceIdOf,
} from "./fields.ts";

type Reader = protobuf.Reader;
/** By tag, which is a field's number times 8 plus its wire type. */
type Fields = Record<number, (reader: Reader) => unknown>;

const varint = (field: number): number => field * 8;
const fixed64 = (field: number): number => field * 8 + 1;
const fixed32 = (field: number): number => field * 8 + 5;
const sized = (field: number): number => field * 8 + 2;

/** Reads an ExportTraceServiceRequest. Of an unwanted span, only the trace id and links are looked at. */
export function decodeProtobuf(body: Buffer, wanted: Wanted = () => true): Span[] {
  try {
    const decoder = new Decoder(wanted);
    read(body, { [sized(1)]: (reader) => decoder.resourceSpans(bytes(reader)) });
    return decoder.spans;
  } catch (error) {
    throw error instanceof TraceDataError ? error : new TraceDataError(`it is not OTLP protobuf (${messageOf(error)})`);
  }
}

/** The body of a refusal: a google.rpc.Status with only its message. */
export function encodeStatus(message: string): Uint8Array {
  return protobuf.Writer.create().uint32(sized(2)).string(message).finish();
}

/** The answer to an export of which some spans were not valid: an ExportTraceServiceResponse with its `partial_success`. */
export function encodePartialSuccess({ rejectedSpans, errorMessage }: PartialSuccess): Uint8Array {
  const writer = protobuf.Writer.create().uint32(sized(1)).fork();
  return writer.uint32(varint(1)).uint32(rejectedSpans).uint32(sized(2)).string(errorMessage).ldelim().finish();
}

export interface PartialSuccess {
  rejectedSpans: number;
  errorMessage: string;
}

function read(message: Buffer, fields: Fields): void {
  const reader = protobuf.Reader.create(message);
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag < 8) throw new Error("a field has the number 0");
    const field = fields[tag];
    if (field) field(reader);
    else reader.skipType(tag & 7);
  }
}

function bytes(reader: Reader): Buffer {
  const { buffer, byteOffset, length } = reader.bytes();
  return Buffer.from(buffer, byteOffset, length);
}

const text = (reader: Reader): string => bytes(reader).toString();
const timeMs = (reader: Reader): number => (reader.fixed32() + reader.fixed32() * 2 ** 32) / 1e6;

/** As hex. One of another size becomes what no id can be taken for. */
function id(reader: Reader, size: number): string {
  const value = bytes(reader);
  return value.length > 0 && value.length !== size ? "?" : value.toString("hex");
}

class Decoder {
  readonly spans: Span[] = [];
  readonly #wanted: Wanted;
  #values = 0;

  constructor(wanted: Wanted) {
    this.#wanted = wanted;
  }

  resourceSpans(message: Buffer): void {
    const resource: Attributes = {};
    const before = this.spans.length;
    const inScope: Fields = { [sized(2)]: (reader) => this.#span(bytes(reader), resource) };
    const scope = (reader: Reader): void => read(bytes(reader), inScope);
    // 1000 is instrumentationLibrarySpans, which old senders use.
    read(message, { [sized(2)]: scope, [sized(1000)]: scope });
    if (this.spans.length === before) return;
    read(message, { [sized(1)]: (outer) => read(bytes(outer), { [sized(1)]: (pair) => this.#pair(pair, resource) }) });
  }

  #count(values: number): void {
    this.#values += values;
    checkCount(this.#values);
  }

  #span(message: Buffer, resource: Attributes): void {
    let [trace, spanId, parentId, flags, kind] = ["", "", "", 0, 0];
    const links: SpanLink[] = [];
    this.#readsWhole(message, {
      [sized(1)]: (reader) => (trace = id(reader, traceIdBytes)),
      [sized(2)]: (reader) => (spanId = id(reader, spanIdBytes)),
      [sized(4)]: (reader) => (parentId = id(reader, spanIdBytes)),
      [varint(6)]: (reader) => (kind = reader.uint32()),
      [sized(13)]: (reader) => links.push(...this.#link(bytes(reader))),
      [fixed32(16)]: (reader) => (flags = reader.fixed32()),
    });
    const traceId = traceIdOf(trace, message);
    if (!this.#wanted(traceId, links)) return;
    this.#count(10);
    const span = newSpan(traceId, spanId, parentId, message);
    span.resource = resource;
    const isWhole = this.#readsWhole(message, {
      [sized(5)]: (reader) => (span.name = text(reader)),
      [fixed64(7)]: (reader) => (span.startMs = timeMs(reader)),
      [fixed64(8)]: (reader) => (span.endMs = timeMs(reader)),
      [sized(9)]: (reader) => this.#pair(reader, span.attributes),
      [varint(10)]: (reader) => (span.dropped = reader.uint32()),
      [sized(11)]: (reader) => span.events.push(this.#event(bytes(reader))),
      [sized(15)]: (status) =>
        read(bytes(status), {
          [sized(2)]: (reader) => (span.statusMessage = text(reader)),
          [varint(3)]: (reader) => (span.status = (["unset", "ok", "error"] as const)[reader.uint32()] ?? "unset"),
        }),
    });
    if (!isWhole) Object.assign(span, { damaged: true, dropped: span.dropped + 1 });
    this.spans.push(setRelations(span, links, flags, kind === 2));
  }

  /** A fault within a span costs that span alone. The limit on values is the whole export's. */
  #readsWhole(message: Buffer, fields: Fields): boolean {
    try {
      read(message, fields);
      return true;
    } catch {
      this.#count(10);
      return false;
    }
  }

  #link(message: Buffer): SpanLink[] {
    this.#count(1);
    let [traceId, spanId] = ["", ""];
    read(message, {
      [sized(1)]: (reader) => (traceId = bytes(reader).toString("hex")),
      [sized(2)]: (reader) => (spanId = bytes(reader).toString("hex")),
    });
    return linkTo(traceId, spanId);
  }

  #event(message: Buffer): SpanEvent {
    this.#count(2);
    const event: SpanEvent = { name: "", atMs: 0, attributes: {} };
    read(message, {
      [fixed64(1)]: (reader) => (event.atMs = timeMs(reader)),
      [sized(2)]: (reader) => (event.name = text(reader)),
      [sized(3)]: (reader) => this.#pair(reader, event.attributes),
    });
    return event;
  }

  #pair(outer: Reader, into: Attributes, depth = 0): void {
    this.#count(1);
    let key = "";
    let value: unknown = null;
    read(bytes(outer), {
      [sized(1)]: (reader) => (key = text(reader)),
      [sized(2)]: (reader) => (value = this.#value(bytes(reader), depth)),
    });
    setAttribute(into, key, value);
  }

  #value(message: Buffer, depth: number): unknown {
    checkDepth(depth);
    let value: unknown = null;
    read(message, {
      [sized(1)]: (reader) => (value = text(reader)),
      [varint(2)]: (reader) => (value = reader.bool()),
      [varint(3)]: (reader) => {
        const { low, high } = reader.int64();
        value = integerOf(String((BigInt(high) << 32n) | BigInt(low >>> 0)));
      },
      [fixed64(4)]: (reader) => (value = reader.double()),
      [sized(5)]: (list) => {
        const items: unknown[] = [];
        const item = (reader: Reader): void => {
          this.#count(1);
          items.push(this.#value(bytes(reader), depth + 1));
        };
        read(bytes(list), { [sized(1)]: item });
        value = items;
      },
      [sized(6)]: (map) => {
        const pairs: Attributes = {};
        read(bytes(map), { [sized(1)]: (reader) => this.#pair(reader, pairs, depth + 1) });
        value = pairs;
      },
      [sized(7)]: (reader) => (value = text(reader)),
    });
    return value;
  }
}
