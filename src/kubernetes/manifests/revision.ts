import { jobVariables } from "../../api/job.ts";
import { labels, names } from "../../api/resource/names.ts";
import { configMapReferences } from "../../api/resource/revision.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { suiteKey } from "../../api/resource/spec.ts";
import type { Action } from "../../rollout/actions.ts";
import { podLabels } from "../../rollout/validate.ts";
import type { Deployment } from "../objects.ts";
import { type Manifest, ownAnnotations, ownedMetadata, selectorFor } from "./owned.ts";
import { addResourceAttributes, serviceNameAnnotation } from "./resource-attributes.ts";

type Of<T extends Action["type"]> = Extract<Action, { type: T }>;

export function frozenConfigMaps(rollout: SmokeRollout, { revision, configMaps }: Of<"create-revision">): Manifest[] {
  return Object.entries(configMaps).map(([source, contents]) => {
    const name = names.frozenConfigMap(rollout.metadata.name, revision, source);
    const metadata = ownedMetadata(rollout, name, { [labels.revision]: revision });
    return { metadata, immutable: true, data: contents?.data, binaryData: contents?.binaryData };
  });
}

export function deploymentFor(rollout: SmokeRollout, action: Of<"create-revision">): Manifest {
  const { name } = rollout.metadata;
  const { revision, replicas } = action;
  const template = structuredClone(action.template);
  // An optional ConfigMap that is absent is renamed too, so that it stays absent for this revision.
  for (const reference of configMapReferences(template, rollout.spec.liveConfigMaps)) {
    reference.name = names.frozenConfigMap(name, revision, reference.name);
  }
  const pod = template.spec as Record<string, unknown>;
  for (const container of [pod.containers, pod.initContainers].flat()) {
    addRevision(container, revision);
    if (rollout.spec.watch) addResourceAttributes(container, rollout, revision);
  }
  const given = template.metadata as { annotations?: object } | undefined;
  template.metadata = {
    ...given,
    labels: podLabels(name, revision, template),
    annotations: { [serviceNameAnnotation]: name, ...given?.annotations },
  };

  const frozen = frozenConfigMaps(rollout, action).map(({ metadata }) => metadata.name);
  const annotations = {
    [ownAnnotations.configMaps]: frozen.join(","),
    [ownAnnotations.fingerprint]: JSON.stringify(action.fingerprint ?? null),
  };
  return {
    metadata: ownedMetadata(rollout, names.revision(name, revision), { [labels.revision]: revision }, annotations),
    spec: { replicas, revisionHistoryLimit: 0, selector: { matchLabels: selectorFor(name, revision) }, template },
  };
}

/** A Deployment like this one, for the revision of that name. */
export function deploymentLike(
  rollout: SmokeRollout,
  { metadata, spec }: Deployment,
  revision: string,
  replicas: number,
): Manifest {
  const { name } = rollout.metadata;
  const own = Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith("smokegate.dev/"));
  const podMetadata = { ...spec.template.metadata, labels: podLabels(name, revision, spec.template) };
  return {
    metadata: ownedMetadata(
      rollout,
      names.revision(name, revision),
      { [labels.revision]: revision },
      Object.fromEntries(own),
    ),
    spec: {
      ...spec,
      replicas,
      selector: { matchLabels: selectorFor(name, revision) },
      template: { ...spec.template, metadata: podMetadata },
    },
  };
}

export function frozenSuite(rollout: SmokeRollout, { suite, text }: Of<"freeze-suite">): Manifest {
  const metadata = ownedMetadata(rollout, names.frozenSuite(rollout.metadata.name, suite), { [labels.suite]: suite });
  return { metadata, immutable: true, data: { [suiteKey]: text } };
}

/** It comes first, so that the container's other variables may refer to it. What is malformed is the API server's to refuse. */
function addRevision(container: unknown, revision: string): void {
  if (typeof container !== "object" || container === null) return;
  const own = (container as { env?: unknown }).env ?? [];
  if (!Array.isArray(own)) return;
  const others = own.filter((variable) => variable?.name !== jobVariables.revision);
  Object.assign(container, { env: [{ name: jobVariables.revision, value: revision }, ...others] });
}
