import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import axios from "axios";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { freePort } from "../../support/server.ts";
import { client, failure, get, listen, post, server } from "./support.ts";

const patient = { timeout: 20_000 };

describe("a write", () => {
  it.each([301, 307, 308, 401, 429, 503])("is sent once when the answer is %i", async (status) => {
    const { url, requests } = await server((_, response) =>
      response.writeHead(status, { location: "/again", "retry-after": "0" }).end(),
    );
    expect((await client().send(post(url))).status).toBe(status);
    expect(requests).toHaveLength(1);
  });

  it("is sent once when the connection drops after it", async () => {
    const { url, requests } = await server((_, response) => response.destroy());
    await expect(client().send(post(url))).rejects.toMatchObject(failure("broken", "dropped the connection"));
    expect(requests).toHaveLength(1);
  });

  it("gets a connection of its own, while reads share one", async () => {
    const { address, sockets } = await listen(createServer((_, response) => response.end("ok")));
    const http = client();
    for (const method of ["read", "read", "send", "send"] as const) await http[method](get(`http://${address}`));
    expect(sockets).toHaveLength(3);
  });

  it("waits for a port that opens late, and arrives once", async () => {
    const port = await freePort();
    const sending = client().send(post(`http://127.0.0.1:${port}`));
    await new Promise((resolve) => setTimeout(resolve, 200));
    let count = 0;
    await listen(
      createServer((_, response) => response.end(String(++count))),
      port,
    );
    expect((await sending).text).toBe("1");
  });

  it("is never sent after it was given up while connecting", async () => {
    const port = await freePort();
    const http = client();
    const url = `http://127.0.0.1:${port}`;
    await expect(http.send(post(`${url}/late`, { timeoutMs: 300 }))).rejects.toMatchObject(
      failure("unsent", `could not be reached at 127.0.0.1:${port}`),
    );
    const { sockets } = await listen(
      createServer((_, response) => setTimeout(() => response.end(), 300)),
      port,
    );
    await http.send(get(url));
    expect(sockets).toHaveLength(1);
  });

  it("carries its body under any method, and the login in its URL", async () => {
    const { url, requests } = await server((_, response) => response.end());
    await client().send(post(url.replace("//", "//me:p%40ss%@"), { method: "DELETE", body: "é" }));
    expect(requests).toMatchObject([{ body: "é", headers: { authorization: `Basic ${btoa("me:p@ss%")}` } }]);
  });

  it("goes as it was written, whatever defaults the program has given axios", async () => {
    const { url, requests } = await server((_, response) => response.end());
    axios.defaults.headers.common["x-host"] = "theirs";
    onTestFinished(() => void delete axios.defaults.headers.common["x-host"]);
    await client().send(
      post(url, { body: " not JSON ", headers: { "content-type": "application/json", "content-length": "1" } }),
    );
    await client().send(post(url, { body: undefined }));
    expect(requests[0]!.body).toBe(" not JSON ");
    expect(requests[1]!.headers).not.toHaveProperty("x-host");
    expect(requests[1]!.headers).not.toHaveProperty("content-type");
  });

  it("is not sent with a signal that has fired", async () => {
    const { url, requests } = await server(() => ({}));
    await expect(client().send(post(url, { signal: AbortSignal.abort("stop") }))).rejects.toBe("stop");
    expect(requests).toEqual([]);
  });
});

describe("a read", () => {
  it("tries again after a broken connection, a 429 and a 503", async () => {
    const { url, requests } = await server((_, response) => {
      if (requests.length === 1) return response.destroy();
      return response.writeHead([429, 503, 200][requests.length - 2]!).end("here");
    });
    const beforeEachTry = vi.fn(async () => {});
    expect(await client().read(get(url), beforeEachTry)).toMatchObject({ status: 200, text: "here" });
    expect(beforeEachTry).toHaveBeenCalledTimes(4);
  });

  it("is tried again on a new connection, a second after a 429 that names no time", async () => {
    const times: number[] = [];
    const { address, sockets } = await listen(
      createServer((_, response) => response.writeHead(times.push(performance.now()) === 1 ? 429 : 200).end()),
    );
    expect((await client().read(get(`http://${address}`))).status).toBe(200);
    expect(sockets).toHaveLength(2);
    expect(times[1]! - times[0]!).toBeGreaterThan(1000);
  });

  it("gives a 404 back at once", async () => {
    const { url, requests } = await server((_, response) => response.writeHead(404).end());
    expect((await client().read(get(url))).status).toBe(404);
    expect(requests).toHaveLength(1);
  });

  it("stops with the signal's reason in the pause that Retry-After asks for", async () => {
    const stop = new AbortController();
    const { url, requests } = await server((_, response) => {
      setTimeout(() => stop.abort("stop"), 400);
      response.writeHead(429, { "retry-after": "9" }).end();
    });
    await expect(client().read(get(url, { signal: stop.signal }))).rejects.toBe("stop");
    expect(requests).toHaveLength(1);
  });
});

