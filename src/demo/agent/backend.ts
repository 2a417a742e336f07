import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { formatDuration } from "../../base/duration.ts";

export interface Request {
  method: "GET" | "POST" | "PUT" | "PATCH";
  path: string;
  body?: unknown;
  headers?: Record<string, string>;
  timeoutMs: number;
}

/** Sends one request, once, and gives the JSON that came back. */
export type Send = (request: Request) => Promise<unknown>;

export class TimeoutError extends Error {
  override name = "TimeoutError";
}

/** Not fetch, which costs several times the CPU: the sample shares its machine with whatever is measuring it. */
export function backend(url: string, key: string): Send {
  const client = url.startsWith("https:") ? https : http;
  return async ({ method, path, body, headers: extra, timeoutMs }) => {
    const signal = AbortSignal.timeout(timeoutMs);
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json", ...extra };
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        client
          .request(`${url}${path}`, { method, headers, signal }, resolve)
          .on("error", reject)
          .end(JSON.stringify(body));
      });
      const [status, answer] = [response.statusCode ?? 0, await text(response)];
      if (status >= 300) throw new Error(`${method} ${path} answered ${status}: ${answer.slice(0, 200)}`);
      return JSON.parse(answer);
    } catch (error) {
      throw signal.aborted ? new TimeoutError(`${method} ${path} timed out after ${formatDuration(timeoutMs)}`) : error;
    }
  };
}
