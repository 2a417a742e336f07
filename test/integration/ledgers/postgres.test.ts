import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { stringifyJson } from "../../../src/base/json.ts";
import { certificate } from "../../support/certificate.ts";
import { captured, ledgersOf, never, queryOf } from "../../support/ledger.ts";
import { startPostgres } from "../../support/postgres.ts";
import { freePort } from "../../support/server.ts";

let server;
beforeAll(async () => {
  server = await startPostgres();
  await server.query(`
    create table journal (id bigint primary key, invoice text, amount numeric(30, 2));
    insert into journal values (9007199254740993, 'in_1', 12345678901234567.89), (9007199254740992, 'in_1', 0.10),
      (3, 'in_2', 5);
    create table invoices (id serial primary key, customer text);
    create function wipe() returns bigint language sql as 'delete from journal returning id'`);
});
afterAll(() => server?.stop());

const ledger = (query, values = {}) => queryOf({ type: "postgres", url: server.url, query }, values);
const byInvoice = "select id, amount from journal where invoice = ${invoice} order by id";

test("ids beyond 2^53 and numerics keep every digit", async () => {
  expect(await ledger(byInvoice, { invoice: "in_1" }).read(never)).toEqual([
    { id: "9007199254740992", data: { id: "9007199254740992", amount: "0.10" } },
    { id: "9007199254740993", data: { id: "9007199254740993", amount: "12345678901234567.89" } },
  ]);
});

test("JSON, arrays of numerics and times are not rounded or shifted", async () => {
  const query = `select 1 as id, '{"n": 9007199254740993}'::jsonb as doc, array[0.10, 12345678901234567.89] as parts,
    date '2026-01-02' as day, timestamp '2026-01-02 03:04:05.678901' as at;`;
  const [{ data }] = await ledger(query).read(never);
  expect(stringifyJson(data)).toBe(
    '{"id":1,"doc":{"n":9007199254740993},"parts":["0.10","12345678901234567.89"],"day":"2026-01-02","at":"2026-01-02 03:04:05.678901"}',
  );
});

test("a value is bound, quoted or not, so SQL in it stays text", async () => {
  expect(await ledger(byInvoice, { invoice: "x' or '1'='1" }).ids()).toEqual([]);
  expect(await ledger("select id from journal where invoice = '${invoice}'", { invoice: "in_2" }).ids()).toEqual(["3"]);
});

test("queries with other values have other keys", () => {
  const key = (invoice) => ledger(byInvoice, { invoice }).key;
  expect(key("in_1")).toBe(key("in_1"));
  expect(key("in_1")).not.toBe(key("in_2"));
});

test.each([
  "delete from journal returning id",
  "with gone as (delete from journal returning id) select id from gone",
  "select wipe() as id",
  "select 1 as id; commit; delete from journal",
])("a ledger cannot write: %s", async (query) => {
  await expect(ledger(query).ids()).rejects.toThrow("PostgreSQL:");
  expect(await server.query("select id from journal")).toHaveLength(3);
});

test.each([
  ["select id from jurnal", 'relation "jurnal" does not exist'],
  ["select amount from journal", "no id at $.id (it has amount)"],
  ["select 1 as id, 2 as id", "two columns are named id"],
  ["select generate_series(1, 1000000000) as id", "limit of 10000 records"],
])("%s is unreadable", async (query, cause) => {
  await expect(ledger(query).ids()).rejects.toThrow(cause);
});

test("a server that is down is unreadable, and its password is not shown", async () => {
  const url = `postgres://smoke:hunter2@127.0.0.1:${await freePort()}/postgres`;
  const error = await queryOf({ type: "postgres", url, query: "select 1" }).ids().catch(String);
  expect(error).toContain("ECONNREFUSED");
  expect(error).not.toContain("hunter2");
});

test("reading goes on after the server ends our connections", async () => {
  const query = ledger(byInvoice, { invoice: "in_2" });
  await query.ids();
  await server.query("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'smokegate'");
  await vi.waitFor(async () => expect(await query.ids()).toEqual(["3"]), 30_000);
});

