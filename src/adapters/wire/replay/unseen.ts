import { type Case, expectationsIn } from "../../../api/suite/case.ts";
import type { Field } from "../../../base/fields.ts";
import { asText, isObject, own } from "../../../base/json.ts";
import { isMatcher, leavesOf } from "../../../base/match.ts";
import { clip } from "../../../base/text.ts";
import type { Take } from "../cassette/format.ts";

/** How a replayed write differs from the recorded one, whose answer and records it gets all the same. */
export interface Unseen {
  /** The index of the recorded exchange. */
  index: number;
  /** The values of ignored fields that only one of the two has. */
  ignored: Field[];
  /** An ignored list has more or fewer items, so whatever the dependency works out from it may differ too. */
  isResized: boolean;
  /** The names of the lists that are in another order. */
  reordered: string[];
  /** The names of the fields that were compared. */
  compared: string[];
}

const plain = (name: string): string => name.toLowerCase().replace(/[_-]/g, "");

/** Why a case's checks say nothing of this write: they would be checks of the recording. */
export function unseenDoubts(unseen: Unseen, take: Take, testCase: Case): string[] {
  const { index, ignored, isResized, reordered, compared } = unseen;
  const ignoredNames = ignored.flatMap(({ names }) => names).filter((name) => !compared.includes(name));
  const isAmong = (key: string, names: readonly string[]): boolean =>
    key.split(/[^\p{L}\d_-]+/u).some((part) => names.some((name) => plain(name) === plain(part)));
  const restsOnOrder = (expected: unknown): boolean =>
    isObject(expected) &&
    Object.entries(expected).some(
      ([key, value]) => (isAmong(key, reordered) && !isMatcher(value)) || restsOnOrder(value),
    );
  const restsOnIgnored = (key: string, value: unknown): boolean =>
    isAmong(key, ignoredNames) ||
    (isObject(value) && !isMatcher(value) && Object.entries(value).some((inner) => restsOnIgnored(...inner))) ||
    (!isAmong(key, compared) &&
      (isResized || leavesOf(value).some((leaf) => ignored.some((field) => field.value === asText(leaf)))));
  const doubts = (what: string, expected: unknown): string[] =>
    Object.entries(isObject(expected) ? expected : {}).flatMap(([key, value]) => {
      const why = restsOnIgnored(key, value)
        ? "a field that the dependency's ignore leaves out"
        : restsOnOrder({ [key]: value }) && "the order of a list; if that is free, use $unordered";
      return why
        ? `${what}: replay cannot judge ${clip(key, 60)}, since the write differs from the recorded one in ${why}`
        : [];
    });
  return expectationsIn(testCase).flatMap(({ ledgers = {}, tools = {}, command }) => [
    ...Object.entries(ledgers).flatMap(([name, all]) => {
      const made = (own(take.ledgers, name) ?? []).filter(({ causes }) => causes.includes(index));
      const fields = all.flatMap(({ each, where, sum }) => [each, where, sum]);
      return made.length === 0
        ? []
        : [...fields, made.length > 1 && isResized && { "the number of records": 0 }].flatMap((one) =>
            doubts(name, one),
          );
    }),
    ...Object.entries(tools).flatMap(([name, { result }]) =>
      (take.exchanges[index]?.tool ?? name) === name ? doubts(name, result) : [],
    ),
    ...doubts("expect.command", command && isResized && { "the records": 0 }),
  ]);
}
