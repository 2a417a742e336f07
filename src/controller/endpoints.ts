import { createServer } from "node:http";
import type { Registry } from "prom-client";
import { messageOf, UsageError } from "../base/errors.ts";
import { type Address, listen } from "../base/listen.ts";

/** Health does not depend on the API server: restarting the controller would not bring that back. Returns the port. */
export function serveEndpoints(address: Address, registry: Registry, isReady: () => boolean): Promise<number> {
  const server = createServer(async (request, response) => {
    const path = request.url?.split("?")[0];
    const send = (status: number, body: string, type = "text/plain"): void =>
      void response.writeHead(status, { "content-type": type }).end(body);
    if (path === "/metrics") send(200, await registry.metrics(), registry.contentType);
    else if (path === "/readyz" && !isReady()) send(503, "the Lease has not been read yet\n");
    else if (path === "/healthz" || path === "/readyz") send(200, "ok\n");
    else send(404, "not found\n");
  });
  return listen(server, address).catch((error) => {
    throw new UsageError(`--listen: ${messageOf(error)}`);
  });
}
