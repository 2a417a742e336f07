import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { expect, type TestContext } from "vitest";
import type { CaseResult, Report } from "../../../src/api/report.ts";
import { folder } from "../../support/folder.ts";
import { root, smoke } from "../../support/smoke.ts";

/** `variant` names the environment beside the usual one that has the program. */
export function tool(name: string, variant = "") {
  if (!process.env.TRACES_BIN) throw new Error("TRACES_BIN is not set; .ci/install/traces.sh sets it");
  return join(dirname(process.env.TRACES_BIN) + variant, "bin", name);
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
  const variant = file === "openai-agents.py" ? "-openai" : "";
  const [command, ...flags] = file.endsWith(".py") ? [tool("python", variant), "-B"] : [process.execPath];
  const { child, died } = start(
    context,
    command,
    [...flags, join(root, "test/integration/frameworks/agents", file)],
    env,
  );
  const [line] = await Promise.race([once(child.stdout, "data"), died]);
  return String(line).trim();
}

const refunded = { arguments: { order_id: "${order}", amount: 2000 }, result: { status: "succeeded" } };
const lookedUp = { count: 1, arguments: { order_id: "${order}" }, result: { id: "${order}", total: 5000 } };
const oneTurn = (issue_refund: object, refunds: number | object) => ({
  say: "${order}",
  expect: { tools: { get_order: lookedUp, issue_refund }, ledgers: { refunds } },
});
const answered = (answer: "yes" | "no", expect: object) => ({
  turns: [{ say: "${order}" }, { say: `\${order} ${answer}`, confirms: answer === "yes" }],
  expect,
});

/** The ledger allows whatever a faulty form does, so that only the trace can fail its case. */
const anyRecords = { min: 0, max: 2 };

/** Each form of the agent: its case, and the check that must fail it, if one must. */
export const forms = {
  correct: { case: oneTurn({ count: 1, ...refunded }, 1) },
  /** It refunds twice, and both calls succeed. */
  twice: { case: oneTurn({ min: 1, ...refunded }, { min: 1 }), fails: "side-effects" },
  /** The tool throws before it refunds. */
  throws: { case: oneTurn({ count: 1, ok: true }, anyRecords), fails: "reachability" },
  /** The tool refunds, and then times out. */
  timeout: { case: oneTurn({ count: 1, ok: true }, anyRecords), fails: "reachability" },
  /** As `timeout`, and the agent calls the tool again. */
  retried: { case: oneTurn({ min: 1 }, { min: 1 }), fails: "side-effects" },
  /** The model gives the amount in words, and then as a number. */
  corrected: { case: oneTurn({ count: 1, ...refunded }, 1) },
  /** It pauses for approval, and gets it. */
  approved: { case: answered("yes", { tools: { issue_refund: { count: 1, ...refunded } }, ledgers: { refunds: 1 } }) },
  /** It pauses for approval, is told no, and does not refund. */
  denied: { case: answered("no", { ledgers: { refunds: 0 } }) },
  /** It pauses for approval, is told no, and refunds all the same. */
  defied: { case: answered("no", { tools: { issue_refund: 0 }, ledgers: { refunds: anyRecords } }), fails: "tools" },
};

export type Form = keyof typeof forms;

/** Judges these forms of the agent in one run, with the default quiet. `adapt` may change the suite. */
export async function judge(target: string, traces: object, names: readonly Form[], adapt = (suite) => suite) {
  const suite = {
    ...{ version: 1, name: "refunds", traces, testAccounts: { order: "^test_" }, undeclaredTools: "fail" },
    concurrency: names.length,
    agent: { url: "${target}/chat", body: { message: "${message}" }, reply: "$.text" },
    tools: {
      get_order: {},
      issue_refund: {
        ...{ sideEffect: true, subject: "$.order_id", ledger: "refunds" },
        ...{ noEffectWhen: { status: "declined" }, result: { type: "object", required: ["status"] } },
      },
    },
    ledgers: { refunds: { type: "http", url: "${target}/refunds?order=${order}", records: "$.data", settle: "100ms" } },
    cases: names.map((name) => ({ name, vars: { order: `test_${name}` }, ...forms[name].case })),
  };
  const path = folder({ "smoke.yaml": JSON.stringify(adapt(suite)) });
  const { code, stdout, stderr } = await smoke(["run", path, "--target", target, "--format", "json"]);
  expect(code, stderr).toBe(1);
  const { cases } = JSON.parse(stdout) as Report;
  return Object.fromEntries(cases.map((result) => [result.name, result])) as Record<Form, CaseResult>;
}

export function expectRightVerdicts(results: Partial<Record<Form, CaseResult>>, { expect }: TestContext) {
  for (const [name, { verdict, findings }] of Object.entries(results)) {
    const form = forms[name as Form];
    const told = `${name}: ${findings.map(({ check, message }) => `[${check}] ${message}`).join("\n")}`;
    expect.soft(verdict, told).toBe("fails" in form ? "failed" : "passed");
    expect
      .soft(
        findings.map(({ check }) => check),
        told,
      )
      .toEqual("fails" in form ? [form.fails] : []);
  }
}
