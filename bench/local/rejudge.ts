import { join } from "node:path";
import { folder } from "../../test/support/folder.ts";
import { sampleSystem } from "../../test/support/sample.ts";
import { root, smokePath } from "../../test/support/smoke.ts";
import { type Figure, repeat } from "../figure.ts";
import { measured, measuredRun } from "./process.ts";

/** The sample's own suite, judged again once its agent and payments are gone. */
export async function measure(): Promise<Figure[]> {
  const system = await sampleSystem();
  const env = { ...system.env, SMOKE_SETTLE: "300ms", SMOKE_QUIET: "500ms" };
  const saved = join(folder(), "run.json");
  const { report } = await measuredRun(`${root}cases`, system.agent.url, ["--json", saved], env).finally(system.close);
  const samples = await repeat(5, async () => {
    const { code, stdout, stderr, wall } = await measured([smokePath, "run", `${root}cases`, "--rejudge", saved], {
      env,
    });
    if (code !== 0) throw new Error(`--rejudge exited ${code}: ${stdout}${stderr}`);
    return wall;
  });
  return [{ name: `smoke run --rejudge of ${report.cases.length} cases`, samples, unit: "s", atMost: 1 }];
}
