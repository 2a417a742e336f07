import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { tracing } from "@opentelemetry/sdk-node";
import { describe, expect, it } from "vitest";
import { findFiles } from "../../src/adapters/traces/formats/files.ts";
import { streamSaved } from "../../src/adapters/traces/formats/stream.ts";
import { byAttribute } from "../../src/live/identity.ts";
import { scan } from "../../src/live/scan.ts";
import { folder } from "../support/folder.ts";
import { liveSuite, turn } from "../support/live.ts";
import { otlpJson } from "../support/spans.ts";

const line = (spans: ReturnType<typeof turn>) => `${JSON.stringify(otlpJson(spans))}\n`;

async function scanFolder(files: Record<string, string | Uint8Array>) {
  const revisions = { ...byAttribute("service.version") };
  const judge = await scan(await findFiles([folder(files)]), { rules: liveSuite(), revisions });
  return { verdict: judge.verdict(), ...judge.snapshot(), problems: judge.losses };
}

describe("a scan", () => {
  it("joins a conversation across the files of a folder, however each was saved", async () => {
    const calls = [{ error: "timed out" }, { args: { order: "A" } }, { args: { order: "B" } }];
    const [first, second, third] = ["c", "c", "d"].map((conversation, index) =>
      line(turn({ conversation, calls: [calls[index]!] })),
    );
    const files = {
      "a.json.gz": gzipSync(second!),
      "old/b.json": Buffer.from(`\ufeff${first}`, "utf16le"),
      c: third!,
      ".hidden": "x",
    };
    expect(await scanFolder(files)).toMatchObject({ verdict: "failed", conversations: 2, problems: [] });
  });

  it("names each line and file that it cannot read, and reads the rest", async () => {
    const lines = [
      line(turn()),
      '{"resourceSpans":[{"secret\n',
      line(turn()),
      line(turn({ calls: [{}, {}] })).replace("\n", "\r\n"),
    ];
    const result = await scanFolder({
      "a.jsonl": lines.join(""),
      "b.txt": "notes",
      "c.gz": gzipSync(lines[0]!).subarray(0, 40),
    });
    expect(result).toMatchObject({ verdict: "failed", conversations: 3, gaps: 2 });
    expect(result.problems.map((problem) => problem.replace(/^.*\//, "").slice(0, 37))).toEqual([
      "a.jsonl, line 2: it is not valid JSON",
      "c.gz: it cannot be decompressed (unex",
    ]);
    expect(result.problems.join()).not.toContain("secret");
  });

  const clean = () => line(turn()) + line(turn());
  const partial = { status: "PARTIAL", trace: otlpJson(turn()) };
  it.each([
    ["a note, and a line that is junk", { "a.txt": "notes", "b.jsonl": `${clean()}{"resourceSp` }, "inconclusive"],
    ["a compressed file that is cut short", { "a.gz": gzipSync(clean()).subarray(0, -20) }, "inconclusive"],
    ["another program's JSON", { "a.json": '{"name":"shop"}', "b.json": "{ // settings" }, "passed"],
    ["one export that is cut short", { "a.json": line(turn({ calls: [{}, {}] })).slice(0, -9) }, "inconclusive"],
    ["mostly lines that are cut", { "a.jsonl": clean() + `${line(turn()).slice(0, -9)}\n`.repeat(9) }, "inconclusive"],
    ["a line too long to get past", { "a.jsonl": `${clean()}${"x".repeat(33 * 2 ** 20)}\n${clean()}` }, "inconclusive"],
    ["a trace that its store gave in part", { "a.json": JSON.stringify(partial) }, "inconclusive"],
  ])("is clean only if it got to the end of every file: %s", async (_, files, verdict) => {
    expect((await scanFolder({ ...files, "z.jsonl": clean() })).verdict).toBe(verdict);
  });

  it("does not pass an empty folder, and refuses a path that is not there", async () => {
    expect((await scanFolder({})).verdict).toBe("inconclusive");
    await expect(findFiles(["/no/such"])).rejects.toThrow(
      "cannot read traces from /no/such: no such file or directory",
    );
  });
});

describe("a file that is too large to read whole", () => {
  const [count, words] = [250, "é".repeat(10_000)];
  const hex = (index: number, length: number) => (index + 1).toString(16).padStart(length, "0");
  const each = <T>(make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index));
  const otlpSpan = (index: number) => ({
    traceId: hex(index, 32),
    spanId: hex(index, 16),
    attributes: [{ key: "said", value: { stringValue: words } }],
  });
  const resource = { attributes: [{ key: "service.name", value: { stringValue: "agent" } }] };
  const groups = each((index) => ({ resource, scopeSpans: [{ spans: [otlpSpan(index)] }] }));
  const jaegerTrace = (index: number) => ({
    traceID: hex(index, 32),
    spans: [{ traceID: hex(index, 32), spanID: hex(index, 16), processID: "p", tags: [{ key: "said", value: words }] }],
    processes: { p: { serviceName: "agent" } },
  });
  function protobuf() {
    const exporter = new tracing.InMemorySpanExporter();
    const provider = new tracing.BasicTracerProvider({ spanProcessors: [new tracing.SimpleSpanProcessor(exporter)] });
    each(() =>
      provider
        .getTracer("t")
        .startSpan("s", { attributes: { said: words } })
        .end(),
    );
    return Buffer.concat(exporter.getFinishedSpans().map((one) => ProtobufTraceSerializer.serializeRequest([one])!));
  }
  async function piecesOf(bytes: Buffer) {
    const chunks = Array.from({ length: Math.ceil(bytes.length / 65_537) }, (_, at) =>
      bytes.subarray(at * 65_537, (at + 1) * 65_537),
    );
    const pieces: ReturnType<typeof turn>[] = [];
    await streamSaved(Readable.from(chunks), {
      take: ({ spans }) => pieces.push(spans),
      skip: () => expect.unreachable(),
    });
    return pieces;
  }

  it.each([
    [
      "one resource's spans",
      () => JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ spans: each(otlpSpan) }] }] }, null, 2),
    ],
    ["Tempo's batches", () => JSON.stringify({ trace: { batches: groups } })],
    ["a list of exports", () => JSON.stringify(groups.map((group) => ({ resourceSpans: [group] })))],
    [
      "indented exports, one after another",
      () => groups.map((group) => JSON.stringify({ resourceSpans: [group] }, null, 1)).join("\n"),
    ],
    ["Jaeger's traces", () => JSON.stringify({ data: each(jaegerTrace), total: 0 })],
    ["protobuf", protobuf],
  ])("comes in small pieces, with each span once and whole: %s", async (_, make) => {
    const pieces = await piecesOf(Buffer.from(make()));
    const spans = pieces.flat();
    expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(10);
    expect([spans.length, new Set(spans.map(({ spanId }) => spanId)).size]).toEqual([count, count]);
    expect(spans.every(({ attributes, resource }) => attributes.said === words && resource["service.name"])).toBe(true);
  });

  it("says so when it is cut short", async () => {
    const bytes = Buffer.from(JSON.stringify({ resourceSpans: groups }));
    for (const cut of [1, 2, 500])
      await expect(piecesOf(bytes.subarray(0, -cut)).then(() => "read")).rejects.toThrow("it is not valid JSON");
  });
});
