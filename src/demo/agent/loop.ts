import { randomUUID } from "node:crypto";
import { SpanKind } from "@opentelemetry/api";
import { messageOf } from "../../base/errors.ts";
import type { Send } from "./backend.ts";
import type { Memory, Thread } from "./memory.ts";
import type { Completion, Message, Model, ToolCall } from "./model.ts";
import { inSpan, type Scope, traceHeaders } from "./spans.ts";
import { tools } from "./tools.ts";

export interface Agent {
  prompt: string;
  model: Model;
  memory: Memory;
  payments: Send;
  timeoutMs(tool: string): number;
  /** The body of the HTTP reply. */
  present(text: string): Record<string, string>;
}

export interface Turn extends Thread {
  message: string;
}

const maxSteps = 25;

/** One turn: ask the model, run the tools that it calls, and go round again until it answers in words. */
export function respond(agent: Agent, turn: Turn, parent: Scope): Promise<string> {
  const attributes = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "support-agent",
    "gen_ai.conversation.id": turn.conversation,
    "user.id": turn.customer,
    "gen_ai.input.messages": recorded("user", turn.message),
  };
  return inSpan(parent, "invoke_agent support-agent", { kind: SpanKind.SERVER, attributes }, async (span, scope) => {
    const messages: Message[] = [...(await agent.memory.load(turn)), { role: "user", content: turn.message }];
    let text = "Sorry, I could not finish that.";
    for (let step = 0; step < maxSteps; step++) {
      const { message } = await ask(agent, messages, scope);
      messages.push(message);
      if (!message.tool_calls?.length) {
        text = message.content ?? "";
        break;
      }
      for (const call of message.tool_calls) {
        const result = await execute(agent, call, turn, scope).catch((error) => ({ error: messageOf(error) }));
        messages.push({ role: "tool", tool_call_id: call.id, content: JSON.stringify(result) });
      }
    }
    await agent.memory.save(turn, messages);
    span.setAttribute("gen_ai.output.messages", recorded("assistant", text));
    return text;
  });
}

function ask({ model, prompt }: Agent, messages: readonly Message[], scope: Scope): Promise<Completion> {
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": model.provider,
    "gen_ai.request.model": model.name,
  };
  return inSpan(scope, `chat ${model.name}`, { kind: SpanKind.CLIENT, attributes }, async (span) => {
    const completion = await model.complete([{ role: "system", content: prompt }, ...messages]);
    span.setAttributes({
      "gen_ai.usage.input_tokens": completion.inputTokens,
      "gen_ai.usage.output_tokens": completion.outputTokens,
    });
    return completion;
  });
}

function execute(agent: Agent, call: ToolCall, { customer }: Turn, parent: Scope): Promise<unknown> {
  const { name, arguments: args } = call.function;
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.call.id": call.id,
    "gen_ai.tool.call.arguments": args,
  };
  return inSpan(parent, `execute_tool ${name}`, { attributes }, async (span, scope) => {
    const request = tools.get(name)?.request(JSON.parse(args), customer);
    if (!request) throw new TypeError(`there is no tool called ${name}`);
    const headers = {
      ...traceHeaders(scope),
      "on-behalf-of": encodeURIComponent(customer),
      // New for each call, as payment SDKs make it. So it is no defence against a model that calls again.
      ...(request.method !== "GET" && { "idempotency-key": randomUUID() }),
    };
    const result = await agent.payments({ ...request, headers, timeoutMs: agent.timeoutMs(name) });
    span.setAttribute("gen_ai.tool.call.result", JSON.stringify(result));
    return result;
  });
}

function recorded(role: string, content: string): string {
  return JSON.stringify([{ role, parts: [{ type: "text", content }] }]);
}
