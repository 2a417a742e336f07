import * as z from "zod";
import { captures, fields, headers, jsonPath, name, onlyOneOf, positiveDuration } from "./values.ts";

export const protocols = [
  "http",
  "openai-chat",
  "openai-responses",
  "anthropic",
  "ai-sdk",
  "ag-ui",
  "a2a",
  "langgraph",
  "n8n",
  "mcp",
] as const;

export const agentSchema = z.strictObject({
  protocol: z.enum(protocols).default("http"),
  url: z.string().min(1),
  headers: headers.optional(),
  auth: name.optional(),
  body: z.unknown().optional(),
  reply: jsonPath.optional(),
  stream: z.boolean().optional(),
  lastEvent: z
    .union([name, fields, z.literal(false)])
    .optional()
    .describe(
      "What closes an http agent's stream: an event's name or data, or fields of its data. false takes a clean end of the body.",
    ),
  timeout: positiveDuration.prefault("60s"),
  revision: z
    .strictObject({ header: name.optional(), resourceAttribute: name.optional() })
    .superRefine(onlyOneOf(["header", "resourceAttribute"]))
    .optional(),
  capture: captures.optional(),
  await: z
    .strictObject({
      url: z.string().min(1),
      until: fields,
      reply: jsonPath.optional(),
      timeout: positiveDuration.prefault("90s"),
    })
    .optional(),
});
export type AgentConfig = z.output<typeof agentSchema>;

/** Whether a reply lists the turn's tool calls, which `traces.source: reply` needs. */
export function reportsToolCalls(agent: Pick<AgentConfig, "protocol" | "await">): boolean {
  return (
    !agent.await && ["openai-responses", "anthropic", "ai-sdk", "ag-ui", "langgraph", "mcp"].includes(agent.protocol)
  );
}
