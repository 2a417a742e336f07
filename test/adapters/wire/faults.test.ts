import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { fitsRoute } from "../../../src/adapters/wire/route.ts";
import { freePort } from "../../support/server.ts";
import { proxy, type WireOptions } from "../../support/wire.ts";

const refund = { json: { order: "ord_1", amount: 2000 }, key: "k1" };

async function withFault(fault: Record<string, unknown>, options: WireOptions = {}) {
  const wire = await proxy({
    case: { faults: [{ dependency: "payments", match: "POST /refunds", ...fault }] },
    ...options,
  });
  return { ...wire, agent: await wire.begin() };
}

describe("the faults", () => {
  test("delayReply lets the write through at once, and holds only the reply", async () => {
    const { agent, upstream } = await withFault({ delayReply: "10m" });
    const patience = new AbortController();
    const reply = agent.send("POST /refunds", { ...refund, signal: patience.signal });
    await vi.waitFor(() => expect(upstream.requests).toHaveLength(1), 20_000);
    await agent.send("GET /orders/ord_1");
    patience.abort();
    await expect(reply).rejects.toThrow(/abort/);
    expect(await agent.finish()).toEqual([]);
    expect(agent.session.requests()[0]?.fault).toBe("reply delayed by 10 min");
  });

  test("a delayed reply comes whole in the end", async () => {
    const { agent } = await withFault({ delayReply: "150ms" });
    const start = performance.now();
    expect((await agent.send("POST /refunds", refund)).text).toBe('{"id":"re_1"}');
    expect(performance.now() - start).toBeGreaterThanOrEqual(145);
  });

  test("status answers in the dependency's place, so trying again makes no duplicate", async () => {
    const { agent, upstream } = await withFault({ status: 503 });
    expect((await agent.send("POST /refunds", refund)).status).toBe(503);
    expect((await agent.send("POST /refunds", { ...refund, key: "k2" })).status).toBe(200);
    expect(upstream.requests).toHaveLength(1);
    expect(await agent.finish()).toEqual([]);
  });

  test("dropReply lets the write through and closes the connection", async () => {
    const { agent, upstream } = await withFault({ dropReply: true });
    await expect(agent.send("POST /refunds", refund)).rejects.toThrow("fetch failed");
    expect(upstream.requests).toHaveLength(1);
  });

  test.each([
    [true, '{"id":'],
    [3, '{"i'],
    [0, ""],
    [999, '{"id":"re_1"'],
  ])("truncate: %s cuts even a compressed body to %j", async (truncate, text) => {
    const { agent } = await withFault(
      { truncate },
      { handler: (_, response) => response.setHeader("content-encoding", "gzip").end(gzipSync('{"id":"re_1"}')) },
    );
    expect(await agent.send("POST /refunds", refund)).toMatchObject({ status: 200, text });
  });

  test("replace swaps the body, with variables expanded", async () => {
    const { agent, upstream } = await withFault({ replace: { order: "${order}" } });
    expect((await agent.send("POST /refunds", refund)).text).toBe('{"order":"ord_1"}');
    expect(upstream.requests).toHaveLength(1);
  });

  test.each([
    ["k1", []],
    [undefined, [expect.stringMatching(/^failed: .* with no idempotency key/)]],
  ])("duplicate delivers the same request twice, with the key %s", async (key, findings) => {
    const { agent, upstream } = await withFault({ duplicate: true });
    expect((await agent.send("POST /refunds", { ...refund, key })).text).toBe('{"id":"re_1"}');
    expect(upstream.requests).toEqual([upstream.requests[0], upstream.requests[0]]);
    expect(await agent.finish()).toEqual(findings);
  });
});

