import { decimalOf } from "../base/decimal.ts";
import { asText, isObject } from "../base/json.ts";
import { fieldOf, isMatcher, matches } from "../base/match.ts";

const idName = /(^|[_.-])(ids?|uuid|sku|ref|reference|number|code)$|[a-z](Id|ID)s?$/;
const money = /^([$€£¥]|[A-Z]{3} ?)?(-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)( ?[A-Z]{3}| ?[$€£¥])?$/;
const isoDate = /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;
const spokenDate =
  /^(?:(\d\d?)(?:st|nd|rd|th)? ([a-z]{3})[a-z]*\.?|([a-z]{3})[a-z]*\.? (\d\d?)(?:st|nd|rd|th)?),? (\d{4})$/i;
const months = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/** A date with no time is its midnight, and a time with no zone is in UTC. 01/02/2026 is ambiguous, so it is no date. */
function momentOf(text: string): number | undefined {
  const spoken = spokenDate.exec(text);
  const month = months.indexOf((spoken?.[2] ?? spoken?.[3] ?? "").toLowerCase()) + 1;
  const iso = spoken && month > 0 ? `${spoken[5]}-${month}-${spoken[1] ?? spoken[4]}` : text;
  const [, year, monthDigits = "", day = "", time = "00:00", zone = "Z"] = isoDate.exec(iso) ?? [];
  const moment = Date.parse(`${year}-${monthDigits.padStart(2, "0")}-${day.padStart(2, "0")}T${time}${zone}`);
  return year === undefined || Number.isNaN(moment) ? undefined : moment;
}

function sameAmount(expected: string, actual: string): boolean {
  const [left, right] = [expected, actual].map((text) => {
    const [, before, digits, after] = money.exec(text.trim()) ?? [];
    return { currency: (before ?? after)?.trim(), amount: decimalOf(digits?.replaceAll(",", "")) };
  });
  if (!left?.amount || !right?.amount) return false;
  return left.amount.eq(right.amount) && (!left.currency || !right.currency || left.currency === right.currency);
}

/** Ids must be the same to the character. Amounts and dates may be written in any usual way. */
export function sameArguments(expected: unknown, actual: unknown, name = ""): boolean {
  if (isMatcher(expected)) return matches(expected, actual);
  if (Array.isArray(expected)) {
    const items: unknown[] | undefined = Array.isArray(actual) ? actual : undefined;
    return items?.length === expected.length && expected.every((item, at) => sameArguments(item, items[at], name));
  }
  if (isObject(expected)) {
    if (!isObject(actual) && !Array.isArray(actual)) return false;
    return Object.entries(expected).every(([key, item]) => sameArguments(item, fieldOf(actual, key), key));
  }
  if (expected === null || typeof expected === "boolean" || actual === undefined || actual === null)
    return expected === actual;
  const [left, right] = [asText(expected).normalize(), asText(actual).normalize()];
  if (left === right || idName.test(name)) return left === right;
  return sameAmount(left, right) || (momentOf(left) !== undefined && momentOf(left) === momentOf(right));
}
