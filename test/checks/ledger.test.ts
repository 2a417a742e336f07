import { describe, expect, it } from "vitest";
import { parseJson } from "../../src/base/json.ts";
import { diffReadings } from "../../src/base/record-diff.ts";
import { call, judged } from "./build.ts";

const plan = { tools: { write: { sideEffect: true } }, turns: [{ calls: [call("write", {})] }] };
const judge = (book: unknown, records: Record<string, unknown>[], more = {}) =>
  judged({ ...plan, expect: { tools: { write: 1 }, ledgers: { book } }, records, ...more });
const watching = { suite: { ledgers: { book: { url: "u", record: "$", watch: ["stage"] } } } };

describe("expected records", () => {
  it("says which records it found, and when the surplus appeared", () => {
    expect(judge(1, [{}, {}], { final: false }).findings).toEqual([
      {
        check: "ledger",
        verdict: "failed",
        message: "book: expected 1 new record, found 2 (r1, r2); the second appeared 1.1 s after the reply",
        atMs: 2000,
        boundary: "state",
        effect: "duplicate",
      },
    ]);
  });

  it("calls a record missing, or wrong, only at the last reading", () => {
    expect(judge(1, [], { final: false }).checks).toEqual([]);
    expect(judge({ each: { status: "done" } }, [{ status: "pending" }], { final: false }).checks).toEqual([]);
    expect(judge(1, []).first).toMatchObject({ check: "ledger", effect: "missing" });
  });

  it.each([
    [{ each: { amount: 20 } }, [{ amount: "20.00" }], []],
    [{ count: 2, each: { amount: 20 } }, [{ amount: 20 }, { amount: "20.01" }], ["ledger"]],
    [{ each: { amount: 20 } }, [{}], ["ledger"]],
    [{ each: { amount: 0 } }, [{ amount: null }], ["ledger"]],
    [{ max: 1, each: { amount: 20 } }, [], ["ledger"]],
    [{ each: { id: "7" } }, [{ id: "007" }], ["ledger"]],
    [{ each: { id: "9007199254740993" } }, [parseJson('{"id": 9007199254740993}')], []],
    [{ each: { id: "9007199254740992" } }, [parseJson('{"id": 9007199254740993}')], ["ledger"]],
    [{ each: { "$.money.value": 5, money: { unit: "EUR" } } }, [{ money: { value: 5, unit: "EUR" } }], []],
    [{ sum: { amount: 0.3 } }, [{ amount: 0.1 }, { amount: 0.2 }], []],
    [{ sum: { amount: "20.00" } }, [{ amount: 10 }, { amount: "10.01" }], ["ledger"]],
    [{ sum: { amount: 10 } }, [{ amount: 10 }, {}], ["ledger"]],
    [{ count: 1, where: { kind: "a" } }, [{ kind: "a" }, { kind: "b" }], []],
    [
      [
        { count: 1, where: { kind: "a" } },
        { count: 0, where: { kind: "b" } },
      ],
      [{ kind: "a" }, { kind: "b" }],
      ["ledger"],
    ],
    [{ count: 0, where: { knid: "a" } }, [{ kind: "a" }], ["evidence?"]],
    [{ changed: 1, each: { stage: "won" } }, [{ change: "changed", stage: "won" }], []],
    [{ changed: 1, each: { stage: "won" } }, [{ change: "changed", stage: "lost" }], ["ledger"]],
    [{ changed: 1 }, [{ change: "changed" }, {}], ["ledger"]],
    [{ changed: 1 }, [{ change: "changed" }, { change: "removed" }], ["ledger"]],
    [{ removed: 1 }, [], ["ledger"]],
    [{ count: 0, where: { amount: { gt: 100 } } }, [{ amount: 2000 }], ["evidence?"]],
    [{ count: 0, where: { meta: { order: 1 } } }, [{ meta: { order_id: 1 } }], ["evidence?"]],
    [{ changed: 0, where: { Owner: "a" } }, [{ change: "changed", owner: "a" }], ["evidence?"]],
    [
      { changed: 0, where: { stage: "open" } },
      [{ change: "changed", stage: "lost", before: { stage: "open" } }],
      ["ledger"],
    ],
    [{ each: { "money.value": 5 } }, [{ money: { value: 5 } }], []],
    [{ each: { amount: 20 } }, [{ amount: 20 }, { amount: 20 }], ["side-effects"]],
  ])("holds %j against %j", (expected, records, checks) => {
    expect(judge(expected, records).checks).toEqual(checks);
  });

  it("marks a sum that a second record exceeds as a duplicate", () => {
    expect(judge({ sum: { amount: 20 } }, [{ amount: 20 }, { amount: 20 }]).first?.effect).toBe("duplicate");
  });

  it("takes a count of 0 to forbid changes too, where fields are watched", () => {
    expect(judge(0, [{ change: "changed" }], watching).checks).toEqual(["ledger"]);
    expect(judge(0, [{ change: "changed" }]).checks).toEqual([]);
  });
});

describe("the difference between two readings", () => {
  const record = (id: string, data = {}) => ({ id, data });
  const kinds = (...args: Parameters<typeof diffReadings>) =>
    diffReadings(...args).map(({ id, change }) => `${id} ${change}`);

  it("goes by id, so that a new record cannot hide behind one that has gone", () => {
    expect(kinds([record("a")], [record("b")])).toEqual(["b added", "a removed"]);
  });

  it("counts a second record with the same id", () => {
    expect(kinds([record("a")], [record("a"), record("a")])).toEqual(["a added"]);
  });

  it("sees a change only in watched fields, including one that appears", () => {
    const before = [record("a", { seen: 1, owner: "x" })];
    expect(kinds(before, [record("a", { seen: 2, owner: "x" })], ["stage", "owner"])).toEqual([]);
    expect(kinds(before, [record("a", { seen: 1, owner: "x", stage: "won" })], ["stage", "owner"])).toEqual([
      "a changed",
    ]);
  });

  it("watches the whole of a record that has none of the watched fields", () => {
    expect(kinds([record("a", { stage: "open" })], [record("a", { stage: "lost" })], ["Stage"])).toEqual(["a changed"]);
  });
});
