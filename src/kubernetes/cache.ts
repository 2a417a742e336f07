import { labels } from "../api/resource/names.ts";
import type { Api } from "./api.ts";
import { Informer, type InformerOptions } from "./informer.ts";
import { type Kind, type KubeObject, kinds } from "./kinds.ts";
import type { Deployment, EndpointSlice, HttpRoute, Job, KubeEvent, Pod, RawRollout, Service } from "./objects.ts";

export interface CacheListener {
  /** Something changed that this rollout may care about. */
  changed(namespace: string, rollout: string): void;
  /** Whether the rollout reads this ConfigMap or route, which does not carry its label. */
  reads(rollout: RawRollout, kind: Kind, name: string): boolean;
  failed(kind: Kind, error: unknown): void;
}

/** Captures the rollout's name from that of one of its Jobs, or of a Job's pod. */
const jobOrItsPod = /^(.+)-[0-9a-f]{8}-w?\d+(-?[a-z0-9]{5})?$/;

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
  /** About Jobs and their pods. Only these say why a pod was refused, or why its volume cannot be mounted. */
  readonly warnings: Informer<KubeEvent>;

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
    const ownerOf = ({ involvedObject }: KubeEvent): string => jobOrItsPod.exec(involvedObject.name ?? "")?.[1] ?? "";
    this.warnings = informer<KubeEvent>(kinds.event, {
      query: { fieldSelector: "type=Warning" },
      keeps: (event) => ownerOf(event) !== "",
      changed: (event) => {
        const { namespace } = event.metadata;
        if (this.rollouts.get(namespace, ownerOf(event))) listener.changed(namespace, ownerOf(event));
      },
    });
  }

  /** No decision waits for a warning. Routes are left out too, since a cluster that does only blue/green need not have their kind. */
  get synced(): boolean {
    return this.#required().every((informer) => informer.synced);
  }

  run(signal: AbortSignal): void {
    for (const informer of [...this.#required(), this.routes, this.warnings]) void informer.run(signal);
  }

  #required(): Pick<Informer, "synced" | "run">[] {
    return [this.rollouts, this.configMaps, this.services, this.deployments, this.jobs, this.pods, this.slices];
  }
}
