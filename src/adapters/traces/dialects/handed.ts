import { asText } from "../../../base/json.ts";
import { first, type Span } from "../span.ts";
import { type Proposal, proposalsOf } from "./proposals.ts";

// Where a tool has no span of its own, a model's spans still show that it ran: one asks for it, and the next is given
// its result.

/** Set by `slimSpan` in place of the input. */
export const inputEndKey = "smokegate.input.end";
const endChars = 2000;

const inputKeys = [
  ...["gen_ai.input.messages", "ai.prompt.messages", "gcp.vertex.agent.llm_request", "gen_ai.prompt"],
  ...["langfuse.observation.input", "input.value"],
];
export const flatInput = /^(?:llm\.input_messages|gen_ai\.prompt)\.(\d+)\./;

/** The end of what a model was given, as text. A prompt may be very long, so it is never parsed. */
export function inputEndOf({ attributes }: Span): string {
  if (inputEndKey in attributes) return asText(attributes[inputEndKey]);
  const endOf = (value: unknown): string => asText(Array.isArray(value) ? value.slice(-20) : value).slice(-endChars);
  const flat = Object.keys(attributes)
    .filter((key) => flatInput.test(key))
    .map((key) => ({ key, index: Number(flatInput.exec(key)?.[1]) }))
    .sort((a, b) => a.index - b.index)
    .slice(-50)
    .map(({ key }) => `"${endOf(attributes[key])}"`);
  return endOf(flat.length > 0 ? flat.join() : (first(attributes, ...inputKeys) ?? ""));
}

const resultMark = /tool[-_]?(result|call_response|call_id|message)|function_?(response|call_output)|"tool\\?"/i;

/** What frameworks hand to the model in place of a result, for a call that they did not run and gave no span. */
const refusal = new RegExp(
  [
    "Invalid (JSON )?(input|arguments) for tool|Tool (input )?validation failed|Validation failed for input parameters",
    "Received tool input did not match expected schema|Fix the errors and try again|mandatory input parameters",
    "execution-denied|Tool (call |execution )+(was )?(denied|not approved)|User rejected the tool call",
    "This tool call (is rejected|requires confirmation)|The tool call was denied|is not a valid tool, try one of",
    "Model tried to call unavailable tool|Error: Argument parsing failed",
    "Argument \\w+ (has type '\\w+' but should be|is required|is not in the tool's input schema)",
  ].join("|"),
);

interface Handed extends Proposal {
  span: Span;
  /** The model was asked again, but what it was given is not recorded. */
  isUnseen?: boolean;
}

/** The calls that these model spans asked for, and whose results a later one was given. Earlier turns' are not asked for here. */
export function handedCalls(models: readonly Span[]): Handed[] {
  const handed = new Map<unknown, Handed>();
  const inOrder = models.toSorted((a, b) => a.startMs - b.startMs);
  for (const [index, span] of inOrder.entries()) {
    const proposals = index + 1 < inOrder.length ? proposalsOf(span) : [];
    if (proposals.length === 0) continue;
    // A guardrail's or a router's model may be asked in between.
    const ends = inOrder.slice(index + 1, index + 5).map(inputEndOf);
    for (const proposal of proposals) {
      const { id, name } = proposal;
      const end =
        ends.find((text) => id !== undefined && text.includes(id)) ??
        ends.find((text) => resultMark.test(text) || text.length === endChars);
      const answer = end?.slice(Math.max(0, id === undefined ? end.lastIndexOf(name) : end.indexOf(id)));
      if (answer !== undefined && !refusal.test(answer)) handed.set(id ?? proposal, { id, name, span });
      else if (ends.every((text) => text === "")) handed.set(id ?? proposal, { id, name, span, isUnseen: true });
    }
  }
  return [...handed.values()];
}
