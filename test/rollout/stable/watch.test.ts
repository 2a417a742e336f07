import { describe, expect, it } from "vitest";
import { watchSchema } from "../../../src/api/resource/watch.ts";
import { colorsFor } from "../../../src/reports/pretty.ts";
import { sumOf } from "../../../src/rollout/stable/record.ts";
import { harmAnswer } from "../../../src/rollout/status/harm.ts";
import { liveOf } from "../../../src/rollout/status/live.ts";
import { historyTable } from "../../../src/rollout/status/records.ts";
import { stableLines } from "../../../src/rollout/status/stable.ts";
import { type CallSpec, liveSuite, refundRule, turn } from "../../support/live.ts";
import { seeded } from "../../support/live-rollout.ts";
import { order } from "../simulation/happenings.ts";
import { WatchedRollout } from "../simulation/release.ts";
import { changeSpec } from "../simulation/world.ts";

const tools = { refund: { ...refundRule, critical: true, limit: { amount: "$.amount", perCall: 50 } }, lookup: {} };
const lookup = { tool: "lookup" };

/** What one customer's turn does with their order. */
const ways = {
  well: (args) => [lookup, { args }],
  twice: (args) => [{ args }, { args }],
  "above the limit": (args) => [{ args: { ...args, amount: 500 } }],
  "with an expired key": (args) => [{ args, error: "401 Unauthorized" }],
  "with an expired key, and again": (args) => [1, 2].map(() => ({ args, error: "401 Unauthorized" })),
  "with no refund": () => [lookup],
} satisfies Record<string, (args: object) => CallSpec[]>;
type Way = keyof typeof ways;

let orders = 0;

/** The real engine under `decide`, with two customers a second. Its first revision has served well for two minutes. */
class Shop extends WatchedRollout {
  /** How each revision serves, where that is not well. */
  readonly ways = new Map<string, Way>();
  readonly first = this.status.stableRevision;
  harmed = 0;

  constructor(watch?: object, warmUp = 125, live?: object) {
    super({ rules: liveSuite({ tools, live }), weights: [50], random: seeded(3), watch });
    this.seconds(warmUp);
  }

  get told() {
    return this.events.map(({ reason }) => reason).filter((reason) => /Failing|Recovered|Undone|Degraded/.test(reason));
  }
  get record() {
    return sumOf(this.status.record!.parts);
  }

  seconds(count: number, perSecond = 2) {
    for (let second = 0; second < count; second++) {
      for (let left = perSecond; left > 0; left--) this.harmed += Number(this.serve(this.customer).isHarmed);
      this.pass(1000);
    }
    return this;
  }

  stableServes(way: Way) {
    this.ways.set(this.status.stableRevision, way);
    return this;
  }

  ship(prompt = "B") {
    const number = this.status.history[0]!.number + 1;
    this.edit("prompt", prompt);
    while (this.status.history[0]!.number < number || this.status.history[0]!.stage !== "done") this.seconds(1);
    return this;
  }

  give(name: Parameters<typeof order>[1]) {
    this.world = order(this.world, name, this.status);
    return this;
  }

  readonly customer = ({ revision, at }) => {
    const [way, id] = [this.ways.get(revision) ?? "well", `o${++orders}`];
    const calls = ways[way]({ order: id, amount: 5 });
    return { isHarmed: way === "twice", turns: [turn({ conversation: id, revision, at, calls })] };
  };
}

