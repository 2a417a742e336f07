import { EventEmitter, setMaxListeners } from "node:events";
import type { Report } from "../../api/report.ts";
import { labels } from "../../api/resource/names.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { messageOf } from "../../base/errors.ts";
import { pause } from "../../base/time.ts";
import { hasStatus } from "../../kubernetes/api.ts";
import { followJobLog } from "../../kubernetes/client/events.ts";
import { giveOrder } from "../../kubernetes/client/orders.ts";
import { readRunReport } from "../../kubernetes/client/reports.ts";
import { diffRevisions } from "../../kubernetes/client/revisions.ts";
import { type ClusterOptions, Rollouts } from "../../kubernetes/client/rollouts.ts";
import { controllerAbsence } from "../../kubernetes/heartbeat.ts";
import { Informer } from "../../kubernetes/informer.ts";
import { kinds, pathOf } from "../../kubernetes/kinds.ts";
import type { Pod, RawRollout } from "../../kubernetes/objects.ts";
import { containerTrouble, isReady, schedulingTrouble } from "../../kubernetes/observe/pods.ts";
import { parseRollout } from "../../kubernetes/observe/rollout.ts";
import type { Difference } from "../../rollout/status/diff.ts";
import type { Order } from "../../rollout/status/orders.ts";
import { type OrderResult, type RolloutSource, SourceError } from "./source.ts";
import type { PodView } from "./views.ts";

const probeMs = 3000;

/** A cluster's rollouts, read with the rights of whoever started the dashboard. */
export class ClusterSource extends EventEmitter<{ change: [] }> implements RolloutSource {
  readonly scope: string;
  readonly #rollouts: Rollouts;
  readonly #namespace: string | undefined;
  readonly #informer: Informer<RawRollout>;
  readonly #byUid = new Map<string, SmokeRollout>();
  #absences = new Map<string, string | undefined>();
  #trouble: Error | undefined;

  constructor(options: ClusterOptions, allNamespaces: boolean) {
    super();
    this.#rollouts = new Rollouts(options);
    this.#namespace = allNamespaces ? undefined : this.#rollouts.namespace;
    this.scope = allNamespaces ? "any namespace" : `the namespace ${this.#namespace}`;
    this.#informer = new Informer(this.#rollouts.api, {
      kind: kinds.rollout,
      namespace: this.#namespace,
      changed: (raw): void => {
        const { namespace, name, uid } = raw.metadata;
        if (this.#informer.get(namespace, name) === raw) this.#byUid.set(uid, parseRollout(raw).rollout);
        else this.#byUid.delete(uid);
        this.emit("change");
      },
    });
  }

  /** A watch on a frozen API server is merely silent, so the server is also asked something every few seconds. */
  async run(signal: AbortSignal): Promise<void> {
    setMaxListeners(0, signal);
    void this.#informer.run(signal);
    const { api } = this.#rollouts;
    while (!signal.aborted) {
      try {
        const path = pathOf(kinds.rollout, this.#namespace);
        await api.call("GET", path, { query: { limit: "1" }, timeoutMs: 2 * probeMs });
        const onePerNamespace = new Map([...this.#byUid.values()].map((one) => [one.metadata.namespace, one]));
        const asked = [...onePerNamespace].map(
          async ([name, one]) => [name, await controllerAbsence(api, one)] as const,
        );
        this.#absences = new Map(await Promise.all(asked));
        this.#trouble = undefined;
      } catch (error) {
        this.#trouble = troubleIn(error);
      }
      this.emit("change");
      await pause(probeMs, signal);
    }
  }

  list(): SmokeRollout[] | undefined {
    if (this.#trouble) throw this.#trouble;
    return this.#informer.synced ? [...this.#byUid.values()] : undefined;
  }

  controllerAbsence({ metadata }: SmokeRollout): string | undefined {
    return this.#absences.get(metadata.namespace);
  }

  async pods({ metadata: { namespace, name } }: SmokeRollout): Promise<PodView[]> {
    const { items } = await this.#rollouts.api.list<Pod>(kinds.pod, namespace, {
      labelSelector: `${labels.rollout}=${name}`,
    });
    return items.map((pod) => ({
      name: pod.metadata.name,
      revision: pod.metadata.labels?.[labels.revision] ?? "",
      ready: isReady(pod),
      trouble: pod.metadata.deletionTimestamp ? "stopping" : (containerTrouble(pod)?.message ?? schedulingTrouble(pod)),
    }));
  }

  async differences(rollout: SmokeRollout, from: string, to: string): Promise<Difference[]> {
    return (await diffRevisions(this.#beside(rollout), rollout.metadata.name, from, to)).differences;
  }

  followLog(rollout: SmokeRollout, job: string, line: (text: string) => void, signal: AbortSignal): void {
    void followJobLog(this.#beside(rollout), job, { line, signal });
  }

  report(rollout: SmokeRollout, job: string): Promise<Report | undefined> {
    return readRunReport(this.#beside(rollout), job).catch((error) => Promise.reject(troubleIn(error)));
  }

  async giveOrder(rollout: SmokeRollout, order: Order): Promise<OrderResult> {
    const { code, line, rollout: after } = await giveOrder(this.#beside(rollout), rollout.metadata.name, order);
    return { done: code === 0, message: line, rollout: after };
  }

  #beside({ metadata: { namespace } }: SmokeRollout): Rollouts {
    return new Rollouts({ namespace }, this.#rollouts.api);
  }
}

function troubleIn(error: unknown): SourceError {
  if (hasStatus(error, 404))
    return new SourceError("missing", "This cluster has no SmokeRollout CRD. Install Smokegate first.");
  return new SourceError(hasStatus(error, 401, 403) ? "forbidden" : "unreachable", messageOf(error));
}
