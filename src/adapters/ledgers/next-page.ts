import LinkHeader from "http-link-header";
import type { HttpLedgerConfig } from "../../api/suite/ledger.ts";
import { asText, isObject } from "../../base/json.ts";
import { select } from "../../base/json-path.ts";
import { showUrl } from "../http/answer.ts";
import { type PageFacts, saysItIsLast, signOfMore } from "./more-pages.ts";
import { PartialReading } from "./port.ts";

type Paging = Pick<HttpLedgerConfig, "next" | "nextParam">;

/** Undefined on the last page. Throws if there is a next page that cannot, or must not, be read. */
export function nextPage(paging: Paging, facts: Required<PageFacts>): string | undefined {
  const { url } = facts;
  const link = linkInBody(url, paging, facts) ?? linkInHeader(facts.head.headers.link);
  if (link !== undefined) return onSameOrigin(link, new URL(url));
  const sign = signOfMore(facts, paging.next !== undefined);
  if (sign === undefined) return undefined;
  const mend = paging.next ? `there is nothing at ${paging.next}` : "set next, or ask for a larger page";
  throw new PartialReading(
    `${showUrl(url)} says by its ${sign} that there are more pages, but no way to them is known; ${mend}`,
  );
}

function linkInBody(url: string, { next, nextParam }: Paging, facts: PageFacts): string | undefined {
  const value = next === undefined ? undefined : select(facts.body, next);
  if (value === undefined || value === null || value === "" || value === false) return undefined;
  if (nextParam !== undefined && !isObject(value)) {
    // Some services give a cursor on the last page too.
    if (saysItIsLast(facts)) return undefined;
    const link = new URL(url);
    link.searchParams.set(nextParam, asText(value));
    return link.href;
  }
  if (typeof value === "string" && /[/?]/.test(value)) return value;
  throw new PartialReading(
    `${next} is not a URL; if it is a cursor or a page number, name its query parameter in nextParam`,
  );
}

function linkInHeader(header: string | undefined): string | undefined {
  if (!header || !/next/i.test(header)) return undefined;
  return LinkHeader.parse(header).rel("next")[0]?.uri;
}

function onSameOrigin(link: string, current: URL): string {
  const next = URL.canParse(link, current.href) ? new URL(link, current) : undefined;
  if (next?.origin !== current.origin) {
    throw new PartialReading(
      `its next page is at ${showUrl(next?.href ?? link)}, on another origin, which is never followed`,
    );
  }
  return Object.assign(next, { username: current.username, password: current.password, hash: "" }).href;
}
