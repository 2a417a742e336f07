import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { installFile } from "../../../scripts/generate/install.ts";
import { specSchema } from "../../../src/api/resource/spec.ts";
import { createMetrics } from "../../../src/controller/metrics.ts";
import { folder } from "../../support/folder.ts";
import { objectsIn, objectsOf } from "../../support/manifests.ts";

const helm = (...args: string[]) => execFileSync("helm", args, { encoding: "utf8", stdio: "pipe" });

function render(values = {}) {
  const file = `${folder({ "values.json": JSON.stringify(values) })}/values.json`;
  const objects = objectsIn(helm("template", "gate", "helm/smokegate", "-n", "home", "-f", file));
  const ofKind = (kind: string) => objects.filter((object) => object.kind === kind);
  return { objects, ofKind, controller: ofKind("Deployment")[0].spec.template.spec.containers[0] };
}

it("passes helm lint", () => {
  expect(helm("lint", "--strict", "helm/smokegate")).toContain("0 chart(s) failed");
});

it("has a plain install that is current; if not, run `npm run generate`", () => {
  expect(readFileSync(installFile.path, "utf8")).toBe(installFile.render());
});

it("grants rights in the served namespaces only, but for reading Gateways, and never to Secrets", () => {
  const { ofKind, controller } = render({ namespaces: ["shop", "1234"] });
  const roles = ofKind("Role");
  const home = roles.filter(({ metadata }) => metadata.namespace === "home");
  expect(roles.map(({ metadata }) => metadata.namespace).sort()).toEqual(["1234", "home", "shop"]);
  expect(new Set(home[0].rules.flatMap(({ resources }) => resources))).toEqual(new Set(["leases"]));
  expect(JSON.stringify(roles)).not.toMatch(/secrets|\*/);
  expect(ofKind("ClusterRole").flatMap(({ rules }) => rules)).toEqual([
    { apiGroups: ["gateway.networking.k8s.io"], resources: ["gateways"], verbs: ["get"] },
  ]);
  expect(controller.args).toEqual(expect.arrayContaining(["--namespace=shop", "--namespace=1234"]));
});

it("is cluster-wide only on request", () => {
  const { ofKind, controller } = render({ clusterWide: true });
  expect(ofKind("ClusterRoleBinding")).toMatchObject([{ roleRef: { name: ofKind("ClusterRole")[0].metadata.name } }]);
  expect(controller.args).toContain("--all-namespaces");
  expect(render({ crd: { install: false } }).ofKind("ClusterRole")).toEqual([]);
});

it("keeps a tag of digits whole, and can leave out the relay and the CRD", () => {
  const { objects, controller } = render({
    image: { tag: 20261225 },
    relay: { enabled: false },
    crd: { install: false },
  });
  expect(controller.image).toBe("smokegate:20261225");
  expect(JSON.stringify(objects)).not.toMatch(/relay|CustomResourceDefinition/);
});

it.each([
  [{ requests: { cpu: 2 } }, { cpu: 2, memory: "512Mi" }],
  [{ requests: { cpu: "1500m", memory: "1Gi" } }, { cpu: "1500m", memory: "1Gi" }],
  [{ requests: { cpu: 0.5, memory: 600_000_000 } }, { cpu: "1", memory: 600_000_000 }],
  [{ requests: { cpu: "900m", memory: "520M" } }, { cpu: "1", memory: "512Mi" }],
  [
    { requests: { cpu: "2", memory: "1Gi" }, limits: { memory: "2Gi" } },
    { cpu: "2", memory: "2Gi" },
  ],
  [{ requests: { cpu: 2 }, limits: { cpu: null } }, { memory: "512Mi" }],
  [{ requests: null }, { cpu: "1", memory: "512Mi" }],
  [{ requests: { cpu: 2 }, limits: null }, undefined],
  [null, undefined],
])("has no limit below its request, given the resources %j", (resources, limits) => {
  const pods = render({ controller: { resources }, relay: { resources } }).ofKind("Deployment");
  expect(pods.map(({ spec }) => spec.template.spec.containers[0].resources.limits)).toEqual([limits, limits]);
});

