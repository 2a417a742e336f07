import fc from "fast-check";
import { happenings, orders } from "./happenings.ts";
import type { Event, History } from "./simulate.ts";
import { stableHappenings } from "./stable.ts";
import { watchHappenings } from "./watch.ts";
import { specs, watchedSpecs } from "./world.ts";

const times = (count: number, ...events: Event[]) => Array<Event[]>(count).fill(events).flat();

const oneOf = (events: Event[]) => fc.noBias(fc.constantFrom(...events));

// An event is listed as often as it should be drawn.
const calm = oneOf(["all goes well"]);
const trouble = oneOf([
  ...(Object.keys(happenings) as Event[]),
  ...orders.flatMap((order) => [0, 6].map((age) => ({ order, age }))),
  ...times(3, { order: "abort", age: 0 }, "job logs a failure", "job is deleted", "job is evicted"),
]);
const outage = oneOf(["stable's pods die"]);
const emergency = oneOf([
  { order: "undo", age: 0 },
  { order: "promote-full", age: 0 },
]);
const recovery = oneOf([...times(4, "everything recovers"), "job finishes", "pods become ready", "6 s pass"]);
const stall = oneOf([
  ...[0, 1, 1, 2, 3, 4].map((stallAfter) => ({ stallAfter })),
  ...(["set-weight", "set-weight", "set-service", "start-job"] as const).map((stallBefore) => ({ stallBefore })),
]);
const reaction = oneOf([
  ...times(12, "controller makes a pass"),
  ...[1, 1, 1, 2, 2, 3, 4].map((crashAfter) => ({ crashAfter })),
  ...[0, 4].flatMap((rollout) => [0, 1, 4].map((rest) => ({ glanceAt: { rollout, rest } }))),
]);
const absence = oneOf(["10 min pass", "10 min pass", "an hour passes"]);
const landing = oneOf(["stalled writes land"]);

/** Events drawn one by one would seldom make a race, so they come in short phrases too. */
const phrase = fc.oneof(
  fc.array(calm, { minLength: 1, maxLength: 4 }),
  fc.tuple(fc.oneof(trouble, recovery, stall, reaction, landing)),
  fc.tuple(trouble, reaction),
  fc.tuple(recovery, reaction),
  fc.tuple(trouble, reaction, reaction, trouble, reaction),
  fc.tuple(trouble, reaction, absence, reaction),
  fc.tuple(outage, reaction, trouble, reaction, reaction),
  fc.tuple(emergency, reaction, fc.oneof(trouble, calm)),
  { weight: 3, arbitrary: fc.tuple(recovery, stall, trouble, reaction, landing) },
);

/** A scheduled run falls due, and something happens to it. */
const schedule = trouble.map((news): Event[] => ["10 min pass", ...times(3, "controller makes a pass"), news]);

export const histories: fc.Arbitrary<History> = fc.record({
  spec: fc.constantFrom(...(Object.keys(specs) as History["spec"][])),
  start: fc.noBias(fc.nat(999)),
  events: fc
    .noBias(fc.array(fc.oneof({ weight: 12, arbitrary: phrase }, schedule), { minLength: 1, maxLength: 5 }))
    .map((phrases) => phrases.flat()),
});

const liveTrouble = oneOf(Object.keys(watchHappenings) as Event[]);
const pass: Event = "controller makes a pass";
const promote: Event = { order: "promote", age: 0 };
const setbacks = fc.constantFrom<Event[]>(
  [],
  ["relay is killed", promote],
  ["relay is killed"],
  ["relay is killed", "relay returns"],
);
/** A run ends, something happens, and time goes by with nobody calling. */
const lull = fc
  .tuple(fc.noBias(setbacks), oneOf(["6 s pass", "10 min pass"]))
  .map(([news, time]): Event[] => ["job finishes", pass, ...news, pass, ...times(2, time, "watch reports", pass)]);

const livePhrase = fc.oneof(
  phrase,
  lull,
  fc.tuple(liveTrouble, reaction),
  // The step is about to end when it happens.
  liveTrouble.map((news): Event[] => ["6 s pass", "watch reports", news, pass]),
  fc.tuple(oneOf(["a customer is harmed", "a customer is judged"])),
);

const stableNews = oneOf(Object.keys(stableHappenings) as Event[]);
const release = oneOf(["prompt becomes A", "prompt becomes C"]);

/** B is promoted, perhaps across a finding, and then customers meet it while releases and orders go on. */
export const bakeHistories: fc.Arbitrary<History> = fc
  .record({
    spec: fc.constantFrom(...(Object.keys(watchedSpecs) as History["spec"][])),
    crossing: fc.noBias(
      fc.constantFrom<Event[]>(
        [],
        [],
        ["watch finds a regression"],
        ["watch finds a regression", { glanceAt: { rollout: 0, rest: 0 } }],
      ),
    ),
    later: fc.noBias(
      fc.array(
        fc.oneof(livePhrase, fc.tuple(release, calm, calm, calm), fc.constant<Event[]>(["all comes to rest"]), {
          weight: 4,
          arbitrary: fc.tuple(stableNews, reaction),
        }),
        { minLength: 1, maxLength: 6 },
      ),
    ),
  })
  .map(({ spec, crossing, later }) => ({
    ...{ spec, start: 0, atPromotion: true },
    events: ["everything recovers", { stallAfter: 0 }, ...crossing, "stalled writes land", ...later.flat()],
  }));

export const watchedHistories: fc.Arbitrary<History> = fc.record({
  spec: fc.constantFrom(...(Object.keys(watchedSpecs) as History["spec"][])),
  start: fc.noBias(fc.nat(999)),
  withTraffic: fc.noBias(fc.constantFrom(true, true, false)),
  events: fc.noBias(fc.array(livePhrase, { minLength: 1, maxLength: 4 })).map((phrases) => phrases.flat()),
});

const given = (...names: (typeof orders)[number][]) => oneOf(names.map((order) => ({ order, age: 0 })));
const lateSpans: Event[] = [pass, "6 s pass", "watch reports", pass];
const rounds = fc.array(calm, { maxLength: 9 });

/** A bad night: customers are harmed, and people retry, abort, undo and ship while the short history forgets. */
export const nightHistories: fc.Arbitrary<History> = fc.record({
  spec: fc.constantFrom(...(Object.keys(watchedSpecs) as History["spec"][])),
  start: fc.noBias(fc.nat(999)),
  withTraffic: fc.constant(true),
  events: fc
    .noBias(
      fc.array(
        fc.oneof(
          livePhrase,
          fc.tuple(given("abort", "retry", "undo", "promote-full"), reaction, rounds),
          fc.tuple(given("retry", "undo"), fc.constant(pass), given("abort"), rounds),
          fc.tuple(fc.constant<Event>("a customer is harmed"), given("abort", "pause"), fc.constant(lateSpans), rounds),
          fc.tuple(fc.constant<Event>("all comes to rest"), stableNews, reaction, rounds),
          fc.tuple(release, rounds),
        ),
        { minLength: 2, maxLength: 7 },
      ),
    )
    .map((phrases) => phrases.flat(2)),
});
