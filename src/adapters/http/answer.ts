import { clip } from "../../base/text.ts";
import type { HttpResponse } from "./port.ts";

export function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

/** A URL as messages show it: without credentials or query. */
export function showUrl(url: string): string {
  if (!URL.canParse(url)) return clip(url);
  const { protocol, host, pathname } = new URL(url);
  return clip(`${protocol}//${host}${pathname}`);
}

/** Such as `answered 503: "overloaded"`. */
export function describeAnswer({ status, headers, text }: HttpResponse): string {
  if (status >= 300 && status < 400 && headers.location) {
    return `answered ${status}, a redirect to ${showUrl(headers.location)}, which is never followed`;
  }
  const body = clip(text.slice(0, 2000).replace(/\s+/g, " ").trim());
  return `answered ${status}${body ? `: ${body}` : ""}`;
}
