import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { eventually } from "./support/cluster.ts";
import { conditionOf } from "./support/rollout.ts";
import { installSample, sampleManifest, shortTimings } from "./support/sample.ts";
import { openSite } from "./support/site.ts";

let site;
let agent;
let customers;

const watch = () => site.smoke(["rollout", "status", "support-agent", "--watch", "--timeout", "5m"]);
const verdicts = (attempt) => attempt.runs.map(({ step, verdict }) => [step, verdict]);

beforeAll(async () => {
  site = await openSite("release", { restricted: true, values: { "controller.replicas": 2 } });
  agent = await installSample(site, shortTimings, (spec) => {
    spec.debounce = "1s";
    spec.traffic.drain = "5s";
    spec.smoke.excludeTags = ["refusals"];
  });
  expect(await agent.ended(1)).toMatchObject({ phase: "Healthy", message: "" });
  customers = await agent.customers(25);
});

afterAll(async () => {
  await customers?.stop();
  await site?.close();
});

describe("the sample system, with customers calling through the gateway", () => {
  it("takes a good revision through 5, 25 and 100 percent, and promotes it", async () => {
    const before = (await agent.status()).stableRevision;
    await agent.release({ BUILD: "2" });
    const watching = watch();
    const seen = new Set();
    await eventually("the attempt to end", async () => {
      seen.add((await agent.weights())[1]);
      const [latest] = (await agent.status()).history;
      return latest.number === 2 && latest.stage === "done";
    });

    const status = await agent.status();
    expect(status).toMatchObject({ phase: "Healthy", candidateRevision: "", weight: 0 });
    expect(status.message).toMatch(new RegExp(`^baking until .* brings ${before} back$`));
    expect((await watching).code).toBe(0);
    expect([...seen]).toEqual([0, 5, 25, 100]);
    expect(verdicts(status.history[0])).toEqual([0, 1, 2, 3].map((step) => [step, "passed"]));
    expect(await agent.weights()).toEqual([100, 0]);
    await eventually("the old revision to go", async () => (await agent.replicasOf(before)) === 0);
    expect(await customers.next()).toEqual([status.stableRevision]);
    expect(customers.failures()).toEqual([]);
  });

  it("stops the one-line prompt edit before any customer reaches it, and blames the version", async () => {
    const { stableRevision } = await agent.status();
    await site.apply(...sampleManifest("bad/prompt.yaml"));
    const { code, stdout } = await watch();
    const status = await agent.until("a diagnosis", ({ history }) => history[0].diagnosis);

    expect(code).toBe(1);
    expect(stdout).toContain("refund");
    expect(status).toMatchObject({ phase: "RolledBack", stableRevision, weight: 0 });
    expect(status.message).toMatch(/step 0.* failed \((ledger|side-effects|policy|tools)\)/);
    expect(verdicts(status.history[0])).toEqual([[0, "failed"]]);
    expect(status.history[0].diagnosis.fault).toBe("version");
    expect(conditionOf(status, "Stalled").status).toBe("True");
    expect(customers.servedBy(status.history[0].revision)).toBe(0);
    expect(customers.failures()).toEqual([]);
  });

  it("rolls back, by itself, a revision that goes wrong only once it has traffic", async () => {
    const { stableRevision } = await agent.status();
    await agent.patch({ spec: { smoke: { diagnose: false } } });
    await agent.release({ AGENT_RELEASE: "fails-under-traffic" });
    await site.apply(...sampleManifest("prompt.yaml"));
    const { code } = await watch();

    const status = await agent.status();
    const [attempt] = status.history;
    expect(code).toBe(1);
    expect(status).toMatchObject({ phase: "RolledBack", stableRevision });
    expect(attempt.failure.reason).toBe("CaseFailed");
    expect(attempt.step).toBeGreaterThan(0);
    expect(customers.servedBy(attempt.revision)).toBeGreaterThan(0);
    expect(await agent.weights()).toEqual([100, 0]);
    await eventually("the candidate to go", async () => (await agent.replicasOf(attempt.revision)) === 0);
    expect(await customers.next(100)).toEqual([stableRevision]);
    expect(customers.failures()).toEqual([]);
  });
});
