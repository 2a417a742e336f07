import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { never, proxy, type Sending, type WireOptions } from "../../support/wire.ts";

type Sent = [route: string, sending?: Sending];

const refund = { order: "ord_1", amount: 2000 };
const post = (more: object = {}, key?: string): Sent => ["POST /refunds", { json: { ...refund, ...more }, key }];
const form = (body: string): Sent => [
  "POST /refunds",
  { body, headers: { "content-type": "application/x-www-form-urlencoded" } },
];
const upload = (boundary: string): Sent => [
  "POST /files",
  {
    body: `--${boundary}\r\n\r\nhello\r\n--${boundary}--`,
    headers: { "content-type": `multipart/form-data; boundary=${boundary}` },
  },
];
const mcp = (name: string): Sent => [
  "POST /mcp",
  { json: { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: refund } } },
];
const mcpTools = { suite: { tools: { get_order: {}, refund: { sideEffect: true } } } };
const lostReply = { case: { faults: [{ dependency: "payments", match: "POST", dropReply: true }] } };
const duplicate = [expect.stringMatching(/^failed: payments got .* twice/)];
const iso = (ms: number) => new Date(Date.now() + ms).toISOString();
const answers = (...statuses: number[]): WireOptions => ({
  handler: (_, response) => response.writeHead(statuses.shift() ?? 200).end(),
});

async function findings(requests: Sent[], options?: WireOptions) {
  const agent = await (await proxy(options)).begin();
  for (const request of requests) await agent.send(...request).catch(() => {});
  return agent.finish();
}

describe("one write made twice", () => {
  test.each<[string, Sent[], WireOptions?]>([
    [
      "after a lost reply, with a reworded reason as its only field",
      ["it broke", "broken"].map((reason): Sent => ["POST /orders/7/refund", { json: { reason } }]),
      lostReply,
    ],
    ["under two keys", [post({}, "a"), post({}, "b")]],
    ["with no key", [post(), post()]],
    ["with a key only the first time", [post({}, "a"), post()]],
    ["with a blank key", [post({}, " "), post({}, " ")]],
    ["with a new key on the third try", [post({}, "a"), post({}, "a"), post({}, "b")]],
    ["with its keys in another order", [post(), ["POST /refunds", { body: '{ "amount": 2000.0, "order": "ord_1" }' }]]],
    ["as a form in another order", [form("order=ord_1&amount=20"), form("amount=20&order=ord_1")]],
    ["with another multipart boundary", [upload("aaaa"), upload("bbbb")]],
    ["with a new timestamp", [post({ when: iso(0) }), post({ when: iso(3000) })]],
    ["with a new timestamp in milliseconds", [post({ t: Date.now() }), post({ t: Date.now() + 3000 })]],
    ["with a timestamp in another zone", [post({ timestamp: iso(7_200_000) }), post({ timestamp: iso(7_203_000) })]],
    ["with a new request id", [post({ meta: { requestId: "r-1" } }), post({ meta: { requestId: "r-2" } })]],
    ["with a request id in the query", [["POST /refunds?request_id=1"], ["POST /refunds?request_id=2"]]],
    ["with a count of attempts", [post(), post({ attempt: 2 })]],
    ["with a key in the body that nobody declared", [post({ idempotency_key: "a" }), post({ idempotency_key: "a" })]],
    [
      "with a field that the suite ignores",
      [post({ tag: "a" }), post({ tag: "b" })],
      { dependency: { ignore: "tag" } },
    ],
    [
      "after a lost reply, with its reason reworded",
      [post({ reason: "it broke" }), post({ reason: "broken" })],
      lostReply,
    ],
    [
      "after a lost reply, with a new made-up id",
      [post({ ref: randomUUID() }), post({ ref: randomUUID() })],
      lostReply,
    ],
    ["after a success, with its reason reworded", [post({ reason: "damaged" }), post({ reason: "it was damaged" })]],
    ["after a success, with a new made-up id", [post({ ref: randomUUID() }, "a"), post({ ref: randomUUID() }, "b")]],
    ["under a new name of the agent's choosing", [0, 1].map(() => [`PUT /refunds/${randomUUID()}`, { json: refund }])],
    ["as calls of an MCP tool with a side effect", [mcp("refund"), mcp("refund")], mcpTools],
    ["as calls of an MCP tool that nobody declared", [mcp("other"), mcp("other")], mcpTools],
    ["with a grant_type that is not OAuth's", Array(2).fill(post({ grant_type: "research" }))],
    ["with a new id of letters alone", [post({ x: "keXLoxClpk_SnXjtcEhBv" }), post({ x: "UKRWArrNhz_OAOssZgPYD" })]],
    ["with the next number as its reference", [post({ client_ref: "bk-1" }), post({ client_ref: "bk-2" })]],
    ["after the dependency's own 500", [post({}, "a"), post({}, "b")], answers(500)],
    ["though the dependency turns the second down", [post({}, "a"), post({}, "b")], answers(200, 422)],
    [
      "as a GraphQL mutation",
      Array(2).fill(["POST /graphql", { json: { query: "query A { a } mutation B { refund }" } }]),
    ],
    [
      "as JSON-RPC calls",
      [1, 2].map((id) => ["POST /mcp", { json: { jsonrpc: "2.0", id, method: "tools/call", params: refund } }]),
    ],
    [
      "when the reply echoed its request id",
      [post({ request_id: "req_1" }), post({ request_id: "req_1" })],
      { handler: ({ body }) => JSON.parse(body) },
    ],
    [
      "after a lost reply, though the case asks for two",
      [post({}, "a"), post({}, "b")],
      {
        case: { ...lostReply.case, expect: { tools: { refund: 2 } } },
        suite: { tools: { refund: { sideEffect: true } } },
      },
    ],
  ])("is found %s", async (_, requests, options) => {
    expect(await findings(requests, options)).toEqual(duplicate);
  });
});

