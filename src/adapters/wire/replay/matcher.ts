import type { Suite } from "../../../api/suite/suite.ts";
import { type Field, isNear, isRemark, momentOf, remarksIn } from "../../../base/fields.ts";
import type { Exchange, Take } from "../cassette/format.ts";
import { essentials, fieldsOf, ignoredBy, textOf } from "../fields.ts";
import type { RequestContent } from "../message.ts";
import { idsIn, looksGenerated, Provenance, splitWords } from "../provenance.ts";
import type { SessionContext } from "../session.ts";
import type { Aliases } from "./aliases.ts";

type Pair = [recorded: string, current: string];

export interface Match {
  index: number;
  exchange: Exchange;
  /** The new aliases that it would take. */
  pairs: Pair[];
}

export type Wanted = RequestContent & { dependency?: string };

/** The suite's own requests name a host, which need not be the same on replay. */
function hostless<T extends RequestContent>(request: T): T {
  return { ...request, url: request.url.replace(/^https?:\/\/[^/?]*/i, "") };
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
    const fields = this.#essentials(wanted, this.#now);
    const remarks = remarksIn(fields);
    const matches = this.#recorded.flatMap(({ exchange, fields: recorded }, index) => {
      const { dependency, request } = exchange;
      if (dependency !== wanted.dependency || request.method !== wanted.method || recorded.length !== fields.length)
        return [];
      const pairs: Pair[] = [];
      const same = fields.every((field, at) => {
        const old = recorded[at];
        if (old?.place !== field.place || old.isText !== field.isText) return false;
        if (this.#aliases.agree(old.value, field.value)) return true;
        // A write's answer does not turn on its wording, even where a remark is all that it holds.
        const mayBeReworded = exchange.write ? isRemark(field) : remarks.has(field);
        // A single recorded word may be one of a fixed set, and the dependency might refuse any other.
        if (mayBeReworded && / /.test(old.value)) return pairs.push([old.value, field.value]);
        // A read of "the last seven days" names other times on each run.
        const then = exchange.write ? undefined : momentOf(old.value);
        if (then && !this.#then.isGiven(old.value) && isNear(momentOf(field.value), then + wanted.at - request.at))
          return true;
        return this.#sameWords(old.value, field.value, dependency === undefined, pairs);
      });
      return same ? [{ index, exchange, pairs }] : [];
    });
    const cost = ({ pairs }: Match): number => pairs.length;
    const least = Math.min(...matches.map(cost));
    return matches.filter((match) => cost(match) === least);
  }

  /** Takes a match's aliases, and those for request ids and the like, which a reply may echo. */
  adopt({ exchange, pairs }: Match, wanted: Wanted): void {
    const current = new Map(fieldsOf(hostless(wanted)).map(({ place, value }) => [place, value]));
    for (const { place, value } of fieldsOf(hostless(exchange.request))) {
      if (looksGenerated(value) && !this.#then.isGiven(value)) this.#aliases.add(value, current.get(place) ?? value);
    }
    for (const [recorded, now] of pairs) this.#aliases.add(recorded, now);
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
