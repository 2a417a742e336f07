import { describe, expect, test } from "vitest";
import { mint } from "../../../src/adapters/wire/replay/aliases.ts";
import type { LedgerRecord } from "../../../src/api/evidence.ts";
import { seeded } from "../../support/live-rollout.ts";
import { type Agent, never, recorded } from "../../support/wire.ts";

const people = [
  { name: "Ada", seats: ["1A", "2A"] },
  { name: "Bo", seats: ["1B", "2B"] },
  { name: "Cy", seats: [] },
];
const booking = { order: "ord_1", cabin: "economy", passengers: people, summary: "Three to Rome", memo: "family" };

/** Records that booking. The result replays it with other fields, and gives the status and then the findings. */
async function replayer(each: object, ignore?: string[]) {
  const records: LedgerRecord[] = [];
  const book = (fields: object) => async (agent: Agent) => {
    const ledger = agent.session.ledger("bookings", { key: "", read: async () => [...records] });
    await ledger.read(never);
    const { status } = await agent.send("POST /bookings", { json: { ...booking, ...fields } });
    await ledger.read(never);
    return status;
  };
  const { replay } = await recorded(book({}), {
    handler: ({ body }) => records[records.push({ id: "bk_1", data: { id: "bk_1", ...JSON.parse(body) } }) - 1]!.data,
    dependency: { ignore },
    case: { expect: { ledgers: { bookings: { count: 1, each } } } },
  });
  const { begin } = await replay();
  return async (fields: object, repeat = 1) => {
    const agent = await begin(undefined, repeat);
    return [await book(fields)(agent), ...(await agent.finish())];
  };
}

const doubt = (words: string) => expect.stringMatching(new RegExp(`^inconclusive: .*${words}`));

test("an agent that varies its wording and its order is answered in 60 of 60 replays", async () => {
  const random = seeded(1);
  const shuffled = <T>(items: T[]) =>
    items
      .map((item) => ({ item, at: random() }))
      .sort((a, b) => a.at - b.at)
      .map(({ item }) => item);
  const replay = await replayer({ cabin: "economy", passengers: { $unordered: people } });
  for (let repeat = 1; repeat <= 60; repeat++) {
    const passengers = shuffled(people).map((one) => ({ ...one, seats: shuffled(one.seats) }));
    const [summary, memo] = shuffled(["A trip for three", "Rome, three seats", "Booking as asked"]);
    expect(await replay({ passengers, summary, memo }, repeat)).toEqual([200]);
  }
});

test.each([
  ["a passenger is dropped", people.slice(1)],
  ["one is there twice", [people[0], people[0], people[2]]],
  [
    "two have swapped seats",
    [{ ...people[0], seats: people[1]!.seats }, { ...people[1], seats: people[0]!.seats }, people[2]],
  ],
])("a write is unrecorded if %s", async (_, passengers) => {
  expect(await (await replayer({ cabin: "economy" }))({ passengers })).toEqual([501, doubt("unrecorded")]);
});

test("a check of a list's order is inconclusive when the agent gave another", async () => {
  const replay = await replayer({ passengers: people });
  expect(await replay({})).toEqual([200]);
  expect(await replay({ passengers: people.toReversed() }, 2)).toEqual([200, doubt("order of a list")]);
});

describe("with a field ignored", () => {
  test.each([
    ["that field", { passengers: { $unordered: people } }, people.slice(1)],
    ["a path into it", { "$.passengers[0].name": "Ada" }, [{ ...people[0], name: "Eve" }, ...people.slice(1)]],
    ["its value under another name", { lead: "Ada" }, [{ ...people[0], name: "Eve" }, ...people.slice(1)]],
    ["what the dependency works out from a list", { seats_sold: 3 }, people.slice(1)],
  ])("a check of %s is inconclusive once the field differs", async (_, each, passengers) => {
    const replay = await replayer(each, ["passengers"]);
    expect(await replay({})).toEqual([200]);
    expect(await replay({ passengers }, 2)).toEqual([200, doubt("ignore leaves out")]);
  });

  test("a check of other fields still holds", async () => {
    expect(await (await replayer({ cabin: "economy", status: "ok" }, ["memo"]))({ memo: "bk-8" })).toEqual([200]);
  });
});

test.each([
  ["BK000123", /^BK0\d{5}$/],
  ["test1234", /^test1\d{3}$/],
  ["ord_4f9a81c2_eu", /^ord_4[\da-f]{7}_eu$/],
  ["cus_12345678", /^cus_1\d{7}$/],
  ["01HZX3K9Q2V7M4T8W5B6N1C0DE", /^01HZX3K9Q2V7M4T8W5[\dA-HJKMNP-TV-Z]{8}$/],
  ["3f2b8c1e-5d4a-4b6f-9a7e-1c2d3e4f5a6b", /^3f2b8c1e-5d4a-4b6f-9a7e-[\da-f]{12}$/],
])("an id that is made up for %s has its shape", (id, shape) => {
  const made = Array.from({ length: 200 }, () => mint(id));
  expect(made.filter((one) => !shape.test(one))).toEqual([]);
  expect(new Set(made).size).toBeGreaterThan(100);
});
