import { pause } from "../../../base/backoff.ts";
import { asText, isObject, jsonOrText } from "../../../base/json.ts";
import { describeAnswer, isSuccess } from "../../http/answer.ts";
import { HttpError } from "../../http/error.ts";
import { readAll } from "../../http/exchange.ts";
import type { HttpStream } from "../../http/port.ts";
import type { Call, Headers } from "../call.ts";
import { cutShort, misshapen, reported, show, unfinished, unreachable, unusableTurn } from "../failure.ts";
import { contentText, type Fields, objectOf } from "../fields.ts";
import { firstResponse, mergedParams, resultOf, rpcRequest, type StreamPlace } from "../json-rpc.ts";
import type { Answer, Protocol } from "../protocol.ts";
import { ToolLog } from "../tool-log.ts";
import { connect, type Session } from "./mcp-session.ts";

export function start(): Protocol {
  let session: Session | undefined;
  return {
    async send(call): Promise<Answer> {
      const { params, expectsError } = toolCallOf(call);
      session ??= await connect(call);
      const headers = await session.headersFor(call, params);
      const _meta = { ...objectOf(params._meta), ...session.meta, traceparent: call.turn.traceparent };
      const log = new ToolLog();
      log.start(0, params.name, params.arguments);
      const stream = await call.post(rpcRequest("tools/call", { ...params, _meta }), { headers });
      const body = resultOf(await responseTo(call, stream, headers));
      const text = textOf(body);
      if (body.isError && !expectsError) throw reported(`${params.name}: ${text}`);
      if (expectsError && !body.isError)
        throw unreachable(`was expected to refuse ${params.name}, but gave ${show(text)}`);
      if (body.isError) log.fail(0, text);
      else log.succeed(0, body.structuredContent ?? text);
      return { text, body, toolCalls: log.calls };
    },
    close: async () => session?.close?.(),
  };
}

/** A server may close its stream after an event id. A GET then asks for the rest, which does not repeat the call. */
async function responseTo(call: Call, first: HttpStream, headers: Headers): Promise<Fields> {
  const place: StreamPlace = {};
  for (let stream = first; ; ) {
    const response = await firstResponse(stream, place).catch((error: unknown) => {
      if (!(place.lastEventId && error instanceof HttpError && error.kind === "broken")) throw error;
    });
    if (response) return response;
    const { lastEventId, retryMs = 1000 } = place;
    if (!lastEventId || call.remainingMs < retryMs) throw cutShort("a result");
    await pause(Math.max(retryMs, 50), call.turn.signal);
    const resuming = { ...headers, accept: "text/event-stream", "last-event-id": lastEventId };
    stream = await call.http.open(call.request("GET", undefined, { headers: resuming }));
    if (isSuccess(stream.status)) continue;
    throw cutShort(`a result, and ${describeAnswer(await readAll(stream))} when asked for the rest`);
  }
}

/** `say` names the tool and its arguments, or is the arguments for the tool that `agent.body` names. */
function toolCallOf(call: Call): { params: Fields; expectsError: boolean } {
  const { message } = call.turn;
  const said = objectOf(typeof message === "string" ? jsonOrText(message) : message);
  const fixed = mergedParams(call, {}).name !== undefined;
  const own = fixed ? { arguments: said } : { name: said.tool ?? said.name, arguments: said.arguments ?? {} };
  const params = mergedParams(call, own);
  const stray = fixed
    ? undefined
    : Object.keys(said).find((key) => !["tool", "name", "arguments", "isError"].includes(key));
  if (typeof params.name !== "string" || !isObject(params.arguments) || stray) {
    throw unusableTurn(`an MCP turn is say: {tool: NAME, arguments: {…}}, not ${show(message)}`);
  }
  return { params, expectsError: !fixed && said.isError === true };
}

function textOf(result: Fields): string {
  const { resultType = "complete", content, structuredContent } = result;
  if (resultType !== "complete") throw unfinished(`did not finish the call, and answered ${show(resultType)}`);
  if (!Array.isArray(content) && structuredContent === undefined) throw misshapen("is not a tool's result", result);
  return contentText(content) ?? asText(structuredContent ?? "");
}