test("after a reading fails, none of the connections that were open is used again", async () => {
  const ledgers = ledgersOf({
    slow: { type: "postgres", url: server.url, query: "select pg_backend_pid() as id from pg_sleep(0.2)" },
    wrong: { type: "postgres", url: server.url, query: "select 1 / 0" },
  });
  const read = (name) => ledgers.byName.get(name).resolve(captured()).read(never);
  const before = (await Promise.all([read("slow"), read("slow"), read("slow")])).flat();
  await expect(read("wrong")).rejects.toThrow("division by zero");
  expect(before).not.toContainEqual((await read("slow"))[0]);
});

test("rows that row security may hide, in a table or behind a view, make it unreadable unless that is accepted", async () => {
  await server.query(`
    create role reader login;
    create table payouts as select generate_series(1, 2) as id;
    alter table payouts enable row level security;
    create policy first on payouts using (id = 1);
    create view listed as select id from payouts;
    alter view listed owner to reader;
    grant select on payouts to reader`);
  const url = server.url.replace("smoke@", "reader@");
  const ids = (from, more = {}) => queryOf({ type: "postgres", url, query: `select id from ${from}`, ...more }).ids();
  await expect(ids("payouts")).rejects.toThrow(/row-level security.*rowSecurity: true/);
  await expect(ids("listed")).rejects.toThrow("rowSecurity: true");
  expect(await ids("payouts", { rowSecurity: true })).toEqual(["1"]);
  expect(await ledger("select id from payouts").ids()).toEqual(["1", "2"]);
});

test("sslmode means what it does to psql: require encrypts, and only verify-full needs a trusted certificate", async () => {
  const { cert, key } = certificate("postgres");
  const write = (file, pem) =>
    `copy (select unnest(string_to_array('${pem}', E'\\n'))) to program 'umask 077; cat > ${file}'`;
  await server.query(`${write("server.crt", cert)}; ${write("server.key", key)}`);
  await server.query("alter system set ssl = on");
  await server.query("select pg_reload_conf()");
  const query = "select ssl::text as id from pg_stat_ssl where pid = pg_backend_pid()";
  const ids = (mode) => queryOf({ type: "postgres", url: `${server.url}?sslmode=${mode}`, query }).ids();
  await vi.waitFor(async () => expect(await ids("require")).toEqual(["true"]), 10_000);
  await expect(ids("verify-full")).rejects.toThrow("self-signed");
});

test("a cancelled reading ends at once, with the signal's reason", async () => {
  const stop = new AbortController();
  const reading = ledger("select 1 as id from pg_sleep(9)").read(stop.signal);
  const sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep'";
  await vi.waitFor(async () => expect(await server.query(sleeping)).toHaveLength(1), 30_000);
  stop.abort(new Error("stopped"));
  await expect(reading).rejects.toThrow("stopped");
});

test("a fixture's statement is committed once and gives its rows, even after a reading", async () => {
  const ledgers = ledgersOf({ invoices: { type: "postgres", url: server.url, query: "select id from invoices" } });
  await ledgers.byName.get("invoices").resolve(captured()).read(never);
  const insert = captured({ customer: "O'Neil" }).sql(
    "insert into invoices (customer) values (${customer}) returning id",
  );
  expect(await ledgers.execute(server.url, insert, never)).toEqual([{ id: 1 }]);
  expect(await server.query("select customer from invoices")).toEqual([{ customer: "O'Neil" }]);
});

test("a fixture that fails halfway leaves nothing", async () => {
  const text = "insert into invoices (customer) values ('half'); select 1 / 0";
  await expect(ledgersOf({}).execute(server.url, { text, values: [] }, never)).rejects.toThrow("division by zero");
  expect(await server.query("select 1 from invoices where customer = 'half'")).toEqual([]);
});

test("a URL that is not PostgreSQL's is refused before any connection", async () => {
  await expect(ledgersOf({}).execute("", { text: "select 1", values: [] }, never)).rejects.toThrow("postgres://");
});
