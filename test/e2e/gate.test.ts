import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { runGate } from "../../src/gate/run.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { folder } from "../support/folder.ts";
import { proxiedAgent } from "../support/gate.ts";
import { samplePayments } from "../support/sample.ts";
import { root, smoke } from "../support/smoke.ts";
import { api, eventually, image } from "./support/cluster.ts";
import { openSite } from "./support/site.ts";

const suite = `${root}manifests/gate`;
const release = "retry-prompt";
const waits = { SMOKE_QUIET: "1s", SMOKE_SETTLE: "500ms" };

async function gateHere(paymentsUrl: string, options: Partial<Parameters<typeof runGate>[0]>) {
  const agent = await proxiedAgent(paymentsUrl, { release });
  Object.assign(agent.env, waits);
  return runGate({ ...(await agent.prepare(suite)), ...options }).finally(agent.close);
}

test("the Indexed Job's shards merge into the figures of one run, though one of them fails", async () => {
  const cassettes = folder();
  const payments = await samplePayments("4.8s");
  await gateHere(payments.url, { wire: { kind: "record", folder: cassettes }, repeats: 1 }).finally(payments.close);

  const job = parse(readFileSync(`${suite}/job.yaml`, "utf8"));
  const { initContainers, containers } = job.spec.template.spec;
  for (const container of [...initContainers, ...containers]) container.image = image;
  initContainers[0].env.find(({ name }: { name: string }) => name === "AGENT_RELEASE").value = release;
  containers[0].env.push(...Object.entries(waits).map(([name, value]) => ({ name, value })));
  const site = await openSite("gate", { chart: false, restricted: true });
  onTestFinished(site.close);
  await site.apply((await smoke(["pack", suite, "--name", "gate-suite"])).stdout);
  await site.kubectl(["create", "configmap", "gate-cassettes", `--from-file=${cassettes}`]);
  await site.apply(job);

  const whole = await gateHere(payments.url, { wire: { kind: "replay", folder: cassettes, faultRate: 0, seed: 1 } });
  const status = await eventually("both shards to end", async () => {
    const { status } = (await api.get<{ status: Record<string, unknown> }>(kinds.job, site.namespace, "gate"))!;
    return Number(status.succeeded ?? 0) + Number(status.failed ?? 0) === 2 && status;
  });
  const reports = folder();
  const pods = (await site.kubectl(["get", "pods", "-l", "job-name=gate", "-o", "name"])).trim().split("\n");
  const files = pods.map((_, index) => join(reports, `${index}.json`));
  for (const [index, pod] of pods.entries())
    writeFileSync(files[index]!, await site.kubectl(["logs", pod, "-c", "smoke"]));
  const merged = await smoke(["gate", "--merge", ...files, "--format", "json"]);

  expect(merged, await site.kubectl(["describe", "pods"])).toMatchObject({ code: 1, stderr: "" });
  expect(status).toMatchObject({ failedIndexes: "0", completedIndexes: "1" });
  expect(whole.metrics).toMatchObject({ runs: 9, duplicateWrites: 3, taskSuccess: 6 / 9 });
  // Times are measured, and token counts follow the text of random ids.
  const measured = {
    p95Latency: expect.any(Number),
    costPerConversation: expect.closeTo(whole.metrics.costPerConversation!, 3),
  };
  expect(JSON.parse(merged.stdout).metrics).toEqual({ ...whole.metrics, ...measured });
});
