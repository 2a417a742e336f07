import { createHash } from "node:crypto";
import type { GatePlan, GateReport } from "../api/gate-report.ts";
import type { Suite } from "../api/suite/suite.ts";
import { stringifyJson } from "../base/json.ts";

export type Shard = NonNullable<GateReport["gate"]["shard"]>;

export function planOf(
  suite: Suite,
  cases: readonly { name: string }[],
  repeats: number,
  mode: GatePlan["mode"],
): GatePlan {
  // Addresses and waits are left out: shards on one machine must differ in their ports.
  const judged = stringifyJson([suite.name, suite.cases, suite.tools, suite.fixtures, suite.gate]);
  const digest = createHash("sha256").update(judged).digest("hex").slice(0, 16);
  return { digest, cases: cases.map(({ name }) => name), repeats, mode, thresholds: suite.gate.thresholds };
}

/** Cases are dealt out in turn, and all repeats of a case stay together, so that one shard writes its cassette. */
export function shareOf<T>(cases: readonly T[], shard: Shard | undefined): T[] {
  return cases.filter((_, position) => !shard || position % shard.count === shard.index - 1);
}