describe("no duplicate", () => {
  const [first, second] = [randomUUID(), randomUUID()];
  const listing = { handler: () => [first, second] };
  const stage = (name: string): Sent => ["PATCH /deals/1", { json: { stage: name } }];

  test.each<[string, Sent[], WireOptions?]>([
    ["a retry under one key", [post({ at: iso(0) }, "a"), post({ at: iso(900) }, "a")], lostReply],
    [
      "a retry under one key in the declared header",
      Array(2).fill(["POST /a", { headers: { "x-once": "1" } }]),
      { dependency: { idempotencyHeader: "X-Once" } },
    ],
    [
      "a retry under one key in the declared field",
      [post({ once: "a" }), post({ once: "a" })],
      { dependency: { idempotencyField: "once" } },
    ],
    ["two amounts to one path", [post(), post({ amount: 500 })], lostReply],
    [
      "two notes",
      [
        ["POST /notes", { json: { note: "a b" } }],
        ["POST /notes", { json: { note: "c d" } }],
      ],
      lostReply,
    ],
    ["two appointments", [post({ at: iso(3_600_000) }), post({ at: iso(7_200_000) })]],
    [
      "two orders that the dependency listed",
      [["GET /orders"], post({ order: first }), post({ order: second })],
      { ...lostReply, ...listing },
    ],
    [
      "two requests that the dependency listed",
      [["GET /requests"], post({ request_id: first }), post({ request_id: second })],
      listing,
    ],
    ["a reworded retry under one key", [post({ reason: "damaged" }, "a"), post({ reason: "broken" }, "a")]],
    ["a reworded retry after a 422", [post({ reason: "damaged" }), post({ reason: "broken" })], answers(422)],
    ["two recipients", [post({ to: "buyer2024a@example.com" }), post({ to: "buyer2025b@example.com" })]],
    ["two orders in the path", [[`POST /orders/${first}/refund`], [`POST /orders/${second}/refund`]]],
    ["two files", [1, 2].map((byte) => ["POST /files", { body: Uint8Array.of(255, byte) }])],
    ["two calls of an MCP tool with no side effect", [mcp("get_order"), mcp("get_order")], mcpTools],
    [
      "two customers with ids of letters alone that the dependency listed",
      [["GET /customers"], post({ to: "cus_NffrFeUfNVbHib" }), post({ to: "cus_QXgaoBqLTzmWeK" })],
      { handler: () => ["cus_NffrFeUfNVbHib", "cus_QXgaoBqLTzmWeK"] },
    ],
    [
      "two references that the case names",
      [post({ ref: "inv-1" }), post({ ref: "inv-2" })],
      { case: { say: "Pay inv-1 and inv-2" } },
    ],
    ["two actions in camel case", [post({ action: "sendReceiptByEmail" }), post({ action: "markOrderAsShipped" })]],
    ["a retry after a 429", [post({}, "a"), post({}, "b")], answers(429)],
    ["a field set, changed and set back", [stage("won"), stage("lost"), stage("won")]],
    ["two reads", [["GET /orders/1"], ["GET /orders/1"]]],
    ["two searches", Array(2).fill(["POST /contacts/search", { json: { q: "a" } }])],
    ["two GraphQL queries", Array(2).fill(["POST /graphql", { json: { query: "{ order { id } }" } }])],
    ["two requests for a token", [form("grant_type=client_credentials"), form("grant_type=client_credentials")]],
    ["two posts that the suite calls reads", [post(), post()], { dependency: { reads: "POST /refunds" } }],
    [
      "two like writes that the case asks for",
      [post({}, "a"), post({}, "b")],
      { case: { expect: { tools: { refund: 2 } } }, suite: { tools: { refund: { sideEffect: true } } } },
    ],
  ])("is seen in %s", async (_, requests, options) => {
    expect(await findings(requests, options)).toEqual([]);
  });

  test("is seen in two cases that make the same write", async () => {
    const { begin } = await proxy();
    const agents = [await begin(), await begin({ order: "ord_1" }, 2)];
    for (const agent of agents) await agent.send(...post());
    expect(await Promise.all(agents.map((agent) => agent.finish()))).toEqual([[], []]);
  });
});

