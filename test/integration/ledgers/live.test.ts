import { afterAll, beforeAll, expect, test } from "vitest";
import { watchWithLedger } from "../../support/live-ledger.ts";
import { startPostgres } from "../../support/postgres.ts";

let database: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  database = await startPostgres();
  await database.query("create table refunds (id serial, ref bigint, created timestamptz default now())");
});

afterAll(() => database?.stop());

const start = (query: string) =>
  watchWithLedger(
    { type: "postgres", url: "${env.DATABASE_URL}", query, subject: "$.ref" },
    { env: { DATABASE_URL: database.url } },
  );
const recent = "select id, ref from refunds where created >= ${since}";
const refund = (order: number, age = "0 s") =>
  database.query("insert into refunds (ref, created) values ($1, now() - $2::interval)", [order, age]);

test("a second row for one call fails a watch, though it was committed long after its time", async () => {
  const watch = await start(recent);
  await refund(1042);
  await refund(1042, "40 s");
  await watch.send({ calls: [{ args: { order: "#1042" } }] });
  const { code, stdout } = await watch.exited;
  expect([code, stdout]).toEqual([1, expect.stringContaining("left more records for one subject")]);
});

test("one row clears a retry after an error, while a back office writes to the same table", async () => {
  const watch = await start("select id, ref from refunds where created >= to_timestamp(${sinceUnix})");
  for (const order of [7, 8, 8]) await refund(order);
  await watch.send({ calls: [{ args: { order: 7 }, error: "card declined" }, { args: { order: 7 } }] });
  const { code, stdout } = await watch.stop();
  expect(code, stdout).toBe(0);
});

test("a query that is wrong is no pass", async () => {
  const watch = await start(recent.replace("refunds", "refund"));
  await watch.send({});
  const { code, stdout } = await watch.stop();
  expect([code, stdout]).toEqual([3, expect.stringContaining("cannot be read: does not exist")]);
});
