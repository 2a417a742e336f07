import type { RequestConfig } from "../../api/suite/request.ts";
import type { Variables } from "../../api/suite/variables.ts";
import { asText, isObject, stringifyJson } from "../../base/json.ts";
import type { HttpRequest } from "./port.ts";

/** Names come back in lower case, so that a user's header replaces a default one. */
export function expandHeaders(
  headers: Readonly<Record<string, unknown>> | undefined,
  variables: Variables,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), variables.text(String(value))]),
  );
}

/** Form encoding, with nested values in brackets: `metadata[order]=1`. */
export function encodeForm(fields: unknown): string {
  const pairs = (value: unknown, key: string): [string, string][] => {
    if (!isObject(value) && !Array.isArray(value)) return [[key, value === null ? "" : asText(value)]];
    return Object.entries(value).flatMap(([name, item]) => pairs(item, key ? `${key}[${name}]` : name));
  };
  return new URLSearchParams(pairs(fields, "")).toString();
}

function bodyOf(config: RequestConfig, variables: Variables): { type: string; body: string } | undefined {
  if (config.json !== undefined) return { type: "application/json", body: stringifyJson(variables.value(config.json)) };
  if (config.form) return { type: "application/x-www-form-urlencoded", body: encodeForm(variables.value(config.form)) };
  return config.body === undefined
    ? undefined
    : { type: "text/plain; charset=utf-8", body: variables.text(config.body) };
}

/** A suite's `request`, ready to send. */
export function buildRequest(config: RequestConfig, variables: Variables, signal: AbortSignal): HttpRequest {
  const content = bodyOf(config, variables);
  return {
    method: config.method?.toUpperCase() ?? (content ? "POST" : "GET"),
    url: variables.url(config.url),
    headers: { ...(content && { "content-type": content.type }), ...expandHeaders(config.headers, variables) },
    body: content?.body,
    auth: config.auth,
    timeoutMs: config.timeout,
    signal,
  };
}
