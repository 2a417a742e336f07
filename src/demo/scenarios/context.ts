import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { WatchGrant } from "../../api/watch-job.ts";
import type { LocalSource } from "../local/dashboard.ts";
import { Processes } from "../local/processes.ts";
import { type Payments, startPayments } from "../payments/service.ts";
import type { Emit } from "./events.ts";

/** Something did not go as the scenario says that it must. */
export class UnexpectedOutcome extends Error {
  override name = "UnexpectedOutcome";
}

/** What a scenario is given. */
export interface ScenarioOptions {
  /** The file that `smoke` runs from. */
  entryPoint: string;
  /** The sample's cases, packed into one file. */
  suite: string;
  relayUrl: string;
  /** Gives the relay somebody to ask whose spans a watch may have. */
  setRelayAuthority(grantFor: (secret: string) => WatchGrant | undefined): void;
  emit: Emit;
  /** With it, the rollout is shown there, and goes on after the story until the signal. */
  dashboard?: LocalSource;
  signal: AbortSignal;
}

export interface ScenarioContext extends ScenarioOptions {
  folder: string;
  processes: Processes;
  payments: Payments;
}

/** Lends a scenario a folder, processes and a payments service, and clears all three away however it ends. */
export async function withContext(
  options: ScenarioOptions,
  scenario: (context: ScenarioContext) => Promise<void>,
): Promise<void> {
  const payments = await startPayments({ PORT: "0" });
  const processes = new Processes(options.entryPoint);
  const endProcesses = (): void => void processes.close();
  options.signal.addEventListener("abort", endProcesses);
  let folder: string | undefined;
  try {
    folder = await mkdtemp(join(tmpdir(), "smokegate-demo-"));
    options.signal.throwIfAborted();
    await scenario({ ...options, folder, processes, payments });
  } finally {
    options.signal.removeEventListener("abort", endProcesses);
    await processes.close();
    await payments.close();
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

/** The sample agent as a process of its own. Stopping it sends its last spans. */
export async function startAgent(
  { processes }: ScenarioContext,
  env: Record<string, string>,
): Promise<{ url: string; stop(): Promise<unknown> }> {
  const { child, exited } = processes.start(["demo", "agent"], { env: { ...env, PORT: "0" } });
  const started = await Promise.race([once(child, "message"), exited]);
  if (!Array.isArray(started)) throw new Error(`the agent exited with ${started.code}: ${started.errors}`);
  return { url: String(started[0]), stop: () => Promise.all([child.kill(), exited]) };
}
