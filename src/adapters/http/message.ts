import { isUtf8 } from "node:buffer";
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { unescape as decodeLeniently } from "node:querystring";
import { pipeline } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { version } from "../../base/version.ts";
import type { HttpRequest } from "./port.ts";

export function requestHeaders({ headers, body }: HttpRequest, { username, password }: URL): OutgoingHttpHeaders {
  const login = (username || password) && Buffer.from(decodeLeniently(`${username}:${password}`)).toString("base64");
  return {
    accept: "application/json, text/plain, */*",
    "accept-encoding": "gzip, br",
    "user-agent": `smokegate/${version}`,
    ...headers,
    ...(login && { authorization: `Basic ${login}` }),
    // Node would give a DELETE's body no length.
    ...(body !== undefined && { "content-length": Buffer.byteLength(body) }),
  };
}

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