describe("aiming", () => {
  test("only the case's own nth matching request is hit", async () => {
    const { agent, begin, untraced } = await withFault({ status: 500, nth: 2 });
    const other = await begin({ order: "ord_2" }, 2);
    const statuses = [
      await agent.send("POST /refunds", refund),
      await other.send("POST /refunds", refund),
      await untraced("POST /refunds", refund),
      await agent.send("GET /refunds"),
      await agent.send("POST /refunds/search"),
      await agent.send("POST /refunds?expand=order", refund),
      await agent.send("POST /refunds", refund),
    ].map(({ status }) => status);
    expect(statuses).toEqual([200, 200, 200, 200, 200, 500, 200]);
  });

  test("a fault that never fired makes the case inconclusive", async () => {
    const { agent, untraced } = await withFault({ status: 500 });
    await untraced("POST /refunds", refund);
    expect(await agent.finish()).toEqual([expect.stringMatching(/^inconclusive: .* never fired.*pass traceparent on/)]);
  });

  test.each([
    ["POST /refunds", "POST /refunds/", true],
    ["post /orders/*/refunds", "POST /orders/o_1/refunds?x=1", true],
    ["GET /orders/:id", "GET /orders/1", true],
    ["/orders/{id}", "DELETE /orders/1", true],
    ["POST", "POST /anything", true],
    ["* /a*a", "GET /a", false],
    ["GET /refunds?order=o_1", "GET /refunds?limit=2&order=o_1", true],
    ["GET /refunds?order=o_1", "GET /refunds?order=o_2", false],
    ["POST /refunds", "POST /v1/refunds", false],
    ["GET /a.b", "GET /axb", false],
  ])("%s against %s is %s", (route, request, fits) => {
    const [method = "", url = ""] = request.split(" ");
    expect(fitsRoute(route, { method, url })).toBe(fits);
  });
});

describe("a request with no fault", () => {
  test("passes byte for byte, both ways, under the upstream's own path", async () => {
    const zipped = gzipSync("réponse");
    const { upstream } = await proxy({
      handler: (_, response) =>
        response
          .writeHead(302, { "set-cookie": ["a=1", "b=2"], "content-encoding": "gzip", location: "/x" })
          .end(zipped),
    });
    const { listen, begin } = await proxy({ dependency: { upstream: `${upstream.url}/v1/` } });
    const headers = { traceparent: (await begin()).traceparent, "x-mine": "1" };
    const outgoing = request(`http://${listen}/a%2Fb?q=%20+`, { method: "POST", headers, agent: false });
    outgoing.write("a=1&");
    const [response] = (await once(outgoing.end("b=é"), "response")) as [IncomingMessage];
    expect([response.statusCode, response.headers["set-cookie"], await buffer(response)]).toEqual([
      302,
      ["a=1", "b=2"],
      zipped,
    ]);
    expect(upstream.requests).toEqual([
      {
        method: "POST",
        url: "/v1/a%2Fb?q=%20+",
        body: "a=1&b=é",
        headers: { ...headers, host: `127.0.0.1:${upstream.port}`, "content-length": "8", connection: "close" },
      },
    ]);
  });

  test("is not sent again when the dependency hangs up", async () => {
    const { begin, upstream } = await proxy({ handler: (_, response) => void response.destroy() });
    await expect((await begin()).send("POST /refunds", refund)).rejects.toThrow("fetch failed");
    expect(upstream.requests).toHaveLength(1);
  });

  test("gets a 502 when the dependency cannot be reached", async () => {
    const { begin } = await proxy({ dependency: { upstream: `http://127.0.0.1:${await freePort()}` } });
    expect((await (await begin()).send("POST /refunds", refund)).status).toBe(502);
  });

  test("streams a reply beyond the limit, but refuses such a request and says so", async () => {
    const large = "x".repeat(9 * 2 ** 20);
    const { begin, upstream } = await proxy({ handler: (_, response) => response.end(large) });
    const agent = await begin();
    expect((await agent.send("GET /export")).text.length).toBe(large.length);
    expect((await agent.send("POST /import", { body: large })).status).toBe(413);
    expect(upstream.requests).toHaveLength(1);
    expect(await agent.finish()).toEqual([expect.stringMatching(/^inconclusive: .*limit of 8 MiB/)]);
  });
});

test("a port in use, and an upstream that is the proxy itself, are refused before anything is sent", async () => {
  const { listen } = await proxy();
  await expect(proxy({ dependency: { listen } })).rejects.toThrow(/payments.listen: cannot listen on/);
  await expect(proxy({ dependency: { listen, upstream: `http://${listen}` } })).rejects.toThrow(/proxy's own address/);
});
