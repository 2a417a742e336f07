import { isObject, jsonOrText } from "../../../base/json.ts";
import { readAll } from "../../http/exchange.ts";
import type { ParsedReply, Protocol } from "../call.ts";
import { cutShort, malformed, rejectErrors } from "../failure.ts";
import { type Fields, objectOf, stringOf, textAt } from "../fields.ts";

export function start(): Protocol {
  return {
    async send(call): Promise<ParsedReply> {
      const request = call.merged({ action: "sendMessage", sessionId: call.conversation, chatInput: call.text });
      const { text } = await readAll(await call.post(request));
      // The workflow decides whether to stream, and labels a stream as plain JSON too.
      const first = objectOf(jsonOrText(text.trimStart().split("\n", 1)[0] ?? ""));
      return ["begin", "item", "keepalive", "error"].includes(String(first.type)) ? fromLines(text) : fromWhole(text);
    },
  };
}

function fromWhole(text: string): ParsedReply {
  const body = jsonOrText(text);
  const items: unknown[] = Array.isArray(body) ? body : [body];
  for (const item of items) rejectErrors(item);
  if (!isObject(items[0])) throw malformed("is not a JSON object", body);
  return { body, text: textAt(items[0], "$.output") ?? textAt(items[0], "$.text") };
}

/** Each node that streams has its own `begin` and `end`. */
function fromLines(text: string): ParsedReply {
  const chunks = text.split("\n").flatMap((line) => (line.trim() ? [jsonOrText(line)] : []));
  const recovered = recoveredErrors(chunks.filter(isObject));
  const runs: string[] = [];
  let open = 0;
  let ended = false;
  for (const chunk of chunks) {
    if (!isObject(chunk)) throw cutShort("a whole last line");
    if (!recovered.has(chunk)) rejectErrors(chunk);
    if (chunk.type === "begin") open++;
    if (chunk.type === "end") open--;
    if (chunk.type === "begin") runs.push("");
    if (chunk.type === "item") runs.push(`${runs.pop() ?? ""}${stringOf(chunk.content) ?? ""}`);
    if (chunk.type !== "keepalive") ended = chunk.type === "end" && open <= 0;
  }
  if (!ended) throw cutShort("an end line");
  const output = runs.filter(Boolean).join("\n");
  return { body: { output }, text: output || undefined };
}

/** The errors of tools, after which the agent went on to answer. A node that streams anything else is the agent. */
function recoveredErrors(chunks: readonly Fields[]): Set<Fields> {
  const nodeOf = ({ metadata }: Fields): unknown => objectOf(metadata).nodeId ?? objectOf(metadata).nodeName;
  const agents = new Set(chunks.filter(({ type }) => type !== "error").map(nodeOf));
  const lastWords = chunks.findLastIndex(({ type, content }) => type === "item" && content);
  return new Set(chunks.filter((chunk, index) => index < lastWords && nodeOf(chunk) && !agents.has(nodeOf(chunk))));
}
