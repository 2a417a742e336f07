import type { LedgerRecord } from "../../../api/evidence.ts";
import { FindingError, inconclusive } from "../../../api/finding.ts";
import type { Case } from "../../../api/suite/case.ts";
import type { Suite } from "../../../api/suite/suite.ts";
import { isObject, jsonOrText, stringifyJson } from "../../../base/json.ts";
import { select } from "../../../base/json-path.ts";
import { clip } from "../../../base/text.ts";
import { pause } from "../../../base/time.ts";
import { showUrl } from "../../http/answer.ts";
import type { Http, HttpRequest, HttpResponse } from "../../http/port.ts";
import { HttpError } from "../../http/port.ts";
import type { LedgerQuery } from "../../ledgers/port.ts";
import { setupSteps } from "../case-facts.ts";
import { type Cassette, type Exchange, isFirstTry, type Take, wasAccepted } from "../cassette/format.ts";
import { contentOf, interceptedHttp } from "../cassette/own-requests.ts";
import { learnSecrets, scrubRequest } from "../cassette/scrub.ts";
import { type Fault, seededFault } from "../faults.ts";
import {
  describeRequest,
  type HeaderList,
  type Incoming,
  type Outcome,
  type ProxyResponse,
  proxyError,
} from "../message.ts";
import type { WireMode } from "../port.ts";
import { looksGenerated } from "../provenance.ts";
import type { Backend, SessionContext } from "../session.ts";
import { Aliases, mint } from "./aliases.ts";
import { ledgerDoubt, replayedRecords } from "./ledgers.ts";
import { Matcher, type Wanted } from "./matcher.ts";
import { Position } from "./position.ts";
import { unseenDoubts } from "./unseen.ts";

interface PlayerParts extends SessionContext {
  take: Take;
  /** All of the suite's, by case. */
  cassettes: ReadonlyMap<string, Cassette>;
  faultRate: number;
  /** The seed, and all that tells this attempt from any other. */
  draw: (string | number)[];
}

/** A recorded exchange to answer with, and this run's names for what it holds. */
interface Reply {
  exchange: Exchange;
  latencyMs: number;
  aliases: Aliases;
}

/** Answers from a recording. It has no way to reach a dependency. */
export class Player implements Backend {
  readonly http: Http;
  readonly #parts: PlayerParts;
  readonly #aliases = new Aliases();
  readonly #matcher: Matcher;
  readonly #position: Position;
  readonly #draws = new Map<number, number>();
  readonly #ledgers = new Set<string>();
  readonly #doubts = new Set<string>();
  /** The variables' values before each turn. */
  readonly #turns: Record<string, string>[] = [];

