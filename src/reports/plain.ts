import { stringifyJson } from "../base/json.ts";
import { printable, unicodeEscape } from "../base/text.ts";

/** GitHub, Azure Pipelines and TeamCity obey these anywhere in a line of a log. */
const logCommand = /#(?=#(?:vso|teamcity)?\[)/gi;

/** One line that neither a terminal nor a CI system takes for an order. */
export function plain(text: string): string {
  return printable(text)
    .replace(logCommand, unicodeEscape)
    .replace(/^(\s*):(?=:)/, "$1\\u003a");
}

export function plainLines(text: string): string {
  return text.split("\n").map(plain).join("\n");
}

/** The same for a value as JSON, which reads back unchanged. It ends with a line feed. */
export function plainJson(value: unknown, indent = 2): string {
  const json = stringifyJson(value, indent).replace(
    /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g,
    unicodeEscape,
  );
  return `${json.replace(logCommand, unicodeEscape)}\n`;
}
