import { pathOf, queryOf, type RequestContent } from "./message.ts";

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** `*` stands for any text. No regular expression, so no pattern can take long. */
function glob(pattern: string, text: string): boolean {
  const [first = "", ...parts] = pattern.split("*");
  const last = parts.pop();
  if (last === undefined) return pattern === text;
  let at = text.startsWith(first) ? first.length : -1;
  for (const part of parts) {
    const found = at < 0 ? -1 : text.indexOf(part, at);
    at = found < 0 ? -1 : found + part.length;
  }
  return at >= 0 && at <= text.length - last.length && text.endsWith(last);
}

/** Whether a request fits `POST /refunds`, `/orders/*`, `GET /refunds?order=1` or `POST`. */
export function fitsRoute(route: string, { method, url }: Pick<RequestContent, "method" | "url">): boolean {
  const [, wanted = "*", target] = /^([A-Za-z]+|\*(?= ))? *(.*)$/s.exec(route.trim()) ?? [];
  if (wanted !== "*" && wanted.toUpperCase() !== method) return false;
  if (!target) return true;
  const plain = (path: string): string => decoded(path).replace(/(?<=.)\/$/, "");
  const pattern = plain(pathOf(target).replace(/(?<=\/)(:\w+|\{\w+\})(?=\/|$)/g, "*"));
  const query = queryOf(url);
  return (
    glob(pattern, plain(pathOf(url))) &&
    [...queryOf(target)].every(([name, value]) => query.getAll(name).some((given) => glob(value, given)))
  );
}
