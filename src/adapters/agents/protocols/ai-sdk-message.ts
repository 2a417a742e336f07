import { randomUUID } from "node:crypto";
import { jsonOrText } from "../../../base/json.ts";
import { misshapen } from "../failure.ts";
import { type Fields, lines, objectOf, stringOf } from "../fields.ts";
import { ToolLog } from "../tool-log.ts";

export interface UiMessage {
  id: string;
  role: "user" | "assistant";
  parts: Fields[];
  metadata?: Fields;
}

/** Builds the assistant's message from a UI stream's chunks, as the SDK's own chat client does. */
export class MessageBuilder {
  readonly message: UiMessage;
  readonly log = new ToolLog();
  readonly #earlierParts: number;
  readonly #writing = new Map<string, Fields>();
  readonly #tools = new Map<unknown, Fields>();
  /** Calls whose input is still coming. Some adapters never say that it is whole, and go on to the output. */
  readonly #drafts = new Map<unknown, Fields>();

  /** `resumed` is the message that asked for an approval, which the stream then continues. */
  constructor(resumed: UiMessage | undefined) {
    this.message = resumed ?? { id: randomUUID(), role: "assistant", parts: [] };
    this.#earlierParts = this.message.parts.length;
    for (const part of this.message.parts.filter(({ state }) => state === "approval-responded")) {
      this.#tools.set(part.toolCallId, part);
      this.log.start(part.toolCallId, part.toolName ?? String(part.type).slice("tool-".length), part.input);
    }
  }

  get isWriting(): boolean {
    return this.#writing.size > 0;
  }

  /** Empty for a reply that is only tool calls or data, which a page shows without words. */
  get text(): string | undefined {
    const parts = this.message.parts.slice(this.#earlierParts).filter(({ type }) => type !== "step-start");
    if (parts.length === 0 && this.#tools.size === 0) return undefined;
    return lines(parts.filter(({ type }) => type === "text").map(({ text }) => text)) ?? "";
  }

  add(chunk: Fields): void {
    const type = String(chunk.type);
    const { message } = this;
    if (chunk.messageMetadata) message.metadata = { ...message.metadata, ...objectOf(chunk.messageMetadata) };
    if (type === "start") message.id = stringOf(chunk.messageId) ?? message.id;
    else if (type === "start-step") message.parts.push({ type: "step-start" });
    else if (type === "reset-step") this.#resetStep();
    else if (/^(text|reasoning)-(start|delta|end)$/.test(type)) this.#write(type, chunk);
    else if (type === "tool-input-start") this.#drafts.set(chunk.toolCallId, { ...chunk, input: "" });
    else if (type === "tool-input-delta") this.#extend(chunk);
    else if (type === "tool-input-available" || type === "tool-input-error") this.#call(type, chunk);
    else if (/^tool-(output-|approval-request)/.test(type)) this.#result(type, chunk);
    else if (/^(data-|source-|(reasoning-)?file$|custom$)/.test(type) && !chunk.transient) message.parts.push(chunk);
  }

  /** A call that the stream began and never mentioned again may have run. */
  end(): void {
    for (const id of [...this.#drafts.keys()]) this.#adopt(id);
  }

  #extend({ toolCallId, inputTextDelta }: Fields): void {
    const draft = this.#drafts.get(toolCallId);
    if (draft) draft.input += stringOf(inputTextDelta) ?? "";
  }

  #adopt(id: unknown): void {
    const draft = this.#drafts.get(id);
    if (draft) this.#call("tool-input-available", { ...draft, input: jsonOrText(String(draft.input)) || undefined });
  }

  /** The step's words are taken back, but a tool that it ran stays in the log. */
  #resetStep(): void {
    const { parts } = this.message;
    parts.splice(parts.findLastIndex(({ type }) => type === "step-start") + 1);
    this.#writing.clear();
    this.#drafts.clear();
  }

  #write(type: string, chunk: Fields): void {
    const [kind, phase] = type.split("-");
    const key = `${kind} ${chunk.id}`;
    const part = this.#writing.get(key) ?? { type: kind, text: "", state: "done" };
    if (!this.#writing.has(key)) this.message.parts.push(part);
    part.text += stringOf(chunk.delta) ?? "";
    part.providerMetadata = chunk.providerMetadata ?? part.providerMetadata;
    if (phase === "end") this.#writing.delete(key);
    else this.#writing.set(key, part);
  }

  #call(type: string, { toolCallId, toolName, input, dynamic, providerExecuted, ...chunk }: Fields): void {
    const part: Fields = {
      ...(dynamic ? { type: "dynamic-tool", toolName } : { type: `tool-${toolName}` }),
      ...{ toolCallId, input, providerExecuted, callProviderMetadata: chunk.providerMetadata },
      state: "input-available",
    };
    const { parts } = this.message;
    const known = this.#tools.get(toolCallId);
    if (known?.state === "input-available" && parts.includes(known)) parts[parts.indexOf(known)] = part;
    else parts.push(part);
    this.#tools.set(toolCallId, part);
    this.#drafts.delete(toolCallId);
    // The SDK never runs a call whose input it has refused.
    if (type === "tool-input-error") Object.assign(part, { state: "output-error", errorText: chunk.errorText });
    else this.log.announce(toolCallId, toolName, input);
  }

  #result(type: string, chunk: Fields): void {
    const { toolCallId: id, output, errorText } = chunk;
    this.#adopt(id);
    const part = this.#tools.get(id);
    if (!part) throw misshapen("has a tool's result without its call", chunk);
    if (chunk.preliminary) return;
    if (type === "tool-approval-request") {
      Object.assign(part, {
        state: "approval-requested",
        approval: { id: chunk.approvalId, signature: chunk.signature },
      });
      // A server can approve by itself, and then it runs the call in this same stream.
      if (!chunk.isAutomatic) this.log.withdraw(id);
      return;
    }
    Object.assign(part, { state: type.slice("tool-".length), output, errorText });
    if (type === "tool-output-available") this.log.succeed(id, output);
    else if (type === "tool-output-denied") this.log.withdraw(id);
    else this.log.fail(id, errorText);
  }
}
