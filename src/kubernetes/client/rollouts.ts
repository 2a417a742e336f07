import * as z from "zod";
import { type ConfigMaps, revisionOf, versionedConfigMaps } from "../../api/resource/revision.ts";
import type { RolloutMetadata, RolloutReading, SmokeRollout } from "../../api/resource/rollout.ts";
import { specSchema } from "../../api/resource/spec.ts";
import { statusSchema } from "../../api/resource/status.ts";
import { UsageError } from "../../base/errors.ts";
import { type Api, ApiError, connect, hasStatus, type List } from "../api.ts";
import { type Kind, kinds, pathOf } from "../kinds.ts";
import type { ConfigMap } from "../objects.ts";

export interface ClusterOptions {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
}

interface Stored {
  metadata: RolloutMetadata;
  status?: unknown;
}

const storedSchema = z.object({ spec: specSchema, status: statusSchema });
const requestMs = 15_000;

/** The server answered, and the answer will be the same until somebody mends something. */
export function isRefusal(error: unknown): boolean {
  return error instanceof UsageError || hasStatus(error, 400, 401, 403, 404, 422);
}

/** The SmokeRollouts of one namespace, as the commands see them. Every read is live. */
export class Rollouts {
  readonly api: Api;
  readonly namespace: string;
  /** No request outlasts this reading of `performance.now()`. */
  deadline = Number.POSITIVE_INFINITY;

  constructor({ namespace, ...options }: ClusterOptions, api: Api = connect(options)) {
    this.api = api;
    this.namespace = namespace || this.api.namespace;
  }

  async list(everywhere: boolean): Promise<SmokeRollout[]> {
    const path = pathOf(kinds.rollout, everywhere ? undefined : this.namespace);
    const { items } = await this.api.call<List<Stored>>("GET", path).catch((error) => {
      throw hasStatus(error, 404) ? notInstalled() : error;
    });
    return items.map(parse);
  }

  async read(name: string): Promise<SmokeRollout | undefined> {
    const stored = await this.#get<Stored>(kinds.rollout, name);
    return stored && parse(stored);
  }

  async require(name: string): Promise<SmokeRollout> {
    const rollout = await this.read(name);
    if (!rollout) throw this.missing(name);
    return rollout;
  }

  /** With the revision that its template and ConfigMaps come to now. */
  async readLive(name: string): Promise<RolloutReading | undefined> {
    const rollout = await this.read(name);
    if (!rollout) return undefined;
    return { rollout, revision: revisionOf(rollout.spec, await this.configMaps(versionedConfigMaps(rollout.spec))) };
  }

  async requireLive(name: string): Promise<RolloutReading> {
    const reading = await this.readLive(name);
    if (!reading) throw this.missing(name);
    return reading;
  }

  async configMaps(names: readonly string[]): Promise<ConfigMaps> {
    const entries = names.map(async (name) => [name, await this.#get<ConfigMap>(kinds.configMap, name)] as const);
    return Object.fromEntries(await Promise.all(entries));
  }

  /** Null removes an annotation. The uid keeps an order from a later rollout of the same name. */
  async annotate({ metadata }: SmokeRollout, annotations: Record<string, string | null>): Promise<void> {
    await this.api.call("PATCH", pathOf(kinds.rollout, this.namespace, metadata.name), {
      body: { metadata: { uid: metadata.uid, annotations } },
      headers: { "content-type": "application/merge-patch+json" },
      timeoutMs: this.#timeoutMs(),
    });
  }

  missing(name: string): UsageError {
    return new UsageError(`there is no SmokeRollout "${name}" in the namespace "${this.namespace}"`);
  }

  async #get<T>(kind: Kind, name: string): Promise<T | undefined> {
    try {
      return await this.api.call<T>("GET", pathOf(kind, this.namespace, name), { timeoutMs: this.#timeoutMs() });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      // A 404 that does not name the object is about its whole kind.
      if (error.message.includes(`"${name}"`)) return undefined;
      throw kind === kinds.rollout ? notInstalled() : error;
    }
  }

  #timeoutMs(): number {
    return Math.ceil(Math.min(requestMs, Math.max(1000, this.deadline - performance.now())));
  }
}

function notInstalled(): ApiError {
  return new ApiError(404, "this cluster has no SmokeRollout CRD; install Smokegate first");
}

function parse(stored: Stored): SmokeRollout {
  const { data, error } = storedSchema.safeParse({ ...stored, status: stored.status ?? {} });
  if (data) return { metadata: stored.metadata, ...data };
  const [issue] = error.issues;
  throw new UsageError(
    `cannot read the SmokeRollout "${stored.metadata.name}": ${issue?.path.join(".")}: ${issue?.message}; ` +
      "is this command older than the controller?",
  );
}
