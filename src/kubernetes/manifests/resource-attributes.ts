import type { V1Container } from "@kubernetes/client-node";
import { labels, names } from "../../api/resource/names.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { watchAttributes } from "../../api/watch-job.ts";
import { isObject } from "../../base/json.ts";
import { type Manifest, ownedMetadata } from "./owned.ts";

/** Without it the OpenTelemetry Operator names a service after its Deployment, which is another for each revision. */
export const serviceNameAnnotation = "resource.opentelemetry.io/service.name";

const variable = "OTEL_RESOURCE_ATTRIBUTES";
const defaultsName = "smokegate-watch";

/**
 * Whether an `envFrom` defines the variable cannot be known here, since it may be a Secret. With this ConfigMap first in
 * the list it always is defined, so it can be appended to, and what a later source says is kept.
 */
export function attributeDefaults(rollout: SmokeRollout, revision: string): Manifest {
  const name = names.frozenConfigMap(rollout.metadata.name, revision, defaultsName);
  const data = { [variable]: `${watchAttributes.revision}=${revision}` };
  return { metadata: ownedMetadata(rollout, name, { [labels.revision]: revision }), immutable: true, data };
}

/** Has the container's spans say whose they are. What is malformed is the API server's to refuse. */
export function addResourceAttributes(container: unknown, rollout: SmokeRollout, revision: string): void {
  if (!isObject(container) || !Array.isArray(container.env)) return;
  const { namespace, name } = rollout.metadata;
  const ours = `${watchAttributes.rollout}=${namespace}/${name},${watchAttributes.revision}=${revision}`;
  const own = container.env.findLast((entry) => entry?.name === variable);
  if (own && !own.valueFrom) {
    own.value = own.value ? `${own.value},${ours}` : ours;
    return;
  }
  const sources = Array.isArray(container.envFrom) && !own ? container.envFrom : [];
  if (sources.length > 0) {
    sources.unshift({ configMapRef: { name: attributeDefaults(rollout, revision).metadata.name, optional: true } });
  }
  container.env.push({ name: variable, value: own || sources.length > 0 ? `$(${variable}),${ours}` : ours });
}

/** Gives the container back what its template said. */
export function removeResourceAttributes(container: Pick<V1Container, "env" | "envFrom">): void {
  container.envFrom = container.envFrom?.filter(({ configMapRef }) => !configMapRef?.name?.endsWith(defaultsName));
  container.env = container.env?.flatMap((entry) => {
    const at = entry.name === variable ? (entry.value?.lastIndexOf(`${watchAttributes.rollout}=`) ?? -1) : -1;
    if (at < 0) return entry;
    const value = entry.value?.slice(0, Math.max(0, at - 1));
    return value && value !== `$(${variable})` ? { ...entry, value } : [];
  });
}
