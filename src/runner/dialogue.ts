import { randomBytes } from "node:crypto";
import { startConversation } from "../adapters/agents/index.ts";
import type { AgentReply, Conversation } from "../adapters/agents/port.ts";
import { buildRequest } from "../adapters/http/request.ts";
import type { CaseWire } from "../adapters/wire/port.ts";
import { FindingError, failed } from "../api/finding.ts";
import { type Case, type Turn, turnsOf } from "../api/suite/case.ts";
import { isAboutCalls } from "../api/suite/expect.ts";
import { mayWrite } from "../api/suite/request.ts";
import { messageOf } from "../base/errors.ts";
import { asText, own } from "../base/json.ts";
import { clip } from "../base/text.ts";
import { now, sleepUntil } from "../base/time.ts";
import type { TurnEvidence } from "../checks/evidence.ts";
import { ifKnown, type Scope } from "../suite/variables.ts";
import { capture } from "./capture.ts";
import type { CaseFile } from "./case-file.ts";
import { needsTraces, type RunContext } from "./context.ts";
import { expandExpectation } from "./expand.ts";
import type { LedgerWatch } from "./ledger-watch.ts";
import { wrongRevision } from "./revision.ts";
import { describeRequest, originOf, sendRequest } from "./send.ts";
import type { TurnTraces } from "./turn-traces.ts";

const maxShownReply = 4000;

export interface Setting {
  context: RunContext;
  testCase: Case;
  file: CaseFile;
  traces: TurnTraces;
  watches: readonly LedgerWatch[];
  wire: CaseWire | undefined;
  /** The id of each of the case's conversations. */
  conversationIds: readonly string[];
  signal: AbortSignal;
}

/** A turn with everything expanded, so that nothing can go wrong between its registration and its sending. */
interface ReadyTurn {
  shown: { say: string } | { request: string };
  writesTo?: TurnEvidence["writesTo"];
  needsTrace: boolean;
  send(traceparent: string): Promise<AgentReply>;
}

/** Sends a case's turns in order, each exactly once, and stops at the first that gets no good reply. */
export class Dialogue {
  /** When the last turn that was sent ended. */
  endedAt: number | undefined;
  readonly #setting: Setting;
  readonly #conversations = new Map<number, Conversation>();
  #scope: Scope;

  constructor(setting: Setting, scope: Scope) {
    this.#setting = setting;
    this.#scope = scope;
  }

