import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import type { Registry } from "prom-client";
import { keyOf, secretHeader, type WatchGrant, watchPath } from "../api/watch-job.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { type Address, listen } from "../base/listen.ts";

export interface Grants {
  grantFor(key: string): WatchGrant | undefined;
}

/** Health does not depend on the API server: restarting the controller would not bring that back. Returns the port. */
export function serveEndpoints(
  address: Address,
  registry: Registry,
  isReady: () => boolean,
  leader: () => Grants | undefined,
): Promise<number> {
  const app = new Hono()
    .get("/metrics", async (c) => c.body(await registry.metrics(), 200, { "content-type": registry.contentType }))
    .get(watchPath, (c) => {
      const grant = leader()?.grantFor(keyOf(c.req.header(secretHeader) ?? ""));
      if (grant) return c.json(grant);
      return leader() ? c.text("no such watch\n", 404) : c.text("this controller is not the leader\n", 503);
    })
    .get("/healthz", (c) => c.text("ok\n"))
    .get("/readyz", (c) => (isReady() ? c.text("ok\n") : c.text("the Lease has not been read yet\n", 503)));
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  return listen(server, address).catch((error) => {
    throw new UsageError(`--listen: ${messageOf(error)}`);
  });
}
