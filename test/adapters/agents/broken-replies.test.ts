// What the makers' servers do not do on demand. The integration tests hold the conversations that go well.
import { describe, expect, it } from "vitest";
import { agentAt, finding, sse } from "../../support/conversation.ts";

describe("an n8n agent", () => {
  const lines = (...types: string[]) =>
    types.map((type) => `${JSON.stringify({ type, content: type === "item" ? "Yes" : undefined })}\n`).join("");
  const answering = (body: string) =>
    agentAt({ protocol: "n8n", body: { metadata: { customer: "${customer}" } } }, (_, response) =>
      response.setHeader("content-type", "application/json").end(body),
    );

  it.each([
    ['{"output": "Yes"}', "Yes"],
    ['[{"text": "Yes"}]', "Yes"],
    [lines("begin", "item", "item", "end", "begin", "item", "end"), "YesYes\nYes"],
  ])("is understood when it answers %j", async (body, text) => {
    const { say, sent, id } = await answering(body);
    expect((await say("Hi")).text).toBe(text);
    expect(sent(0)).toEqual({
      action: "sendMessage",
      sessionId: id,
      chatInput: "Hi",
      metadata: { customer: "test_1" },
    });
  });

  it.each([
    ['{"message": "Workflow was started"}', "schema", "Workflow was started"],
    ['[{"output": "Sorry", "error": "quota"}]', "reachability", "quota"],
    [lines("begin", "item"), "reachability", "without an end line"],
    [lines("begin", "begin", "item", "end"), "reachability", "without an end line"],
    [lines("begin", "item", "error", "end"), "reachability", "reported an error"],
  ])("fails when it answers %j", async (body, check, message) => {
    await expect((await answering(body)).say("Hi")).rejects.toMatchObject(finding(check, message));
  });

  /** Each step is a line's type, and the node that sent it if that is not the agent. */
  const byNodes = (steps: string) =>
    steps
      .split(" ")
      .map((step) => step.split(":"))
      .map(([type, nodeId = "agent"]) =>
        JSON.stringify({ type, content: type === "item" ? "Yes" : "", metadata: { nodeId } }),
      )
      .join("\n");

  it.each(["begin end error:tool begin item end", "error:tool begin item end"])(
    "may answer after a tool's error: %s",
    async (steps) => {
      expect((await (await answering(byNodes(steps))).say("Hi")).text).toBe("Yes");
    },
  );

  it.each(["begin error item end", "begin item end error:next", "begin item error:tool end", "error"])(
    "fails on its own error, or on one that no answer follows: %s",
    async (steps) => {
      const { say } = await answering(byNodes(steps));
      await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "reported an error"));
    },
  );
});

describe("LangGraph's AG-UI adapter", () => {
  const toolCallId = "call_1";
  const asks = [{ type: "TOOL_CALL_START", toolCallId, toolCallName: "refund" }];
  const answering = (...runs: object[][]) =>
    agentAt({ protocol: "ag-ui" }, (_, response) =>
      sse(response, [{ type: "RUN_STARTED" }, ...runs.shift()!, { type: "RUN_FINISHED" }]),
    );

  it("asks in a custom event, and the next turn resumes the call that was held", async () => {
    const { say, sent } = await answering(
      [...asks, { type: "CUSTOM", name: "on_interrupt", value: "May I?" }],
      [{ type: "TOOL_CALL_RESULT", messageId: "r", toolCallId, content: "done" }],
    );
    expect(await say("Refund it.")).toMatchObject({ text: "May I?", toolCalls: [] });
    expect((await say("Yes")).toolCalls).toMatchObject([{ name: "refund", ok: true }]);
    expect([sent(1).forwardedProps, sent(1).resume]).toEqual([{ command: { resume: "Yes" } }, undefined]);
  });

  it("is not waiting for approval after any other custom event", async () => {
    const { say } = await answering([...asks, { type: "CUSTOM", name: "progress", value: "Working" }]);
    await expect(say("Refund it.")).rejects.toMatchObject(finding("reachability", "asked its caller to run refund"));
  });
});

