import { randomUUID } from "node:crypto";
import { asText, isObject } from "../../../base/json.ts";
import type { HttpStream } from "../../http/port.ts";
import type { ParsedReply, Protocol } from "../call.ts";
import { eventsOf, rejectBroken, requireEventStream } from "../events.ts";
import { cutShort, rejectErrors, reported, stoppedEarly, waitsForClient } from "../failure.ts";
import { type Fields, lines, objectOf, objectsOf, usageOf, wholeUsage } from "../fields.ts";
import { Thread } from "./ag-ui-thread.ts";

export function start(): Protocol {
  const thread = new Thread();
  let interrupts: Fields[] = [];
  /** LangGraph's adapter raises an interrupt in a custom event, and takes the answer in `forwardedProps`. */
  let isCustom = false;
  return {
    async send(call): Promise<ParsedReply> {
      const { message: payload } = call.turn;
      const resume = isCustom ? [] : interrupts.map(({ id }) => ({ interruptId: id, status: "resolved", payload }));
      const asked = interrupts.length > 0 ? [] : [{ id: randomUUID(), role: "user", content: call.text }];
      const forwardedProps = isCustom ? { command: { resume: payload } } : {};
      const own = { threadId: call.conversation, runId: randomUUID(), tools: [], context: [], forwardedProps };
      const messages = [...thread.messages, ...asked];
      const request = call.merged({ ...own, state: thread.state, messages, ...(resume.length > 0 && { resume }) });
      thread.begin(messages, request.state);
      const stream = await call.post(request, { headers: { accept: "text/event-stream" } });
      const { finished, custom } = await read(stream, thread);
      const { result, outcome } = finished;
      const { type, interrupts: raised, pendingToolCallIds } = objectOf(outcome);
      if (type === "cancelled") throw stoppedEarly(type);
      isCustom = type !== "interrupt" && custom.length > 0;
      interrupts = type === "interrupt" ? objectsOf(raised) : custom;
      const { said, added, toolCalls, waiting } = thread.end(interrupts, objectOf(payload).approved === false);
      const isPending = Array.isArray(pendingToolCallIds) && pendingToolCallIds.length > 0;
      if (type !== "interrupt" && !isCustom && (isPending || waiting.length > 0)) throw waitsForClient(waiting);
      const questions = interrupts.map(({ message }) => message ?? "").filter((message) => !said.includes(message));
      // A reply that is only tool calls is shown by a page without words.
      const wordless = result === undefined || result === null ? (toolCalls?.length ? "" : undefined) : asText(result);
      const usage = objectsOf(finished.usage).map((one) => usageOf(one.model, one.inputTokens, one.outputTokens));
      return {
        text: lines([...said, ...questions])?.trim() ?? wordless,
        body: { messages: added, state: thread.state, result, outcome },
        toolCalls,
        usage: wholeUsage(usage),
      };
    },
  };
}

/** Gives the event that closed the run, and the interrupts that came as custom events. */
async function read(stream: HttpStream, thread: Thread): Promise<{ finished: Fields; custom: Fields[] }> {
  await requireEventStream(stream, "a stream of AG-UI events");
  let finished: Fields | undefined;
  const custom: Fields[] = [];
  for await (const { name, data } of eventsOf(stream)) {
    if (name === "error") throw reported(data);
    rejectBroken(data);
    if (!isObject(data)) continue;
    if (data.type === undefined) rejectErrors(data);
    if (data.type === "RUN_ERROR") throw reported(data.message ?? data);
    if (data.type === "RUN_STARTED") finished = undefined;
    if (data.type === "RUN_FINISHED") finished = data;
    if (data.type === "CUSTOM" && data.name === "on_interrupt") custom.push({ message: asText(data.value ?? "") });
    thread.apply(data);
  }
  if (!finished) throw cutShort("RUN_FINISHED");
  return { finished, custom };
}
