import * as z from "zod";
import { commandLine, duration, fields, headers, jsonPath, name, onlyOneOf, positiveDuration } from "./values.ts";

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
  rowSecurity: z
    .boolean()
    .optional()
    .describe(
      "Accept a query that row security filters. Set it only if the role sees every record of the test account.",
    ),
  ...common,
});
export type PostgresLedgerConfig = z.output<typeof postgresLedger>;

const commandLedger = z.strictObject({
  type: z.literal("command"),
  run: commandLine.describe("A program that prints the records as JSON, and its arguments. There is no shell."),
  records: jsonPath.default("$").describe("Where the list of records is in what it prints."),
  timeout: positiveDuration.prefault("10s").describe("How long one reading may take."),
  ...common,
});
export type CommandLedgerConfig = z.output<typeof commandLedger>;

export const ledgerSchema = z.discriminatedUnion("type", [httpLedger, stripeLedger, postgresLedger, commandLedger]);
export type LedgerConfig = z.output<typeof ledgerSchema>;
