import { decoded } from "./secrets.ts";

// Errors and logs print data in their language's own notation. All of them give a name, a separator and a value.

/** The quotes of text that was itself quoted, or put in a web page, come escaped. */
const quote = String.raw`\\{0,7}["']|&(?:quot|apos|#34|#39|#x27);`;
const named = new RegExp(
  [
    // 'email': (Python, JSON), :email=> (Ruby), [email] => (PHP), (email)= (PostgreSQL), email= (Java, forms, logs)
    String.raw`(?:(?<=["';])(?<spaced>[\w -]{1,64})(?=${quote})|(?<![\w-])(?<name>[\w-]{1,64}))` +
      String.raw`(?<closing>${quote}|[\])]|%5D)?[ \t]{0,4}(?<separator>=>|[:=])\s{0,40}`,
    String.raw`<(?:[\w.-]{1,64}:)?(?<element>[\w.-]{1,64})(?=(?<rest>(?:\s[^<>]{0,500})?>(?:<!\[CDATA\[)?))`,
  ].join("|"),
  "g",
);
const quotedValue = new RegExp(String.raw`^[bu]?(${quote})((?:\\.|[^\\])*?)(?:\1|…|$)`, "s");
const quotedItem = new RegExp(String.raw`(${quote})((?:\\.|[^\\])*?)\1(\s*(?::|=>))?|(?<![\w.])\d[\d.]{2,}`, "gs");
const maxValueLength = 4096;

export interface NamedValue {
  name: string;
  value: string;
  /** It stands inside a list or an object of that name. */
  isNested?: boolean;
}

/** The values that the text gives to the wanted names. */
export function* namedValues(text: string, isWanted: (name: string) => boolean): Generator<NamedValue> {
  if (!/[:=<]/.test(text)) return;
  for (const { 0: whole, index, groups = {} } of text.matchAll(named)) {
    const name = groups.spaced ?? groups.name ?? groups.element ?? "";
    if (!isWanted(name)) continue;
    const start = index + whole.length + (groups.rest?.length ?? 0);
    const rest = text.slice(start, start + maxValueLength);
    if (!groups.element && /^\w*[[{]|^\w+\(/.test(rest) && !/^\[(masked|redacted)\]/.test(rest)) {
      for (const value of itemsOf(rest)) yield { name, value, isNested: /^\w*\{/.test(rest) };
      continue;
    }
    const value = groups.element ? /^([^<]*?)(?:\]\]>)?<\//.exec(rest)?.[1] : valueAt(rest, groups);
    if (value) for (const form of new Set([value, unescaped(value)])) yield { name, value: form };
  }
}

function valueAt(rest: string, { separator, closing }: Record<string, string | undefined>): string | undefined {
  const quoted = quotedValue.exec(rest)?.[2];
  if (quoted !== undefined) return quoted;
  // A bare value ends at a delimiter, or where the next name begins.
  const bare = /^\(?(.*?)(?:[,;&)\]}"'<…\n\\]|\.(?:\s|$)|\s+[\w.-]+[:=]|$)/.exec(rest)?.[1]?.trim() ?? "";
  const [word = ""] = bare.split(/\s/);
  if (/^(none|null|nil|undefined|true|false|\[(masked|redacted))$/i.test(word)) return undefined;
  // After a colon, prose is as likely as data: "token: expired", "email: not found".
  const mayBeProse = separator === ":" && !closing;
  if (/^[\d+(][\d ().-]+$/.test(bare)) return bare;
  if (/[\d@]/.test(word) && word.length >= 6) return word;
  return !mayBeProse || /^\p{Lu}\p{Ll}+( \p{Lu}\S+)+$|^\d+\w? \p{Lu}/u.test(bare) ? bare : undefined;
}

/** The texts and numbers in the brackets that open here, but for the keys. */
function itemsOf(rest: string): string[] {
  let depth = 0;
  const closing = [...rest.matchAll(/[[{(]|([\]})])/g)].find(([, closes]) => {
    depth += closes ? -1 : 1;
    return depth === 0;
  });
  const items = [...rest.slice(0, closing?.index).matchAll(quotedItem)];
  return items.flatMap(([number, , text = number, isKey]) => (isKey ? [] : [text, unescaped(text)]));
}

function unescaped(value: string): string {
  return decoded(value).replace(/\\+(?:u([\da-f]{4})|x([\da-f]{2})|(.))/gi, (_, unit, byte, character) =>
    character === undefined ? String.fromCharCode(Number.parseInt(unit ?? byte, 16)) : character,
  );
}
