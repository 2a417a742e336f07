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
  protocol: z.enum(protocols).default("http").describe("How to talk to the agent."),
  url: z
    .string()
    .min(1)
    .describe("The endpoint. Build it from `${target}`, so that a rollout can aim it at the candidate."),
  headers: headers.optional().describe("Headers for each request."),
  auth: name.optional().describe("The name of an `auth` entry."),
  body: z.unknown().optional().describe("The whole request for `http`, and additions to it for other protocols."),
  reply: jsonPath.optional().describe("The path of the reply's text. Several matches are joined."),
  stream: z.boolean().optional().describe("Ask for a stream."),
  lastEvent: z
    .union([name, fields, z.literal(false)])
    .optional()
    .describe(
      "The name, data or fields of the event that closes an `http` stream. `false` accepts a clean end of the body.",
    ),
  timeout: positiveDuration.prefault("60s").describe("How long one turn may take."),
  revision: z
    .strictObject({
      header: name.optional().describe("A response header that must equal `SMOKE_REVISION` in a rollout."),
      resourceAttribute: name.optional().describe("Or a resource attribute that must."),
    })
    .superRefine(onlyOneOf(["header", "resourceAttribute"]))
    .optional(),
  capture: captures.optional().describe("Variables to take from every reply, by path."),
  await: z
    .strictObject({
      url: z.string().min(1).describe("For an agent that answers later, the URL to poll."),
      until: fields.describe("Fields which show that it has finished."),
      reply: jsonPath.optional().describe("The path of the text in that answer."),
      timeout: positiveDuration.prefault("90s").describe("How long to poll."),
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
