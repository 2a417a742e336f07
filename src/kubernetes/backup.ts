// A revision's Deployment and frozen ConfigMaps, packed into one more ConfigMap. That one lacks the revision's label, so
// that it outlasts a deletion by that label.
import { gunzipSync, gzipSync } from "node:zlib";
import { labels, names } from "../api/resource/names.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { Conflict } from "../controller/platform.ts";
import type { Api } from "./api.ts";
import { type Kind, type KubeObject, kinds } from "./kinds.ts";
import { type Manifest, ownedMetadata } from "./manifests/owned.ts";
import { deploymentLike } from "./manifests/revision.ts";
import type { ConfigMap, Deployment } from "./objects.ts";

const backupKey = "revision.json.gz";
/** What a ConfigMap can hold. A larger revision keeps only its Deployment. */
const maxPackedBytes = 1_000_000;
const maxUnpackedBytes = 64 * 1024 * 1024;

interface Backup {
  deployment: Deployment;
  configMaps: ConfigMap[];
}

export async function backupOf(
  api: Api,
  rollout: SmokeRollout,
  revision: string,
  deployment: Deployment,
  frozen: readonly KubeObject[],
): Promise<Manifest> {
  const { name, namespace } = rollout.metadata;
  const own = frozen.filter(({ metadata }) => metadata.labels?.[labels.revision] === revision);
  const read = await Promise.all(
    own.map(({ metadata }) => api.get<ConfigMap>(kinds.configMap, namespace, metadata.name)),
  );
  if (read.includes(undefined)) throw new Conflict(`a frozen ConfigMap of ${revision} has gone`);
  const pack = (configMaps: typeof read): Buffer => gzipSync(JSON.stringify({ deployment, configMaps }));
  const whole = pack(read);
  return {
    metadata: ownedMetadata(rollout, names.backup(name, revision), { [labels.backup]: revision }),
    immutable: true,
    binaryData: { [backupKey]: (whole.length <= maxPackedBytes ? whole : pack([])).toString("base64") },
  };
}

/** The ConfigMaps come first, since the pods need them. */
export async function restoredFrom(api: Api, rollout: SmokeRollout, revision: string): Promise<[Kind, Manifest][]> {
  const { name, namespace } = rollout.metadata;
  const packed = (await api.get<ConfigMap>(kinds.configMap, namespace, names.backup(name, revision)))?.binaryData?.[
    backupKey
  ];
  if (!packed) throw new Conflict(`the backup of ${revision} has gone`);
  const json = gunzipSync(Buffer.from(packed, "base64"), { maxOutputLength: maxUnpackedBytes }).toString();
  const { deployment, configMaps }: Backup = JSON.parse(json);
  return [
    ...configMaps.map(({ metadata, data, binaryData }): [Kind, Manifest] => [
      kinds.configMap,
      {
        metadata: ownedMetadata(rollout, metadata.name, { [labels.revision]: revision }),
        immutable: true,
        data,
        binaryData,
      },
    ]),
    [kinds.deployment, deploymentLike(rollout, deployment, revision, rollout.spec.replicas)],
  ];
}
