import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { messageOf } from "../base/errors.ts";
import { isObject, jsonOrText } from "../base/json.ts";
import { clip } from "../base/text.ts";
import { type Connection, openConnection } from "./connection.ts";
import { type Kind, type KubeObject, pathOf } from "./kinds.ts";
import type { ConnectOptions } from "./kubeconfig.ts";

export type Query = Record<string, string | undefined>;

export interface List<T> {
  metadata: { resourceVersion: string };
  items: T[];
}

interface Call {
  query?: Query;
  body?: unknown;
  headers?: Record<string, string>;
  timeoutMs?: number;
}

/** An answer outside 2xx. Any other error means that there was no answer. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** A frozen API server accepts a connection and then says nothing. */
const requestTimeoutMs = 15_000;
/** Above the largest object that the API server stores. A longer line is dropped. */
const maxLineLength = 8 * 1024 * 1024;

export function connect(options: ConnectOptions = {}): Api {
  return new Api(openConnection(options));
}

/** The Kubernetes API as plain JSON. Nothing here is retried. */
export class Api {
  readonly namespace: string;
  /** How far the API server's clock is ahead of ours, to the second, as of its last answer. */
  clockOffsetMs = 0;
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.namespace = connection.namespace;
  }

  async get<T = KubeObject>(kind: Kind, namespace: string, name: string): Promise<T | undefined> {
    try {
      return await this.call<T>("GET", pathOf(kind, namespace, name));
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  list<T = KubeObject>(kind: Kind, namespace: string | undefined, query?: Query): Promise<List<T>> {
    return this.call("GET", pathOf(kind, namespace), { query });
  }

  create<T = KubeObject>(kind: Kind, namespace: string, object: object): Promise<T> {
    const body = { apiVersion: kind.apiVersion, kind: kind.kind, ...object };
    return this.call("POST", pathOf(kind, namespace), { body });
  }

  /** An array is a JSON Patch, and an object a merge patch. */
  patch<T = KubeObject>(kind: Kind, namespace: string, name: string, patch: object): Promise<T> {
    const headers = { "content-type": `application/${Array.isArray(patch) ? "json" : "merge"}-patch+json` };
    return this.call("PATCH", pathOf(kind, namespace, name), { body: patch, headers });
  }

  /** Its dependents go too. An object that has already gone is no error. */
  async delete(kind: Kind, namespace: string, name: string, uid?: string): Promise<void> {
    const body = { propagationPolicy: "Background", preconditions: { uid } };
    try {
      await this.call("DELETE", pathOf(kind, namespace, name), { body });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  async call<T>(method: string, path: string, call: Call = {}): Promise<T> {
    const response = await this.#open(method, path, call, AbortSignal.timeout(call.timeoutMs ?? requestTimeoutMs));
    return JSON.parse(await text(response)) as T;
  }

  /** The whole lines of a watch or a log, as they come. */
  async *lines(path: string, query: Query, signal: AbortSignal, headers?: Call["headers"]): AsyncGenerator<string> {
    const response = await this.#open("GET", path, { query, headers }, signal);
    let partial = "";
    let dropping = false;
    for await (const chunk of response.setEncoding("utf8")) {
      const parts = (chunk as string).split("\n");
      const rest = parts.pop() ?? "";
      for (const part of parts) {
        if (!dropping) yield partial + part;
        [partial, dropping] = ["", false];
      }
      partial += rest;
      if (partial.length > maxLineLength) [partial, dropping] = ["", true];
    }
  }

  async #open(method: string, path: string, call: Call, signal: AbortSignal): Promise<IncomingMessage> {
    const given = Object.entries(call.query ?? {}).filter((entry): entry is [string, string] => entry[1] !== undefined);
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    const content = body && { "content-type": "application/json", "content-length": `${Buffer.byteLength(body)}` };
    const headers = { accept: "application/json, */*", ...content, ...call.headers };
    const target = given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
    const response = await this.#connection.open({ method, path: target, headers, body, signal }).catch((error) => {
      const why = signal.reason?.name === "TimeoutError" ? "it did not answer in time" : messageOf(error);
      throw new Error(`cannot reach the API server at ${this.#connection.server}: ${why}`, { cause: error });
    });
    this.clockOffsetMs = Date.parse(response.headers.date ?? "") - Date.now() || 0;
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    throw new ApiError(status, explanation(await text(response)) || `${method} ${path} answered ${status}`);
  }
}

function explanation(body: string): string {
  const status = jsonOrText(body);
  return isObject(status) ? String(status.message ?? "") : clip(body.trim());
}