it("gives the controller each webhook's URL as a file, and starts without its Secret", () => {
  const notifications = [
    { name: "chat", urlSecret: { name: "hooks" } },
    { name: "pager", urlSecret: { name: "hooks", key: "pager" }, events: ["RolledBack", "Degraded"] },
  ];
  const { ofKind, controller } = render({ notifications });
  const [chat, pager] = controller.volumeMounts.map(({ mountPath }) => `--notify=${mountPath}/url`);
  expect(controller.args).toEqual(expect.arrayContaining([chat, `${pager}=RolledBack,Degraded`]));
  expect(ofKind("Deployment")[0].spec.template.spec.volumes.map(({ secret }) => secret)).toEqual(
    ["url", "pager"].map((key) => ({ secretName: "hooks", items: [{ key, path: "url" }], optional: true })),
  );
});

it("has alerts for the Prometheus Operator, on metrics that the controller exports", async () => {
  const [rule] = render({ monitoring: { enabled: true, labels: { release: "prometheus" } } }).ofKind("PrometheusRule");
  expect(rule.metadata.labels.release).toBe("prometheus");
  const exported = await createMetrics().registry.metrics();
  const used = rule.spec.groups[0].rules.map(({ expr }) => /smokegate_\w+/.exec(expr)[0]);
  expect(used.length).toBeGreaterThan(5);
  for (const metric of used) expect(exported).toContain(`# TYPE ${metric} `);
  expect(render().ofKind("PrometheusRule")).toEqual([]);
});

it("installs, for a host, the relay and each namespace's webhook and templates, and no controller", () => {
  const placed = (host: string, kind: string) =>
    render({ host, namespaces: ["shop", "1234"] })
      .ofKind(kind)
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)
      .sort();
  expect(placed("argo", "Deployment")).toEqual(["1234/gate-webhook", "home/gate-relay", "shop/gate-webhook"]);
  expect(placed("argo", "AnalysisTemplate")).toEqual(
    ["1234", "shop"].flatMap((namespace) => [`${namespace}/gate-background`, `${namespace}/gate-step`]),
  );
  expect(placed("flagger", "NetworkPolicy")).toEqual(["1234/gate-webhook", "shop/gate-webhook"]);
  expect([placed("flagger", "AnalysisTemplate"), placed("flagger", "CustomResourceDefinition")]).toEqual([[], []]);
});

it("has an example chart for an agent, with the sample's prompt, in which an edit to it changes the spec", () => {
  const rendered = (...flags: string[]) => objectsIn(helm("template", "agent", "examples/chart", ...flags));
  const specOf = (objects) => objects.find(({ kind }) => kind === "SmokeRollout").spec;
  expect(helm("lint", "--strict", "examples/chart")).toContain("0 chart(s) failed");
  expect(rendered().find(({ kind }) => kind === "ConfigMap").data).toEqual(
    objectsOf("manifests/sample/prompt.yaml")[0].data,
  );
  expect(specSchema.parse(specOf(rendered()))).toMatchObject({
    rollbackWindow: 1,
    smoke: { suite: { configMap: "agent-cases" } },
  });
  expect(specOf(rendered("--set", "prompt=Be brief."))).not.toEqual(specOf(rendered()));
  expect([specOf(rendered()).replicas, specOf(rendered("--set", "autoscaling.enabled=false")).replicas]).toEqual([
    undefined,
    2,
  ]);
});

it.each([
  [{ notifications: [{ name: "chat", url: "https://chat.example.com/x" }] }, "urlSecret"],
  [{ notifications: [{ name: "chat", urlSecret: { name: "a" }, events: ["rolledback"] }] }, "RolledBack"],
  [{ namespace: ["shop"] }, "namespace"],
  [{ controller: { replicas: "two" } }, "replicas"],
  [{ namespaces: ["Shop"] }, "namespaces"],
  [{ namespaces: ["shop"], clusterWide: true }, "not both"],
  [{ host: "Argo" }, "flagger"],
  [{ host: "argo", clusterWide: true }, "in place of clusterWide"],
  [{ host: "argo", relay: { enabled: false } }, "needs the relay"],
])("refuses the values %j", (values, why) => {
  expect(() => render(values)).toThrow(why);
});