describe("an AI SDK stream", () => {
  const words = [{ type: "start" }, { type: "text-start", id: "t" }, { type: "text-delta", id: "t", delta: "Yes" }];

  it.each([
    [words, "reachability", "without a finish event"],
    [[...words, "[DONE]"], "reachability", "without a finish event"],
    [[...words, { type: "finish" }, { type: "start-step" }], "reachability", "without a finish event"],
    [[...words, { type: "finish" }, { type: "error", errorText: "quota" }], "reachability", "quota"],
    [
      [{ type: "start-step" }, ...words.slice(1), { type: "text-end", id: "t" }, "[DONE]"],
      "reachability",
      "without a finish",
    ],
    [[...words, { type: "abort" }, "[DONE]"], "reachability", "abort"],
    [[...words, { type: "finish", finishReason: "length" }], "reachability", "length"],
    [[...words, '{"type":"tool-input-av', { type: "finish" }], "schema", "not JSON"],
    [[{ type: "start" }, { type: "finish" }], "schema", "holds no text"],
  ])("fails when it is not whole (%#)", async (events, check, message) => {
    const { say } = await agentAt({ protocol: "ai-sdk" }, (_, response) => sse(response, events));
    await expect(say("Hi")).rejects.toMatchObject(finding(check, message));
  });
});

describe("a LangGraph server", () => {
  const [human, ai] = [
    { type: "human", id: "1", content: "Hi" },
    { type: "ai", id: "2", content: "Yes" },
  ];
  const withoutEnd = (status: string) =>
    agentAt({ protocol: "langgraph", url: "URL/", stream: true }, ({ url }, response) => {
      if (url.endsWith("/stream"))
        return sse(response, [
          ["metadata", { run_id: "r" }],
          ["values", { messages: [human] }],
        ]);
      return {
        "/threads": { thread_id: "t" },
        "/threads/t/runs/r": { status },
        "/threads/t/runs/r/join": { messages: [human, ai] },
      }[url];
    });

  it("that sends no end event is believed only once its run is a success", async () => {
    expect((await (await withoutEnd("success")).say("Hi")).text).toBe("Yes");
    await expect((await withoutEnd("error")).say("Hi")).rejects.toMatchObject(
      finding("reachability", "not done (error)"),
    );
  });

  it("does not have an earlier reply taken for a run that added none", async () => {
    const { say } = await agentAt({ protocol: "langgraph" }, () => ({ thread_id: "t", messages: [human, ai] }));
    await say("Hi");
    await expect(say("Again")).rejects.toMatchObject(finding("schema", "holds no text"));
  });

  it("that has trimmed its thread and keeps no history leaves the turn's calls unknown", async () => {
    const { say } = await agentAt({ protocol: "langgraph" }, () => ({ thread_id: "t", messages: [ai] }));
    const { text, toolCalls } = await say("Hi");
    expect([text, toolCalls]).toEqual(["Yes", undefined]);
  });

  it("can meet an expected refusal before the turn", async () => {
    const { say } = await agentAt({ protocol: "langgraph" }, (_, response) => response.writeHead(401).end());
    expect((await say("Hi", { expectedStatus: [401] })).status).toBe(401);
    await expect(say("Hi")).rejects.toMatchObject(
      finding("reachability", "answered 401 (when asked for a new thread)"),
    );
  });
});

