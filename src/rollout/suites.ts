import { type RolloutSpec, suiteKey } from "../api/resource/spec.ts";
import type { Action } from "./actions.ts";
import type { Context } from "./context.ts";

export function isFrozen({ observed }: Context, hash: string): boolean {
  return observed.suites.includes(hash);
}

export function freezing({ hash, text }: NonNullable<Context["suite"]>): Action {
  return { type: "freeze-suite", suite: hash, text };
}

/** The live suite stays too: it is frozen just before the attempt or run that names it is recorded. */
export function suiteActions({ observed, status, suite }: Context): Action[] {
  const running = observed.jobs.find(({ name }) => name === status.run?.job);
  const released = [status.stableSuite, ...(status.formerStable ?? []).map((former) => former.suite)];
  const needed = [status.history[0]?.suite, running?.jobSpec.suite, suite?.hash, status.watch?.suite, ...released];
  return observed.suites
    .filter((hash) => !needed.includes(hash))
    .map((hash) => ({ type: "delete-suite", suite: hash }));
}

export function missingSuite(spec: RolloutSpec): string {
  return `spec.smoke.suite.configMap: there is no ConfigMap ${spec.smoke.suite.configMap} with the key ${suiteKey}`;
}
