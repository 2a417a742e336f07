import { jobVariables } from "../../api/job.ts";
import { formerStable } from "../../api/resource/interventions.ts";
import { labels, names } from "../../api/resource/names.ts";
import { configMapReferences, versionedConfigMaps } from "../../api/resource/revision.ts";
import type { RolloutReading } from "../../api/resource/rollout.ts";
import { UsageError } from "../../base/errors.ts";
import { differencesBetween, type RevisionContents, type RevisionDiff } from "../../rollout/status/diff.ts";
import { kinds } from "../kinds.ts";
import { removeResourceAttributes, serviceNameAnnotation } from "../manifests/resource-attributes.ts";
import type { Deployment } from "../objects.ts";
import type { Rollouts } from "./rollouts.ts";

/** By default from stable to the newest revision or, when that is stable, from the one that it replaced. */
export async function diffRevisions(rollouts: Rollouts, name: string, a?: string, b?: string): Promise<RevisionDiff> {
  const reading = await rollouts.requireLive(name);
  const { status } = reading.rollout;
  const to = b ?? reading.revision ?? status.history[0]?.revision;
  const earlier = to === status.stableRevision ? formerStable(status)[0]?.revision : undefined;
  const from = a ?? earlier ?? status.stableRevision;
  if (!to || !from) throw new UsageError(`${name} has no stable revision to compare with yet`);
  const [before, after] = await Promise.all([contentsOf(rollouts, reading, from), contentsOf(rollouts, reading, to)]);
  return { from, to, differences: differencesBetween(before, after) };
}

async function contentsOf(rollouts: Rollouts, reading: RolloutReading, revision: string): Promise<RevisionContents> {
  const { metadata, spec, status } = reading.rollout;
  const own = names.revision(metadata.name, revision);
  const deployment = await rollouts.api.get<Deployment>(kinds.deployment, metadata.namespace, own);
  if (deployment?.metadata.labels?.[labels.revision] === revision) return thaw(rollouts, deployment, `${own}-`);
  if (revision === reading.revision) {
    return { template: spec.template, configMaps: await rollouts.configMaps(versionedConfigMaps(spec)) };
  }
  const known = new Set([
    status.stableRevision,
    ...[...status.history, ...formerStable(status)].map((one) => one.revision),
  ]);
  const others = [...known].filter((one) => one !== "" && one !== revision).join(", ");
  throw new UsageError(`${metadata.name} keeps no revision "${revision}"; it has ${others || "none"}`);
}

/** Takes out what the controller put into the template, and reads its frozen ConfigMaps, whose names have `prefix`. */
async function thaw(rollouts: Rollouts, { spec: { template } }: Deployment, prefix: string): Promise<RevisionContents> {
  for (const container of [...(template.spec?.initContainers ?? []), ...(template.spec?.containers ?? [])]) {
    container.env = container.env?.filter(({ name }) => name !== jobVariables.revision);
    removeResourceAttributes(container);
  }
  const frozen = configMapReferences(template, []).filter(({ name }) => name.startsWith(prefix));
  const copies = await rollouts.configMaps([...new Set(frozen.map(({ name }) => name))]);
  for (const reference of frozen) reference.name = reference.name.slice(prefix.length);
  const { labels: podLabels = {}, annotations = {} } = template.metadata ?? {};
  delete podLabels[labels.revision];
  if (annotations[serviceNameAnnotation] === podLabels[labels.rollout]) delete annotations[serviceNameAnnotation];
  if (Object.keys(annotations).length === 0) delete template.metadata?.annotations;
  const configMaps = Object.fromEntries(
    Object.entries(copies).map(([name, copy]) => [name.slice(prefix.length), copy]),
  );
  return { template, configMaps, defaulted: true };
}
