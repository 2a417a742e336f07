import * as z from "zod";
import { duration } from "../../api/suite/values.ts";
import { keyOf, type WatchGrant } from "../../api/watch-job.ts";
import { UsageError } from "../../base/errors.ts";
import { jsonOrText } from "../../base/json.ts";
import { now } from "../../base/time.ts";
import { type Answer, type Checks, Release } from "./release.ts";

/** What a host asks to have tested. */
export interface Subject {
  /** The suite's ConfigMap. */
  suite: string;
  target: string;
  roles: { stable: string; candidate: string };
}

export interface ReleasesOptions {
  namespace: string;
  checksFor(subject: Subject): Checks;
  log(message: string): void;
}

const name = z.string().regex(/^[a-z0-9][-.a-z0-9]{0,252}$/);

/** Flagger's payload. The chart's templates for Argo send the same, with `host`, and the pods' hash as the checksum. */
const payloadSchema = z.object({
  host: z.literal("argo").optional(),
  name,
  namespace: z.string(),
  checksum: name,
  metadata: z
    .strictObject({
      suite: name.optional(),
      service: z
        .string()
        .regex(/^[-a-z0-9]{1,63}(:\d{1,5})?$/, "expected NAME or NAME:PORT")
        .optional(),
      stable: name.optional(),
      minConversations: z
        .string()
        .regex(/^\d{1,7}$/)
        .transform(Number)
        .default(10),
      maxWait: duration.prefault("30m"),
    })
    .prefault({}),
});
type Payload = z.output<typeof payloadSchema>;

interface Entry {
  checksum: string;
  release: Release;
  expiry: NodeJS.Timeout;
  /** Flagger's hooks do not say the weight, but it calls `start` in place of `check` for as long as that is 0. */
  isBeforeTraffic: boolean;
}

export const maxReleases = 16;
/** Neither host says that a release is over. It is forgotten, with its verdict, this long after the last question. */
export const idleMs = 180_000;

/**
 * The releases of one namespace. Every hook answers at once, since a host that waits for a hook does not notice a
 * newer version, and Flagger would promote that one on the older one's pass.
 */
export class Releases {
  readonly #options: ReleasesOptions;
  readonly #entries = new Map<string, Entry>();

  constructor(options: ReleasesOptions) {
    this.#options = options;
  }

  /** Flagger reads only the status of a pass, and Argo the body of a 200 alone. */
  ask(path: string, body: string): { answer: Answer; status: 200 | 422 } {
    const { data: payload, error } = payloadSchema.safeParse(jsonOrText(body));
    if (!payload) throw new UsageError(`expected a hook's JSON payload: ${z.prettifyError(error)}`);
    const { namespace } = this.#options;
    if (payload.namespace !== namespace) throw new UsageError(`this webhook serves the namespace ${namespace} alone`);
    if (!["/start", "/check", "/gate"].includes(path)) throw new UsageError("a hook is /start, /check or /gate");
    const answer = path === "/gate" ? this.#gate(payload) : this.#check(payload, path === "/start");
    return { answer, status: answer.verdict === "passed" || payload.host === "argo" ? 200 : 422 };
  }

  /** For the relay, which asks whose spans the holder of a secret may have. */
  grantFor(secret: string): WatchGrant | undefined {
    const found = [...this.#entries].find(([, { release }]) => release.progress?.relay?.key === keyOf(secret));
    return found && { namespace: this.#options.namespace, rollout: found[0], pods: [] };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.keys()].map((rollout) => this.#forget(rollout)));
  }

  /** It starts no watch, so a host that never asks for the watch's findings gets no pass either. */
  #gate({ name, checksum, metadata }: Payload): Answer {
    const entry = this.#entries.get(name);
    if (entry?.checksum !== checksum) throw new UsageError(`no watch has been started for ${name} at ${checksum}`);
    return entry.release.gate(entry.isBeforeTraffic ? { ...metadata, minConversations: 0 } : metadata, now());
  }

  #check(payload: Payload, isBeforeTraffic: boolean): Answer {
    const known = this.#entries.get(payload.name);
    const entry = known?.checksum === payload.checksum ? known : this.#open(payload);
    const { release } = entry;
    if (entry.isBeforeTraffic && !isBeforeTraffic && release.passedSteps === 0)
      release.fail("inconclusive", "it got traffic untested; add /gate as a confirm-traffic-increase hook");
    entry.isBeforeTraffic = isBeforeTraffic;
    entry.expiry.refresh();
    return release.failure ?? { verdict: "passed", message: "nothing has been found so far" };
  }

  #open({ host, name, namespace, checksum, metadata }: Payload): Entry {
    const { checksFor, log } = this.#options;
    void this.#forget(name);
    if (this.#entries.size >= maxReleases) throw new Error(`${maxReleases} releases are being watched already`);
    const { suite = `${name}-cases`, service = `${name}-canary`, stable = `${name}-primary` } = metadata;
    // A hook names a Service of this namespace and never a URL, since the suite sends its secrets there.
    const target = `http://${service.replace(/(:\d+)?$/, `.${namespace}.svc$1`)}`;
    const checks = checksFor({ suite, target, roles: { stable, candidate: host === "argo" ? checksum : name } });
    log(`${name} ${checksum}: watching`);
    const release = new Release(checks, ({ verdict, message }) => log(`${name} ${checksum}: ${verdict}: ${message}`));
    const expiry = setTimeout(() => this.#forget(name), idleMs).unref();
    const entry = { checksum, release, expiry, isBeforeTraffic: false };
    this.#entries.set(name, entry);
    return entry;
  }

  async #forget(rollout: string): Promise<void> {
    const entry = this.#entries.get(rollout);
    this.#entries.delete(rollout);
    clearTimeout(entry?.expiry);
    await entry?.release.close();
  }
}
