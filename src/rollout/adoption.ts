import { names } from "../api/resource/names.ts";
import { drainOf } from "../api/resource/spec.ts";
import type { RolloutStatus } from "../api/resource/status.ts";
import type { Action } from "./actions.ts";
import { describeRevision } from "./changes.ts";
import { type Context, revisionNamed, serviceNamed } from "./context.ts";
import { instant, millis } from "./time.ts";

/** A resource that was made anew over its old objects has no status. The Service that customers come through knows stable. */
export function recoverStable(context: Context): RolloutStatus {
  const { status, observed, router, spec, now } = context;
  if (status.stableRevision !== "" || status.history.length > 0) return status;
  const { name } = context.rollout.metadata;
  const front = [router.stableService, names.stableService(name), name]
    .map((each) => serviceNamed(context, each))
    .find(Boolean);
  const stable = front?.standsInFor ?? front?.revision ?? "";
  if (!revisionNamed(context, stable)) return status;
  const until = instant(now + millis(drainOf(spec)));
  return {
    ...status,
    stableRevision: stable,
    stableTargetPort: (serviceNamed(context, names.revision(name, stable)) ?? front)?.targetPort,
    stableImages: describeRevision(context, stable).images,
    draining: observed.revisions
      .filter(({ revision, ready }) => revision !== stable && ready > 0)
      .map(({ revision }) => ({ revision, until })),
  };
}

export function adoptionActions({ observed }: Context): Action[] {
  return observed.unadopted ? [{ type: "adopt" }] : [];
}
