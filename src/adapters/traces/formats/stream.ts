import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { parseChunked } from "@discoveryjs/json-ext";
import protobuf from "protobufjs/minimal.js";
import { encodingOf, isGzip } from "../../../base/encoding.ts";
import { isObject } from "../../../base/json.ts";
import { formatSize } from "../../../base/text.ts";
import { isReport } from "../../../reports/recognise.ts";
import { parseDocument } from "../bounded-json.ts";
import { limits } from "../limits.ts";
import { decodeProtobuf } from "../otlp/protobuf.ts";
import { TraceDataError } from "../span.ts";
import { readDocument, type TraceDocument } from "./document.ts";
import { decodeSaved, isProtobuf } from "./saved.ts";

export interface PieceSink {
  take(piece: TraceDocument): void;
  /** One line could not be read, and the rest still can. */
  skip(problem: string, line: number): void;
}

type Chunks = AsyncIterable<Buffer>;

/** Anything up to this size is read whole, as `trace show` reads it. */
const headBytes = 4 * 2 ** 20;
const lineFeed = 0x0a;
const tooLarge = (what: string): TraceDataError =>
  new TraceDataError(`${what} is larger than ${formatSize(limits.bodyBytes)}`);

/** Hands over a saved file of any size piece by piece. It throws where the rest cannot be read. */
export async function streamSaved(input: Chunks, sink: PieceSink): Promise<void> {
  let { head, isWhole, chunks } = await peek(input);
  if (isGzip(head)) {
    ({ head, isWhole, chunks } = await peek(pipeline(Readable.from(chunks), createGunzip(), () => {})));
  }
  if (isProtobuf(head)) return readProtobuf(chunks, sink);
  const encoding = encodingOf(head);
  const start = new TextDecoder(encoding).decode(head);
  if (holdsNoSpan(start, isWhole)) return;
  const texts = textOf(chunks, encoding);
  // A collector writes one export a line. No one document has a line that starts so after a line that ends so.
  if (/\}\s*\n\{"/.test(start)) return readLines(encoding === "utf-8" ? chunks : bytesOf(texts), sink);
  return isWhole ? sink.take(decodeSaved(head)) : readLarge(texts, sink);
}

/** Signs of spans in a format that we do not know: a byte that no text has, an id, a span's field, or JSON cut short. */
const spanSign =
  /[^\P{Cc}\t\r\n\f]|[\da-f]{16}|[\da-f]{4}-[\da-f]{12}|(span|trace)s?_?(id)?["']\s*:|(span|trace)[_.]?id\b|tool_?call|^\s*\{\s*"[^}]*$/iu;

/** An empty file, one of our reports, or text such as a README. */
function holdsNoSpan(start: string, isWhole: boolean): boolean {
  // A long report of events is known by its first line.
  if (!isWhole) return isReport(start.slice(0, 1000));
  return !spanSign.test(start) || isReport(start);
}

/** The head reaches past the end of the first line, unless that is beyond the limit. */
async function peek(input: Chunks): Promise<{ head: Buffer; isWhole: boolean; chunks: Chunks }> {
  const rest = (async function* (): AsyncGenerator<Buffer> {
    yield* input;
  })();
  const read: Buffer[] = [];
  let [size, enough, isWhole] = [0, limits.bodyBytes, false];
  while (size < enough && !isWhole) {
    const { done, value = Buffer.alloc(0) } = await rest.next();
    isWhole = done === true;
    read.push(value);
    size += value.length;
    if (value.includes(lineFeed)) enough = Math.min(enough, Math.max(headBytes, size + 10));
  }
  async function* chunks(): Chunks {
    yield* read.splice(0);
    yield* rest;
  }
  return { head: Buffer.concat(read), isWhole: isWhole && size < headBytes, chunks: chunks() };
}

async function* textOf(chunks: Chunks, encoding: string): AsyncIterable<string> {
  const decoder = new TextDecoder(encoding);
  for await (const chunk of chunks) yield decoder.decode(chunk, { stream: true });
}

async function* bytesOf(texts: AsyncIterable<string>): Chunks {
  for await (const text of texts) yield Buffer.from(text);
}

/** The input, cut after each line feed. It ends with one. */
async function* linePartsOf(chunks: Chunks): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    for (let from = 0, end = 0; from < chunk.length; from = end) {
      end = chunk.indexOf(lineFeed, from) + 1 || chunk.length;
      yield chunk.subarray(from, end);
    }
  }
  yield Buffer.of(lineFeed);
}

