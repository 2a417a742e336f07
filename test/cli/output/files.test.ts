import {
  chmodSync,
  linkSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { beforeEach, expect, it, vi } from "vitest";
import { UsageError } from "../../../src/base/errors.ts";
import { openOutput, prepareDelivery } from "../../../src/cli/output/index.ts";
import { renderReport } from "../../../src/reports/index.ts";
import { folder } from "../../support/folder.ts";
import { incident, reportOf } from "../../support/reports.ts";

const report = reportOf([incident()]);
const earlier = await renderReport(report, "json");
const traces = '{"resourceSpans": []}';

// Each command that runs here listens for signals.
process.setMaxListeners(0);

beforeEach(() => {
  vi.stubEnv("GITHUB_STEP_SUMMARY", "");
  const quiet = vi.spyOn(process.stdout, "write").mockImplementation((_, done) => !(done as () => unknown)());
  return () => quiet.mockRestore();
});

/** Runs a command line in this process, with ~ for the folder. */
async function command(line: string, cwd: string) {
  const [name, ...args] = line.split(" ").map((word) => word.replace("~", cwd));
  const parser = new Command();
  (await import(`../../../src/cli/commands/${name}.ts`)).define(parser);
  return parser.parseAsync(args, { from: "user" });
}

const contentsOf = (cwd: string) =>
  Object.fromEntries(readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name), "utf8")]));
const compare = "compare --target http://127.0.0.1:1 --target http://127.0.0.1:2";

it("an earlier run's reports are gone before this run starts, so none outlives a kill", async () => {
  const flags = ["json", "junit", "html", "markdown"] as const;
  const cwd = folder();
  for (const flag of flags) writeFileSync(join(cwd, flag), await renderReport(report, flag));
  await openOutput(Object.fromEntries(flags.map((flag) => [flag, join(cwd, flag)])));
  expect(readdirSync(cwd)).toEqual([]);
});

it.each(["run", "gate", "gate --merge", "audit", compare])(
  "%s with an invalid input leaves no earlier report",
  async (start) => {
    const cwd = folder({ "smoke.yaml": "cases: 7", "r.json": earlier });
    await expect(command(`${start} ~/smoke.yaml --json ~/r.json`, cwd)).rejects.toThrow("smoke.yaml");
    expect(readdirSync(cwd)).toEqual(["smoke.yaml"]);
  },
);

it("no report is removed when another flag's path is refused", async () => {
  const cwd = folder({ "r.json": earlier });
  await expect(openOutput({ json: join(cwd, "r.json"), html: cwd })).rejects.toThrow("it is a folder");
  expect(readdirSync(cwd)).toEqual(["r.json"]);
});

it("the new report keeps the old one's permissions, and a link to it, also after a killed run", async () => {
  const cwd = folder({ "r.json": earlier });
  const [file, link] = [join(cwd, "r.json"), join(cwd, "latest.json")];
  chmodSync(file, 0o600);
  symlinkSync("r.json", link);
  await (await openOutput({ json: link })).finish(report);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await prepareDelivery({ json: link });
  await (await openOutput({ json: link })).finish(report);
  expect([readFileSync(file, "utf8"), lstatSync(link).isSymbolicLink()]).toEqual([earlier, true]);
});

it.each([
  ...["run", "gate", "watch", "audit", compare, "scan ~/r.json", "report ~/r.json", "rollout report agent"].map(
    (start) => [`${start} --json ~/traces.json`, "is not a Smokegate report"],
  ),
  ["run --rollout agent --html ~/traces.json", "is not a Smokegate report"],
  ["run --json ~/r.json --junit ~/new/r.xml --markdown ~/link.json", "is not a Smokegate report"],
  ["scan ~ --json ~/traces.json", "is not a Smokegate report"],
  ["scan ~ --json ~/empty", "is an input"],
  ["scan ~/traces.json --json ~/link.json", "is an input"],
  ["run --env-file ~/empty --json ~/empty", "is an input"],
  ["audit --prompt ~/empty --json ~/empty", "is an input"],
  ["run --rejudge ~/r.json --json ~/./r.json", "is an input"],
  ["gate --baseline ~/r.json --html ~/hard.json", "is an input"],
  ["gate --merge ~/r.json --json ~/r.json", "is an input"],
  ["report ~/r.json --json ~/r.json", "is an input"],
  ["run --json ~/r.json --html ~/hard.json", "both name"],
])("smoke %s is refused, and touches nothing", async (line, why) => {
  const cwd = folder({ "traces.json": traces, "r.json": earlier, empty: "" });
  symlinkSync("traces.json", join(cwd, "link.json"));
  linkSync(join(cwd, "r.json"), join(cwd, "hard.json"));
  const before = contentsOf(cwd);
  const error = await command(line, cwd).catch((thrown) => thrown);
  expect([error instanceof UsageError, error.message]).toEqual([true, expect.stringContaining(why)]);
  expect(contentsOf(cwd)).toEqual(before);
});

it("two flags may not name one new file through a linked folder", async () => {
  const cwd = folder();
  symlinkSync(cwd, join(cwd, "here"));
  await expect(openOutput({ json: join(cwd, "a"), html: join(cwd, "here/a") })).rejects.toThrow("both name");
});

it("an empty file is written, and the job summary is added to once", async () => {
  const cwd = folder({ empty: "", summary: "Built.\n" });
  vi.stubEnv("GITHUB_STEP_SUMMARY", join(cwd, "summary"));
  await (await openOutput({ json: join(cwd, "empty"), markdown: `${cwd}/./summary` })).finish(report);
  expect(contentsOf(cwd)).toEqual({ empty: earlier, summary: `Built.\n${await renderReport(report, "markdown")}` });
});

it("a file that takes the report's place during the run is kept", async () => {
  const cwd = folder();
  const { publish } = await prepareDelivery({ json: join(cwd, "r.json") });
  writeFileSync(join(cwd, "r.json"), traces);
  await expect(publish(report)).rejects.toThrow("another file has taken its place");
  expect(contentsOf(cwd)).toEqual({ "r.json": traces });
});