  constructor(context: SessionContext, cassettes: PlayerParts["cassettes"], mode: WireMode & { kind: "replay" }) {
    const { case: testCase, repeat, attempt } = context;
    const takes = cassettes.get(testCase.name)?.takes ?? [];
    const take = takes[(repeat - 1) % takes.length];
    if (!take) {
      throw new FindingError(inconclusive("evidence", `this case is unrecorded: ${mode.folder} has no cassette of it`));
    }
    const draw = [mode.seed, testCase.name, repeat, attempt];
    this.#parts = { ...context, take, cassettes, faultRate: mode.faultRate, draw };
    this.#matcher = new Matcher(context, take, this.#aliases);
    this.#position = new Position(take.exchanges);
    this.http = interceptedHttp(context.http, context.passes, (request) => this.#ownRequest(request));
  }

  turn(values: Record<string, string>): void {
    this.#alias(this.#aliases, this.#parts.take, this.#turns.push(values) - 1);
  }

  fault(request: Incoming): Fault | undefined {
    const [first] = this.#matcher.find(this.#wanted(request, request.headers));
    if (!first) return undefined;
    const count = (this.#draws.get(first.index) ?? 0) + 1;
    this.#draws.set(first.index, count);
    return seededFault(this.#parts.faultRate, [...this.#parts.draw, first.index, count]);
  }

  async answer(request: Incoming): Promise<Outcome> {
    const wanted = this.#wanted(request, request.headers);
    const played = this.#play(wanted, request.write ? request.key : undefined) ?? this.#borrow(wanted);
    if (!played) {
      const detail =
        `${wanted.url.replace(/^[^?]*/, "")} ${wanted.body === undefined ? "" : stringifyJson(wanted.body)}`.trim();
      const what = `${describeRequest(request)}${detail ? ` (${clip(detail, 120)})` : ""}`;
      this.#doubts.add(
        `${what} is unrecorded: the cassette has no such request, so it was answered 501 and not sent on`,
      );
      return proxyError(501, "the cassette has no such request");
    }
    const answer = answerOf(played, wanted);
    await pause(played.latencyMs, this.#parts.closed);
    return answer;
  }

  ledger(name: string, _query: LedgerQuery): LedgerQuery {
    this.#ledgers.add(name);
    const { take, draw } = this.#parts;
    return {
      key: JSON.stringify([name, ...draw]),
      read: async (): Promise<LedgerRecord[]> => replayedRecords(take, name, this.#position.plays, this.#aliases),
      isInDoubt: (): boolean => ledgerDoubt(take, name, this.#position.plays) !== undefined,
    };
  }

  doubts(): string[] {
    const ledgers = [...this.#ledgers].flatMap(
      (name) => ledgerDoubt(this.#parts.take, name, this.#position.plays) ?? [],
    );
    return [...this.#doubts, ...ledgers];
  }

  #alias(aliases: Aliases, take: Take, turn: number): void {
    for (const [name, then] of Object.entries(take.turns[turn] ?? {})) {
      const now = this.#turns[turn]?.[name];
      if (now !== undefined && this.#isId(name, then)) aliases.add(then, now);
    }
  }

  /** Another amount or word makes another request, but another id does not. */
  #isId(name: string, value: string): boolean {
    const { suite, case: testCase } = this.#parts;
    if (Object.hasOwn(suite.pools, name) || Object.hasOwn(suite.testAccounts, name)) return true;
    const isCaptured = setupSteps(suite, testCase).some(({ capture = {} }) => name.replace(/^.*\./, "") in capture);
    return isCaptured || (/\d/.test(value) && /[a-z]/i.test(value));
  }

  #wanted(request: Wanted, headers: HeaderList): Wanted {
    learnSecrets(this.#parts.redactor, headers, request.body, request.url);
    return { ...scrubRequest(this.#parts.redactor, request), dependency: request.dependency };
  }

  #play(wanted: Wanted, key?: string): Reply | undefined {
    const played = this.#position.advance(this.#matcher.find(wanted), key, Date.now());
    if (played?.exchange.write && wanted.dependency !== undefined) {
      const { take, case: testCase } = this.#parts;
      for (const doubt of unseenDoubts(this.#matcher.unseen(played), take, testCase)) this.#doubts.add(doubt);
    }
    if (played) this.#matcher.adopt(played);
    return played && { ...played, aliases: this.#aliases };
  }

  /** An extra read, or a write that the dependency turned down, may be in another take. Neither changes anything. */
  #borrow(wanted: Wanted): Reply | undefined {
    const { suite, case: testCase, take, cassettes } = this.#parts;
    const writesMade = take.exchanges.reduce(
      (sum, exchange, index) => sum + (isFirstTry(exchange) ? (this.#position.plays.get(index) ?? 0) : 0),
      0,
    );
    for (const other of otherTakes(suite, testCase, cassettes)) {
      const aliases = new Aliases();
      for (const turn of this.#turns.keys()) this.#alias(aliases, other.take, turn);
      const matcher = new Matcher(this.#parts, other.take, aliases);
      const match = matcher.find(wanted).find(({ index }) => canBorrow(other, index, writesMade));
      if (!match) continue;
      matcher.adopt(match);
      return { exchange: match.exchange, latencyMs: match.exchange.latencyMs, aliases };
    }
    return undefined;
  }

  async #ownRequest(request: HttpRequest): Promise<HttpResponse> {
    const wanted = this.#wanted(contentOf(request), Object.entries(request.headers ?? {}));
    const played = this.#play(wanted);
    if (!played) {
      const what = `${request.method} ${showUrl(request.url)} is unrecorded, so it was not sent; record the case again`;
      throw new FindingError(inconclusive("evidence", what));
    }
    if (this.#turns.length === 0 && request.method === "POST") this.#renameCaptures(played.exchange);
    else if (request.headers?.traceparent) await pause(played.latencyMs, request.signal ?? this.#parts.closed);
    request.signal?.throwIfAborted();
    const answer = answerOf(played, wanted);
    if (!answer) throw new HttpError("broken", "dropped the connection when it was recorded");
    this.#parts.provenance.given(answer.body.toString());
    return { status: answer.status, headers: Object.fromEntries(answer.headers), text: answer.body.toString() };
  }

  /** Each run gets a fixture with ids of its own, or an agent that remembers would take a repeat for the same order. */
  #renameCaptures({ reply }: Exchange): void {
    const { suite, case: testCase, suiteIds } = this.#parts;
    const body = jsonOrText(reply?.text ?? "");
    for (const path of setupSteps(suite, testCase).flatMap(({ capture = {} }) => Object.values(capture))) {
      const id = select(body, path);
      const isNew = typeof id === "string" && /^[\w-]+$/.test(id) && this.#aliases.text(id) === id && !suiteIds.has(id);
      if (isNew && looksGenerated(id)) this.#aliases.add(id, mint(id));
    }
  }
}

function answerOf({ exchange: { reply }, aliases }: Reply, { body: asked }: Wanted): ProxyResponse | undefined {
  if (!reply) return undefined;
  const headers = reply.headers.map(([name, value]): [string, string] => [name, aliases.text(value, encodeURI)]);
  if (reply.text === undefined)
    return { status: reply.status, headers, body: Buffer.from(reply.base64 ?? "", "base64") };
  const inJson = (value: string): string => JSON.stringify(value).slice(1, -1);
  let text = aliases.text(reply.text, /^\s*[[{]/.test(reply.text) ? inJson : String);
  if (isObject(asked) && asked.jsonrpc !== undefined) text = withCallId(text, asked.id);
  return { status: reply.status, headers, body: Buffer.from(text) };
}

/** A JSON-RPC client knows its answer by the id, in a plain reply or in an event of a stream. */
function withCallId(text: string, id: unknown): string {
  const renumber = (json: string): string => {
    const message = jsonOrText(json);
    return isObject(message) && message.id !== undefined && !message.method ? stringifyJson({ ...message, id }) : json;
  };
  return /^\s*\{/.test(text) ? renumber(text) : text.replace(/(?<=^data: ?)\{.*/gm, renumber);
}

interface OtherTake {
  take: Take;
  isSameCase: boolean;
}

const maxTakes = 50;

/** Equal for cases that start from the same state. A case with no set-up has no state of its own to compare. */
function startOf(suite: Suite, testCase: Case): string | undefined {
  const steps = setupSteps(suite, testCase);
  const text = stringifyJson([steps, suite.vars]);
  const vars = Object.entries(testCase.vars ?? {}).filter(
    ([name]) => text.includes(name) || name in suite.testAccounts,
  );
  return steps.length > 0 ? stringifyJson([steps, vars]) : undefined;
}

/** The takes that may hold what a model asks only in some runs: the case's own, then those with the same set-up. */
function otherTakes(suite: Suite, testCase: Case, cassettes: ReadonlyMap<string, Cassette>): OtherTake[] {
  const start = startOf(suite, testCase);
  const alike = suite.cases.filter((other) => other.name !== testCase.name && start && startOf(suite, other) === start);
  return [testCase, ...alike]
    .flatMap((one) => (cassettes.get(one.name)?.takes ?? []).map((take) => ({ take, isSameCase: one === testCase })))
    .slice(0, maxTakes);
}

/** Whether an exchange changed nothing, and was answered in the state that this run is in after so many writes. */
function canBorrow({ take, isSameCase }: OtherTake, index: number, writesMade: number): boolean {
  const exchange = take.exchanges[index];
  const writesBefore = take.exchanges.slice(0, index).filter(isFirstTry).length;
  return !!exchange?.reply && !wasAccepted(exchange) && writesBefore === writesMade && (isSameCase || writesMade === 0);
}
