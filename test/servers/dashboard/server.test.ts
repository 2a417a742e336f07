import { EventEmitter } from "node:events";
import { request } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { momentOf } from "../../../src/servers/dashboard/orders.ts";
import { startDashboard } from "../../../src/servers/dashboard/server.ts";
import { attempt, reading } from "../../support/rollout-status.ts";

const { rollout } = reading("bbbb", { history: [attempt(2, "bbbb")] });
const orders = "/api/rollouts/shop/agent/orders";
const abort = JSON.stringify({ order: "abort", moment: momentOf(rollout, "abort") });

async function dashboard(readOnly = false) {
  const given: unknown[] = [];
  const source = Object.assign(new EventEmitter(), {
    list: () => [rollout],
    controllerAbsence: () => undefined,
    giveOrder: async (_, order) => ({ done: given.push(order) > 0, message: "" }),
  });
  const { url, close } = await startDashboard(source as never, { host: "127.0.0.1", port: 0 }, readOnly);
  onTestFinished(close);
  const ask = (path: string, headers: Record<string, string>, body?: string) =>
    new Promise((resolve, reject) => {
      const sent = request(url + path, { method: body ? "POST" : "GET", headers }, (answer) =>
        resolve(answer.destroy().statusCode),
      );
      sent.on("error", reject).end(body);
    });
  return { url, given, ask };
}

it("takes an order from its own page", async () => {
  const { url, given, ask } = await dashboard();
  expect(await ask(orders, { origin: url, "sec-fetch-site": "same-origin" }, abort)).toBe(200);
  expect(given).toEqual([{ order: "abort" }]);
});

it.each([
  ["another site", { origin: "http://shop.example" }],
  ["another port of this machine", { origin: "http://127.0.0.1:1" }],
  ["a sandboxed frame", { origin: "null" }],
  ["a site whose name was pointed here", { host: "shop.example:3100", origin: "http://shop.example:3100" }],
  ["a tag on another site", { "sec-fetch-site": "cross-site" }],
])("%s can neither read nor give an order", async (_, headers) => {
  const { given, ask } = await dashboard();
  expect([await ask("/api/rollouts", headers), await ask(orders, headers, abort)]).toEqual([403, 403]);
  expect(given).toEqual([]);
});

it("a link from another site opens the page, which cannot be framed", async () => {
  const { url, ask } = await dashboard();
  expect(await ask("/rollouts/shop/agent", { "sec-fetch-site": "cross-site" })).toBe(200);
  expect((await fetch(url)).headers.get("content-security-policy")).toContain("frame-ancestors 'none'");
});

it.each([
  ["on a read-only dashboard", true, abort, 403],
  ["that was confirmed for an earlier attempt", false, abort.replace(",2,", ",1,"), 409],
  ["that the page does not offer", false, abort.replace("abort", "promote-full"), 400],
  ["that is no JSON", false, "abort", 400],
  ["that is too large", false, abort + " ".repeat(2000), 413],
])("refuses an order %s", async (_, readOnly, body, status) => {
  const { url, given, ask } = await dashboard(readOnly);
  expect(await ask(orders, { origin: url }, body)).toBe(status);
  expect(given).toEqual([]);
});
