import { describe, expect, it } from "vitest";
import { agentAt, finding, sse } from "../../support/conversation.ts";
import { modelReplies } from "../../support/model-replies.ts";

const refund = { name: "refund", arguments: { order: "o1" }, result: { id: "re_1" }, ok: true };
const { "openai-chat": chat, "openai-responses": responses, anthropic } = modelReplies;

describe.each(Object.entries(modelReplies))("an %s agent", (protocol, { whole, events }) => {
  it("gives the same reply whole and streamed", async () => {
    for (const stream of [false, true]) {
      const { say } = await agentAt({ protocol, stream }, ({ body }, response) =>
        JSON.parse(body).stream ? sse(response, events) : whole,
      );
      const reply = await say("Hi");
      expect(reply).toMatchObject({
        text: "Refunded 20 €.",
        body: whole,
        usage: [{ model: "m", inputTokens: 12, outputTokens: 3 }],
      });
      if (protocol === "openai-chat") expect(reply.toolCalls).toBeUndefined();
      else expect(reply.toolCalls).toMatchObject([refund]);
    }
  });

  it("fails wherever its stream is cut", async () => {
    const { say, requests } = await agentAt({ protocol, stream: true }, (_, response) =>
      sse(response, events.slice(0, requests.length - 1)),
    );
    for (const _ of events)
      await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "ended its stream without"));
    expect(requests).toHaveLength(events.length);
  });

  it("fails on an error in a stream that closes well", async () => {
    const broken = events.toSpliced(2, 0, { type: "error", error: { message: "Overloaded" } } as never);
    const { say } = await agentAt({ protocol, stream: true }, (_, response) => sse(response, broken));
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "Overloaded"));
  });

  it.each([
    [{ error: { message: "Overloaded" } }, "reachability", "Overloaded"],
    [{ hello: 1 }, "schema", "holds no text"],
  ])("fails on a 200 with %j", async (body, check, message) => {
    const { say } = await agentAt({ protocol }, () => body);
    await expect(say("Hi")).rejects.toMatchObject(finding(check, message));
  });
});

const chose = (message: object, finish_reason: string) => ({ choices: [{ message, finish_reason }] });
const asked = { type: "function_call", call_id: "c1", name: "refund", arguments: '{"order":"o1"}' };

it.each([
  ["openai-chat", chose({ content: "Refun" }, "length"), "stopped before its reply was whole (length)"],
  [
    "openai-chat",
    chose({ tool_calls: [{ function: { name: "refund" } }] }, "tool_calls"),
    "asked its caller to run refund",
  ],
  [
    "openai-responses",
    { ...responses.whole, status: "incomplete", incomplete_details: { reason: "max_output_tokens" } },
    "max_output_tokens",
  ],
  ["openai-responses", { ...responses.whole, status: "failed" }, "reported an error"],
  ["openai-responses", { ...responses.whole, output: [asked] }, "asked its caller to run refund"],
  ["anthropic", { ...anthropic.whole, stop_reason: "max_tokens" }, "max_tokens"],
  [
    "anthropic",
    { content: [{ type: "tool_use", id: "t", name: "refund" }], stop_reason: "tool_use" },
    "asked its caller to run refund",
  ],
])("an %s reply that is not finished fails (%#)", async (protocol, body, message) => {
  const { say } = await agentAt({ protocol }, () => body);
  await expect(say("Hi")).rejects.toMatchObject(finding("reachability", message));
});

describe("a conversation", () => {
  const user = (content: string) => ({ role: "user", content });
  const second = async (protocol: keyof typeof modelReplies, body: object) => {
    const { say, sent } = await agentAt({ protocol, body }, () => modelReplies[protocol].whole);
    await say("One");
    await say("Two");
    return sent(1);
  };

  it("in OpenAI chat is sent again, after the suite's own messages", async () => {
    const system = { role: "system", content: "Be brief" };
    expect(await second("openai-chat", { model: "m", user: "${customer}", messages: [system] })).toEqual({
      model: "m",
      user: "test_1",
      messages: [system, user("One"), { role: "assistant", content: "Refunded 20 €." }, user("Two")],
    });
  });

  it("never holds the message twice when the suite places it", async () => {
    expect(await second("openai-chat", { messages: [user("${message}")] })).toEqual({ messages: [user("Two")] });
  });

  it("in Anthropic's format is sent again with its tool blocks", async () => {
    expect(await second("anthropic", { max_tokens: null })).toEqual({
      messages: [user("One"), { role: "assistant", content: anthropic.whole.content }, user("Two")],
    });
  });

  it("in Responses goes on from the last response, or is sent again if none is stored", async () => {
    expect(await second("openai-responses", {})).toEqual({ input: "Two", previous_response_id: "resp_1" });
    expect(await second("openai-responses", { store: false })).toEqual({
      store: false,
      input: [user("One"), ...responses.whole.output, user("Two")],
    });
  });
});

