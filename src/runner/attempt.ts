import { randomUUID } from "node:crypto";
import type { CaseWire } from "../adapters/wire/port.ts";
import type { Stage } from "../api/event.ts";
import type { Usage } from "../api/evidence.ts";
import { type Finding, FindingError, inconclusive } from "../api/finding.ts";
import { type Case, capturedNames, turnsOf } from "../api/suite/case.ts";
import { messageOf } from "../base/errors.ts";
import { allCalls, type Evidence, type Rules } from "../checks/evidence.ts";
import type { Judgement } from "../checks/judge.ts";
import { type AttemptInputs, hasAnotherSubject, type PossibleEffect, possibleEffectOf } from "../checks/rerun.ts";
import { allowsAnswer } from "../checks/witnesses.ts";
import { ifKnown, type Scope } from "../suite/variables.ts";
import type { AttemptContext, RunContext } from "./context.ts";
import { Dialogue } from "./dialogue.ts";
import { EvidenceStore } from "./evidence-store.ts";
import { Fixtures } from "./fixtures.ts";
import { judgeRubrics, runCommands, type Scopes } from "./graders.ts";
import { inputsOf, ledgersToWatch, scopesOf, setUpValues } from "./needs.ts";
import { Reservations } from "./reservations.ts";
import { reachAgent } from "./send.ts";
import { Stopped } from "./stop.ts";
import { Witnesses } from "./witnesses.ts";

export interface AttemptPlan {
  case: Case;
  repeat: number;
  attempt: number;
  /** What earlier attempts may have done. */
  earlier: readonly PossibleEffect[];
  onStage(stage: Stage): void;
  /** Called for each failure as soon as it is seen, and again whenever the evidence is reviewed. */
  onFailure(finding: Finding): void;
}

export interface AttemptResult extends Judgement {
  evidence: Evidence;
  usage: Usage[];
  /** When the first turn was sent. */
  zero?: number;
  /** Missing if the conversation did not reach its end. */
  scopes?: Scopes;
  judgeUsage: Usage[];
  /** Missing if the attempt is known not to have acted. */
  effect?: PossibleEffect;
  /** Why the run ended it early, if it did. */
  stopped?: Stopped;
  /** Set-up gave no other subject than an earlier attempt may have acted on, so no turn was sent. */
  isRepeat: boolean;
}

/** The life of one attempt at a case: set-up, turns, settling, teardown. */
export class CaseAttempt {
  readonly #context: AttemptContext;
  readonly #plan: AttemptPlan;
  readonly #rules: Rules;
  readonly #store: EvidenceStore;
  readonly #reservations: Reservations;
  #wire: CaseWire | undefined;
  #fixtures: Fixtures | undefined;
  #witnesses: Witnesses | undefined;
  #dialogue: Dialogue | undefined;
  #inputs: AttemptInputs | undefined;
  #scopes: Scopes | undefined;
  #judgeUsage: Usage[] = [];
  #stopped: Stopped | undefined;
  #isRepeat = false;

  constructor(run: RunContext, plan: AttemptPlan) {
    const firstTurns = turnsOf(plan.case).filter((turn, index) => index === 0 || turn.newConversation);
    const conversationIds = firstTurns.map(() => randomUUID());
    this.#plan = plan;
    this.#rules = { ...run.suite, case: plan.case };
    this.#store = new EvidenceStore(this.#rules, run.redactor, run.cancellation, plan.onFailure);
    this.#context = { ...run, testCase: plan.case, conversationIds, observe: this.#store.add };
    this.#reservations = new Reservations(this.#context);
  }

