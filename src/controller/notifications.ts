import { readFile } from "node:fs/promises";
import axios from "axios";
import pLimit, { type LimitFunction } from "p-limit";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { isHttpUrl } from "../base/url.ts";
import { version } from "../base/version.ts";
import type { RolloutEvent } from "../rollout/actions.ts";
import { bodyFor, type Notification } from "./chat.ts";
import type { NotificationTarget } from "./settings.ts";

const timeoutMs = 10_000;
const concurrentPosts = 4;
/** For one webhook. What comes beyond them is dropped. */
const maxWaiting = 100;

/** Posts events to webhooks. Each has its own queue, and each event is sent once. */
export class Notifier {
  readonly #queues: { webhook: NotificationTarget; limit: LimitFunction }[];
  readonly #failed: (webhook: NotificationTarget, why: string) => void;
  readonly #open = new Set<Promise<void>>();

  constructor(webhooks: readonly NotificationTarget[], failed: (webhook: NotificationTarget, why: string) => void) {
    this.#queues = webhooks.map((webhook) => ({ webhook, limit: pLimit(concurrentPosts) }));
    this.#failed = failed;
  }

  /** Returns at once. */
  notify(rollout: SmokeRollout, events: readonly RolloutEvent[]): void {
    for (const { webhook, limit } of this.#queues) {
      for (const event of events.filter(webhook.wants)) {
        if (limit.pendingCount >= maxWaiting) {
          this.#failed(webhook, `${maxWaiting} notifications are already waiting`);
          continue;
        }
        const sent = limit(post, webhook, notificationOf(rollout, event))
          .catch((error: Error) => this.#failed(webhook, error.message))
          .finally(() => this.#open.delete(sent));
        this.#open.add(sent);
      }
    }
  }

  async flush(): Promise<void> {
    await Promise.all(this.#open);
  }
}

function notificationOf({ metadata }: SmokeRollout, event: RolloutEvent): Notification {
  const { name, namespace } = metadata;
  const { reason = event.reason, findings = [], ...place } = event.about ?? {};
  return {
    text: `${namespace}/${name}: ${event.message}`,
    event: event.reason,
    rollout: name,
    namespace,
    ...place,
    reason,
    findings,
  };
}

/** Its errors never quote the URL or the answer, since whoever has the URL can post to it. */
async function post({ urlFile }: NotificationTarget, notification: Notification): Promise<void> {
  // Read each time, so that a Secret can be made or rotated with no restart.
  const url = (await readFile(urlFile, "utf8")).trim();
  if (!isHttpUrl(url)) throw new Error("its file holds no http or https URL");
  const signal = AbortSignal.timeout(timeoutMs);
  const headers = { "user-agent": `smokegate/${version}` };
  const { status, data } = await axios
    .post(url, bodyFor(url, notification), {
      headers,
      signal,
      maxRedirects: 0,
      responseType: "stream",
      validateStatus: null,
    })
    .catch((error: NodeJS.ErrnoException) => {
      throw new Error(signal.aborted ? "it did not answer in time" : `it could not be reached (${error.code})`);
    });
  data.destroy();
  if (status >= 300) throw new Error(`it answered ${status}`);
}
