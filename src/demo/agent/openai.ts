import * as z from "zod";
import { assistantMessage, type Completion, type Model } from "./model.ts";
import { tools } from "./tools.ts";

const choice = z.object({ message: assistantMessage });
const completion = z.object({
  choices: z.tuple([choice], choice),
  usage: z.object({ prompt_tokens: z.number(), completion_tokens: z.number() }).nullish(),
});

/** A real model behind an OpenAI-compatible base URL, such as one that ends in /v1. */
export function openAiModel(url: string, name: string, key: string | undefined): Model {
  const offered = [...tools].map(([tool, { description, parameters }]) => ({
    type: "function",
    function: { name: tool, description, parameters: z.toJSONSchema(parameters) },
  }));
  return {
    provider: "openai",
    name,
    async complete(messages): Promise<Completion> {
      const response = await fetch(`${url}/chat/completions`, {
        method: "POST",
        headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
        body: JSON.stringify({ model: name, messages, tools: offered }),
        // A model on a CPU can take minutes over its first prompt.
        signal: AbortSignal.timeout(300_000),
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`the model answered ${response.status}`);
      const { choices, usage } = completion.parse(JSON.parse(text));
      return { message: choices[0].message, inputTokens: usage?.prompt_tokens, outputTokens: usage?.completion_tokens };
    },
  };
}
