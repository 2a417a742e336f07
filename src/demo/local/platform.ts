import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { jobVariables } from "../../api/job.ts";
import type { ConfigMaps } from "../../api/resource/revision.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import type { RolloutSpec } from "../../api/resource/spec.ts";
import { type RolloutStatus, statusSchema } from "../../api/resource/status.ts";
import type { WatchGrant } from "../../api/watch-job.ts";
import { Conflict, type Platform, Refused } from "../../controller/platform.ts";
import type { Action } from "../../rollout/actions.ts";
import type { Observed } from "../../rollout/observed.ts";
import { type JobInputs, Jobs } from "./jobs.ts";
import type { Processes } from "./processes.ts";
import { Revisions, variablesOf } from "./revisions.ts";
import { Traffic } from "./traffic.ts";
import { Watches } from "./watches.ts";

/** What Kubernetes is to the controller, for one rollout, made of this machine's processes. */
export class LocalPlatform
  extends EventEmitter<{ change: []; log: [line: string, job: string]; action: [Action] }>
  implements Platform
{
  /** How many requests each revision has been sent. */
  readonly routed = new Map<string, number>();
  readonly #folder: string;
  readonly #revisions: Revisions;
  readonly #jobs: Jobs;
  readonly #watches: Watches;
  readonly #traffic: Traffic;
  readonly #suites = new Set<string>();
  #rollout: SmokeRollout;
  #configMaps: ConfigMaps = {};

  constructor(name: string, spec: RolloutSpec, processes: Processes, folder: string) {
    super();
    const changed = (): void => void this.emit("change");
    const metadata = { name, namespace: "demo", uid: randomUUID(), generation: 1, resourceVersion: "1" };
    this.#rollout = { metadata, spec, status: statusSchema.parse({}) };
    this.#folder = folder;
    this.#traffic = new Traffic(name);
    this.#revisions = new Revisions(`${metadata.namespace}/${name}`, processes, folder, changed);
    const logged = (line: string, job: string): void => void this.emit("log", line, job);
    this.#watches = new Watches({ processes, changed, logged });
    this.#jobs = new Jobs({
      processes,
      folder,
      changed,
      logged,
      prepare: ({ suite, revision }): JobInputs => ({
        suite: this.#suiteFile(suite),
        env: {
          ...variablesOf(spec.smoke.env),
          [jobVariables.target]: this.#revisions.urlOf(revision),
          [jobVariables.revision]: revision,
        },
      }),
    });
  }

  get rollout(): SmokeRollout {
    return this.#rollout;
  }

  /** As `kubectl apply` does. */
  setConfigMaps(configMaps: ConfigMaps): void {
    this.#configMaps = configMaps;
    this.emit("change");
  }

  /** As `kubectl annotate` does, where null removes one. */
  annotate(patch: Record<string, string | null>): void {
    const all = Object.entries({ ...this.#rollout.metadata.annotations, ...patch });
    const annotations = Object.fromEntries(all.filter((entry): entry is [string, string] => entry[1] !== null));
    this.#write({ ...this.#rollout, metadata: { ...this.#rollout.metadata, annotations } });
  }

  /** What the controller tells a relay that asks whose spans a watch may have. */
  grantFor(secret: string): WatchGrant | undefined {
    const { namespace, name } = this.#rollout.metadata;
    return this.#watches.hasSecret(secret) ? { namespace, rollout: name, pods: [] } : undefined;
  }

  /** Where the next customer's request goes. */
  route(): string | undefined {
    const revision = this.#traffic.pick() ?? "";
    this.routed.set(revision, (this.routed.get(revision) ?? 0) + 1);
    return this.#revisions.urlOf(revision);
  }

  watch(changed: (key: string) => void, signal: AbortSignal): void {
    const tell = (): void => changed(this.#rollout.metadata.name);
    this.on("change", tell);
    signal.addEventListener("abort", () => this.off("change", tell));
    tell();
  }

  peek(): Observed {
    return structuredClone({
      rollout: this.#rollout,
      configMaps: this.#configMaps,
      revisions: this.#revisions.observe(),
      watches: this.#watches.observe(),
      suites: [...this.#suites],
      ...this.#traffic.observe((revision) => this.#revisions.urlOf(revision) !== undefined),
      ...this.#jobs.observe(),
    });
  }

  async read(): Promise<Observed> {
    return this.peek();
  }

  async writeStatus(read: SmokeRollout, status: RolloutStatus): Promise<void> {
    const { resourceVersion } = this.#rollout.metadata;
    if (read.metadata.resourceVersion !== resourceVersion) throw new Conflict("the rollout has changed");
    this.#write({ ...this.#rollout, status });
  }

  async apply(_rollout: SmokeRollout, action: Action): Promise<void> {
    this.emit("action", action);
    switch (action.type) {
      case "create-revision":
        this.#revisions.create(action);
        break;
      case "scale-revision":
        this.#revisions.scale(action.revision, action.replicas);
        break;
      case "delete-revision":
        this.#revisions.delete(action.revision);
        break;
      case "freeze-suite":
        writeFileSync(this.#suiteFile(action.suite), action.text);
        this.#suites.add(action.suite);
        break;
      case "delete-suite":
        this.#suites.delete(action.suite);
        break;
      case "create-job":
        this.#jobs.create(action.name, action.jobSpec);
        break;
      case "start-job":
        this.#jobs.start(action.name, action.uid);
        break;
      case "delete-job":
        this.#jobs.delete(action.name, action.uid);
        break;
      case "create-watch": {
        const env = variablesOf(this.#rollout.spec.smoke.env);
        this.#watches.create(action.name, action.watchSpec, { suite: this.#suiteFile(action.watchSpec.suite), env });
        break;
      }
      case "delete-watch":
        this.#watches.delete(action.name, action.uid);
        break;
      case "cut-route":
      case "cut-service":
      case "set-weight":
      case "set-service":
        this.#traffic.apply(action);
        break;
      default:
        throw new Refused(`local processes have no use for ${action.type}`);
    }
    this.emit("change");
  }

  /** The demo tells its story from the status, which holds all that the events do. */
  announce(): void {}

  #write(rollout: SmokeRollout): void {
    const resourceVersion = String(Number(rollout.metadata.resourceVersion) + 1);
    this.#rollout = { ...rollout, metadata: { ...rollout.metadata, resourceVersion } };
    this.emit("change");
  }

  #suiteFile(suite: string): string {
    return join(this.#folder, `suite-${suite}.yaml`);
  }
}
