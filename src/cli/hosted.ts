import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import pRetry from "p-retry";
import { jobVariables } from "../api/job.ts";
import type { Report } from "../api/report.ts";
import { suiteKey } from "../api/resource/spec.ts";
import type { Suite } from "../api/suite/suite.ts";
import { watchAttributes } from "../api/watch-job.ts";
import { UsageError } from "../base/errors.ts";
import { connect } from "../kubernetes/api.ts";
import { kinds } from "../kubernetes/kinds.ts";
import { byAttribute } from "../live/identity.ts";
import { watchAsJob } from "../live/job/index.ts";
import type { RunOptions } from "../runner/run.ts";
import type { Checks, Progress } from "../servers/webhook/release.ts";
import type { Subject } from "../servers/webhook/releases.ts";
import { loadRules } from "../suite/load.ts";
import { ledgerPolling } from "./live.ts";
import { readInputs } from "./run/inputs.ts";
import { type PreparedRun, prepareRun, type SuiteOptions } from "./run/prepare.ts";

type Run = (options: RunOptions) => Promise<Report>;

/** How `smoke webhook --namespace` tests a release: by the suite that its ConfigMap holds when the release begins. */
export function hostedChecks(namespace: string, options: SuiteOptions, run: Run): (subject: Subject) => Checks {
  const relayUrl = readInputs(options).env[jobVariables.relayUrl];
  if (!relayUrl) throw new UsageError(`--namespace needs ${jobVariables.relayUrl}, since its watches read the relay`);
  const api = connect();
  // Suites may share test accounts.
  const inTurn = pLimit(1);

  async function load({ suite: name, target, roles }: Subject): Promise<PreparedRun & { rules: Suite }> {
    const read = (): Promise<{ data?: Record<string, string> } | undefined> =>
      api.get(kinds.configMap, namespace, name);
    const text = (await pRetry(read, { retries: 4 }))?.data?.[suiteKey];
    if (text === undefined) throw new UsageError(`there is no suite in the ConfigMap ${name}; make it with smoke pack`);
    const folder = await mkdtemp(join(tmpdir(), "suite-"));
    try {
      await writeFile(join(folder, "smoke.yaml"), text);
      const { suite, inputs, cases } = await prepareRun(folder, { ...options, target });
      if (suite.agent && !suite.agent.revision) {
        const mend = `set agent.revision in ${name}, such as to { resourceAttribute: ${watchAttributes.revision} }`;
        throw new UsageError(`stable could answer in the candidate's place; ${mend}`);
      }
      const rules = await loadRules(folder, inputs, { sending: true, allowCommands: options.allowCommands });
      const env = { ...inputs.env, [jobVariables.revision]: roles.candidate };
      return { suite, inputs: { ...inputs, env }, cases, rules };
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  return (subject) => {
    const loading = load(subject);
    return {
      run: (onEvent, signal): Promise<Report> => inTurn(async () => run({ ...(await loading), onEvent, signal })),
      async watch(onProgress, signal): Promise<unknown> {
        const { rules, inputs } = await loading;
        return watchAsJob(
          {
            ...{ rules, suite: rules.name, signal, poll: await ledgerPolling(rules, inputs) },
            revisions: { ...byAttribute(watchAttributes.revision), roles: subject.roles },
            onEvent: (event): unknown => event.event === "watch-progress" && onProgress(event as Progress),
          },
          { job: '{"metrics":[]}', env: inputs.env, relayUrl, namespace },
        );
      },
    };
  };
}
