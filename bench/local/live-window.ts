import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { folder } from "../../test/support/folder.ts";
import { many, refundRule, type TurnSpec, turn } from "../../test/support/live.ts";
import { freePort } from "../../test/support/server.ts";
import { smokePath } from "../../test/support/smoke.ts";
import { otlpJson, postExport } from "../../test/support/spans.ts";
import { type Figure, repeat } from "../figure.ts";
import { measured } from "./process.ts";

const actions = Number(process.env.BENCH_ACTIONS ?? 200_000);
const inABatch = 100;
const page = { text: "word ".repeat(20_000) };

/** A watch of so many turns, after a refund that timed out and before its retry, at which it must end. */
async function watched(count: number, spec: (index: number) => TurnSpec) {
  const tools = { refund: refundRule, search: {} };
  const suite = folder({ "smoke.yaml": JSON.stringify({ version: 1, name: "shop", tools }) });
  const listen = `127.0.0.1:${await freePort()}`;
  const ended = measured([smokePath, "watch", suite, `--listen=${listen}`, "--format=json", "--for=25m"]);
  const post = (...specs: TurnSpec[]) =>
    postExport(`http://${listen}`, otlpJson(specs.flatMap((one) => turn({ ...one, at: Date.now() }))));
  const first = { conversation: "first", calls: [{ error: "timed out" }] };
  while (!(await post(first).catch(() => undefined))) await sleep(50);
  for (let sent = 0; sent < count; sent += inABatch) await post(...many(inABatch, (index) => spec(sent + index)));
  await post({ conversation: "first", calls: [{}] });
  const { stdout, ...usage } = await ended;
  return { ...usage, report: JSON.parse(stdout) };
}

export async function measure(): Promise<Figure[]> {
  const refund = () => ({ args: { order: `ord_${randomUUID()}`, amount: 2000 } });
  const { report, memory } = await watched(actions, (index) => ({
    ...{ conversation: randomUUID(), user: `cus_${index}` },
    calls: index % 20 === 0 ? [{ tool: "search", result: page }, refund()] : [refund()],
  }));
  const ratios = await repeat(3, async () => {
    const own = await watched(20_000, () => ({ conversation: randomUUID(), calls: [refund()] }));
    const shared = await watched(20_000, () => ({ conversation: "default", calls: [refund()] }));
    return shared.cpu / own.cpu;
  });
  const name = `Watch of ${actions} actions, one in twenty beside a result of 100 KB`;
  return [
    {
      name: `${name}: duplicates of the first that it missed`,
      samples: [Number(report.verdict !== "failed")],
      atMost: 0,
    },
    { name: `${name}: peak memory`, samples: [memory], unit: "MiB", atMost: 256 },
    {
      name: "Watch: CPU when all customers share one conversation id, over that with their own",
      samples: ratios,
      atMost: 1.5,
    },
  ];
}
