import { once } from "node:events";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo, Server, Socket } from "node:net";
import { expect, onTestFinished } from "vitest";
import { createHttp, type HttpOptions } from "../../../src/adapters/http/client.ts";
import { certificate } from "../../support/certificate.ts";
import { serve } from "../../support/server.ts";

export function client(options?: HttpOptions) {
  const http = createHttp(options);
  onTestFinished(() => http.close());
  return http;
}

export async function server(handler: Parameters<typeof serve>[0]) {
  const started = await serve(handler);
  onTestFinished(started.close);
  return started;
}

/** Starts any kind of server on loopback, and closes it with its connections after the test. */
export async function listen(listener: Server, port = 0) {
  const sockets: Socket[] = [];
  listener.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(listener.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    listener.close();
  });
  return { address: `127.0.0.1:${(listener.address() as AddressInfo).port}`, sockets };
}

export async function secureServer(name: string) {
  const { cert, key } = certificate(name);
  const paths: string[] = [];
  const { address, sockets } = await listen(
    createSecureServer({ cert, key }, (request, response) => {
      paths.push(request.url!);
      response.end(name);
    }),
  );
  return { url: `https://${address}`, address, cert, paths, sockets };
}

export const post = (url: string, more = {}) => ({ method: "POST", url, body: "{}", timeoutMs: 30_000, ...more });
export const get = (url: string, more = {}) => ({ method: "GET", url, timeoutMs: 30_000, ...more });
export const failure = (kind: string, text: string) => ({ kind, message: expect.stringContaining(text) });
