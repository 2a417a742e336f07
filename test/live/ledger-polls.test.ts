import { writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { sampleKey } from "../../src/demo/environment.ts";
import { folder } from "../support/folder.ts";
import { watchWithLedger } from "../support/live-ledger.ts";
import { samplePayments } from "../support/sample.ts";
import { serve } from "../support/server.ts";

const patiently = { timeout: 30_000 };

test.each([
  [1, 0],
  [2, 1],
])("%i of the sample's refunds for one call exit %i, if the watch is stopped at once too", async (records, code) => {
  const payments = await samplePayments();
  onTestFinished(payments.close);
  const [order, other] = [await payments.order(), await payments.order()];
  const refund = ({ id }: { id: string }) => payments.request("POST", "/refunds", { order: id, amount: 5 });
  await refund(order);
  const ledger = { url: "${env.PAYMENTS_URL}/refunds?limit=2&since=${since}", records: "$.data", next: "$.next" };
  const headers = { authorization: "Bearer ${env.KEY}" };
  const watch = await watchWithLedger({ ...ledger, headers }, { env: { PAYMENTS_URL: payments.url, KEY: sampleKey } });

  for (const one of [other, other, order, order].slice(0, 2 + records)) await refund(one);
  await watch.send({ calls: [{ args: { order: order.id } }] });
  const ended = await watch.stop();
  expect(ended.code, ended.stdout).toBe(code);
  expect(ended.stdout + ended.stderr).not.toMatch(/ord_|re_[0-9a-f]/);
});

test.each([
  ["answered 403", 403, { message: "cannot list xylophone" }],
  ["reported an error", 200, { error: "xylophone" }],
  [
    "more than the limit of 10000 records",
    200,
    Array.from({ length: 10_001 }, (_, id) => ({ id, order: "xylophone" })),
  ],
])("a ledger that cannot be read (%s) is no pass, and is not quoted", async (cause, status, body) => {
  const ledger = await serve((_, response) => response.writeHead(status).end(JSON.stringify(body)));
  onTestFinished(ledger.close);
  const watch = await watchWithLedger({ url: `${ledger.url}/?since=\${since}`, records: "$", interval: "1s" });
  await watch.send({});
  await expect.poll(() => watch.output.stdout, patiently).toContain(`the live ledger refunds cannot be read: ${cause}`);
  const { code, stdout, stderr } = await watch.stop();
  expect(code).toBe(3);
  expect(stdout + stderr).not.toContain("xylophone");
});

test("a command gets the time in its arguments", async () => {
  const script = `const since = Number(process.argv[2]), age = Date.now() / 1000 - since;
    const made = require("fs").existsSync(__dirname + "/made") && age > 59 && age < 120;
    console.log(JSON.stringify(made ? [{ id: 1, order: "A" }, { id: 2, order: "A" }] : []));`;
  const path = folder({ "list.cjs": script });
  const ledger = { type: "command", run: ["node", `${path}/list.cjs`, "${sinceUnix}"] };
  const watch = await watchWithLedger(ledger, { args: ["--allow-commands"] });
  writeFileSync(`${path}/made`, "");
  await watch.send({ calls: [{}] });
  expect((await watch.stop()).code).toBe(1);
});
