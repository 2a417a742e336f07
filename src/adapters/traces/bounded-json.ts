import { messageOf } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { limits } from "./limits.ts";
import { checkCount } from "./otlp/fields.ts";
import { TraceDataError } from "./span.ts";

/** OTLP spends four levels of JSON on each level of a map, and a few more on the way to a span. */
const documentDepth = limits.valueDepth * 4 + 20;

/** Nanosecond times are long numbers too, but need no exactness, so they do not call for the slower parser. */
const longInteger = /alue"\s*:\s*-?\d{16}/;

/** Parses a body or a file, having checked that it is neither too deep nor too wide to hold. */
export function parseDocument(text: string): unknown {
  const clean = text.replace(/^\ufeff/, "");
  const needsExactness = longInteger.test(clean);
  // OTLP's decoder bounds the depth itself, and each container takes two characters.
  if (needsExactness || !clean.startsWith('{"resourceSpans":') || clean.length > 4 * limits.bodyValues) {
    const { depth, values } = measure(clean);
    if (depth > documentDepth) throw new TraceDataError(`it is nested more than ${documentDepth} levels deep`);
    checkCount(values / 2);
  }
  try {
    return needsExactness ? parseJson(clean) : JSON.parse(clean);
  } catch (error) {
    // The parser's own message quotes the text, which may be somebody's conversation.
    const place = /position \d+/.exec(messageOf(error))?.[0];
    throw new TraceDataError(`it is not valid JSON${place ? ` (at ${place})` : ""}`);
  }
}

/** The deepest nesting and the number of containers in JSON text, without parsing it. */
export function measure(text: string): { depth: number; values: number } {
  let [level, depth, values] = [0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = closingQuote(text, at);
    else if (character === "}" || character === "]") level--;
    else if (character === "{" || character === "[") {
      depth = Math.max(depth, ++level);
      values++;
    }
  }
  return { depth, values };
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let slashes = 0;
    while (text[at - 1 - slashes] === "\\") slashes++;
    if (slashes % 2 === 0) return at;
  }
  return text.length;
}
