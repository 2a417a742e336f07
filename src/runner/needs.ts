import type { Ledger, LedgerQuery } from "../adapters/ledgers/port.ts";
import type { CaseWire } from "../adapters/wire/port.ts";
import { type Case, capturedNames, expectationsIn, type Turn, turnsOf } from "../api/suite/case.ts";
import type { LedgerConfig } from "../api/suite/ledger.ts";
import { mayWrite } from "../api/suite/request.ts";
import type { Suite } from "../api/suite/suite.ts";
import { namesIn } from "../api/suite/variables.ts";
import { asText, own, stringifyJson } from "../base/json.ts";
import type { AttemptInputs } from "../checks/rerun.ts";
import { ifKnown, type Scope } from "../suite/variables.ts";
import type { AttemptContext } from "./context.ts";
import type { WatchedLedger } from "./ledger-watch.ts";
import type { Claim } from "./locks.ts";

function expectedLedgers(testCase: Case): string[] {
  return expectationsIn(testCase).flatMap(({ ledgers = {} }) => Object.keys(ledgers));
}

/** The ledgers that a case reads: those it expects, and in a conversation those that a side-effect tool names. */
export function ledgersToRead(testCase: Case, suite: Suite): Set<string> {
  const named = Object.values(suite.tools).flatMap(({ sideEffect, ledger }) => (sideEffect && ledger) || []);
  return new Set([...expectedLedgers(testCase), ...(testCase.probe ? [] : named)]);
}

/** The pools whose variable the case refers to, and does not set for itself. */
export function poolsNeeded(context: AttemptContext): string[] {
  const { testCase, suite, inputs } = context;
  if (context.accounts.size === 0) return [];
  const parts = [
    testCase,
    testCase.fixture.map(({ use }) => own(suite.fixtures, use)),
    testCase.probe ? [] : suite.agent,
    [...ledgersToRead(testCase, suite)].map((name) => own(suite.ledgers, name)),
  ];
  const used = new Set(namesIn(parts));
  for (const name of used) for (const inner of namesIn(own(suite.vars, name))) used.add(inner);
  const setHere = [...Object.keys(inputs.vars), ...Object.keys(testCase.vars ?? {})];
  const isFromFixture = (name: string): boolean =>
    capturedNames(testCase, suite.fixtures).includes(name) &&
    !namesIn(testCase.fixture.map(({ use }) => own(suite.fixtures, use)?.setup[0])).includes(name);
  // One order for all, so that no two cases each hold an account that the other waits for.
  return [...context.accounts.keys()].filter(
    (name) => used.has(name) && !setHere.includes(name) && !isFromFixture(name),
  );
}

/** A claim on each ledger whose query resolves by now: a case may write even to one that it does not read. */
export function ledgerClaims(context: AttemptContext, scope: Scope): Claim[] {
  if (context.isReplay) return [];
  const [{ testCase }, scopes] = [context, scopesOf(context, scope)];
  const read = ledgersToRead(testCase, context.suite);
  const onlyReads = testCase.probe !== undefined && testCase.fixture.length === 0 && !mayWrite(testCase.probe);
  return [...context.ledgers.byName].flatMap(([name, ledger]) => {
    if (onlyReads && !read.has(name)) return [];
    return queriesOf(ledger, scopes).map(({ key }) => ({ key, exclusive: read.has(name) }));
  });
}

function queriesOf(ledger: Ledger, scopes: readonly Scope[]): LedgerQuery[] {
  const queries = scopes.flatMap((scope) => ifKnown(() => ledger.resolve(scope)) ?? []);
  return [...new Map(queries.map((query) => [query.key, query])).values()];
}

/** The case's scope, and that of each turn which has its own conversation or variables. */
export function scopesOf({ testCase, conversationIds }: AttemptContext, scope: Scope): Scope[] {
  let index = 0;
  const ofTurns = turnsOf(testCase).flatMap(({ newConversation, vars }, position) => {
    if (position > 0 && newConversation) index += 1;
    return newConversation || vars ? scope.withConfigured({ conversation: conversationIds[index] }).withVars(vars) : [];
  });
  return [scope, ...ofTurns];
}

export function ledgersToWatch(context: AttemptContext, scope: Scope, wire: CaseWire | undefined): WatchedLedger[] {
  const { testCase, suite, ledgers } = context;
  const [expected, scopes] = [expectedLedgers(testCase), scopesOf(context, scope)];
  return [...ledgersToRead(testCase, suite)].flatMap((name) => {
    const [config, ledger, polls] = [own(suite.ledgers, name), ledgers.byName.get(name), context.polls.get(name)];
    if (!config || !ledger || !polls) throw new Error(`the suite has no ledger named ${name}`);
    const queries = queriesOf(ledger, scopes).map((query) => wire?.ledger(name, query) ?? query);
    if (queries.length > 0) return { name, config, polls, queries, about: queriedValues(config, scopes) };
    if (expected.includes(name)) throw new Error(`a variable in the query of ${name} has no value`);
    return [];
  });
}

function valuesOf(names: readonly string[], scopes: readonly Scope[]): string[] {
  const values = scopes.flatMap((scope) => names.flatMap((name) => ifKnown(() => scope.value(`\${${name}}`)) ?? []));
  return [...new Set(values.map(asText))];
}

/** The values that narrow a ledger's query. Its address and its credentials do not. */
function queriedValues(config: LedgerConfig | undefined, scopes: readonly Scope[]): string[] {
  const names = namesIn({ ...config, headers: undefined, key: undefined }).filter((name) => !name.startsWith("env."));
  return valuesOf(names, scopes).filter((value) => !value.includes("://"));
}

/** The values of the case's fixtures and variables, and of those that it sends to the agent. None comes from a reply. */
export function setUpValues(testCase: Case, suite: Suite, scope: Scope): string[] {
  const sent = namesIn([suite.agent?.url, suite.agent?.body]).filter((name) => !name.startsWith("env."));
  const fromReplies = [suite.agent, ...turnsOf(testCase)].flatMap((part) => Object.keys(part?.capture ?? {}));
  const names = [...capturedNames(testCase, suite.fixtures), ...Object.keys(testCase.vars ?? {}), ...sent];
  return valuesOf(names, [scope.without(fromReplies)]);
}

/** What an attempt is about. The conversation's id is left out, since it is new every time. */
export function inputsOf(testCase: Case, suite: Suite, scope: Scope): AttemptInputs {
  const turns = turnsOf(testCase).map((turn) => ({
    ...turn,
    scope: scope.withConfigured({ conversation: "-", message: "-" }).withVars(turn.vars),
  }));
  const scopes = turns.map((turn) => turn.scope);
  const expanded = (partsOf: (turn: Turn) => unknown[]): string =>
    stringifyJson(turns.map((turn) => partsOf(turn).map((part) => ifKnown(() => turn.scope.value(part)))));
  const ledgers = [...ledgersToRead(testCase, suite)].map((name) => own(suite.ledgers, name));
  return {
    said: expanded(({ say, request }) => [say, request?.url, request?.json, request?.form, request?.body]),
    sent: expanded(({ say }) => (say === undefined ? [] : [suite.agent?.url, suite.agent?.body])),
    accounts: valuesOf(scope.guardedNames(), scopes).join("\n"),
    queried: ledgers.flatMap((config) => queriedValues(config, scopes)).join("\n"),
  };
}
