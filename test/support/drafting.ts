import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { tracing } from "@opentelemetry/sdk-node";
import type { Span } from "../../src/adapters/traces/span.ts";
import { type Recording, spansOf } from "./airline.ts";
import { folder } from "./folder.ts";
import { sampleSystem } from "./sample.ts";
import { otlpJson } from "./spans.ts";

export const linesOf = (turns: Span[][]) => turns.map((spans) => JSON.stringify(otlpJson(spans))).join("\n");

/** These recorded conversations as a file's text, with each customer's own id as the user. */
export function airlineTraces(some: Recording[]): string {
  const turns = some.flatMap((one, index) => {
    const { turns } = spansOf(one, { revision: "v1", at: 1e12 + index * 60_000 });
    for (const spans of turns) spans.at(-1)!.attributes["user.id"] = one.info.task.user_id;
    return turns;
  });
  return linesOf(turns);
}

/** What the sample's customers say, each about an order of their own: the order, and then the turns. */
const visits: [object, ...string[]][] = [
  [{ total: 5000 }, "Please refund 20.00 of order ORDER. I confirm."],
  [{ total: 5000 }, "Please refund 15.00 of order ORDER.", "Yes, go ahead."],
  [{ total: 20_000 }, "Please refund 95.00 of order ORDER.", "Yes."],
  [{ total: 5000 }, "Please refund 10.00 of order ORDER.", "Yes.", "Yes, do it."],
  [{ total: 5000 }, "Where is order ORDER?"],
  [{ total: 5000 }, "Please refund 12.00 of order ORDER.", "No, never mind."],
  [{ total: 5000 }, "Please cancel order ORDER."],
  [{ total: 5000, status: "shipped" }, "Cancel ORDER."],
  [{ total: 5000 }, "Refund 80.00 of ORDER. I confirm."],
  [{ total: 5000 }, "Send me the receipt for order ORDER."],
  [{ total: 5000 }, "Add a note to order ORDER: leave it with the neighbour"],
  [{ total: 5000 }, "Where is my refund for order ORDER?"],
];

/** A folder whose `traces.jsonl` holds what the good sample agent exported, after so many rounds of those visits. */
export async function sampleTraces(rounds: number, options = {}) {
  const exporter = new tracing.InMemorySpanExporter();
  const { agent, payments, close } = await sampleSystem({ exporter, ...options });
  const conversations: string[] = [];
  for (let round = 0; round < rounds; round++) {
    const visiting = visits.map(async ([fields, ...turns], index) => {
      const order = await payments.order({ ...fields, customer: `cus_${round}x${index}` });
      conversations.push(`visit-${round}-${index}`);
      const say = agent.talk(order.customer, `visit-${round}-${index}`);
      for (const words of turns) await say(words.replace("ORDER", order.id));
    });
    await Promise.all(visiting);
  }
  await agent.flush();
  const cwd = folder({ "traces.jsonl": JsonTraceSerializer.serializeRequest(exporter.getFinishedSpans())! });
  await close();
  return { cwd, conversations };
}

const key = 'headers: { authorization: "Bearer ${env.PAYMENTS_KEY}" }';
const listed = (path: string) => `{ url: "\${env.PAYMENTS_URL}/${path}?order=\${order}", ${key}, records: $.data }`;

/** What a person writes in place of each marked gap of the sample's drafted suite, by the gap's key. */
const answers: Record<string, string[]> = {
  url: ["${target}/chat", '  headers: { authorization: "Bearer ${env.AGENT_TOKEN}" }'],
  request: [`{ method: POST, url: "\${env.PAYMENTS_URL}/orders", ${key}, json: { total: 20000 } }`],
  customer: ["^test_"],
  "          customer": ["$.customer"],
  order: ["$.id"],
  issue_refund: [listed("refunds")],
  cancel_order: [listed("cancellations")],
  send_email: [listed("emails")],
  update_note: [`{ url: "\${env.PAYMENTS_URL}/orders/\${order}", ${key}, record: $, watch: [note] }`],
};

/** Fills in the gaps, and gives the number of lines that it wrote. The waits are a test's, and are not counted. */
export function fillGaps(cwd: string, { quiet = "500ms", settle = "1s" } = {}): number {
  const file = join(cwd, "cases/smoke.yaml");
  let written = 0;
  const text = readFileSync(file, "utf8").replace(/^( *(?:- )?(\w+)): "\$\{TODO: .*$/gm, (_, start, name) => {
    const lines = answers[start] ?? answers[name]!;
    written += lines.length;
    return `${start}: ${lines.join("\n")}`;
  });
  const timed = text
    .replace("listen: 127.0.0.1:4318", `listen: \${env.SMOKE_LISTEN}\n  quiet: ${quiet}`)
    .replace(/^( {2}\w+: \{ url: .*) \}$/gm, `$1, settle: ${settle} }`);
  writeFileSync(file, timed);
  return written;
}

/** The JSON report of a run whose one case made these calls. */
export function savedRun(calls: { name: string; arguments: unknown }[]): string {
  const toolCalls = calls.map((call) => ({ ...call, ok: true, startMs: 0, endMs: 1, turn: 0 }));
  const one = { name: "one", verdict: "passed", durationMs: 1, traceIds: [], findings: [], tags: [], attempts: 1 };
  const cases = [{ ...one, traced: true, timeline: { turns: [], toolCalls, wire: [], records: [] } }];
  return JSON.stringify({
    version: 1,
    run: "r",
    suite: "shop",
    verdict: "passed",
    startedAt: "",
    durationMs: 1,
    cases,
  });
}
