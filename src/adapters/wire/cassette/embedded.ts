import { isObject } from "../../../base/json.ts";
import { decoded } from "../route.ts";

/** Each gives a name and then its value: a form or a URL's fragment, an XML element, an attribute, a multipart field. */
const notations = [
  /(?:^|[?&#;])([\w.%[\]-]{1,64})=([^&#;\s"'<>]{1,8192})/gm,
  /<(?:[\w.-]{1,64}:)?([\w.-]{1,64})(?:\s[^<>]{0,500})?>(?:<!\[CDATA\[)?([^<]{1,8192}?)(?:\]\]>)?<\//g,
  /[\s:]([\w.-]{1,64})=["']([^"'<>]{1,8192})["']/g,
  /; ?name="([^"\r\n]{1,64})"\r\n(?:[^\r\n]{1,200}\r\n){0,4}\r\n([^\r\n]{1,8192})/g,
];
const publicInGrant = /^(.*_type|scope|client_id|audience|resource|redirect_uri|username)$/;

/** A form writes nesting as user[password]. */
function lastName(name: string): string {
  return decoded(name).split(/[[\]]/).findLast(Boolean) ?? name;
}

function inText(text: string): Record<string, unknown>[] {
  return notations.flatMap((notation) =>
    [...text.matchAll(notation)].map(([whole, name = "", value = ""]) => {
      // SOAP services log in by a session id.
      const isLogin = whole.startsWith("<") && /^session_?(id|key)$/i.test(name);
      return { [isLogin ? "token" : lastName(name)]: [value, decoded(value)] };
    }),
  );
}

/** The named values that a walk through JSON would miss, as objects whose keys the redactor can judge. */
export function embeddedFields(data: unknown): Record<string, unknown>[] {
  if (typeof data === "string") return inText(data);
  if (Array.isArray(data)) return data.flatMap(embeddedFields);
  if (!isObject(data)) return [];
  return Object.entries(data).flatMap(([name, value]) => {
    if (data.grant_type !== undefined && !publicInGrant.test(name)) return [{ secret: value }];
    return name.endsWith("]") ? [{ [lastName(name)]: value }, ...embeddedFields(value)] : embeddedFields(value);
  });
}
