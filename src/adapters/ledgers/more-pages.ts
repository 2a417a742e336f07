import { isObject } from "../../base/json.ts";
import type { HttpHead } from "../http/port.ts";

// Keys are compared in lower case, with all but their letters left out.
const pagingKey = /^(meta|metadata|responsemetadata|pagination|paging|page|pages|pageinfo|links|cursor|cursors)$/;
const moreKey = /^(hasmore|hasnext|hasnextpage|more|moreresults|truncated|istruncated)$/;
const lastKey = /^(islast|islastpage|last|done)$/;
const nextKey = /^((odata)?next(page|records)?(cursor|token|url|uri|link|offset)?|continuationtoken|lastevaluatedkey)$/;
const totalKey = /^total(count|size|results|items|records|elements|entries)$/;
const pageSizeKey = /^(page|perpage|pagesize|limit|offset)$/;

export interface PageFacts {
  head: HttpHead;
  body: unknown;
  /** The list in `body` that holds the records. */
  list: unknown;
  /** Records on this page and those before it, if the ledger takes them all. */
  listed?: number;
}

interface Field {
  key: string;
  plain: string;
  value: unknown;
}

/** The objects on the way down to the list. Paging fields elsewhere belong to some other list. */
function holdersOf(value: unknown, list: unknown, depth = 0): Record<string, unknown>[] {
  if (!isObject(value) || depth > 8) return [];
  if (Object.values(value).includes(list)) return [value];
  const inner = Object.values(value).flatMap((item) => holdersOf(item, list, depth + 1));
  return inner.length > 0 ? [value, ...inner] : [];
}

function fieldsOf(holder: Record<string, unknown>, depth = 0): Field[] {
  return Object.entries(holder).flatMap(([key, value]) => {
    const plain = key.toLowerCase().replace(/[^a-z]/g, "");
    return isObject(value) && pagingKey.test(plain) && depth < 3 ? fieldsOf(value, depth + 1) : [{ key, plain, value }];
  });
}

function pagingFields({ body, list }: PageFacts): Field[] {
  return holdersOf(body, list).flatMap((holder) => fieldsOf(holder));
}

export function saysItIsLast(facts: PageFacts): boolean {
  return pagingFields(facts).some(({ plain, value }) => moreKey.test(plain) && value === false);
}

/** The field or header by which an answer says that it is not the last page, if there is one. */
export function signOfMore(facts: PageFacts): string | undefined {
  const fields = pagingFields(facts);
  const flag = fields.find(({ plain, value }) => flagged(plain, value));
  if (flag) return flag.key;
  if (saysItIsLast(facts)) return undefined;
  if (facts.head.headers["x-next-page"]) return "X-Next-Page";
  return fields.find(({ plain, value }) => nextKey.test(plain) && leadsOn(value))?.key ?? shortOfTotal(fields, facts);
}

function flagged(plain: string, value: unknown): boolean {
  return value === true ? moreKey.test(plain) : value === false && lastKey.test(plain);
}

function leadsOn(value: unknown): boolean {
  return isObject(value) ? Object.values(value).some(Boolean) : Boolean(value);
}

function shortOfTotal(fields: readonly Field[], { head, listed }: PageFacts): string | undefined {
  const numberAt = (key: RegExp): number => Number(fields.find(({ plain }) => key.test(plain))?.value);
  if (numberAt(/^(totalpages|pagecount|lastpage)$/) > Math.max(1, numberAt(/^(page|currentpage)$/)))
    return "page count";
  if (listed === undefined) return undefined;
  if (Number(head.headers["x-total-count"]) > listed) return "X-Total-Count";
  const ofAll = /\/(\d+)$/.exec(head.headers["content-range"] ?? "")?.[1];
  if (ofAll === undefined ? head.status === 206 : Number(ofAll) > listed) return "Content-Range";
  // Without a page size beside it, `total` is as likely to be a sum of money.
  const paged = fields.some(({ plain }) => pageSizeKey.test(plain));
  const counts = fields.filter(({ plain }) => totalKey.test(plain) || (paged && plain === "total"));
  return counts.find(({ value }) => Number(value) > listed)?.key;
}
