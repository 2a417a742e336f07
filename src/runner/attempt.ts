import { randomUUID } from "node:crypto";
import type { CaseWire } from "../adapters/wire/port.ts";
import type { Stage } from "../api/event.ts";
import { type Finding, FindingError, inconclusive } from "../api/finding.ts";
import { type Case, turnsOf } from "../api/suite/case.ts";
import { messageOf } from "../base/errors.ts";
import { sleepUntil } from "../base/time.ts";
import { isSideEffect } from "../checks/calls.ts";
import { allCalls } from "../checks/evidence.ts";
import { ifKnown, type Scope } from "../suite/variables.ts";
import { whatIsAsked } from "./asking.ts";
import { CaseFile } from "./case-file.ts";
import type { RunContext } from "./context.ts";
import { Dialogue } from "./dialogue.ts";
import { capturedNames, Fixtures } from "./fixtures.ts";
import { Holdings } from "./holdings.ts";
import { LedgerWatch } from "./ledger-watch.ts";
import { ledgersToRead, ledgersToWatch, scopesOf } from "./needs.ts";
import { reach } from "./send.ts";
import { Stopped, type Stopper } from "./stop.ts";
import { TurnTraces } from "./turn-traces.ts";

export interface AttemptPlan {
  case: Case;
  repeat: number;
  attempt: number;
  /** What earlier attempts asked of the agent, where it may have acted on that. */
  actedOn: ReadonlySet<string>;
  onStage(stage: Stage): void;
  /** Called for each failure as soon as it is seen, and again whenever the evidence is judged. */
  onFailure(finding: Finding): void;
}

/** The life of one attempt at a case: set-up, turns, settling, teardown. */
export class Attempt {
  readonly file: CaseFile;
  /** Why the run ended it early, if it did. */
  stopped: Stopped | undefined;
  /** Known once set-up is done. If an earlier attempt acted on the same, no turn is sent. */
  asks: string | undefined;
  readonly #context: RunContext;
  readonly #stopper: Stopper;
  readonly #plan: AttemptPlan;
  readonly #holdings: Holdings;
  readonly #traces: TurnTraces;
  #watches: LedgerWatch[] = [];
  #wire: CaseWire | undefined;
  #fixtures: Fixtures | undefined;
  #dialogue: Dialogue | undefined;

  constructor(context: RunContext, stopper: Stopper, plan: AttemptPlan) {
    this.#context = context;
    this.#stopper = stopper;
    this.#plan = plan;
    this.file = new CaseFile({ ...context.suite, case: plan.case }, context.redactor, stopper, plan.onFailure);
    this.#holdings = new Holdings(context, stopper, plan.case);
    this.#traces = new TurnTraces(context, this.file, stopper.signal);
  }

