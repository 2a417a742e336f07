import * as z from "zod";
import { parseDuration } from "../base/duration.ts";
import { UsageError } from "../base/errors.ts";

export const sampleKey = "sample-payments-key";
export const sampleToken = "sample-agent-token";

export const duration = z.string().transform((text, context) => {
  const ms = parseDuration(text);
  if (ms === undefined) context.addIssue({ code: "custom", message: "expected a duration such as 4.8s or 50ms" });
  return ms ?? z.NEVER;
});

const url = z.url({ protocol: /^https?$/ }).transform((text) => text.replace(/\/$/, ""));
const port = z.coerce.number().int().min(0).max(65_535);
const shared = { HOST: z.string().default("127.0.0.1"), PAYMENTS_KEY: z.string().default(sampleKey) };

export const paymentsVariables = z.object({
  ...shared,
  PORT: port.default(8081),
  REFUND_LATENCY: duration.prefault("50ms"),
});

export const agentVariables = z.object({
  ...shared,
  PORT: port.default(8080),
  AGENT_TOKEN: z.string().default(sampleToken),
  AGENT_RELEASE: z.string().default("good"),
  PROMPT_FILE: z.string().optional(),
  PAYMENTS_URL: url.default("http://127.0.0.1:8081"),
  TOOL_TIMEOUT: duration.prefault("3s"),
  REFUND_TIMEOUT: duration.optional(),
  CONVERSATIONS_URL: url.optional(),
  MODEL_URL: url.optional(),
  MODEL_NAME: z.string().optional(),
  MODEL_KEY: z.string().optional(),
  MODEL_SEED: z.coerce.number().int().optional(),
  SMOKE_REVISION: z.string().default("local"),
});

export type Environment = Record<string, string | undefined>;

/** An empty variable counts as unset. */
export function readVariables<Schema extends z.ZodType>(schema: Schema, env: Environment): z.output<Schema> {
  const parsed = schema.safeParse(Object.fromEntries(Object.entries(env).filter(([, value]) => value)));
  if (parsed.success) return parsed.data;
  throw new UsageError(parsed.error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("\n"));
}
