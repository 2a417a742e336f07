import * as z from "zod";
import { address, count, duration, headers, name, positiveDuration, scalar } from "./values.ts";

export const defaultListen = { http: "127.0.0.1:4318", grpc: "127.0.0.1:4317" };

export const tracesSchema = z.strictObject({
  source: z.enum(["receiver", "relay", "tempo", "jaeger", "reply", "none"]).default("receiver"),
  listen: address.default(defaultListen.http),
  listenGrpc: address
    .optional()
    .describe(
      "Where the receiver takes OTLP over gRPC. It is 127.0.0.1:4317 when `listen` is at its default and that port is free.",
    ),
  missingParents: count
    .max(10)
    .default(0)
    .describe(
      "How many spans of a turn a platform or a mesh inserts and exports elsewhere. The first is the one above the agent's top span.",
    ),
  url: z.string().min(1).optional(),
  headers: headers.optional(),
  auth: name.optional(),
  quiet: duration.prefault("6s"),
  timeout: positiveDuration.prefault("30s"),
  require: z.array(z.strictObject({ span: name })).default([]),
  toolSpans: z
    .strictObject({
      match: z.record(z.string(), scalar),
      name: name.optional(),
      arguments: name.optional(),
      result: name.optional(),
    })
    .optional(),
});
export type TracesConfig = z.output<typeof tracesSchema>;