  /** Never throws: whatever goes wrong becomes a finding. */
  async run(): Promise<AttemptResult> {
    await this.#catchAsFinding(() => this.#converse());
    this.#reservations.releaseSlot();
    // A turn that failed may still have acted, so the evidence is gathered all the same.
    await this.#catchAsFinding(() => this.#gather());
    await this.#cleanUp();

    const judgement = this.#store.close();
    const { evidence, usage, zero } = this.#store;
    const effect = this.#inputs && possibleEffectOf(this.#inputs, evidence, judgement.calls, this.#rules);
    const longestSettle = Math.max(0, ...Object.values(this.#context.suite.ledgers).map(({ settle }) => settle));
    this.#reservations.release(effect ? (this.#dialogue?.endedAt ?? 0) + longestSettle : 0);
    const [scopes, judgeUsage, stopped, isRepeat] = [this.#scopes, this.#judgeUsage, this.#stopped, this.#isRepeat];
    return { ...judgement, evidence, usage, judgeUsage, zero, scopes, effect, stopped, isRepeat };
  }

  async #converse(): Promise<void> {
    const context = this.#context;
    const { testCase, suite } = context;
    const scope = await this.#setUp();
    const inputs = inputsOf(testCase, suite, scope);
    this.#inputs = inputs;
    this.#store.add({ kind: "variables", values: setUpValues(testCase, suite, scope) });
    this.#isRepeat = !this.#plan.earlier.every((effect) => hasAnotherSubject(inputs, effect));
    if (this.#isRepeat) return;

    const agentUrl = ifKnown(() => suite.agent && scope.url(suite.agent.url));
    if (agentUrl && turnsOf(testCase).some(({ say }) => say !== undefined)) await reachAgent(agentUrl, context);
    const witnesses = new Witnesses(context, ledgersToWatch(context, scope, this.#wire), this.#wire);
    this.#witnesses = witnesses;
    await witnesses.open();

    this.#plan.onStage("talking");
    const isSafeToAnswer = async (endedAt: number): Promise<boolean> => {
      await witnesses.settle(endedAt);
      return allowsAnswer(this.#store.evidence, this.#rules);
    };
    this.#dialogue = new Dialogue({ ...context, witnesses, isSafeToAnswer, proxied: this.#wire?.http }, scope);
    this.#scopes = { case: await this.#dialogue.run(), turns: this.#dialogue.scopes };
  }

  async #setUp(): Promise<Scope> {
    const context = this.#context;
    const { testCase, conversationIds } = context;
    const accounts = await this.#reservations.acquireAccounts();
    const base = context.scope.withConfigured({ ...accounts, case: testCase.name, conversation: conversationIds[0] });
    const before = base.without(capturedNames(testCase, context.suite.fixtures)).withVars(testCase.vars);
    for (const scope of scopesOf(context, before)) scope.checkGuards();
    // Set-up may write to a ledger that is already known, so those are claimed first.
    await this.#reservations.acquire(before);
    context.cancellation.admit();

    this.#plan.onStage("set-up");
    const { repeat, attempt } = this.#plan;
    this.#wire = await context.wire?.open({ case: testCase, repeat, attempt }, () =>
      this.#store.add({ kind: "wire", requests: this.#wire?.requests() ?? [] }),
    );
    this.#fixtures = new Fixtures(context, base, this.#wire?.http ?? context.http);
    const scope = await this.#fixtures.setUp();
    scope.checkGuards();
    await this.#reservations.acquire(scope);
    return scope;
  }

  async #gather(): Promise<void> {
    const endedAt = this.#dialogue?.endedAt;
    if (!this.#witnesses || endedAt === undefined) return;
    this.#context.signal.throwIfAborted();
    this.#plan.onStage("settling");
    await this.#witnesses.settle(endedAt);
    await this.#witnesses.conclude();
    if (this.#scopes) await this.#grade(this.#scopes);
  }

  async #grade(scopes: Scopes): Promise<void> {
    const grading = { ...this.#context, evidence: this.#store.evidence, rules: this.#rules, scopes };
    this.#store.add({ kind: "report", check: "commands", findings: await runCommands(grading) });
    const { findings, usage } = await judgeRubrics(grading, this.#context);
    this.#judgeUsage = usage;
    this.#store.add({ kind: "report", check: "rubrics", findings });
  }

  async #cleanUp(): Promise<void> {
    this.#witnesses?.close();
    await this.#dialogue?.close();
    if (this.#fixtures && this.#plan.case.fixture.length > 0) {
      this.#plan.onStage("teardown");
      for (const text of await this.#fixtures.tearDown()) this.#store.add({ kind: "warning", text });
    }
    await this.#catchAsFinding(async () => {
      await this.#wire?.close(allCalls(this.#store.evidence.turns));
      this.#store.add({ kind: "report", check: "wire", findings: [] });
    });
  }

  async #catchAsFinding(step: () => Promise<void>): Promise<void> {
    try {
      await step();
    } catch (caught) {
      const { signal } = this.#context;
      const error: unknown = signal.aborted && !(caught instanceof FindingError) ? signal.reason : caught;
      if (error instanceof Stopped) this.#stopped = error;
      const finding =
        error instanceof FindingError
          ? error.finding
          : inconclusive("evidence", `the case could not be run: ${messageOf(error)}`);
      this.#store.add({ kind: error instanceof Stopped ? "stopped" : "finding", finding });
    }
  }
}
