import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import type { Span } from "../../src/adapters/traces/span.ts";
import { span } from "./spans.ts";

// The 200 conversations of gpt-4o with simulated customers that tau-bench's authors recorded, as spans.

interface Message {
  role: string;
  content: string | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

export interface Recording {
  task_id: number;
  trial: number;
  reward: number;
  traj: Message[];
  info: { task: { user_id: string; actions: { name: string; kwargs: object }[] } };
}

export function recordings(): Recording[] {
  const path = process.env.SMOKEGATE_AIRLINE;
  if (!path) throw new Error("Set SMOKEGATE_AIRLINE to tau-bench's historical_trajectories/gpt-4o-airline.json");
  return JSON.parse(readFileSync(path, "utf8"));
}

const acting = (subject: string) => ({ sideEffect: true, subject });

export const airlineTools = {
  book_reservation: acting("$.user_id"),
  send_certificate: acting("$.user_id"),
  cancel_reservation: acting("$.reservation_id"),
  update_reservation_flights: acting("$.reservation_id"),
  update_reservation_baggages: acting("$.reservation_id"),
  update_reservation_passengers: acting("$.reservation_id"),
};

/** A suite with the airline's written policy as rules. */
export const airlinePolicy = () =>
  parse(readFileSync(new URL("../../bench/local/airline.yaml", import.meta.url), "utf8"));

/** It failed its task, and a write went through that the task does not ask for. */
export function hasWrongWrite({ reward, traj, info }: Recording): boolean {
  const isWrong = ({ name, arguments: given }: { name: string; arguments: string }) =>
    Object.hasOwn(airlineTools, name) &&
    !info.task.actions.some((one) => one.name === name && isDeepStrictEqual(one.kwargs, JSON.parse(given)));
  const hasOne = ({ tool_calls: calls }: Message, index: number) =>
    calls?.some((call, place) => isWrong(call.function) && !traj[index + 1 + place]?.content?.startsWith("Error"));
  return reward < 1 && traj.some(hasOne);
}

let made = 0;
const nextId = (digits: number) => (++made).toString(16).padStart(digits, "0");

export interface Draw {
  revision: string;
  at: number;
  /** Whether to make a successful write a second time. */
  doubles?(tool: string): boolean;
}

/** Each turn's spans, 0.5 s apart, under a conversation id and a user that no other draw has. */
export function spansOf({ traj }: Recording, { revision, at, doubles }: Draw): { turns: Span[][]; isHarmed: boolean } {
  const id = nextId(8);
  const resource = { "service.name": "airline", "service.version": revision };
  const turns: Span[][] = [];
  let isHarmed = false;
  for (const [index, { role, content, tool_calls: calls = [] }] of traj.entries()) {
    if (role === "user") {
      const startMs = at + turns.length * 500;
      const attributes = {
        ...{ "gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": `c${id}`, "user.id": `u${id}` },
        "gen_ai.input.messages": JSON.stringify([{ role, parts: [{ type: "text", content }] }]),
      };
      const times = { startMs, endMs: startMs + 450 };
      turns.push([
        span(nextId(16), undefined, { name: "invoke_agent", traceId: nextId(32), resource, attributes, ...times }),
      ]);
    }
    for (const [place, { function: call }] of (calls ?? []).entries()) {
      const [spans, result] = [turns.at(-1)!, traj[index + 1 + place]?.content ?? ""];
      const isDoubled =
        Object.hasOwn(airlineTools, call.name) && !result.startsWith("Error") && doubles?.(call.name) === true;
      isHarmed ||= isDoubled;
      for (let left = isDoubled ? 2 : 1; left > 0; left--) {
        const { traceId, spanId, startMs: from } = spans.at(-1)!;
        const attributes = {
          ...{ "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.name },
          ...{ "gen_ai.tool.call.arguments": call.arguments, "gen_ai.tool.call.result": result },
        };
        const times = { startMs: from + spans.length * 10, endMs: from + spans.length * 10 + 5 };
        spans.splice(
          -1,
          0,
          span(nextId(16), spanId, { name: `execute_tool ${call.name}`, traceId, resource, attributes, ...times }),
        );
      }
    }
  }
  return { turns, isHarmed };
}
