// The server checks and encodes with the makers' libraries, and their client holds the same conversation beside ours.
import { json } from "node:stream/consumers";
import { HttpAgent } from "@ag-ui/client";
import { EventSchemas, RunAgentInputSchema } from "@ag-ui/core/schemas";
import { EventEncoder } from "@ag-ui/encoder";
import { expect, it } from "vitest";
import { converse, finding } from "../../support/conversation.ts";
import { listen } from "./listen.ts";

const says = (messageId: string, ...deltas: string[]) => [
  { type: "TEXT_MESSAGE_START", messageId, role: "assistant" },
  ...deltas.map((delta) => ({ type: "TEXT_MESSAGE_CONTENT", messageId, delta })),
  { type: "TEXT_MESSAGE_END", messageId },
];
const asks = (toolCallId: string) => [
  { type: "TOOL_CALL_START", toolCallId, toolCallName: "refund" },
  ...['{"order":', '"o1"}'].map((delta) => ({ type: "TOOL_CALL_ARGS", toolCallId, delta })),
  { type: "TOOL_CALL_END", toolCallId },
];
const content = '{"id":"re_1"}';
const gives = (toolCallId: string, messageId = `r-${toolCallId}`) => ({
  type: "TOOL_CALL_RESULT",
  toolCallId,
  messageId,
  content,
});
const finishes = (more = {}) => ({ type: "RUN_FINISHED", ...more });
const snapshot = (...messages: object[]) => ({ type: "MESSAGES_SNAPSHOT", messages });
const user = { id: "u", role: "user", content: "Refund o1" };
const held = [
  {
    id: "a",
    role: "assistant",
    toolCalls: [{ id: "c1", type: "function", function: { name: "refund", arguments: '{"order":"o1"}' } }],
  },
  { id: "r", role: "tool", toolCallId: "c1", content },
];
const done = { id: "m", role: "assistant", content: "Refunded." };
const refund = { name: "refund", arguments: { order: "o1" }, result: { id: "re_1" }, ok: true };

/** Each thread gets these runs in turn. */
async function agent(runs: object[][], body?: object) {
  const inputs = [];
  const url = await listen(async (request, response) => {
    const input = RunAgentInputSchema.parse(await json(request));
    const { threadId, runId } = input;
    const run = runs[inputs.filter((earlier) => earlier.threadId === threadId).length]!;
    inputs.push(input);
    const encoder = new EventEncoder({ accept: request.headers.accept });
    response.setHeader("content-type", encoder.getContentType());
    for (const event of [{ type: "RUN_STARTED" }, ...run]) {
      const ids = /^RUN_(STARTED|FINISHED)/.test(event.type) && { threadId, runId };
      response.write(encoder.encode(EventSchemas.parse({ ...event, ...ids })));
    }
    response.end();
  });
  return { ...converse({ protocol: "ag-ui", url, body }), theirs: new HttpAgent({ url }), inputs };
}

it.each([
  ["events", [...asks("c1"), gives("c1"), ...says("m", "Refun", "ded.")]],
  [
    "chunks",
    [
      { type: "TOOL_CALL_CHUNK", toolCallId: "c1", toolCallName: "refund", delta: '{"order":' },
      { type: "TOOL_CALL_CHUNK", delta: '"o1"}' },
      gives("c1"),
      { type: "TEXT_MESSAGE_CHUNK", messageId: "m", delta: "Refun" },
      { type: "TEXT_MESSAGE_CHUNK", delta: "ded." },
    ],
  ],
  ["a snapshot", [snapshot(user, ...held, done)]],
  ["events and a snapshot", [...asks("c1"), gives("c1"), ...says("x", "Refunded."), snapshot(user, ...held, done)]],
  ["a call that is announced twice", [...asks("c1"), ...asks("c1"), gives("c1"), ...says("m", "Refunded.")]],
])("a run that is told in %s is read, and sent back, as the makers' client does it", async (_, events) => {
  const state = [
    { type: "STATE_SNAPSHOT", snapshot: { refunds: [] } },
    { type: "STATE_DELTA", delta: [{ op: "add", path: "/refunds/-", value: "re_1" }] },
  ];
  const usage = [{ model: "m", inputTokens: 12, outputTokens: 3 }];
  const { say, theirs, inputs } = await agent([
    [...state, ...events, finishes({ usage })],
    [...says("n", "Welcome."), finishes()],
  ]);
  expect(await say("Refund o1")).toMatchObject({ text: "Refunded.", toolCalls: [refund], usage });
  expect(await say("Thanks")).toMatchObject({ text: "Welcome.", toolCalls: [] });
  for (const content of ["Refund o1", "Thanks"]) {
    theirs.addMessage({ id: content, role: "user", content });
    await theirs.runAgent();
  }
  const [ours, makers] = [inputs[1], inputs[3]].map(({ threadId, runId, protocolVersion, messages, ...rest }) => ({
    ...rest,
    messages: messages.map(({ id, ...message }) => message),
  }));
  expect(ours).toEqual(makers);
});