  /** Never throws: whatever goes wrong becomes a finding. */
  async run(): Promise<void> {
    await this.#noting(async () => {
      await this.#noting(() => this.#converse());
      this.#holdings.leaveSlot();
      // A turn that failed may still have acted, so the evidence is gathered all the same.
      if (this.#dialogue?.endedAt !== undefined) await this.#settle(this.#dialogue.endedAt);
    });
    await this.#cleanUp();
  }

  /** Whether the attempt may have left an effect behind. */
  get mayHaveActed(): boolean {
    const { turns } = this.file.evidence;
    const acts = turns.some(
      ({ traced, calls, record }) =>
        !traced || record.request !== undefined || calls.some((call) => isSideEffect(call, this.#context.suite.tools)),
    );
    return acts || this.file.records.size > 0;
  }

  async #converse(): Promise<void> {
    const context = this.#context;
    const { case: testCase, onStage } = this.#plan;
    const { signal } = this.#stopper;
    const turns = turnsOf(testCase);
    const conversationIds = turns.filter((turn, index) => index === 0 || turn.newConversation).map(() => randomUUID());
    const scope = await this.#setUp(conversationIds);
    this.asks = whatIsAsked(testCase, context.suite, scope);
    if (this.#plan.actedOn.has(this.asks)) return;

    const agentUrl = context.suite.agent && ifKnown(() => scope.url(context.suite.agent?.url ?? ""));
    if (agentUrl && turns.some((turn) => turn.say !== undefined)) await reach("the agent", agentUrl, context, signal);
    const scopes = scopesOf(testCase, scope, conversationIds);
    const watches = ledgersToWatch(testCase, scopes, context, this.#wire).map(
      (ledger) => new LedgerWatch(ledger, this.file, context.redactor),
    );
    this.#watches = watches;
    for (const name of context.traces ? [] : ledgersToRead(testCase, context.suite)) {
      if (watches.some(({ ledger }) => ledger.name === name)) continue;
      this.file.warnings.push(
        `${name} was not read, since its query needs a variable that this case lacks; with no trace either, nothing checked its side effects`,
      );
    }
    await Promise.all(watches.map((watch) => watch.open(undefined, signal)));
    for (const watch of watches) void watch.poll();

    onStage("talking");
    const setting = {
      context,
      testCase,
      file: this.file,
      traces: this.#traces,
      watches,
      wire: this.#wire,
      conversationIds,
      signal,
    };
    this.#dialogue = new Dialogue(setting, scope);
    await this.#dialogue.run();
  }

  async #setUp(conversationIds: readonly string[]): Promise<Scope> {
    const context = this.#context;
    const { case: testCase, repeat, attempt, onStage } = this.#plan;
    const accounts = await this.#holdings.takeAccounts();
    const base = context.scope.withConfigured({ ...accounts, case: testCase.name, conversation: conversationIds[0] });
    const before = base.without(capturedNames(testCase, context)).withVars(testCase.vars);
    const scopes = scopesOf(testCase, before, conversationIds);
    for (const scope of scopes) scope.checkGuards();
    // Set-up may write to a ledger that is already known, so those are claimed first.
    await this.#holdings.takeTurn(scopes);
    this.#stopper.admit();

    onStage("set-up");
    this.#wire = await context.wire?.open({ case: testCase, repeat, attempt }, () => {
      this.file.setWire(this.#wire?.requests() ?? []);
      this.file.review();
    });
    this.#fixtures = new Fixtures(context, this.#stopper, testCase, base, this.#wire?.http ?? context.http);
    const scope = await this.#fixtures.setUp();
    scope.checkGuards();
    await this.#holdings.takeTurn(scopesOf(testCase, scope, conversationIds));
    return scope;
  }

  async #settle(endedAt: number): Promise<void> {
    const { signal } = this.#stopper;
    signal.throwIfAborted();
    this.#plan.onStage("settling");
    const settleMs = Math.max(0, ...this.#watches.map(({ ledger }) => ledger.config.settle));
    await Promise.all([this.#traces.settle(), sleepUntil(endedAt + settleMs, signal), this.#wire?.drained(signal)]);
    // Spans and requests may come while a ledger settles or is read, and the last reading must follow every call.
    const countCalls = (): number => allCalls(this.file.evidence.turns).length;
    await this.#traces.settle();
    for (let seen = -1; seen !== countCalls(); ) {
      seen = countCalls();
      await this.#wire?.drained(signal);
      await Promise.all(this.#watches.map((watch) => this.#noting(() => watch.close(undefined, signal))));
      await this.#traces.settle();
    }
    this.#traces.conclude();
    this.file.setWire(this.#wire?.requests() ?? []);
    this.file.review();
    for (const finding of this.#wire?.findings() ?? []) this.file.note(finding);
    for (const watch of this.#watches) this.file.warnings.push(...(await watch.warnings(signal)));
  }

  async #cleanUp(): Promise<void> {
    for (const watch of this.#watches) watch.stop();
    this.#traces.close();
    await this.#dialogue?.close();
    if (this.#fixtures && this.#plan.case.fixture.length > 0) {
      this.#plan.onStage("teardown");
      this.file.warnings.push(...(await this.#fixtures.tearDown()));
    }
    await this.#noting(async () => this.#wire?.close(allCalls(this.file.evidence.turns)));
    const endedAt = this.#dialogue?.endedAt;
    const longestSettle = Math.max(0, ...Object.values(this.#context.suite.ledgers).map(({ settle }) => settle));
    this.#holdings.release(endedAt !== undefined && this.mayHaveActed ? endedAt + longestSettle : 0);
  }

  async #noting(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (caught) {
      const error: unknown =
        this.#stopper.signal.aborted && !(caught instanceof FindingError) ? this.#stopper.signal.reason : caught;
      if (error instanceof Stopped) this.stopped = error;
      else
        this.file.note(
          error instanceof FindingError
            ? error.finding
            : inconclusive("evidence", `the case could not be run: ${messageOf(error)}`),
        );
    }
  }
}
