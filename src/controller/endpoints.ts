import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Registry } from "prom-client";
import { messageOf, UsageError } from "../base/errors.ts";

/** Health does not depend on the API server: restarting the controller would not bring that back. Returns the port. */
export async function serveEndpoints(
  { host, port }: { host: string; port: number },
  registry: Registry,
  isReady: () => boolean,
): Promise<number> {
  const server = createServer(async (request, response) => {
    const path = request.url?.split("?")[0];
    const send = (status: number, body: string, type = "text/plain"): void =>
      void response.writeHead(status, { "content-type": type }).end(body);
    if (path === "/metrics") send(200, await registry.metrics(), registry.contentType);
    else if (path === "/readyz" && !isReady()) send(503, "the Lease has not been read yet\n");
    else if (path === "/healthz" || path === "/readyz") send(200, "ok\n");
    else send(404, "not found\n");
  });
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new UsageError(`--listen: ${messageOf(error)}`);
  });
  return (server.address() as AddressInfo).port;
}
