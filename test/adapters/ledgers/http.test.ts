import { expect, test } from "vitest";
import { never, queryOf, serveForTest } from "../../support/ledger.ts";

const records = (...ids) => ids.map((id) => ({ id }));

/** Answers each request with the next of these; a function may use the response itself. */
async function ledgerOf(answers, config = {}, values = {}) {
  const server = await serveForTest((_, response) => {
    const answer = answers[Math.min(server.requests.length, answers.length) - 1];
    return typeof answer === "function" ? answer(response) : answer;
  });
  const url = `${server.url}/refunds?order=\${order}`;
  const query = queryOf({ url, records: "$.data", rateLimit: 1000, ...config }, { order: "a&b", ...values });
  return { ...query, urls: () => server.requests.map(({ url }) => url), server };
}

const status =
  (code, headers = {}) =>
  (response) =>
    response.writeHead(code, headers).end("{}");
const text =
  (body, headers = {}) =>
  (response) =>
    response.writeHead(200, headers).end(body);

test("every page is read, by next and by Link, with the same headers", async () => {
  const second = text(JSON.stringify({ data: records(2) }), {
    link: '</first>; rel="prev", </refunds?page=3>; rel="next"',
  });
  const pages = [{ data: records(1), next: "?page=2" }, second, { data: records(3), next: null }];
  const ledger = await ledgerOf(pages, { next: "$.next", headers: { "X-Key": "k" } });
  expect(await ledger.ids()).toEqual(["1", "2", "3"]);
  expect(ledger.urls()).toEqual(["/refunds?order=a%26b", "/refunds?page=2", "/refunds?page=3"]);
  expect(ledger.server.requests.map(({ headers }) => headers["x-key"])).toEqual(["k", "k", "k"]);
});

test("a cursor goes into the parameter that nextParam names", async () => {
  const pages = [
    { data: records(1), has_more: true, cursor: "c/1" },
    { data: records(2), has_more: false, cursor: "c2" },
  ];
  const ledger = await ledgerOf(pages, { next: "$.cursor", nextParam: "after" });
  expect(await ledger.ids()).toEqual(["1", "2"]);
  expect(ledger.urls()[1]).toBe("/refunds?order=a%26b&after=c%2F1");
});

test("a record that paging repeats counts once, and two with one id stay two", async () => {
  const pages = [{ data: records(1, 1, 2), next: "?p=2" }, { data: [{ id: 2 }, { id: 1, amount: 5 }] }];
  expect(await (await ledgerOf(pages, { next: "$.next" })).ids()).toEqual(["1", "1", "2", "1"]);
});

test("pages that overlap, and so fall short of the total on any of them, are unreadable", async () => {
  const pages = [{ data: records(1, 2), total_count: 3, next: "?p=2" }, { data: [{ id: 2, status: "paid" }] }];
  await expect((await ledgerOf(pages, { next: "$.next" })).ids()).rejects.toThrow("holds 3 records, but gave 2");
});

test("after a reading fails, the next one leaves the kept connection alone", async () => {
  const ports = [];
  const answer = (code) => (response) => {
    ports.push(response.socket.remotePort);
    return response.writeHead(code).end('{"data": []}');
  };
  const ledger = await ledgerOf([answer(200), answer(403), answer(200)]);
  await ledger.ids();
  await expect(ledger.ids()).rejects.toThrow("answered 403");
  await ledger.ids();
  expect(ports.map((port) => port === ports[0])).toEqual([true, true, false]);
});

test("ids beyond 2^53 stay apart", async () => {
  const ledger = await ledgerOf([text('{"data": [{"id": 9007199254740993}, {"id": 9007199254740992}]}')]);
  expect(await ledger.ids()).toEqual(["9007199254740993", "9007199254740992"]);
});

test("a link or a redirect to another origin is not followed", async () => {
  const other = await serveForTest(() => ({ data: [] }));
  await expect((await ledgerOf([{ data: [], next: `${other.url}/x` }], { next: "$.next" })).ids()).rejects.toThrow(
    "another origin",
  );
  await expect((await ledgerOf([status(302, { location: other.url })])).ids()).rejects.toThrow("never followed");
  expect(other.requests).toEqual([]);
});

