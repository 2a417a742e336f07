import type { HttpStream } from "../../http/port.ts";
import { type ParsedReply, type Protocol, readObject } from "../call.ts";
import { checkedEvents, isEventStream } from "../events.ts";
import { cutShort, rejectErrors, reported, stoppedEarly, unfinished, waitsForClient } from "../failure.ts";
import { contentText, type Fields, lines, objectOf, objectsOf, stringOf, usageOf } from "../fields.ts";
import { ToolLog } from "../tool-log.ts";

export function start(): Protocol {
  const history: Fields[] = [];
  let previous: unknown;
  return {
    async send(call): Promise<ParsedReply> {
      const written = objectOf(call.config.body);
      const asked = { role: "user", content: call.text };
      const unstored = written.store === false;
      const request = call.merged({
        input: unstored ? [...history, asked] : Array.isArray(written.input) ? [asked] : call.text,
        previous_response_id: unstored || written.conversation ? undefined : previous,
        stream: call.config.stream || undefined,
      });
      const stream = await call.post(request, { url: call.endpoint("/responses") });
      const body = isEventStream(stream) ? await lastResponse(stream) : await readObject(stream);
      previous = body.id;
      history.push(asked, ...objectsOf(body.output));
      const runsInBackground = call.config.await && ["queued", "in_progress"].includes(String(body.status));
      return runsInBackground ? { text: undefined, body } : replyOf(body);
    },
  };
}

async function lastResponse(stream: HttpStream): Promise<Fields> {
  const output: Fields[] = [];
  let text: string | undefined;
  for await (const event of checkedEvents(stream)) {
    if (event.type === "response.output_item.done") output.push(objectOf(event.item));
    if (event.type === "response.output_text.delta") text = `${text ?? ""}${stringOf(event.delta) ?? ""}`;
    const status = /^response\.(completed|failed|incomplete)$/.exec(String(event.type))?.[1];
    if (!status) continue;
    const response = { ...objectOf(event.response), ...(status !== "completed" && { status }) } as Fields;
    // Some servers do not repeat in the last event all that they have streamed.
    const repeated = objectsOf(response.output);
    if (repeated.filter(isCall).length < output.filter(isCall).length || repeated.length === 0) {
      const messages = output.some(isAnswer) ? [] : repeated.filter(isAnswer);
      return { ...response, output: [...output, ...messages], output_text: text };
    }
    return response;
  }
  throw cutShort("response.completed");
}

function replyOf(body: Fields): ParsedReply {
  rejectErrors(body);
  if (body.status === "failed") throw reported(body);
  if ((body.status ?? "completed") !== "completed") {
    throw stoppedEarly(objectOf(body.incomplete_details).reason ?? body.status);
  }
  const output = objectsOf(body.output);
  const log = new ToolLog();
  for (const item of output) record(item, log);
  // A call that an answer follows was run by the server, even if its result is not shown.
  const unanswered = output.slice(output.findLastIndex(isAnswer) + 1);
  const waiting = log.open.filter(({ id }) => unanswered.some((item) => isCall(item) && idOf(item) === id));
  if (waiting.length > 0) throw waitsForClient(waiting.map(({ name }) => name));
  const approval = unanswered.find(({ type }) => type === "mcp_approval_request");
  if (approval) throw unfinished(`waits for an approval of ${approval.name}`);
  const text = lines(output.filter(isAnswer).map(({ content }) => contentText(content)));
  if (text === undefined && output.some(isCommentary)) throw unfinished("gave only commentary, and no answer");
  const usage = objectOf(body.usage);
  return {
    text: text ?? stringOf(body.output_text),
    body,
    toolCalls: log.calls,
    usage: usageOf(body.model, usage.input_tokens, usage.output_tokens),
  };
}

/** What a model says while it works, such as "I'll refund that now". */
function isCommentary({ phase }: Fields): boolean {
  return phase === "commentary";
}

function isAnswer(item: Fields): boolean {
  return item.type === "message" && !isCommentary(item);
}

function isCall({ type }: Fields): boolean {
  return String(type).endsWith("_call");
}

function idOf(item: Fields): unknown {
  return item.call_id ?? item.id;
}

function record(item: Fields, log: ToolLog): void {
  const type = String(item.type);
  const id = idOf(item);
  const starts = isCall(item);
  if (starts)
    log.start(
      id,
      item.name ?? type.replace(/_call$/, ""),
      item.arguments ?? item.input ?? item.action ?? item.operation,
    );
  // A hosted tool has its call and its result in one item; only the others have a call_id.
  const ends = starts ? type !== "function_call" && !item.call_id : type.endsWith("_output");
  if (!ends) return;
  if (item.error || (item.status ?? "completed") !== "completed") log.fail(id, item.error ?? item.status);
  else log.succeed(id, contentText(item.output) ?? item.output ?? undefined);
}
