// What a rollout's watch says beyond its comparison, so that the controller can look after whichever revision serves.
import { type Signal, type StableRecord, signalNames } from "../api/live.ts";
import { combined, noRecord, type RuleHashes, type Served, toolScope } from "../api/record.ts";
import { canonicalJson, digest } from "../api/resource/revision.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import type { ToolRule } from "../api/suite/tool.ts";
import { own } from "../base/json.ts";
import type { Roles } from "./identity.ts";
import type { Judge } from "./judge.ts";
import { canRollBack } from "./signals.ts";
import { usedKey } from "./tally.ts";
import { isUseJudged } from "./tool-use.ts";

/** The keys of a tool that change what a signal counts. */
const signalKeys: Partial<Record<Signal, (keyof ToolRule)[]>> = {
  toolErrors: ["result", "noEffectWhen"],
  argumentErrors: ["arguments", "noEffectWhen"],
  overLimit: ["limit"],
  repeats: ["sideEffect", "subject"],
};

export function ruleHashesOf(rules: LiveRules): RuleHashes {
  const tools = Object.entries(rules.tools).sort(([a], [b]) => (a < b ? -1 : 1));
  const given = (keys: (keyof ToolRule)[] = []): unknown[] =>
    tools.flatMap(([name, rule]) => keys.filter((key) => rule[key]).map((key) => [name, key, rule[key]]));
  const signals = signalNames.filter((signal) => canRollBack(signal, rules));
  const scopes: [string, unknown][] = [
    ["undeclaredTools", rules.undeclaredTools],
    ...signals
      .filter((signal) => signal !== "toolUse")
      .map((signal): [string, unknown] => [signal, given(signalKeys[signal])]),
    ...tools.flatMap(([name, rule]): [string, unknown][] => [
      [toolScope(name), [rule, own(rules.live?.ledgers ?? {}, rule.ledger ?? "")]],
      ...(isUseJudged(name, rules) ? [[usedKey(name), true] as [string, unknown]] : []),
    ]),
  ];
  return Object.fromEntries(scopes.map(([scope, value]) => [scope, digest(canonicalJson(value))]));
}

/** Each revision's conversations since the watch began. Stable's are those that it has added to its record. */
export function servedBy({ tally, findings }: Judge, roles: Roles, baseline = noRecord): Record<string, Served> {
  const served = (revision: string, record: StableRecord): [string, Served] => {
    const examples = Object.fromEntries(findings.latest.get(revision) ?? []);
    // A finding is known well before its turn is counted.
    const counts = { ...Object.fromEntries(Object.keys(examples).map((kind) => [kind, 1])), ...record.counts };
    return [revision, { ...record, counts, examples }];
  };
  return Object.fromEntries([
    served(roles.stable, combined(tally.record.toRecord(), baseline, -1)),
    served(roles.candidate, tally.of(roles.candidate).toRecord()),
  ]);
}