test("pages without end are refused", async () => {
  await expect((await ledgerOf([{ data: [], next: "?p=2" }], { next: "$.next" })).ids()).rejects.toThrow("loop");
  let page = 0;
  const endless = await ledgerOf([() => ({ data: [], next: `?p=${page++}` })], { next: "$.next" });
  await expect(endless.ids()).rejects.toThrow("limit of 100 pages");
  expect(page).toBe(100);
});

test.each([
  ["a refusal", status(401), "answered 401"],
  ["a login page", text("<html>Sign in</html>"), "a web page"],
  ["an empty answer", text(""), "in place of JSON"],
  ["an error inside a 200", { data: [], error: "expired" }, "reported an error"],
  ["no list", { items: [] }, "no list of records at $.data (it has items)"],
  ["a null list", { data: null }, "it is null"],
  ["a record with no id", { data: [{ amount: 1 }] }, "no id at $.id (it has amount)"],
  ["has_more", { data: records(1), has_more: true }, "more pages"],
  ["a next link that is not set up", { data: records(1), links: { next: { href: "/x" } } }, "more pages"],
  ["a page token", { data: records(1), nextPageToken: "t" }, "more pages"],
  ["a larger total", { data: records(1), meta: { total: 2, per_page: 1 } }, "more pages"],
  ["more pages by count", { data: records(1), page: 1, total_pages: 2 }, "more pages"],
  ["a larger X-Total-Count", text('{"data": []}', { "x-total-count": "3" }), "more pages"],
  ["a larger Content-Range", text('{"data": [{"id": 1}]}', { "content-range": "0-0/2" }), "more pages"],
  ["a cursor", { data: records(1), cursor: "abc" }, "by its cursor"],
  ["a cursor beside this page's count", { data: records(1), count: 1, cursor: "abc" }, "by its cursor"],
  ["an offset that is a cursor", { data: records(1), offset: "itr/rec" }, "by its offset"],
  ["a flag in an object of any name", { data: records(1), extra: { more_items_in_collection: true } }, "more pages"],
  ["a flag in text", { data: records(1), hasMore: "true" }, "by its hasMore"],
  ["a result that is called incomplete", { data: records(1), incomplete_results: true }, "more pages"],
  ["a list of links", { data: records(1), link: [{ relation: "next", url: "/x" }] }, "by its next"],
  ["a page count with no page number", { data: records(1), totalPages: 2 }, "by its totalPages"],
  ["a full page with no word of its end", { data: records(1, 2), per_page: 2 }, "by its per_page"],
  ["a continuation header", text('{"data": []}', { "x-ms-continuation": "t" }), "continuation header"],
  ["paging as JSON in a header", text('{"data": []}', { "x-pagination": '{"TotalCount": 1}' }), "holds 1 record"],
  ["a total beside maxResults", { data: records(1), maxResults: 1, total: 2000 }, "holds 2000 records, but gave 1"],
  ["a total under meta", { data: records(1), meta: { total: 2 } }, "holds 2 records"],
  ["a small total that is no sum", { data: [{ id: 1, amount: 20 }], total: 2 }, "holds 2 records"],
  ["a large total that is no sum", { data: [{ id: 1, amount: 20 }], total: 1200 }, "holds 1200 records"],
  ["a large total of records with no amount", { data: records(1, 2), total: 1200 }, "holds 1200 records"],
  ["a total beside a request's id", { request_id: "r", data: records(1), total: 2 }, "holds 2 records"],
  ["a total too small for a price", { order_id: "o", data: [{ id: 1, amount: 20 }], total: 2 }, "holds 2 records"],
  ["a total named after the list", { data: records(1), total_data: 2 }, "holds 2 records"],
  ["a count named after the list", { data: records(1), dataCount: 2 }, "holds 2 records"],
  ["a flag named after the list", { data: records(1), has_more_data: true }, "more pages"],
  ["Hydra's total", { data: records(1), "hydra:totalItems": 2 }, "holds 2 records"],
  ["a total that belies has_more", { data: records(1), has_more: false, count: 2 }, "holds 2 records"],
  ["a search engine's total", { data: records(1), total: { value: 2, relation: "eq" } }, "holds 2 records"],
  ["an answer with an age", text('{"data": []}', { age: "40" }), "a cache (Age: 40)"],
  ["a cache's hit with no age", text('{"data": []}', { "x-cache-status": "HIT" }), "a cache (x-cache-status: HIT)"],
  ["an error beside an empty list", { status: "error", data: [] }, "reported an error"],
  ["too many records", { data: Array(10_001).fill({ id: 1 }) }, "limit of 10000 records"],
])("%s is unreadable, not empty", async (_, answer, cause) => {
  await expect((await ledgerOf([answer])).ids()).rejects.toThrow(cause);
});

