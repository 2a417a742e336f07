import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, it } from "vitest";
import { labels } from "../../src/api/resource/names.ts";
import { secretHeader } from "../../src/api/watch-job.ts";
import { suiteTraceId } from "../../src/base/trace-id.ts";
import { folder } from "../support/folder.ts";
import { otlpJson, span } from "../support/spans.ts";
import { eventually, gateway, image, waitFor } from "./support/cluster.ts";
import { throughGateway } from "./support/customers.ts";
import { asksFor, openShop, privateWord, type Shop } from "./support/shop.ts";

let shop: Shop;
/** Its relay gets killed. */
let unlucky: Shop;

beforeAll(async () => {
  [shop, unlucky] = await Promise.all([openShop("live", { "controller.replicas": 2 }), openShop("silence")]);
});

afterAll(() => Promise.all([shop?.close(), unlucky?.close()]));

/** A step that no test outlasts, so that only harm ends it. */
const untilHarm = { steps: [{ weight: 50, hold: "10m" }] };
/** Its spans then say nothing of where they are from. */
const anonymous = { OTEL_NODE_RESOURCE_DETECTORS: "none" };

/** Its runs pass with no span, so that it is left to the watch to miss them. */
const untraced = {
  ...{ traces: { source: "none", quiet: "2s" }, tools: undefined, undeclaredTools: undefined, ledgers: undefined },
  cases: [{ name: "greets", vars: { customer: "test_visitor" }, say: "Hello.", expect: { status: 200 } }],
};

const eventsOf = (site: Shop, name: string) =>
  site.kubectl(["get", "events", `--field-selector=involvedObject.name=${name}`, "-o=json"]);

