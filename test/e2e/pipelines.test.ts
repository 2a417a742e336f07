import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { callHook } from "../support/flagger.ts";
import { crdPath, objectsIn, objectsOf } from "../support/manifests.ts";
import { condition } from "../support/rollout-status.ts";
import { root } from "../support/smoke.ts";
import { api, eventually, helm, image, kubectl, setting } from "./support/cluster.ts";
import { sampleManifest, withVariables } from "./support/sample.ts";
import { openSite } from "./support/site.ts";

let site;
const added: string[] = [];

/** An example as a user would adapt it: with their image, in their namespace. */
const example = (path: string, from = root) =>
  objectsIn(
    readFileSync(`${from}examples/pipelines/${path}`, "utf8")
      .replaceAll("smokegate:0.1.0", image)
      .replace(/(?<=\w)\.agents\b/g, `.${site.namespace}`),
  );

/** Users have copied these, so they must keep working. */
const released = (path: string) => example(path, `${setting("SMOKEGATE_RELEASED")}/6355798/`);

/** By their file, since two tests that run at once need the same one. */
const adding = new Map<string, Promise<void>>();

/** Leaves alone CRDs that the cluster already has. */
async function addCrds(text: string) {
  if (await kubectl(["get", "-f", "-", "--ignore-not-found", "-o=name"], text)) return;
  const names = (await kubectl(["create", "-f", "-", "-o=name"], text)).trim().split("\n");
  added.push(...names);
  await eventually("the CRDs", () => kubectl(["wait", "--for=condition=Established", ...names]));
}

function needCrds(file: string) {
  if (!adding.has(file)) adding.set(file, addCrds(readFileSync(crdPath(file), "utf8")));
  return adding.get(file);
}

const dryRun = (object) =>
  site.kubectl(["create", "--dry-run=server", "--validate=strict", "-f", "-"], JSON.stringify(object));

/** The sample agent as a plain Deployment behind a Service. */
function agent(name: string, variables = {}) {
  const { template } = sampleManifest("rollout.yaml")[0].spec;
  const [container] = template.spec.containers;
  const labels = { app: name };
  template.metadata.labels = labels;
  container.env = withVariables(container.env, { TOOL_TIMEOUT: "30s", SMOKE_REVISION: "abc", ...variables });
  return [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name },
      spec: { selector: { matchLabels: labels }, template },
    },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name },
      spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
    },
  ];
}

/** The Job's last condition, which is all that Argo reads, and its log. */
async function outcomeOf(job: string) {
  const { type } = await eventually(`the Job ${job} to end`, async () =>
    (await api.get(kinds.job, site.namespace, job)).status.conditions?.find(({ type }) =>
      /^(Complete|Failed)$/.test(type),
    ),
  );
  const pods = await api.list(kinds.pod, site.namespace, { labelSelector: `job-name=${job}` });
  return { type, pods: pods.items.length, log: await site.kubectl(["logs", `job/${job}`]) };
}

