import type { DependencyConfig } from "../../api/suite/wire.ts";
import { essentialFields, type Field, fieldsIn } from "../../base/fields.ts";
import { isObject } from "../../base/json.ts";
import { urlDecoded } from "../../base/text.ts";
import { formFields, pathOf, queryOf, type RequestContent } from "./message.ts";
import type { Provenance } from "./provenance.ts";

/** Every value in a request, in an order that does not depend on the order of its keys. */
export function fieldsOf({ url, body }: RequestContent): Field[] {
  return [
    ...fieldsIn(pathOf(url).split("/").filter(Boolean).map(urlDecoded), "path"),
    ...fieldsIn(formFields(queryOf(url)), "query"),
    ...fieldsIn(isObject(body) && body.jsonrpc !== undefined ? { ...body, id: undefined } : body, "body"),
  ];
}

export function textOf(request: RequestContent): string {
  return fieldsOf(request)
    .map(({ value }) => value)
    .join("\n");
}

export function essentials(request: RequestContent, provenance: Provenance, ignore?: readonly string[]): Field[] {
  return essentialFields(fieldsOf(request), { at: request.at, isGiven: (value) => provenance.isGiven(value), ignore });
}

export function ignoredBy(dependency: DependencyConfig | undefined): string[] {
  return (dependency?.ignore ?? []).concat(dependency?.idempotencyField ?? []);
}