it.each([
  ["under two ids, though a snapshot drops one", [...asks("c0"), gives("c0"), snapshot(user, ...held, done)]],
  ["under one id", [...asks("c1"), gives("c1"), ...asks("c1"), gives("c1", "again"), ...says("m", "Done.")]],
  ["side by side", [...asks("c1"), ...asks("c1"), gives("c1"), gives("c1", "again"), ...says("m", "Done.")]],
])("a tool that ran twice %s is two calls", async (_, events) => {
  const { say } = await agent([[...events, finishes()]]);
  expect((await say("Refund o1")).toolCalls).toMatchObject([refund, refund]);
});

it("a result that a snapshot marks as an error is a failed call", async () => {
  const marked = snapshot(user, held[0]!, { ...held[1], error: "timed out" }, done);
  const { say } = await agent([[...asks("c1"), gives("c1"), marked, finishes()]]);
  expect((await say("Refund o1")).toolCalls).toMatchObject([{ ok: false, error: "timed out" }]);
});

it("a result whose call was never shown leaves the turn's calls unknown", async () => {
  const { say } = await agent([[gives("c1"), ...says("m", "Refunded."), finishes()]]);
  expect(await say("Refund o1")).toMatchObject({ text: "Refunded.", toolCalls: undefined });
});

it.each([true, false])(
  "an interrupt is the reply, and its call counts once it runs (approved: %s)",
  async (approved) => {
    const interrupts = [{ id: "i1", reason: "tool_call", toolCallId: "c1", message: "Do you confirm?" }];
    const { say, inputs } = await agent([
      [...asks("c1"), finishes({ outcome: { type: "interrupt", interrupts } })],
      [...(approved ? [gives("c1")] : []), ...says("m", "Done."), finishes()],
    ]);
    expect(await say("Refund o1")).toMatchObject({ text: "Do you confirm?", toolCalls: [] });
    expect(await say({ approved })).toMatchObject({ text: "Done.", toolCalls: approved ? [refund] : [] });
    expect(inputs[1].resume).toEqual([{ interruptId: "i1", status: "resolved", payload: { approved } }]);
  },
);

it("the suite's body goes into the request", async () => {
  const { say, inputs } = await agent([[...says("m", "Hi"), finishes()]], { forwardedProps: { who: "${customer}" } });
  await say("Hi");
  expect(inputs[0].forwardedProps).toEqual({ who: "test_1" });
});

it.each([
  ["reports an error", [...says("m", "Refun"), { type: "RUN_ERROR", message: "quota" }], "quota"],
  ["never finishes", says("m", "Refunded."), "without RUN_FINISHED"],
  ["is cancelled", [...says("m", "Refun"), finishes({ outcome: { type: "cancelled" } })], "cancelled"],
  ["leaves a tool to its caller", [...says("m", "One moment."), ...asks("c1"), finishes()], "caller to run refund"],
])("a run that %s fails", async (_, events, message) => {
  await expect((await agent([events])).say("Refund o1")).rejects.toMatchObject(finding("reachability", message));
});

it("an earlier reply under a new id is not taken for this one", async () => {
  const again = snapshot(user, { ...done, id: "renamed" }, { ...user, id: "u2" });
  const { say } = await agent([
    [...says("m", "Refunded."), finishes()],
    [again, finishes()],
  ]);
  await say("Refund o1");
  await expect(say("And?")).rejects.toMatchObject(finding("schema", "holds no text"));
});
