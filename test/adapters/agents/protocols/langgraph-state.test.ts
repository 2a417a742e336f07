import { expect, it } from "vitest";
import { ThreadReader } from "../../../../src/adapters/agents/protocols/langgraph-state.ts";

it("leaves out a call that LangGraph refused for its arguments, but not one that threw", () => {
  const errors = ["Error: Received tool input did not match expected schema\n\nat amount", "Error: timed out"];
  const messages = errors.flatMap((content, id) => [
    { type: "ai", tool_calls: [{ id, name: "refund", args: { amount: id } }] },
    { type: "tool", tool_call_id: id, status: "error", content },
  ]);
  expect(new ThreadReader().read({ messages }, []).toolCalls).toMatchObject([{ arguments: { amount: 1 }, ok: false }]);
});
