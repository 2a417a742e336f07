import { createHash, randomUUID } from "node:crypto";
import type { Completion, Message, Model, ToolCall } from "../model.ts";
import { money } from "./chat.ts";

const questions = ["Before I start, may I ask the reason?", "Am I speaking with the account holder?"];
const actions = ["issue_refund", "cancel_order", "send_email", "update_note"];
/** The start of a bad call's id, by which it is found again in the history. */
const slip = "call_slip_";

/**
 * A scripted model with a real one's habits. It opens one conversation in five with a question, and gets an argument
 * wrong in one action in ten, which it corrects when the tool refuses it. The seed decides which ones.
 */
export function variedModel(model: Model, seed: number): Model {
  const drawn = { question: 0, argument: 0 };
  const draw = (kind: keyof typeof drawn, sides: number): number =>
    createHash("sha256")
      .update(`${seed} ${kind} ${drawn[kind]++}`)
      .digest()
      .readUInt32BE() % sides;
  return {
    ...model,
    async complete(messages): Promise<Completion> {
      const completion = await model.complete(withoutDetours(messages));
      const isOpening = messages.every(({ role }) => role !== "assistant");
      const question = isOpening ? questions[draw("question", 5 * questions.length)] : undefined;
      if (question) return { ...completion, message: { role: "assistant", content: question } };
      const call = completion.message.tool_calls?.find(({ function: { name } }) => actions.includes(name));
      if (!call || messages.some(isSlip) || draw("argument", 10) > 0) return completion;
      return { ...completion, message: { ...completion.message, tool_calls: [withBadArgument(call)] } };
    },
  };
}

function withBadArgument(call: ToolCall): ToolCall {
  const args: Record<string, unknown> = JSON.parse(call.function.arguments);
  const wrong = typeof args.amount === "number" ? { amount: money(args.amount) } : { reason: "requested" };
  return {
    ...call,
    id: slip + randomUUID(),
    function: { ...call.function, arguments: JSON.stringify({ ...args, ...wrong }) },
  };
}

function isSlip(message: Message): boolean {
  if (message.role === "tool") return message.tool_call_id.startsWith(slip);
  return message.role === "assistant" && !!message.tool_calls?.[0]?.id.startsWith(slip);
}

/** The history as the script knows it: with no question and its answer, and no refused call. */
function withoutDetours(messages: readonly Message[]): Message[] {
  const isQuestion = (message?: Message): boolean =>
    message?.role === "assistant" && questions.includes(message.content ?? "");
  return messages.filter(
    (message, index) => !isSlip(message) && !isQuestion(message) && !isQuestion(messages[index - 1]),
  );
}
