import { type Command, Option } from "commander";
import { UsageError } from "../../base/errors.ts";
import type { Listening } from "../../demo/listen.ts";
import { type Scenario, scenarioNames } from "../../demo/scenarios/events.ts";
import { addListenOption } from "../dashboard.ts";
import { untilStopped } from "../signals.ts";

const demoHelp = `
Scenarios:
  incident       a good release is promoted; one that refunds twice is stopped before any customer reaches it;
                 one that passes every case and doubles large refunds is rolled back by a customer's trace;
                 one that does harm only after its promotion is undone
  after-traffic  a release passes, the payments API then slows down, and the release is rolled back at 5%
  coverage       smoke coverage drafts a case for large refunds, which stops that release before any customer
  gate           smoke gate passes the same release on instant mocks, and fails it on a replay with real latencies

It exits 0 only if each release ended as it should.

Examples:
  smoke demo
  smoke demo --dashboard
  smoke demo --scenario after-traffic`;

const agentHelp = `
Variables:
  HOST, PORT         where to listen (127.0.0.1, 8080)
  AGENT_TOKEN        the bearer token that POST /chat wants (sample-agent-token)
  AGENT_RELEASE      good, or faults such as retry-prompt; a wrong name lists them all
  PROMPT_FILE        the prompt (a good one is built in)
  PAYMENTS_URL       the payments service (http://127.0.0.1:8081)
  PAYMENTS_KEY       its key (sample-payments-key)
  TOOL_TIMEOUT       how long a tool waits (3s)
  REFUND_TIMEOUT     the same, for issue_refund alone
  CONVERSATIONS_URL  a store for replicas to share, such as PAYMENTS_URL/conversations
  MODEL_URL, MODEL_NAME, MODEL_KEY
                     an OpenAI-compatible model in place of the scripted one
  OTEL_*             where and how spans are exported

Examples:
  smoke demo agent
  AGENT_RELEASE=retry-prompt smoke demo agent`;

const paymentsHelp = `
Variables:
  HOST, PORT      where to listen (127.0.0.1, 8081)
  PAYMENTS_KEY    the bearer token that it wants (sample-payments-key)
  REFUND_LATENCY  how long a refund to a card takes (50ms)

Examples:
  REFUND_LATENCY=4.8s smoke demo payments`;

export function define(command: Command): void {
  addListenOption(command)
    .option("--dashboard", "also serve the dashboard, and go on until stopped")
    .addOption(new Option("--scenario <name>", "what to show").choices(scenarioNames).default("incident"))
    .addHelpText("after", demoHelp)
    .action(async ({ scenario, dashboard, listen }: { scenario: Scenario; dashboard?: boolean; listen: string }) => {
      if (dashboard && scenario === "gate")
        throw new UsageError("the gate scenario has no rollout for --dashboard to show");
      await (await import("../demo.ts")).playDemo(scenario, dashboard ? listen : undefined);
    });
  command
    .command("agent")
    .description("Serve the sample support agent")
    .addHelpText("after", agentHelp)
    .action(() =>
      serveUntilStopped("support-agent", async () => (await import("../../demo/agent-process.ts")).startAgentProcess()),
    );
  command
    .command("payments")
    .description("Serve the sample payments service")
    .addHelpText("after", paymentsHelp)
    .action(() =>
      serveUntilStopped("payments", async () =>
        (await import("../../demo/payments/service.ts")).startPayments(process.env),
      ),
    );
}

/** Serves until a signal comes, or until the demo that started this process has gone. */
async function serveUntilStopped(name: string, start: () => Promise<Listening>): Promise<void> {
  const stopped = untilStopped("disconnect");
  const server = await start();
  process.stdout.write(`${name} is listening on ${server.url}\n`);
  if (process.connected) process.send?.(server.url);
  if (process.connected || !process.send) await stopped;
  await server.close();
  process.exit(0);
}