describe("an answer", () => {
  it.each([
    ["in chunks", "transfer-encoding: chunked\r\n\r\n1\r\na\r\n"],
    ["until the connection closes", "\r\npartial"],
  ])("times out when a body that is sent %s stalls", async (_, rest) => {
    const { address, sockets } = await listen(
      createTcpServer((socket) => socket.resume().write(`HTTP/1.1 200 OK\r\n${rest}`)),
    );
    await expect(client().send(post(`http://${address}`, { timeoutMs: 700 }))).rejects.toMatchObject(
      failure("timeout", "within 700 ms"),
    );
    await vi.waitFor(() => expect(sockets[0]!.destroyed).toBe(true), patient);
  });

  it.each([
    ["is shorter than its length", "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nabc", "dropped the connection"],
    [
      "lacks its last chunk",
      "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n",
      "dropped the connection",
    ],
    ["is not HTTP", "SSH-2.0\r\n", "not valid HTTP"],
    [
      "is not the gzip that it claims",
      "HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\ncontent-length: 3\r\n\r\nabc",
      "does not decompress",
    ],
  ])("is broken when it %s", async (_, raw, message) => {
    const { address } = await listen(createTcpServer((socket) => socket.once("data", () => socket.end(raw))));
    await expect(client().send(post(`http://${address}`))).rejects.toMatchObject(failure("broken", message));
  });

  it.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
  ])("is read through %s, may be empty, and is broken when its compressed data stops short", async (encoding, pack) => {
    const whole = pack("Refunded 20.00, twice. ".repeat(50));
    const bodies = { "/whole": whole, "/short": whole.subarray(0, -5), "/empty": "" };
    const { url } = await server((request, response) =>
      response.writeHead(200, { "content-encoding": encoding }).end(bodies[request.url]),
    );
    expect((await client().send(get(`${url}/whole`))).text).toBe("Refunded 20.00, twice. ".repeat(50));
    expect((await client().send(get(`${url}/empty`))).text).toBe("");
    expect((await client().send({ ...get(`${url}/whole`), method: "HEAD" })).text).toBe("");
    await expect(client().send(get(`${url}/short`))).rejects.toMatchObject(failure("broken", "does not decompress"));
  });

  it("is measured after decompression, and is not read again when too large", async () => {
    const body = gzipSync(Buffer.alloc(9 * 2 ** 20));
    const { url, requests } = await server((_, response) =>
      response.writeHead(200, { "content-encoding": "gzip" }).end(body),
    );
    await expect(client().read(get(url))).rejects.toMatchObject(failure("too-large", "limit of 8 MiB"));
    expect(requests).toHaveLength(1);
  });

  it.each(["identity", "gzip"])("frees its connection when the reader leaves a %s stream early", async (encoding) => {
    const { address, sockets } = await listen(
      createServer((_, response) =>
        response.writeHead(200, { "content-encoding": encoding }).write(encoding === "gzip" ? gzipSync("a") : "a"),
      ),
    );
    for await (const _ of (await client().open(post(`http://${address}`))).body) break;
    await vi.waitFor(() => expect(sockets[0]!.destroyed).toBe(true), patient);
  });

  it("is decoded in the charset that it names", async () => {
    const { url } = await server((_, response) =>
      response.writeHead(200, { "content-type": "text/plain; charset=ISO-8859-1" }).end(Buffer.from("café", "latin1")),
    );
    expect((await client().send(get(url))).text).toBe("café");
  });
});

describe("a header", () => {
  it.each(["顧客 №1", "voilà", "ü 😀"])("carries %s there and back", async (value) => {
    const { url, requests } = await server(({ headers }, response) =>
      response.setHeader("x-name", headers["x-name"]!).end(Buffer.from("ok")),
    );
    const response = await client().send(post(url, { headers: { "X-Name": `${value}\n` } }));
    expect(Buffer.from(String(requests[0]!.headers["x-name"]), "latin1").toString()).toBe(value);
    expect(response.headers["x-name"]).toBe(value);
  });

  it("with a line break inside is refused before anything is sent", async () => {
    const { url, requests } = await server(() => ({}));
    await expect(client().send(post(url, { headers: { "x-name": "a\r\nx-other: b" } }))).rejects.toMatchObject(
      failure("unsent", "header x-name"),
    );
    expect(requests).toEqual([]);
  });

  it("that is a credential is made known for masking", async () => {
    const { url } = await server(() => ({}));
    const onSecret = vi.fn();
    const headers = { Authorization: "Bearer abc", "x-api-key": "def", "idempotency-key": "ghi" };
    await client({ onSecret }).send(post(url, { headers }));
    expect(onSecret.mock.calls).toEqual([["abc"], ["def"]]);
  });
});

describe("reaching a host", () => {
  it("sends nothing", async () => {
    const { url, requests } = await server(() => ({}));
    await client().reach(url, 5000, new AbortController().signal);
    expect(requests).toEqual([]);
  });

  it("names the address and the cause when patience ends", async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    await expect(client().reach(url, 200, new AbortController().signal)).rejects.toMatchObject(
      failure("unsent", "connection refused"),
    );
  });

  it("refuses a URL that is not HTTP", async () => {
    await expect(client().send(get("localhost:80/chat"))).rejects.toMatchObject(
      failure("unsent", "not an http or https"),
    );
  });
});
