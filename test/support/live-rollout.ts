import { Judge } from "../../src/live/judge.ts";
import { limits } from "../../src/live/limits.ts";
import type { Turn } from "../../src/live/turn.ts";
import { liveSuite, roles } from "./live.ts";

/** Mulberry32. */
export function seeded(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export interface Traffic {
  /** The candidate's real share in each step, and the conversations that begin in one. */
  shares: number[];
  perStep: number;
  /** Of each default signal in a turn. The candidate's `errors` may have a rate of their own. */
  rate: number;
  candidateErrors?: number;
  maxTurns?: number;
  /** A conversation stays with the revision that it met first. */
  sticky?: boolean;
  /** The part of the conversations in which every turn goes wrong, whoever serves it. */
  hard?: number;
  /** From and to which part of the rollout most calls fail, on both revisions. */
  outage?: [number, number];
  conversationsASecond?: number;
}

const rules = liveSuite();
const plain = { user: undefined, linkedTraces: [], calls: [], preparations: [], problem: undefined, unread: [] };

/** Plays a rollout to the judge, with each revision's turns in batches as exporters send them, and looks every second. */
export function simulateRollout(traffic: Traffic, random: () => number) {
  const { shares, perStep, rate, candidateErrors = rate, maxTurns = 1, sticky, hard = 0, outage } = traffic;
  const total = shares.length * perStep;
  const gapMs = 1000 / (traffic.conversationsASecond ?? 2);
  const phases = { v1: random() * 5000, v2: random() * 5000 };
  const arrivals: { at: number; turn: Turn }[] = [];
  for (let index = 0; index < total; index++) {
    const isHard = random() < hard;
    let revision: "v1" | "v2" | undefined;
    for (let left = 1 + Math.floor(random() * maxTurns), endMs = index * gapMs; left > 0; left--, endMs += 10_000) {
      const progress = endMs / gapMs / total;
      const share = shares[Math.min(shares.length - 1, Math.floor(progress * shares.length))]!;
      if (!sticky || !revision) revision = random() < share ? "v2" : "v1";
      const isOut = outage !== undefined && progress >= outage[0] && progress < outage[1];
      const happens = (chance: number) => isHard || random() < (isOut ? 0.6 : chance);
      const rates = { toolErrors: rate, argumentErrors: rate, errors: revision === "v2" ? candidateErrors : rate };
      const turn: Turn = {
        ...{ traceId: `t${arrivals.length}`, conversationIds: [`c${index}`], revision, startMs: endMs - 1, endMs },
        ...{ ...plain, tokens: 0, spans: 1, sensitive: [], bytes: 1 },
        signals: (["toolErrors", "argumentErrors", "errors"] as const).filter((signal) => happens(rates[signal])),
      };
      arrivals.push({ at: Math.ceil((endMs - phases[revision]) / 5000) * 5000 + phases[revision], turn });
    }
  }
  arrivals.sort((a, b) => a.at - b.at);
  const judge = new Judge({ rules, roles, baseline: undefined, limits });
  const ending = (now: number) => ({
    regressions: judge.regressions(now),
    candidates: judge.tally.of("v2").conversations,
  });
  let lookedAt = 0;
  for (const { at, turn } of arrivals) {
    if (at - lookedAt >= 1000) {
      lookedAt = at;
      const sofar = ending(at);
      if (sofar.regressions.length > 0) return sofar;
    }
    judge.judge(judge.place([turn])[0]!, at);
  }
  return ending(Number.POSITIVE_INFINITY);
}

/** A good candidate on a bad night: shared outages, a real share 30% off the weight, conversations that meet both. */
export function goodRollout(random: () => number): Traffic {
  const pick = <T>(...items: T[]) => items[Math.floor(random() * items.length)]!;
  const off = pick(0.7, 1.3);
  // Half of the outages begin just as the weight changes.
  const from = pick(random() * 0.9, pick(1 / 3, 2 / 3));
  return {
    shares: [0.05, 0.25, 0.5].map((weight) => weight * off),
    ...{ perStep: pick(100, 300, 1000), rate: pick(0.005, 0.02, 0.1), maxTurns: pick(1, 3, 6), hard: pick(0, 0.03) },
    ...{ sticky: pick(false, false, true), conversationsASecond: pick(0.2, 2, 20) },
    outage: pick(undefined, [from, from + 0.1], [from, from + 0.02]),
  };
}
