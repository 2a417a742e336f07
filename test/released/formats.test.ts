import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import type { LiveReport } from "../../src/api/live.ts";
import { parseReport } from "../../src/api/report-schema.ts";
import { readAnyReport, readReport } from "../../src/cli/report/read.ts";
import { packedReportIn, unpackReport } from "../../src/controller/kept-report.ts";
import { baselineOf } from "../../src/gate/judge.ts";
import { runGate } from "../../src/gate/run.ts";
import { formats, renderReport } from "../../src/reports/index.ts";
import { renderLiveReport } from "../../src/reports/live/index.ts";
import { isReport } from "../../src/reports/recognise.ts";
import { loadSuite } from "../../src/suite/load.ts";
import { folder as folderOf } from "../support/folder.ts";
import { proxiedAgent, proxiedSuite } from "../support/gate.ts";

// Version 0.1.0 wrote the files in this folder, so they are never edited.
const folder = import.meta.dirname;
const textOf = (name: string) => readFileSync(`${folder}/${name}`, "utf8");

test("a cassette and a baseline that version 0.1.0 wrote still gate a release", async () => {
  const agent = await proxiedAgent("http://127.0.0.1:1", { toolTimeout: "30s" });
  onTestFinished(agent.close);
  const earlier = parseReport(JSON.parse(textOf("baseline.json")), "baseline.json");
  const warnings: string[] = [];
  const { verdict, metrics } = await runGate({
    ...(await agent.prepare(proxiedSuite())),
    wire: { kind: "replay", folder, faultRate: 0, seed: 1, onWarning: (warning) => warnings.push(warning) },
    baseline: baselineOf(earlier, "baseline.json"),
  });
  expect([verdict, metrics.maxDrop, warnings]).toEqual(["passed", 0, []]);
});

test.each([
  ["packed", parse(textOf("suite-configmap.yaml")).data["smoke.yaml"]],
  ["starter", textOf("starter.yaml")],
])("a %s suite that version 0.1.0 wrote loads whole", async (_, text) => {
  const inputs = { env: {}, vars: {}, target: "http://127.0.0.1:1" };
  const { suite, warnings } = await loadSuite(folderOf({ "smoke.yaml": text }), inputs, { sending: false });
  const written = parse(text);
  expect(suite.cases.map(({ name }) => name)).toEqual(written.cases.map(({ name }) => name));
  expect(Object.keys(suite.tools)).toEqual(Object.keys(written.tools ?? {}));
  expect(warnings).toEqual([]);
});

test.each(["report.json", "baseline.json"])(
  "%s, as version 0.1.0 wrote it, is read with nothing lost",
  async (name) => {
    const report = await readReport(`${folder}/${name}`);
    expect(JSON.parse(await renderReport(report, "json"))).toEqual(JSON.parse(textOf(name)));
  },
);

test.each(formats)("the reports that version 0.1.0 wrote are shown as %s", async (format) => {
  const shown = async (name: string) => renderReport(await readReport(`${folder}/${name}`), format);
  const [run, gate] = [await shown("report.json"), await shown("baseline.json")];
  expect(run).toMatch(/ran 2 times.*expected 1 new record, found 2/s);
  expect(gate).toContain("support-agent");
  expect(run + gate).not.toMatch(/undefined|NaN/);
});

const liveReport = async () => (await readAnyReport(`${folder}/live-report.json`)) as LiveReport;

test("a scan's report that version 0.1.0 wrote is read with nothing lost", async () => {
  const written = JSON.parse(textOf("live-report.json"));
  expect(JSON.parse(await renderLiveReport(await liveReport(), "json"))).toMatchObject(written);
});

test.each(formats)(
  "that scan's report is shown as %s, with its finding, timeline and tolerated kind",
  async (format) => {
    const text = await renderLiveReport(await liveReport(), format);
    for (const part of ["chat-3", "issue_refund ran again for ord_3", "order_id", "1.5.0", "duplicate (send_email)"]) {
      expect(text).toContain(part);
    }
    expect(text).not.toMatch(/undefined|NaN/);
    expect(isReport(text)).toBe(format !== "pretty");
  },
);

// The last line of a Job's log, whose packed part the controller keeps in a ConfigMap.
const keptLine = textOf("kept-report.json");
const { run: keptRun, gzip } = JSON.parse(keptLine);
const keptReport = () => unpackReport(packedReportIn(keptLine, keptRun)!, keptRun);

test("a kept report that version 0.1.0 wrote is read with nothing lost", async () => {
  const written = JSON.parse(gunzipSync(Buffer.from(gzip, "base64")).toString());
  expect(JSON.parse(await renderReport(keptReport(), "json"))).toEqual(written);
});

test.each(formats)("that kept report is shown as %s", async (format) => {
  const text = await renderReport(keptReport(), format);
  expect(text).toMatch(/ran 2 times.*expected 1 new record, found 2/s);
  expect(text).not.toMatch(/undefined|NaN/);
});

test.each(["report.json", "baseline.json", "live-report.json"])("a new report may replace %s", (name) => {
  expect(isReport(textOf(name))).toBe(true);
});
