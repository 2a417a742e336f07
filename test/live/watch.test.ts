import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { type LiveEvent, liveEventSchema } from "../../src/api/live.ts";
import { byAttribute } from "../../src/live/identity.ts";
import { listening, Watcher, watch } from "../../src/live/watch.ts";
import { loadRules } from "../../src/suite/load.ts";
import { folder } from "../support/folder.ts";
import { liveSuite, refundRule, roles, turn } from "../support/live.ts";
import { sampleSystem } from "../support/sample.ts";
import { root, smoke, startSmoke } from "../support/smoke.ts";
import { otlpJson, postExport } from "../support/spans.ts";

const inputs = { env: {}, vars: {} };
const patiently = { timeout: 20_000 };

async function start(options: Partial<Parameters<typeof watch>[0]> = {}) {
  const [events, stop] = [[] as LiveEvent[], new AbortController()];
  const ended = watch({
    ...{ suite: "shop", rules: liveSuite({ traces: { quiet: "200ms" } }), source: listening("127.0.0.1:0") },
    ...{ revisions: { ...byAttribute("service.version"), roles }, signal: stop.signal, ...options },
    onEvent: (event) => events.push(liveEventSchema.parse(event)),
  });
  onTestFinished(() => stop.abort());
  await expect.poll(() => events[0], patiently).toBeDefined();
  const listen = (events[0] as { source: string }).source;
  return {
    events,
    ended,
    listen,
    stop: () => stop.abort(),
    post: (body: unknown) => postExport(`http://${listen}`, body),
  };
}

/** The sample agent as the candidate, with the sample suite's rules and a real exporter. */
async function sample(release: string) {
  const rules = await loadRules(join(root, "cases"), { ...inputs, env: { SMOKE_QUIET: "200ms" } });
  const watching = await start({ rules, revisions: { of: () => "v2", roles } });
  const system = await sampleSystem({ release, listen: watching.listen });
  onTestFinished(system.close);
  async function refund(amount: string, ...more: string[]) {
    const order = await system.payments.order({ total: 20_000, customer: "cus_jane" });
    const say = system.agent.talk("cus_jane");
    for (const message of [`Please refund ${amount} of order ${order.id}.`, "Yes.", ...more]) await say(message);
  }
  return { ...watching, system, refund };
}

