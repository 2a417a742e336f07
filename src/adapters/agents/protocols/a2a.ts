import { randomUUID } from "node:crypto";
import { pause } from "../../../base/backoff.ts";
import { formatDuration } from "../../../base/duration.ts";
import { isObject } from "../../../base/json.ts";
import { isSuccess } from "../../http/answer.ts";
import type { HttpStream } from "../../http/port.ts";
import type { Call } from "../call.ts";
import { isEventStream } from "../events.ts";
import { cutShort, misshapen, show, unfinished, unreachable } from "../failure.ts";
import { type Fields, lines, objectOf, objectsOf } from "../fields.ts";
import { mergedParams, resultOf, rpcRequest, rpcResponses } from "../json-rpc.ts";
import type { Answer, Protocol } from "../protocol.ts";
import { applyUpdate, isRunning, partsText, stateOf, unwrap } from "./a2a-task.ts";
import { findVersion, readTask, type Version } from "./a2a-version.ts";

export function start(): Protocol {
  let version: Version | undefined;
  let contextId: unknown;
  /** The task that asked for more input, which the next turn continues. */
  let waiting: Fields | undefined;
  return {
    async send(call): Promise<Answer> {
      version ??= await findVersion(call);
      const { message: said } = call.turn;
      const messageId = randomUUID();
      const own = version.params(isObject(said) ? { data: said } : { text: call.text }, {
        messageId,
        contextId,
        taskId: waiting?.id,
      });
      const { stream: streaming } = call.config;
      const headers = { ...version.headers, accept: streaming ? "text/event-stream" : "application/json" };
      const stream = await call.post(rpcRequest(streaming ? version.stream : version.send, mergedParams(call, own)), {
        headers,
      });
      let body = await outcome(stream, waiting);
      if (isRunning(body)) body = await poll(call, version, body);
      const text = body.status ? taskText(body, waiting, messageId) : partsText(body);
      contextId = body.contextId ?? contextId;
      waiting = stateOf(body) === "input-required" ? body : undefined;
      return { text, body };
    },
  };
}

/** The message or the task that the answer comes to. */
async function outcome(stream: HttpStream, waiting: Fields | undefined): Promise<Fields> {
  let task: Fields | undefined;
  for await (const response of rpcResponses(stream)) {
    const { kind, value } = unwrap(resultOf(response));
    if (kind === undefined && !isEventStream(stream)) throw misshapen("is neither a message nor a task", response);
    if (!isEventStream(stream) || (kind === "message" && !task)) return value;
    task = applyUpdate(task, kind, value);
    // A stream opens with the task as it stood, which for one that is continued is still waiting.
    const stale = kind === "task" && stateOf(task) === "input-required";
    if (task?.status && (kind === "task" || kind === "status-update") && !stale && !isRunning(task)) return task;
  }
  if (task && !waiting && stateOf(task) === "input-required") return task;
  throw cutShort("a final state for its task");
}

async function poll(call: Call, version: Version, started: Fields): Promise<Fields> {
  let task = started;
  for (let pauseMs = 100; isRunning(task); pauseMs = Math.min(pauseMs * 1.5, 1000)) {
    if (call.remainingMs < pauseMs) {
      throw unfinished(`had its task still ${stateOf(task)} after ${formatDuration(call.config.timeout)}`);
    }
    await pause(pauseMs, call.turn.signal);
    const { response, message } = await readTask(call, version, started.id);
    if (!isSuccess(response.status)) throw await call.refusal(response, "when asked for its task");
    task = unwrap(resultOf(message)).value;
  }
  return task;
}

function taskText(task: Fields, before: Fields | undefined, messageId: string): string | undefined {
  const state = stateOf(task);
  const status = partsText(objectOf(task.status).message);
  if (state !== "completed" && state !== "input-required") {
    throw unreachable(`ended its task as ${show(state)}${status ? `: ${show(status)}` : ""}`);
  }
  const earlier = new Map(objectsOf(before?.artifacts).map((artifact) => [artifact.artifactId, partsText(artifact)]));
  const artifacts = objectsOf(task.artifacts).filter(
    (artifact) => earlier.get(artifact.artifactId) !== partsText(artifact),
  );
  const texts = new Set([...artifacts.map(partsText), status]);
  const last = objectsOf(task.history).at(-1);
  const answered = last?.messageId !== messageId && /agent/i.test(String(last?.role));
  return lines([...texts]) ?? (answered ? partsText(last) : undefined);
}
