// The manual's recipes for the http protocol, each against a test server that answers in that service's shape.
import { describe, expect, it } from "vitest";
import { runSuite } from "../../../src/runner/run.ts";
import { loadSuite } from "../../../src/suite/load.ts";
import { sse } from "../../support/conversation.ts";
import { folder } from "../../support/folder.ts";
import { serveForTest } from "../../support/ledger.ts";

async function run(recipe: string, answer: (request, response) => unknown, keys = "") {
  const server = await serveForTest((request, response) =>
    answer({ ...request, body: JSON.parse(request.body || "{}") }, response),
  );
  const suite = `version: 1\nname: recipe\ntraces: { source: none }${recipe}
cases:
  - { name: talks, ${keys} turns: [{ say: Refund me }, { say: Thanks }], expect: { reply: { matches: "^Refunded 20.00$" } } }`;
  const inputs = { env: { DIFY_KEY: "app-1", AGENT_TOKEN: "jwt" }, vars: {}, target: server.url };
  const loaded = (await loadSuite(folder({ "smoke.yaml": suite }), inputs)).suite;
  const [result] = (await runSuite({ suite: loaded, inputs, cases: loaded.cases })).cases;
  return { findings: result!.findings.map(({ message }) => message), requests: server.requests };
}

describe("Dify", () => {
  const recipe = `
agent:
  url: \${target}/v1/chat-messages
  headers: { authorization: "Bearer \${env.DIFY_KEY}" }
  body:
    inputs: {}
    query: \${message}
    user: \${conversation}
    conversation_id: \${dify_conversation:-}
    response_mode: streaming
  reply: $.answer
  lastEvent: { event: message_end }
  capture: { dify_conversation: "$[?@.event == 'message_end'].conversation_id" }`;
  const said = [
    { event: "agent_thought", thought: "", tool: "refund", tool_input: '{"order": "o1"}' },
    ...["Refunded", " 20.00"].map((answer) => ({ event: "agent_message", answer, conversation_id: "c-1" })),
  ];

  it("starts a conversation and goes on with it", async () => {
    const ended = [...said, { event: "message_end", conversation_id: "c-1" }];
    const { findings, requests } = await run(recipe, (_, response) => sse(response, ended));
    expect(findings).toEqual([]);
    expect(requests.map(({ body }) => JSON.parse(body).conversation_id)).toEqual(["", "c-1"]);
  });

  it("fails on its error event, and says what it was", async () => {
    const failed = [...said, { event: "error", status: 400, code: "provider_quota_exceeded", message: "No quota" }];
    const { findings } = await run(recipe, (_, response) => sse(response, failed));
    expect(findings).toEqual([expect.stringContaining("No quota")]);
  });
});

describe("Bedrock AgentCore", () => {
  const recipe = `
agent:
  url: \${target}/invocations
  headers:
    authorization: Bearer \${env.AGENT_TOKEN}
    x-amzn-bedrock-agentcore-runtime-session-id: \${conversation}
  body: { prompt: "\${message}" }
  reply: $.event.contentBlockDelta.delta.text
  lastEvent: false`;
  const said = [{ toolUse: { input: '{"order": "o1"}' } }, { text: "Refunded" }, { text: " 20.00" }].map((delta) => ({
    event: { contentBlockDelta: { delta } },
  }));

  it("keeps one session, whose id has the 33 characters that it needs", async () => {
    const { findings, requests } = await run(recipe, (_, response) => sse(response, said));
    const [first, second] = requests.map(({ headers }) => headers["x-amzn-bedrock-agentcore-runtime-session-id"]!);
    expect([findings, first!.length >= 33, second]).toEqual([[], true, first]);
  });

  it("fails when the agent throws in its stream", async () => {
    const failed = [...said, { error: "throttled", error_type: "ClientError" }];
    expect((await run(recipe, (_, response) => sse(response, failed))).findings).toEqual([
      expect.stringContaining("throttled"),
    ]);
  });
});

describe("ADK's server", () => {
  const recipe = `
agent:
  url: \${target}/run_sse
  body:
    appName: support
    userId: smoke
    sessionId: \${conversation}
    newMessage: { role: user, parts: [{ text: "\${message}" }] }
  reply: $.content.parts[?@.thought != true].text
  lastEvent: false
fixtures:
  session:
    setup:
      - request: { url: "\${target}/apps/support/users/smoke/sessions/\${conversation}", json: {} }`;
  const said = [
    [{ text: "A refund is due.", thought: true }, { functionCall: { name: "refund", args: { order: "o1" } } }],
    [{ functionResponse: { name: "refund", response: { id: "re_1" } } }],
    [{ text: "Refunded 20.00" }],
  ].map((parts) => ({ invocationId: "e-1", author: "support", content: { parts } }));
  const talk = (events: unknown[], streams = true) => {
    const sessions = new Set();
    const answer = ({ url, body }, response) => {
      if (url.startsWith("/apps/")) return { id: sessions.add(url.split("/").at(-1)) && "made" };
      if (!sessions.has(body.sessionId)) return response.writeHead(404).end();
      return streams ? sse(response, events) : events;
    };
    return run(streams ? recipe : recipe.replace("$.content", "$[*].content"), answer, "fixture: session,");
  };

  it.each([true, false])("is read without its thoughts and calls (streamed: %s)", async (streams) => {
    expect((await talk(said, streams)).findings).toEqual([]);
    const cut = [...said, { invocationId: "e-1", errorCode: "MAX_TOKENS" }];
    expect((await talk(cut, streams)).findings).toEqual([expect.stringContaining("MAX_TOKENS")]);
  });

  it("fails on an error that the server has quoted badly", async () => {
    expect((await talk([...said, '{"error": "no tool "refund""}'])).findings).toEqual([
      expect.stringContaining("no tool"),
    ]);
  });
});
