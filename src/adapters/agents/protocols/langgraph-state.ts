import type { Usage } from "../../../api/evidence.ts";
import { asText } from "../../../base/json.ts";
import { contentText, type Fields, lines, objectOf, objectsOf } from "../fields.ts";
import type { Answer } from "../protocol.ts";
import { type OpenCall, ToolLog } from "../tool-log.ts";
import { usageOf } from "../usage.ts";

/** A run returns its thread's whole state. This finds what each run has added to it. */
export class ThreadReader {
  interrupted = false;
  readonly #seen = new Set<unknown>();
  /** Calls that an interrupt held back. They count in the turn that lets them run. */
  #held: OpenCall[] = [];

  read(state: Fields): Answer {
    const added = objectsOf(state.messages).filter((message, index) => !this.#seen.has(message.id ?? index));
    for (const [index, message] of objectsOf(state.messages).entries()) this.#seen.add(message.id ?? index);
    this.interrupted = Array.isArray(state.__interrupt__);
    const text = this.interrupted ? question(state, added) : finalText(added.at(-1));
    if (!Array.isArray(state.messages)) return { text, body: state };
    return { text, body: state, toolCalls: this.#calls(added).calls, usage: totalUsage(added.filter(isAgents)) };
  }

  #calls(added: Fields[]): ToolLog {
    const log = new ToolLog();
    const asked = added.flatMap(({ tool_calls }) => objectsOf(tool_calls));
    // An approval may rewrite the message that held a call, which then comes again.
    for (const { id, name, arguments: input } of this.#held) {
      if (!asked.some((call) => call.id === id)) log.start(id, name, input);
    }
    for (const message of added) {
      for (const { id, name, args } of objectsOf(message.tool_calls)) log.start(id, name, args);
      if ((message.type ?? message.role) !== "tool") continue;
      const result = contentText(message.content) ?? message.content;
      if (message.status === "error") log.fail(message.tool_call_id, result);
      else log.succeed(message.tool_call_id, result);
    }
    this.#held = this.interrupted ? log.open : [];
    for (const { id } of this.#held) log.withdraw(id);
    return log;
  }
}

function isAgents(message: Fields): boolean {
  return ["ai", "assistant", "AIMessageChunk"].includes(String(message.type ?? message.role));
}

/** A run that ends on any other message was cancelled or never answered, and an earlier reply must not stand in. */
function finalText(last: Fields | undefined): string | undefined {
  return last && isAgents(last) && objectsOf(last.tool_calls).length === 0 ? contentText(last.content) : undefined;
}

function question(state: Fields, added: Fields[]): string {
  const said = contentText(added.findLast(isAgents)?.content) || undefined;
  return lines([said, ...objectsOf(state.__interrupt__).map(({ value }) => asText(value ?? ""))]) ?? "";
}

/** Undefined unless every model call reported its tokens, since a part of the cost would pass for all of it. */
function totalUsage(messages: Fields[]): Usage[] | undefined {
  const each = messages.map(({ usage_metadata, response_metadata }) => {
    const [usage, about] = [objectOf(usage_metadata), objectOf(response_metadata)];
    return usageOf(about.model_name ?? about.model, usage.input_tokens, usage.output_tokens);
  });
  return each.length > 0 && each.every((usage) => usage !== undefined) ? each.flat() : undefined;
}
