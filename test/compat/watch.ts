import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "vitest";
import type { LiveReport } from "../../src/api/live.ts";
import { folder } from "../support/folder.ts";
import { startSmoke } from "../support/smoke.ts";

/** Runs `smoke watch` while `customers` talk, until it ends by itself or has judged their last turn. */
export async function watchWhile(
  context: TestContext,
  rules: object,
  flags: string[],
  customers: () => Promise<unknown>,
) {
  const { expect } = context;
  const path = folder({ "smoke.yaml": JSON.stringify({ version: 1, name: "refunds", ...rules }) });
  const report = join(path, "report.json");
  const { child, output, exited } = startSmoke(["watch", path, ...flags, "--format", "ndjson", "--json", report]);
  context.onTestFinished(() => void child.kill("SIGKILL"));
  await expect.poll(() => output.stdout + output.stderr, { timeout: 60_000 }).toContain("watch-started");
  await customers();
  const now = new Date().toISOString();
  const hasJudged = () => [...output.stdout.matchAll(/"judgedUntil":"(.*?)"/g)].some(([, time]) => time! > now);
  await expect.poll(() => child.exitCode !== null || hasJudged(), { timeout: 60_000 }).toBe(true);
  child.kill("SIGINT");
  await exited;
  return JSON.parse(readFileSync(report, "utf8")) as LiveReport;
}
