import { isObject } from "../../../base/json.ts";
import { lastName, namedValues } from "../../../redact/notations.ts";

const publicInGrant = /^(.*_type|scope|client_id|audience|resource|redirect_uri|username)$/;

/** SOAP services log in by a session id. */
function sessionsIn(text: string): Record<string, unknown>[] {
  const found = namedValues(text, (name) => (/^session_?(id|key)$/i.test(name) ? "value" : undefined));
  return [...found].flatMap(([name, token]) => (text.includes(`${name}>`) ? { token } : []));
}

/** The credentials in a request that its field names would not give away, as objects whose keys the redactor knows. */
export function embeddedFields(data: unknown): Record<string, unknown>[] {
  if (typeof data === "string") return sessionsIn(data);
  if (Array.isArray(data)) return data.flatMap(embeddedFields);
  if (!isObject(data)) return [];
  return Object.entries(data).flatMap(([name, value]) => {
    if (data.grant_type !== undefined && !publicInGrant.test(name)) return [{ secret: value }];
    return name.endsWith("]") ? [{ [lastName(name)]: value }, ...embeddedFields(value)] : embeddedFields(value);
  });
}
