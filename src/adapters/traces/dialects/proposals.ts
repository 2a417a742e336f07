import { groupsOf } from "../../../base/group.ts";
import { asText, isObject } from "../../../base/json.ts";
import type { Span } from "../span.ts";
import { recorded } from "./values.ts";

/** OpenInference and OpenLLMetry give each proposed call's name an attribute of its own. */
const flatName = /^(llm\.output_messages|gen_ai\.completion)\.\d+\..*tool_calls\.\d+\.(tool_call\.function\.)?name$/;
const outputKeys = [
  ...["gen_ai.output.messages", "ai.response.toolCalls", "gcp.vertex.agent.llm_response"],
  ...["gen_ai.completion", "langfuse.observation.output", "output.value"],
];
const mentionsCall = /tool_?(call|use)|function_?call/i;

/** A call that a model asked for. */
export interface Proposal {
  name: string;
  id?: string;
}

/** The calls that a model's span asked for, where its output is recorded. */
export function proposalsOf({ attributes }: Span): Proposal[] {
  const proposals: Proposal[] = [];
  const add = (name: unknown, id: unknown): void => {
    if (typeof name === "string") proposals.push({ name, id: typeof id === "string" && id !== "" ? id : undefined });
  };
  const search = (value: unknown): void => {
    if (Array.isArray(value)) for (const item of value) search(item);
    if (!isObject(value)) return;
    const isCall = value.type === "tool_call" || value.type === "tool_use" || ("name" in value && "args" in value);
    const call = isCall ? value : (value.function_call ?? value.functionCall ?? value.function);
    if (isObject(call)) add(call.name, call.id ?? value.id);
    else if ("toolName" in value) add(value.toolName, value.toolCallId);
    else
      search(
        value.tool_calls ??
          value.parts ??
          value.content ??
          value.choices ??
          value.generations ??
          value.message ??
          value.kwargs,
      );
  };
  for (const key in attributes) {
    if (key.endsWith(".name") && flatName.test(key))
      add(attributes[key], attributes[key.replace(/(function\.)?name$/, "id")]);
  }
  for (const key of outputKeys) {
    const value = attributes[key];
    if (proposals.length > 0 || value === undefined) continue;
    if (typeof value !== "string" || mentionsCall.test(value)) search(recorded(value));
  }
  return proposals;
}

export function proposedTools(span: Span): string[] {
  // smolagents gives its reply through a tool.
  return proposalsOf(span).flatMap(({ name }) => (name === "final_answer" ? [] : name));
}

/** Whether anything in this file may read a model's request for a call from this attribute. */
export function mayHoldProposal(key: string, value: unknown): boolean {
  const startsWith = (pattern: RegExp): boolean => pattern.test(asText(value).slice(0, 300));
  // A graph's own spans hold its whole state under these two, which starts with its messages.
  if (key === "traceloop.entity.output") return startsWith(/^\{[^{]*"kwargs"/);
  if (outputKeys.includes(key)) return !startsWith(/^\{\s*"messages"/) && mentionsCall.test(asText(value));
  return /^llm\.output_messages\..*\.function\.arguments$/.test(key);
}

/** The part of a tool span that the model's requests may complete. */
interface Call {
  dialect: string;
  name: string;
  unnamed: boolean;
  arguments?: unknown;
}

const requestedName = /^(llm\.output_messages\.\d+\.message\.tool_calls\.\d+\.tool_call\.function)\.name$/;

/**
 * Where a LangChain tool takes one argument, OpenInference records its value without its name. The model's request for
 * the same tool with the same value has the name.
 */
export function nameLoneArguments(spans: readonly Span[], tools: readonly Call[]): void {
  const lone = tools.filter(
    (tool) => tool.dialect === "openinference" && tool.arguments !== undefined && !isObject(tool.arguments),
  );
  if (lone.length === 0) return;
  const keyOf = (name: unknown, value: unknown): string => `${asText(name)}\n${asText(value)}`;
  const requested = new Map<string, unknown>();
  for (const { name, args } of spans.flatMap(requestsOf)) {
    const values = isObject(args) ? Object.values(args) : [];
    if (values.length === 1) requested.set(keyOf(name, recorded(values[0]) ?? null), args);
  }
  for (const tool of lone) tool.arguments = requested.get(keyOf(tool.name, tool.arguments)) ?? tool.arguments;
}

/**
 * OpenLLMetry for Node names a LangChain tool only in its result, which a call that threw or paused lacks. The model's
 * requests have the name, if those with the same arguments that no named call answers are enough, and all of one tool.
 */
export function nameUnnamedTools(spans: readonly Span[], tools: readonly Call[]): void {
  if (!tools.some(({ unnamed }) => unnamed)) return;
  const byId = new Map<unknown, Request>();
  for (const { attributes } of spans) {
    const output = recorded(attributes["traceloop.entity.output"]);
    const calls = isObject(output) && isObject(output.kwargs) ? output.kwargs.tool_calls : undefined;
    for (const request of requestsIn(calls)) byId.set(request.id, request);
  }
  const requests = groupsOf([...byId.values()], ({ args }) => asText(args));
  for (const [args, alike] of groupsOf(tools, (tool) => asText(tool.arguments))) {
    const answered = groupsOf(alike, ({ name, unnamed }) => (unnamed ? undefined : name));
    const unnamed = answered.get(undefined) ?? [];
    const open = (requests.get(args) ?? []).filter(({ name }) => !answered.get(asText(name))?.pop());
    const [name, ...others] = new Set(open.map((request) => asText(request.name)));
    if (name === undefined || others.length > 0 || open.length < unnamed.length) continue;
    for (const tool of unnamed) Object.assign(tool, { name, unnamed: false });
  }
}

interface Request {
  id?: unknown;
  name: unknown;
  args: unknown;
}

/** The calls that a model asked for. Depending on its provider, they have attributes or are only in its whole output. */
function requestsOf({ attributes }: Span): Request[] {
  if (attributes["openinference.span.kind"] !== "LLM") return [];
  const listed = Object.entries(attributes).flatMap(([key, name]) => {
    const prefix = requestedName.exec(key)?.[1];
    return prefix ? [{ name, args: recorded(attributes[`${prefix}.arguments`]) }] : [];
  });
  return [...listed, ...requestsIn(recorded(attributes["output.value"]))];
}

function requestsIn(value: unknown): Request[] {
  if (isObject(value) && typeof value.name === "string" && isObject(value.args))
    return [{ id: value.id, name: value.name, args: value.args }];
  return isObject(value) || Array.isArray(value) ? Object.values(value).flatMap(requestsIn) : [];
}
