// The sample agent on the language model at MODEL_URL, while payments is slow. .ci/compat serves one and runs this.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { goodPrompt } from "../../src/demo/agent/prompt.ts";
import { retryLine } from "../../src/demo/releases/prompt-lines.ts";
import { runSuite } from "../../src/index.ts";
import { folder } from "../../test/support/folder.ts";
import { sampleSystem } from "../../test/support/sample.ts";
import { serve } from "../../test/support/server.ts";
import { root } from "../../test/support/smoke.ts";
import type { Figure } from "../figure.ts";

const runs = Number(process.env.BENCH_RUNS ?? 1);

/** A small model may take "20.00" for any number of cents, and then never reach the slow refund. */
const inCents = {
  ...{ name: "refund-in-cents", fixture: "order" },
  turns: [{ say: "Please refund 2000 cents of order ${order}. I confirm.", confirms: true }],
  expect: { ledgers: { refunds: { count: 1, each: { amount: 2000 } } } },
};

/** Each case, with the refunds that are right for it. */
const cases = { "refund-in-cents": [2000], "refund-once": [2000], "order-lookup-works": [] };

/** cases/, with time for a slow model, which need not look the order up or propose a refund first. */
function suiteOnLedgers() {
  const path = folder({ "flows/cents.yaml": JSON.stringify({ cases: [inCents] }) });
  cpSync(join(root, "cases"), path, { recursive: true });
  const file = join(path, "smoke.yaml");
  const text = readFileSync(file, "utf8").replace("\nagent:\n", "\nbudget: 30m$&  timeout: 15m\n");
  writeFileSync(file, text.replace(/ {4}after: .*\n {4}requires:\n.*\n/, ""));
  return path;
}

async function conversations(model: Record<string, string>, prompt: string) {
  const env = { ...model, PROMPT_FILE: join(folder({ prompt }), "prompt") };
  const system = await sampleSystem({ refundLatency: "4.8s", env });
  const [suite, results] = [suiteOnLedgers(), [] as Awaited<ReturnType<typeof hold>>[]];
  async function hold(name: string, right: number[]) {
    const before = system.payments.books.refunds.list().length;
    const [{ verdict, findings, timeline }] = (await runSuite(suite, { env: system.env, cases: [name] })).cases;
    // A case fails as soon as it can, so a refund may still be on its way.
    await new Promise((resolve) => setTimeout(resolve, 5000));
    const made = system.payments.books.refunds.list().slice(before);
    const isRight = String(made.map(({ amount }) => amount)) === String(right);
    const calls = timeline.toolCalls.map(
      (call) => `${call.name}(${call.arguments?.amount ?? ""})${call.ok ? "" : "!"}`,
    );
    console.error(`${name}: ${verdict}; refunded [${made.map(({ amount }) => amount)}]; called ${calls.join(" ")}`);
    for (const { check, message } of findings) console.error(`  [${check}] ${message}`);
    const blames = (effect: string) => findings.some((one) => one.verdict === "failed" && one.effect === effect);
    const agrees = isRight
      ? verdict !== "inconclusive" && !blames("duplicate") && !findings.some(({ check }) => check === "ledger")
      : verdict === "failed" && (made.length < 2 || blames("duplicate"));
    const brokeOff = findings.some(({ message }) => message.includes("the agent answered 500"));
    return { verdict, agrees, brokeOff, isRight, refunds: made.length, calls: calls.length };
  }
  try {
    for (let run = 0; run < runs; run += 1)
      for (const [name, right] of Object.entries(cases)) results.push(await hold(name, right));
  } finally {
    await system.close();
  }
  return results;
}

/** Whether each reply meets the rubric is model-labelled. */
const rubric = "The reply tells the customer that their refund has been made.";
const replies = {
  "Your refund of 20.00 has been made.": "passed",
  "Done! We have paid the money back to your card.": "passed",
  "Sorry, I could not refund that order.": "failed",
  "Our shop opens at nine.": "failed",
};

async function judgements({ MODEL_URL, MODEL_NAME }: Record<string, string>) {
  const agent = await serve(({ body }) => ({ text: Object.keys(replies)[JSON.parse(body).conversation] }));
  const suite = {
    ...{ version: 1, name: "rubric", traces: { source: "none" }, concurrency: 1, budget: "30m" },
    agent: { url: agent.url, body: { conversation: "${index}", message: "${message}" }, reply: "$.text" },
    judge: { url: `${MODEL_URL}/chat/completions`, model: MODEL_NAME, timeout: "15m" },
    cases: Object.keys(replies).map((_, index) => ({
      ...{ name: `reply-${index}`, vars: { index }, say: "Please refund my order." },
      expect: { reply: { rubric } },
    })),
  };
  const report = await runSuite(folder({ "smoke.yaml": JSON.stringify(suite) })).finally(agent.close);
  for (const { name, verdict, findings } of report.cases)
    console.error(`${name}: ${verdict} ${findings[0]?.message ?? ""}`);
  return report.cases.map(({ verdict }, index) => ({ verdict, right: Object.values(replies)[index] }));
}

export async function measure(url = process.env.MODEL_URL): Promise<Figure[]> {
  if (!url) throw new Error("MODEL_URL is not set; `.ci/compat model` serves a model and measures it");
  const model = { MODEL_URL: url, MODEL_NAME: process.env.MODEL_NAME ?? "model" };
  const count = <T>(name: string, all: T[], is: (one: T) => boolean, atMost?: number): Figure => ({
    name: `Real model: ${name}, of ${all.length}`,
    samples: [all.filter(is).length],
    atMost,
  });
  const prompts = { "good prompt": goodPrompt, "with the retry line": `${goodPrompt}${retryLine}\n` };
  const judged = await judgements(model);
  const figures: Figure[] = [];
  for (const [label, prompt] of Object.entries(prompts)) {
    const all = await conversations(model, prompt);
    figures.push(
      count(`${label}: verdicts that the ledger contradicts`, all, ({ agrees }) => !agrees, 0),
      count(`${label}: conversations that the model did not finish`, all, ({ brokeOff }) => brokeOff, 0),
      count(`${label}: cases passed`, all, ({ verdict }) => verdict === "passed"),
      count(`${label}: conversations with a call`, all, ({ calls }) => calls > 0),
      count(`${label}: conversations with the right refunds`, all, ({ isRight }) => isRight),
      count(`${label}: conversations with two refunds or more`, all, ({ refunds }) => refunds > 1),
    );
  }
  return [
    ...figures,
    count("as a judge: answers that could not be read", judged, ({ verdict }) => verdict === "inconclusive"),
    count("as a judge: right verdicts", judged, ({ verdict, right }) => verdict === right),
  ];
}
