import { randomUUID } from "node:crypto";
import { type Intervention, interventionPatch } from "../../../src/api/resource/interventions.ts";
import { labels } from "../../../src/api/resource/names.ts";
import { type OrderName, orderPatch } from "../../../src/api/resource/orders.ts";
import { type RolloutStatus, statusSchema } from "../../../src/api/resource/status.ts";
import { kinds } from "../../../src/kubernetes/kinds.ts";
import type { Deployment, HttpRoute, Job, Pod, RawRollout, Service } from "../../../src/kubernetes/objects.ts";
import { api, eventually } from "./cluster.ts";

/** Reads and steers one SmokeRollout through the API, which costs far less than a kubectl for each look. */
export function rolloutIn(namespace: string, name: string) {
  const status = async () =>
    statusSchema.parse((await api.get<RawRollout>(kinds.rollout, namespace, name))?.status ?? {});
  const owned = async <T>(kind: (typeof kinds)[keyof typeof kinds], more = "") =>
    (await api.list<T>(kind, namespace, { labelSelector: `${labels.owner}=${name}${more}` })).items;
  const patch = (change: object) => api.patch(kinds.rollout, namespace, name, change);

  async function until(what: string, holds: (status: RolloutStatus) => unknown, timeoutMs?: number) {
    let last: RolloutStatus | undefined;
    const describe = () =>
      `${name}: ${what}; it is ${last?.phase} ("${last?.message}"), ${JSON.stringify(last?.history[0])}`;
    await eventually(
      describe,
      async () => {
        last = await status();
        return holds(last);
      },
      timeoutMs,
    );
    return last!;
  }

  return {
    name,
    namespace,
    status,
    patch,
    until,
    /** Waits for the attempt with this number to end, whichever way. The first revision's is 1. */
    ended: (attempt: number) =>
      until(`attempt ${attempt} to end`, ({ history }) =>
        history.some(({ number, stage }) => number === attempt && stage === "done"),
      ),
    /** Waits until the attempt has passed this step and waits there. */
    waitingAt: (attempt: number, step: number) =>
      until(
        `attempt ${attempt} to wait at step ${step}`,
        ({ history: [latest] }) => latest?.number === attempt && latest.step === step && latest.stage === "waiting",
      ),
    async order(...orders: (OrderName | "resume")[]) {
      const now = await status();
      await patch({ metadata: { annotations: Object.assign({}, ...orders.map((order) => orderPatch(order, now))) } });
    },
    /** Gives the order, and waits for the controller's answer. */
    async intervene(order: Intervention) {
      const id = randomUUID();
      await patch({ metadata: { annotations: interventionPatch(order, await status(), id) } });
      return (await until(`an answer to ${order.order}`, (now) => now.order?.id === id)).order!;
    },
    /** The weights of the route's first rule. The route has the rollout's name. */
    weights: async () =>
      (await api.get<HttpRoute>(kinds.route, namespace, name))?.spec.rules?.[0]?.backendRefs?.map(
        ({ weight }) => weight,
      ),
    /** The revision that the Service NAME + suffix selects. */
    selected: async (suffix: string) =>
      (await api.get<Service>(kinds.service, namespace, `${name}${suffix}`))?.spec.selector?.[labels.revision],
    replicasOf: async (revision: string) =>
      (await api.get<Deployment>(kinds.deployment, namespace, `${name}-${revision}`))?.spec.replicas,
    podsOf: async (revision: string) =>
      (await owned<Pod>(kinds.pod, `,${labels.revision}=${revision}`)).filter((pod) => !pod.metadata.deletionTimestamp),
    jobs: () => owned<Job>(kinds.job),
    jobPods: () => owned<Pod>(kinds.pod, `,${labels.run}`),
    owned,
  };
}

export const conditionOf = (status: RolloutStatus, type: string) =>
  status.conditions.find((each) => each.type === type);
