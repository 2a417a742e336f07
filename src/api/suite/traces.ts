import * as z from "zod";
import { address, duration, headers, name, positiveDuration, scalar } from "./values.ts";

export const tracesSchema = z.strictObject({
  source: z.enum(["receiver", "relay", "tempo", "jaeger", "reply", "none"]).default("receiver"),
  listen: address.default("127.0.0.1:4318"),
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
