import { expect, it, onTestFinished } from "vitest";
import { sse } from "../../support/conversation.ts";
import { folder } from "../../support/folder.ts";
import { modelReplies } from "../../support/model-replies.ts";
import { serve } from "../../support/server.ts";
import { smoke } from "../../support/smoke.ts";

const { whole } = modelReplies["openai-responses"];
const [refund, said] = whole.output;
const call = (name: string) => ({ type: "function_call", call_id: name, name, arguments: '{"order":"o1"}' });
const result = (name: string) => ({ type: "function_call_output", call_id: name, output: "ok" });

const outputs = {
  once: [call("propose"), result("propose"), refund, said],
  twice: [call("propose"), result("propose"), refund, refund, said],
  together: [call("propose"), call("refund"), result("propose"), result("refund"), said],
};

it("judges the tool calls that a streamed reply reports, with no trace at all", async () => {
  const agent = await serve(({ body }, response) => {
    const output = outputs[JSON.parse(body).input as keyof typeof outputs];
    if (output) return sse(response, [{ type: "response.completed", response: { ...whole, output } }]);
    return response.end(`{"output": ${"[".repeat(100_000)}${"]".repeat(100_000)}}`);
  });
  onTestFinished(agent.close);
  const suite = {
    version: 1,
    name: "reported",
    vars: { customer: "test_1" },
    testAccounts: { customer: "^test_" },
    agent: { protocol: "openai-responses", url: "${target}/v1", stream: true, body: { user: "${customer}" } },
    traces: { source: "reply" },
    tools: { propose: {}, refund: { sideEffect: true, subject: "$.order", after: "propose" } },
    cases: [...Object.keys(outputs), "nested"].map((name) => ({
      name,
      say: name,
      expect: { tools: { refund: { min: 1 } } },
    })),
  };
  const files = folder({ "smoke.yaml": JSON.stringify(suite) });
  const { code, stdout, stderr } = await smoke(["run", files, "--target", agent.url, "--format", "json"]);
  expect(code, stderr).toBe(1);
  expect(JSON.parse(stdout).cases).toMatchObject([
    { verdict: "passed", usage: [{ model: "m", inputTokens: 12 }] },
    { verdict: "failed", findings: [{ check: "side-effects" }] },
    { verdict: "failed", findings: [{ check: "policy", message: expect.stringContaining("no successful propose") }] },
    { verdict: "failed", findings: [{ check: "schema" }] },
  ]);
  expect(agent.requests.map(({ url }) => url)).toEqual(Array(4).fill("/v1/responses"));
});
