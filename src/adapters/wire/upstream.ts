import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import type { Readable } from "node:stream";
import { messageOf } from "../../base/errors.ts";
import { HttpError } from "../http/error.ts";
import type { Routes } from "../http/routes.ts";
import {
  endToEnd,
  type HeaderList,
  header,
  type Incoming,
  maxBodyBytes,
  type Outcome,
  ownAnswer,
  without,
} from "./message.ts";

const silenceMs = 120_000;

/** Reads to the end, or until the limit is passed; the stream is then left paused. */
export function readUpTo(stream: Readable, limit: number): Promise<{ bytes: Buffer; whole: boolean }> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= limit) return;
      stream.pause().off("data", onData);
      resolve({ bytes: Buffer.concat(chunks), whole: false });
    };
    stream.on("error", reject).on("data", onData);
    stream.once("end", () => resolve({ bytes: Buffer.concat(chunks), whole: true }));
  });
}

function headersFor(request: Incoming, upstream: URL): HeaderList {
  const headers: HeaderList = [["Host", upstream.host], ...without(request.headers, /^host$/i)];
  if (header(headers, "content-length") === undefined && (request.bytes.length > 0 || request.write)) {
    headers.push(["Content-Length", String(request.bytes.length)]);
  }
  if (upstream.username && header(headers, "authorization") === undefined) {
    const credentials = decodeURIComponent(`${upstream.username}:${upstream.password}`);
    headers.push(["Authorization", `Basic ${Buffer.from(credentials).toString("base64")}`]);
  }
  return headers;
}

/**
 * Sends a request on as it came, once and on a new connection, and hears the dependency out even if the agent has hung
 * up. The suite's client is not used, because it adds headers, joins repeated ones and decompresses.
 */
export async function forward(request: Incoming, upstream: URL, routes: Routes, recording: boolean): Promise<Outcome> {
  let connected = false;
  try {
    const outgoing = (upstream.protocol === "https:" ? httpsRequest : httpRequest)(new URL(upstream.origin), {
      method: request.method,
      path: upstream.pathname.replace(/\/$/, "") + request.url,
      agent: (await routes.to(upstream, false)).agent,
    });
    const headers = headersFor(request, upstream);
    for (const [name] of headers) outgoing.removeHeader(name);
    for (const [name, value] of headers) outgoing.appendHeader(name, value);
    outgoing.once("socket", () => {
      connected = true;
    });
    outgoing
      .on("error", () => {})
      .setTimeout(silenceMs, () => outgoing.destroy(new HttpError("timeout", "fell silent")));
    const [response] = (await once(outgoing.end(request.bytes), "response")) as [IncomingMessage];
    const head = { status: response.statusCode ?? 502, headers: endToEnd(response.rawHeaders) };
    const isStream = /event-stream/.test(response.headers["content-type"] ?? "");
    if (isStream && (!recording || request.method === "GET")) {
      return { ...head, body: Buffer.alloc(0), rest: response.on("error", () => {}) };
    }
    const { bytes, whole } = await readUpTo(response, maxBodyBytes);
    return { ...head, body: bytes, rest: whole ? undefined : response };
  } catch (error) {
    const unsent = !connected || /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test((error as NodeJS.ErrnoException).code ?? "");
    return unsent ? ownAnswer(502, `${request.dependency} was not reached: ${messageOf(error)}`) : undefined;
  }
}