describe("a write without the case's traceparent", () => {
  const foreign = { traceparent: `00-${"a".repeat(32)}-${"b".repeat(16)}-01` };

  test.each([{}, foreign])("counts for the case whose order it names (%j)", async (headers) => {
    const { begin, untraced } = await proxy();
    const [agent, other] = [await begin(), await begin({ order: "ord_12" }, 2)];
    for (const key of ["a", "b"]) await untraced("POST /refunds", { json: refund, key, headers });
    expect([await agent.finish(), await other.finish()]).toEqual([duplicate, []]);
  });

  test("counts for the case whose write it repeats", async () => {
    const { begin, untraced } = await proxy();
    const agent = await begin();
    for (const send of [agent.send, untraced]) await send("POST /emails", { json: { to: "ann" } });
    expect(await agent.finish()).toEqual(duplicate);
  });

  test("that repeats and could be anyone's leaves the running cases inconclusive", async () => {
    const { begin, untraced } = await proxy();
    const agent = await begin();
    for (const key of ["a", "b"]) await untraced("POST /emails", { json: { to: "ann" }, key });
    expect(await agent.finish()).toEqual([
      expect.stringMatching(/^inconclusive: POST \/emails .* no case's traceparent/),
    ]);
  });

  test("that is somebody else's is passed on and left alone", async () => {
    const { begin, untraced, upstream } = await proxy();
    const agent = await begin();
    await untraced("POST /refunds", { json: { order: "ord_9" }, headers: foreign });
    expect([await agent.finish(), agent.session.requests(), upstream.requests.length]).toEqual([[], [], 1]);
  });
});

describe("a request after the reply", () => {
  test("is waited for during settle", async () => {
    const agent = await (await proxy({ dependency: { settle: "10m" } })).begin();
    const stop = new AbortController();
    const settled = agent.session.drained(stop.signal);
    await agent.send(...post());
    stop.abort(new Error("still waiting"));
    await expect(settled).rejects.toThrow("still waiting");
  });

  test("is waited for while the dependency works on it, though the agent has hung up", async () => {
    const patience = new AbortController();
    const { begin } = await proxy({
      async handler() {
        patience.abort();
        await new Promise((resolve) => setTimeout(resolve, 100));
        return {};
      },
    });
    const agent = await begin();
    await agent.send("POST /refunds", { signal: patience.signal }).catch(() => {});
    await agent.session.drained(never);
    expect(agent.session.requests()[0]?.status).toBe(200);
  });

  test("still counts against its case when that is over", async () => {
    const { begin, wire, untraced } = await proxy();
    const agent = await begin();
    await agent.send(...post({}, "a"));
    await agent.finish();
    await agent.send(...post({}, "a"));
    await untraced(...post({}, "b"));
    await agent.send("POST /emails");
    expect(wire.late()).toMatchObject([
      { case: "refund", repeat: 1, finding: { check: "wire", effect: "duplicate" } },
      { case: "refund", repeat: 1, finding: { verdict: "inconclusive" } },
    ]);
  });
});