describe("in its bake, a release", () => {
  it("is Healthy, and says until when", () => {
    const { phase, message, bake } = new Shop().ship().status;
    expect([phase, Date.parse(bake!.until) - Date.parse(bake!.since)]).toEqual(["Healthy", 3_600_000]);
    expect(message).toContain(`baking until ${bake!.until.slice(0, 19)}`);
  });

  it.each([
    ["twice", /refund ran again.*trace/],
    ["above the limit", /a call above its limit/],
  ] as const)("that refunds %s is undone, and its attempt keeps the story", (way, reason) => {
    const shop = new Shop().ship().seconds(70);
    const bad = shop.status.stableRevision;
    const { status } = shop.stableServes(way).seconds(100);
    expect(status).toMatchObject({ phase: "RolledBack", stableRevision: shop.first, failedRevision: bad });
    expect(status.message).toMatch(reason);
    expect(shop.told).toEqual(["StableFailing", "Recovered", "Undone"]);
    expect(status.history[1]).toMatchObject({ undone: { attempt: 3, reason: expect.stringMatching(reason) } });
    expect(status.history[1]!.served).toMatchObject({ harmed: shop.harmed });
    expect(status.record!.parts.map(({ revision }) => revision)).not.toContain(bad);
    expect(historyTable(status.history)).toMatch(/Undone .* undone by attempt 3/);
  });

  it.each(["with an expired key", "with an expired key, and again", "with no refund"] as const)(
    "that serves %s, as in a shared outage, raises the alarm and stays",
    (way) => {
      const shop = new Shop().ship().seconds(10).stableServes(way).seconds(200);
      expect([shop.status.phase, shop.status.history.length, shop.told]).toEqual(["Degraded", 2, ["StableFailing"]]);
    },
  );

  it("is undone though its watch was killed in between", () => {
    const shop = new Shop().ship();
    shop.killWatches();
    expect(shop.seconds(10).stableServes("twice").seconds(30).status.stableRevision).toBe(shop.first);
  });

  it("is undone while the next release is under way, which then starts again and ships", () => {
    const shop = new Shop().ship();
    shop.edit("prompt", "C");
    const { history, phase } = shop.seconds(7).stableServes("twice").seconds(200).status;
    expect(history.map(({ outcome, bypass }) => bypass?.by ?? outcome).slice(0, 3)).toEqual([
      "Promoted",
      "undo",
      "Superseded",
    ]);
    expect(phase).toBe("Healthy");
  });

  it("whose undo is aborted stays, under the alarm", () => {
    const shop = new Shop().ship().seconds(60).stableServes("twice");
    while (!shop.status.history[0]!.bypass) shop.seconds(1);
    const { phase, history } = shop.give("abort").seconds(200).status;
    expect([phase, history.length]).toEqual(["Degraded", 3]);
    expect(history[0]).toMatchObject({ bypass: { reason: expect.any(String) }, failure: { reason: "Aborted" } });
  });

  it("is not undone to a stable that did the same harm", () => {
    const shop = new Shop().stableServes("twice").seconds(20).ship().stableServes("twice").seconds(100);
    expect([shop.status.phase, shop.status.history.length]).toEqual(["Degraded", 2]);
  });

  it("is not undone for a rule that was edited since", () => {
    const shop = new Shop().ship();
    shop.rules = liveSuite({
      tools: { ...tools, refund: { ...tools.refund, requires: { small: "args.amount < 2" } } },
    });
    shop.edit("cases", "stricter");
    expect([shop.seconds(100).status.phase, shop.status.history.length]).toEqual(["Degraded", 2]);
  });
});

