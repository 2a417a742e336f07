import { labels } from "../api/resource/names.ts";
import type { Api } from "./api.ts";
import { Mirror, type MirrorOptions } from "./informer.ts";
import { type Kind, type KubeObject, kinds } from "./kinds.ts";
import type { Deployment, EndpointSlice, HttpRoute, Job, Pod, RawRollout, Service } from "./objects.ts";

export interface CacheListener {
  /** Something changed that this rollout may care about. */
  changed(namespace: string, rollout: string): void;
  /** Whether the rollout reads this ConfigMap or route, which does not carry its label. */
  reads(rollout: RawRollout, kind: Kind, name: string): boolean;
  failed(kind: Kind, error: unknown): void;
}

/** Mirrors of all that the controller looks at, in one namespace or in all. */
export class Cache {
  readonly rollouts: Mirror<RawRollout>;
  readonly configMaps: Mirror;
  readonly services: Mirror<Service>;
  readonly routes: Mirror<HttpRoute>;
  readonly deployments: Mirror<Deployment>;
  readonly jobs: Mirror<Job>;
  readonly pods: Mirror<Pod>;
  readonly slices: Mirror<EndpointSlice>;

  constructor(api: Api, namespace: string | undefined, listener: CacheListener) {
    const mirror = <T extends KubeObject>(kind: Kind, more: Partial<MirrorOptions<T>> = {}): Mirror<T> => {
      const changed = ({ metadata }: T): void => {
        const owner = metadata.labels?.[labels.owner];
        for (const rollout of this.rollouts.in(metadata.namespace)) {
          // Any Service may come to select a rollout's pods, or take one of its names.
          const concerned = owner
            ? owner === rollout.metadata.name
            : kind === kinds.service || listener.reads(rollout, kind, metadata.name);
          if (concerned) listener.changed(metadata.namespace, rollout.metadata.name);
        }
      };
      return new Mirror<T>(api, { kind, namespace, changed, failed: (error) => listener.failed(kind, error), ...more });
    };
    const ours = { query: { labelSelector: labels.owner } };
    this.rollouts = mirror<RawRollout>(kinds.rollout, {
      changed: ({ metadata }) => listener.changed(metadata.namespace, metadata.name),
    });
    this.configMaps = mirror(kinds.configMap, { metadataOnly: true });
    this.services = mirror<Service>(kinds.service);
    this.routes = mirror<HttpRoute>(kinds.route);
    this.deployments = mirror<Deployment>(kinds.deployment, ours);
    this.jobs = mirror<Job>(kinds.job, ours);
    this.pods = mirror<Pod>(kinds.pod, ours);
    this.slices = mirror<EndpointSlice>(kinds.endpointSlice, ours);
  }

  /** Routes are left out, since a cluster that does only blue/green need not have their kind. */
  get synced(): boolean {
    return this.#required().every((mirror) => mirror.synced);
  }

  run(signal: AbortSignal): void {
    for (const mirror of [...this.#required(), this.routes]) void mirror.run(signal);
  }

  #required(): Pick<Mirror, "synced" | "run">[] {
    return [this.rollouts, this.configMaps, this.services, this.deployments, this.jobs, this.pods, this.slices];
  }
}
