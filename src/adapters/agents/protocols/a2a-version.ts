import { randomUUID } from "node:crypto";
import { jsonOrText } from "../../../base/json.ts";
import { isSuccess } from "../../http/answer.ts";
import type { HttpResponse } from "../../http/port.ts";
import type { Call, Headers } from "../call.ts";
import { type Fields, objectOf, objectsOf } from "../fields.ts";
import { rpcRequest } from "../json-rpc.ts";

export interface Version {
  headers: Headers;
  send: string;
  stream: string;
  getTask: string;
  params(part: Fields, ids: Fields): Fields;
}

const current: Version = {
  headers: { "a2a-version": "1.0" },
  send: "SendMessage",
  stream: "SendStreamingMessage",
  getTask: "GetTask",
  params: (part, ids) => ({ message: { ...ids, role: "ROLE_USER", parts: [part] } }),
};

const legacy: Version = {
  headers: {},
  send: "message/send",
  stream: "message/stream",
  getTask: "tasks/get",
  params: (part, ids) => ({
    message: { kind: "message", ...ids, role: "user", parts: [{ kind: "text" in part ? "text" : "data", ...part }] },
    configuration: { blocking: true },
  }),
};

const taskNotFound = -32001;

/**
 * Settles the version by reads alone, since a turn is never sent again in another. The card's own URL is not used:
 * it names the agent's public address, and not the release under test.
 */
export async function findVersion(call: Call): Promise<Version> {
  const pinned = call.headers["a2a-version"];
  if (pinned) return pinned.startsWith("0") ? legacy : current;
  const path = "/.well-known/agent-card.json";
  const places = URL.canParse(call.url) ? [call.below(path), new URL(path, call.url).href] : [];
  for (const url of new Set(places)) {
    const response = await call.http.read(call.request("GET", undefined, { url }));
    const card = isSuccess(response.status) ? objectOf(jsonOrText(response.text)) : {};
    const offered = objectsOf(card.supportedInterfaces).filter(({ protocolBinding }) => protocolBinding === "JSONRPC");
    const versions = [...offered, card].flatMap(({ protocolVersion }) => protocolVersion ?? []).map(String);
    if (versions.length > 0) return versions.every((version) => version.startsWith("0")) ? legacy : current;
  }
  const { message } = await readTask(call, legacy, randomUUID());
  return objectOf(message.error).code === taskNotFound ? legacy : current;
}

export async function readTask(
  call: Call,
  { getTask, headers }: Version,
  id: unknown,
): Promise<{ response: HttpResponse; message: Fields }> {
  const response = await call.http.read(call.request("POST", rpcRequest(getTask, { id }), { headers }));
  return { response, message: objectOf(jsonOrText(response.text)) };
}
