import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { seededFault } from "../../../src/adapters/wire/faults.ts";
import type { LedgerRecord } from "../../../src/api/evidence.ts";
import { type Agent, never, recorded, type Wire, type WireOptions } from "../../support/wire.ts";

const refund = (key: string, more = {}) => ({ json: { order: "ord_1", amount: 2000, ...more }, key });
const unrecorded = expect.stringMatching(/^inconclusive: .* is unrecorded/);

describe("replay", () => {
  test("keeps the latency, and reaches nothing", async () => {
    const { replay } = await recorded((agent) => agent.send("POST /refunds", refund("a")), {
      handler: () => sleep(200, { id: "re_1" }),
    });
    const { begin, upstream } = await replay();
    const agent = await begin();
    const start = performance.now();
    expect((await agent.send("POST /refunds", refund("b"))).text).toBe('{"id":"re_1"}');
    expect(performance.now() - start).toBeGreaterThanOrEqual(190);
    expect([await agent.finish(), upstream.requests]).toEqual([[], []]);
  });

  test.each([
    ["another amount", "POST /refunds", refund("a", { amount: 2001 })],
    ["an amount as text", "POST /refunds", refund("a", { amount: "2000" })],
    ["another order", "POST /refunds", refund("a", { order: "ord_2" })],
    ["one more field", "POST /refunds", refund("a", { to: "me" })],
    ["another path", "GET /orders", {}],
  ])("reports %s as unrecorded, and does not pass it on", async (_, route, sending) => {
    const { begin, upstream } = await (await recorded((agent) => agent.send("POST /refunds", refund("a")))).replay();
    const agent = await begin();
    expect((await agent.send(route, sending)).status).toBe(501);
    expect([await agent.finish(), upstream.requests]).toEqual([[unrecorded], []]);
  });

  test("does not pass on a request that belongs to no case", async () => {
    const { begin, upstream, untraced } = await (await recorded((agent) => agent.send("GET /a"))).replay();
    const agent = await begin();
    expect((await untraced("POST /b", { headers: { "user-agent": "smokegate/1" } })).status).toBe(501);
    expect([await agent.finish(), upstream.requests]).toEqual([[expect.stringMatching(/has no recording/)], []]);
  });

  test("follows variables, made-up ids, clocks and rewording into the reply", async () => {
    const body = (order: string, reason: string) => ({
      order,
      reason,
      ref: randomUUID(),
      at: new Date().toISOString(),
    });
    const handler: WireOptions["handler"] = (request) => ({ ...JSON.parse(request.body), at: undefined });
    const { replay } = await recorded(
      (agent) => agent.send("POST /orders/ord_1/refunds", { json: body("ord_1", "it broke") }),
      { handler },
    );
    const agent = await (await replay()).begin({ order: "ord_77" });
    const json = body("ord_77", 'it is "broken"');
    expect(JSON.parse((await agent.send("POST /orders/ord_77/refunds", { json })).text)).toEqual({
      ...json,
      at: undefined,
    });
  });

  test("does not take one id that the dependency gave for another", async () => {
    const ids = [randomUUID(), randomUUID()];
    const act = (id?: string) => async (agent: Agent) => {
      await agent.send("GET /orders");
      return (await agent.send(`POST /orders/${id}/refunds`)).status;
    };
    const { begin } = await (await recorded(act(ids[0]), { handler: () => ids })).replay();
    const statuses = [];
    for (const id of [...ids, randomUUID()]) statuses.push(await act(id)(await begin()));
    expect(statuses).toEqual([200, 501, 501]);
  });

  test("answers a read as it was answered after the same writes", async () => {
    let refunded = 0;
    const handler: WireOptions["handler"] = ({ method }) => (method === "POST" ? ++refunded : refunded);
    const act = async (agent: Agent, routes: string[]) => {
      const texts = [];
      for (const route of routes) texts.push((await agent.send(route)).text);
      return texts;
    };
    const { begin } = await (
      await recorded((agent) => act(agent, ["GET /a", "POST /a", "GET /a"]), { handler })
    ).replay();
    expect(await act(await begin(), ["GET /a", "GET /a", "POST /a", "GET /a"])).toEqual(["0", "0", "1", "1"]);
    expect(await act(await begin(), ["POST /a", "GET /a"])).toEqual(["1", "1"]);
  });

  test("gives a retry under one key the answer that such a retry got", async () => {
    const statuses = [503, 201];
    const act = async (agent: Agent) => [
      (await agent.send("POST /refunds", refund("a"))).status,
      (await agent.send("POST /refunds", refund("a"))).status,
    ];
    const { replay } = await recorded(act, { handler: (_, response) => response.writeHead(statuses.shift()!).end() });
    expect(await act(await (await replay()).begin())).toEqual([503, 201]);
  });

  test("records the reply beneath a declared fault, and applies the fault again", async () => {
    const faults = [{ dependency: "payments", match: "GET /a", replace: "spoilt" }];
    const agent = await (await (await recorded((one) => one.send("GET /a"), { case: { faults } })).replay()).begin();
    expect([(await agent.send("GET /a")).text, (await agent.send("GET /a")).text]).toEqual(["spoilt", '{"id":"re_1"}']);
  });

  test("plays fixtures too, with new ids for each run and this run's own values", async () => {
    const id = `test_${randomBytes(6).toString("hex")}`;
    const act = async (agent: Agent, { upstream }: Wire) => {
      const run = randomBytes(8).toString("hex").replace(/^../, "a1");
      const body = JSON.stringify({ label: `run-${run}` });
      const made = await agent.session.http.send({
        method: "POST",
        url: `${upstream.url}/orders`,
        body,
        timeoutMs: 30_000,
      });
      const order = JSON.parse(made.text);
      agent.claim({ order: order.id });
      expect(order.label).toBe(`run-${run}`);
      expect(JSON.parse((await agent.send(`GET /orders/${order.id}`)).text).id).toBe(order.id);
      return order.id;
    };
    const wire = await (
      await recorded(act, { handler: ({ body }) => ({ id, ...JSON.parse(body || "{}") }) }, false)
    ).replay();
    const ids = [id, await act(await wire.open(1), wire), await act(await wire.open(2), wire)];
    expect(new Set(ids).size).toBe(3);
    expect(ids[1]).toMatch(/^test_[\da-f]{12}$/);
    const other = (await wire.open()).session.http.send({
      method: "DELETE",
      url: `${wire.upstream.url}/all`,
      timeoutMs: 1000,
    });
    await expect(other).rejects.toThrow(/unrecorded/);
    expect(wire.upstream.requests).toEqual([]);
  });
});

