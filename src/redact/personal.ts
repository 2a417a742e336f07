import { asText, isExactNumber, isObject } from "../base/json.ts";
import { literally } from "../base/text.ts";

export interface Detail {
  value: string;
  /** The variable to name it by. A value with none is nobody's, such as a flight number, and stays. */
  name: string | undefined;
  /** It names a record, so no made-up value can stand in for it. */
  isId?: boolean;
}

const standIns: readonly [RegExp, (nth: number) => string][] = [
  [/mail/, (nth): string => `customer${nth > 1 ? nth : ""}@example.com`],
  [/phone|mobile/, (nth): string => `+1 202 555 ${String(99 + nth).padStart(4, "0")}`],
  [/card/, (): string => "4242 4242 4242 4242"],
  [/last_?(four|4)/, (): string => "4242"],
  [/(last|sur|family)_?name/, (nth): string => ["Specimen", "Example", "Sample", "Tester"][nth % 4] ?? ""],
  [/name|passenger|guest|patient|recipient/, (nth): string => ["Robin", "Alex", "Sam", "Kim"][nth % 4] ?? ""],
  [/zip|post(al|code)/, (): string => "00000"],
  [/city|state|province|country/, (): string => "Testville"],
  [/address|street/, (nth): string => `${nth} Test Street`],
  [/date|birth|dob/, (nth): string => `${1979 + nth}-01-01`],
];

/** A value that is nobody's, for the nth detail of this name. */
export function standInFor({ name = "", isId }: Detail, nth: number): string | undefined {
  return isId ? undefined : standIns.find(([kind]) => kind.test(name))?.[1](nth);
}

const personalField =
  /(^|_)(id|uuid|(sur|user|first|last|full)?name|e?mail|phone|mobile|address|street|city|zip|postcode|postal|card|last_?(four|4)|iban|account|ssn|passport|birth|birthday|dob|customer|user|recipient|passenger|guest|patient|to|order|invoice|reservation|booking|ticket|pnr|number|token|password|secret|key|pin)s?\d*(_|$)/;
const publicField =
  /^(flight|train|route|product|item|part|model|plan)s?_(id|name|number|no|code)s?$|(^|_)(sku|amount|total|price|quantity|count|type|status)$|^number_of_/;

const capitalised = String.raw`\p{Lu}[\p{L}'’-]{1,30}`;
const fullName = `${capitalised}(?: (?:(?:van|von|de|der|da|di|al|bin) ){0,2}${capitalised}){0,3}`;

/** Each pattern's last group, or else its whole match, is the detail. Earlier rows win. */
const shapes: readonly [string, RegExp][] = [
  ["email", /[\p{L}\d._%+'-]{1,64}@[\p{L}\d-]{1,63}(?:\.[\p{L}\d-]{1,63}){1,8}/gu],
  ["url", /https?:\/\/\S{1,2000}[^\s.,;:!?)]/g],
  ["secret", /\b(?:password|passcode|pin|cvv|cvc)(?: is |: ?)(\S{2,200}[^\s.,;])/gi],
  ["last_four", /\bend(?:ing|s) (?:in|with) (\d{4})\b/gi],
  ["iban", /\b[A-Z]{2}\d{2}(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b/g],
  ["card", /(?<![\w+-])\d(?:[ -]?\d){12,18}(?![\w-])/g],
  ["date", /\b(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})\b/g],
  [
    "date",
    /\b(?:\d\d?(?:st|nd|rd|th)? (?:of )?[A-Z][a-z]{2,8}|[A-Z][a-z]{2,8} \d\d?(?:st|nd|rd|th)?),? (?:19\d|20[01])\d\b/g,
  ],
  ["phone", /(?<![\w.-])(?:\+\d[\d ().-]{6,18}\d|\(?\d{2,5}\)?[ .-]\d{3,4}[ .-]?\d{3,4}|\d{3}-\d{4})(?![\w-])/g],
  [
    "address",
    /\b\d{1,5}[a-zA-Z]? (?:\p{Lu}\p{L}{1,30} ){1,4}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Dr|Way|Boulevard|Blvd|Court|Place|Terrace)\b(?:, \p{Lu}\p{L}{1,30}(?: \p{Lu}\p{L}{1,30})?)?/gu,
  ],
  [
    "name",
    new RegExp(
      String.raw`(?:\b[Nn]ame is|\bI am|\bI['’]m|\b[Tt]his is|\bM(?:r|rs|s|x)\.?|\bDr\.?|\b(?:[Rr]egards|[Tt]hanks|[Ss]incerely),)\s{1,3}(${fullName})`,
      "gu",
    ),
  ],
  // Ids, such as ord_81a, A-1042 or a UUID, and any long number that is not an amount.
  ["reference", /(?<![\w-])(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Za-z_-])(?!\d{1,6}[A-Za-z]{1,3}\b)\w[\w-]{3,200}\w/g],
  ["reference", /#(\d{2,40})\b/g],
  ["reference", /(?<![\w.,$€£¥-])\d{6,40}(?![\w-]|[.,]\d)|\b\d{1,3}(?:\.\d{1,3}){3}\b/g],
];