  async run(): Promise<void> {
    const { context, testCase, file, conversationIds } = this.#setting;
    const turns = turnsOf(testCase);
    // Where it needs no capture of a turn, a violation of it is known as soon as it is seen.
    const toCapture = [context.suite.agent, ...turns].flatMap((part) => Object.keys(part?.capture ?? {}));
    file.evidence.expect = ifKnown(() => expandExpectation(testCase.expect, this.#scope.without(toCapture)));
    let conversation = 0;
    let scope = this.#scope;
    for (const [index, turn] of turns.entries()) {
      if (index > 0 && turn.newConversation) conversation += 1;
      this.#scope = this.#scope.withConfigured({ conversation: conversationIds[conversation] });
      const status = turn.expect?.status ?? (index === turns.length - 1 ? testCase.expect.status : undefined);
      scope = await this.#take(turn, index, conversation, status);
    }
    file.evidence.expect = expandExpectation(
      testCase.expect,
      this.#scope.with({ message: ifKnown(() => scope.value("${message}")) }),
    );
    file.evidence.finished = true;
    file.review();
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#conversations.values()].map((conversation) => conversation.close?.()));
  }

  async #take(turn: Turn, index: number, conversation: number, status: number[] | undefined): Promise<Scope> {
    const { context, testCase, file, traces, wire, signal } = this.#setting;
    const withVars = this.#scope.withVars(turn.vars);
    withVars.checkGuards();
    const said =
      turn.say === undefined
        ? {}
        : { message: typeof turn.say === "string" ? withVars.text(turn.say) : withVars.value(turn.say) };
    const scope = withVars.with(said);
    const ready = this.#prepare(turn, scope, conversation, status);
    const ids = { traceId: randomBytes(16).toString("hex"), spanId: randomBytes(8).toString("hex") };
    const toCapture = Object.keys({ ...context.suite.agent?.capture, ...turn.capture });
    const evidence: TurnEvidence = {
      record: { conversation, ...ids, ...ready.shown, startMs: 0, endMs: 0 },
      writesTo: ready.writesTo,
      confirms: Array.isArray(turn.confirms) ? turn.confirms.map((subject) => scope.text(subject)) : turn.confirms,
      approves: turn.approves,
      expect: ifKnown(() => turn.expect && expandExpectation(turn.expect, scope.without(toCapture))),
      calls: [],
      traced: false,
    };
    const watches = this.#setting.watches.filter(({ ledger }) => own(turn.expect?.ledgers, ledger.name));
    await Promise.all(watches.map((watch) => watch.open(index, signal)));
    if (needsTraces(testCase)) await traces.follow(evidence);
    wire?.claim(ids.traceId, scope);

    const reply = await this.#exchange(evidence, ready);
    // An agent that turns a caller away at the door may not trace that.
    const isRefusal = reply.status >= 400 && !isAboutCalls(turn.expect) && !isAboutCalls(testCase.expect);
    traces.ended(evidence, { reply, optional: !ready.needsTrace || isRefusal });
    const header = context.suite.agent?.revision?.header?.toLowerCase();
    if (header && turn.say !== undefined && !isRefusal) {
      const finding = wrongRevision(`the reply's header ${header}`, [own(reply.headers, header)], context);
      if (finding) throw new FindingError(finding);
    }
    this.#scope = this.#scope.with({ ...reply.captured, ...this.#capture(turn, index, reply) });
    if (turn.expect) evidence.expect = expandExpectation(turn.expect, this.#scope.withVars(turn.vars).with(said));
    file.review();
    await Promise.all(
      watches.map(async (watch) => {
        await sleepUntil((this.endedAt ?? now()) + watch.ledger.config.settle, signal);
        await watch.close(index, signal);
        file.review();
      }),
    );
    return scope;
  }

  #prepare(turn: Turn, variables: Scope, index: number, expectedStatus: number[] | undefined): ReadyTurn {
    const { context, testCase, watches, wire, signal } = this.#setting;
    const { agent } = context.suite;
    if (turn.request) {
      const request = buildRequest(turn.request, variables, signal);
      const toAgent = originOf(request.url) === originOf(ifKnown(() => agent && variables.url(agent.url)) ?? "");
      // An approval that only sets a flag leaves no trace. One that ends a case is where the agent acts.
      const isOnlyWitness = turn === testCase.turns?.at(-1) && watches.length === 0;
      return {
        shown: { request: describeRequest(request) },
        writesTo: mayWrite(turn.request) ? (toAgent ? "agent" : "elsewhere") : undefined,
        needsTrace: isAboutCalls(turn.expect) || (toAgent && mayWrite(turn.request) && isOnlyWitness),
        send: (traceparent): Promise<AgentReply> =>
          sendRequest(
            { ...request, headers: { ...request.headers, traceparent } },
            expectedStatus,
            wire?.http ?? context.http,
          ),
      };
    }
    if (!agent) throw new Error("the suite has no agent");
    const conversation =
      this.#conversations.get(index) ?? startConversation(agent, context.http, context.suite.privacy);
    this.#conversations.set(index, conversation);
    const message = variables.value("${message}");
    return {
      shown: { say: asText(message) },
      needsTrace: true,
      send: (traceparent): Promise<AgentReply> =>
        conversation.send({ message, variables, traceparent, expectedStatus, signal }),
    };
  }

  async #exchange(turn: TurnEvidence, ready: ReadyTurn): Promise<AgentReply> {
    const { context, file, traces, signal } = this.#setting;
    const { record } = turn;
    signal.throwIfAborted();
    file.zero ??= now();
    record.startMs = record.endMs = file.relative();
    file.evidence.turns.push(turn);
    try {
      const reply = await ready.send(`00-${record.traceId}-${record.spanId}-01`);
      context.redactor.learn([reply.body, reply.captured]);
      turn.reply = { status: reply.status, text: reply.text, body: reply.body };
      Object.assign(record, { status: reply.status, reply: clip(reply.text, maxShownReply) });
      return reply;
    } catch (error) {
      record.error = signal.aborted ? "cut off when the run stopped" : messageOf(error);
      traces.ended(turn, { optional: true });
      if (!(error instanceof FindingError) || signal.aborted) throw error;
      const place = turnsOf(this.#setting.testCase).length > 1 ? `turn ${file.evidence.turns.length}: ` : "";
      throw new FindingError({ ...error.finding, message: `${place}${error.message}`, atMs: file.relative() });
    } finally {
      this.endedAt = now();
      record.endMs = file.relative(this.endedAt);
    }
  }

  #capture(turn: Turn, index: number, reply: AgentReply): Record<string, unknown> {
    try {
      const captured = capture(turn.capture, reply.body);
      this.#setting.context.redactor.learn(captured);
      return captured;
    } catch (error) {
      const detail = { atMs: this.#setting.file.relative(), boundary: "termination" } as const;
      throw new FindingError(failed("schema", `turn ${index + 1}: ${messageOf(error)}`, detail));
    }
  }
}
