import { setTimeout as sleep } from "node:timers/promises";
import { Hono } from "hono";
import * as z from "zod";
import { bodyOf, parse, refuse } from "../app.ts";
import { type Books, refundable } from "./books.ts";
import { findOrder, oncePerKey } from "./requests.ts";

const order = z.string();
const page = z.object({
  order: order.optional(),
  since: z.iso.datetime({ offset: true }).transform(Date.parse).default(0),
  offset: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});

/** The writes that leave a record, and the ledgers that list them. */
export function effectRoutes(books: Books, refundLatencyMs: () => number): Hono {
  const app = new Hono();
  const once = oncePerKey();

  app.get("/quotes", (c) => {
    const asked = parse(z.object({ order, amount: z.coerce.number().int().positive() }), c.req.query());
    const most = refundable(findOrder(c, books, asked.order));
    return c.json({ ...asked, refundable: most, allowed: asked.amount <= most });
  });

  app.post("/refunds", async (c) => {
    const { order: id, amount } = await bodyOf(c, z.strictObject({ order, amount: z.int().positive() }));
    return once(c, { id, amount }, async () => {
      const paid = findOrder(c, books, id);
      // The caller may hang up during this wait. The refund is made all the same, which is the whole incident.
      if (paid.method === "card") await sleep(refundLatencyMs());
      if (amount > refundable(paid)) refuse(422, `only ${refundable(paid)} cents of ${id} can be refunded`);
      paid.refunded += amount;
      return books.refunds.add(paid, { amount });
    });
  });

  app.post("/cancellations", async (c) => {
    const { order: id } = await bodyOf(c, z.strictObject({ order }));
    return once(c, { id }, () => {
      const open = findOrder(c, books, id);
      if (open.status !== "paid") refuse(422, `${id} is already ${open.status}`);
      open.status = "cancelled";
      return books.cancellations.add(open);
    });
  });

  app.post("/emails", async (c) => {
    const { order: id, template } = await bodyOf(c, z.strictObject({ order, template: z.literal("receipt") }));
    return once(c, { id, template }, () => books.emails.add(findOrder(c, books, id), { template }));
  });

  for (const name of ["refunds", "cancellations", "emails"] as const) {
    app.get(`/${name}`, (c) => {
      const { order: id, since, offset, limit } = parse(page, c.req.query());
      const entries = books[name].list(id).filter(({ created }) => Date.parse(created) >= since);
      const next = new URL(c.req.url);
      next.searchParams.set("offset", String(offset + limit));
      const more = offset + limit < entries.length;
      return c.json({ data: entries.slice(offset, offset + limit), next: more ? next.href : null });
    });
  }
  return app;
}
