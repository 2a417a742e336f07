import { expect, onTestFinished } from "vitest";
import { folder } from "./folder.ts";
import { refundRule, type TurnSpec, turn } from "./live.ts";
import { startSmoke } from "./smoke.ts";
import { otlpJson, postExport } from "./spans.ts";

/** The real `smoke watch`, of v2 beside v1, with this live ledger for its refunds. */
export async function watchWithLedger(ledger: object, { env = {}, args = [] as string[], suite = {} } = {}) {
  const refunds = { subject: "$.order", interval: "100ms", settle: "1s", ...ledger };
  const rules = { tools: { refund: { ...refundRule, ledger: "refunds" } }, live: { ledgers: { refunds } } };
  const path = folder({
    "smoke.yaml": JSON.stringify({ version: 1, name: "shop", traces: { quiet: "300ms" }, ...rules, ...suite }),
  });
  const flags = ["--stable=v1", "--candidate=v2", "--listen=127.0.0.1:0", "--format=ndjson", ...args];
  const watch = startSmoke(["watch", path, ...flags], { env });
  onTestFinished(() => void watch.child.kill("SIGKILL"));
  await expect.poll(() => watch.output.stdout + watch.output.stderr, { timeout: 60_000 }).toContain("watch-started");
  const url = `http://${JSON.parse(watch.output.stdout.split("\n")[0]!).source}`;
  return {
    ...watch,
    /** Exports a turn that has just ended. */
    send: (spec: TurnSpec) => postExport(url, otlpJson(turn({ at: Date.now() - 900, ...spec }))),
    stop() {
      watch.child.kill("SIGTERM");
      return watch.exited;
    },
  };
}
