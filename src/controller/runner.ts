import type { JobSpec } from "../rollout/actions.ts";

/** What follows `smoke` on a Job's command line. */
export function runnerArguments(suitePath: string, jobSpec: JobSpec): string[] {
  return [
    ...["run", suitePath, "--format", "ndjson", "--fail-fast"],
    ...jobSpec.excludeTags.map((tag) => `--exclude-tag=${tag}`),
    ...jobSpec.cases.map((name) => `--case=${name}`),
  ];
}
