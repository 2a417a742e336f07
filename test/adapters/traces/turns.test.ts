import { describe, expect, it } from "vitest";
import { placeCalls } from "../../../src/adapters/traces/turns.ts";

/** A turn of 100 ms whose agent's clock is `skew` ahead. Each call is its name, its true start, and when its span came. */
function turn(sentMs: number, calls: [string, number, number?][], skew = 0) {
  const view = {
    toolCalls: calls.map(([name, at]) => ({ name, ok: true, startMs: at + skew, endMs: at + skew })),
    origins: calls.map(([id, , receivedMs = 9000]) => ({ id, receivedMs })),
    top: { startMs: sentMs + 2 + skew, endMs: sentMs + 98 + skew, receivedMs: 9000 },
    ...{ usage: [], resources: [] },
  };
  return { sentMs, endedMs: sentMs + 100, view };
}
const names = (...turns: Parameters<typeof placeCalls>[0]) =>
  placeCalls(turns).map((calls) => calls.map(({ name }) => name));

describe("a call", () => {
  it.each([0, 30, -30, 3_600_000, -3_600_000])("is in the turn in which it started, on a clock %i ms ahead", (skew) => {
    const first = turn(
      0,
      [
        ["last", 97],
        ["resumed", 110],
      ],
      skew,
    );
    expect(names(first, turn(101, [["own", 150]], skew), turn(202, []))).toEqual([["last"], ["resumed", "own"], []]);
  });

  it("moves before the later turn's own trace has come", () => {
    expect(names(turn(0, [["resumed", 110]]), { sentMs: 101 })).toEqual([[], ["resumed"]]);
  });

  it("is never in a turn that was sent after its span came, nor in one before its trace's", () => {
    expect(names(turn(0, [["ahead", 150, 99]]), turn(101, [["behind", 50]]))).toEqual([["ahead"], ["behind"]]);
  });

  it("counts once when its trace links to two turns", () => {
    expect(names(turn(0, [["job", 150]]), turn(101, [["job", 150]]))).toEqual([[], ["job"]]);
  });
});
