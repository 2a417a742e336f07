import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { beforeEach, expect, it, vi } from "vitest";
import { openOutput, prepareDelivery } from "../../../src/cli/output/index.ts";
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

it("a report that was set aside for a run which never ended is still read by the next", async () => {
  const file = join(folder({ "r.json": "earlier" }), "r.json");
  await prepareDelivery({ json: file, rejudge: file });
  const { placeOf } = await prepareDelivery({ json: file, rejudge: file });
  expect(readFileSync(placeOf(file), "utf8")).toBe("earlier");
  expect((await prepareDelivery({ rejudge: file })).placeOf(file)).toBe(file);
});

it.each([
  ["run", []],
  ["gate", []],
  ["gate", ["--merge"]],
  ["audit", []],
  ["compare", ["--target", "http://127.0.0.1:1", "--target", "http://127.0.0.1:2"]],
])("%s %j with an invalid input leaves no earlier report", async (name, flags) => {
  const cwd = folder({ "smoke.yaml": "cases: 7", "r.json": '{"verdict": "passed", "cases": []}' });
  const command = new Command();
  (await import(`../../../src/cli/commands/${name}.ts`)).define(command);
  const args = ["--json", join(cwd, "r.json"), ...flags, join(cwd, "smoke.yaml")];
  await expect(command.parseAsync(args, { from: "user" })).rejects.toThrow("smoke.yaml");
  expect(readdirSync(cwd)).toEqual(["smoke.yaml"]);
});

it("a suite that is given in place of a report's path is not removed", async () => {
  const cwd = folder({ "mine.yaml": "version: 1\ncases: []" });
  await expect(openOutput({ json: join(cwd, "mine.yaml") })).rejects.toThrow("mine.yaml is a suite");
  expect(readdirSync(cwd)).toEqual(["mine.yaml"]);
});