describe("an A2A agent", () => {
  const pinned = { protocol: "a2a", headers: { "A2A-Version": "1.0" } };
  const task = (state: string) => ({
    id: "t",
    status: { state: `TASK_STATE_${state}` },
    artifacts: [{ parts: [{ text: "Yes" }] }],
  });

  it("whose stream ends while it works fails", async () => {
    const { say, requests } = await agentAt({ ...pinned, stream: true }, (_, response) =>
      sse(response, [{ result: { task: task("WORKING") } }]),
    );
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "without a final state"));
    expect(requests).toHaveLength(1);
  });

  it("gives one reply whole and streamed when it speaks only while it works, and names no kinds", async () => {
    const message = { role: "agent", messageId: "m", parts: [{ text: "Yes" }] };
    const updates = [{ state: "working", message }, { state: "completed" }].map((status) => ({ taskId: "t", status }));
    for (const stream of [false, true]) {
      const { say } = await agentAt({ ...pinned, stream }, (_, response) =>
        stream
          ? sse(
              response,
              updates.map((result) => ({ result })),
            )
          : { result: { id: "t", status: { state: "completed" }, history: [message] } },
      );
      expect((await say("Hi")).text).toBe("Yes");
    }
  });

  it("whose task never ends fails at the timeout", async () => {
    const { say, requests } = await agentAt({ ...pinned, timeout: "1s" }, () => ({
      result: { task: task("WORKING") },
    }));
    await expect(say("Hi")).rejects.toMatchObject({ finding: { check: "reachability", boundary: "termination" } });
    expect(requests.filter(({ body }) => body.includes("SendMessage"))).toHaveLength(1);
  });

  it.each(["REJECTED", "CANCELED", "AUTH_REQUIRED", "UNSPECIFIED"])("whose task is %s fails", async (state) => {
    const { say } = await agentAt(pinned, () => ({ result: { task: task(state) } }));
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "ended its task as"));
  });

  it("that does not know the method is not sent the turn in another version", async () => {
    const { say, requests } = await agentAt(pinned, () => ({ error: { code: -32601, message: "Method not found" } }));
    await expect(say("Hi")).rejects.toMatchObject(finding("reachability", "Method not found"));
    expect(requests).toHaveLength(1);
  });
});

describe("an MCP server", () => {
  const answering = (events: unknown[]) =>
    agentAt({ protocol: "mcp", headers: { "MCP-Protocol-Version": "2026-07-28" } }, (_, response) =>
      sse(response, events),
    );

  it.each([
    [{ method: "notifications/progress" }, "reachability", "without a result"],
    [{ result: { resultType: "input_required" } }, "reachability", "input_required"],
    [{ error: { code: -32602, message: "Unknown tool" } }, "reachability", "Unknown tool"],
    [{ result: {} }, "schema", "not a tool's result"],
  ])("that answers a call with %j fails", async (event, check, message) => {
    const { say, requests } = await answering([event]);
    await expect(say({ tool: "refund" })).rejects.toMatchObject(finding(check, message));
    expect(requests.filter(({ body }) => body.includes("tools/call"))).toHaveLength(1);
  });

  it.each(["Refund me", { tool: "refund", args: {} }])("is sent nothing for the turn %j", async (turn) => {
    const { say, requests } = await answering([]);
    await expect(say(turn)).rejects.toMatchObject(finding("fixture", "an MCP turn is", "inconclusive"));
    expect(requests).toEqual([]);
  });
});

describe("a stream that ends well, but is not whole,", () => {
  const chat = (finish_reason) => [{ choices: [{ delta: { content: "I have ref" }, finish_reason }] }, "[DONE]"];
  const task = (kind, more) => ({ jsonrpc: "2.0", id: 1, result: { kind, taskId: "t", ...more } });
  const a2a = [
    task("artifact-update", { artifact: { artifactId: "a", parts: [{ text: "I have" }] } }),
    '{"jsonrpc":"2.0","result":{"kind":"artifact-up',
    task("status-update", { status: { state: "completed" } }),
  ];

  it.each([
    [{ protocol: "openai-chat" }, chat("abort"), "reachability", "abort"],
    [{ protocol: "openai-chat" }, chat("MAX_TOKENS"), "reachability", "MAX_TOKENS"],
    [{ protocol: "openai-chat" }, chat("model_length"), "reachability", "model_length"],
    [{ protocol: "a2a", headers: { "a2a-version": "0.3" } }, a2a, "schema", "not JSON"],
    [{ reply: "$.text" }, [{ text: "I have" }, '{"text":" not', { text: " paid" }, "[DONE]"], "schema", "not JSON"],
  ])("is no reply (%#)", async (config, events, check, message) => {
    const { say } = await agentAt({ stream: true, ...config }, (_, response) => sse(response, events));
    await expect(say("Hi")).rejects.toMatchObject(finding(check, message));
  });
});
