import { type Case, turnsOf } from "../api/suite/case.ts";
import type { Suite } from "../api/suite/suite.ts";
import { stringifyJson } from "../base/json.ts";
import { ifKnown, type Scope } from "../suite/variables.ts";

/** Equal for two attempts that would ask the same of the agent, about the same accounts and records. */
export function whatIsAsked(testCase: Case, { agent }: Suite, scope: Scope): string {
  const asked = turnsOf(testCase).flatMap(({ say, request, vars }) => {
    const inTurn = scope.withConfigured({ conversation: "-", message: "-" }).withVars(vars);
    const parts = request ? [request.url, request.json, request.form, request.body] : [say, agent?.url, agent?.body];
    return parts.map((part) => ifKnown(() => inTurn.value(part)));
  });
  return stringifyJson(asked);
}
