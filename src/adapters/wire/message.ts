import type { Readable } from "node:stream";
import { clip } from "../../base/text.ts";

export const maxBodyBytes = 8 * 1024 * 1024;

/** What a request asks for, apart from how it was sent. */
export interface RequestContent {
  method: string;
  /** With its query. A path for the agent's requests, and a whole URL for the suite's own. */
  url: string;
  /** Parsed if it is JSON or a form, text if it is text, and otherwise a digest. */
  body?: unknown;
  /** Milliseconds since 1970. */
  at: number;
}

export type HeaderList = [name: string, value: string][];

/** A request that came to the proxy. */
export interface Incoming extends RequestContent {
  dependency: string;
  headers: HeaderList;
  bytes: Buffer;
  write: boolean;
  key?: string;
  traceId?: string;
  parentSpanId?: string;
}

export interface Answer {
  status: number;
  headers: HeaderList;
  body: Buffer;
  /** What follows `body`, for a stream or a reply that is too large to hold. */
  rest?: Readable;
  /** The proxy made it up, and the dependency got nothing. */
  own?: boolean;
}

/** Undefined stands for a connection that closed with no answer. */
export type Outcome = Answer | undefined;

/** Where answers come from: the dependency, or a recording of it. It never throws. */
export type Source = (request: Incoming) => Promise<Outcome>;

export function header(headers: HeaderList, name: string): string | undefined {
  return headers.find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

export function without(headers: HeaderList, names: RegExp): HeaderList {
  return headers.filter(([name]) => !names.test(name));
}

const hopByHop = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/i;

/** Node's flat list of raw headers, less those that belong to one connection. */
export function endToEnd(raw: readonly string[]): HeaderList {
  return without(
    raw.flatMap((name, index): HeaderList => (index % 2 ? [] : [[name, raw[index + 1] ?? ""]])),
    hopByHop,
  );
}

export function pathOf(url: string): string {
  return url.split("?", 1)[0] ?? "";
}

export function describeRequest({ dependency, method, url }: Incoming): string {
  return `${method} ${clip(pathOf(url))} to ${dependency}`;
}

export function queryOf(url: string): URLSearchParams {
  return new URLSearchParams(url.slice(pathOf(url).length));
}

export function ownAnswer(status: number, message: string): Answer {
  const body = Buffer.from(JSON.stringify({ error: { type: "smokegate_proxy", message } }));
  return { status, headers: [["content-type", "application/json"]], body, own: true };
}

/** The same answer with other bytes, which are not compressed. */
export function withBody({ status, headers, rest }: Answer, body: Buffer): Answer {
  rest?.destroy();
  return { status, headers: without(headers, /^(content-(length|encoding|md5|digest)|etag)$/i), body };
}
