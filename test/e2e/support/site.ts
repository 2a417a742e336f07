import { randomBytes } from "node:crypto";
import { root, smoke, startSmoke } from "../../support/smoke.ts";
import { api, eventually, helm, image, kubectl, waitFor } from "./cluster.ts";

interface SiteOptions {
  /** `false` installs no chart, for a test that runs its controllers as local processes. */
  chart?: boolean;
  /** For `helm --set`. One controller replica is the default here. */
  values?: Record<string, string | number | boolean>;
  /** Applied before the chart is installed. */
  objects?: object[];
  /** Enforces the `restricted` Pod Security level. */
  restricted?: boolean;
}

export type Site = Awaited<ReturnType<typeof openSite>>;

let crd: Promise<unknown> | undefined;

export function installCrd() {
  const file = `${root}helm/smokegate/files/crd.yaml`;
  crd ??= kubectl(["apply", "--server-side", "--force-conflicts", "-f", file]).then(() =>
    waitFor("Established", ["crd/smokerollouts.smokegate.dev"]),
  );
  return crd;
}

/** A fresh namespace with the chart installed in it as the release `smokegate`. Close it when done. */
export async function openSite(label: string, { chart = true, values, objects, restricted }: SiteOptions = {}) {
  const namespace = `e2e-${label}-${randomBytes(2).toString("hex")}`;
  const labels = restricted ? { "pod-security.kubernetes.io/enforce": "restricted" } : {};
  await installCrd();
  await api.call("POST", "/api/v1/namespaces", { body: { metadata: { name: namespace, labels } } });
  const inside = (args: string[], input?: string) => kubectl(["-n", namespace, ...args], input);
  const site = {
    namespace,
    kubectl: inside,
    /** Applies objects, or YAML text. */
    apply: (...objects: (object | string)[]) =>
      inside(
        ["apply", "-f", "-"],
        objects
          .map((each) => (typeof each === "string" ? each : JSON.stringify(each)))
          .join("\n---\n")
          .replace(/^/, "---\n"),
      ),
    /** `smoke ARGS -n NAMESPACE`, to its end or in the background. */
    smoke: (args: string[]) => smoke([...args, "-n", namespace]),
    startSmoke: (args: string[]) => startSmoke([...args, "-n", namespace]),
    controllerLog: () => inside(["logs", "-l", "app.kubernetes.io/component=controller", "--tail=-1"]),
    async close() {
      // The pods go first, since a namespace takes its time and they would slow the next test.
      await inside(["delete", "smokerollouts,deployments", "--all", "--wait=false"]);
      await api.call("DELETE", `/api/v1/namespaces/${namespace}`);
    },
  };
  try {
    await eventually("the default account", () =>
      api.call("GET", `/api/v1/namespaces/${namespace}/serviceaccounts/default`),
    );
    if (objects) await site.apply(...objects);
    if (chart) await installChart(namespace, values);
  } catch (error) {
    await site.close();
    throw error;
  }
  return site;
}

/** Installs or upgrades it: by default from this checkout, and otherwise from a release's folder and image. */
export async function installChart(namespace: string, values?: SiteOptions["values"], from = { root, image }) {
  const at = from.image.lastIndexOf(":");
  const all = Object.entries({ "crd.install": false, "controller.replicas": 1, ...values });
  await helm([
    ...["upgrade", "--install", "smokegate", `${from.root}helm/smokegate`, "-n", namespace],
    ...["--set-string", `image.repository=${from.image.slice(0, at)},image.tag=${from.image.slice(at + 1)}`],
    ...all.flatMap(([key, value]) => ["--set", `${key}=${value}`]),
  ]);
  await waitFor("Available", ["-n", namespace, "deployments", "--all"]);
}
