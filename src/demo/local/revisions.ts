import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { jobVariables } from "../../api/job.ts";
import { watchAttributes } from "../../api/watch-job.ts";
import type { Action } from "../../rollout/actions.ts";
import type { ObservedRevision } from "../../rollout/observed.ts";
import type { Launch, Processes, Started } from "./processes.ts";

const variables = z
  .array(z.object({ name: z.string(), value: z.string() }))
  .default([])
  .transform((list) => Object.fromEntries(list.map(({ name, value }) => [name, value])));
const container = z.object({ args: z.array(z.string()), env: variables });
const podTemplate = z.object({ spec: z.object({ containers: z.tuple([container]) }) });

export const variablesOf = (list: unknown): Record<string, string> => variables.parse(list);

interface Revision {
  args: string[];
  launch: Launch;
  replicas: number;
  process?: Started;
  url?: string;
  trouble?: ObservedRevision["trouble"];
  fingerprint?: ObservedRevision["fingerprint"];
}

/** A revision is one process, whatever its replicas, in a folder that holds its frozen ConfigMaps' keys as files. */
export class Revisions {
  readonly #all = new Map<string, Revision>();
  readonly #rollout: string;
  readonly #processes: Processes;
  readonly #folder: string;
  readonly #changed: () => void;

  /** `rollout` is NAMESPACE/NAME. */
  constructor(rollout: string, processes: Processes, folder: string, changed: () => void) {
    this.#rollout = rollout;
    this.#processes = processes;
    this.#folder = folder;
    this.#changed = changed;
  }

  observe(): ObservedRevision[] {
    return [...this.#all].map(([revision, { replicas, url, trouble, fingerprint }]) => ({
      revision,
      replicas,
      ready: url ? replicas : 0,
      trouble,
      fingerprint,
    }));
  }

  /** Undefined unless it is ready. */
  urlOf(revision: string): string | undefined {
    return this.#all.get(revision)?.url;
  }

  create({
    revision,
    replicas,
    template,
    configMaps,
    fingerprint,
  }: Extract<Action, { type: "create-revision" }>): void {
    if (this.#all.has(revision)) return;
    const [{ args, env }] = podTemplate.parse(template).spec.containers;
    const cwd = join(this.#folder, revision);
    mkdirSync(cwd, { recursive: true });
    for (const [key, text] of Object.values(configMaps).flatMap((map) => Object.entries(map?.data ?? {}))) {
      writeFileSync(join(cwd, key), text);
    }
    const whose = `${watchAttributes.rollout}=${this.#rollout},${watchAttributes.revision}=${revision}`;
    const launch = {
      cwd,
      env: { ...env, PORT: "0", OTEL_RESOURCE_ATTRIBUTES: whose, [jobVariables.revision]: revision },
    };
    this.#all.set(revision, { args, launch, fingerprint, replicas: 0 });
    this.scale(revision, replicas);
  }

  scale(name: string, replicas: number): void {
    const revision = this.#all.get(name);
    if (!revision) return;
    revision.replicas = replicas;
    if (replicas > 0) revision.process ??= this.#start(revision);
    else {
      revision.process?.child.kill("SIGTERM");
      Object.assign(revision, { process: undefined, url: undefined, trouble: undefined });
    }
  }

  delete(name: string): void {
    this.scale(name, 0);
    this.#all.delete(name);
  }

  #start(revision: Revision): Started {
    const started = this.#processes.start(revision.args, revision.launch);
    const update = (change: Partial<Revision>): void => {
      if (revision.process !== started) return;
      Object.assign(revision, change);
      this.#changed();
    };
    started.child.once("message", (url) => update({ url: String(url) }));
    void started.exited.then(({ code, errors }) =>
      update({ url: undefined, trouble: { message: `it exited with ${code}: ${errors}`, hopeless: true } }),
    );
    return started;
  }
}
