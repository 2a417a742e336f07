import { json } from "node:stream/consumers";
import * as six from "ai";
import { MockLanguageModelV3 } from "ai/test";
import * as seven from "ai7";
import { describe, expect, it } from "vitest";
import * as z from "zod";
import { converse, finding } from "../../support/conversation.ts";
import { listen } from "./listen.ts";

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 2 } };
const finish = (unified: string) => ({ type: "finish", usage, finishReason: { unified } });
const calls = (order: unknown) => [
  { type: "tool-call", toolCallId: "c1", toolName: "refund", input: JSON.stringify({ order }) },
  finish("tool-calls"),
];
const says = (delta: string) => [
  { type: "text-start", id: "t" },
  { type: "text-delta", id: "t", delta },
  { type: "text-end", id: "t" },
  finish("stop"),
];

describe.each([
  [6, six],
  [7, seven as unknown as typeof six],
])("a server built with AI SDK %i", (_, ai) => {
  /** Its scripted model takes these steps in turn. */
  async function agent(steps: object[][], needsApproval = false) {
    const refunded: string[] = [];
    const model = new MockLanguageModelV3({
      doStream: async () => ({ stream: ai.simulateReadableStream({ chunks: steps.shift() as never }) }),
    });
    const execute = async ({ order }: { order: string }) => {
      if (order === "slow") throw new Error("timed out");
      return { id: `re_${refunded.push(order)}` };
    };
    const tools = { refund: ai.tool({ inputSchema: z.object({ order: z.string() }), needsApproval, execute }) };
    const url = await listen(async (request, response) => {
      const sent = await ai.validateUIMessages({ messages: ((await json(request)) as { messages: unknown }).messages });
      const messages = await ai.convertToModelMessages(sent);
      ai.streamText({
        model,
        tools,
        messages,
        stopWhen: ai.stepCountIs(5),
        onError() {},
      }).pipeUIMessageStreamToResponse(response, {
        originalMessages: sent,
        onError: (error) => String(error),
        messageMetadata: ({ part }) => (part.type === "finish" ? { totalUsage: part.totalUsage } : undefined),
      });
    });
    const roles = () => model.doStreamCalls.at(-1)!.prompt.map(({ role }) => role);
    return { ...converse({ protocol: "ai-sdk", url }), refunded, roles };
  }

  it("reports each turn's calls, and accepts the history that it is sent back", async () => {
    const { say, roles } = await agent([calls("slow"), calls("o1"), says("Refunded."), says("Welcome.")]);
    expect(await say("Refund o1")).toMatchObject({
      text: "Refunded.",
      usage: [{ inputTokens: 30, outputTokens: 6 }],
      toolCalls: [
        { name: "refund", arguments: { order: "slow" }, ok: false, error: expect.stringContaining("timed out") },
        { name: "refund", arguments: { order: "o1" }, ok: true, result: { id: "re_1" } },
      ],
    });
    expect(await say("Thanks")).toMatchObject({ text: "Welcome.", toolCalls: [] });
    expect(roles()).toEqual(["user", "assistant", "tool", "assistant", "tool", "assistant", "user"]);
  });

  it("counts no call whose input the SDK refused", async () => {
    const { say } = await agent([calls(7), says("Sorry."), says("Welcome.")]);
    expect((await say("Refund 7")).toolCalls).toEqual([]);
    expect((await say("Thanks")).text).toBe("Welcome.");
  });

  it.each([true, false])("counts a call that needs approval only if it then runs (approved: %s)", async (approved) => {
    const { say, refunded } = await agent([calls("o1"), says("Done.")], true);
    expect(await say("Refund o1")).toMatchObject({ text: "", toolCalls: [] });
    expect(await say({ approved })).toMatchObject({
      text: "Done.",
      toolCalls: approved ? [{ name: "refund", ok: true }] : [],
    });
    expect(refunded).toEqual(approved ? ["o1"] : []);
    await expect(say({ approved })).rejects.toMatchObject(finding("reply", "asked for none"));
  });

  it("goes on when an approval is left unanswered", async () => {
    const { say, refunded } = await agent([calls("o1"), says("As you wish.")], true);
    await say("Refund o1");
    expect([(await say("Never mind")).text, refunded]).toEqual(["As you wish.", []]);
  });

  it("fails when its model fails in the stream", async () => {
    const { say } = await agent([says("Refun").toSpliced(3, 0, { type: "error", error: "quota" } as never)]);
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "quota"));
  });

  const call = { toolCallId: "c1", toolName: "refund" };
  const available = { type: "tool-input-available", ...call, input: { order: "o1" } };
  const output = { type: "tool-output-available", toolCallId: "c1", output: { id: "re_1" } };
  const drafted = [
    { type: "tool-input-start", ...call },
    ...['{"order":', '"o1"}'].map((inputTextDelta) => ({ type: "tool-input-delta", toolCallId: "c1", inputTextDelta })),
  ];
  const refund = { name: "refund", arguments: { order: "o1" }, ok: true };

  it.each([
    ["never says that a call's input is whole", [...drafted, output], [refund]],
    ["begins a call and gives no result", drafted, [{ ...refund, ok: false }]],
    ["announces one call twice", [...drafted, available, available, output], [refund]],
    ["runs one id twice", [available, available, output, output], [refund, refund]],
  ])("is read as the SDK's own reader reads it when it %s, and sends no finish", async (_, events, toolCalls) => {
    const chunks = [{ type: "start" }, ...events, ...says("Done.").slice(0, -1)];
    const stream = () => ai.simulateReadableStream({ chunks: chunks as never[] });
    const url = await listen((_, response) => ai.pipeUIMessageStreamToResponse({ response, stream: stream() }));
    let theirs: unknown;
    for await (theirs of ai.readUIMessageStream({ stream: stream(), terminateOnError: true }));
    const reply = await converse({ protocol: "ai-sdk", url }).say("Refund o1");
    expect(reply).toMatchObject({ text: "Done.", toolCalls });
    const shown = ({ parts }) => new Set(parts.map(({ type, input, output, text }) => ({ type, input, output, text })));
    expect(shown(reply.body)).toEqual(shown(theirs));
  });

  it("may write its stream by hand", async () => {
    const url = await listen((_, response) => {
      const stream = ai.createUIMessageStream({
        execute({ writer }) {
          for (const chunk of says("Hello").slice(0, -1)) writer.write(chunk as never);
        },
      });
      ai.pipeUIMessageStreamToResponse({ response, stream });
    });
    expect((await converse({ protocol: "ai-sdk", url }).say("Hi")).text).toBe("Hello");
  });
});