it("counts one call id that ran twice as two calls, in order", async () => {
  const ran = { type: "function_call_output", call_id: "c1", output: "ok" };
  const output = [asked, ran, asked, { ...responses.whole.output[0], error: "timeout" }, responses.whole.output[1]];
  const { say } = await agentAt({ protocol: "openai-responses" }, () => ({ ...responses.whole, output }));
  const calls = (await say("Hi")).toolCalls!;
  expect(calls).toMatchObject([{ ok: true, result: "ok" }, { ok: false }, { ok: false, error: "timeout" }]);
  expect(calls[0]!.endMs).toBeLessThan(calls[1]!.startMs);
});

it("takes `reply` in place of the protocol's own text", async () => {
  const { say } = await agentAt({ protocol: "openai-chat", reply: "$.model" }, () => chat.whole);
  expect((await say("Hi")).text).toBe("m");
});

it.each(["custom_tool_call", "shell_call", "local_shell_call", "apply_patch_call", "computer_call"])(
  "a response whose %s has no output waits for its caller, whatever it said before",
  async (type) => {
    const output = [responses.whole.output[1], { type, call_id: "c1", status: "completed" }, { type: "reasoning" }];
    const { say } = await agentAt({ protocol: "openai-responses" }, () => ({ ...responses.whole, output }));
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "asked its caller to run"));
  },
);

describe("a response's commentary", () => {
  const [ran, answer] = responses.whole.output;
  const commentary = { type: "message", phase: "commentary", content: [{ text: "I will refund it now." }] };
  const replyTo = async (output: unknown[], stream = false) => {
    const whole = { ...responses.whole, output, output_text: "I will refund it now." };
    const events = output.map((item) => ({ type: "response.output_item.done", item }));
    const { say } = await agentAt({ protocol: "openai-responses", stream }, (_, response) =>
      stream ? sse(response, [...events, { type: "response.completed", response: { id: "resp_1" } }]) : whole,
    );
    return say("Hi");
  };

  it.each([false, true])("is no part of the reply (streamed: %s)", async (stream) => {
    const reply = await replyTo([commentary, ran, { ...answer, phase: "final_answer" }], stream);
    expect(reply.text).toBe("Refunded 20 €.");
  });

  it.each([false, true])("is no reply by itself (streamed: %s)", async (stream) => {
    await expect(replyTo([ran, commentary], stream)).rejects.toMatchObject(finding("reachability", "only commentary"));
  });

  it("does not show that the server ran the call before it", async () => {
    const call = { type: "function_call", call_id: "c1", name: "refund", arguments: "{}" };
    await expect(replyTo([call, commentary])).rejects.toMatchObject(finding("reachability", "asked its caller to run"));
  });
});

it("counts a call that a response streamed and left out of its last event", async () => {
  const [call, message] = responses.whole.output;
  const { say } = await agentAt({ protocol: "openai-responses", stream: true }, (_, response) =>
    sse(response, [
      { type: "response.output_item.done", item: call },
      { type: "response.completed", response: { ...responses.whole, output: [message] } },
    ]),
  );
  expect(await say("Hi")).toMatchObject({ text: "Refunded 20 €.", toolCalls: [refund] });
});

it("counts the tokens that Anthropic wrote to its cache or read from it as input", async () => {
  const usage = { input_tokens: 1, cache_creation_input_tokens: 20, cache_read_input_tokens: 300, output_tokens: 4 };
  const { say } = await agentAt({ protocol: "anthropic" }, () => ({ ...anthropic.whole, usage }));
  expect((await say("Hi")).usage).toMatchObject([{ inputTokens: 321, outputTokens: 4 }]);
});

it("reads a stream that has another content type and opens with a comment", async () => {
  const body = ': ping\n\ndata: {"choices": [{"delta": {"content": "Yes"}}]}\n\ndata: [DONE] \n\n';
  const { say } = await agentAt({ protocol: "openai-chat", stream: true }, (_, response) => response.end(body));
  expect((await say("Hi")).text).toBe("Yes");
});
