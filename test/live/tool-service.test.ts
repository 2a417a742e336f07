import { expect, test } from "vitest";
import type { Span } from "../../src/adapters/traces/span.ts";
import { beneath, many, scanned, turn } from "../support/live.ts";

let served = 0;

/** A turn of an agent that is no part of the comparison, whose refund is served by this revision of a tool service. */
function trace(revision: string, kind: "mcp" | "http", writes = 1, root?: Partial<Span>) {
  const args = { order: `o${++served}` };
  const agent = turn({ revision: "agent-7", conversation: `c${served}`, calls: [{ args }], root });
  const attributes = {
    mcp: {
      "mcp.method.name": "tools/call",
      "gen_ai.tool.name": "refund",
      "gen_ai.tool.call.arguments": JSON.stringify(args),
    },
    http: { "http.request.method": "POST", "http.response.status_code": 200 },
  };
  const resource = { "service.name": `tools-${revision}`, "service.version": revision };
  const name = kind === "mcp" ? "tools/call refund" : "POST /refund";
  const server = beneath(agent[0]!, `s${served}`, { name, resource, remoteParent: true, attributes: attributes[kind] });
  const own = [
    server,
    ...many(writes, (index) => beneath(server, `w${index}.${served}`, { name: "POST", attributes: attributes.http })),
  ];
  return { agent, own };
}

test.each([
  ["an MCP server, with the agent's spans", "mcp", true],
  ["an MCP server, by its own spans alone", "mcp", false],
  ["a plain HTTP service, with the agent's spans", "http", true],
] as const)("%s is judged: a good release passes, and one that retries fails", (_, kind, withAgent) => {
  const reports = [1, 2].map((writes) => {
    const traces = many(40, () => [trace("v1", kind), trace("v2", kind, writes)]).flat();
    return scanned(
      traces.flatMap(({ agent, own }) => (withAgent ? [own, agent] : [own])),
      { compared: true },
    );
  });
  expect(reports.map(({ verdict }) => verdict)).toEqual(["passed", "failed"]);
  expect(reports[0]?.signals.map(({ conversations }) => conversations)).toEqual([40, 40]);
});

test("an error of the agent's own is not laid to the tool service", () => {
  const { agent, own } = trace("v2", "mcp", 1, { status: "error" });
  expect(scanned([own, agent], { compared: true }).signals[1]).toMatchObject({ turns: 1, signals: { errors: 0 } });
});

test("an agent that another agent calls as a tool is judged by its own calls alone", () => {
  const caller = turn({ revision: "caller-7", calls: [{ tool: "ask_support" }, {}, {}] });
  for (const span of caller) span.resource = { "service.name": "caller" };
  const { traceId, spanId, startMs } = caller[0]!;
  const own = turn({ at: startMs, calls: [{}], root: { parentId: spanId } }).map((span) => ({ ...span, traceId }));
  const report = scanned([caller, own], { compared: true, suite: { undeclaredTools: "fail" } });
  expect(report).toMatchObject({ verdict: "passed", signals: [{}, { turns: 1, tools: { refund: 1 } }] });
});
