import { isUtf8 } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";

/** Node reads a header's bytes as Latin-1, but most servers write UTF-8. */
export function responseHeaders({ headers }: IncomingMessage): Record<string, string> {
  const entries = Object.entries(headers).map(([name, value = ""]): [string, string] => {
    const text = typeof value === "string" ? value : value.join(", ");
    const bytes = Buffer.from(text, "latin1");
    return [name, isUtf8(bytes) ? bytes.toString() : text];
  });
  return Object.fromEntries(entries);
}

export function responseBody(response: IncomingMessage): AsyncIterable<Buffer> {
  const encoding = response.headers["content-encoding"]?.trim().toLowerCase() ?? "";
  return /^(br|(x-)?gzip|deflate)$/.test(encoding) ? inflated(response, encoding) : response;
}

async function* inflated(response: IncomingMessage, encoding: string): AsyncGenerator<Buffer> {
  const inflater = encoding === "br" ? createBrotliDecompress() : createUnzip();
  try {
    yield* pipeline(response, inflater, () => {});
  } catch (error) {
    // Servers name an encoding even where they send no body.
    if ((error as NodeJS.ErrnoException).code !== "Z_BUF_ERROR" || inflater.bytesWritten > 0) throw error;
  }
}

/** In the charset that the content type names, if that is a known one. */
export function decode(bytes: Buffer, contentType = ""): string {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1]).decode(bytes);
  } catch {
    return bytes.toString();
  }
}
