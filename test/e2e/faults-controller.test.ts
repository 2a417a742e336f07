import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { stages } from "../../src/api/resource/status.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { root } from "../support/smoke.ts";
import { api, eventually, signalApiServer } from "./support/cluster.ts";
import { startController } from "./support/controller.ts";
import { servedLight } from "./support/light.ts";
import { openSite } from "./support/site.ts";

/** A namespace with no chart, and a way to start controllers in it that end with the test. */
async function bareSite(label, onTestFinished) {
  const site = await openSite(label, { chart: false });
  const started = [];
  onTestFinished(async () => {
    await Promise.all(started.map((controller) => controller.kill()));
    await site.close();
  });
  const start = (identity, env?) => {
    started.push(startController(site.namespace, identity, env));
    return started.at(-1);
  };
  return { ...site, start };
}

const jobsOf = (attempt) => attempt.runs.map(({ job }) => job);

describe.concurrent("the controller", () => {
  it("carries on after a kill in every stage, runs no Job twice and undoes no rollback", async ({ onTestFinished }) => {
    const site = await bareSite("kills", onTestFinished);
    const first = site.start("only");
    const light = await servedLight(site, "agent", {
      spec: { steps: [{ weight: 50, hold: "1s" }], traffic: { propagation: "1s", drain: "1h" } },
    });
    await first.kill();

    const killedIn = [];
    let finished = false;
    onTestFinished(() => {
      finished = true;
    });
    const preload = `--require ${JSON.stringify(`${root}test/e2e/support/die-on-log.cjs`)}`;
    async function keepRestarting() {
      while (!finished) {
        const controller = site.start("only", { NODE_OPTIONS: preload, SURVIVE: killedIn.join(",") });
        await controller.exited;
        if (finished || controller.child.signalCode !== "SIGKILL") return;
        const last = controller.log().at(-1);
        killedIn.push(last.stage ?? last.reason);
      }
    }
    await light.release("2");
    void keepRestarting();
    const promoted = await light.ended(2);
    expect(promoted.history[0].outcome).toBe("Promoted");
    expect((await light.control(promoted.stableRevision)).runs).toEqual(jobsOf(promoted.history[0]));

    await light.release("3", "pass,fail");
    const { history, phase } = await light.ended(3);
    expect([phase, history[0].failure.reason]).toEqual(["RolledBack", "CaseFailed"]);
    expect((await light.control(history[0].revision)).runs).toEqual(jobsOf(history[0]));
    expect(await light.weights()).toEqual([100, 0]);
    // With its pods ready already, a promotion passes through `promoting` within one decision.
    expect(killedIn).toEqual(
      expect.arrayContaining(["TrafficCut", ...stages.filter((stage) => stage !== "promoting")]),
    );
  });

  it("fails over from a frozen leader, which exits on waking and undoes nothing", async ({ onTestFinished }) => {
    const site = await bareSite("frozen", onTestFinished);
    const leader = site.start("one");
    const light = await servedLight(site, "agent", { spec: { steps: [{ weight: 50, hold: "20s" }] } });
    await light.release("2");
    await light.waitingAt(2, 1);
    leader.child.kill("SIGSTOP");
    await light.order("abort");
    const standby = site.start("two");
    const rolledBack = await light.ended(2);
    expect(standby.leads()).toBe(true);

    leader.child.kill("SIGCONT");
    expect((await leader.exited).code).toBe(1);
    expect((await light.status()).history).toEqual(rolledBack.history);
    expect(await light.weights()).toEqual([100, 0]);

    standby.child.kill("SIGTERM");
    expect((await standby.exited).code).toBe(0);
    expect((await api.get(kinds.lease, site.namespace, "smokegate")).spec.holderIdentity).toBeFalsy();
  });

  it("serves health and metrics, exports a trace, and writes nothing at rest but its Lease", async ({
    onTestFinished,
  }) => {
    const spans = [];
    const collector = createServer(async (request, response) => {
      spans.push(...(await json(request)).resourceSpans[0].scopeSpans[0].spans);
      response.end("{}");
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void collector.close());
    await once(collector, "listening");
    const site = await bareSite("rest", onTestFinished);
    const endpoint = `http://127.0.0.1:${collector.address().port}`;
    const controller = site.start("only", {
      OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    });
    const light = await servedLight(site, "agent");

    await eventually("the trace", () => spans.length === 2);
    expect(spans.map(({ name }) => name)).toEqual(["step 0", "rollout agent"]);
    expect(spans[0]).toMatchObject({ traceId: spans[1].traceId, parentSpanId: spans[1].spanId });
    for (const path of ["/healthz", "/readyz"]) expect((await controller.get(path)).status).toBe(200);
    const metrics = async () => (await controller.get("/metrics")).text();
    expect(await metrics()).toContain(
      `smokegate_rollout_phase{namespace="${site.namespace}",name="agent",phase="Healthy"} 1`,
    );
    expect(await metrics()).toMatch(/smokegate_attempts_total\{.*outcome="Promoted".*\} 1/);

    await light.until("the route", ({ conditions }) =>
      conditions.every(({ type, status }) => type !== "RouteReady" || status === "True"),
    );
    await controller.kill();
    const versions = async () => {
      const lists = await Promise.all(
        [kinds.rollout, kinds.service, kinds.configMap].map((kind) => api.list(kind, site.namespace)),
      );
      return lists.flatMap(({ items }) => items.map(({ metadata }) => metadata.resourceVersion));
    };
    const before = await versions();
    const fresh = site.start("only");
    const count = async (name) =>
      Number(new RegExp(`^smokegate_${name} (\\d+)`, "m").exec(await (await fresh.get("/metrics")).text())[1]);
    await eventually("a pass", () => count("reconcile_duration_seconds_count"));
    const renewals = new Set();
    await eventually(
      "ten renewals",
      async () => renewals.add((await api.get(kinds.lease, site.namespace, "smokegate")).spec.renewTime).size > 10,
    );
    expect(await count("writes_total")).toBe(0);
    expect(await versions()).toEqual(before);
    expect(fresh.output.stderr).toBe("");
  });
});

describe("with the API server", () => {
  it("killed and then frozen, the controller catches up by itself, and reopens the Job's log", async ({
    onTestFinished,
  }) => {
    const site = await bareSite("outage", onTestFinished);
    const controller = site.start("only");
    const light = await servedLight(site, "agent");
    await light.release("2", "pass,hang");
    const { candidateRevision, run } = await light.hanging(2);
    const complaints = (what = "") => controller.log().filter(({ msg }) => msg.startsWith(`could not ${what}`));

    await signalApiServer("KILL");
    await eventually("the controller to notice", () => complaints("watch").length > 0);
    await eventually("the API server to be back", () => light.control(candidateRevision));
    const earlier = complaints("hold the Lease").length;
    try {
      await signalApiServer("STOP");
      await eventually("the Lease to lapse", () => complaints("hold the Lease").length >= earlier + 3);
    } finally {
      await signalApiServer("CONT");
    }
    // Its teardown hangs, so the Job never ends and only its log can tell.
    await eventually("the run to fail", () => light.control(candidateRevision, { teardown: "hang", release: "fail" }));

    const status = await light.ended(2);
    expect(status).toMatchObject({ phase: "RolledBack", run: { job: run.job, verdict: "failed" } });
    expect(await light.weights()).toEqual([100, 0]);
    expect(controller.child.exitCode).toBeNull();
    expect(complaints().length).toBeLessThan(300);
  });
});
