import { createHash, timingSafeEqual } from "node:crypto";
import { Readable } from "node:stream";
import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import * as z from "zod";
import { jsonOrText } from "../base/json.ts";
import { readCapped, TooLargeError } from "../base/read.ts";

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** An app with an open /healthz, a bearer token on everything else, and errors as JSON. */
export function guardedApp(token: string): Hono {
  const expected = digest(`Bearer ${token}`);
  return new Hono()
    .get("/healthz", (c) => c.json({ ok: true }))
    .use(async (c, next) => {
      if (timingSafeEqual(digest(c.req.header("authorization") ?? ""), expected)) return next();
      return c.json({ error: "the credential is missing, wrong or expired" }, 401);
    })
    .notFound((c) => c.json({ error: `no such route: ${c.req.method} ${c.req.path}` }, 404))
    .onError((error, c) => c.json({ error: error.message }, error instanceof HTTPException ? error.status : 500));
}

export function refuse(status: ContentfulStatusCode, message: string): never {
  throw new HTTPException(status, { message });
}

export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  return parsed.success ? parsed.data : refuse(400, z.prettifyError(parsed.error));
}

export async function bodyOf<Schema extends z.ZodType>(c: Context, schema: Schema): Promise<z.output<Schema>> {
  // Hono's own limit works only if its server may replace the process's Request and Response.
  const bytes = await readCapped(c.req.raw.body ?? Readable.from([]), 2 ** 20).catch((error: unknown) => {
    throw error instanceof TooLargeError ? new HTTPException(413, { message: "the body is over 1 MiB" }) : error;
  });
  const body = jsonOrText(bytes.toString());
  return typeof body === "string" ? refuse(400, "the body is not JSON") : parse(schema, body);
}
