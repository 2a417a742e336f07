import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, it, vi } from "vitest";
import { openOutput } from "../../../src/cli/output/index.ts";
import { folder } from "../../support/folder.ts";
import { incident, reportOf } from "../../support/reports.ts";

beforeEach(() => {
  vi.stubEnv("GITHUB_STEP_SUMMARY", "");
  const quiet = vi.spyOn(process.stdout, "write").mockImplementation((_, done) => !(done as () => unknown)());
  return () => quiet.mockRestore();
});

it("an earlier run's reports are gone before this run starts, so none outlives a kill", async () => {
  const flags = ["json", "junit", "html", "markdown"];
  const cwd = folder(Object.fromEntries(flags.map((flag) => [flag, "passed"])));
  await openOutput(Object.fromEntries(flags.map((flag) => [flag, join(cwd, flag)])));
  expect(readdirSync(cwd)).toEqual([]);
});

it("no report is removed when another flag's path is refused", async () => {
  const cwd = folder({ "r.json": "passed" });
  await expect(openOutput({ json: join(cwd, "r.json"), html: cwd })).rejects.toThrow("it is a folder");
  expect(readdirSync(cwd)).toEqual(["r.json"]);
});

it("the new report keeps the old one's permissions, and a link to it", async () => {
  const cwd = folder({ "r.json": "passed" });
  const [file, link] = [join(cwd, "r.json"), join(cwd, "latest.json")];
  chmodSync(file, 0o600);
  symlinkSync(file, link);
  await (await openOutput({ json: link })).finish(reportOf([incident()]));
  expect(JSON.parse(readFileSync(file, "utf8")).verdict).toBe("failed");
  expect([statSync(file).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([0o600, true]);
});

it("a baseline that the run will replace is kept beside its place until then", async () => {
  const cwd = folder({ "r.json": "passed" });
  const output = await openOutput({ json: join(cwd, "r.json"), baseline: `${cwd}/./r.json` });
  expect(readdirSync(cwd)).toEqual(["r.json.previous"]);
  await output.finish(reportOf([incident()]));
  expect(readdirSync(cwd)).toEqual(["r.json"]);
});
