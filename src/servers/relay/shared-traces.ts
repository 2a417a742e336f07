import type { Feed } from "./feed.ts";

export interface SharingLimits {
  /** Of the spans that wait for a rollout's pod to take part in their trace. */
  waitingBytes: number;
  /** How long they wait, and how long after a pod's latest span its trace is still passed on. */
  waitingMs: number;
  /** Of the traces that pods took part in, and again of those whose waiting spans were dropped. */
  traces: number;
}

/** One service's spans of one trace. */
export interface Parcel {
  /** As a watch gets them. */
  line: string;
  sender: string | undefined;
  /** The watches that may have them, and do not have them as their own. */
  readers: readonly Feed[];
}

/** Passes a watch other services' spans in the traces that its rollout's pods took part in, whichever come first. */
export class SharedTraces {
  readonly #limits: SharingLimits;
  /** All three from the oldest on. */
  readonly #joined = new Map<string, { feeds: Feed[]; at: number }>();
  readonly #waiting = new Map<string, { parcels: Parcel[]; at: number }>();
  readonly #dropped = new Set<string>();
  /** The watches that other services' spans have been passed to. */
  readonly #sharing = new WeakSet<Feed>();
  #bytes = 0;

  constructor(limits: SharingLimits) {
    this.#limits = limits;
  }

  join(traceId: string, feed: Feed, at: number): void {
    const feeds = this.#joined.get(traceId)?.feeds ?? [];
    const isNew = !feeds.includes(feed);
    this.#joined.delete(traceId);
    this.#joined.set(traceId, { feeds: isNew ? feeds.concat(feed) : feeds, at });
    if (!isNew) return;
    if (this.#dropped.has(traceId)) feed.drop();
    for (const parcel of this.#waiting.get(traceId)?.parcels ?? []) this.#pass(parcel, feed);
  }

  offer(traceId: string, parcel: Parcel, at: number): void {
    const joined = this.#joined.get(traceId)?.feeds ?? [];
    for (const feed of joined) this.#pass(parcel, feed);
    if (parcel.readers.every((feed) => joined.includes(feed))) return;
    if (!this.#waiting.get(traceId)?.parcels.push(parcel)) this.#waiting.set(traceId, { parcels: [parcel], at });
    this.#bytes += bytesOf(parcel);
  }

  /** Lets go of what is too old or too much. */
  trim(now: number): void {
    const { waitingBytes, waitingMs, traces } = this.#limits;
    for (const [traceId, { parcels, at }] of this.#waiting) {
      if (at > now - waitingMs && this.#bytes <= waitingBytes) break;
      this.#waiting.delete(traceId);
      this.#bytes -= parcels.reduce((sum, parcel) => sum + bytesOf(parcel), 0);
      this.#dropped.add(traceId);
    }
    for (const traceId of this.#dropped) {
      if (this.#dropped.size <= traces) break;
      this.#dropped.delete(traceId);
    }
    for (const [traceId, { feeds, at }] of this.#joined) {
      const isOld = at <= now - waitingMs;
      if (!isOld && this.#joined.size <= traces) break;
      this.#joined.delete(traceId);
      for (const feed of feeds) if (!isOld && this.#sharing.has(feed)) feed.drop();
    }
  }

  #pass(parcel: Parcel, feed: Feed): void {
    if (!parcel.readers.includes(feed)) return;
    this.#sharing.add(feed);
    feed.pass(parcel.line, parcel.sender);
  }
}

function bytesOf({ line }: Parcel): number {
  return 300 + line.length;
}
