import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { folder } from "../../support/folder.ts";
import { type Agent, never, proxy, recorded, type WireOptions } from "../../support/wire.ts";

describe("a cassette", () => {
  test("holds no secret from a header, query, body or echo, and still replays under other secrets", async () => {
    const handler: WireOptions["handler"] = ({ url, headers, body }, response) => {
      const echo = {
        url,
        body,
        said: `bad ${headers.authorization} ${headers["x-api-key"]} ${headers.cookie}`,
        access_token: "minted-SECRET-5",
      };
      response.setHeader("set-cookie", "sid=cookie-SECRET-6").setHeader("x-echo", headers["x-api-key"]!);
      return response.setHeader("content-encoding", "gzip").end(gzipSync(JSON.stringify(echo)));
    };
    const act = (word: string) => (agent: Agent) =>
      agent.send(`POST /login?api_key=query-${word}-1&page=2`, {
        json: { user: "ann", password: `body-${word}-2` },
        headers: {
          authorization: `Bearer header-${word}-3`,
          "x-api-key": `key-${word}-4`,
          cookie: `sid=cookie-${word}-7`,
        },
      });
    const { file, replay } = await recorded(act("SECRET"), { handler });
    expect(readFileSync(file, "utf8")).not.toContain("SECRET");
    const { status, text } = await act("OTHER")(await (await replay()).begin());
    expect([status, JSON.parse(text).url]).toEqual([200, "/login?api_key=[redacted]&page=2"]);
  });

  const form = "application/x-www-form-urlencoded";
  test.each([
    [form, "access_token=a-SECRET-1&scope=repo"],
    [form, "user[password]=a-SECRET-1"],
    ["text/xml", '<h><wsse:Password Type="text">a-SECRET-1</wsse:Password><sessionId>b!SECRET.2</sessionId></h>'],
    ["text/xml", '<login apiKey="a-SECRET-1"><token><![CDATA[b-SECRET-2]]></token></login>'],
    [
      "multipart/form-data; boundary=zz",
      '--zz\r\nContent-Disposition: form-data; name="api_key"\r\n\r\na-SECRET-1\r\n--zz--',
    ],
    [form, "grant_type=jwt&assertion=a-SECRET-1&client_assertion=b-SECRET-2&code=c-SECRET-3"],
    ["application/json", '{"url": "https://app.example/back#access_token=a-SECRET-1"}'],
  ])("holds no secret from %s such as %j, and still replays under another", async (type, body) => {
    const act = (word: string) => (agent: Agent) =>
      agent.send("POST /login", { body: body.replaceAll("SECRET", word), headers: { "content-type": type } });
    // A token request's fields are not found in replies.
    const reply = body.startsWith("grant_type") ? "" : body.replaceAll("SECRET", "SECRET0");
    const { file, replay } = await recorded(act("SECRET"), { handler: (_, response) => response.end(reply) });
    expect(readFileSync(file, "utf8")).not.toContain("SECRET");
    expect((await act("OTHER")(await (await replay()).begin())).status).toBe(200);
  });

  test("holds no masked value, and still matches the request that had it", async () => {
    const options = {
      case: { say: "Write to ${email}" },
      suite: { privacy: { mask: ["email"] }, pools: { email: ["ann1@example.com"] } },
    };
    const act = async (agent: Agent) => {
      agent.claim({ email: "ann1@example.com" });
      return (await agent.send("POST /emails", { json: { to: "ann1@example.com" } })).status;
    };
    const { file, replay } = await recorded(act, options, false);
    expect(readFileSync(file, "utf8")).not.toContain("ann1");
    expect(await act(await (await replay()).open())).toBe(200);
  });

  test("does not take a rate limit for a secret", async () => {
    const handler: WireOptions["handler"] = (_, response) =>
      response.setHeader("x-ratelimit-limit-tokens", "100000").end('{"total": 100000.00}');
    const { begin } = await (await recorded((agent) => agent.send("GET /a"), { handler })).replay();
    expect((await (await begin()).send("GET /a")).text).toBe('{"total": 100000.00}');
  });

  test("names the tool whose span made a request", async () => {
    const path = folder();
    const agent = await (await proxy({ mode: { kind: "record", folder: path } })).begin();
    await agent.send("POST /refunds");
    await agent.session.drained(never);
    await agent.session.close([
      { name: "refund", ok: true, startMs: 0, endMs: 1, spanIds: [agent.traceparent.split("-")[2]!] },
    ]);
    const { takes } = JSON.parse(readFileSync(join(path, readdirSync(path)[0]!), "utf8"));
    expect(takes[0].exchanges).toMatchObject([{ tool: "refund", keyed: false }]);
  });

  test("is not written for a case that was cut short", async () => {
    const path = folder();
    const agent = await (await proxy({ mode: { kind: "record", folder: path } })).begin();
    await agent.send("GET /a");
    await agent.session.close();
    expect(readdirSync(path)).toEqual([]);
  });

  test.each([
    ['{"version": 2}', /version 2, which needs a newer/],
    ['{"version": 1, "su', /cannot be read/],
    ['{"version": 1, "suite": "suite", "case": "refund", "takes": [{}]}', /takes\.0\.repeat/],
    [
      '{"version": 1, "suite": "other", "case": "a", "takes": [{"repeat": 1, "turns": [], "exchanges": [], "ledgers": {}}]}',
      /no cassette of the suite/,
    ],
  ])("such as %s is refused before anything is sent", async (text, error) => {
    const { file, replay } = await recorded((agent) => agent.send("GET /a"));
    writeFileSync(file, text);
    await expect(replay()).rejects.toThrow(error);
  });
});

test("recording replaces a damaged cassette, and no other file of a cassette's name", async () => {
  const { file } = await recorded((agent) => agent.send("GET /a"));
  const record = () => proxy({ mode: { kind: "record", folder: dirname(file) } });
  writeFileSync(file, readFileSync(file, "utf8").slice(0, -20));
  await expect(record()).resolves.toBeDefined();
  writeFileSync(file, "my notes");
  await expect(record()).rejects.toThrow("exists and is not a cassette");
  expect(readFileSync(file, "utf8")).toBe("my notes");
});