describe("a watch", () => {
  it("lets small refunds by, ends at the first large one that is made twice, and tells nothing of the customer", async () => {
    const { refund, events, ended } = await sample("doubles-large-refunds");
    await refund("20.00");
    await expect
      .poll(() => events.at(-1), patiently)
      .toMatchObject({ event: "watch-progress", counts: { conversations: 1 } });
    await refund("80.00");
    await ended;
    expect(events.slice(-2)).toMatchObject([
      { event: "live-finding", rule: "duplicate", tool: "issue_refund", revision: "v2" },
      { event: "watch-finished", verdict: "failed" },
    ]);
    expect(JSON.stringify(events)).not.toMatch(/cus_|ord_|Please|"amount/);
  });

  it("names a refund that is made again in a later turn as possible, and does not pass", async () => {
    const { refund, events, ended, stop } = await sample("repeats-action");
    await refund("20.00", "Yes.");
    const possible = { rule: "duplicate", verdict: "inconclusive", traceIds: [expect.any(String), expect.any(String)] };
    await expect.poll(() => events, patiently).toContainEqual(expect.objectContaining(possible));
    stop();
    expect((await ended).verdict()).toBe("inconclusive");
  });

  it("counts the errors of the release that fails for real customers alone", async () => {
    const { system, stop, ended } = await sample("fails-for-customers");
    for (let count = 0; count < 10; count++)
      for (const who of ["cus_1", "test_1"]) await system.agent.talk(who)("Hello.");
    await system.agent.flush();
    stop();
    expect((await ended).snapshot().revisions[1]).toMatchObject({ conversations: 20, signals: { errors: 3 } });
  });

  it("goes on after a refused export, but is not clean", async () => {
    const { post, stop, ended, events } = await start();
    expect((await post("{ not json")).status).toBe(400);
    await post(otlpJson(turn()));
    stop();
    await ended;
    expect(events.at(-1)).toMatchObject({ verdict: "inconclusive", counts: { gaps: 1, conversations: 1 } });
  });

  it("does not pass when it is stopped before the end of its time, as by an eviction", async () => {
    const { post, stop, ended } = await start({ durationMs: 600_000 });
    await post(otlpJson(turn()));
    stop();
    const judge = await ended;
    expect([judge.snapshot().conversations, judge.verdict()]).toEqual([1, "inconclusive"]);
  });

  it("does not pass on silence", async () => {
    expect((await (await start({ durationMs: 100 })).ended).verdict()).toBe("inconclusive");
  });

  it.each([
    [0, 1],
    [60_000, 0],
  ])("with a warm-up of %i ms finds %i calls that lack the one before them", async (warmUpMs, count) => {
    const rules = liveSuite({ tools: { refund: { ...refundRule, after: "lookup" }, lookup: {} } });
    const source = async (sink: { add(spans: ReturnType<typeof turn>): void }) => {
      sink.add(turn({ calls: [{}], at: Date.now() }));
      return { name: "test", close: async () => {} };
    };
    const judge = await (await start({ rules, source, warmUpMs, durationMs: 1 })).ended;
    expect([judge.verdict(), judge.findings.all.length]).toEqual(["inconclusive", count]);
  });

  it("of a rollout does not blame a turn that was under way when it began for a call that it missed", () => {
    const rules = liveSuite({ tools: { refund: { ...refundRule, after: "lookup" }, lookup: {} } });
    const [began, revisions] = [1_800_000_000_000, byAttribute("service.version")];
    const watcher = new Watcher({ rules, revisions, job: {}, onEvent: () => {} }, began);
    for (const at of [began - 500, began + 5000])
      watcher.engine.add(turn({ calls: [{ args: { order: at } }], at }), began + 6000);
    watcher.finish(began + 60_000);
    expect(watcher.engine.judge.findings.all).toHaveLength(1);
  });
});

describe("the commands", () => {
  const suite =
    "version: 1\nname: shop\ntools:\n  refund: {sideEffect: true, critical: true, subject: $.order, ledger: refunds}\n";
  const harmful = () => otlpJson(turn({ conversation: "c", calls: [{}, {}] }));

  it("scan with a suite of tools alone, write every report, also again later, and exit 1 on a finding", async () => {
    const cwd = folder({ "tools.yaml": suite, "traces.json": JSON.stringify(harmful()) });
    const files = ["html", "junit", "markdown"].flatMap((format) => [`--${format}`, format]);
    const { code, stdout } = await smoke(
      ["scan", "traces.json", "--suite", "tools.yaml", "--format", "json", "--json", "saved.json", ...files],
      { cwd },
    );
    expect([code, JSON.parse(stdout)]).toMatchObject([
      1,
      { version: 1, verdict: "failed", conversations: 1, findings: [{ conversation: "c" }] },
    ]);
    for (const file of ["html", "junit", "markdown"])
      expect(readFileSync(join(cwd, file), "utf8")).toContain("refund ran again for A");
    const again = await smoke(["report", "saved.json", "--format", "html"], { cwd });
    expect([again.code, again.stdout]).toEqual([0, readFileSync(join(cwd, "html"), "utf8")]);
  });

  it("hold a scan against a saved report, and refuse one that is no scan's", async () => {
    const day = (count: number) =>
      JSON.stringify(
        otlpJson(
          Array.from({ length: 300 }, (_, order) =>
            turn({ calls: Array(order < count ? 2 : 1).fill({ args: { order } }) }),
          ).flat(),
        ),
      );
    const cwd = folder({ "tools.yaml": suite, "a.json": day(3), "b.json": day(60), "other.json": "{}" });
    const scan = async (...args: string[]) => (await smoke(["scan", "--suite", "tools.yaml", ...args], { cwd })).code;
    expect(await scan("a.json", "--json", "saved.json")).toBe(1);
    const codes = [
      ["a.json", "saved.json"],
      ["b.json", "saved.json"],
      ["a.json", "other.json"],
    ].map(([traces, saved]) => scan(traces!, "--baseline", saved!));
    expect(await Promise.all(codes)).toEqual([0, 1, 2]);
  });

  it("watch until the candidate's first finding, and exit 1", async () => {
    const flags = ["--listen", "127.0.0.1:0", "--stable", "v1", "--candidate", "v2", "--format", "ndjson"];
    const { child, output, exited } = startSmoke(["watch", folder({ "smoke.yaml": suite }), ...flags]);
    onTestFinished(() => void child.kill());
    await expect.poll(() => output.stdout, patiently).toContain("\n");
    await postExport(`http://${JSON.parse(output.stdout.split("\n")[0]!).source}`, harmful());
    const { code, stdout, stderr } = await exited;
    expect([code, stderr, JSON.parse(stdout.trim().split("\n").at(-1)!).verdict]).toEqual([1, "", "failed"]);
  });

  it("read no included file, which the shell has emptied when `trace to-case` is printed into it", async () => {
    const path = folder({ "smoke.yaml": `${suite}include: [flows/*.yaml]\n`, "flows/incident.yaml": "" });
    expect((await loadRules(path, inputs)).tools).toHaveProperty("refund");
  });

  it("leave no earlier report behind when they cannot start, and write none over a suite", async () => {
    const earlier = '{"version": 1, "suite": "shop", "verdict": "passed", "findings": []}';
    const cwd = folder({ "tools.yaml": suite, "old.json": earlier });
    const scan = (json: string) => smoke(["scan", "missing", "--suite", "tools.yaml", "--json", json], { cwd });
    expect((await Promise.all([scan("old.json"), scan("tools.yaml")])).map(({ code }) => code)).toEqual([2, 2]);
    expect(readdirSync(cwd)).toEqual(["tools.yaml"]);
  });

  it("refuse a rule that names a tool which is not declared", async () => {
    const path = folder({ "smoke.yaml": "version: 1\nname: shop\ntools:\n  refund: {after: lokup}\n  lookup: {}\n" });
    await expect(loadRules(path, inputs)).rejects.toThrow(/lokup/);
  });
});
