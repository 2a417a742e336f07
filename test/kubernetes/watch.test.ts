import { expect, it } from "vitest";
import { watchSchema } from "../../src/api/resource/watch.ts";
import { watchJobFor } from "../../src/kubernetes/manifests/job.ts";
import { removeResourceAttributes } from "../../src/kubernetes/manifests/resource-attributes.ts";
import { deploymentFor } from "../../src/kubernetes/manifests/revision.ts";
import { watchedPods } from "../../src/kubernetes/observe/watch.ts";
import { firstWorld } from "../rollout/simulation/world.ts";

const name = "OTEL_RESOURCE_ATTRIBUTES";
const ours = "smokegate.rollout=test/agent,smokegate.revision=abc";
const { rollout } = firstWorld("watched");

function deployed(container: object, owner = rollout) {
  const template = { spec: { containers: [container] } };
  const action = { type: "create-revision" as const, revision: "abc", replicas: 1, template, configMaps: {} };
  const [made] = (deploymentFor(owner, action).spec as never as { template: typeof template }).template.spec.containers;
  const { env, envFrom } = made as { env: { name: string }[]; envFrom?: object[] };
  return { env: env.slice(1), envFrom };
}

const fromSecret = { name, valueFrom: { secretKeyRef: { name: "otel", key: "attributes" } } };
const inherited = { name, value: `$(${name}),${ours}` };
const secretRef = { secretRef: { name: "otel" } };
const defaults = { configMapRef: { name: "agent-abc-smokegate-watch", optional: true } };

it.each([
  [{ env: [] }, { env: [{ name, value: ours }] }],
  [{ env: [{ name, value: "team=a" }] }, { env: [{ name, value: `team=a,${ours}` }] }],
  [{ env: [fromSecret] }, { env: [fromSecret, inherited] }],
  [
    { env: [], envFrom: [secretRef] },
    { env: [inherited], envFrom: [defaults, secretRef] },
  ],
])("adds to the resource attributes of %j only under a watch, and can take that back", (container, expected) => {
  const made = deployed(container);
  expect(made).toEqual(expected);
  removeResourceAttributes(made);
  expect(made).toEqual(container);
  expect(deployed(container, firstWorld("canary").rollout)).toEqual(container);
});

it("gives the watch a metric's token by reference, and no deadline", () => {
  const prometheus = { url: "http://prometheus", query: "up", tokenSecret: { name: "monitoring" } };
  const { metrics } = watchSchema.parse({ metrics: [{ name: "up", prometheus, min: 1 }] });
  const watchSpec = { candidate: "b", stable: "a", suite: "s", metrics, stableToo: [], fingerprint: "f" };
  const { spec } = JSON.parse(
    JSON.stringify(watchJobFor(rollout, "w", watchSpec, { image: "smoke", pullSecrets: [] })),
  );
  const [{ env }] = spec.template.spec.containers;
  const secretKeyRef = { name: "monitoring", key: "token", optional: true };
  expect(env).toContainEqual({ name: "SMOKE_METRIC_TOKEN_0", valueFrom: { secretKeyRef } });
  expect(spec.activeDeadlineSeconds).toBeUndefined();
});

it("names no address that a pod shares with its node or has given up", () => {
  const pod = (owner: string, hostNetwork: boolean, phase: string) => ({
    metadata: { name: owner, labels: { "smokegate.dev/rollout": owner, "smokegate.dev/revision": "abc" } },
    spec: { hostNetwork },
    status: { phase, podIPs: [{ ip: "10.0.0.1" }] },
  });
  const pods = [
    pod("agent", false, "Running"),
    pod("agent", true, "Running"),
    pod("agent", false, "Failed"),
    pod("other", false, "Running"),
  ];
  expect(watchedPods(rollout, pods as never).pods.map(({ addresses }) => addresses)).toEqual([["10.0.0.1"], [], []]);
});
