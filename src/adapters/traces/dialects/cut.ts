import { isObject, mapLeaves } from "../../../base/json.ts";
import { errorInBody } from "../../../base/reported-error.ts";
import type { Attributes, Span } from "../span.ts";
import { fromPython, recorded } from "./values.ts";

// A tracer's length limit cuts a long result short. It is then not recorded, but its start may still show a failure.

const startChars = 4000;
const cutMark = /(\.\.\.|…) ?[[(<]truncated[^\])>]{0,60}[\])>]$/i;

/** The span with each value that was cut short made into whole JSON. */
export function withReadableStarts(span: Span): Span {
  const mend = (attributes: Attributes): Attributes => mapLeaves(attributes, mended) as Attributes;
  const events = span.events.map((event) => ({ ...event, attributes: mend(event.attributes) }));
  return { ...span, attributes: mend(span.attributes), events };
}

function mended(leaf: unknown): unknown {
  if (typeof leaf !== "string") return leaf;
  const start = leaf.slice(0, startChars).trim().replace(cutMark, "");
  if (!/^([[{]|"\{)/.test(start)) return start;
  const values = [start, fromPython(start)].flatMap(closings).map((text) => recorded(`[${text}]`));
  const [value] = values.filter(Array.isArray).flat();
  // An envelope holds the tool's own JSON as text, which is cut too.
  return value === undefined ? start : JSON.stringify(mapLeaves(value, mended));
}

/** The text closed where it stops, and closed after its last whole item. */
function closings(text: string): string[] {
  let [open, quote, shorter] = ["", "", ""];
  for (const { 0: token, 1: end, index } of text.matchAll(/"(?:[^"\\]|\\.)*("|\\?$)|[[\]{},]/gs)) {
    if (token === "{" || token === "[") open = (token === "{" ? "}" : "]") + open;
    else if (token === "}" || token === "]") open = open.slice(1);
    else if (token === ",") shorter = text.slice(0, index) + open;
    else quote = end === '"' ? "" : '"';
  }
  return [text.replace(/\\+(u\w{0,3})?$/, "") + quote + open, shorter];
}

const envelopeKeys = ["output", "result", "response", "kwargs", "data", "content", "text", "raw_output"];

/** The error that the start of a result reports. The envelopes around it lack the keys that they are known by. */
export function errorAtStart(start: unknown): string | undefined {
  const value = recorded(start);
  if (typeof value === "string") return /^\s*error\s*:/i.test(value) ? value : undefined;
  if (Array.isArray(value)) return isObject(value[0]) && "text" in value[0] ? errorAtStart(value[0].text) : undefined;
  if (!isObject(value)) return undefined;
  return errorInBody(value) ?? envelopeKeys.map((key) => errorAtStart(value[key])).find(Boolean);
}
