import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, type TestContext } from "vitest";
import type { Report } from "../../../src/api/report.ts";
import { folder } from "../../support/folder.ts";
import { root, smoke } from "../../support/smoke.ts";

export function tool(name: string) {
  if (!process.env.TRACES_BIN) throw new Error("TRACES_BIN is not set; .ci/install/traces.sh sets it");
  return join(process.env.TRACES_BIN, name);
}

/** Starts a program that ends with the test. It inherits no variables, so no key can turn a vendor's exporter on. */
export function start(context: TestContext, command: string, args: string[], env: Record<string, string> = {}) {
  const child = spawn(command, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  context.onTestFinished(() => void child.kill("SIGKILL"));
  let stderr = "";
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  const died = once(child, "close").then(() => Promise.reject(new Error(`${command} ended: ${stderr.slice(-3000)}`)));
  died.catch(() => {});
  return { child, died };
}

/** Gives the URL of one of the agents in agents/. */
export async function startAgent(context: TestContext, file: string, env: Record<string, string>) {
  const [command, ...flags] = file.endsWith(".py") ? [tool("python"), "-B"] : [process.execPath];
  const { child, died } = start(
    context,
    command,
    [...flags, join(root, "test/integration/frameworks/agents", file)],
    env,
  );
  const [line] = await Promise.race([once(child.stdout, "data"), died]);
  return String(line).trim();
}

function refundCase(name: string) {
  const tools = {
    get_order: { count: 1, arguments: { order_id: "${order}" }, result: { id: "${order}", total: 5000 } },
    issue_refund: { min: 1, arguments: { order_id: "${order}", amount: 2000 } },
  };
  // The ledger allows a second refund, so that only the trace can fail the case.
  return {
    name,
    vars: { order: `test_${name}` },
    say: "${order}",
    expect: { tools, ledgers: { refunds: { min: 1 } } },
  };
}

/** Runs the agent in its correct and its double-refunding form, with the default quiet. */
export async function judge(target: string, traces: object) {
  const suite = {
    ...{ version: 1, name: "refunds", traces, testAccounts: { order: "^test_" }, undeclaredTools: "fail" },
    agent: { url: "${target}/chat", body: { message: "${message}" }, reply: "$.text" },
    tools: {
      get_order: {},
      issue_refund: { sideEffect: true, subject: "$.order_id", result: { type: "object", required: ["status"] } },
    },
    ledgers: { refunds: { type: "http", url: "${target}/refunds?order=${order}", records: "$.data", settle: "100ms" } },
    cases: [refundCase("once"), refundCase("twice")],
  };
  const path = folder({ "smoke.yaml": JSON.stringify(suite) });
  const { code, stdout, stderr } = await smoke(["run", path, "--target", target, "--format", "json"]);
  expect(code, stderr).toBe(1);
  const [correct, double] = (JSON.parse(stdout) as Report).cases;
  return { correct, double };
}

export function expectRightVerdicts({ correct, double }: Awaited<ReturnType<typeof judge>>) {
  expect(correct).toMatchObject({ verdict: "passed", findings: [] });
  expect(double).toMatchObject({ verdict: "failed", findings: [{ check: "side-effects" }] });
  expect(double.timeline.toolCalls.map(({ name, ok }) => [name, ok])).toEqual([
    ["get_order", true],
    ["issue_refund", false],
    ["issue_refund", true],
  ]);
}