export function snakeCase(key: string): string {
  return key
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "_")
    .replace(/^[_\d]+|_$/g, "");
}

/** Whether a field's name, or that of the field around it, says that it identifies somebody or something of theirs. */
export function isPersonal(key: string, within: string, masked: readonly string[]): boolean {
  const [field, outer] = [snakeCase(key), snakeCase(within)];
  if (masked.some((path) => [field, outer].includes(snakeCase(path.replace(/^.*\./, ""))))) return true;
  return !isPublic(field, outer) && (personalField.test(field) || /address$/.test(outer));
}

function isPublic(field: string, outer: string): boolean {
  return publicField.test(/^(id|name|number|code)$/.test(field) ? `${outer}_${field}` : field);
}

/** The values in tools' data whose fields say whether they are somebody's. */
export function detailsIn(data: unknown, masked: readonly string[], key = "", within = ""): Detail[] {
  if (Array.isArray(data)) return data.flatMap((item) => detailsIn(item, masked, key, within));
  if (isObject(data)) return Object.entries(data).flatMap(([name, item]) => detailsIn(item, masked, name, key));
  if (typeof data !== "string" && typeof data !== "number" && !isExactNumber(data)) return [];
  const [field, outer, value] = [snakeCase(key), snakeCase(within), asText(data).trim()];
  if (value.length < 2 || value.length > 500) return [];
  if (!isPersonal(key, within, masked)) {
    return isPublic(field, outer) || /^\d{4}-\d\d-\d\d$/.test(value) ? [{ value, name: undefined }] : [];
  }
  const isId = /(^|_)(uu)?ids?$/.test(field);
  const noun = field === "id" ? outer : field.replace(/_(ids?|number)$/, "");
  // A record's own key may be its id, which must not name the variable.
  const name =
    (!/\d\d/.test(noun) && !noun.includes(snakeCase(value) || "\0") && noun.replace(/(?<![siu])s$/, "")) || "reference";
  // People sign with one part of their name.
  const parts = isId ? [] : value.split(/\s+/).filter((part) => /^\p{Lu}.{2,}/u.test(part));
  return [
    { value, name, isId },
    ...(/name|passenger|guest|patient/.test(field) ? parts : []).map((part) => ({ value: part, name })),
  ];
}

/** Gives a function that puts `replacement` in place of each detail in these texts. `known` ones are named as the tools name them. */
export function detailReplacer(
  texts: readonly string[],
  known: readonly Detail[],
  replacement: (detail: Detail) => string,
): (text: string) => string {
  const found = shapes.flatMap(([name, pattern]) =>
    texts.flatMap((text) => [...text.matchAll(pattern)].map((match) => ({ value: match.at(-1) ?? "", name }))),
  );
  const parts = found.flatMap(({ value, name }) =>
    name === "name" ? value.split(" ").map((part) => ({ value: part, name })) : [],
  );
  const said = texts.join("\n").toLowerCase();
  const details = new Map<string, Detail>();
  const personalFirst = known.toSorted((a, b) => Number(!a.name) - Number(!b.name));
  for (const detail of [...personalFirst, ...found, ...parts.filter(({ value }) => /^\p{Lu}/u.test(value))]) {
    const [key, before] = [detail.value.toLowerCase(), details.get(detail.value.toLowerCase())];
    if (said.includes(key) && (!before || (before.name === "reference" && detail.name))) details.set(key, detail);
  }
  const personal = [...details].flatMap(([key, { name }]) => (name ? key : []));
  const alternatives = personal.sort((a, b) => b.length - a.length).map(literally);
  // Scripts without spaces have no word boundaries, and the 20 in 20.00 is not the id 20.
  const before = String.raw`(?<![\p{Script=Latin}\d_]|\d[.,](?=\d))`;
  const after = String.raw`(?![\p{Script=Latin}\d_]|(?<=\d)[.,]\d)`;
  const pattern = new RegExp(String.raw`\$\{|(\$?)${before}(${alternatives.join("|") || "(?!)"})${after}`, "giu");
  // The text is a template afterwards, in which a dollar sign just before a variable would make it a literal.
  return (text) =>
    text.replace(pattern, (_, dollar?: string, value?: string) =>
      value === undefined
        ? "$${"
        : `${dollar && "$ "}${replacement(details.get(value.toLowerCase()) ?? { value, name: "reference" })}`,
    );
}
