import { type JSONValue, jsonpatch } from "json-p3";
import type { ToolCall } from "../../../api/evidence.ts";
import { parseJson, stringifyJson } from "../../../base/json.ts";
import { contentText, type Fields, objectOf, objectsOf, stringOf } from "../fields.ts";
import { type OpenCall, ToolLog } from "../tool-log.ts";

/** A tool call as a message holds it. */
interface Request {
  id: unknown;
  type: "function";
  function: { name: unknown; arguments: string };
}

type Step = { request: Request } | { result: Fields };

interface Run {
  added: Fields[];
  /** The texts of the agent's new messages. */
  said: unknown[];
  /** Undefined if a result came for a call that was never shown. */
  toolCalls: ToolCall[] | undefined;
  /** The tools that were asked for last, with neither a result nor a word after them. */
  waiting: string[];
}

/** A conversation's messages and state, kept from AG-UI events as the protocol's own client keeps them. */
export class Thread {
  state: unknown = {};
  #messages = new Map<unknown, Fields>();
  #sent = new Set<unknown>();
  /** This run's calls and results in order. A snapshot may drop them from the messages, and they still happened. */
  #steps: Step[] = [];
  readonly #requests = new Map<unknown, Request[]>();
  readonly #results = new Map<unknown, Fields[]>();
  /** Calls that an interrupt held back. They count in the turn that lets them run. */
  #held: OpenCall[] = [];
  /** A chunk need not repeat the id of what it continues. */
  #current: { message?: unknown; request?: Request } = {};

  get messages(): Fields[] {
    return [...this.#messages.values()].filter(({ role }) => role !== "activity");
  }

  begin(messages: Fields[], state: unknown): void {
    this.#messages = new Map(messages.map((message) => [message.id, message]));
    this.#sent = new Set(this.#messages.keys());
    this.#steps = [];
    this.#current = {};
    this.state = state;
  }

  apply(event: Fields): void {
    const type = String(event.type);
    if (/^(TEXT|REASONING)_MESSAGE_(START|CONTENT|CHUNK)$/.test(type)) this.#write(type, event);
    else if (/^TOOL_CALL_(START|ARGS|CHUNK)$/.test(type)) this.#call(type, event);
    else if (type === "TOOL_CALL_END") this.#current.request = undefined;
    else if (type === "TOOL_CALL_RESULT") {
      const { messageId: id, toolCallId, content, error } = event;
      const result = { id, role: "tool", toolCallId, content, error };
      this.#note({ result });
      this.#messages.set(id, result);
    } else if (type === "MESSAGES_SNAPSHOT") this.#replace(objectsOf(event.messages));
    else if (type === "STATE_SNAPSHOT") this.state = event.snapshot;
    else if (type === "STATE_DELTA") this.#patch(event.delta);
  }

  /** `declined`: the turn said no to what the last run had asked. */
  end(interrupts: Fields[], declined: boolean): Run {
    const log = this.#replay(declined);
    const named: unknown[] = interrupts.flatMap(({ toolCallId }) => toolCallId ?? []);
    this.#held = log.open.filter(({ id }) => (named.length > 0 ? named.includes(id) : interrupts.length > 0));
    for (const { id } of this.#held) log.withdraw(id);
    // A server may give the whole history new ids, and an earlier reply must not stand in for this one.
    const { messages } = this;
    const sinceAsked = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
    const added = sinceAsked.filter(({ id }) => !this.#sent.has(id));
    const agents = added.filter(({ role }) => role === "assistant");
    const last = objectsOf(agents.at(-1)?.toolCalls).map(({ id }) => id);
    const isWhole = this.#steps.every((step) => "request" in step || this.#requests.has(step.result.toolCallId));
    return {
      added,
      said: agents.map(({ content }) => contentText(content)).filter(Boolean),
      toolCalls: isWhole ? log.calls : undefined,
      waiting:
        this.#current.message === undefined
          ? log.open.filter(({ id }) => last.includes(id)).map(({ name }) => name)
          : [],
    };
  }

  #replay(declined: boolean): ToolLog {
    const log = new ToolLog();
    for (const { id, name, arguments: input } of this.#held) {
      const first = this.#steps.find((step) => ("request" in step ? step.request.id : step.result.toolCallId) === id);
      if (first ? "result" in first : !declined) log.start(id, name, input);
    }
    for (const step of this.#steps) {
      if ("request" in step)
        log.announce(step.request.id, step.request.function.name, step.request.function.arguments || undefined);
      else if (step.result.error) log.fail(step.result.toolCallId, step.result.error);
      else log.succeed(step.result.toolCallId, contentText(step.result.content) ?? step.result.content);
    }
    return log;
  }

  #message(id: unknown, role: unknown): Fields {
    const message = this.#messages.get(id) ?? { id, role };
    this.#messages.set(id, message);
    return message;
  }

  #write(type: string, { messageId, role = "assistant", delta }: Fields): void {
    this.#current.message = messageId ?? this.#current.message;
    const message = this.#message(this.#current.message, type.startsWith("TEXT") ? role : "reasoning");
    message.content = `${message.content ?? ""}${stringOf(delta) ?? ""}`;
  }

  #call(type: string, { toolCallId, toolCallName: name, parentMessageId, delta }: Fields): void {
    const id = toolCallId ?? this.#current.request?.id;
    const opens = type === "TOOL_CALL_CHUNK" ? id !== this.#current.request?.id : type === "TOOL_CALL_START";
    if (opens && name) {
      const request: Request = { id, type: "function", function: { name, arguments: "" } };
      const message = this.#message(parentMessageId ?? id, "assistant");
      message.toolCalls = [...objectsOf(message.toolCalls).filter((known) => known.id !== id), request];
      this.#note({ request });
    }
    const request = this.#requests.get(id)?.at(-1);
    if (request) request.function.arguments += stringOf(delta) ?? "";
    this.#current = { request };
  }

  #note(step: Step): void {
    this.#steps.push(step);
    if ("request" in step) append(this.#requests, step.request.id, step.request);
    else {
      append(this.#results, step.result.toolCallId, step.result);
      this.#current.request = undefined;
    }
  }

  /** Some servers show calls in a snapshot alone, and only there can a result be marked as an error. */
  #replace(messages: Fields[]): void {
    this.#messages = new Map(messages.map((message) => [message.id, message]));
    const requests = new Map<unknown, unknown[]>();
    const results = new Map<unknown, unknown[]>();
    for (const message of messages) {
      for (const { id, function: called } of objectsOf(message.toolCalls)) {
        const { name, arguments: input } = objectOf(called);
        if (append(requests, id, called) <= (this.#requests.get(id)?.length ?? 0)) continue;
        this.#note({ request: { id, type: "function", function: { name, arguments: stringOf(input) ?? "" } } });
      }
      if (message.role !== "tool") continue;
      const index = append(results, message.toolCallId, message) - 1;
      const known = this.#results.get(message.toolCallId)?.[index];
      if (known) known.error ??= message.error;
      else this.#note({ result: message });
    }
  }

  #patch(delta: unknown): void {
    try {
      this.state = jsonpatch.apply(delta as jsonpatch.OpObject[], parseJson(stringifyJson(this.state)) as JSONValue);
    } catch {
      // The protocol's client also keeps its state when a patch does not fit.
    }
  }
}

/** Gives the list's new length. */
function append<T>(lists: Map<unknown, T[]>, key: unknown, item: T): number {
  const list = lists.get(key) ?? [];
  lists.set(key, list);
  return list.push(item);
}