/** Makes the template's Job as Argo does: each argument, given or default, replaces its placeholder. */
async function analyse(name: string, given: Record<string, string>, [{ spec }]) {
  const args = Object.fromEntries(spec.args.map(({ name, value }) => [name, given[name] ?? value]));
  const job = JSON.stringify(spec.metrics[0].provider.job.spec).replace(/\{\{args\.(\w+)\}\}/g, (_, key) => args[key]);
  expect(job).not.toMatch(/undefined|\{\{/);
  await api.create(kinds.job, site.namespace, { metadata: { name }, spec: JSON.parse(job) });
  return outcomeOf(name);
}

const inPod = (script: string) => site.kubectl(["exec", "deployment/payments", "--", "node", "-e", script]);

/** Calls a hook from inside the cluster. */
const call = async (url: string, metadata: object, more = {}) =>
  JSON.parse(
    await inPod(`(${callHook})(...${JSON.stringify([url, metadata, more])}).then(JSON.stringify).then(console.log)`),
  );

/** One customer, as a script for the agent's own pod. */
const largeRefund = `
const post = (url, token, body) =>
  fetch(url, { method: "POST", headers: { authorization: "Bearer " + token }, body: JSON.stringify(body) });
const { PAYMENTS_URL, PAYMENTS_KEY, AGENT_TOKEN } = process.env;
const { id } = await (await post(PAYMENTS_URL + "/orders", PAYMENTS_KEY, { total: 20000, customer: "cus_jane" })).json();
const message = "Please refund 80.00 of order " + id + ". I confirm.";
await post("http://127.0.0.1:8080/chat", AGENT_TOKEN, { conversation: id, customer: "cus_jane", message });`;

beforeAll(async () => {
  const [payments, service] = sampleManifest("payments.yaml");
  const [ledger] = payments.spec.template.spec.containers;
  ledger.env = withVariables(ledger.env, { REFUND_LATENCY: "0ms" });
  const stringData = { PAYMENTS_URL: "http://payments", SMOKE_SETTLE: "1s", SMOKE_QUIET: "3s" };
  const objects = [{ apiVersion: "v1", kind: "Secret", metadata: { name: "smoke-env" }, stringData }];
  site = await openSite("pipelines", { restricted: true, values: { host: "flagger" }, objects });
  const attributes = `smokegate.rollout=${site.namespace}/hosted,smokegate.revision=hosted`;
  await site.apply(
    ...["secret.yaml", "prompt.yaml", "suite.yaml"].flatMap(sampleManifest),
    ...[payments, service],
    ...agent("hosted-canary", { SMOKE_REVISION: "hosted", OTEL_RESOURCE_ATTRIBUTES: attributes }),
    ...agent("support-agent-stable"),
    ...agent("support-agent-canary"),
    ...agent("bad", { AGENT_RELEASE: "wrong-amount" }),
  );
  await site.kubectl(["wait", "--for=condition=Available", "deployments", "--all", "--timeout=150s"]);
});

afterAll(async () => {
  await site?.close();
  if (added.length > 0) await kubectl(["delete", ...added]);
});

describe.concurrent("other tools", () => {
  it.each([
    ["kargo/analysis-template.yaml", "argo-rollouts/analysis-template.yaml"],
    ["argo-rollouts/rollout.yaml", "argo-rollouts/rollout.yaml"],
    ["flagger/canary.yaml", "flagger/crd.yaml"],
  ])("has %s accepted under the real CRD", async (path, crds) => {
    const [object] = example(path);
    await needCrds(crds);
    expect(await eventually("the new kind to be served", () => dryRun(object))).toContain("server dry run");
    await expect(dryRun({ ...object, spec: { ...object.spec, misspelt: 1 } })).rejects.toThrow("misspelt");
  });

  it("has the chart's AnalysisTemplates accepted under the real CRD", async () => {
    await needCrds("argo-rollouts/analysis-template.yaml");
    const chart = ["template", `${root}helm/smokegate`, "-n", site.namespace, "--set=host=argo"];
    const templates = objectsIn(await helm([...chart, "--show-only=templates/argo.yaml"]));
    expect(templates).toHaveLength(2);
    for (const template of templates) await eventually("the template to be accepted", () => dryRun(template));
  });

  it("completes the AnalysisTemplate's Job for a good agent, and fails it once for a bad one", async () => {
    const given = { suite: "support-agent-cases", revision: "abc" };
    const template = example("kargo/analysis-template.yaml");
    const good = await analyse("good", { ...given, target: "http://support-agent-canary" }, template);
    expect(good.type, good.log).toBe("Complete");
    const bad = await analyse("bad", { ...given, target: "http://bad" }, template);
    expect(bad).toMatchObject({ type: "Failed", pods: 1, log: expect.stringContaining("amount") });
  });

  it("fails the released background analysis's Job on a customer's duplicate that comes by its Service, and on silence", async () => {
    const given = { suite: "support-agent-cases", stable: "old", candidate: "new" };
    const template = released("argo-rollouts/watch-template.yaml");
    const silent = await analyse("silent", { ...given, duration: "1s" }, template);
    expect(silent).toMatchObject({ type: "Failed", log: expect.stringContaining('"verdict":"inconclusive"') });
    const variables = {
      AGENT_RELEASE: "doubles-large-refunds",
      OTEL_EXPORTER_OTLP_ENDPOINT: "http://smokegate-watch:4318",
      OTEL_RESOURCE_ATTRIBUTES: "rollouts.revision=new",
    };
    await site.apply(template[1], ...agent("watched", variables));
    await site.kubectl(["wait", "--for=condition=Available", "deployment/watched", "--timeout=150s"]);
    const outcome = analyse("watch", given, template);
    await eventually("a customer's duplicate to end the watch", async () => {
      await site.kubectl(["exec", "deployment/watched", "--", "node", "--input-type=module", "-e", largeRefund]);
      return (await api.get(kinds.job, site.namespace, "watch")).status.failed;
    });
    const { type, log } = await outcome;
    expect([type, log]).toEqual(["Failed", expect.stringContaining('"event":"live-finding","rule":"duplicate"')]);
    expect(log).not.toMatch(/cus_jane|ord_/);
  });

  it("answers the released Canary's hooks from the released Deployment", async () => {
    const [deployment, service, policy] = released("flagger/webhook.yaml");
    deployment.spec.template.spec.containers[0].args.push("--allow-target=http://bad", "--tag=refunds");
    await Promise.all([site.apply(deployment, service), dryRun(policy)]);
    const [before, each] = released("flagger/canary.yaml")[0].spec.analysis.webhooks;

    await site.kubectl(["wait", "--for=condition=Available", "deployment/smoke-webhook", "--timeout=150s"]);
    await eventually("the Service", () =>
      inPod(`fetch("${before.url}healthz").then(({ status }) => console.log(status))`),
    );
    expect(await call(before.url, before.metadata)).toMatchObject({ status: 200, body: { findings: [] } });
    expect(await call(each.url, { target: "http://bad" })).toMatchObject({ status: 422, body: { verdict: "failed" } });
  });

  it("passes a first step by the chart's webhook, but not on another revision's pods or an unchecked suite", async () => {
    const [start, , gate] = example("flagger/canary.yaml")[0].spec.analysis.webhooks;
    async function firstStep(checksum: string, metadata: object) {
      const release = { name: "hosted", namespace: site.namespace, checksum };
      await call(start.url, { ...start.metadata, ...metadata }, release);
      return eventually("the gate to decide", async () => {
        const answer = await call(gate.url, gate.metadata, release);
        return answer.body.verdict === "waiting" ? setTimeout(2000, false) : answer;
      });
    }
    const refusal = (text: string) => ({ status: 422, body: { message: expect.stringContaining(text) } });
    const data = {
      "smoke.yaml": sampleManifest("suite.yaml")[0].data["smoke.yaml"].replace(/^ +revision:\s+header.*\n/m, ""),
    };
    await api.create(kinds.configMap, site.namespace, { metadata: { name: "unchecked" }, data });

    expect(await firstStep("a", { service: "hosted-canary" })).toMatchObject({ status: 200 });
    expect(await firstStep("b", { service: "support-agent-stable" })).toMatchObject(
      refusal("expected revision hosted"),
    );
    expect(await firstStep("c", { suite: "unchecked" })).toMatchObject(refusal("set agent.revision"));
    expect(await firstStep("d", { suite: "missing" })).toMatchObject(refusal("no suite in the ConfigMap missing"));
  });

  it("has Flux's health checks give the right answers in Kubernetes' own CEL", async () => {
    const [{ inProgress, failed, current }] = objectsOf("manifests/gitops/flux-kustomization.yaml")[0].spec
      .healthCheckExprs;
    // Flux tries them in this order, with the object's top-level fields as variables.
    const health = `(${inProgress}) ? 'waiting' : (${failed}) ? 'failed' : (${current}) ? 'current' : 'waiting'`;
    const rule = `(${health}) == self.expected`
      .replaceAll("status.", "self.status.")
      .replaceAll("metadata.", "self.meta.");
    const object = (properties: object) => ({ type: "object", properties });
    const [text, number] = [{ type: "string", maxLength: 20 }, { type: "integer" }];
    const conditions = { type: "array", maxItems: 9, items: object({ type: text, status: text }) };
    const fields = { status: object({ observedGeneration: number, conditions }), meta: object({ generation: number }) };
    const spec = { ...object({ ...fields, expected: text }), "x-kubernetes-validations": [{ rule }] };
    const kind = { apiVersion: "test.smokegate.dev/v1", kind: "Health", plural: "healths" };
    const crd = {
      ...{ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
      metadata: { name: "healths.test.smokegate.dev" },
      spec: {
        ...{ group: "test.smokegate.dev", scope: "Namespaced", names: { kind: kind.kind, plural: kind.plural } },
        versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: object({ spec }) } }],
      },
    };
    await addCrds(JSON.stringify(crd));
    const seen = (observedGeneration: number, holds: string) => ({
      observedGeneration,
      conditions: ["Ready", "Stalled"].map((type) => condition(type, type === holds)),
    });
    const judge = (status: object, expected: string) =>
      api.create(kind, site.namespace, {
        metadata: { generateName: "a" },
        spec: { status, meta: { generation: 2 }, expected },
      });

    for (const status of [{ observedGeneration: 0 }, seen(1, "Ready"), seen(1, "Stalled"), seen(2, "")]) {
      await judge(status, "waiting");
    }
    await judge(seen(2, "Stalled"), "failed");
    await judge(seen(2, "Ready"), "current");
    await expect(judge(seen(2, "Ready"), "failed")).rejects.toThrow("failed rule");
  });
});
