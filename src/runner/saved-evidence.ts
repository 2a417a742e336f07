import { allowanceOf } from "../adapters/wire/case-facts.ts";
import type { Finding } from "../api/finding.ts";
import type { CaseResult } from "../api/report.ts";
import { type Case, turnsOf } from "../api/suite/case.ts";
import { isAboutCalls } from "../api/suite/expect.ts";
import { isObject, own, parseJson, stringifyJson } from "../base/json.ts";
import { canonical } from "../base/match.ts";
import type { Evidence } from "../checks/evidence.ts";
import { conclude, kindOf } from "../checks/judge.ts";
import type { Scope } from "../suite/variables.ts";
import { answersAfter, coversAnswer } from "./answers.ts";
import type { AttemptResult } from "./attempt.ts";
import { ledgersToRead } from "./needs.ts";
import { digest, inputsOf, type SavedInputs, type Source, variablesBehind, withoutSecrets } from "./saved-inputs.ts";

type Values = Record<string, unknown>;

/** What a report keeps of a case so that it can be judged again. It holds no expectation. */
export interface SavedEvidence {
  evidence: Evidence;
  /** What the run itself gave each turn, and the case, as variables. */
  variables: { turns: Values[]; case: Values };
  /** The parts that redaction changed: `replies`, `bodies`, `arguments`, `results`, `records` or a `${name}`. */
  redacted: string[];
  script: Script;
}

interface Script {
  /** A digest of each part of the suite that decides what a case sends and reads, under the words for that part. */
  parts: Record<string, string>;
  /** In milliseconds. Evidence from a longer wait serves for a shorter one. */
  waits: Record<string, number>;
  rubrics: string;
  /** The declared tools, whose names guide how spans are read. */
  tools: string[];
  inputs?: SavedInputs;
}

const maxCharacters = 1024 * 1024;

export function scriptOf(testCase: Case, evidence: Evidence, source: Source): Required<Script> {
  const { suite, redactor } = source;
  const of = (part: unknown): string => {
    const variables = [...variablesBehind(part, testCase, source)].map(([name, values]) => [
      name,
      withoutSecrets(values, source),
    ]);
    return digest(redactor.text(canonical(parseJson(stringifyJson([part, variables])))));
  };
  const turns = turnsOf(testCase);
  const wasConfirmed = evidence.turns.some(({ record, confirms }) => record.answer && confirms);
  // A few expectations steer the run: which statuses are taken, whether a trace is waited for, and where one ends.
  const script = turns.map(({ expect, vars: _, ...turn }, index) => {
    const isLast = index === turns.length - 1;
    const status = expect?.status ?? (isLast ? testCase.expect.status : undefined);
    const awaitsTrace = (turn.request || status) && [expect, testCase.expect].map(isAboutCalls);
    const covers = wasConfirmed && (!expect || coversAnswer(expect, { when: "", say: "", confirms: true }, suite));
    return [turn, answersAfter(turn, isLast, testCase, suite), status, awaitsTrace, covers];
  });
  const { listen: _l, listenGrpc: _g, url: _u, headers: _h, auth: _a, timeout: _t, quiet, ...reading } = suite.traces;
  const ledgers = [...ledgersToRead(testCase, suite)].map((name) => {
    const { settle = 0, rateLimit: _, ...query } = own(suite.ledgers, name) ?? {};
    // A program can read any variable from its environment.
    return { name, settle, query: "run" in query ? [query, suite.vars, testCase.vars] : query };
  });
  // The proxy tells a repeat from a second request by how many the case asks for.
  const allowance = evidence.wire.filter(({ write }) => write).length > 1 && allowanceOf(suite, testCase);
  const rubrics = [testCase, ...turns].map(({ expect }) => expect?.reply?.rubric);
  const parts = {
    "what it says": script,
    "its set-up": testCase.fixture.map((use) => [use, own(suite.fixtures, use.use)?.setup]),
    "the agent's settings": testCase.probe ? null : suite.agent,
    ...(Object.keys(suite.auth).length > 0 && { "`auth`": suite.auth }),
    "its traffic through the proxy": [
      suite.dependencies,
      testCase.faults,
      allowance && [allowance, [...allowance.byTool]],
    ],
    "how traces are read": reading,
    "the list of side-effect tools": Object.keys(suite.tools)
      .filter((name) => suite.tools[name]?.sideEffect)
      .sort(),
    ...Object.fromEntries(ledgers.map(({ name, query }) => [`its reading of ${name}`, query])),
  };
  return {
    parts: Object.fromEntries(Object.entries(parts).map(([words, part]) => [words, of(part)])),
    inputs: inputsOf([parts, rubrics.some(Boolean) && [rubrics, suite.judge]], testCase, source),
    waits: {
      "traces.quiet": quiet,
      ...Object.fromEntries(ledgers.map(({ name, settle }) => [`the settle time of ${name}`, settle])),
    },
    rubrics: of([rubrics, suite.judge]),
    tools: Object.keys(suite.tools),
  };
}

