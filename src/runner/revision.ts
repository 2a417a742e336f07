import { type Finding, inconclusive } from "../api/finding.ts";
import { jobVariables } from "../api/job.ts";
import { asText } from "../base/json.ts";
import { clip } from "../base/text.ts";
import type { RunContext } from "./context.ts";

/** Inconclusive unless every report names the revision under test. Outside a rollout, none is named. */
export function wrongRevision(
  place: string,
  reported: readonly unknown[],
  { inputs }: RunContext,
): Finding | undefined {
  const revision = inputs.env[jobVariables.revision];
  if (!revision) return undefined;
  const names = reported.filter((name) => name !== undefined).map(asText);
  if (names.length > 0 && names.every((name) => name === revision)) return undefined;
  const found = names.length > 0 ? clip([...new Set(names)].join(", "), 80) : "none";
  return inconclusive(
    "evidence",
    `expected revision ${revision} in ${place}, found ${found}; another version may have answered`,
  );
}