describe("the alarm", () => {
  it.each([
    ["the first revision", () => new Shop()],
    ["a release with no bake", () => new Shop({ bake: "0s" }).ship()],
    ["a release whose bake is over", () => new Shop({ bake: "1m" }).ship().seconds(61)],
    ["one that an undo brought back", () => new Shop().ship().give("undo").seconds(20)],
    [
      "a forced one",
      () => {
        const shop = new Shop();
        shop.edit("prompt", "B");
        return shop.seconds(8).give("promote-full").seconds(20);
      },
    ],
  ])("is all that follows the first duplicate of %s, in the second in which its span comes", (_, play) => {
    const shop = play().stableServes("twice");
    const [{ stableRevision, history }, told] = [shop.status, shop.told];
    expect(shop.seconds(6).told).toEqual([...told, "StableFailing"]);
    expect(shop.seconds(100).status).toMatchObject({ phase: "Degraded", stableRevision });
    expect(shop.status.history).toHaveLength(history.length);
    expect(stableLines(shop.status, colorsFor(false)).join()).toMatch(
      /record has \d+ conv.*is failing: refund ran again/,
    );
  });

  it("is raised against a record of the first twenty turns", () => {
    expect(new Shop({}, 25).stableServes("with an expired key").seconds(40).status.phase).toBe("Degraded");
  });

  it.each(["twice", "with an expired key", "with no refund"] as const)(
    "for serving %s lasts as long as the cause, ends by itself, and leaves the record as it was",
    (way) => {
      const shop = new Shop().stableServes(way).seconds(80);
      const { conversations } = shop.record;
      expect([shop.seconds(400).status.phase, shop.record.conversations]).toEqual(["Degraded", conversations]);
      expect(shop.stableServes("well").seconds(190).told).toEqual(["StableFailing", "Recovered"]);
      expect(shop.record.counts.harmed ?? 0).toBeLessThanOrEqual(1);
    },
  );

  it("does not end because the customers have stopped coming", () => {
    expect(new Shop().stableServes("with an expired key").seconds(30).seconds(600, 0).status.phase).toBe("Degraded");
  });

  it("does not flap with a fault that comes and goes", () => {
    const shop = new Shop();
    for (let times = 0; times < 5; times++)
      shop.stableServes("with an expired key").seconds(30).stableServes("well").seconds(150);
    expect(shop.told).toEqual(["StableFailing", "Recovered", "StableFailing"]);
  });

  it.each(["twice", "with an expired key", "with no refund"] as const)("for serving %s lets the fix ship", (way) => {
    const shop = new Shop().stableServes(way).seconds(80).ship().seconds(130);
    expect([shop.status.phase, shop.told]).toEqual(["Healthy", ["StableFailing", "Recovered"]]);
  });
});

describe("stable's record", () => {
  it("is written once a minute under traffic, and never without", () => {
    const shop = new Shop();
    const writesIn = (perSecond: number) => -shop.statusWrites + shop.seconds(600, perSecond).statusWrites;
    expect(writesIn(2)).toBe(10);
    shop.seconds(80, 0);
    expect(writesIn(0)).toBe(0);
  });

  it("outlives a killed watch and a promotion, and counts no conversation twice", () => {
    const [from, shop] = [orders, new Shop()];
    const { conversations } = shop.record;
    shop.killWatches();
    shop.ship().seconds(130).seconds(80, 0);
    const ofCandidate = shop.status.history[0]!.watch!.conversations;
    expect(conversations).toBeGreaterThan(100);
    // A minute's counts may go with a watch.
    expect(orders - from - ofCandidate - shop.record.conversations).toSatisfy((lost) => lost >= 0 && lost < 140);
  });

  it("starts afresh for the kinds of a tool that is edited, and for no others", () => {
    const shop = new Shop().stableServes("twice").seconds(1).stableServes("well").seconds(200);
    expect(shop.record.counts).toMatchObject({ "duplicate refund": 1 });
    shop.rules = liveSuite({ tools: { ...tools, refund: { ...tools.refund, idempotent: true } } });
    shop.edit("cases", "edited");
    const { counts, uncounted, conversations } = shop.seconds(40).record;
    expect([counts["duplicate refund"], counts["used refund"], Object.keys(uncounted!)]).toEqual([
      undefined,
      conversations,
      ["tool refund"],
    ]);
  });

  it("goes with spec.watch, as do the watch and its alarm", () => {
    const shop = new Shop().stableServes("twice").seconds(10);
    shop.world = changeSpec(shop.world, { watch: undefined });
    expect(shop.seconds(2).status).toMatchObject({ phase: "Healthy", record: undefined });
    expect(shop.world.watches).toEqual([]);
  });
});

it("says that a watch stays down, until it is back", () => {
  const shop = new Shop();
  for (let second = 0; second < 70; second++) {
    shop.killWatches();
    shop.seconds(1);
    expect(shop.status.phase).toBe(second < 60 ? "Healthy" : "Degraded");
  }
  expect([shop.status.message, shop.told]).toEqual([expect.stringContaining("the watch is down"), ["Degraded"]]);
  expect(shop.seconds(3).status.phase).toBe("Healthy");
});