test("a bare list that is as long as its URL allows may have been cut", async () => {
  const server = await serveForTest(() => records(1, 2));
  const ids = (limit) => queryOf({ url: `${server.url}/refunds?limit=${limit}`, records: "$" }, {}).ids();
  await expect(ids(2)).rejects.toThrow("by its full page (limit=2)");
  expect(await ids(3)).toEqual(["1", "2"]);
});

test.each([
  ["a sum named total", "$.data", { data: records(1), total: 5000 }, ["1"]],
  ["the sum of the amounts", "$.data", { data: [{ id: 1, amount: "20.00" }], meta: { total: 20 } }, ["1"]],
  ["their sum in cents", "$.data", { data: [{ id: 1, amount: 19.99 }], total: 1999 }, ["1"]],
  ["an order's price", "$.refunds", { id: "ord_1", total: 50, refunds: records(1) }, ["1"]],
  ["a cursor on a page that ends the total", "$.data", { data: records(1), cursor: "c", total_count: 1 }, ["1"]],
  ["a cursor beside an empty next", "$.data", { data: records(1), cursor: "c", next: null }, ["1"]],
  ["a page with room left", "$.data", { data: records(1), limit: 50, offset: 0 }, ["1"]],
  ["a cache's miss", "$.data", text('{"data": []}', { age: "0", "cache-status": "CDN; fwd=stale" }), []],
  ["another list's paging", "$.refunds.data", { refunds: { data: records(1) }, charges: { has_more: true } }, ["1"]],
  ["a last page", "$.data", { data: records(1), next: null, total_count: 1, page: 1, total_pages: 1 }, ["1"]],
  ["a bare list", "$", records(1), ["1"]],
  ["a wildcard", "$.edges[*].node", { edges: [{ node: { id: 1 } }] }, ["1"]],
  ["a wildcard over nothing", "$.data[*]", { data: [] }, []],
  ["a filter that picks nothing", "$.data[?@.kind=='refund']", { data: [{ id: 1, kind: "charge" }] }, []],
])("%s is read", async (_, path, answer, ids) => {
  expect(await (await ledgerOf([answer], { records: path })).ids()).toEqual(ids);
});

test.each([
  ["$.data[*]", { message: "log in" }],
  ["$[?@.kind=='refund']", { message: "log in" }],
  ["$.edges[*].nod", { edges: [{ node: { id: 1 } }] }],
])("%s finding nothing in %j is unreadable", async (path, answer) => {
  await expect((await ledgerOf([answer], { records: path })).ids()).rejects.toThrow("no list of records");
});

test("a passing fault is tried again, and one that lasts is unreadable", async () => {
  expect(await (await ledgerOf([status(503), { data: records(1) }])).ids()).toEqual(["1"]);
  await expect((await ledgerOf([status(500)])).ids()).rejects.toThrow("answered 500");
});

test("a single record is taken as removed only once it has been seen", async () => {
  const ledger = await ledgerOf([status(404), { id: 7, stage: "won" }, status(404)], {
    records: undefined,
    record: "$",
  });
  await expect(ledger.ids()).rejects.toThrow("answered 404");
  expect(await ledger.read(never)).toEqual([{ id: "7", data: { id: 7, stage: "won" } }]);
  expect(await ledger.ids()).toEqual([]);
});

test("queries are alike unless their URL or an identifying header differs", () => {
  const config = {
    url: "http://127.0.0.1:1/${order}",
    records: "$",
    headers: { tenant: "${tenant}", "x-request-id": "${id}" },
  };
  const key = (values) => queryOf(config, { order: 1, tenant: 1, id: 1, ...values }).key;
  expect([{ id: 2 }, { order: 2 }, { tenant: 2 }].map((values) => key(values) === key({}))).toEqual([
    true,
    false,
    false,
  ]);
});
