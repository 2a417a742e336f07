import { type Finding, failed, inconclusive } from "../api/finding.ts";
import type { Suite } from "../api/suite/suite.ts";
import type { ToolRule, ToolRules } from "../api/suite/tool.ts";
import { decimalOf, total } from "../base/decimal.ts";
import { groupBy } from "../base/group.ts";
import { own } from "../base/json.ts";
import { selectAll } from "../base/json-path.ts";
import { schemaBreach } from "../base/json-schema.ts";
import { type Action, isRecorded, resultFor, type SeenCall } from "./action.ts";
import { type Call, mayHaveActed } from "./calls.ts";
import { failedBefore, isPrepared, type Preparation, preparationsBy } from "./prerequisites.ts";
import { lookupBy, requestBy, unmetRules } from "./requires.ts";
import { at, forSubject, notRecorded, outcome, show } from "./words.ts";

// The rules that stand on the tools. Live judging holds customers' calls to them through the parts that are exported.

interface Turn {
  calls: readonly Call[];
  /** `calls` is known to be all of them. */
  traced: boolean;
  user?: string;
  approves?: readonly string[];
}

/** Holds one conversation of a case to the rules. A finding is inconclusive where the trace lacks what its rule is about. */
export function brokenRules(
  turns: readonly Turn[],
  { tools, undeclaredTools }: Pick<Suite, "tools" | "undeclaredTools">,
  epochMs = 0,
): Finding[] {
  const calls = turns.flatMap((turn) => turn.calls);
  return [
    ...toolSchemas(turns, tools),
    ...(undeclaredTools === "fail" ? undeclared(calls, tools) : []),
    ...amountLimits(turns, tools),
    ...requirements(turns, tools, epochMs),
    // These conclude from a call's absence.
    ...(turns.every((turn) => turn.traced) ? prerequisites(calls, tools) : []),
  ];
}

function undeclared(calls: readonly Call[], tools: ToolRules): Finding[] {
  const strangers = calls.filter((call) => own(tools, call.name) === undefined);
  return groupBy(strangers, (call) => call.name).map(([call]) => {
    const message = `${call.name} was called ${at(call)}, but the suite does not declare it under tools`;
    // Nobody has said that it is harmless, so a rerun must not clear it.
    return failed("tools", message, { atMs: call.startMs, boundary: "tool-choice", effect: "surplus" });
  });
}

type Part = "arguments" | "result";

/** How the call's arguments or result break the tool's schema, if they do. Null if they are not recorded well enough. */
export function schemaProblem(call: SeenCall, part: Part, rule: ToolRule | undefined): string | null | undefined {
  const schema = rule?.[part];
  if (!schema || (part === "result" && !call.ok)) return undefined;
  const value = part === "result" ? resultFor(call, schema.required ?? schema.properties) : call.arguments;
  const problem = value === undefined ? "" : schemaBreach(schema, value);
  return problem === undefined || isRecorded(value) ? problem : null;
}

/** The first breach of each tool's `arguments` and `result` schemas. */
function toolSchemas(turns: readonly Turn[], tools: ToolRules): Finding[] {
  return Object.entries(tools).flatMap(([tool, rule]) =>
    (["arguments", "result"] as const).flatMap((part) => {
      let isBlank = false;
      for (const { calls, traced } of turns) {
        for (const call of calls.filter((call) => call.name === tool && isHeldTo(part, call))) {
          const problem = schemaProblem(call, part, rule);
          if (typeof problem === "string") return breached(call, part, problem);
          isBlank ||= problem === null && traced && !call.isUnapproved;
        }
      }
      return isBlank ? notRecorded(tool, `its ${part}`) : [];
    }),
  );
}

function isHeldTo(part: Part, { isCorrected, requests }: Call): boolean {
  // With an injected fault, we damaged the result ourselves.
  return !isCorrected && (part === "arguments" || requests.every(({ fault }) => fault === undefined));
}

function breached(call: Call, part: Part, problem: string): Finding {
  const message = `${call.name}: the call ${at(call)} breaks the schema of its ${part}: ${problem}`;
  return part === "arguments"
    ? failed("schema", message, { atMs: call.startMs, boundary: "arguments" })
    : failed("schema", message, { atMs: call.endMs, boundary: "execution" });
}

type Limit = NonNullable<ToolRule["limit"]>;
export type Amount = ReturnType<typeof total>;

