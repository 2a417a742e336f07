import { setMaxListeners } from "node:events";
import pRetry from "p-retry";
import type { AuthConfig } from "../../api/suite/request.ts";
import { clip } from "../../base/text.ts";
import { pause, unlessAborted } from "../../base/time.ts";
import { describeAnswer } from "./answer.ts";
import { exchange, readAll } from "./exchange.ts";
import { tokenSource } from "./oauth.ts";
import type { Http, HttpRequest, HttpResponse, HttpStream } from "./port.ts";
import { HttpError } from "./port.ts";
import { Routes } from "./routes.ts";

export interface HttpOptions {
  /** With variables expanded. */
  auth?: Readonly<Record<string, AuthConfig>>;
  ca?: string;
  /** Told of every credential before it is sent. */
  onSecret?: (value: string) => void;
}

export interface HttpClient extends Http {
  /** Waits until the URL's host accepts a connection, and sends nothing. */
  reach(url: string, patienceMs: number, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

const readRetries = { retries: 3, minTimeout: 100, factor: 4, maxTimeout: 1000 };
const maxRetryAfterMs = 10_000;
const credentialHeader = /auth|token|secret|cookie|session(?!-id)|password|signature|(?<!idempotency)[-_]key|apikey/i;

export function createHttp({ auth = {}, ca, onSecret }: HttpOptions = {}): HttpClient {
  const closing = new AbortController();
  const closed = closing.signal;
  setMaxListeners(0, closed);
  const routes = new Routes(ca, closed);
  const tokens = new Map(Object.entries(auth).map(([name, { oauth2 }]) => [name, tokenSource(oauth2, read)]));

  async function start(request: HttpRequest, keepAlive: boolean): Promise<HttpStream> {
    const url = parseUrl(request.url);
    const headers = Object.fromEntries(
      Object.entries(request.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
    );
    if (request.auth !== undefined) {
      const token = tokens.get(request.auth);
      if (!token) throw new HttpError("unsent", `was not called: there is no auth named ${request.auth}`);
      request.signal?.throwIfAborted();
      // Only the wait is given up: other requests may share the fetch.
      headers.authorization = `Bearer ${await unlessAborted(token(), request.signal)}`;
    }
    if (url.password) onSecret?.(url.password);
    for (const [name, value] of Object.entries(headers)) {
      if (credentialHeader.test(name)) onSecret?.(value.trim().replace(/^(bearer|basic|token) +/i, ""));
      headers[name] = headerValue(name, value);
    }
    return exchange({ ...request, headers }, await routes.to(url, keepAlive), closed);
  }

  async function read(request: HttpRequest, beforeEachTry?: () => Promise<void>): Promise<HttpResponse> {
    const signal = request.signal ? AbortSignal.any([request.signal, closed]) : closed;
    const once = async (attempt: number): Promise<HttpResponse> => {
      await beforeEachTry?.();
      // A kept connection may lead to the very replica that has just failed.
      const response = await readAll(await start(request, attempt === 1 && !request.newConnection));
      if ((response.status !== 429 && response.status < 500) || attempt > readRetries.retries) return response;
      await pause(Math.min(askedPauseMs(response), request.maxPauseMs ?? maxRetryAfterMs), signal);
      throw new HttpError("broken", describeAnswer(response));
    };
    return pRetry(once, {
      ...readRetries,
      signal,
      shouldRetry: ({ error }) => error instanceof HttpError && error.kind === "broken",
    }).catch((error: unknown) => {
      signal.throwIfAborted();
      throw error;
    });
  }

  return {
    // A reused connection can be closed just as a request is written, and then nobody knows whether it arrived.
    open: (request) => start(request, false),
    send: async (request) => readAll(await start(request, false)),
    read,
    reach: async (url, patienceMs, signal) => routes.reach(parseUrl(url), patienceMs, signal),
    close(): Promise<void> {
      closing.abort(new HttpError("timeout", "had not answered when the run ended"));
      return routes.close();
    },
  };
}

/** A 429 that names no time is given a second, the shortest span that services count requests over. */
function askedPauseMs({ status, headers }: HttpResponse): number {
  const asked = headers["retry-after"] ?? (status === 429 ? "1" : "");
  return (/^[\d.]*$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now()) || 0;
}

function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new HttpError("unsent", `was not called: "${clip(text)}" is not an http or https URL`);
}

function headerValue(name: string, value: string): string {
  const trimmed = value.trim();
  if (/[^\P{Cc}\t]/u.test(trimmed) || !/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
    throw new HttpError("unsent", `was not called: its header ${name} holds a character that no header may`);
  }
  return Buffer.from(trimmed).toString("latin1");
}
