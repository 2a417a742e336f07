import { createHttp } from "../adapters/http/client.ts";
import { openLedgers } from "../adapters/ledgers/index.ts";
import type { Suite } from "../api/suite/suite.ts";
import type { Variables } from "../api/suite/variables.ts";
import { messageOf } from "../base/errors.ts";
import { now, pause } from "../base/time.ts";
import { subjectKey, subjectsOf } from "../checks/action.ts";
import { type LiveLedger, overlapMs } from "./ledger.ts";

/** The suite's variables, with `${since}` and `${sinceUnix}` at these values. */
export type VariablesWith = (values: { since: string; sinceUnix: number }) => Variables;

export interface LedgerPolls {
  /** Reads each ledger once more, when the calls so far have settled. */
  drain(): Promise<void>;
  close(): Promise<void>;
}

/** An error may quote the answer, so only the words that say what kind it is are repeated. */
const causes = new RegExp(
  [
    String.raw`answered \d{3}|exited \d+|more than the limit of \d+ \w+|\bE(CONN|NOT|AI_|HOST|NET|NOENT)[A-Z_]*|timed out|in time`,
    "no list of records|a record has no id|more pages|only a part of the records|in place of JSON|printed no JSON",
    "answered by a cache|reported an error|permission denied|authentication failed|does not exist|syntax error",
    "row-level security|certificate|connection refused",
  ].join("|"),
);

/** Resolves once each ledger has been asked for the first time, and goes on asking. */
export async function pollLedgers(
  suite: Suite,
  variablesWith: VariablesWith,
  ledgers: ReadonlyMap<string, LiveLedger>,
): Promise<LedgerPolls> {
  const at = (time: number): Variables =>
    variablesWith({ since: new Date(time).toISOString().replace(/\.\d+/, ""), sinceUnix: Math.floor(time / 1000) });
  const configs = suite.live?.ledgers ?? {};
  const used = Object.entries(suite.auth).filter(([name]) =>
    Object.values(configs).some((one) => "auth" in one && one.auth === name),
  );
  const settings = at(0).value({ auth: Object.fromEntries(used), ca: suite.tls?.ca });
  const http = createHttp(settings as Pick<Suite, "auth"> & { ca?: string });
  const sources = openLedgers(configs, http, { isLive: true });
  const [stopped, closed] = [new AbortController(), new AbortController()];

  const polls = Object.entries(configs).flatMap(([name, { subject, interval, settle }]) => {
    const [source, ledger] = [sources.byName.get(name), ledgers.get(name)];
    if (!source || !ledger) return [];
    let since = Date.now() - overlapMs;
    const read = async (): Promise<number> => {
      const [startedAt, next] = [now(), Date.now() - overlapMs];
      try {
        const records = (await source.resolve(at(since)).read(closed.signal)).map(({ id, data }) => ({
          id,
          subjects: [...new Set(subjectsOf({ arguments: data }, subject).map(subjectKey))],
        }));
        ledger.read({ startedAt, endedAt: now(), records });
        since = next;
      } catch (error) {
        if (!closed.signal.aborted) ledger.fail(causes.exec(messageOf(error))?.[0] ?? "it gave no usable answer");
      }
      return startedAt;
    };
    const first = read();
    const repeat = async (): Promise<void> => {
      for (let startedAt = await first; ; startedAt = await read()) {
        await pause(startedAt + interval - now(), stopped.signal);
        if (stopped.signal.aborted) return;
      }
    };
    return { first, repeating: repeat(), read, settle };
  });
  await Promise.all(polls.map(({ first }) => first));
  return {
    async drain(): Promise<void> {
      stopped.abort();
      await Promise.all(
        polls.map(({ repeating, read, settle }) =>
          Promise.all([repeating, pause(settle + 100, closed.signal)]).then(read),
        ),
      );
    },
    async close(): Promise<void> {
      stopped.abort();
      closed.abort();
      await Promise.all([...polls.map(({ repeating }) => repeating), sources.close(), http.close()]);
    },
  };
}
