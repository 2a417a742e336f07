import { expect, test } from "vitest";
import { variedModel } from "../../src/demo/agent/scripted/varied.ts";

const refund = { id: "1", type: "function", function: { name: "issue_refund", arguments: '{"amount":2000}' } };
const eager = {
  provider: "scripted",
  name: "scripted",
  complete: async (messages) => ({
    message: { role: "assistant", content: messages.at(-1).content, tool_calls: [refund] },
  }),
};

/** What the model does in each of 1000 conversations, up to its first good call. */
async function habits(seed: number) {
  const model = variedModel(eager, seed);
  const all: string[] = [];
  while (all.length < 1000) {
    const messages = [{ role: "user", content: "Refund it." }];
    let steps = "";
    for (;;) {
      const { message } = await model.complete(messages);
      const [call] = message.tool_calls ?? [];
      if (call?.function.arguments === refund.function.arguments) {
        all.push(`${steps}${message.content}`);
        break;
      }
      steps += call ? "slip " : "question ";
      messages.push(
        message,
        call ? { role: "tool", tool_call_id: call.id, content: "{}" } : { role: "user", content: "Yes" },
      );
    }
  }
  return all;
}

test("the varied model asks in one run of five, slips in one of ten, and then does what was first asked", async () => {
  const all = await habits(7);
  const share = (step: string) => all.filter((steps) => steps.includes(step)).length / all.length;
  expect(share("question")).toBeCloseTo(0.2, 1);
  expect(share("slip")).toBeCloseTo(0.1, 1);
  expect(all.filter((steps) => !/^(question )?(slip )?Refund it\.$/.test(steps))).toEqual([]);
  expect(await habits(7)).toEqual(all);
  expect(await habits(8)).not.toEqual(all);
});