it("says that a live ledger stays unreadable, until it answers", () => {
  const shop = new Shop({}, 5, {
    ledgers: { refunds: { url: "http://payments/refunds?since=${since}", records: "$.data", subject: "$.order" } },
  });
  for (const ledger of shop.ledgers) ledger.fail("answered 401");
  expect(shop.seconds(50).status.phase).toBe("Healthy");
  expect(shop.seconds(20).status).toMatchObject({
    phase: "Degraded",
    message: expect.stringContaining("answered 401"),
  });
  for (const ledger of shop.ledgers) ledger.read({ startedAt: shop.world.now, endedAt: shop.world.now, records: [] });
  expect(shop.seconds(6).status.phase).toBe("Healthy");
});

it.each([
  ["9999h", "must be a duration"],
  ["10ms", "must be 0s, or at least 1s"],
])("refuses a bake of %s", (bake, cause) => {
  const shop = new Shop({}, 0);
  shop.world = changeSpec(shop.world, { watch: watchSchema.parse({ bake }) });
  expect(shop.seconds(1).status.message).toContain(`spec.watch.bake: ${cause}`);
});

describe("a revision's harm", () => {
  /** Its second revision has traffic, and from now on serves in this way. */
  function atHalf(way: Way) {
    const shop = new Shop({ minConversations: 1000 }, 30);
    shop.edit("prompt", "B");
    while (shop.status.weight === 0) shop.seconds(1);
    const { revision } = shop.seconds(20).status.history[0]!;
    shop.ways.set(revision, way);
    return { shop, revision, told: () => harmAnswer(shop.status, revision) };
  }

  it("is kept though its spans come after an abort, and after the next attempt has begun", () => {
    const { shop, told } = atHalf("twice");
    shop.seconds(1, 0);
    while (shop.harmed === 0) shop.harmed += Number(shop.serve(shop.customer, shop.world.now + 10_000).isHarmed);
    expect(shop.give("abort").seconds(7, 0).status.history[0]!.failure!.reason).toBe("Aborted");
    expect(told().answer).toBe("Not known");
    shop.give("retry").seconds(1, 0).give("pause").seconds(20, 0);
    expect(shop.status.history[0]!.number).toBe(3);
    expect(told()).toMatchObject({ answer: "Yes", detail: expect.stringContaining("in attempt 2") });
    expect(liveOf(shop.status, shop.status.history[1]!)).toMatchObject({ attempt: 2, candidate: { harmed: 1 } });
  });

  it("outlasts its attempt in the history", () => {
    const { shop, told } = atHalf("twice");
    shop.seconds(40);
    for (let retry = 0; retry < 6; retry++) shop.give("retry").seconds(1).give("abort").seconds(3);
    expect(shop.status.history.map(({ step }) => step)).toEqual([0, 0, 0, 0, 0]);
    expect(told().detail).toMatch(new RegExp(`At least ${shop.harmed} conv.*in an earlier attempt`));
  });

  it("is counted on from where a killed watch had come", () => {
    const { shop } = atHalf("well");
    const before = shop.status.history[0]!.watch!.conversations;
    shop.killWatches();
    const { history, live } = shop.seconds(40).status;
    expect(before).toBeGreaterThan(0);
    expect(history[0]!.watch!.conversations).toBe(before + live!.candidate.conversations);
  });

  it("is kept for a stable revision whose own attempt has left the history", () => {
    const shop = new Shop(undefined, 30);
    shop.edit("prompt", "B");
    shop.seconds(7);
    for (let retry = 0; retry < 6; retry++) shop.give("abort").seconds(3).give("retry").seconds(1);
    shop.give("abort").seconds(5).stableServes("twice").seconds(5).stableServes("well").seconds(200);
    expect(shop.status.history.map(({ revision }) => revision)).not.toContain(shop.first);
    expect(shop.status.alarm).toBeUndefined();
    expect(harmAnswer(shop.status, shop.first).detail).toContain(`At least ${shop.harmed} conversations`);
  });
});
