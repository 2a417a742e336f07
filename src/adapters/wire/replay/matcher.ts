import type { Suite } from "../../../api/suite/suite.ts";
import { type Field, fieldsIn, isNear, isRemark, momentOf, remarksIn } from "../../../base/fields.ts";
import { isObject, own } from "../../../base/json.ts";
import type { Exchange, Take } from "../cassette/format.ts";
import { essentials, fieldsOf, ignoredBy, textOf } from "../fields.ts";
import type { RequestContent } from "../message.ts";
import { idsIn, looksGenerated, Provenance, splitWords } from "../provenance.ts";
import type { SessionContext } from "../session.ts";
import type { Aliases } from "./aliases.ts";
import type { Unseen } from "./unseen.ts";

type Pair = [recorded: string, current: string];

export interface Match {
  index: number;
  exchange: Exchange;
  /** The new aliases that it would take. */
  pairs: Pair[];
  /** The request, with its lists in the order of the recording, and the names of those that were in another. */
  asked: Wanted;
  reordered: string[];
}

export type Wanted = RequestContent & { dependency?: string };

/** The suite's own requests name a host, which need not be the same on replay. */
function hostless<T extends RequestContent>(request: T): T {
  return { ...request, url: request.url.replace(/^https?:\/\/[^/?]*/i, "") };
}

const maxReordered = 200;
/** Lists in which an item's place is its meaning. */
const positional = /^(params|args|arguments|coordinates|range|between)$/i;

/** Text for a person to read, under a name that is not a remark's. */
function isProse({ names, value }: Field): boolean {
  return (
    /(^|[_-])(message|text|body|content|subject|title|summary|details|remarks?|note|reason|comment)$/i.test(
      names.at(-1) ?? "",
    ) && / /.test(value)
  );
}

/** Finds the recorded exchanges that ask for the same thing as a request. */
export class Matcher {
  readonly #suite: Suite;
  readonly #aliases: Aliases;
  readonly #then: Provenance;
  readonly #now: Provenance;
  readonly #recorded: { exchange: Exchange; fields: Field[] }[];

