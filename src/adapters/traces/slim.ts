import { asText, isObject } from "../../base/json.ts";
import { adkRequestKey, slimAdkRequest } from "./dialects/adk.ts";
import { isBeeEvent } from "./dialects/beeai.ts";
import { flatInput, inputEndKey, inputEndOf } from "./dialects/handed.ts";
import { mayHoldProposal } from "./dialects/proposals.ts";
import { isToolSpan } from "./dialects/tool-span.ts";
import type { Attributes, Span } from "./span.ts";
import { roleOf } from "./usage.ts";
import { statementChars, statementKeys } from "./writes.ts";

/** In characters. A value up to this size always stays, since a suite may name any attribute as an id. */
const valueChars = 1000;
/** A span up to this size is not worth copying. */
const spanChars = 4000;

/**
 * The span without the large values that `readSpans` does not need, prompts above all. `keep` names attributes that must
 * stay. A tool span stays whole.
 */
export function slimSpan(span: Span, keep: readonly string[]): Span {
  let size = sizeOf(span.attributes);
  for (const { attributes } of span.events) size += sizeOf(attributes);
  if (size <= spanChars || isToolSpan(span, undefined) || isBeeEvent(span)) return span;
  const isModel = roleOf(span) === "model";
  const slim = (attributes: Attributes): Attributes =>
    Object.fromEntries(
      Object.entries(attributes)
        .filter(([key]) => !(isModel && flatInput.test(key)) || keep.includes(key))
        .map(([key, value]) => [key, sizeOf(value) <= valueChars || keep.includes(key) ? value : needed(key, value)]),
    );
  const attributes = slim(span.attributes);
  if (isModel) attributes[inputEndKey] = copyOf(inputEndOf(span));
  // A model's other events are its messages.
  const events = span.events
    .filter(({ name }) => !isModel || name === "exception")
    .map((event) => ({ ...event, attributes: slim(event.attributes) }));
  return { ...span, attributes, events };
}

/** What `readSpans` needs of a large value. An empty one reads as absent. */
function needed(key: string, value: unknown): unknown {
  const mentions = (word: string): boolean => asText(value).includes(word);
  if (key === adkRequestKey) return slimAdkRequest(asText(value));
  if (statementKeys.includes(key)) return copyOf(asText(value).slice(0, statementChars));
  const isNeeded =
    /^(exception|error)(\.|$)|status_message$|^smokegate\./.test(key) ||
    mayHoldProposal(key, value) ||
    (key === "mastra.agent_run.output" && mentions("suspended")) ||
    (key.endsWith("metadata") && mentions("langgraph_node"));
  return isNeeded ? value : "";
}

/** A slice of a string keeps all of that string in memory. */
const copyOf = (text: string): string => structuredClone(text);

function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  let size = 8;
  if (Array.isArray(value)) for (const item of value) size += sizeOf(item);
  else if (isObject(value)) for (const key in value) size += key.length + sizeOf(value[key]);
  return size;
}
