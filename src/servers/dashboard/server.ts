import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { isIP } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { streamSSE } from "hono/streaming";
import * as z from "zod";
import { messageOf } from "../../base/errors.ts";
import { type Address, listen, shut } from "../../base/listen.ts";
import { sentence } from "../../base/text.ts";
import { chartStyle } from "../../reports/html/chart-style.ts";
import { pageStyle } from "../../reports/html/page-style.ts";
import { html, sourceOf } from "../../reports/markup.ts";
import { attemptFeed, type Feed, findRollout, listFeed, rolloutFeed, runFeed, updatesOf } from "./feeds.ts";
import { momentOf, refusalOf, stateOf } from "./orders.ts";
import type { RolloutSource } from "./source.ts";
import { dashboardOrders, heartbeatMs, type OrderAnswer } from "./views.ts";

export interface Dashboard {
  url: string;
  close(): Promise<void>;
}

const page = sourceOf(html`<!doctype html>
  <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
  <title>Smokegate</title><link rel="icon" href="data:,">${pageStyle}${chartStyle}<link rel="stylesheet" href="/style.css">
  <script type="module" src="/main.js"></script></head>
  <body><noscript>The dashboard needs JavaScript.</noscript></body></html>`);
const assetTypes = { "main.js": "text/javascript", "style.css": "text/css" };

const [self, none] = [["'self'"], ["'none'"]];
const contentSecurityPolicy = {
  ...{ defaultSrc: none, baseUri: none, frameAncestors: none, formAction: none },
  // A timeline places its bars with style attributes.
  ...{ scriptSrc: self, connectSrc: self, styleSrc: [...self, "'unsafe-inline'"], imgSrc: ["data:"] },
};

const orderSchema = z.object({ order: z.enum(dashboardOrders), moment: z.string() });

/**
 * The server acts with its owner's rights, so it answers only its own page. Another site could point its own name at
 * this address, so a request must come by an address, by localhost, or by the name that was given to `--listen`.
 */
function ownPageOnly(listenHost: string): MiddlewareHandler {
  return async (c, next) => {
    const { hostname, origin } = new URL(c.req.url);
    const isOwnHost =
      isIP(hostname.replace(/^\[|\]$/g, "")) || ["localhost", listenHost.toLowerCase()].includes(hostname);
    const sender = c.req.header("origin") ?? (c.req.method === "GET" ? origin : undefined);
    const isForeign = c.req.path.startsWith("/api/") && /(cross|same)-site/.test(c.req.header("sec-fetch-site") ?? "");
    return isOwnHost && sender === origin && !isForeign
      ? next()
      : c.text("Only the dashboard's own page may ask.\n", 403);
  };
}

function dashboardApp(source: RolloutSource, host: string, readOnly: boolean): Hono {
  const app = new Hono({ strict: false }).use(
    secureHeaders({ contentSecurityPolicy, strictTransportSecurity: false }),
    ownPageOnly(host),
  );
  const rollout = "/rollouts/:namespace/:name";
  const [attempt, run] = [`${rollout}/attempts/:number`, `${rollout}/runs/:job`] as const;

  for (const path of ["/", rollout, attempt, run]) app.get(path, (c) => c.html(page));
  app.notFound((c) => c.html(page, 404));
  for (const [file, type] of Object.entries(assetTypes)) {
    const read = (): Promise<string> => readFile(new URL(`page/${file}`, import.meta.url), "utf8");
    app.get(`/${file}`, async (c) => c.body(await read(), 200, { "content-type": `${type}; charset=utf-8` }));
  }

  const follow = <T>(c: Context, feed: Feed<T>): Response =>
    streamSSE(c, async (stream) => {
      const gone = new AbortController();
      const heartbeat = setInterval(() => void stream.writeSSE({ event: "heartbeat", data: "." }), heartbeatMs);
      stream.onAbort(() => {
        clearInterval(heartbeat);
        gone.abort();
      });
      for await (const data of updatesOf(source, feed, gone.signal)) await stream.writeSSE({ data, retry: 1000 });
    });
  app.get("/api/rollouts", (c) => follow(c, listFeed(source)));
  app.get(`/api${rollout}`, (c) => follow(c, rolloutFeed(source, c.req.param(), readOnly)));
  app.get(`/api${attempt}`, (c) => follow(c, attemptFeed(source, c.req.param())));
  app.get(`/api${run}`, (c) => follow(c, runFeed(source, c.req.param())));

  app.post(`/api${rollout}/orders`, bodyLimit({ maxSize: 1024 }), async (c) => {
    const refusal = (message: string): OrderAnswer => ({ done: false, message });
    if (readOnly) return c.json(refusal("This dashboard is read-only."), 403);
    const given = orderSchema.safeParse(await c.req.json().catch(() => undefined)).data;
    if (!given) return c.json(refusal(`An order is one of ${dashboardOrders.join(", ")}, with its moment.`), 400);
    try {
      const found = findRollout(source, c.req.param());
      if (!found || momentOf(found, given.order) !== given.moment) {
        return c.json(refusal("The rollout has moved on since you were asked, so no order was given."), 409);
      }
      const refused = refusalOf(found, given.order, Date.now());
      if (refused) return c.json(refusal(refused), 409);
      const { rollout: after, ...answer } = await source.giveOrder(found, { order: given.order });
      return c.json({ ...answer, state: after && stateOf(after) });
    } catch (error) {
      return c.json(refusal(sentence(messageOf(error))), 409);
    }
  });
  return app;
}

export async function startDashboard(source: RolloutSource, address: Address, readOnly: boolean): Promise<Dashboard> {
  source.setMaxListeners(0);
  const app = dashboardApp(source, address.host, readOnly);
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  const port = await listen(server, address);
  const host = address.host.includes(":") ? `[${address.host}]` : address.host;
  return { url: `http://${host}:${port}`, close: () => shut(server) };
}
