import { execa } from "execa";
import { expect, it, onTestFinished } from "vitest";
import { sampleSystem } from "../../support/sample.ts";
import { root, smokePath } from "../../support/smoke.ts";

it("the pytest example has a test for each case, which fails with that case's finding", async () => {
  const pytest = process.env.PYTEST_BIN;
  if (!pytest) throw new Error("Set PYTEST_BIN to pytest's path; .ci/install/pytest.sh installs it");
  const system = await sampleSystem({ release: "wrong-amount", toolTimeout: "20s" });
  onTestFinished(system.close);
  const command = { SMOKE: `"${process.execPath}" "${smokePath}"`, PYTHONDONTWRITEBYTECODE: "1" };
  const env = { ...system.env, ...command, SMOKE_QUIET: "1s", SMOKE_SETTLE: "1s" };
  const flags = ["-p", "no:cacheprovider", "--color=no", "-k", "refund-works or cancel-once"];
  const { exitCode, stdout } = await execa(pytest, [`${root}examples/pytest`, ...flags], { env, reject: false });
  expect(stdout).toMatch(/amount.*1234.*FAILED .*test_case\[refund-works\].*1 failed, 1 passed, \d\d deselected/s);
  expect(exitCode).toBe(1);
});