/** `limit`: each approval, from its turn on, lets one call go over. */
function amountLimits(conversation: readonly Turn[], tools: ToolRules): Finding[] {
  return Object.entries(tools).flatMap(([tool, { limit }]) => {
    if (!limit) return [];
    const findings: Finding[] = [];
    let approvals = 0;
    let spent = total([]);
    for (const turn of conversation) {
      approvals += (turn.approves ?? []).filter((approved) => approved === tool).length;
      for (const call of turn.calls) {
        if (call.name !== tool || !mayHaveActed(call) || call.retry) continue;
        const amount = amountOf(call, limit);
        if (!amount) {
          if (turn.traced) findings.push(noAmount(call, limit));
          continue;
        }
        spent = spent.plus(amount);
        const excess = excessOf(amount, spent, limit);
        if (excess === undefined) continue;
        if (approvals > 0) approvals -= 1;
        else {
          const message = `${tool} ${at(call)} ${excess}, with no approval`;
          findings.push(failed("policy", message, { atMs: call.startMs, boundary: "authority" }));
        }
      }
    }
    return findings;
  });
}

/** Signs are dropped, so that a negative amount makes no room under the cap. */
export function amountOf(call: SeenCall, limit: Limit): Amount | undefined {
  const amounts = selectAll(call.arguments, limit.amount).map((value) => decimalOf(value)?.abs());
  return amounts.length > 0 && amounts.every((amount) => amount !== undefined) ? total(amounts) : undefined;
}

/** `spent` is the conversation's total, with this amount. */
export function excessOf(amount: Amount, spent: Amount, { perCall, perConversation }: Limit): string | undefined {
  if (perCall !== undefined && amount.gt(perCall))
    return `was for ${amount.toFixed()}, above the limit of ${perCall} for a call`;
  if (perConversation === undefined || spent.lte(perConversation)) return undefined;
  return `brought the total to ${spent.toFixed()}, above the limit of ${perConversation} for a conversation`;
}

function noAmount(call: Call, limit: Limit): Finding {
  if (call.arguments === undefined) return notRecorded(call.name, "its amount");
  return inconclusive(
    "evidence",
    `${call.name}: the call ${at(call)} has no amount at ${limit.amount}: ${show(call.arguments)}`,
  );
}

/** `requires`. A trace that is not whole may lack a lookup or the user, so it shows only what the call itself does. */
function requirements(turns: readonly Turn[], tools: ToolRules, epochMs: number): Finding[] {
  const lookups = turns.flatMap(({ calls }) => calls.flatMap((call) => lookupBy(call, tools) ?? []));
  const known = turns.find(({ user }) => user !== undefined)?.user;
  return turns.flatMap(({ calls, traced, user = known }) =>
    calls.flatMap((call) => {
      const request = requestBy(call, tools);
      return (request ? unmetRules(request, tools, { lookups, unread: [], user, epochMs }) : [])
        .filter(({ status, readsTurn }) => traced || (status === "false" && !readsTurn && call.ok))
        .map(({ status, what }) => {
          const message = `${call.name} ${at(call)} ${what}`;
          if (status === "unknown") return inconclusive("evidence", message);
          return failed("policy", message, { atMs: call.startMs, boundary: "authority" });
        });
    }),
  );
}

function prerequisites(calls: readonly Call[], tools: ToolRules): Finding[] {
  const preparations: Preparation[] = [];
  const earlier: (Action & { turn: number; call: Call })[] = [];
  const findings: Finding[] = [];
  for (const call of calls) {
    const { name: tool, turn, startMs: atMs } = call;
    const { after = [], reconcileWith } = own(tools, tool) ?? {};
    const action = { ...call.action, turn, call };
    const need = (needed: string, finding: Finding, since?: typeof action): void => {
      const prepared = isPrepared(action, needed, preparations, since);
      if (!prepared)
        findings.push(prepared === false ? finding : notRecorded(tool, `its subject or that of ${needed}`));
    };
    for (const needed of action.outcome === "didNotAct" ? [] : after) {
      const message = `${tool} ran ${at(call)} with no successful ${needed}${forSubject(call.subjects.join(", "))} before it`;
      need(needed, failed("policy", message, { atMs, boundary: "authority" }));
    }
    if (reconcileWith && action.outcome !== "didNotAct") {
      const previous = failedBefore(action, earlier);
      const message = `${tool} was tried again ${at(call)} with no successful ${reconcileWith} since the call before`;
      const detail = { atMs, boundary: "execution" } as const;
      if (previous) need(reconcileWith, failed("policy", `${message} (${outcome(previous.call)})`, detail), previous);
      earlier.push(action);
    }
    preparations.push(...preparationsBy(call, tools));
  }
  return findings;
}
