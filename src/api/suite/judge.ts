import * as z from "zod";
import { fields, headers, name, positiveDuration } from "./values.ts";

export const judgeSchema = z.strictObject({
  url: z.string().min(1).describe("An OpenAI-compatible endpoint, such as https://host/v1/chat/completions."),
  model: z.string().min(1).describe("The model that judges."),
  headers: headers.optional().describe("Headers for each request, such as authorization."),
  auth: name.optional().describe("The name of an `auth` entry."),
  body: fields.optional().describe("More fields for the request, such as `temperature: 0`."),
  timeout: positiveDuration.prefault("60s").describe("How long one verdict may take."),
});
export type JudgeConfig = z.output<typeof judgeSchema>;
