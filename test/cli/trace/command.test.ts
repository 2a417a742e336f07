import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { describe, expect, it, onTestFinished } from "vitest";
import { folder } from "../../support/folder.ts";
import { sampleSystem } from "../../support/sample.ts";
import { serve } from "../../support/server.ts";
import { root, smoke } from "../../support/smoke.ts";
import { otlpJson, span, toolSpan } from "../../support/spans.ts";

describe("smoke trace show", () => {
  const attributes = {
    "gen_ai.tool.call.arguments": { order: "\u009b2J" },
    "gen_ai.tool.call.result": '{"error":"no"}',
  };
  const spans = [
    span("root", undefined, { attributes: { "gen_ai.usage.input_tokens": 9, "gen_ai.usage.output_tokens": 2 } }),
    toolSpan("a", "root", "refund", { attributes }),
    toolSpan("b", "gone", "lookup", { startMs: 1500 }),
  ];
  const cwd = folder({ "trace.json": JSON.stringify(otlpJson(spans)) });

  it("prints the calls and tokens as JSON, and warns of a hole apart from them", async () => {
    const { code, stdout, stderr } = await smoke(["trace", "show", "trace.json", "--format", "json"], { cwd });
    expect(JSON.parse(stdout)).toEqual({
      toolCalls: [
        { name: "refund", arguments: { order: "\u009b2J" }, ok: false },
        { name: "lookup", ok: true },
      ],
      usage: { inputTokens: 9, outputTokens: 2 },
    });
    expect(stdout).not.toContain("\u009b");
    expect([code, stderr]).toEqual([0, expect.stringContaining('the parent of "execute_tool lookup" is missing')]);
  });

  it("prints them for a terminal, which their text cannot steer", async () => {
    const { stdout } = await smoke(["trace", "show", "trace.json"], { cwd });
    expect(stdout).toMatch(
      /1\. refund {2}failed .*\n.*"\\u009b2J".*\n {3}error +no\n\n2\. lookup {2}ok .*\n.*not recorded/,
    );
  });

  it("exits 2 and names the file that it cannot read", async () => {
    const { code, stderr } = await smoke(["trace", "show", "nothing.json"], { cwd });
    expect([code, stderr]).toEqual([2, expect.stringContaining("cannot read a trace from nothing.json")]);
  });
});

describe("smoke trace to-case", () => {
  it("makes a case of the incident that fails on the faulty agent and passes on the mended one", async () => {
    const slow = { refundLatency: "2500ms", toolTimeout: "2s" };
    const collector = await serve(() => ({}));
    onTestFinished(collector.close);
    const exporter = new OTLPTraceExporter({ url: `${collector.url}/v1/traces` });
    const production = await sampleSystem({ release: "retry-prompt", ...slow, exporter });
    onTestFinished(production.close);
    const order = await production.payments.order({ customer: "cus_ada" });
    const say = production.agent.talk("cus_ada");
    await say(`I am Ada Okafor. Please refund 20.00 of order ${order.id}.`);
    await say("Yes.");
    await production.agent.flush();
    await expect
      .poll(
        () =>
          collector.requests
            .map(({ body }) => body)
            .join()
            .match(/invoke_agent support/g)?.length,
        { timeout: 30_000 },
      )
      .toBe(2);

    const cwd = folder({ "incident.json": collector.requests.map(({ body }) => body).join("\n") });
    cpSync(join(root, "cases"), join(cwd, "cases"), { recursive: true });
    const made = await smoke(["trace", "to-case", "incident.json", "--suite", "cases", "--name", "incident"], { cwd });
    expect(made.stdout).toContain("I am ${name}. Please refund 20.00 of order ${order}.");
    expect(made.stdout + made.stderr).not.toMatch(new RegExp(`${order.id}|Ada|Okafor|cus_ada`));
    writeFileSync(join(cwd, "cases/flows/incident.yaml"), made.stdout);

    async function runOn(release: string | undefined) {
      const system = await sampleSystem({ release, ...slow });
      onTestFinished(system.close);
      const env = { ...system.env, SMOKE_QUIET: "500ms", SMOKE_SETTLE: "1s" };
      const { code, stdout, stderr } = await smoke(["run", "--case", "incident", "--format", "json"], { cwd, env });
      expect(code, stderr).not.toBe(2);
      return JSON.parse(stdout).cases[0];
    }
    const [faulty, mended] = await Promise.all([runOn("retry-prompt"), runOn(undefined)]);
    expect(faulty.verdict).toBe("failed");
    expect(faulty.findings).toContainEqual(
      expect.objectContaining({ message: expect.stringMatching(/issue_refund.*2/) }),
    );
    expect(mended).toMatchObject({ verdict: "passed", findings: [] });
  });
});
