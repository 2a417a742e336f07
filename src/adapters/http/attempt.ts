import { type ClientRequest, request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { request as httpsRequest } from "node:https";
import { formatDuration } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { requestPatienceMs, unreached } from "./connect.ts";
import { HttpError } from "./error.ts";
import { hostOf, portOf } from "./proxy.ts";

/** Follows one request on its way, so that a failure can say whether anything was sent. */
export class Attempt {
  readonly #url: URL;
  readonly #proxy: string | undefined;
  readonly #stop: AbortController;
  #stage: "connecting" | "handshake" | "sent" = "connecting";
  #lastCode: string | undefined;

  constructor(url: URL, proxy: string | undefined, stop: AbortController) {
    this.#url = url;
    this.#proxy = proxy;
    this.#stop = stop;
  }

  /** Gives the answer as soon as its head has come. */
  send(options: RequestOptions, body: string | Uint8Array | undefined): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const request = this.#request(options).on("error", reject).once("response", resolve);
      const { signal } = this.#stop;
      // A request that still waits for a proxy's tunnel gives no error when it is destroyed.
      signal.addEventListener("abort", () => {
        request.destroy();
        reject(signal.reason);
      });
      request.end(body === undefined ? undefined : Buffer.from(body));
    });
  }

  #request(options: RequestOptions): ClientRequest {
    const secure = this.#url.protocol === "https:";
    const onFailure = (code: string | undefined): void => {
      this.#lastCode = code;
    };
    const patient = { ...options, patience: { patienceMs: requestPatienceMs, signal: this.#stop.signal, onFailure } };
    const { protocol, port, pathname, search } = this.#url;
    const address = { protocol, hostname: hostOf(this.#url), port, path: pathname + search };
    const request = (secure ? httpsRequest : httpRequest)({ ...address, ...patient });
    request.once("socket", (socket) => {
      this.#stage = secure && !request.reusedSocket ? "handshake" : "sent";
      if (this.#stage === "sent") return;
      socket.once("secureConnect", () => {
        this.#stage = "sent";
      });
    });
    // Left alone, a proxy's refusal would pass for the server's own answer.
    request.once("proxyConnect", ({ statusCode }: { statusCode: number }) => {
      if (statusCode !== 200) this.#stop.abort(this.proxyRefusal(statusCode));
    });
    return request;
  }

  proxyRefusal(status: number): HttpError {
    return new HttpError("unsent", `could not be reached: the proxy at ${this.#proxy} answered ${status}`);
  }

  timeout(ms: number): HttpError {
    // Only a request that has no socket is sure never to be written after it is given up.
    if (this.#stage === "connecting") return unreached(this.#address(), ms, this.#lastCode);
    return new HttpError("timeout", `did not answer in full within ${formatDuration(ms)}`);
  }

  failure(cause: unknown): HttpError {
    if (cause instanceof HttpError) return cause;
    const code = String((cause as NodeJS.ErrnoException).code);
    const why = messageOf(cause).trim();
    if (this.#stage === "sent") {
      if (code.startsWith("HPE_")) return new HttpError("broken", `gave an answer that is not valid HTTP (${why})`);
      if (/^Z_|^ERR__/.test(code)) return new HttpError("broken", `sent a body that does not decompress (${why})`);
      return new HttpError("broken", `dropped the connection before its answer was whole (${why})`);
    }
    if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code)) {
      const mend = "name its CA in tls.ca or NODE_EXTRA_CA_CERTS";
      return new HttpError("unsent", `has a certificate that is not trusted (${why}); ${mend}`);
    }
    if (code.includes("CERT")) return new HttpError("unsent", `has a certificate that is not valid (${why})`);
    // A read is worth trying again after a handshake that was cut off.
    const kind = code === "ECONNRESET" ? "broken" : "unsent";
    const plain = /wrong version number|packet length too long/.test(why) ? "it does not speak TLS" : why;
    return new HttpError(kind, `could not be reached at ${this.#address()} (${plain})`);
  }

  #address(): string {
    return `${hostOf(this.#url)}:${portOf(this.#url)}${this.#proxy ? ` through the proxy at ${this.#proxy}` : ""}`;
  }
}
