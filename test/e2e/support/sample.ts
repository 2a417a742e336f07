import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { root } from "../../support/smoke.ts";
import { gateway, image, waitFor } from "./cluster.ts";
import { startCustomers } from "./customers.ts";
import { rolloutIn } from "./rollout.ts";
import type { Site } from "./site.ts";

type Variable = { name: string; value: string };

/** The incident's timings, halved. `toolTimeout` is the refund's alone, so a busy machine times out no other call. */
export const shortTimings = { toolTimeout: "1500ms", refundLatency: "2400ms", settle: "4s", quiet: "1500ms" };
export const realTimings = { toolTimeout: "3s", refundLatency: "4.8s", settle: "10s", quiet: "6s" };

/** The objects in a file of manifests/sample/, with the image under test. */
export function sampleManifest(file: string) {
  const text = readFileSync(`${root}manifests/sample/${file}`, "utf8").replaceAll(
    /image: smokegate:\S+/g,
    `image: ${image}`,
  );
  return parseAllDocuments(text).map((document) => document.toJS());
}

export function withVariables(env: Variable[], values: Record<string, string>) {
  return [
    ...env.filter(({ name }) => !(name in values)),
    ...Object.entries(values).map(([name, value]) => ({ name, value })),
  ];
}

/** Applies manifests/sample/, as the README does. `edit` may change the SmokeRollout's spec first. */
export async function installSample(
  site: Site,
  timings = shortTimings,
  edit: (spec: ReturnType<typeof sampleManifest>[number]) => void = () => {},
) {
  const host = `support-agent.${site.namespace}.test`;
  const [payments, service] = sampleManifest("payments.yaml");
  const [manifest] = sampleManifest("rollout.yaml");
  const [ledger] = payments.spec.template.spec.containers;
  const [agent] = manifest.spec.template.spec.containers;
  ledger.env = withVariables(ledger.env, { REFUND_LATENCY: timings.refundLatency });
  agent.env = withVariables(agent.env, { REFUND_TIMEOUT: timings.toolTimeout, TOOL_TIMEOUT: "15s" });
  manifest.spec.smoke.env = withVariables(manifest.spec.smoke.env, {
    SMOKE_SETTLE: timings.settle,
    SMOKE_QUIET: timings.quiet,
  });
  Object.assign(manifest.spec.traffic.route, { parentRefs: [gateway], hostnames: [host] });
  edit(manifest.spec);

  await site.apply(...["secret.yaml", "prompt.yaml", "suite.yaml"].flatMap(sampleManifest), payments, service);
  await waitFor("Available", ["-n", site.namespace, "deployment/payments"]);
  await site.apply(manifest);

  const rollout = rolloutIn(site.namespace, "support-agent");
  const call = {
    host,
    path: "/chat",
    headers: { authorization: "Bearer sample-agent-token" },
    body: (index: number) => ({ conversation: `c${index}`, customer: `cus_${index}`, message: "Hello." }),
  };
  return {
    ...rollout,
    host,
    customers: (perSecond?: number) => startCustomers(call, perSecond),
    /** A new revision: the template as installed, with these variables added. */
    release(values: Record<string, string>) {
      const template = structuredClone(manifest.spec.template);
      template.spec.containers[0].env = withVariables(agent.env, values);
      return rollout.patch({ spec: { template } });
    },
  };
}
