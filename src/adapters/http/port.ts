export interface HttpRequest {
  method: string;
  url: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** The name of one of the suite's `auth` entries. */
  auth?: string;
  /** For the whole exchange, body included. */
  timeoutMs: number;
  /** Of the body, after decompression. The default is 8 MiB. */
  maxBytes?: number;
  /** Keeps `read` off the connections that are open already. */
  newConnection?: boolean;
  /** The longest `Retry-After` that `read` waits for. The default is 10 s. */
  maxPauseMs?: number;
  signal?: AbortSignal;
}

export interface HttpHead {
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string>;
}

export type HttpResponse = HttpHead & { text: string };

/** Read `body` to its end or break out of it; either frees the connection. */
export type HttpStream = HttpHead & { body: AsyncIterable<Uint8Array> };

/** No method follows a redirect or throws for a status. They throw `HttpError`, or the signal's reason. */
export interface Http {
  /** Sends once, on a new connection. */
  open(request: HttpRequest): Promise<HttpStream>;
  /** As `open`, and reads the body. */
  send(request: HttpRequest): Promise<HttpResponse>;
  /** For requests that change nothing: reuses connections, and tries again after a broken one, a 429 or a 5xx. */
  read(request: HttpRequest, beforeEachTry?: () => Promise<void>): Promise<HttpResponse>;
}

/** `unsent`: provably nothing reached the server. After any other kind, the server may have acted. */
export type HttpFailure = "unsent" | "timeout" | "broken" | "too-large";

/** Its message reads on from the name of whoever was called: "the agent " + "did not answer within 3 s". */
export class HttpError extends Error {
  override name = "HttpError";
  readonly kind: HttpFailure;

  constructor(kind: HttpFailure, message: string) {
    super(message);
    this.kind = kind;
  }
}