/** For a result's `evidence`, or undefined where judging it again could not be trusted. `result` is redacted. */
export function saveEvidence(testCase: Case, attempt: AttemptResult, result: CaseResult, source: Source): unknown {
  const { suite, redactor } = source;
  const { evidence, scopes, findings } = attempt;
  const isWhole = evidence.finished && !attempt.stopped && !findings.some(({ check }) => check === "budget");
  if (!scopes || !isWhole || suite.privacy.conversations === "omit") return undefined;
  if (stringifyJson(evidence).length > maxCharacters) return undefined;

  const redacted = new Set<string>();
  const clean = <T>(part: string, value: T): T => {
    const cleaned = redactor.data(value);
    if (stringifyJson(cleaned) !== stringifyJson(value)) redacted.add(part);
    return cleaned as T;
  };
  const cleanFinding = (finding: Finding): Finding => ({ ...finding, message: redactor.text(finding.message) });
  const supplied = (scope: Scope): Values =>
    Object.fromEntries(
      Object.entries(scope.supplied()).filter(([name, value]) => {
        clean(`\${${name}}`, { [name]: value });
        return !redacted.has(`\${${name}}`);
      }),
    );
  const cleaned: Evidence = {
    ...evidence,
    turns: evidence.turns.map(({ record, reply, calls, confirms, user, unread, hint, ...turn }, index) => ({
      ...turn,
      record: result.timeline.turns[index] ?? record,
      reply: reply && { status: reply.status, text: clean("replies", reply.text), body: clean("bodies", reply.body) },
      confirms: clean("arguments", confirms),
      user: clean("arguments", user),
      unread: unread?.map((span) => ({ ...span, name: redactor.text(span.name) })),
      hint: hint && redactor.text(hint),
      calls: calls.map((call) => ({
        ...call,
        name: clean("arguments", call.name),
        arguments: clean("arguments", call.arguments),
        result: clean("results", call.result),
        wrappedResult: clean("results", call.wrappedResult),
        error: clean("results", call.error),
      })),
    })),
    ledgers: evidence.ledgers.map(({ about, changes, ...ledger }) => ({
      ...ledger,
      about: clean("records", about),
      changes: changes.map(({ id, key, data, before, ...change }) => ({
        ...change,
        id: clean("records", id),
        key: clean("records", key),
        data: clean("records", data),
        before: clean("records", before),
      })),
    })),
    wire: result.timeline.wire,
    noted: evidence.noted?.map(cleanFinding),
    reports: Object.fromEntries(Object.entries(evidence.reports).map(([check, all]) => [check, all.map(cleanFinding)])),
  };
  // A failure that showed only for a moment, or only before redaction, must not be lost.
  const shown = conclude(cleaned, { ...suite, case: testCase }).findings.map(kindOf);
  if (!findings.every((finding) => shown.includes(kindOf(finding)))) return undefined;

  const saved: SavedEvidence = {
    evidence: {
      ...cleaned,
      expect: undefined,
      variables: undefined,
      turns: cleaned.turns.map(({ expect: _, ...turn }) => turn),
    },
    variables: { turns: scopes.turns.map(supplied), case: supplied(scopes.case) },
    script: scriptOf(testCase, evidence, source),
    redacted: [...redacted],
  };
  const content = parseJson(stringifyJson(saved));
  return { content, digest: digest(stringifyJson(content)) };
}

/** The digest vouches for the shape: it fits only what this version of the program wrote. */
export function openEvidence(kept: unknown): SavedEvidence | undefined {
  const isIntact = isObject(kept) && kept.digest === digest(stringifyJson(kept.content));
  return isIntact ? (kept.content as SavedEvidence) : undefined;
}
