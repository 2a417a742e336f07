import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folder } from "./support/folder.ts";
import { root, smoke, smokePath } from "./support/smoke.ts";

const needed = JSON.parse(readFileSync(`${root}package.json`, "utf8")).engines.node.replace(">=", "");

function onNode(version: string, program?: string) {
  const cwd = folder({ "node.cjs": `Object.defineProperty(process.versions, "node", { value: "${version}" });` });
  return smoke(["--version"], { program, env: { NODE_OPTIONS: `--require=${join(cwd, "node.cjs")}` } });
}

it.each(["18.20.5", "20.9.0", "20.18.3"])("Node %s is refused before any other file is loaded", async (version) => {
  const alone = join(folder({ "smoke.mjs": readFileSync(smokePath) }), "smoke.mjs");
  const stderr = `error: Smokegate needs Node ${needed} or later, and this is Node ${version}\n`;
  expect(await onNode(version, alone)).toEqual({ code: 2, stdout: "", stderr });
});

it.each([`${needed}.0`, "24.0.0"])("Node %s runs the command", async (version) => {
  expect((await onNode(version)).code).toBe(0);
});

it("a wrong argument is echoed without its control characters", async () => {
  const { code, stderr } = await smoke(["run", "--\u001b[2J"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("--\\u001b[2J")]);
});
