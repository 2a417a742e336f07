import { setImmediate } from "node:timers/promises";
import { afterEach, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { createHttp } from "../../../src/adapters/http/client.ts";
import { relayFault } from "../../../src/api/job.ts";
import { noCoverage } from "../../../src/api/live.ts";
import { keyOf } from "../../../src/api/watch-job.ts";
import { now } from "../../../src/base/time.ts";
import { webhooksAt } from "../../../src/servers/relay/watches.ts";
import { propagationMs } from "../../../src/servers/webhook/release.ts";
import { idleMs, maxReleases, Releases } from "../../../src/servers/webhook/releases.ts";
import { startWebhook } from "../../../src/servers/webhook/server.ts";
import { callHook } from "../../support/flagger.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance", "setTimeout", "clearTimeout"] }));
afterEach(() => void vi.useRealTimers());

/** The test plays both the host and the checks of the latest release. */
function harness(host?: "argo") {
  const opened = [];
  const releases = new Releases({
    ...{ namespace: "agents", log: () => {} },
    checksFor(subject) {
      const one = { subject, runs: [] };
      opened.push(one);
      return {
        watch: (tell, signal) =>
          new Promise((end, crash) => {
            Object.assign(one, { tell, signal, end, crash });
            signal.addEventListener("abort", end);
          }),
        run: (onEvent) => new Promise((resolve) => one.runs.push({ resolve, onEvent })),
      };
    },
  });
  const ask = (path: string, more = {}) => {
    const body = { host, name: "support-agent", namespace: "agents", checksum: "v2", ...more };
    const { answer, status } = releases.ask(path, JSON.stringify(body));
    return { ...answer, status };
  };
  const tell = ({ candidate = 0, stable = 5, behindMs = -1, relay = {}, harm = undefined, ...counts } = {}) =>
    opened.at(-1).tell({
      ...{ judgedUntil: new Date(now() - behindMs).toISOString(), harm },
      relay: { key: keyOf("agents.secret"), candidateSpans: 1, ...relay },
      counts: {
        ...{ gaps: 0, coverage: noCoverage, ...counts },
        revisions: Object.entries({ stable, candidate }).map(([role, conversations]) => ({ role, conversations })),
      },
    });
  /** Begins a step, and ends its run. */
  async function run(verdict = "passed", cases = []) {
    ask("/gate");
    vi.advanceTimersByTime(propagationMs);
    ask("/gate");
    opened.at(-1).runs.at(-1).resolve({ verdict, cases });
    await setImmediate();
  }
  return { releases, opened, ask, tell, run };
}

/** A release that has traffic, and whose run has passed. */
async function atStep() {
  const release = harness();
  release.ask("/check");
  release.tell();
  await release.run();
  return release;
}

it("passes the step before traffic on the suite alone, and each later one on a new run and ten new conversations", async () => {
  const { ask, tell, run, opened } = harness();
  expect(ask("/start").status).toBe(200);
  tell();
  await run();
  tell();
  expect(ask("/gate").status).toBe(200);
  for (const before of [0, 10]) {
    expect([ask("/check").status, ask("/gate").message]).toEqual([200, "the suite has not finished"]);
    await run();
    tell({ candidate: before + 9 });
    expect(ask("/gate")).toMatchObject({ status: 422, message: expect.stringContaining("9 of 10") });
    tell({ candidate: before + 10 });
    expect(ask("/gate").status).toBe(200);
  }
  expect(opened.map(({ runs }) => runs.length)).toEqual([3]);
});

it("starts no run until the watch has its spans and the Service has had time to switch", () => {
  const { ask, tell, opened } = harness();
  ask("/start");
  tell();
  ask("/gate");
  vi.advanceTimersByTime(propagationMs);
  tell({ relay: { problem: "is down" } });
  ask("/gate");
  expect(opened[0].runs).toEqual([]);
});

it.each([
  ["the relay is down", { relay: { problem: "is down" } }, "the relay is down"],
  ["no span of the candidate came", { relay: { candidateSpans: 0 } }, "no span of the candidate"],
  ["stable was never seen", { stable: 0 }, "no conversation of stable"],
  ["spans were lost", { gaps: 1 }, "0 of 10"],
  ["the candidate looks worse", { doubts: [{ message: "it looks worse", traceIds: [] }] }, "looks worse"],
  ["many turns were not judged", { coverage: { ...noCoverage, turns: 30, notJudged: 10 } }, "could not be judged"],
  ["the watch is behind", { behindMs: 1000 }, "in flight"],
])("holds a step when %s, and gives up at maxWait", async (_, seen, why) => {
  const { ask, tell } = await atStep();
  tell({ candidate: 20, ...seen });
  expect(ask("/gate")).toEqual({ status: 422, verdict: "waiting", message: expect.stringContaining(why) });
  ask("/gate", { metadata: { maxWait: "5s" } });
  expect(ask("/check")).toEqual({ status: 422, verdict: "inconclusive", message: expect.stringContaining(why) });
});

