import * as z from "zod";
import { commandLine, duration, fields, headers, jsonPath, name, onlyOneOf, positiveDuration } from "./values.ts";

const common = {
  id: jsonPath.default("$.id").describe("The path of a record's id."),
  subject: jsonPath.optional().describe("The path in a record of what was acted on, which ties it to a call."),
  watch: z.array(name).min(1).optional().describe("The fields that make a record count as changed; by default all."),
  settle: duration.prefault("10s").describe("How long after the last reply a write may still land."),
  rateLimit: z
    .number()
    .min(0.01)
    .optional()
    .describe("Requests a second, over all cases: 100 if unset, 15 for Stripe, 20 for a command."),
};

const httpLedger = z
  .strictObject({
    type: z.literal("http").default("http").describe("`http`, `stripe`, `postgres` or `command`."),
    url: z.string().min(1).describe("What to GET."),
    headers: headers.optional().describe("Headers for each request."),
    auth: name.optional().describe("The name of an `auth` entry."),
    records: jsonPath.optional().describe("The path of the list; `$` if the answer is the list."),
    record: jsonPath.optional().describe("Or the path of one record that changes in place."),
    next: jsonPath.optional().describe("The path of the next page's URL."),
    nextParam: name.optional().describe("If `next` is a cursor or page number, the query parameter to send it in."),
    ...common,
  })
  .superRefine(onlyOneOf(["records", "record"]));
export type HttpLedgerConfig = z.output<typeof httpLedger>;

const stripeLedger = z.strictObject({
  type: z.literal("stripe").describe("`http`, `stripe`, `postgres` or `command`."),
  key: z.string().min(1).describe("A test key."),
  resource: z.string().min(1).describe("A list under /v1/, such as `refunds`."),
  params: fields.optional().describe("Its filters."),
  url: z.string().min(1).optional().describe("Another address for the API."),
  headers: headers.optional().describe("Headers for each request."),
  ...common,
});
export type StripeLedgerConfig = z.output<typeof stripeLedger>;

const postgresLedger = z.strictObject({
  type: z.literal("postgres").describe("`http`, `stripe`, `postgres` or `command`."),
  url: z.string().min(1).describe("A postgres:// URL."),
  query: z.string().min(1).describe("One `select`."),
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
  type: z.literal("command").describe("`http`, `stripe`, `postgres` or `command`."),
  run: commandLine.describe("A program that prints the records as JSON, and its arguments. There is no shell."),
  records: jsonPath.default("$").describe("Where the list of records is in what it prints."),
  timeout: positiveDuration.prefault("10s").describe("How long one reading may take."),
  ...common,
});
export type CommandLedgerConfig = z.output<typeof commandLedger>;

export const ledgerSchema = z.discriminatedUnion("type", [httpLedger, stripeLedger, postgresLedger, commandLedger]);
export type LedgerConfig = z.output<typeof ledgerSchema>;

const live = {
  subject: jsonPath.describe("The path in a record of what was acted on, which ties it to a call."),
  interval: positiveDuration.prefault("5s").describe("How often a watch reads it."),
};

export const liveLedgerSchema = z.discriminatedUnion("type", [
  httpLedger.safeExtend(live),
  stripeLedger.extend({ key: z.string().min(1).describe("A key that may only read."), ...live }),
  postgresLedger.extend(live),
  commandLedger.extend(live),
]);
export type LiveLedgerConfig = z.output<typeof liveLedgerSchema>;
