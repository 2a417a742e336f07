import { asText, isObject } from "./json.ts";

// When two writes ask for the same thing. The proxy compares requests by this, and the checks compare tools' arguments.

export interface Field {
  /** Such as `path.2`, `query.order` or `body.lines.0.amount`. */
  place: string;
  /** The keys that lead to it. */
  names: string[];
  value: string;
  isText: boolean;
}

/** What is known of the circumstances in which the fields were sent. */
export interface Sending {
  /** Milliseconds since 1970. */
  at: number;
  /** Whether the value names something real, and so was not made up for this request. */
  isGiven?(value: string): boolean;
  /** Names of fields that the suite says to leave out. */
  ignore?: readonly string[];
}

const clockMs = 120_000;
const dayMs = 86_400_000;
const isoTime = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?/g;
const attemptName = /^(attempt(s|no|number)?|(is)?retry(count|no|number)?|retries|traceparent|tracestate)$|idempoten/;
const envelopeName =
  /^(x?(client)?(request|req|correlation|trace|span|toolcall)id|(client|request)?(timestamp|ts|nonce|signature)|(sent|requested)at)$/;
const reasonName = /^(reason|justification|explanation)$/;
const noteName = /^(memo|comment|notes?|description)$/;
const referenceName = /^((client|external|merchant)?ref(erence)?(id|no|number)?|externalid)$/;

function plain(name = ""): string {
  return name.toLowerCase().replace(/[_-]/g, "");
}

/** Every value in the data, in an order that does not depend on the order of its keys. */
export function fieldsIn(data: unknown, place = "", names: string[] = [], into: Field[] = []): Field[] {
  if (Array.isArray(data)) for (const [index, item] of data.entries()) fieldsIn(item, `${place}.${index}`, names, into);
  else if (isObject(data)) {
    for (const key of Object.keys(data).sort()) {
      // A form writes nesting as metadata[order].
      const parts = key.includes("[") ? key.split(/[[\]]+/).filter(Boolean) : key;
      fieldsIn(data[key], `${place}.${key}`, names.concat(parts), into);
    }
  } else if (data !== undefined) into.push({ place, names, value: asText(data), isText: typeof data === "string" });
  return into;
}

/** The moment that an ISO time, or a count of seconds, milliseconds or finer since 1970, stands for. */
export function momentOf(text: string): number | undefined {
  if (text.length < 10 || text.length > 40) return undefined;
  const [, seconds] = /^([12]\d{9})(\d{3}|\d{6}|\d{9})?(\.\d+)?$/.exec(text) ?? [];
  if (seconds) return Number(seconds) * 1000;
  if (text.replace(isoTime, "") !== "") return undefined;
  return Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(text) ? text : `${text}Z`) || undefined;
}

export function isNear(moment: number | undefined, other: number): boolean {
  return moment !== undefined && Math.abs(moment - other) <= clockMs;
}

/** The fields that say what is asked for: without nulls, request ids, attempt counts and readings of the clock. */
export function essentialFields(fields: readonly Field[], { at, isGiven, ignore = [] }: Sending): Field[] {
  const isIncidental = ({ names, value, isText }: Field): boolean => {
    if ((!isText && value === "null") || names.some((name) => ignore.includes(name) || name === "_meta")) return true;
    if (names.length === 0) return false;
    const name = plain(names.at(-1));
    if (attemptName.test(name)) return true;
    if (isGiven?.(value) && !/[T ]\d\d:/.test(value)) return false;
    const moment = momentOf(value);
    // An event's own timestamp tells one event from another. The time of sending may be in any zone.
    if (moment !== undefined && Math.abs(moment - at) > dayMs) return false;
    return envelopeName.test(name) || isNear(moment, at);
  };
  const withoutClock = (field: Field): Field =>
    field.value.includes(":")
      ? { ...field, value: field.value.replace(isoTime, (time) => (isNear(momentOf(time), at) ? "<now>" : time)) }
      : field;
  return fields.filter((field) => !isIncidental(field)).map(withoutClock);
}

/** Free text, which a model words anew each time. */
export function isRemark({ names }: Field): boolean {
  const name = plain(names.at(-1));
  return reasonName.test(name) || noteName.test(name);
}

/** The remarks that are only an aside. A note with no other field is what is being written, but a reason is for what the URL names. */
export function remarksIn(fields: readonly Field[]): Set<Field> {
  const others = fields.filter((field) => !isRemark(field));
  if (others.some(({ names }) => names.length > 0)) return new Set(fields.filter(isRemark));
  return new Set(others.length > 0 ? fields.filter(({ names }) => reasonName.test(plain(names.at(-1)))) : []);
}

/** The caller's own name for a write, which may be as plain as a counter. */
export function isReference({ names }: Field): boolean {
  return referenceName.test(plain(names.at(-1)));
}
