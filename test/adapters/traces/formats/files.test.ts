import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { findFiles, readFiles } from "../../../../src/adapters/traces/formats/files.ts";
import { folder } from "../../../support/folder.ts";
import { otlpJson, span } from "../../../support/spans.ts";

const line = (name: string) => `${JSON.stringify(otlpJson([span(name, undefined)]))}\n`;
const logs = `${JSON.stringify({ resourceLogs: [{ scopeLogs: [{ logRecords: [{ traceId: "ab".repeat(16) }] }] }] })}\n`;

async function read(path: string) {
  const [names, losses]: [string[], string[]] = [[], []];
  await readFiles(await findFiles([path]), {
    onSpans: (spans) => names.push(...spans.map(({ name }) => name)),
    onLoss: (problem) => losses.push(problem.replace(`${path}/`, "")),
  });
  return { names, losses };
}

function besideAGoodFile(content: string | Buffer) {
  const path = folder({ "a.jsonl": line("good") });
  writeFileSync(join(path, "b"), content);
  return read(path);
}

describe("beside a file of traces", () => {
  it.each([
    ["an empty file", ""],
    ["a README", "[![build](badge.svg)](ci)\n# Traces\nOne file for each pod. Each span has a trace id.\n"],
    ["a package.json", '{"name": "traces", "private": true}'],
    ["OTLP logs", logs],
    ["OTLP metrics", '{"resourceMetrics":[{"scopeMetrics":[]}]}\n'.repeat(2)],
    [
      "a report",
      JSON.stringify({ version: 1, suite: "s", verdict: "failed", findings: [{ traceId: "ab".repeat(16) }] }),
    ],
  ])("%s is skipped in silence", async (_, content) => {
    expect(await besideAGoodFile(content)).toEqual({ names: ["good"], losses: [] });
  });

  it.each<[string, string | Buffer]>([
    ["Zipkin's JSON", JSON.stringify([{ traceId: "ab".repeat(16), id: "cd".repeat(8), tags: {} }])],
    ["a CSV of spans", "trace_id,span_id,name\n1,2,refund\n"],
    ["a zip", Buffer.from("PK\x03\x04\x14\0\0\0\b\0")],
    ["a file that starts with NULs", Buffer.concat([Buffer.alloc(5 * 2 ** 20), Buffer.from(line("x"))])],
    ["a gzip with a damaged header", gzipSync(line("x")).fill(0, 0, 4)],
    ["a gzip that is cut short", gzipSync(line("x")).subarray(0, 40)],
    ["an export that is cut short", '{"resourceSp'],
  ])("%s is a loss that names its file", async (_, content) => {
    expect(await besideAGoodFile(content)).toEqual({ names: ["good"], losses: [expect.stringMatching(/^b: /)] });
  });

  it("a line that is broken or too long is a loss, and the lines after it are read", async () => {
    const content = [line("one"), logs, '{"resourceSpans":[{\n', `"${"x".repeat(33 * 2 ** 20)}"\n`, line("two")];
    expect(await besideAGoodFile(content.join(""))).toEqual({
      names: ["good", "one", "two"],
      losses: [
        expect.stringMatching(/^b, line 3: it is not valid JSON/),
        "b, line 4: one item of it is larger than 32 MiB",
      ],
    });
  });

  it("a line that is long with many spans is read whole", async () => {
    const large = span("large", undefined, { attributes: { prompt: "x".repeat(2 ** 20) } });
    const { names, losses } = await besideAGoodFile(
      `${logs}${JSON.stringify(otlpJson(Array(40).fill(large)))}\n${line("two")}`,
    );
    expect([names, losses]).toEqual([["good", ...Array(40).fill("large"), "two"], []]);
  });

  it("a broken link is a loss, and a link back to the folder is followed once", async () => {
    const path = folder({ "a.jsonl": line("good") });
    mkdirSync(join(path, "pod"));
    symlinkSync(join(path, "gone"), join(path, "pod/broken"));
    symlinkSync(path, join(path, "pod/up"));
    expect(await read(path)).toEqual({ names: ["good"], losses: ["pod/broken: no such file or directory"] });
  });
});
