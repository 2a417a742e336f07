import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { specSchema } from "../../src/api/resource/spec.ts";
import { kinds, pathOf } from "../../src/kubernetes/kinds.ts";
import { objectsIn, objectsOf } from "../support/manifests.ts";
import { root } from "../support/smoke.ts";
import { api, helm, image, kubectl } from "./support/cluster.ts";
import { servedLight } from "./support/light.ts";
import { openSite } from "./support/site.ts";

const crd = "crd/smokerollouts.smokegate.dev";
let site;

beforeAll(async () => {
  site = await openSite("install", { chart: false, restricted: true });
  const plain = objectsIn(readFileSync(`${root}manifests/install.yaml`, "utf8").replaceAll("smokegate:0.1.0", image));
  // The cluster has the CRD already, and other tests depend on it.
  await site.apply(...plain.filter(({ kind }) => kind !== "CustomResourceDefinition"));
});
afterAll(() => site?.close());

const least = { template: { spec: { containers: [{ name: "a", image: "a" }] } }, smoke: { suite: { configMap: "a" } } };

function tryRollout(spec: object, name = "agent") {
  const body = { ...kinds.rollout, plural: undefined, metadata: { name }, spec: { ...least, ...spec } };
  const query = { dryRun: "All", fieldValidation: "Strict" };
  return api.call("POST", pathOf(kinds.rollout, site.namespace), { body, query });
}

async function may(account: string, verb: string, resource: string, namespace: string, group = "") {
  const spec = { user: `system:serviceaccount:${account}`, resourceAttributes: { verb, resource, namespace, group } };
  const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
  return (await api.call("POST", path, { body: { spec } })).status.allowed;
}

describe.concurrent("installing", () => {
  it("serves a rollout from the plain install, with every pod and Job at the restricted level", async () => {
    await site.kubectl(["wait", "--for=condition=Available", "deployments", "--all", "--timeout=150s"]);
    const light = await servedLight(site, "agent", { blueGreen: true });
    expect(await light.jobs()).toHaveLength(1);
    expect(await site.kubectl(["get", "sro"])).toMatch(/PHASE +STABLE.*\nagent +Healthy +[0-9a-f]{8}/);
    expect(await site.kubectl(["get", "deployment/smokegate-controller", "-o=jsonpath={.status.readyReplicas}"])).toBe(
      "2",
    );
    await expect(site.kubectl(["run", "root", "--image", image, "--dry-run=server"])).rejects.toThrow("restricted");
  });

  it("lets the controller read no Secret, and nothing outside its namespace", async () => {
    const account = `${site.namespace}:smokegate-controller`;
    expect(await may(account, "get", "configmaps", site.namespace)).toBe(true);
    for (const verb of ["get", "list", "watch"])
      expect(await may(account, verb, "secrets", site.namespace)).toBe(false);
    expect(await may(account, "get", "configmaps", "default")).toBe(false);
  });

  it("upgrades the CRD with the release that owns it, and keeps it when that is uninstalled", async () => {
    const { namespace, close } = await openSite("chart", { chart: false, restricted: true });
    const owner = [`meta.helm.sh/release-namespace=${namespace}`, "meta.helm.sh/release-name=first"];
    const values = `controller.replicas=0,relay.enabled=false,namespaces={${site.namespace}}`;
    const chart = [`${root}helm/smokegate`, "-n", namespace, "--set", values];
    try {
      // As if this release had created the CRD.
      await kubectl(["annotate", "--overwrite", crd, ...owner]);
      await kubectl(["label", "--overwrite", crd, "app.kubernetes.io/managed-by=Helm"]);
      await helm(["install", "first", ...chart]);
      await kubectl(["annotate", crd, "smokegate.dev/schema-"]);
      expect(await helm(["install", "second", ...chart])).toContain("CRD differs from this chart's");
      await helm(["upgrade", "first", ...chart]);
      expect(await helm(["upgrade", "second", ...chart])).not.toContain("differs");

      const creates = (where: string) => may(`${namespace}:first-controller`, "create", "jobs", where, "batch");
      expect([await creates(site.namespace), await creates(namespace)]).toEqual([true, false]);
      await helm(["uninstall", "first", "second", "-n", namespace]);
      expect(JSON.parse(await kubectl(["get", crd, "-o=json"])).metadata.deletionTimestamp).toBeUndefined();
    } finally {
      await kubectl(["annotate", crd, "meta.helm.sh/release-namespace-", "meta.helm.sh/release-name-"]);
      await close();
    }
  });

  it("fills in the same defaults as the schema", async () => {
    expect((await tryRollout({}, "defaults")).spec).toEqual(specSchema.parse(least));
  });

  const traffic = { httpRoute: "agent" };
  it.each([
    [{ steps: [{ weight: 5 }] }, "spec.steps: Invalid value: a weight below 100 needs spec.traffic.httpRoute"],
    [{ traffic, steps: [{ weight: 25 }, { weight: 5 }] }, "weights must not fall"],
    [{ traffic, steps: [{ weight: 101 }] }, "spec.steps[0].weight"],
    [{ traffic, steps: [{ weight: 5, hold: "2" }] }, "spec.steps[0].hold"],
    [{ traffic, steps: [{ weight: 5, aproval: true }] }, 'unknown field "spec.steps[0].aproval"'],
    [{ replicas: -1 }, "spec.replicas"],
    [{ service: { targetPort: 70_000 } }, "spec.service.targetPort"],
    [{ smoke: {} }, "spec.smoke.suite"],
    [{ template: { spec: { containers: [] } } }, "spec.template.spec.containers"],
  ])("has the API server refuse %j", async (spec, why) => {
    const refusal = await tryRollout(spec).catch(({ message }) => message.replace('"object": ', ""));
    expect(refusal).toContain(why);
  });

  it.each(["a.b", "1st", "a".repeat(46)])("has the API server refuse the name %s", async (name) => {
    await expect(tryRollout({}, name)).rejects.toThrow("metadata.name");
  });

  it("has the API server accept every manifest that the docs show", async () => {
    const blocks = globSync(["README.md", "docs/*.md"], { cwd: root, absolute: true })
      .flatMap((page) => [...readFileSync(page, "utf8").matchAll(/^( *)```yaml\n(.*?)^\1```/gms)])
      .map(([, indent, text]) => text.replace(new RegExp(`^${indent}`, "gm"), ""))
      .filter((text) => /^apiVersion:/m.test(text));
    const files = globSync("manifests/sample/*.yaml", { cwd: root });
    const objects = [...blocks.flatMap(objectsIn), ...files.flatMap(objectsOf)];
    expect(blocks.length).toBeGreaterThan(0);
    const items = objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace: undefined } }));
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    const answer = await site.kubectl(["create", "--dry-run=server", "--validate=strict", "-f", "-"], list);
    expect(answer.match(/server dry run/g)).toHaveLength(objects.length);
  });
});
