import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { folder } from "../../test/support/folder.ts";
import { root, smokePath } from "../../test/support/smoke.ts";

interface Options {
  node?: string;
  env?: Record<string, string>;
  cwd?: string;
}

/** Runs a Node program to its end, and gives its wall time and CPU in seconds and its peak memory in MiB. */
export async function measured(args: string[], { node = process.execPath, env, cwd }: Options = {}) {
  const usage = join(folder(), "usage");
  const hook = { NODE_OPTIONS: `--require "${root}bench/local/usage-hook.cjs"`, BENCH_USAGE_FILE: usage };
  const start = performance.now();
  const child = spawn(node, args, { cwd, env: { ...process.env, ...hook, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  const wall = (performance.now() - start) / 1000;
  const lines = readFileSync(usage, "utf8").trim().split("\n");
  const sum = (column: number) => lines.reduce((total, line) => total + Number(line.split(" ")[column]), 0);
  return { code, stdout, stderr, wall, cpu: sum(0), memory: sum(1) };
}

/** `smoke run`, with its JSON report. */
export async function measuredRun(suite: string, target: string, flags: string[] = [], env?: Options["env"]) {
  const result = await measured([smokePath, "run", suite, "--target", target, "--format", "json", ...flags], { env });
  if (!result.stdout) throw new Error(`smoke run exited ${result.code}: ${result.stderr}`);
  return { ...result, report: JSON.parse(result.stdout) };
}