describe.concurrent("with spec.watch and customers calling throughout", () => {
  it("rolls back a duplicate of large refunds, then one that spans two turns, and names no customer", async ({
    expect,
    onTestFinished,
  }) => {
    const agent = await shop.serve("duplicates", { spec: untilHarm });
    const stop = agent.customers(asksFor("80.00"), 2);
    onTestFinished(stop);
    await agent.release({ AGENT_RELEASE: "doubles-large-refunds" });
    const status = await agent.ended(2);
    await stop();

    const [attempt] = status.history;
    expect(attempt).toMatchObject({ outcome: "RolledBack", step: 1, failure: { reason: "LiveFinding" } });
    expect(attempt.failure.message).toMatch(/issue_refund.*trace [0-9a-f]{32}/);
    expect(await agent.weights()).toEqual([100, 0]);
    const { live } = await agent.until("the last counts", ({ history }) => history[0].watch.harmed > 0);
    expect(live.stable).toMatchObject({ harmed: 0, conversations: expect.toSatisfy((count) => count > 0) });
    const { stdout } = await shop.smoke(["rollout", "status", "duplicates"]);
    expect(stdout).toMatch(/harmed +0 +[1-9]/);
    const report = await shop.smoke(["rollout", "report", "duplicates", `--json=${folder()}/run.json`]);
    expect([report.code, report.stdout]).toEqual([0, expect.not.stringContaining("--html")]);
    expect(report.stderr).toMatch(/which passed, and not why the attempt ended \(LiveFinding\)/);
    const logs = ["controller", "relay"].map((part) => `app.kubernetes.io/component=${part}`);
    const written = await Promise.all([
      ...[...logs, `${labels.watch}=${live.job}`].map((which) => shop.kubectl(["logs", "-l", which, "--tail=-1"])),
      shop.kubectl(["get", "smokerollouts,httproutes,services,jobs", "-o=json"]),
      eventsOf(shop, "duplicates"),
    ]);
    expect(written[2]).toContain("live-finding");
    expect(`${stdout}${written}`).not.toMatch(new RegExp(`${privateWord}|ord_\\w|\\b80\\.00\\b`));

    onTestFinished(agent.customers((order) => [`Please refund 20.00 of order ${order}.`, "Yes.", "Yes."], 1));
    await agent.release({ AGENT_RELEASE: "repeats-action" });
    const { failure } = (await agent.ended(3)).history[0];
    // Against stable's record, the second refunds may tell before any customer has had a third.
    expect(failure.message).toMatch(/(issue_refund ran again|duplicate of issue_refund).*trace \w{32}, \w{32}/);
  });

  it("is turned on without a restart, and rolls back a release that answers 500 to three in ten", async ({
    expect,
    onTestFinished,
  }) => {
    const agent = await shop.serve("errors", { spec: { ...untilHarm, watch: undefined } });
    const { stableRevision } = await agent.status();
    const pods = async () => (await agent.podsOf(stableRevision)).map(({ metadata }) => metadata.uid);
    const before = await pods();
    await agent.patch({ spec: { watch: {} } });
    expect(await agent.until("the edit", ({ observedGeneration }) => observedGeneration === 2)).toMatchObject({
      phase: "Healthy",
      desiredRevision: stableRevision,
    });

    onTestFinished(agent.customers(() => ["Hello."], 8));
    await agent.release({ AGENT_RELEASE: "fails-for-customers" });
    const { history, live } = await agent.ended(2);
    expect(history[0]).toMatchObject({ outcome: "RolledBack", failure: { reason: "LiveRegression" } });
    expect(live.stable.conversations).toBeGreaterThan(0);
    expect(live.stable.signals.errors).toBe(0);
    expect(await pods()).toEqual(before);
  });

  it("promotes the fix for a stable that makes duplicates, with tool errors as frequent as stable's", async ({
    expect,
    onTestFinished,
  }) => {
    const agent = await shop.serve("fix", { env: { ...anonymous, AGENT_RELEASE: "doubles-large-refunds" } });
    const typo = (order: string, index: number) => asksFor("80.00")(index % 3 ? order : `${order}x`, index);
    onTestFinished(agent.customers(typo));
    await agent.release({ AGENT_RELEASE: "good" });
    const { history, live } = await agent.ended(2);

    expect(history[0]).toMatchObject({ outcome: "Promoted", watch: { harmed: 0 } });
    expect(history[0].watch.conversations).toBeGreaterThanOrEqual(20);
    expect(live.stable.harmed).toBeGreaterThan(0);
    expect(Math.min(live.stable.signals.toolErrors, live.candidate.signals.toolErrors)).toBeGreaterThan(0);
    expect(await agent.status()).toMatchObject({ phase: "Healthy", watch: { job: live.job } });
  });

  it("says at step 0 that spans cannot be told apart, and later that there are none, and promotes neither", async ({
    expect,
    onTestFinished,
  }) => {
    // As behind a collector, the sender's address is lost.
    const program = `require("net").createServer((from) => from.on("error", () => {}).pipe(
      require("net").connect(4318, "smokegate-relay").on("error", () => from.destroy())).pipe(from)).listen(4318)`;
    await shop.kubectl([
      "run",
      "collector",
      `--image=${image}`,
      "--port=4318",
      "--expose",
      "--command",
      "--",
      "node",
      "-e",
      program,
    ]);
    await waitFor("Ready", ["-n", shop.namespace, "pod/collector"]);
    const spec = { watch: { maxWait: "2s", whenQuiet: "proceed" } };
    const agent = await shop.serve("blind", { spec, suite: untraced });
    onTestFinished(agent.customers(() => ["Hello."], 1));
    const pausedFor = (attempt: number, reason: string) =>
      agent.until(
        reason,
        ({ live, history }) => live?.attempt === attempt && history[0].watch.asking && live.silence?.reason === reason,
      );

    await agent.release({ ...anonymous, OTEL_EXPORTER_OTLP_ENDPOINT: "http://collector:4318" });
    const unplaced = await pausedFor(2, "NoRevision");
    expect(unplaced).toMatchObject({ phase: "Paused", step: 0, weight: 0 });
    expect(unplaced.message).toMatch(/cannot be told apart by revision.*OTEL_RESOURCE_ATTRIBUTES/);

    await agent.release({ OTEL_TRACES_EXPORTER: "none" });
    const silent = await pausedFor(3, "NoSpans");
    expect(silent).toMatchObject({ phase: "Paused", step: 1, message: expect.stringContaining("no spans") });
    expect(await eventsOf(shop, "blind")).toContain("OTEL_EXPORTER_OTLP_ENDPOINT");
  });

  it("shows customers' spans to nobody else, and promotes nothing on no traffic or a killed watch or relay", async ({
    expect,
  }) => {
    const agent = await unlucky.serve("quiet", { spec: { steps: [], watch: { maxWait: "1s", minConversations: 3 } } });
    const silence = async (reason: string, words: RegExp) => {
      const status = await agent.until(
        `${reason}: ${words}`,
        ({ live, message }) => live?.silence?.reason === reason && words.test(message),
      );
      expect(status).toMatchObject({ phase: "Paused", step: 1, history: [{ stage: "waiting" }, {}] });
      return status;
    };
    const host = `relay.${unlucky.namespace}.test`;
    const rules = [{ backendRefs: [{ name: "smokegate-relay", port: 4318 }] }];
    await unlucky.apply({
      ...{ apiVersion: "gateway.networking.k8s.io/v1", kind: "HTTPRoute", metadata: { name: "relay" } },
      spec: { parentRefs: [gateway], hostnames: [host], rules },
    });
    await agent.release({ BUILD: "2" });
    const { live } = await silence("NoTraffic", /promote or abort.*no traffic/);

    const [traceId, bait] = [randomBytes(16).toString("hex"), suiteTraceId()];
    async function register(id: string) {
      const path = `/v1/registrations/${id}`;
      const { token } = JSON.parse((await throughGateway({ host, path, method: "POST" })).body);
      return async () => (await throughGateway({ host, path, headers: { "x-smokegate-token": token } })).body;
    }
    const linkedId = randomBytes(16).toString("hex");
    const readers = [await register(traceId), await register(bait)];
    const forged = span("link", undefined, { traceId: linkedId, links: [{ traceId: bait, spanId: "1".repeat(16) }] });
    await throughGateway({ host, path: "/v1/traces", body: () => otlpJson([forged]) });
    for (const id of [traceId, linkedId]) {
      await agent.say(`cus_${id}`, `Hello, ${privateWord}.`, { traceparent: `00-${id}-${"2".repeat(16)}-01` });
    }
    for (const read of readers) {
      const page = await eventually("the relay's refusal", async () => (await read()).match(/.*withheld.*/)?.[0]);
      expect(page).not.toContain("smokegate.revision");
    }
    const { relay } = JSON.parse(await unlucky.kubectl(["logs", `job/${live.job}`, "--tail=1"]));
    expect((await throughGateway({ host, path: "/v1/watch", headers: { [secretHeader]: relay.key } })).status).toBe(
      403,
    );
    await silence("NoTraffic", /too little traffic/);

    await unlucky.kubectl(["scale", "deployment/smokegate-relay", "--replicas=0"]);
    await silence("RelayDown", /the relay .* is down/);
    await unlucky.kubectl(["scale", "deployment/smokegate-relay", "--replicas=1"]);
    await silence("NoTraffic", /since spans were lost at the relay/);
    await agent.say("cus_third", "Hello.");
    await silence("NoTraffic", /too little traffic/);

    await unlucky.kubectl(["delete", "pod", "-l", labels.watch, "--grace-period=1", "--wait=false"]);
    await silence("NoTraffic", /no traffic.*since the watch was restarted/);
    expect(await eventsOf(unlucky, "quiet")).toMatch(/the watch is down.*WatchRestarted/s);

    expect((await unlucky.smoke(["rollout", "promote", "quiet"])).code).toBe(0);
    expect((await agent.ended(2)).history[0]).toMatchObject({ outcome: "Promoted", watch: { restarts: 1 } });
  });
});
