import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "vitest";
import { readSaved } from "../../src/adapters/traces/formats/saved.ts";
import type { Span } from "../../src/adapters/traces/span.ts";

/** Passes exports on to `listen` as they are, if anything listens there, and keeps their spans. */
export async function startTap(context: TestContext, listen: string) {
  const spans: Span[] = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const headers = { "content-type": request.headers["content-type"] ?? "" };
    if (request.url === "/v1/traces" && body.length > 0)
      spans.push(...readSaved(body).traces.flatMap((trace) => trace.spans));
    await fetch(`http://${listen}${request.url}`, { method: "POST", headers, body }).catch(() => {});
    response.writeHead(200, headers).end(headers["content-type"].includes("json") ? "{}" : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, spans };
}
