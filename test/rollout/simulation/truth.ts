import type { SmokeRollout } from "../../../src/api/resource/rollout.ts";
import type { Attempt } from "../../../src/api/resource/status.ts";
import type { Story } from "../../../src/api/story.ts";
import { shareOf, type World } from "./world.ts";

/** A story, and the attempt that it is about, if any. */
export type Teller = (rollout: SmokeRollout, now: number) => [Story, Attempt?][];

/** What has happened to customers so far, from the route, the Services and the watches' logs. */
class Truth {
  readonly served = new Set<string>();
  readonly harmed = new Set<string>();
  /** The attempts during which their revision had traffic, and those that ended with it serving alone. */
  readonly exposed = new Set<number>();
  readonly tookAll = new Set<number>();
  /** Revisions of which a watch has logged a certain finding, or the alarm has told one. */
  readonly found = new Set<string>();
  /** Each revision that has been stable, and the one that came after it. */
  readonly successions = new Set<string>();
  #stable = "";

  see(world: World) {
    const { live, watches = [], watchSpecs = {}, revisions } = world;
    const { history, stableRevision, alarm } = world.rollout.status;
    const [latest] = history;
    for (const { revision } of revisions) if (shareOf(world, revision) > 0) this.served.add(revision);
    if (latest && latest.stage !== "done" && shareOf(world, latest.revision) > 0) this.exposed.add(latest.number);
    if (latest?.revision === stableRevision) this.tookAll.add(latest.number);
    for (const revision of live.harmful ?? []) this.harmed.add(revision);
    if (live.harm) this.harmed.add(watchSpecs[live.harm.watch]!.candidate!);
    for (const { uid, log } of watches) {
      if (log.harm?.reason === "LiveFinding") this.found.add(watchSpecs[uid]!.candidate!);
    }
    if (alarm?.causes.some(({ reason }) => reason === "LiveFinding")) this.found.add(stableRevision);
    this.successions.add(`${this.#stable} ${stableRevision}`);
    this.#stable = stableRevision;
  }
}

type Claim = (named: string, truth: Truth, world: World, attempt?: Attempt) => boolean;

const isStable: Claim = (named, _, { rollout }) => named === rollout.status.stableRevision;

/** Each sentence on who served, and what makes it true. */
export const claims: [RegExp, Claim][] = [
  [/(\w{8}) serves all traffic/, isStable],
  [/(\w{8}) (?:is failing, and )?still serves/, isStable],
  [/(\w{8}) is being undone/, (named, _, __, attempt) => named === attempt?.replaces && named !== attempt.revision],
  [/(\w{8}) was undone/, (named, { successions }, _, attempt) => successions.has(`${named} ${attempt?.revision}`)],
  [
    /(\w{8}) was promoted, and later undone/,
    (named, { successions }) => [...successions].some((pair) => pair.startsWith(named) && !pair.endsWith(named)),
  ],
  [
    /brought (\w{8}) back/,
    (named, { tookAll }, _, attempt) => named === attempt?.revision && tookAll.has(attempt.number),
  ],
  [/(\w{8}) did not come back/, (_, { tookAll }, __, attempt) => !tookAll.has(attempt!.number)],
  [/(\w{8}) was promoted/, (_, { tookAll }, __, attempt) => tookAll.has(attempt!.number)],
  [/(\w{8}) was (?:rolled back|superseded)/, (_, { tookAll }, __, attempt) => !tookAll.has(attempt!.number)],
  [/(\w{8}) was \w+(?: back)? before any traffic/, (_, { exposed }, __, attempt) => !exposed.has(attempt!.number)],
  [/(\w{8}), which stays down/, (named, _, { rollout }) => named !== rollout.status.stableRevision],
];

function textOf({ title, happened, harms, next = "" }: Story) {
  return [`${title}.`, happened, ...harms.map(({ answer, detail }) => `${answer}. ${detail}`), next].join(" ");
}

/** Throws at the first story that contradicts the world. `heard` gains each kind of sentence that was held to it. */
export function reviewer(tell: Teller, heard = new Set<unknown>()) {
  return (opening: World[], played: World[]) => {
    const truth = new Truth();
    /** The worst that has been said of each revision. */
    const said = new Map<string, string>();
    let status: unknown;
    for (const world of opening) truth.see(world);
    for (const world of played) {
      truth.see(world);
      const isRest = world === played.at(-1);
      if (world.rollout.status === status && !isRest) continue;
      status = world.rollout.status;
      for (const [story, attempt] of tell(world.rollout, world.now)) {
        const text = textOf(story);
        const deny = (isFalse: unknown, why: string) => {
          if (isFalse) throw new Error(`${why}: ${text}`);
        };
        for (const [sentence, isTrue] of claims) {
          const named = sentence.exec(text)?.[1];
          if (named) heard.add(sentence);
          deny(
            named && !isTrue(named, truth, world, attempt ?? world.rollout.status.history[0]),
            `it is false that ${sentence}`,
          );
        }
        const serving = /(\w{8}) serves all traffic/.exec(text)?.[1];
        deny(isRest && serving && shareOf(world, serving) < 100, "it does not have all the traffic");

        for (const { revision, answer, detail } of story.harms) {
          const before = said.get(revision);
          heard.add(answer).add(detail.includes("an earlier attempt") && "trimmed");
          deny(answer === "Yes" && !truth.harmed.has(revision), `${revision} harmed nobody`);
          deny(answer === "No" && truth.served.has(revision), `${revision} had traffic`);
          deny(isRest && truth.found.has(revision) && answer !== "Yes", `a finding of ${revision} is forgotten`);
          deny(before && answer !== "Yes" && answer !== before, `"${before}" of ${revision} is softened`);
          if (answer === "Yes" || answer === "Possibly") said.set(revision, answer);
          const wasStopped = attempt?.failure && attempt.revision === revision && truth.exposed.has(attempt.number);
          const isLast =
            wasStopped && attempt === world.rollout.status.history[0] && !truth.tookAll.has(attempt.number);
          deny(isLast && !story.next?.includes("Check what"), `nobody is told to check ${revision}'s customers`);
          deny(isLast && answer === "None seen", `the last customers of ${revision} were not seen`);
        }
        const { failedRevision, history } = world.rollout.status;
        const isShown = story.harms.some(({ revision }) => revision === failedRevision);
        deny(attempt && attempt === history[0] && said.has(failedRevision) && !isShown, "harm is left out");
      }
    }
  };
}
