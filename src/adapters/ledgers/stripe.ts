import type { LedgerRecord } from "../../api/evidence.ts";
import { FindingError, inconclusive } from "../../api/finding.ts";
import type { StripeLedgerConfig } from "../../api/suite/ledger.ts";
import { isObject } from "../../base/json.ts";
import { fieldOf } from "../../base/match.ts";
import { showUrl } from "../http/answer.ts";
import type { Http, HttpResponse } from "../http/port.ts";
import { encodeForm, expandHeaders } from "../http/request.ts";
import { bodyOf, type Page, readPages, throttledGet } from "./pages.ts";
import type { Ledger, LedgerQuery } from "./port.ts";
import type { RateLimiter } from "./rate-limit.ts";
import { recordOf, shapeOf } from "./records.ts";

type Fetch = (path: string) => Promise<unknown>;

export function stripeLedger(config: StripeLedgerConfig, http: Http, throttle: RateLimiter, isLive: boolean): Ledger {
  return {
    resolve(variables): LedgerQuery {
      const key = variables.text(config.key).trim();
      const headers = { authorization: `Bearer ${key}`, ...expandHeaders(config.headers, variables) };
      if (!isLive && /\b[a-z]+_(org_)?live_/.test(`${key} ${headers.authorization}`)) {
        throw new FindingError(inconclusive("guard", "the Stripe key is a live key; use a test key. It was not sent"));
      }
      const api = `${variables.url(config.url ?? "https://api.stripe.com").replace(/(\/v1)?\/*$/, "")}/v1/`;
      // Unless it is asked for all, Stripe hides a subscription that was made and then cancelled.
      const status = /(^|\/)subscriptions\/?$/.test(config.resource) && { status: "all" };
      const params = { limit: 100, ...status, ...filtersOf(variables.value(config.params ?? {})) };
      const list = variables.url(`${api.replaceAll("${", "$$${")}${config.resource.replace(/^\/?(v1\/)?/, "")}`);
      const pageUrl = (more: object): string => `${list}?${encodeForm({ ...params, ...more })}`;
      const get = throttledGet(http, throttle, { headers });
      const parse = (url: string, response: HttpResponse): Page => parsePage(url, response, config.id, pageUrl, isLive);
      return {
        key: JSON.stringify([pageUrl({}), headers]),
        read: (signal) => readPages(pageUrl({}), (url) => get(url, signal), parse),
        warnings: (added, signal) => fullRefunds(added, async (path) => bodyOf(api, await get(api + path, signal))),
      };
    },
  };
}

/** Stripe may take an empty filter for none, and list the whole account. */
function filtersOf(params: unknown): Record<string, unknown> {
  const filters = isObject(params) ? params : {};
  const empty = Object.keys(filters).find((name) => filters[name] === "" || filters[name] === null);
  if (empty === undefined) return filters;
  throw new FindingError(inconclusive("fixture", `the Stripe ledger's parameter ${empty} is empty`));
}

function parsePage(
  url: string,
  response: HttpResponse,
  idPath: string,
  pageUrl: (more: object) => string,
  isLive: boolean,
): Page {
  const body = bodyOf(url, response);
  if (!isObject(body) || !Array.isArray(body.data) || typeof body.has_more !== "boolean") {
    throw new Error(`${showUrl(url)} did not answer with a Stripe list (${shapeOf(body)})`);
  }
  if (!isLive && body.data.some((item) => fieldOf(item, "livemode") === true))
    throw new Error("it holds live-mode records");
  const last = fieldOf(body.data.at(-1), "id");
  if (body.has_more && typeof last !== "string") throw new Error("it says has_more, but gives no record to go on from");
  return {
    records: body.data.filter(isEffect).map((item) => recordOf(item, idPath)),
    next: body.has_more ? pageUrl({ starting_after: last }) : undefined,
  };
}

/** A refund that failed or was cancelled moved no money; one that is pending will. */
function isEffect(item: unknown): boolean {
  return fieldOf(item, "object") !== "refund" || !["failed", "canceled"].includes(String(fieldOf(item, "status")));
}

async function fullRefunds(added: readonly LedgerRecord[], fetch: Fetch): Promise<string[]> {
  const warnings: string[] = [];
  for (const { id, data } of added.filter(({ data }) => fieldOf(data, "object") === "refund").slice(0, 5)) {
    const amount = Number(fieldOf(data, "amount"));
    const paid = await amountPaid(data, fetch).catch(() => Number.NaN);
    if (!(amount * 2 > paid)) continue;
    const size = amount >= paid ? "a full refund" : `a refund of more than half of its payment (${amount} of ${paid})`;
    warnings.push(
      `${id} is ${size}. Stripe would reject a second one, which hides a duplicate; refund at most half of a new payment`,
    );
  }
  return warnings;
}

async function amountPaid(refund: unknown, fetch: Fetch): Promise<number> {
  const kind = fieldOf(refund, "charge") ? "charge" : "payment_intent";
  const named = fieldOf(refund, kind);
  const payment = typeof named === "string" ? await fetch(`${kind}s/${encodeURIComponent(named)}`) : named;
  return Number(
    fieldOf(payment, "amount_captured") || fieldOf(payment, "amount_received") || fieldOf(payment, "amount"),
  );
}
