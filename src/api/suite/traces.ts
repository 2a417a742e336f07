import * as z from "zod";
import { address, count, duration, headers, name, positiveDuration, scalar } from "./values.ts";

export const defaultListen = { http: "127.0.0.1:4318", grpc: "127.0.0.1:4317" };

export const tracesSchema = z.strictObject({
  source: z
    .enum(["receiver", "relay", "tempo", "jaeger", "reply", "none"])
    .default("receiver")
    .describe("Where tool calls come from."),
  listen: address.default(defaultListen.http).describe("Where the receiver takes OTLP over HTTP."),
  listenGrpc: address
    .optional()
    .describe(
      "Where the receiver takes OTLP over gRPC. It is 127.0.0.1:4317 when `listen` is at its default and that port is free.",
    ),
  missingParents: count
    .max(10)
    .default(0)
    .describe("How many spans a platform or mesh inserts and exports elsewhere, up to 10."),
  url: z.string().min(1).optional().describe("The relay, or the store's query API."),
  headers: headers.optional().describe("Headers for each request."),
  auth: name.optional().describe("The name of an `auth` entry."),
  quiet: duration.prefault("6s").describe("How long no new span must come before a trace is complete."),
  timeout: positiveDuration.prefault("30s").describe("How long to wait for that."),
  require: z
    .array(z.strictObject({ span: name.describe("The name of a span without which a trace is not complete.") }))
    .default([]),
  toolSpans: z
    .strictObject({
      match: z.record(z.string(), scalar).describe("For a home-made tracer, the attributes that mark a tool span."),
      name: name.optional().describe("The attribute with the tool's name; by default the span's name is used."),
      arguments: name.optional().describe("The attribute with its arguments."),
      result: name.optional().describe("The attribute with its result."),
    })
    .optional(),
});
export type TracesConfig = z.output<typeof tracesSchema>;
