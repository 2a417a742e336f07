import { asText, own } from "../../../base/json.ts";
import { version } from "../../../base/version.ts";
import { isSuccess } from "../../http/answer.ts";
import { readAll } from "../../http/exchange.ts";
import type { HttpStream } from "../../http/port.ts";
import type { Call, Headers } from "../call.ts";
import { cutShort } from "../failure.ts";
import { type Fields, objectOf, objectsOf, stringOf } from "../fields.ts";
import { firstResponse, resultOf, rpcRequest } from "../json-rpc.ts";

export interface Session {
  /** What every request carries in `params._meta`. */
  meta: Fields;
  headersFor(call: Call, params: Fields): Promise<Headers>;
  close?(): Promise<void>;
}

const lastHandshakeRevision = "2025-11-25";
const firstStatelessRevision = "2026-07-28";
const clientInfo = { name: "smokegate", version };
const accept = "application/json, text/event-stream";
const internalError = -32603;
const maxToolPages = 50;

/** Settles the revision before the turn, which is never sent again in another. */
export async function connect(call: Call): Promise<Session> {
  const asked = call.headers["mcp-protocol-version"] ?? lastHandshakeRevision;
  if (asked >= firstStatelessRevision) return stateless(asked);
  const hello = rpcRequest("initialize", { protocolVersion: asked, capabilities: {}, clientInfo });
  const stream = await post(call, hello, { accept });
  if (!isSuccess(stream.status)) {
    const response = await readAll(stream);
    if ([400, 404].includes(response.status) && response.text.includes("jsonrpc"))
      return stateless(firstStatelessRevision);
    throw await call.refusal(response, "when asked to initialize");
  }
  const response = await firstResponse(stream);
  if (!response) throw cutShort("a result for initialize");
  if (response.error && objectOf(response.error).code !== internalError) return stateless(firstStatelessRevision);
  const id = stream.headers["mcp-session-id"];
  const agreed = stringOf(resultOf(response).protocolVersion) ?? asked;
  const headers = { accept, "mcp-protocol-version": agreed, ...(id && { "mcp-session-id": id }) };
  const ready = await readAll(await post(call, { jsonrpc: "2.0", method: "notifications/initialized" }, headers));
  if (!isSuccess(ready.status)) throw await call.refusal(ready, "when told that the session is ready");
  const goodbye = { ...call.request("DELETE", undefined, { headers }), timeoutMs: 2000, signal: undefined };
  const close = async (): Promise<void> => {
    if (id) await call.http.send(goodbye);
  };
  return { meta: {}, headersFor: async () => headers, close };
}

function post(call: Call, message: Fields, headers: Headers): Promise<HttpStream> {
  return call.http.open(call.request("POST", message, { headers }));
}

function stateless(revision: string): Session {
  const meta = {
    "io.modelcontextprotocol/protocolVersion": revision,
    "io.modelcontextprotocol/clientInfo": clientInfo,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const headers = { accept, "mcp-protocol-version": revision };
  let tools: Fields[] | undefined;
  return {
    meta,
    async headersFor(call, params): Promise<Headers> {
      tools ??= await listTools(call, meta, headers);
      const schema = tools.find(({ name }) => name === params.name)?.inputSchema;
      const mirrored = Object.fromEntries(mirroredArguments(schema, params.arguments));
      return { ...headers, "mcp-method": "tools/call", "mcp-name": headerSafe(params.name), ...mirrored };
    },
  };
}

/** As many as the server will list. If a header is then missing, its answer to the call says so. */
async function listTools(call: Call, _meta: Fields, headers: Headers): Promise<Fields[]> {
  const tools: Fields[] = [];
  let cursor: unknown;
  for (let page = 0; page < maxToolPages && (page === 0 || cursor); page++) {
    const stream = await post(call, rpcRequest("tools/list", { _meta, cursor }), {
      ...headers,
      "mcp-method": "tools/list",
    });
    if (!isSuccess(stream.status)) return readAll(stream).then(() => tools);
    const result = objectOf((await firstResponse(stream))?.result);
    tools.push(...objectsOf(result.tools));
    cursor = result.nextCursor;
  }
  return tools;
}

/** A tool's schema can ask for an argument to be repeated in a header, for gateways to route by. */
function mirroredArguments(schema: unknown, value: unknown): [string, string][] {
  if (value === undefined || value === null) return [];
  const { properties, "x-mcp-header": header } = objectOf(schema);
  if (typeof header === "string") return [[`mcp-param-${header.toLowerCase()}`, headerSafe(value)]];
  return Object.entries(objectOf(properties)).flatMap(([key, inner]) =>
    mirroredArguments(inner, own(objectOf(value), key)),
  );
}

function headerSafe(value: unknown): string {
  const text = asText(value);
  const plain = /^[ -~]+$/.test(text) && text === text.trim() && !text.startsWith("=?base64?");
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}
