import { createServer, type RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { type Address, listen as bind } from "../base/listen.ts";

export interface Listening {
  url: string;
  /** Takes no more requests, and answers those in hand first. */
  close(): Promise<void>;
}

export const anyLocalPort: Address = { host: "127.0.0.1", port: 0 };

export function serveApp(app: Hono, address: Address): Promise<Listening> {
  return listen(getRequestListener(app.fetch, { overrideGlobalObjects: false }), address);
}

export async function listen(listener: RequestListener, { host, port }: Address): Promise<Listening> {
  // Longer than gateways keep an idle connection, so that none sends a request into one that is closing.
  const server = createServer({ keepAliveTimeout: 120_000 }, listener);
  let inHand = 0;
  server.on("request", (_, response) => {
    inHand++;
    response.once("close", () => inHand--);
  });
  const boundPort = await bind(server, { host, port });
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${boundPort}`,
    async close(): Promise<void> {
      // Node does not count a connection that has never been used as idle, and would wait for it.
      const sweep = setInterval(() => (inHand > 0 ? server.closeIdleConnections() : server.closeAllConnections()), 50);
      const deadline = setTimeout(() => server.closeAllConnections(), 20_000);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(sweep);
      clearTimeout(deadline);
    },
  };
}
