import { expect, test } from "vitest";
import { folder } from "../../support/folder.ts";
import { proxy } from "../../support/wire.ts";

const refund = (order: string, amount: unknown = 2000) => ({ json: { order, amount } });

/** Two takes of one case. Only in the second did the model read first, and get an argument wrong. */
async function replayOfFirstTake(suite = {}) {
  const path = folder();
  const handler = ({ method, url, body }, response) => {
    if (method === "GET") return { url };
    return typeof JSON.parse(body).amount === "number" ? { id: "re_1" } : response.writeHead(400).end("not a number");
  };
  const recording = await proxy({ handler, suite, mode: { kind: "record", folder: path } });
  const first = await recording.begin({ order: "ord_111" }, 1);
  await first.send("POST /refunds", refund("ord_111"));
  await first.finish();
  const second = await recording.begin({ order: "ord_222" }, 2);
  await second.send("GET /refunds?order=ord_222");
  await second.send("POST /refunds", refund("ord_222", "20.00"));
  await second.send("POST /refunds", refund("ord_222", 2001));
  await second.finish();
  const warnings: string[] = [];
  const onWarning = (warning: string) => warnings.push(warning);
  const replay = await proxy({ suite, mode: { kind: "replay", folder: path, faultRate: 0, seed: 1, onWarning } });
  return { ...replay, warnings, agent: await replay.begin({ order: "ord_333" }, 1) };
}

test("an extra read and a refused write are answered from another take, with this run's ids", async () => {
  const { agent, upstream } = await replayOfFirstTake();
  expect((await agent.send("GET /refunds?order=ord_333")).text).toBe('{"url":"/refunds?order=ord_333"}');
  expect((await agent.send("POST /refunds", refund("ord_333", "20.00"))).status).toBe(400);
  expect((await agent.send("POST /refunds", refund("ord_333"))).status).toBe(200);
  expect([await agent.finish(), upstream.requests]).toEqual([[], []]);
});

test("a write that another take's dependency accepted stays unrecorded", async () => {
  const { agent } = await replayOfFirstTake();
  expect((await agent.send("POST /refunds", refund("ord_333", 2001))).status).toBe(501);
});

test("an unrecorded write is marked as such, and sending it again is no duplicate", async () => {
  const { agent } = await replayOfFirstTake();
  for (const amount of [1, 1, 2000]) await agent.send("POST /refunds", refund("ord_333", amount));
  expect(agent.session.requests().map(({ unrecorded }) => unrecorded)).toEqual([true, true, undefined]);
  expect(await agent.finish()).toEqual([expect.stringMatching(/^inconclusive: .* is unrecorded/)]);
});

test("a read from before a write does not answer for the time after it", async () => {
  const { agent } = await replayOfFirstTake();
  await agent.send("POST /refunds", refund("ord_333"));
  expect((await agent.send("GET /refunds?order=ord_333")).status).toBe(501);
});

test("replay names the side-effect tools with no recorded write, before anything is sent", async () => {
  const { warnings } = await replayOfFirstTake({ tools: { look: {}, send_email: { sideEffect: true } } });
  expect(warnings).toEqual([expect.stringMatching(/no write through the proxy by send_email; .* really acts/)]);
});
