import type { LedgerRecord } from "../../api/evidence.ts";
import { jsonOrText, stringifyJson } from "../../base/json.ts";
import { errorInBody } from "../../base/reported-error.ts";
import { describeAnswer, isSuccess, showUrl } from "../http/answer.ts";
import { HttpError } from "../http/error.ts";
import type { Http, HttpRequest, HttpResponse } from "../http/port.ts";
import type { Pace } from "./rate-limit.ts";
import { maxRecords, readTimeoutMs, tooMuch } from "./records.ts";

const maxPages = 100;
const maxCharacters = 32 * 1024 * 1024;

export type Get = (url: string, signal: AbortSignal) => Promise<HttpResponse>;

export interface Page {
  records: LedgerRecord[];
  /** The next page's URL. */
  next?: string;
}

/** Every try, a repeated one too, waits for the rate limit. */
export function pacedGet(http: Http, pace: Pace, { headers, auth }: Pick<HttpRequest, "headers" | "auth">): Get {
  // A cached answer would hide a write that has just landed.
  const allHeaders = { accept: "application/json", "cache-control": "no-cache", ...headers };
  return async (url, signal) => {
    const request = { method: "GET", url, headers: allHeaders, auth, timeoutMs: readTimeoutMs, signal };
    try {
      return await http.read(request, () => pace(signal));
    } catch (error) {
      throw error instanceof HttpError ? new Error(`${showUrl(url)} ${error.message}`) : error;
    }
  };
}

/** The JSON of an answer that reports success. */
export function bodyOf(url: string, response: HttpResponse): unknown {
  if (!isSuccess(response.status)) throw new Error(`${showUrl(url)} ${describeAnswer(response)}`);
  const body = jsonOrText(response.text);
  if (typeof body === "string") {
    const what = /^\s*</.test(body) ? "a web page, perhaps for logging in," : "other text";
    throw new Error(`${showUrl(url)} gave ${what} in place of JSON; it ${describeAnswer(response)}`);
  }
  return body;
}

export function refuseReportedError(url: string, body: unknown): void {
  const error = errorInBody(body);
  if (error !== undefined) throw new Error(`${showUrl(url)} reported an error inside its answer: ${error}`);
}

export async function readPages(
  first: string,
  get: (url: string) => Promise<HttpResponse>,
  parse: (url: string, response: HttpResponse, earlier: number) => Page,
): Promise<LedgerRecord[]> {
  const visited = new Set<string>();
  const earlier = new Set<string>();
  const all: LedgerRecord[] = [];
  let characters = 0;
  let listed = 0;
  for (let url: string | undefined = first; url !== undefined; ) {
    if (visited.has(url)) throw new Error(`its pages go round in a loop, after page ${visited.size}`);
    if (visited.size === maxPages) throw tooMuch(`${maxPages} pages`);
    visited.add(url);
    const response = await get(url);
    characters += response.text.length;
    if (characters > maxCharacters) throw tooMuch("32 MiB");
    const { records, next }: Page = parse(url, response, listed);
    listed += records.length;
    if (listed > maxRecords) throw tooMuch(`${maxRecords} records`);
    // A write between two pages shifts the list, so that a page can begin with the end of the one before.
    all.push(...(earlier.size > 0 ? records.filter(({ data }) => !earlier.has(stringifyJson(data))) : records));
    if (next !== undefined) for (const { data } of records) earlier.add(stringifyJson(data));
    url = next;
  }
  return all;
}