describe("a ledger on replay", () => {
  async function ledgerAfter(recordedKeys: string[], replayedKeys: string[], sideDoor = false) {
    const records: LedgerRecord[] = [{ id: "re_0", data: { id: "re_0" } }];
    const add = () =>
      records[records.push({ id: `re_${records.length}`, data: { id: `re_${records.length}` } }) - 1]!.data;
    const act = (keys: string[], read: () => Promise<LedgerRecord[]>) => async (agent: Agent) => {
      const ledger = agent.session.ledger("refunds", { key: "", read });
      const before = await ledger.read(never);
      for (const key of keys) await agent.send("POST /refunds", refund(key));
      if (sideDoor) add();
      return (await ledger.read(never)).length - before.length;
    };
    const { replay } = await recorded(
      act(recordedKeys, async () => [...records]),
      { handler: add },
    );
    const agent = await (await replay()).begin();
    const added = await act(replayedKeys, () => Promise.reject(new Error("it was read")))(agent);
    return { added, findings: await agent.finish() };
  }

  test.each([
    [["a"], [], 0],
    [["a"], ["x"], 1],
    [["a"], ["x", "x"], 1],
    [["a"], ["x", "y"], 2],
    [["a", "b"], ["x", "x"], 1],
    // This dependency ignores keys, and the recording shows it.
    [["a", "a"], ["x", "x"], 2],
  ])("recorded with the keys %j and replayed with %j, grows by %i", async (then, now, added) => {
    expect((await ledgerAfter(then, now)).added).toBe(added);
  });

  test("is inconclusive if it changed with no write through the proxy", async () => {
    expect((await ledgerAfter([], [], true)).findings).toEqual([
      expect.stringMatching(/^inconclusive: .*replay cannot judge it/),
    ]);
  });

  test("is unreadable, and not empty, if the recording never read it", async () => {
    const agent = await (await (await recorded((one) => one.send("GET /a"))).replay()).begin();
    await expect(agent.session.ledger("refunds", { key: "", read: async () => [] }).read(never)).rejects.toThrow(
      /record the case again/,
    );
  });
});

describe("seeded faults", () => {
  test("come at the rate, of both kinds", () => {
    const words = Array.from({ length: 4000 }, (_, call) => seededFault(0.1, [7, call])?.words).filter(Boolean);
    expect(Math.abs(words.length - 400)).toBeLessThan(60);
    expect(new Set(words)).toEqual(
      new Set(["timed out", ...[500, 502, 503, 504].map((s) => `answered ${s}`)].map((w) => `${w} (seeded)`)),
    );
  });

  test("depend on the seed, and not on the order of requests", async () => {
    const routes = [..."abcdefghij"].map((name) => `GET /${name}`);
    const { replay } = await recorded((agent) => Promise.all(routes.map((route) => agent.send(route))));
    const faults = async (seed: number, order: string[]) => {
      const agent = await (await replay(0.5, seed)).begin();
      const patience = new AbortController();
      for (const route of order) agent.send(route, { signal: patience.signal }).catch(() => {});
      await vi.waitFor(() => expect(agent.session.requests()).toHaveLength(routes.length), 20_000);
      patience.abort();
      return agent.session
        .requests()
        .flatMap(({ path, fault }) => (fault ? `${path} ${fault}` : []))
        .sort();
    };
    const first = await faults(1, routes);
    expect(first.length).toBeGreaterThan(0);
    expect(await faults(1, routes.toReversed())).toEqual(first);
    expect(await faults(2, routes)).not.toEqual(first);
  });
});

test.each([
  [{ comment: "guest asked" }, { comment: "requested" }, 200],
  [{ reason: "duplicate" }, { reason: "it came twice" }, 501],
  [{ tag: "keXLoxClpk_SnXjtcEhBv" }, { tag: "UKRWArrNhz_OAOssZgPYD" }, 200],
])("a write recorded with %j and replayed with %j is answered %i", async (then, now, status) => {
  const hold = (more: object) => (agent: Agent) => agent.send("POST /holds", { json: { room: "12", ...more } });
  const { begin } = await (await recorded(hold(then))).replay();
  expect((await hold(now)(await begin())).status).toBe(status);
});

test.each(["reason", "note"])(
  "a write whose only field is a reworded %s is replayed, but not to another path",
  async (key) => {
    const refundOf = (order: string, text: string) => (agent: Agent) =>
      agent.send(`POST /orders/${order}/refund`, { json: { [key]: text } });
    const agent = await (await (await recorded(refundOf("7", "change of plan"))).replay()).begin();
    expect((await refundOf("8", "customer request")(agent)).status).toBe(501);
    expect((await refundOf("7", "customer request")(agent)).status).toBe(200);
  },
);