/** A collector's batch of spans with prompts may be too long a line to hold, and is then read piece by piece. */
async function readLines(chunks: Chunks, sink: PieceSink): Promise<void> {
  const parts = linePartsOf(chunks);
  const held: Buffer[] = [];
  let [number, size, hasEnded] = [0, 0, false];
  const hold = (part: Buffer): void => {
    held.push(part);
    size += part.length;
    hasEnded = part.at(-1) === lineFeed;
  };
  async function* restOfLine(): Chunks {
    while (held.length > 0 || !hasEnded) {
      if (held.length === 0) hold((await parts.next()).value);
      yield* held.splice(0);
    }
  }
  for await (const part of parts) {
    hold(part);
    if (!hasEnded && size <= limits.bodyBytes) continue;
    number++;
    try {
      const line = size > limits.bodyBytes ? undefined : (held.length === 1 ? part : Buffer.concat(held)).toString();
      if (line === undefined) await readLarge(textOf(restOfLine(), "utf-8"), sink);
      else if (line.trim() !== "") sink.take(readDocument(parseDocument(line)));
    } catch (error) {
      if (!(error instanceof TraceDataError)) throw error;
      sink.skip(error.message, number);
      for await (const _ of restOfLine());
    }
    size = held.length = 0;
  }
}

/** An export is a list of resources, each a tag, a length and that many bytes, so it can be cut between any two. */
async function readProtobuf(chunks: Chunks, sink: PieceSink): Promise<void> {
  let rest = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    let end = 0;
    while (end + 10 < rest.length) {
      const reader = protobuf.Reader.create(rest.subarray(end + 1));
      const next = end + 1 + reader.uint32() + reader.pos;
      if (next > rest.length) break;
      end = next;
    }
    sink.take({ spans: decodeProtobuf(rest.subarray(0, end)), partial: false });
    rest = rest.subarray(end);
    if (rest.length > limits.bodyBytes) throw tooLarge("one resource's part of it");
  }
  sink.take({ spans: decodeProtobuf(rest), partial: false });
}

async function readLarge(texts: AsyncIterable<string>, sink: PieceSink): Promise<void> {
  let held = 0;
  const take = (document: unknown): void => {
    held = 0;
    sink.take(readDocument(document));
  };
  let taken: unknown;
  let isOpen = false;
  await parseChunked(texts, {
    mode: "jsonl",
    onRootValue(root): void {
      taken = root;
      take(root);
    },
    onChunk(parsed, _chunk, pending, { currentRootValue: root }): void {
      held += parsed;
      isOpen = root !== taken;
      const finished = isOpen && cutFinished(root);
      if (finished) take(finished);
      if (held + (pending?.length ?? 0) > limits.bodyBytes) throw tooLarge("one item of it");
    },
  }).catch((error: unknown) => {
    // The parser's own message quotes the text, which may be somebody's conversation.
    const place = error instanceof SyntaxError && (/position \d+/.exec(error.message)?.[0] ?? "its end");
    throw place ? new TraceDataError(`it is not valid JSON (at ${place})`) : error;
  });
  if (isOpen) throw new TraceDataError("it is not valid JSON (at its end)");
}

/** The lists of spans, and all that holds them. Jaeger's `spans` need the `processes` after them, so they stay whole. */
function holdsSpans(parent: Record<string, unknown>, key: string): boolean {
  if (/^(scope_?spans|instrumentation_?library_?spans)$/i.test(key)) return "resource" in parent;
  if (key === "spans") return !("traceID" in parent);
  return /^(resource_?spans|batches|result|trace|data)$/i.test(key);
}

/** Takes the items that are complete out of a document that is still being parsed, as a document of the same shape. */
function cutFinished(node: unknown): unknown {
  if (Array.isArray(node)) {
    const finished = [...node.splice(0, node.length - 1), cutFinished(node[0])].filter((item) => item !== undefined);
    return finished.length > 0 ? finished : undefined;
  }
  if (!isObject(node)) return undefined;
  const key = Object.keys(node).at(-1) ?? "";
  const finished = holdsSpans(node, key) ? cutFinished(node[key]) : undefined;
  return finished && { ...node, [key]: finished };
}
