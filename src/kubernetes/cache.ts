import { labels } from "../api/resource/names.ts";
import type { Api } from "./api.ts";
import { Informer, type InformerOptions } from "./informer.ts";
import { type Kind, type KubeObject, kinds } from "./kinds.ts";
import type { Deployment, EndpointSlice, HttpRoute, Job, Pod, RawRollout, Service } from "./objects.ts";

export interface CacheListener {
  /** Something changed that this rollout may care about. */
  changed(namespace: string, rollout: string): void;
  /** Whether the rollout reads this ConfigMap or route, which does not carry its label. */
  reads(rollout: RawRollout, kind: Kind, name: string): boolean;
  failed(kind: Kind, error: unknown): void;
}

/** Informers for all that the controller looks at, in one namespace or in all. */
export class Cache {
  readonly rollouts: Informer<RawRollout>;
  readonly configMaps: Informer;
  readonly services: Informer<Service>;
  readonly routes: Informer<HttpRoute>;
  readonly deployments: Informer<Deployment>;
  readonly jobs: Informer<Job>;
  readonly pods: Informer<Pod>;
  readonly slices: Informer<EndpointSlice>;

  constructor(api: Api, namespace: string | undefined, listener: CacheListener) {
    const informer = <T extends KubeObject>(kind: Kind, more: Partial<InformerOptions<T>> = {}): Informer<T> => {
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
      return new Informer<T>(api, {
        kind,
        namespace,
        changed,
        failed: (error) => listener.failed(kind, error),
        ...more,
      });
    };
    const ours = { query: { labelSelector: labels.owner } };
    this.rollouts = informer<RawRollout>(kinds.rollout, {
      changed: ({ metadata }) => listener.changed(metadata.namespace, metadata.name),
    });
    this.configMaps = informer(kinds.configMap, { metadataOnly: true });
    this.services = informer<Service>(kinds.service);
    this.routes = informer<HttpRoute>(kinds.route);
    this.deployments = informer<Deployment>(kinds.deployment, ours);
    this.jobs = informer<Job>(kinds.job, ours);
    this.pods = informer<Pod>(kinds.pod, ours);
    this.slices = informer<EndpointSlice>(kinds.endpointSlice, ours);
  }

  /** Routes are left out, since a cluster that does only blue/green need not have their kind. */
  get synced(): boolean {
    return this.#required().every((informer) => informer.synced);
  }

  run(signal: AbortSignal): void {
    for (const informer of [...this.#required(), this.routes]) void informer.run(signal);
  }

  #required(): Pick<Informer, "synced" | "run">[] {
    return [this.rollouts, this.configMaps, this.services, this.deployments, this.jobs, this.pods, this.slices];
  }
}
