import { beatMs, type FeedLine } from "../../adapters/traces/relay-protocol.ts";
import { type Attributes, firstText, type Span } from "../../adapters/traces/span.ts";
import { type WatchGrant, watchAttributes } from "../../api/watch-job.ts";

/** Senders beyond this many are not remembered. */
const maxSenders = 1000;

/** The revision of the rollout's pod that has this resource, and sent it from this address. */
export function revisionIn(grant: WatchGrant, resource: Attributes, sender: string | undefined): string | undefined {
  const claimed = firstText(resource, watchAttributes.rollout);
  if (claimed !== undefined) {
    return claimed === `${grant.namespace}/${grant.rollout}`
      ? firstText(resource, watchAttributes.revision)
      : undefined;
  }
  if ((firstText(resource, "k8s.namespace.name") ?? grant.namespace) !== grant.namespace) return undefined;
  const name = firstText(resource, "k8s.pod.name", "host.name");
  const address = firstText(resource, "k8s.pod.ip") ?? sender ?? "";
  const { pods } = grant;
  return (pods.find((pod) => pod.name === name) ?? pods.find((pod) => pod.addresses.includes(address)))?.revision;
}

/** Only the watch's own pods have a revision: another service may be a rollout too, with revisions of its own. */
export function lineOf(resource: Attributes, revision: string | undefined, spans: readonly Span[]): string {
  return encode({
    resource: { ...resource, [watchAttributes.revision]: revision },
    spans: spans.map((span) => ({ ...span, resource: undefined })),
  });
}

/** Node's readline ends a line at these two as well. */
function encode(line: FeedLine): string {
  return JSON.stringify(line).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
}

/** The stream to one watch. What the watch is too slow to take is dropped, and it is told so. */
export class Feed {
  readonly stream: ReadableStream<Uint8Array>;
  grant: WatchGrant;
  /** Suites' spans that were nobody's, since the last beat. */
  unplaced = 0;
  /** The addresses that its spans have come from. */
  readonly #senders = new Set<string | undefined>();
  readonly #room: () => number;
  readonly #closed: () => void;
  readonly #beats = setInterval(() => this.#beat(), beatMs).unref();
  #queue?: ReadableStreamDefaultController<Uint8Array>;
  #hasLost = false;

  constructor(grant: WatchGrant, room: () => number, closed: () => void) {
    this.grant = grant;
    this.#room = room;
    this.#closed = closed;
    this.stream = new ReadableStream<Uint8Array>(
      {
        start: (queue): void => {
          this.#queue = queue;
        },
        cancel: (): void => this.close(),
      },
      new ByteLengthQueuingStrategy({ highWaterMark: 0 }),
    );
    this.#beat();
  }

  /** `line` comes from `lineOf`. */
  pass(line: string, sender: string | undefined): void {
    if (this.#senders.size < maxSenders) this.#senders.add(sender);
    if (!this.#send(line)) this.drop();
  }

  /** Spans that it should have had are gone. */
  drop(): void {
    this.#hasLost = true;
  }

  /** An export could not be read, of which `seen` is the start. Other senders' troubles are not this rollout's. */
  lose(sender: string | undefined, seen?: Buffer): void {
    const { namespace, rollout, pods } = this.grant;
    // Until some of the rollout's spans have come, any sender may be the collector that they come through.
    const mayBeOurs =
      this.#senders.size === 0 ||
      this.#senders.size >= maxSenders ||
      [`${namespace}/${rollout}`, ...pods.map(({ name }) => name)].some((name) => seen?.includes(name));
    this.#hasLost ||= mayBeOurs || this.#senders.has(sender) || revisionIn(this.grant, {}, sender) !== undefined;
  }

  close(): void {
    clearInterval(this.#beats);
    this.#queue = undefined;
    this.#closed();
  }

  #beat(): void {
    if (!this.#send(encode({ beat: Date.now(), lost: this.#hasLost, unplaced: this.unplaced }))) return;
    this.#hasLost = false;
    this.unplaced = 0;
  }

  #send(line: string): boolean {
    const waiting = -(this.#queue?.desiredSize ?? -Infinity);
    if (waiting >= this.#room()) return false;
    this.#queue?.enqueue(Buffer.from(`${line}\n`));
    return true;
  }
}
