import { Agent, type IncomingHttpHeaders, request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { eventually, setting } from "./cluster.ts";

export interface Call {
  /** The hostname that the HTTPRoute matches. */
  host: string;
  path?: string;
  method?: string;
  headers?: Record<string, string>;
  /** Makes it a POST of JSON. It is given the request's number. */
  body?: (index: number) => unknown;
}

export interface Answer {
  sentAt: number;
  /** 0 when there was no answer. */
  status: number;
  /** From the header x-revision. */
  revision?: string;
  headers?: IncomingHttpHeaders;
  body: string;
}

const agent = new Agent({ keepAlive: true, timeout: 20_000 });

export function throughGateway({ host, path = "/", headers, body, method = body ? "POST" : "GET" }: Call, index = 0) {
  const sentAt = Date.now();
  const options = {
    agent,
    method,
    headers: { host, "content-type": "application/json", ...headers },
    signal: AbortSignal.timeout(30_000),
  };
  return new Promise<Answer>((resolve) => {
    const failed = (error: Error) => resolve({ sentAt, status: 0, body: error.message });
    request(new URL(path, setting("SMOKEGATE_GATEWAY_URL")), options, (response) => {
      const revision = response.headers["x-revision"] as string | undefined;
      text(response).then(
        (body) => resolve({ sentAt, status: response.statusCode!, revision, headers: response.headers, body }),
        failed,
      );
    })
      .on("error", failed)
      .end(body && JSON.stringify(body(index)));
  });
}

/** Waits until the gateway serves the host, and then calls it steadily until stopped, for at most ten minutes. */
export async function startCustomers(call: Call, perSecond = 20) {
  await eventually(`the gateway to serve ${call.host}`, async () => (await throughGateway(call)).status === 200);
  const answers: Answer[] = [];
  const sent: Promise<unknown>[] = [];
  let stopped = false;
  void (async () => {
    for (let index = 1; !stopped && index <= perSecond * 600; index++) {
      sent.push(throughGateway(call, index).then((answer) => answers.push(answer)));
      await setTimeout(1000 / perSecond);
    }
  })();
  return {
    answers,
    failures: () => answers.filter(({ status }) => status !== 200),
    servedBy: (revision: string, since = 0) =>
      answers.filter((answer) => answer.revision === revision && answer.sentAt >= since).length,
    /** The revisions that answer the next `count` requests. */
    async next(count = 40) {
      const from = Date.now();
      const later = () => answers.filter(({ sentAt }) => sentAt >= from);
      await eventually(`${count} more answers`, () => later().length >= count);
      return [...new Set(later().map(({ revision }) => revision))].sort();
    },
    async stop() {
      stopped = true;
      await Promise.all(sent);
    },
  };
}

/** The headers that bring a stamp back, and how to read one from an answer. */
export const stampings = {
  cookie: {
    affinity: { cookie: "revision" },
    send: (stamp: string) => ({ cookie: `theme=dark; revision=${stamp}; cart=1` }),
    read: ({ headers }: Answer) => /revision=(\w+)/.exec(`${headers?.["set-cookie"]}`)?.[1],
  },
  header: {
    affinity: { header: "x-stamp" },
    send: (stamp: string) => ({ "x-stamp": stamp }),
    read: ({ headers }: Answer) => headers?.["x-stamp"] as string | undefined,
  },
};

/** Customers who each take three turns, and bring back the stamp of the answer before. */
export function startConversations(
  host: string,
  { send, read }: (typeof stampings)[keyof typeof stampings],
  perSecond = 5,
) {
  const conversations: Promise<Answer[]>[] = [];
  async function converse() {
    const turns = [await throughGateway({ host })];
    while (turns.length < 3) {
      await setTimeout(700);
      turns.push(await throughGateway({ host, headers: send(read(turns.at(-1)!) ?? "") }));
    }
    return turns;
  }
  const timer = setInterval(() => conversations.push(converse()), 1000 / perSecond).unref();
  return {
    stop() {
      clearInterval(timer);
      return Promise.all(conversations);
    },
  };
}
