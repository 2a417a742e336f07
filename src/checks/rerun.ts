import type { Finding } from "../api/finding.ts";

function isModelMiss({ check, verdict, effect }: Finding): boolean {
  return verdict === "failed" && (check === "tools" || check === "reply") && effect === undefined;
}

/** A rerun may clear a model's miss, and the missing record that follows from one. Nothing else. */
export function isClearable(finding: Finding): boolean {
  return isModelMiss(finding) || (finding.check === "ledger" && finding.effect === "missing");
}

export function allowsRerun(findings: readonly Finding[]): boolean {
  return findings.some(isModelMiss) && findings.every(isClearable);
}
