import { Attempt } from "./attempt.ts";
import { HttpError } from "./error.ts";
import { requestHeaders, responseBody, responseHeaders } from "./message.ts";
import type { HttpRequest, HttpResponse, HttpStream } from "./port.ts";
import type { Route } from "./routes.ts";

export const defaultMaxBytes = 8 * 1024 * 1024;

/** One request and its answer: no retry, no redirect. */
export async function exchange(
  request: HttpRequest,
  { agent, proxy }: Route,
  closed: AbortSignal,
): Promise<HttpStream> {
  const { timeoutMs, maxBytes = defaultMaxBytes } = request;
  const signals = request.signal ? [request.signal, closed] : [closed];
  for (const signal of signals) signal.throwIfAborted();
  const stop = new AbortController();
  const url = new URL(request.url);
  const attempt = new Attempt(url, proxy, stop);
  const onAbort = (): void => stop.abort(signals.find((signal) => signal.aborted)?.reason);
  const timer = setTimeout(() => stop.abort(attempt.timeout(timeoutMs)), timeoutMs).unref();
  for (const signal of signals) signal.addEventListener("abort", onAbort);
  const release = (): void => {
    clearTimeout(timer);
    for (const signal of signals) signal.removeEventListener("abort", onAbort);
  };
  const explain = (error: unknown): unknown => (stop.signal.aborted ? stop.signal.reason : attempt.failure(error));

  async function* limited(body: AsyncIterable<Buffer>): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    try {
      for await (const chunk of body) {
        bytes += chunk.length;
        if (bytes > maxBytes) throw new HttpError("too-large", `sent more than the limit of ${showSize(maxBytes)}`);
        yield chunk;
      }
      // A body that only the closing of its connection ends looks whole when we are the ones who closed it.
      stop.signal.throwIfAborted();
    } catch (error) {
      throw explain(error);
    } finally {
      release();
    }
  }

  try {
    const { method } = request;
    const response = await attempt.send({ method, headers: requestHeaders(request, url), agent }, request.body);
    const status = response.statusCode ?? 0;
    // An abort before the body is read would otherwise be an unhandled error; the reader still gets it.
    response.on("error", () => {});
    if (proxy && status === 407) stop.abort(attempt.proxyRefusal(407));
    stop.signal.throwIfAborted();
    return { status, headers: responseHeaders(response), body: limited(responseBody(response)) };
  } catch (error) {
    release();
    throw explain(error);
  }
}

function showSize(bytes: number): string {
  return bytes % 2 ** 20 === 0 ? `${bytes / 2 ** 20} MiB` : `${bytes} bytes`;
}

export async function readAll({ body, ...head }: HttpStream): Promise<HttpResponse> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return { ...head, text: decode(Buffer.concat(chunks), head.headers["content-type"]) };
}

function decode(bytes: Buffer, contentType = ""): string {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1]).decode(bytes);
  } catch {
    return bytes.toString();
  }
}