  constructor({ suite, suiteIds, provenance }: SessionContext, take: Take, aliases: Aliases) {
    this.#suite = suite;
    this.#aliases = aliases;
    this.#now = provenance;
    this.#then = new Provenance(suiteIds);
    let talking = false;
    this.#recorded = take.exchanges.map((exchange) => {
      if (!talking && exchange.dependency !== undefined) {
        talking = true;
        this.#then.declared(take.turns.flatMap(Object.values).join(" "));
      }
      this.#then.sent(textOf(exchange.request));
      const fields = this.#essentials({ ...exchange.request, dependency: exchange.dependency }, this.#then);
      this.#then.given(exchange.reply?.text ?? "");
      return { exchange, fields };
    });
  }

  /** Those that need the fewest new aliases, in the order of the recording. */
  find(wanted: Wanted): Match[] {
    const matches = this.#recorded.flatMap(({ exchange, fields: recorded }, index) => {
      const { dependency, request } = exchange;
      if (dependency !== wanted.dependency || request.method !== wanted.method) return [];
      const reordered: string[] = [];
      const asked = { ...wanted, body: this.#inOrderOf(request.body, wanted.body, reordered) };
      const fields = this.#essentials(asked, this.#now);
      // A write's answer does not turn on its wording, even where a remark is all that it holds.
      const isAside = (field: Field): boolean =>
        exchange.write ? isRemark(field) || isProse(field) : remarksIn(fields).has(field);
      const pairs: Pair[] = [];
      if (recorded.length !== fields.length) return [];
      const same = fields.every((field, at) => {
        const old = recorded[at];
        if (old?.place !== field.place || old.isText !== field.isText) return false;
        if (this.#aliases.agree(old.value, field.value)) return true;
        // A reason such as `duplicate` may be one of a fixed set, and the dependency might refuse any other.
        const isCode = /reason$/i.test(old.place) && /^([a-z_-]+|[A-Z_]+)$/.test(old.value);
        if (isAside(field) && old.isText && !isCode) return pairs.push([old.value, field.value]);
        // A read of "the last seven days" names other times on each run.
        const then = exchange.write ? undefined : momentOf(old.value);
        if (then && !this.#then.isGiven(old.value) && isNear(momentOf(field.value), then + wanted.at - request.at))
          return true;
        return this.#sameWords(old.value, field.value, dependency === undefined, pairs);
      });
      return same ? [{ index, exchange, pairs, reordered, asked }] : [];
    });
    const cost = ({ pairs, reordered }: Match): number => pairs.length + reordered.length;
    const least = Math.min(...matches.map(cost));
    return matches.filter((match) => cost(match) === least);
  }

  /** Takes a match's aliases, and those for request ids and the like, which a reply may echo. */
  adopt({ exchange, pairs, asked }: Match): void {
    const current = new Map(fieldsOf(hostless(asked)).map(({ place, value }) => [place, value]));
    for (const { place, value } of fieldsOf(hostless(exchange.request))) {
      if (looksGenerated(value) && !this.#then.isGiven(value)) this.#aliases.add(value, current.get(place) ?? value);
    }
    for (const [recorded, now] of pairs) this.#aliases.add(recorded, now);
  }

  /** What the comparison left out, in which the request differs from the recorded one. Ask before `adopt`. */
  unseen({ index, exchange, asked, reordered }: Match): Unseen {
    const ignore = this.#suite.dependencies[asked.dependency ?? ""]?.ignore ?? [];
    const isIgnored = ({ names }: Field): boolean => names.some((name) => ignore.includes(name));
    const [then = [], now = []] = [exchange.request, asked].map((request) => fieldsOf(request).filter(isIgnored));
    const lost = then.filter(
      (old) => !now.some(({ place, value }) => place === old.place && this.#aliases.agree(old.value, value)),
    );
    const added = now.filter((field) => !then.some(({ place }) => place === field.place));
    const inLists = (fields: Field[]): number => fields.filter(({ place }) => /\.\d+(\.|$)/.test(place)).length;
    const compared = fieldsOf(asked).flatMap((field) => (isIgnored(field) ? [] : field.names));
    return { index, ignored: [...lost, ...added], isResized: inLists(then) !== inLists(now), reordered, compared };
  }

  /** A model gives a list in any order, so each recorded item is paired with the one that agrees with it most. */
  #inOrderOf(recorded: unknown, current: unknown, reordered: string[], name = ""): unknown {
    if (isObject(recorded) && isObject(current)) {
      const entries = Object.entries(current);
      return Object.fromEntries(
        entries.map(([key, item]) => [key, this.#inOrderOf(own(recorded, key), item, reordered, key)]),
      );
    }
    if (
      !Array.isArray(recorded) ||
      !Array.isArray(current) ||
      recorded.length !== current.length ||
      current.length > maxReordered
    )
      return current;
    const left = current.map((item) => ({
      item,
      values: new Set(fieldsIn(item).map(({ names, value }) => `${names} ${value}`)),
    }));
    return recorded.map((old) => {
      const values = fieldsIn(this.#aliases.data(old)).map(({ names, value }) => `${names} ${value}`);
      const scores = left.map((one) => values.filter((value) => one.values.has(value)).length);
      const best = positional.test(name) ? 0 : scores.indexOf(Math.max(...scores));
      if (best > 0 && !reordered.includes(name)) reordered.push(name);
      return this.#inOrderOf(old, left.splice(best, 1)[0]?.item, reordered, name);
    });
  }

  #essentials(request: Wanted, provenance: Provenance): Field[] {
    return essentials(hostless(request), provenance, ignoredBy(this.#suite.dependencies[request.dependency ?? ""]));
  }

  #sameWords(recorded: string, current: string, isOwn: boolean, pairs: Pair[]): boolean {
    const [old, now] = [splitWords(recorded), splitWords(current)];
    const inOnePool = (pair: Pair): boolean =>
      Object.values(this.#suite.pools).some((pool) => pair.every((value) => pool.map(String).includes(value)));
    // Set-up runs before any variable is known. What it holds that neither suite nor reply gave is such as ${run}.
    const isFree = ([then, word]: Pair): boolean =>
      isOwn
        ? !this.#aliases.has(then) &&
          (inOnePool([then, word]) ||
            (/[a-z]/i.test(then + word) &&
              idsIn(word).length > 0 &&
              idsIn(then).length > 0 &&
              !this.#now.isGiven(word)))
        : looksGenerated(then) && looksGenerated(word) && !this.#then.isGiven(then) && !this.#now.isGiven(word);
    if (isOwn && !this.#aliases.has(recorded) && inOnePool([recorded, current]))
      return pairs.push([recorded, current]) > 0;
    return (
      old.length === now.length &&
      old.every((then, at) => {
        const word = now[at] ?? "";
        return this.#aliases.agree(then, word) || (isFree([then, word]) && pairs.push([then, word]));
      })
    );
  }
}
