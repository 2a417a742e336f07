import { readFileSync } from "node:fs";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { api, eventually, gateway, kubectl, waitFor } from "../e2e/support/cluster.ts";
import { sampleManifest, shortTimings, withVariables } from "../e2e/support/sample.ts";
import { installChart, type Site } from "../e2e/support/site.ts";
import { objectsIn } from "../support/manifests.ts";
import { root } from "../support/smoke.ts";

const name = "support-agent";
const rollout = { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", plural: "rollouts" };
const canary = { apiVersion: "flagger.app/v1beta1", kind: "Canary", plural: "canaries" };

const hosts = {
  argo: {
    ...{ example: "argo-rollouts/rollout.yaml", kind: rollout, workload: rollout },
    version: ({ currentPodHash }) => currentPodHash,
    outcome: ({ abort, phase, stableRS, currentPodHash }) =>
      abort ? "RolledBack" : phase === "Healthy" && stableRS === currentPodHash && "Promoted",
  },
  flagger: {
    ...{ example: "flagger/canary.yaml", kind: canary, workload: kinds.deployment },
    version: ({ lastAppliedSpec }) => lastAppliedSpec,
    outcome: ({ phase }) => ({ Initialized: "Promoted", Succeeded: "Promoted", Failed: "RolledBack" })[phase],
  },
};

/**
 * Installs the chart with `host`, and that host's example as a user would adapt it: in their namespace, with the sample
 * agent as their container. `edit` may change the workload's spec. It waits until the first version serves.
 */
export async function installHosted(site: Site, host: keyof typeof hosts, timings = shortTimings, edit = (_) => {}) {
  const { example, kind, workload, version, outcome } = hosts[host];
  const { namespace } = site;
  const crd = `${kind.plural}.${kind.apiVersion.split("/")[0]}`;
  if (!(await kubectl(["get", "crd", crd, "--ignore-not-found"])))
    throw new Error(`these tests need a cluster on which ${host} is installed, and it has no ${crd}`);

  const objects = objectsIn(
    readFileSync(`${root}examples/pipelines/${example}`, "utf8")
      .replace(/(?<=[.=]|namespace: )agents\b/g, namespace)
      .replace("support-agent.example.com", `${name}.${namespace}.test`)
      .replace("{ name: gateway, namespace: default }", JSON.stringify(gateway)),
  );
  const { spec } = objects.find((object) => object.kind === workload.kind);
  const pod = sampleManifest("rollout.yaml")[0].spec.template.spec;
  const [[agent], [{ env }]] = [pod.containers, spec.template.spec.containers];
  const own = withVariables(agent.env, { REFUND_TIMEOUT: timings.toolTimeout, TOOL_TIMEOUT: "15s" });
  agent.env = [...own.filter((variable) => !env.some((given) => given.name === variable.name)), ...env];
  spec.template.spec = pod;
  edit(spec);

  const [payments, service] = sampleManifest("payments.yaml");
  const [ledger] = payments.spec.template.spec.containers;
  ledger.env = withVariables(ledger.env, { REFUND_LATENCY: timings.refundLatency });
  const stringData = { PAYMENTS_URL: "http://payments", SMOKE_SETTLE: timings.settle, SMOKE_QUIET: timings.quiet };
  await site.apply(
    ...["secret.yaml", "prompt.yaml", "suite.yaml"].flatMap(sampleManifest),
    ...[payments, service, { apiVersion: "v1", kind: "Secret", metadata: { name: "smoke-env" }, stringData }],
  );
  await installChart(namespace, { host });
  await site.apply(...objects);
  await waitFor("Available", ["-n", namespace, "deployment/payments"]);

  const status = async () => (await api.get(kind, namespace, name)).status ?? {};
  const ended = (timeoutMs?: number): Promise<string> =>
    eventually(`${host} to end the release`, async () => outcome(await status()), timeoutMs);
  await ended();

  let releases = 0;
  return {
    ended,
    /** Neither host freezes a ConfigMap for its new pods, so each prompt gets its own. Waits until the release has begun. */
    async release(addedLine: string) {
      const [prompt] = sampleManifest("prompt.yaml");
      prompt.metadata.name += `-${++releases}`;
      prompt.data["prompt.txt"] += `${addedLine}\n`;
      await site.apply(prompt);
      const before = version(await status());
      const path = "/spec/template/spec/volumes/0/configMap/name";
      await api.patch(workload, namespace, name, [{ op: "replace", path, value: prompt.metadata.name }]);
      await eventually(`${host} to begin the release`, async () => {
        const now = await status();
        return version(now) !== before && !outcome(now);
      });
    },
    weight: async (): Promise<number> =>
      (await api.get(kinds.route, namespace, name)).spec.rules[0].backendRefs[1].weight,
    webhookLog: () => site.kubectl(["logs", "deployment/smokegate-webhook", "--timestamps"]),
  };
}
