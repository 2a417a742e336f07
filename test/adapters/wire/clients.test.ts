import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import Stripe from "stripe";
import { expect, onTestFinished, test } from "vitest";
import { certificate } from "../../support/certificate.ts";
import { proxy } from "../../support/wire.ts";

async function stripeWithLostReply() {
  const { begin, listen, upstream } = await proxy({
    case: { faults: [{ dependency: "payments", match: "POST /v1/refunds", dropReply: true }] },
  });
  const agent = await begin();
  const port = Number(listen.split(":")[1]);
  const stripe = new Stripe("sk_test_1", { host: "127.0.0.1", port, protocol: "http", telemetry: false });
  const refund = () =>
    stripe.refunds.create({ charge: "ch_1", amount: 2000 }, { headers: { traceparent: agent.traceparent } });
  return { agent, upstream, refund };
}

test("the Stripe SDK's own retry keeps its key, but a second call by the agent does not", async () => {
  const { agent, upstream, refund } = await stripeWithLostReply();
  await refund();
  const keys = () => new Set(agent.session.requests().map(({ idempotencyKey }) => idempotencyKey));
  expect([upstream.requests.length, keys().size]).toEqual([2, 1]);
  await refund();
  expect(await agent.finish()).toEqual([
    expect.stringMatching(/POST \/v1\/refunds twice, .* different idempotency keys/),
  ]);
});

test("an https upstream is reached only if its certificate is trusted", async () => {
  const { cert, key } = certificate("payments");
  const server = createServer({ cert, key }, (_, response) => response.end("secure"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const dependency = { upstream: `https://127.0.0.1:${(server.address() as AddressInfo).port}` };
  const get = async (suite: Record<string, unknown>) =>
    (await (await proxy({ dependency, suite })).begin()).send("GET /a");
  expect(await get({ tls: { ca: cert } })).toMatchObject({ status: 200, text: "secure" });
  expect(await get({})).toMatchObject({ status: 502, text: expect.stringMatching(/certificate/) });
});

test("a stream of events passes as it comes", async () => {
  const { listen } = await proxy({
    handler: (_, response) =>
      void response.writeHead(200, { "content-type": "text/event-stream" }).write("data: 1\n\n"),
  });
  const reader = (await fetch(`http://${listen}/events`)).body!.getReader();
  expect(Buffer.from((await reader.read()).value!).toString()).toBe("data: 1\n\n");
  await reader.cancel();
});
