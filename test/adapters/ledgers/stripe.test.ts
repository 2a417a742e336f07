import Stripe from "stripe";
import { expect, test } from "vitest";
import { never, queryOf, serveForTest } from "../../support/ledger.ts";

const refund = (id, more = {}) => ({
  id,
  object: "refund",
  status: "succeeded",
  amount: 2000,
  charge: "ch_1",
  ...more,
});

async function stripeWith(refunds, { throttled = 0 } = {}) {
  const server = await serveForTest(({ url }, response) => {
    const { pathname, searchParams } = new URL(url, "http://127.0.0.1");
    if (throttled-- > 0) return response.writeHead(429).end('{"error": {"code": "rate_limit"}}');
    if (pathname === "/v1/charges/ch_1") return { id: "ch_1", object: "charge", amount: 5000, amount_captured: 4000 };
    const start = refunds.findIndex(({ id }) => id === searchParams.get("starting_after")) + 1;
    const end = start + Math.min(Number(searchParams.get("limit") ?? 10), 100);
    return { object: "list", url: pathname, data: refunds.slice(start, end), has_more: end < refunds.length };
  });
  const ledger = (config = {}) =>
    queryOf(
      {
        type: "stripe",
        url: server.url,
        key: "sk_test_1",
        resource: "refunds",
        params: { payment_intent: "${payment}" },
        ...config,
      },
      { payment: "pi_1" },
    );
  return { server, ledger };
}

test("every page is asked for as the official SDK asks for it", async () => {
  const { server, ledger } = await stripeWith(Array.from({ length: 205 }, (_, n) => refund(`re_${n}`)));
  const sent = () =>
    server.requests.splice(0).map(({ method, url, headers, body }) => {
      const { pathname, searchParams } = new URL(url, server.url);
      return { method, pathname, query: Object.fromEntries(searchParams), authorization: headers.authorization, body };
    });
  const params = { payment_intent: "pi_1 &é", created: { gte: 5 }, expand: ["data.charge"] };
  const sdk = new Stripe("sk_test_1", { host: "127.0.0.1", port: server.port, protocol: "http", telemetry: false });
  const theirs = await sdk.refunds.list({ ...params, limit: 100 }).autoPagingToArray({ limit: 1000 });
  const theirRequests = sent();
  expect(theirRequests).toHaveLength(3);
  expect(await ledger({ params }).ids()).toEqual(theirs.map(({ id }) => id));
  expect(sent()).toEqual(theirRequests);
});

test.each([
  [{}, "all"],
  [{ status: "active" }, "active"],
])("subscriptions with %j are asked for with the status %s", async (params, status) => {
  const { server, ledger } = await stripeWith([]);
  await ledger({ resource: "subscriptions", params: { customer: "cus_1", ...params } }).ids();
  expect(new URL(server.requests[0].url, server.url).searchParams.get("status")).toBe(status);
});

test("a 429 is waited out", async () => {
  expect(await (await stripeWith([refund("re_1")], { throttled: 2 })).ledger().ids()).toEqual(["re_1"]);
});

test("pending refunds are effects, and failed or cancelled ones are not", async () => {
  const statuses = ["pending", "requires_action", "succeeded", "failed", "canceled"];
  const { ledger } = await stripeWith(statuses.map((status) => refund(status, { status })));
  expect(await ledger().ids()).toEqual(statuses.slice(0, 3));
});

test.each([{ key: "sk_live_abc" }, { key: " rk_live_abc" }, { headers: { Authorization: "Bearer sk_live_abc" } }])(
  "%j is refused unsent and unshown",
  async (config) => {
    const { server, ledger } = await stripeWith([]);
    const finding = { check: "guard", verdict: "inconclusive", message: expect.not.stringContaining("abc") };
    expect(() => ledger(config)).toThrow(expect.objectContaining({ finding: expect.objectContaining(finding) }));
    expect(server.requests).toEqual([]);
  },
);

test("an empty filter, live records and an answer that is no list are refused", async () => {
  const { ledger } = await stripeWith([{ id: "ch_2", livemode: true }]);
  expect(() => ledger({ params: { charge: "" } })).toThrow("parameter charge is empty");
  await expect(ledger().ids()).rejects.toThrow("live-mode");
  await expect(ledger({ resource: "charges/ch_1" }).ids()).rejects.toThrow("did not answer with a Stripe list");
});

test.each([
  [4000, [expect.stringContaining("re_1 is a full refund")]],
  [2001, [expect.stringContaining("more than half")]],
  [2000, []],
])("a refund of %i of 4000 warns if it would hide a duplicate", async (amount, warnings) => {
  const query = (await stripeWith([refund("re_1", { amount })])).ledger();
  expect(await query.warnings(await query.read(never), never)).toEqual(warnings);
});
