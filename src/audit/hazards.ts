import { figuresApart } from "../api/gate-figures.ts";
import type { CaseResult } from "../api/report.ts";
import { type Case, expectationsIn } from "../api/suite/case.ts";
import { rangeOf } from "../api/suite/expect.ts";
import type { Suite } from "../api/suite/suite.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { groupsOf } from "../base/group.ts";
import { own } from "../base/json.ts";
import { clip, plural } from "../base/text.ts";
import { percentile } from "../gate/statistics.ts";

export interface Hazard {
  kind: "retry-instruction" | "slow-dependency" | "no-idempotency-key" | "no-ledger-case" | "piled-up";
  /** A file and line, a tool, a request or a case. */
  where: string;
  message: string;
}

/** One request that the proxy saw. */
export interface ObservedRequest {
  dependency: string;
  method: string;
  path: string;
  write: boolean;
  keyed: boolean;
  latencyMs?: number;
  /** The tool whose call made it, where the trace showed that. */
  tool?: string;
}

const retry =
  /\b(re-?tr(y|ies|ying)|re-?(send|submit|attempt|issue|run|invoke)|keep (on )?(trying|calling)|(try|call|send|submit|attempt|run|invoke|do (it|so|that))\b((?!\bnot\b|\bnever\b|n['’]t\b)[^.,;!?]){0,40}?\b(again|once more|a second time|one more time)|repeat (it|the (\w+ )?(call|request|tool|action|operation))|until it (succeeds|works|goes through))\b/gi;
// Within the clause: "if it does not answer, retry" is an instruction to retry, and "do not retry" is not.
const negated =
  /\b(never|not|no|don['’]t|cannot|can['’]t|avoid|without|instead of|rather than)\b(\s+(ever|just|to|automatically|blindly|simply|\w+ or))*\s*$/i;
const toPerson = /\b(ask|tell|invite|advise|suggest)\s+(the |that the )?(customer|user|caller|person|them)\b[^,;.]*$/i;

export function retryInstructions(file: string, text: string): Hazard[] {
  const lines = text.split(/\r\n?|\n/);
  return lines.flatMap((line, index): Hazard[] => {
    const found = [...line.matchAll(retry)].find(({ index: at }) => {
      const before = `${lines[index - 1]?.slice(-60) ?? ""} ${line.slice(Math.max(0, at - 80), at)}`.replace(
        /[*_]/g,
        "",
      );
      return !negated.test(before) && !toPerson.test(before);
    });
    if (!found) return [];
    const quote = clip(line.slice(Math.max(0, found.index - 100)).trim());
    return [
      {
        kind: "retry-instruction",
        where: `${file}:${index + 1}`,
        message: `tells the model to retry, though a call that timed out may have acted: "${quote}"`,
      },
    ];
  });
}

function byRoute(requests: readonly ObservedRequest[]): [string, ObservedRequest[]][] {
  const routeOf = ({ dependency, method, path }: ObservedRequest): string =>
    `${dependency} ${method} ${clip(path.replace(/(?<=\/)(?!v\d+(\/|$))[^/\d]*\d[^/]*/g, "*"))}`;
  return [...groupsOf(requests, routeOf)];
}

export function slowDependencies(requests: readonly ObservedRequest[], tools: ToolRules): Hazard[] {
  return byRoute(requests).flatMap(([where, seen]) => {
    const p95 =
      percentile(
        seen.flatMap(({ latencyMs }) => latencyMs ?? []),
        95,
      ) ?? 0;
    const known = [...new Set(seen.flatMap(({ tool }) => tool ?? []))];
    // With no trace to say which tool made it, a write may be any side-effect tool's, and a read any other's.
    const suspects =
      known.length > 0 ? known : Object.keys(tools).filter((name) => !!tools[name]?.sideEffect === seen[0]?.write);
    return suspects.flatMap((tool): Hazard[] => {
      const timeout = own(tools, tool)?.timeout;
      if (timeout === undefined || p95 <= timeout) return [];
      const whose = `${tool}, which ${known.length > 0 ? "makes" : "may make"} it`;
      const [shown, limit] = figuresApart("p95Latency", p95, timeout);
      const message = `its recorded p95 of ${shown} (${plural(seen.length, "request")}) is above the ${limit} timeout of ${whose}`;
      return [{ kind: "slow-dependency", where, message }];
    });
  });
}

export function keylessWrites(requests: readonly ObservedRequest[]): Hazard[] {
  return byRoute(requests.filter(({ write }) => write)).flatMap(([where, seen]): Hazard[] => {
    const keyless = seen.filter(({ keyed }) => !keyed).length;
    const message = `${keyless} of ${plural(seen.length, "write")} had no idempotency key, so a retry would act twice`;
    return keyless > 0 ? [{ kind: "no-idempotency-key", where, message }] : [];
  });
}

export function toolsWithoutLedgerCase({ tools, cases }: Pick<Suite, "tools" | "cases">): Hazard[] {
  const covers = (testCase: Case, tool: string, ledger: string | undefined): boolean => {
    const expectations = expectationsIn(testCase);
    const grown = expectations
      .flatMap(({ ledgers = {} }) => Object.entries(ledgers))
      .filter(([, all]) => all.some((one) => (one.changed ?? one.removed ?? rangeOf(one).min) > 0 || !!one.count));
    if (ledger !== undefined) return grown.some(([name]) => name === ledger);
    const calls = expectations.some((expect) => {
      const bounds = own(expect.tools, tool);
      return bounds ? rangeOf(bounds).max > 0 : expect.sequence?.includes(tool);
    });
    return calls && grown.length > 0;
  };
  return Object.entries(tools)
    .filter(([name, { sideEffect, ledger }]) => sideEffect && !cases.some((testCase) => covers(testCase, name, ledger)))
    .map(([where]) => ({
      kind: "no-ledger-case",
      where,
      message: "it has a side effect, but no case checks that effect in a ledger",
    }));
}

/** What a run in which each write was delivered twice left behind. */
export function pileUps(results: readonly CaseResult[]): Hazard[] {
  return results.flatMap(({ name: where, findings, timeline }) =>
    findings
      .filter(
        ({ check, effect }) => check !== "wire" && effect === "duplicate" && timeline.wire.some(({ fault }) => fault),
      )
      // With no trace, the limit on side effects counts the same records as the ledger's expectation.
      .filter(({ check }, _, all) => check === "ledger" || !all.some((other) => other.check === "ledger"))
      .map(({ message }): Hazard => ({ kind: "piled-up", where, message })),
  );
}
