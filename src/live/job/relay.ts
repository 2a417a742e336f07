import { randomBytes } from "node:crypto";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { describeAnswer, showUrl } from "../../adapters/http/answer.ts";
import type { Http } from "../../adapters/http/port.ts";
import { beatMs, type FeedLine } from "../../adapters/traces/relay-protocol.ts";
import { keyOf, type RelayState, secretHeader, watchAttributes, watchPath } from "../../api/watch-job.ts";
import { maxDurationMs } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { now, pause } from "../../base/time.ts";
import type { SpanSink, SpanSource } from "../watch.ts";

const broken = "the connection to the relay broke";
const retryMs = 300;
/** A connection may die with no sign of it. */
const silentMs = 20 * beatMs;

/** Takes a rollout's spans from the relay, which asks the controller whether this watch's log has named its key. */
export class RelayFeed {
  readonly state: RelayState;
  readonly #secret: string;
  readonly #url: string;
  readonly #candidate: string | undefined;
  readonly #http: Http;
  /** On this clock, when the relay sent the latest beat that has come. */
  #heardUntil = 0;

  constructor(url: string, candidate: string | undefined, http: Http, namespace?: string) {
    this.#secret = (namespace ? `${namespace}.` : "") + randomBytes(32).toString("base64url");
    this.#url = url.replace(/\/+$/, "");
    this.#candidate = candidate;
    this.#http = http;
    this.state = { key: keyOf(this.#secret), problem: "has not been reached yet", candidateSpans: 0, unplacedSpans: 0 };
  }

  /** How far behind the relay this end may be. */
  get lagMs(): number {
    return this.state.problem === undefined ? Math.max(0, now() - this.#heardUntil) : 0;
  }

  readonly source: SpanSource = async (sink) => {
    const stop = new AbortController();
    const following = this.#follow(sink, stop.signal);
    const close = (): Promise<void> => {
      stop.abort();
      return following;
    };
    return { name: `the relay at ${showUrl(this.#url)}`, close };
  };

  async #follow(sink: SpanSink, signal: AbortSignal): Promise<void> {
    let hasBroken = false;
    while (!signal.aborted) {
      // Whatever was sent between two connections is lost, and that shows only once the second is made.
      const problem = await this.#read(sink, hasBroken, signal).catch(messageOf);
      if (this.state.problem === undefined && !signal.aborted) {
        hasBroken = true;
        sink.lose(broken);
      }
      this.state.problem = clip(`at ${showUrl(this.#url)} is down or gives no spans: it ${problem}`, 400);
      await pause(retryMs, signal);
    }
  }

  /** Gives the reason why it ended. */
  async #read(sink: SpanSink, followsGap: boolean, stop: AbortSignal): Promise<string> {
    const hangUp = new AbortController();
    const abort = (): void => hangUp.abort(new Error("fell silent"));
    const watchdog = setTimeout(abort, silentMs);
    try {
      const answer = await this.#http.open({
        ...{ method: "GET", url: `${this.#url}${watchPath}`, headers: { [secretHeader]: this.#secret } },
        ...{ timeoutMs: maxDurationMs, maxBytes: Infinity, signal: AbortSignal.any([stop, hangUp.signal]) },
      });
      if (answer.status !== 200) return describeAnswer({ ...answer, text: await text(answer.body) });
      if (followsGap) sink.lose(broken);
      // The quickest beat so far gives the difference between the two clocks.
      let offset = Infinity;
      for await (const json of createInterface({ input: Readable.from(answer.body) })) {
        watchdog.refresh();
        const line = parseLine(json);
        if (!line) break;
        if ("beat" in line) {
          offset = Math.min(offset, now() - line.beat);
          this.#heardUntil = line.beat + offset;
          this.state.problem = undefined;
          this.state.unplacedSpans += line.unplaced;
          if (line.lost) sink.lose("the relay refused an export, or had no room for it");
        } else {
          const { resource, spans } = line;
          if (resource[watchAttributes.revision] === this.#candidate) this.state.candidateSpans += spans.length;
          sink.add(spans.map((span) => ({ ...span, resource })));
        }
      }
      return "closed the connection";
    } finally {
      clearTimeout(watchdog);
      abort();
    }
  }
}

/** The parser's error for a line that was cut off would quote a customer's words. */
function parseLine(json: string): FeedLine | undefined {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
