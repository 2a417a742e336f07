import { expect, test } from "vitest";
import { unrepeatedTools } from "../../src/audit/twice.ts";
import { run } from "../support/gate-runs.ts";

const tools = { look: {}, refund: { sideEffect: true }, mail: { sideEffect: true }, cancel: { sideEffect: true } };
const call = (name: string, startMs: number, endMs: number) => ({ name, ok: true, turn: 0, startMs, endMs });
const doubled = {
  dependency: "pay",
  method: "POST",
  path: "/",
  write: true,
  fingerprint: "f",
  fault: "delivered twice",
};
const notes = (...toolCalls) =>
  unrepeatedTools(
    [run({ timeline: { turns: [], toolCalls, wire: [{ ...doubled, startMs: 15 }], records: [] } })],
    tools,
  );

test("a side effect that went round the proxy, and one that no case called, are listed as not repeated", () => {
  expect(notes(call("look", 0, 30), call("refund", 10, 20), call("mail", 21, 30))).toEqual([
    "repeating mail: no write of its own came through the proxy",
    "repeating cancel: no trace shows a call of it",
  ]);
});

test("a write during two side effects vouches for neither", () => {
  expect(notes(call("refund", 10, 20), call("mail", 10, 20))).toHaveLength(3);
});
