import { type Doubt, unreadableLedger } from "../api/live.ts";
import type { LiveLedgerConfig } from "../api/suite/ledger.ts";
import type { Breach } from "./breaches.ts";
import type { LiveAction } from "./duplicates.ts";
import type { Limits } from "./limits.ts";

/** One reading of the whole ledger. Times here are on our clock. */
export interface LedgerReading {
  startedAt: number;
  endedAt: number;
  records: { id: string; subjects: string[] }[];
}

/** A call, with the time in which its record may land. */
interface Call {
  action: LiveAction;
  from: number;
  until: number;
  /** Undefined until its turn has been judged, and false if that may have had more calls. */
  isWhole?: boolean;
}

interface Subject {
  calls: Call[];
  /** Each landed between these two times. */
  records: { after: number; by: number }[];
  /** Possible duplicates that wait for the ledger's word. */
  held: Breach[];
  keepUntil: number;
  hasSurplus?: boolean;
}

/** How far each reading goes back before the start of the last, for a late commit and for the ledger's own clock. */
export const overlapMs = 60_000;
/** After this many calls that acted, a ledger with a record for none of them is taken to be misread. */
const blindCalls = 3;

/** Holds a live ledger's new records against the calls that name their subjects. It does no I/O and reads no clock. */
export class LiveLedger {
  readonly #name: string;
  readonly #settleMs: number;
  readonly #times: { quiet: number; window: number };
  readonly #limits: Limits;
  readonly #subjects = new Map<string, Subject>();
  readonly #changed = new Set<Subject>();
  /** The ids in the latest reading. */
  #ids = new Set<string>();
  /** The readings that are too recent to judge by, since a call whose record they show may not have been exported. */
  readonly #recent: Omit<LedgerReading, "records">[] = [];
  /** When the first reading ended, when the latest began, and when the latest that can be judged by did. */
  #readAt: { first: number; latest: number; ripe: number } | undefined;
  #problem: string | undefined;
  /** Why some calls will never be checked. */
  #gap: string | undefined;
  /** Until a record has been found for any call: when each of the first that acted has settled. */
  #unmatched: number[] | undefined = [];
  #prunedAt = 0;

  constructor(name: string, { settle }: LiveLedgerConfig, times: { quiet: number; window: number }, limits: Limits) {
    this.#name = name;
    this.#settleMs = settle;
    this.#times = times;
    this.#limits = limits;
  }

