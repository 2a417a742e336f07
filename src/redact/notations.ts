import { decoded } from "./secrets.ts";

// Errors and logs print data in their language's own notation. All of them give a name, a separator and a value.

/** The quotes of text that was itself quoted, or put in a web page, come escaped. */
const quote = String.raw`\\{0,7}["']|&(?:quot|apos|#34|#39|#x27);`;
const named = new RegExp(
  [
    // 'email': (Python, JSON), :email=> (Ruby), [email] => (PHP), (email)= (PostgreSQL), email= (Java, forms, logs)
    String.raw`(?:(?<=["';])(?<spaced>[\w -]{1,64})(?=${quote})|(?<![\w-])(?<name>[\w-]{1,64}))` +
      String.raw`(?<closing>${quote}|[\])]|%5D)?[ \t]{0,4}(?<separator>=>|[:=])\s{0,40}`,
    String.raw`<(?:[\w.-]{1,64}:)?(?<element>[\w.-]{1,64})(?=(?<tagEnd>(?:\s[^<>]{0,500})?>(?:<!\[CDATA\[)?))`,
  ].join("|"),
  "g",
);
const quotedValue = new RegExp(String.raw`^[bu]?(${quote})((?:\\.|[^\\])*?)(?:\1|…|$)`, "s");
const quotedItem = new RegExp(
  String.raw`(${quote})((?:\\.|[^\\]){0,300}?)\1(\s?(?::|=>))?|(?<![\w.])\d[\d.]{2,}`,
  "gs",
);
const maxValueLength = 4096;

/** What to take for a name: its own value or list, or also all that is inside an object of that name. */
export type Wanted = "value" | "contents" | undefined;

interface Found {
  values: string[];
  /** How much of the text they take up. It is not searched again, so the time stays linear. */
  length: number;
}

/** The values that the text gives to the wanted names. */
export function* namedValues(text: string, wanted: (name: string) => Wanted): Generator<[string, string]> {
  if (!/[:=<]/.test(text)) return;
  const names = new RegExp(named);
  for (let match = names.exec(text); match; match = names.exec(text)) {
    const { spaced, name: bare, element, tagEnd = "", separator, closing } = match.groups ?? {};
    const name = spaced ?? bare ?? element ?? "";
    const want = wanted(name);
    if (!want) continue;
    const start = names.lastIndex + tagEnd.length;
    const rest = text.slice(start, start + maxValueLength);
    // After a colon, prose is as likely as data: "token: expired", "email: not found".
    const { values, length } = element ? inElement(rest) : valueAt(rest, want, separator === ":" && !closing);
    if (!element) names.lastIndex += length;
    for (const value of new Set([...values, ...values.map(unescaped)])) yield [name, value];
  }
}

function inElement(rest: string): Found {
  return { values: /^([^<]*?)(?:\]\]>)?<\//.exec(rest)?.slice(1) ?? [], length: 0 };
}

function valueAt(rest: string, want: Wanted, mayBeProse: boolean): Found {
  const opening = /^\w{0,64}[[{]|^\w{1,64}\(/.exec(rest)?.[0];
  if (opening) return want === "contents" || opening === "[" ? itemsOf(rest) : { values: [], length: 0 };
  const [whole, , quoted] = quotedValue.exec(rest) ?? [];
  if (whole !== undefined && quoted !== undefined) return { values: [quoted], length: whole.length };
  // A bare value ends at a delimiter, or where the next name begins.
  const bare = /^\(?(.*?)(?:[,;&)\]}"'<…\n\\]|\.(?:\s|$)|\s[\w.-]{1,64}[:=]|$)/s.exec(rest)?.[1] ?? "";
  const value = bareValue(bare.trim(), mayBeProse);
  return { values: value ? [value] : [], length: bare.length > 64 ? bare.length : 0 };
}

function bareValue(bare: string, mayBeProse: boolean): string | undefined {
  const [word = ""] = bare.split(/\s/, 1);
  if (/^(none|null|nil|undefined|true|false)$/i.test(word)) return undefined;
  if (/^[\d+(][\d ().-]+$/.test(bare)) return bare;
  if (/[\d@]/.test(word) && word.length >= 6) return word;
  const isNameOrStreet = /^\p{Lu}\p{Ll}+( \p{Lu}\S+)+$|^\d+\w? \p{Lu}/u.test(bare);
  return !mayBeProse || isNameOrStreet ? bare : undefined;
}

/** The texts and numbers in the brackets that open here, but for the keys. */
function itemsOf(rest: string): Found {
  let depth = 0;
  let length = rest.length;
  for (const { 1: closes, index } of rest.matchAll(/[[{(]|([\]})])/g)) {
    depth += closes ? -1 : 1;
    if (depth > 0) continue;
    length = index;
    break;
  }
  const items = [...rest.slice(0, length).matchAll(quotedItem)];
  return { values: items.flatMap(([number, , text = number, isKey]) => (isKey ? [] : text)), length };
}

function unescaped(value: string): string {
  return decoded(value).replace(/\\+(?:u([\da-f]{4})|x([\da-f]{2})|(.))/gi, (_, unit, byte, character) =>
    character === undefined ? String.fromCharCode(Number.parseInt(unit ?? byte, 16)) : character,
  );
}
