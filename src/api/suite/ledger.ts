import * as z from "zod";
import { duration, fields, headers, jsonPath, name, onlyOneOf } from "./values.ts";

const common = {
  id: jsonPath.default("$.id"),
  watch: z.array(name).min(1).optional(),
  settle: duration.prefault("10s"),
  /** Requests a second, over all cases. */
  rateLimit: z.number().min(0.01).optional(),
};

const httpLedger = z
  .strictObject({
    type: z.literal("http").default("http"),
    url: z.string().min(1),
    headers: headers.optional(),
    auth: name.optional(),
    records: jsonPath.optional(),
    record: jsonPath.optional(),
    next: jsonPath.optional(),
    /** With this, `next` is a cursor or a page number, sent in this query parameter. */
    nextParam: name.optional(),
    ...common,
  })
  .superRefine(onlyOneOf(["records", "record"]));
export type HttpLedgerConfig = z.output<typeof httpLedger>;

const stripeLedger = z.strictObject({
  type: z.literal("stripe"),
  key: z.string().min(1),
  resource: z.string().min(1),
  params: fields.optional(),
  url: z.string().min(1).optional(),
  headers: headers.optional(),
  ...common,
});
export type StripeLedgerConfig = z.output<typeof stripeLedger>;

const postgresLedger = z.strictObject({
  type: z.literal("postgres"),
  url: z.string().min(1),
  query: z.string().min(1),
  ...common,
});
export type PostgresLedgerConfig = z.output<typeof postgresLedger>;

export const ledgerSchema = z.discriminatedUnion("type", [httpLedger, stripeLedger, postgresLedger]);
export type LedgerConfig = z.output<typeof ledgerSchema>;
