import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { UsageError } from "../../../src/base/errors.ts";
import { checkWritable, writeAtomically } from "../../../src/base/files.ts";
import { openOutput } from "../../../src/cli/output/index.ts";
import { readReport } from "../../../src/cli/report/read.ts";
import { formats, renderReport } from "../../../src/reports/index.ts";
import { folder } from "../../support/folder.ts";
import { gateReport, incident, ledgerMessage, reportOf } from "../../support/reports.ts";
import { smoke } from "../../support/smoke.ts";

const saved = (content: string | Uint8Array) => join(folder({ "r.json": content }), "r.json");
const minimal = {
  version: 1,
  run: "r",
  suite: "s",
  verdict: "failed",
  durationMs: 8012,
  cases: [
    {
      name: "refund-once",
      verdict: "failed",
      durationMs: 7904,
      traceIds: ["t"],
      findings: [{ check: "ledger", verdict: "failed", message: ledgerMessage }],
    },
  ],
};

describe("a saved report", () => {
  it("is read back whole, with keys that a later version added", async () => {
    const report = { ...gateReport(), later: { key: 1 } };
    expect(await readReport(saved(await renderReport(report, "json")))).toEqual(report);
  });

  it.each(formats)("with only the core keys renders as %s", async (format) => {
    const text = await renderReport(await readReport(saved(JSON.stringify(minimal))), format);
    expect(text).toContain(ledgerMessage);
    expect(text).not.toMatch(/undefined|NaN/);
  });

  it("may start with a byte order mark, in UTF-8 or UTF-16", async () => {
    for (const encoding of ["utf8", "utf16le"] as const) {
      expect(await readReport(saved(Buffer.from(`\ufeff${JSON.stringify(minimal)}`, encoding)))).toMatchObject(minimal);
    }
  });

  it.each([
    ["", /r\.json is empty/],
    ['{"version": 1,', /r\.json is not JSON/],
    ["[]", /is not a report/],
    ['{"event":"run-started"}\n{"event":"run-finished"}\n', /events of --format ndjson/],
    [JSON.stringify({ ...minimal, version: 2 }), /version 2 report/],
    [JSON.stringify({ ...minimal, cases: [{ ...minimal.cases[0], verdict: "fine" }] }), /cases\[0\]\.verdict: /],
  ])("that holds %j is refused with the cause", async (content, message) => {
    await expect(readReport(saved(content))).rejects.toThrow(message);
  });

  it("that is missing, a folder or too large is refused", async () => {
    const huge = saved("");
    truncateSync(huge, 257 * 2 ** 20);
    await expect(readReport(huge)).rejects.toThrow(/limit of 256 MiB/);
    await expect(readReport(`${huge}.gone`)).rejects.toThrow(/no such file/);
    await expect(readReport(folder())).rejects.toThrow(UsageError);
  });
});

describe("a report's file", () => {
  it("is refused at the start if it is a folder, lies under a file, or is named twice", async () => {
    const path = folder({ file: "" });
    await expect(openOutput({ html: path })).rejects.toThrow(/--html: cannot write .* it is a folder/);
    await expect(openOutput({ junit: join(path, "file/r.xml") })).rejects.toThrow(/--junit: .*not a directory/);
    await expect(openOutput({ json: `${path}/a`, html: `${path}/./a` })).rejects.toThrow(/--json and --html both/);
    expect(readdirSync(path)).toEqual(["file"]);
  });

  it("is left as it was by the check, and then replaced in one step, keeping its mode and links to it", async () => {
    const path = folder({ real: "old" });
    const [real, link] = [join(path, "real"), join(path, "link")];
    chmodSync(real, 0o600);
    symlinkSync(real, link);
    await checkWritable("--json", link);
    const before = statSync(real);
    expect(readFileSync(real, "utf8")).toBe("old");
    await writeAtomically(link, "new");
    expect(readFileSync(real, "utf8")).toBe("new");
    expect(statSync(real).ino).not.toBe(before.ino);
    expect(statSync(real).mode).toBe(before.mode);
    expect(lstatSync(link).isSymbolicLink()).toBe(true);
    expect(readdirSync(path).sort()).toEqual(["link", "real"]);
  });
});

it("smoke report writes every format into new folders, prints one, and exits 0 whatever the verdict", async () => {
  const cwd = folder({ "r.json": JSON.stringify(reportOf([incident()])) });
  const files = ["json", "junit", "html", "markdown"];
  const flags = files.flatMap((format) => [`--${format}`, `out/new/${format}`]);
  const { code, stdout, stderr } = await smoke(["report", "r.json", "--format", "junit", ...flags], { cwd });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toBe(readFileSync(join(cwd, "out/new/junit"), "utf8"));
  for (const format of files) expect(readFileSync(join(cwd, "out/new", format), "utf8")).toContain(ledgerMessage);
});