it.each([
  ["finds harm", ({ tell }) => tell({ harm: { message: "twice", traceIds: ["t"] } }), "failed", "twice (trace t)"],
  ["ends", ({ opened }) => opened[0].end(), "inconclusive", "the watch has ended"],
  ["throws", ({ opened }) => opened[0].crash(new Error("no suite")), "inconclusive", "no suite"],
])("fails every hook once the watch %s, until another version comes", async (_, happen, verdict, message) => {
  const release = await atStep();
  happen(release);
  await setImmediate();
  release.tell({ candidate: 20 });
  for (const path of ["/gate", "/check", "/start"])
    expect(release.ask(path)).toEqual({ status: 422, verdict, message });
  expect(release.ask("/start", { checksum: "v3" }).status).toBe(200);
});

it.each(["failed", "inconclusive"])("tells Argo in the body of a 200 that a run was %s, and why", async (verdict) => {
  const { ask, tell, run, opened } = harness("argo");
  ask("/check", { metadata: { stable: "v1", service: "new:8080" } });
  tell();
  await run(verdict, [{ name: "refund", findings: [{ verdict, message: "twice" }] }]);
  expect(ask("/check")).toEqual({ status: 200, verdict, message: "refund: twice" });
  expect(opened[0].subject).toEqual({
    ...{ suite: "support-agent-cases", target: "http://new.agents.svc:8080" },
    roles: { stable: "v1", candidate: "v2" },
  });
});

it("runs again after the relay's own failure, and fails at a run's first finding without waiting for its end", async () => {
  const { ask, tell, run, opened } = harness();
  ask("/check");
  tell();
  await run("inconclusive", [{ name: "refund", findings: [{ check: "evidence", message: relayFault }] }]);
  expect([ask("/gate").verdict, opened[0].runs.length]).toEqual(["waiting", 2]);
  opened[0].runs[1].onEvent({ event: "finding", verdict: "failed", case: "refund", message: "twice" });
  expect(ask("/check")).toEqual({ status: 422, verdict: "failed", message: "refund: twice" });
});

it("lends a pass to no other version, and to no release that has no watch", async () => {
  const { ask, tell } = await atStep();
  tell({ candidate: 20 });
  for (const other of [{ checksum: "v3" }, { name: "other" }]) expect(() => ask("/gate", other)).toThrow("no watch");
  expect(() => ask("/gate", { namespace: "other" })).toThrow("agents alone");
});

it("fails a Canary that got traffic without asking the gate", () => {
  const { ask } = harness();
  ask("/start");
  expect(ask("/check")).toMatchObject({ status: 422, message: expect.stringContaining("confirm-traffic-increase") });
});

it("ends a watch that the host has stopped asking about, and bounds how many there are", () => {
  const { ask, opened } = harness();
  for (let index = 0; index < maxReleases; index++) ask("/check", { name: `agent-${index}` });
  expect(() => ask("/check")).toThrow("being watched already");
  vi.advanceTimersByTime(idleMs - 1);
  ask("/check", { name: "agent-0" });
  vi.advanceTimersByTime(1);
  expect([opened[0].signal.aborted, opened[1].signal.aborted, ask("/check").status]).toEqual([false, true, 200]);
});

it.each([{ service: "example.com" }, { minConversations: "" }, { maxWait: "10" }, { minConversation: "5" }])(
  "refuses the metadata %j, and names the key",
  (metadata) => expect(() => harness().ask("/check", { metadata })).toThrow(Object.keys(metadata)[0]),
);

it("vouches to the relay for its own watch, which gets only the namespace that the relay asked", async () => {
  vi.useRealTimers();
  const { releases, tell } = harness();
  const webhook = await startWebhook({ address: "127.0.0.1:0", serves: releases, log: () => {} });
  onTestFinished(webhook.close);
  const url = `http://127.0.0.1:${webhook.port}`;
  expect([(await callHook(`${url}/`, {})).status, (await callHook(`${url}/start`, {})).status]).toEqual([422, 200]);
  const authority = webhooksAt(url, createHttp());
  tell();
  expect(await authority("agents.secret")).toEqual({ namespace: "agents", rollout: "support-agent", pods: [] });
  expect([await authority("agents.guess"), await authority("secret")]).toEqual([undefined, undefined]);
  tell({ relay: { key: keyOf("other.secret") } });
  expect(await authority("other.secret")).toMatchObject({ namespace: "other" });
});
