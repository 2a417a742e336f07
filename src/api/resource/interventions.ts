import * as z from "zod";
import { jsonOrText } from "../../base/json.ts";
import type { SmokeRollout } from "./rollout.ts";
import { activeAttempt, type FormerStable, type RolloutStatus } from "./status.ts";

/** Holds the latest intervention as JSON. The controller answers it once, in `status.order`. */
export const interventionAnnotation = "smokegate.dev/order";

const maxReasonLength = 500;

const interventionSchema = z.discriminatedUnion("order", [
  z.object({ order: z.literal("undo"), revision: z.string().optional() }),
  z.object({ order: z.literal("promote-full"), revision: z.string(), reason: z.string().default("") }),
  z.object({ order: z.literal("restart"), reason: z.string().optional() }),
]);
const givenSchema = interventionSchema.and(z.object({ id: z.string().min(1).max(64), attempt: z.int().min(0) }));

/** An order that goes around the steps, where those of orders.ts steer one attempt. */
export type Intervention = z.output<typeof interventionSchema>;
export type GivenIntervention = z.output<typeof givenSchema>;

/** The annotations to merge into the resource. An undo is tied to the revision that it means now. */
export function interventionPatch(order: Intervention, status: RolloutStatus, id: string): Record<string, string> {
  const exact = order.order === "undo" ? { ...order, revision: order.revision ?? undoTarget(status)?.revision } : order;
  const given: GivenIntervention = { ...exact, id, attempt: status.history[0]?.number ?? 0 };
  return { [interventionAnnotation]: JSON.stringify(given) };
}

/** The intervention that has had no answer yet. */
export function openIntervention({ metadata, status }: SmokeRollout): GivenIntervention | undefined {
  const text = metadata.annotations?.[interventionAnnotation];
  const given = text === undefined ? undefined : givenSchema.safeParse(jsonOrText(text)).data;
  return given?.id === status.order?.id ? undefined : given;
}

/** The revisions that were stable before, newest first. A status from before they were listed has them in its history. */
export function formerStable(status: RolloutStatus): FormerStable[] {
  const promoted = status.history.filter(({ outcome }) => outcome === "Promoted");
  const all = status.formerStable ?? promoted.map(({ revision, targetPort }) => ({ revision, targetPort }));
  const isFirst = (revision: string, index: number): boolean =>
    all.findIndex((each) => each.revision === revision) === index;
  return all.filter(({ revision }, index) => revision !== status.stableRevision && isFirst(revision, index));
}

/** A second undo goes further back, and not to the revision that the first one took down. */
export function undoTarget(status: RolloutStatus, revision?: string): FormerStable | undefined {
  return formerStable(status).find((former) =>
    revision === undefined ? !former.undone : former.revision === revision,
  );
}

/** Why the intervention makes no sense now, if it does not. `desired` is the revision that the spec asks for. */
export function objectionToIntervention(
  order: Intervention,
  status: RolloutStatus,
  desired: string | undefined,
): string | undefined {
  if (order.order !== "undo" && (order.reason?.length ?? 0) > maxReasonLength)
    return `the reason is longer than ${maxReasonLength} characters`;
  switch (order.order) {
    case "undo":
      return objectionToUndo(status, order.revision);
    case "promote-full":
      if (order.reason.trim() === "") return "a forced promotion needs a reason";
      if (desired === undefined) return "the spec asks for no revision: a ConfigMap of its template is missing";
      if (desired !== order.revision) return `the spec now asks for ${desired}, not ${order.revision}`;
      return desired === status.stableRevision ? `revision ${desired} is already stable` : undefined;
    case "restart":
      if (status.stableRevision === "") return "there is no stable revision to restart";
      return status.run?.revision === status.stableRevision && status.run.purpose === "request"
        ? `the Job ${status.run.job} is testing stable's pods; try again when it has ended`
        : undefined;
  }
}

function objectionToUndo(status: RolloutStatus, revision: string | undefined): string | undefined {
  const attempt = activeAttempt(status);
  const candidate = attempt && !attempt.failure && attempt.revision !== status.stableRevision ? attempt : undefined;
  if (candidate?.bypass?.by === "undo" && [undefined, candidate.revision].includes(revision)) {
    return `revision ${candidate.revision} is already being brought back`;
  }
  if (candidate && [undefined, status.stableRevision].includes(revision)) {
    return `revision ${candidate.revision} is still a candidate: abort returns its traffic to stable`;
  }
  if (revision === status.stableRevision) return `revision ${revision} is already stable`;
  if (undoTarget(status, revision)) return undefined;
  if (revision !== undefined) return `revision ${revision} was never stable, or is no longer kept`;
  const others = formerStable(status).length > 0 ? " that was not undone" : "";
  return `there is nothing to undo: no earlier stable revision is kept${others}`;
}
