import type { ToolRules } from "../../api/suite/tool.ts";
import { isObject, own } from "../../base/json.ts";
import { pathOf, type RequestContent } from "./message.ts";
import { fitsRoute } from "./route.ts";

const safeMethods = ["GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "PROPFIND", "REPORT"];
const lookUp = /[/:]_?(search|lookup)\/?$/i;
const oauthGrant =
  /^(client_credentials|authorization_code|refresh_token|password|account_credentials|urn:.*|https?:.*)$/;
const protocolChatter = /^(initialize|ping|notifications\/.*|.*\/(list|read|get))$/;

/** Anything is a write unless it is known not to be, since a write that is taken for a read would go unchecked. */
export function isWrite(request: RequestContent, reads: readonly string[] = [], tools: ToolRules = {}): boolean {
  if (safeMethods.includes(request.method) || reads.some((route) => fitsRoute(route, request))) return false;
  if (request.method !== "POST") return true;
  const {
    query,
    grant_type: grant,
    jsonrpc,
    method,
    params,
  } = isObject(request.body) ? request.body : ({} as Record<string, unknown>);
  const isGraphQuery = typeof query === "string" && /^\s*(query\b|\{)/.test(query) && !/\bmutation\b/.test(query);
  const isChatter = jsonrpc !== undefined && protocolChatter.test(String(method));
  const tool = method === "tools/call" && isObject(params) ? own(tools, String(params.name)) : undefined;
  if (tool) return !!tool.sideEffect;
  return !(lookUp.test(pathOf(request.url)) || isGraphQuery || isChatter || oauthGrant.test(String(grant)));
}
