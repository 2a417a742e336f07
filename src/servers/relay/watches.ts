import { Hono } from "hono";
import pRetry from "p-retry";
import type { Http } from "../../adapters/http/port.ts";
import type { Batch } from "../../adapters/traces/otlp/upload.ts";
import { slimSpan } from "../../adapters/traces/slim.ts";
import { type Attributes, firstText, type Span } from "../../adapters/traces/span.ts";
import { roleOf } from "../../adapters/traces/usage.ts";
import { secretHeader, type WatchGrant, watchAttributes, watchGrantSchema, watchPath } from "../../api/watch-job.ts";
import { groupsOf } from "../../base/group.ts";
import { isSuiteTrace } from "../../base/trace-id.ts";
import { Feed, lineOf, revisionIn } from "./feed.ts";
import { SharedTraces, type SharingLimits } from "./shared-traces.ts";

/** Says whose spans the holder of a secret may have. Undefined for a stranger; it rejects when it cannot tell. */
export type Authority = (secret: string) => Promise<WatchGrant | undefined>;

export interface WatchLimits extends SharingLimits {
  watches: number;
  /** Of the spans that wait for the watches to take them. Each has an equal share, and at most a quarter. */
  watchBytes: number;
}

/** How often a watch's list of pods is brought up to date. */
const refreshMs = 1000;
/** A rollout's pods count as watched for this long after its watch has gone, so that a restart exposes nothing. */
const lingerMs = 300_000;

/** Forwards each watched rollout's spans to its watch, with other services' in the same traces. */
export class Watches {
  readonly #authority: Authority | undefined;
  readonly #limits: WatchLimits;
  readonly #feeds = new Set<Feed>();
  readonly #shared: SharedTraces;
  readonly #lingering = new Map<string, { grant: WatchGrant; until: number }>();

  constructor(authority: Authority | undefined, limits: WatchLimits) {
    this.#authority = authority;
    this.#limits = limits;
    this.#shared = new SharedTraces(limits);
  }

  routes(): Hono {
    return new Hono().get(watchPath, async (c) => {
      const authority = this.#authority;
      const secret = c.req.header(secretHeader);
      if (!authority) return c.json({ message: "it was started without --controller-url" }, 404);
      const grant = secret && (await authority(secret).catch(() => null));
      if (grant === null) return c.json({ message: "it cannot reach the controller" }, 503);
      if (!secret || !grant) return c.json({ message: "the controller knows no such watch" }, 403);
      if (this.#feeds.size >= this.#limits.watches) {
        return c.json({ message: `it serves its limit of ${this.#limits.watches} watches` }, 503);
      }
      const feed = this.#open(grant, () => authority(secret));
      // The watch may have hung up while the controller was being asked.
      if (c.req.raw.signal.aborted) feed.close();
      return c.body(feed.stream, 200, { "content-type": "application/x-ndjson", "cache-control": "no-store" });
    });
  }

  /** A trace that no watched rollout took part in may be anyone's customer's, and goes to no watch. */
  take(batch: Batch): void {
    if (this.#feeds.size === 0) return;
    let all: Span[];
    try {
      // The relay does not know the suite, whose `toolSpans` may take any other span for a call.
      all = batch.spans(() => true).map((span) => (roleOf(span) ? slimSpan(span, []) : span));
    } catch {
      this.lose(batch.sender);
      return;
    }
    const [feeds, { sender }, now] = [[...this.#feeds], batch, Date.now()];
    for (const [resource, spans] of groupsOf(all, (span) => span.resource)) {
      const customers = groupsOf(
        spans.filter(({ traceId }) => !isSuiteTrace(traceId)),
        ({ traceId }) => traceId,
      );
      const owners = feeds.filter(({ grant }) => revisionIn(grant, resource, sender) !== undefined);
      for (const feed of owners) {
        feed.pass(lineOf(resource, revisionIn(feed.grant, resource, sender), spans), sender);
        for (const traceId of customers.keys()) this.#shared.join(traceId, feed, now);
      }
      const namespace = this.#namespaceOf(resource, sender);
      // A pod can name any trace as its own, so a rollout's customers are never shown to another namespace.
      const readers = feeds.filter(
        (feed) => !owners.includes(feed) && [undefined, feed.grant.namespace].includes(namespace),
      );
      for (const [traceId, part] of readers.length > 0 ? customers : [])
        this.#shared.offer(traceId, { line: lineOf(resource, undefined, part), sender, readers }, now);
      const isPlaced = owners.length > 0 || firstText(resource, watchAttributes.rollout) !== undefined;
      const unplaced = isPlaced ? 0 : spans.filter(({ traceId }) => isSuiteTrace(traceId)).length;
      for (const feed of feeds) feed.unplaced += unplaced;
    }
    this.#shared.trim(now);
  }

  lose(sender: string | undefined, seen?: Buffer): void {
    for (const feed of this.#feeds) feed.lose(sender, seen);
  }

  isWatched({ resource }: Span, sender: string | undefined): boolean {
    return this.#namespaceOf(resource, sender) !== undefined;
  }

  /** That of the rollout whose pod this is, if it is a watched one's. */
  #namespaceOf(resource: Attributes, sender: string | undefined): string | undefined {
    const claimed = firstText(resource, watchAttributes.rollout);
    if (claimed !== undefined) return claimed.split("/")[0];
    const known = [...this.#feeds, ...[...this.#lingering.values()].filter(({ until }) => until > Date.now())];
    return known.find(({ grant }) => revisionIn(grant, resource, sender) !== undefined)?.grant.namespace;
  }

  close(): void {
    for (const feed of this.#feeds) feed.close();
  }

  /** A watch that was let in stays while the controller is away, with the pods that were last heard of. */
  #open(grant: WatchGrant, ask: () => Promise<WatchGrant | undefined>): Feed {
    const refresh = setInterval(async () => {
      feed.grant = (await ask().catch(() => undefined)) ?? feed.grant;
    }, refreshMs).unref();
    const room = (): number => this.#limits.watchBytes / Math.max(4, this.#feeds.size);
    const feed: Feed = new Feed(grant, room, () => {
      clearInterval(refresh);
      this.#feeds.delete(feed);
      for (const [name, { until }] of this.#lingering) if (until <= Date.now()) this.#lingering.delete(name);
      this.#lingering.set(`${grant.namespace}/${grant.rollout}`, { grant: feed.grant, until: Date.now() + lingerMs });
    });
    this.#feeds.add(feed);
    return feed;
  }
}

/** Only the leader knows. Each try is on a new connection, which the controllers' Service may give to another of them. */
export function controllerAt(url: string, http: Http): Authority {
  return (secret) =>
    pRetry(
      async () => {
        const request = {
          method: "GET",
          url: `${url}${watchPath}`,
          headers: { [secretHeader]: secret },
          timeoutMs: 1000,
        };
        const { status, text } = await http.send(request);
        if (status !== 200 && status !== 404) throw new Error(`the controller answered ${status}`);
        return status === 200 ? watchGrantSchema.parse(JSON.parse(text)) : undefined;
      },
      { retries: 8, minTimeout: 10, factor: 1, maxRetryTime: 2000 },
    );
}

/** Asks the webhook of the namespace that a secret starts with, which can speak only for spans that name that namespace. */
export function webhooksAt(url: string, http: Http): Authority {
  return async (secret) => {
    const namespace = /^([-a-z0-9]{1,63})\./.exec(secret)?.[1];
    if (!namespace) return undefined;
    const grant = await controllerAt(url.replace("{namespace}", namespace), http)(secret);
    return grant && { namespace, rollout: grant.rollout, pods: [] };
  };
}