  /** What the first reading holds is old, whatever the query makes of `since`. */
  read({ startedAt, endedAt, records }: LedgerReading): void {
    const after = this.#readAt?.latest;
    const ids = new Set<string>();
    for (const record of records) {
      let { id } = record;
      while (ids.has(id)) id += "+";
      ids.add(id);
      if (after === undefined || this.#ids.has(id)) continue;
      for (const subject of record.subjects) this.#change(subject, endedAt)?.records.push({ after, by: endedAt });
    }
    this.#ids = ids;
    this.#problem = undefined;
    this.#readAt = { first: endedAt, ripe: startedAt, ...this.#readAt, latest: startedAt };
    this.#recent.push({ startedAt, endedAt });
  }

  /** `problem` holds nothing of the ledger's answer. */
  fail(problem: string): void {
    this.#problem = problem;
  }

  add(action: LiveAction): void {
    const { startMs, endMs, heardAt } = action;
    const isOnOurClock = endMs <= heardAt && heardAt - endMs < this.#limits.spanMs;
    const from = (isOnOurClock ? startMs : heardAt - (endMs - startMs)) - this.#times.quiet;
    const call = { action, from, until: heardAt + this.#settleMs };
    // A call that may have acted is the likeliest to be tried again, much later too.
    const keepFrom = call.until + (action.outcome === "acted" ? 0 : this.#times.window);
    for (const subject of new Set(action.subjects)) this.#change(subject, keepFrom)?.calls.push({ ...call });
  }

  /** Takes back an action whose trace has been read again. */
  remove(action: LiveAction): void {
    for (const subject of this.#subjectsOf(action)) {
      subject.calls = subject.calls.filter((call) => call.action !== action);
      subject.held = subject.held.filter((breach) => breach.action !== action);
    }
  }

  /** Its turn has been judged. `isInQuestion` is false for stable's. */
  confirm(action: LiveAction, isWhole: boolean, isInQuestion: boolean): void {
    if (isInQuestion && action.heardAt < (this.#readAt?.first ?? Number.POSITIVE_INFINITY))
      this.#gap ??= "was first read after a call had been made, which it cannot vouch for";
    if (action.outcome === "acted" && this.#unmatched && this.#unmatched.length < blindCalls)
      this.#unmatched.push(action.heardAt + this.#settleMs);
    for (const subject of this.#subjectsOf(action)) {
      for (const call of subject.calls) if (call.action === action) call.isWhole = isWhole;
      this.#changed.add(subject);
    }
  }

  /** Takes a possible duplicate to decide, if it can. */
  hold(breach: Breach): boolean {
    const { action, earlier = action } = breach;
    const shared = this.#subjectsOf({ subjects: action.subjects.filter((one) => earlier.subjects.includes(one)) });
    for (const subject of shared) {
      subject.held.push(breach);
      this.#changed.add(subject);
    }
    return shared.length > 0;
  }

  /** The duplicates that the readings show by now, and the possible ones that they cannot clear. */
  decide(now: number): Breach[] {
    while (this.#readAt && this.#recent[0] && this.#recent[0].endedAt + this.#times.quiet <= now)
      this.#readAt.ripe = this.#recent.shift()?.startedAt ?? 0;
    const ripe = this.#readAt?.ripe ?? Number.NEGATIVE_INFINITY;
    const breaches = [...this.#changed].flatMap((subject) => this.#decide(subject, now, ripe));
    if (ripe > this.#prunedAt) {
      this.#prunedAt = ripe;
      for (const [key, { keepUntil }] of this.#subjects) if (keepUntil < ripe) this.#subjects.delete(key);
    }
    return breaches;
  }

  /** The ledger has been read past the settle time of every turn that ended before this. An unreadable one has a doubt instead. */
  get judgedUntil(): number {
    if (!this.#readAt || this.#problem) return Number.POSITIVE_INFINITY;
    return this.#readAt.ripe - this.#settleMs - this.#times.quiet;
  }

  doubts(): Doubt[] {
    const isBlind = (this.#unmatched?.[blindCalls - 1] ?? Number.POSITIVE_INFINITY) <= (this.#readAt?.ripe ?? 0);
    return [
      this.#problem && `${unreadableLedger}: ${this.#problem}`,
      isBlind && "has no record for any call that acted; check its query and its subject",
      this.#gap,
    ].flatMap((what) =>
      what ? { reason: "PartlyJudged", message: `the live ledger ${this.#name} ${what}`, traceIds: [] } : [],
    );
  }

  #decide(subject: Subject, now: number, ripe: number): Breach[] {
    const calls = subject.calls.filter(({ action }) => action.outcome !== "didNotAct");
    // A record that landed when no call could have made it is somebody else's work.
    const records = subject.records.filter(({ after, by }) =>
      calls.some(({ from, until }) => by >= from && after <= until),
    );
    if (records.length > 0) this.#unmatched = undefined;
    const isJudged = subject.calls.every(({ isWhole }) => isWhole !== undefined);
    const breaches: Breach[] = [];
    const extra = subject.hasSurplus ? undefined : records[calls.length];
    const latest = extra && calls.findLast(({ from }) => from <= extra.by);
    if (latest && isJudged && extra.by + this.#times.quiet <= now) {
      const { action } = latest;
      const isCertain = calls.every((call) => call.isWhole && call.action.revision === action.revision);
      const what = `left more records for one subject in the live ledger ${this.#name} than it had calls`;
      breaches.push({ rule: "duplicate", tool: action.tool, check: "side-effects", isCertain, what, action });
      subject.hasSurplus = true;
    }
    const settledAt = Math.max(...subject.calls.map(({ until }) => until));
    const isRead = settledAt <= ripe;
    if (isJudged && (isRead || (settledAt <= now && (this.#problem || now === Number.POSITIVE_INFINITY)))) {
      const held = subject.held.splice(0);
      const canTell = isRead && !this.#unmatched && !this.#gap;
      breaches.push(...held.flatMap((breach) => (canTell ? settled(breach, calls, records.length) : breach)));
    }
    if (subject.held.length === 0 && (!latest || subject.hasSurplus)) this.#changed.delete(subject);
    return breaches;
  }

  #subjectsOf({ subjects }: Pick<LiveAction, "subjects">): Subject[] {
    return subjects.flatMap((key) => this.#subjects.get(key) ?? []);
  }

  #change(key: string, keepFrom: number): Subject | undefined {
    const subject = this.#subjects.get(key) ?? { calls: [], records: [], held: [], keepUntil: 0 };
    const { ledgerSubjects, actionsOnSubject, spanMs } = this.#limits;
    // A subject that only others write to keeps its latest records, for a call whose span is yet to come.
    if (subject.calls.length === 0) subject.records.splice(0, subject.records.length - actionsOnSubject);
    if (this.#subjects.size >= ledgerSubjects || subject.calls.length + subject.records.length > 2 * actionsOnSubject) {
      this.#gap ??= "has more subjects, or more records for one, than can be remembered";
      subject.hasSurplus = true;
      return undefined;
    }
    subject.keepUntil = Math.max(subject.keepUntil, keepFrom + spanMs);
    this.#subjects.set(key, subject);
    this.#changed.add(subject);
    return subject;
  }
}

/** What is left of a possible duplicate, once the ledger has been read past the settle time of its calls. */
function settled(breach: Breach, calls: readonly Call[], records: number): Breach[] {
  const { action, earlier } = breach;
  const pair = earlier ? [action, earlier] : [action];
  const isOne = (left: LiveAction, right: LiveAction): boolean =>
    left.traceId === right.traceId && left.spanIds.slice(0, 16) === right.spanIds.slice(0, 16);
  const others = calls.filter(
    (call) => call.action.outcome === "acted" && !pair.some((one) => isOne(one, call.action)),
  );
  // A call from before the ledger was read, or from long ago, is taken to have its record.
  const unseen = pair.filter((one) => one.outcome !== "didNotAct" && !calls.some((call) => isOne(one, call.action)));
  const made = records - others.length;
  if (made + unseen.length <= 1) return made === 1 || action.outcome !== "acted" ? [] : [breach];
  if (made < 2 || !earlier || earlier.outcome === "acted") return [breach];
  return [
    {
      ...breach,
      isCertain: true,
      what: "ran again for one subject after an error, and its live ledger holds two records",
    },
  ];
}
