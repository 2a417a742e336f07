import { labels } from "../api/resource/names.ts";
import { versionedConfigMaps } from "../api/resource/revision.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { routeName } from "../rollout/router.ts";
import type { Api, List } from "./api.ts";
import type { Cache } from "./cache.ts";
import { readGateways } from "./gateway.ts";
import type { Informer } from "./informer.ts";
import { type Kind, type KubeObject, kinds, pathOf } from "./kinds.ts";
import type { ConfigMap, Deployment, EndpointSlice, HttpRoute, Job, Pod, RawRollout, Service } from "./objects.ts";
import { parseRollout } from "./observe/rollout.ts";
import type { Snapshot } from "./observe/snapshot.ts";

export function configMapsRead({ spec }: SmokeRollout): string[] {
  return [...new Set([...versionedConfigMaps(spec), spec.smoke.suite.configMap])];
}

/** The rollout is read first, so everything else is at least as new as its status. */
export async function liveSnapshot(
  api: Api,
  cache: Cache,
  namespace: string,
  name: string,
): Promise<Snapshot | undefined> {
  const raw = await api.get<RawRollout>(kinds.rollout, namespace, name);
  if (!raw || raw.metadata.deletionTimestamp) return undefined;
  const parsed = parseRollout(raw);
  const query = { labelSelector: `${labels.owner}=${name}` };
  const list = async <T>(kind: Kind): Promise<T[]> => (await api.list<T>(kind, namespace, query)).items;
  const metadataOnly = { accept: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1" };
  const wanted = routeName(parsed.rollout);
  const [configMaps, frozen, deployments, services, slices, jobs, pods, route, neighbours] = await Promise.all([
    Promise.all(configMapsRead(parsed.rollout).map((each) => api.get<ConfigMap>(kinds.configMap, namespace, each))),
    api.call<List<KubeObject>>("GET", pathOf(kinds.configMap, namespace), { query, headers: metadataOnly }),
    list<Deployment>(kinds.deployment),
    list<Service>(kinds.service),
    list<EndpointSlice>(kinds.endpointSlice),
    list<Job>(kinds.job),
    list<Pod>(kinds.pod),
    wanted === undefined ? undefined : api.get<HttpRoute>(kinds.route, namespace, wanted),
    cache.services.synced ? { items: cache.services.in(namespace) } : api.list<Service>(kinds.service, namespace),
  ]);
  return {
    ...parsed,
    deployments,
    services,
    slices,
    jobs,
    pods,
    route,
    gateways: await readGateways(api, route),
    namesake: cache.routes.get(namespace, name),
    frozen: frozen.items ?? [],
    neighbours: neighbours.items,
    warnings: cache.warnings.in(namespace),
    configMaps: Object.fromEntries(configMaps.flatMap((found) => (found ? [[found.metadata.name, found]] : []))),
  };
}

/** The cache holds no Gateway and no ConfigMap's contents, so those come from the last live snapshot, while that is still good. */
export function cachedSnapshot(cache: Cache, last: Snapshot): Snapshot | undefined {
  const { namespace, name, uid } = last.rollout.metadata;
  const raw = cache.rollouts.get(namespace, name);
  if (!cache.synced || raw?.metadata.uid !== uid || raw.metadata.deletionTimestamp) return undefined;
  const parsed = parseRollout(raw);
  const wanted = routeName(parsed.rollout);
  const unchanged = configMapsRead(parsed.rollout).every((each) => {
    const read = last.configMaps[each] as ConfigMap | undefined;
    return read?.metadata?.resourceVersion === cache.configMaps.get(namespace, each)?.metadata.resourceVersion;
  });
  if (!unchanged || (wanted !== undefined && !cache.routes.synced)) return undefined;
  const ours = <T extends KubeObject>(informer: Informer<T>): T[] =>
    informer.in(namespace).filter(({ metadata }) => metadata.labels?.[labels.owner] === name);
  return {
    ...parsed,
    configMaps: last.configMaps,
    gateways: last.gateways,
    frozen: ours(cache.configMaps),
    deployments: ours(cache.deployments),
    services: ours(cache.services),
    slices: ours(cache.slices),
    jobs: ours(cache.jobs),
    pods: ours(cache.pods),
    route: wanted === undefined ? undefined : cache.routes.get(namespace, wanted),
    namesake: cache.routes.get(namespace, name),
    neighbours: cache.services.in(namespace),
    warnings: cache.warnings.in(namespace),
  };
}
