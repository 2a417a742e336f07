import { jobVariables } from "../../api/job.ts";
import { labels, names, runnerContainer } from "../../api/resource/names.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { suiteKey } from "../../api/resource/spec.ts";
import { maxDurationMs, parseDuration } from "../../base/duration.ts";
import { runnerArguments } from "../../controller/runner.ts";
import type { JobSpec } from "../../rollout/actions.ts";
import { jobLabels } from "../../rollout/validate.ts";
import { type Manifest, notes, ownedMetadata } from "./owned.ts";

/** What the controller's installation says about every Job. */
export interface JobSettings {
  image: string;
  pullPolicy?: string;
  pullSecrets: string[];
  relayUrl?: string;
}

const suiteFolder = "/etc/smokegate";
const terminationLog = "/dev/termination-log";
/** All four, since a namespace's quota refuses a pod that leaves out one that it counts. */
const defaultResources = { requests: { cpu: "100m", memory: "128Mi" }, limits: { cpu: "1", memory: "1Gi" } };

export function jobFor(rollout: SmokeRollout, name: string, jobSpec: JobSpec, settings: JobSettings): Manifest {
  const { smoke, template } = rollout.spec;
  const owner = rollout.metadata.name;
  const annotations = { [notes.jobSpec]: JSON.stringify(jobSpec), [notes.started]: "false" };
  const agentsSecrets = (template.spec as { imagePullSecrets?: unknown } | undefined)?.imagePullSecrets;
  const ownSecrets = settings.pullSecrets.map((secret) => ({ name: secret }));
  return {
    metadata: ownedMetadata(rollout, name, { [labels.revision]: jobSpec.revision }, annotations),
    spec: {
      suspend: true,
      backoffLimit: 0,
      podReplacementPolicy: "Failed",
      activeDeadlineSeconds: Math.max(1, Math.ceil((parseDuration(smoke.deadline) ?? maxDurationMs) / 1000)),
      template: {
        metadata: {
          labels: { ...jobLabels(rollout), [labels.run]: name },
          annotations: { "kubectl.kubernetes.io/default-container": runnerContainer, ...smoke.annotations },
        },
        spec: {
          restartPolicy: "Never",
          automountServiceAccountToken: false,
          enableServiceLinks: false,
          serviceAccountName: smoke.serviceAccountName,
          imagePullSecrets: smoke.image && Array.isArray(agentsSecrets) ? agentsSecrets : ownSecrets,
          securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
          nodeSelector: smoke.nodeSelector,
          tolerations: smoke.tolerations,
          affinity: smoke.affinity,
          containers: [runnerFor(rollout, name, jobSpec, settings)],
          volumes: [
            { name: "smokegate-suite", configMap: { name: names.frozenSuite(owner, jobSpec.suite) } },
            { name: "smokegate-tmp", emptyDir: {} },
            ...(smoke.volumes ?? []),
          ],
        },
      },
    },
  };
}

function runnerFor({ metadata, spec }: SmokeRollout, name: string, jobSpec: JobSpec, settings: JobSettings): object {
  const { smoke } = spec;
  const service = `${names.revision(metadata.name, jobSpec.revision)}.${metadata.namespace}.svc`;
  const fixed: Record<string, string> = {
    [jobVariables.target]: `http://${service}:${spec.service.port}`,
    [jobVariables.revision]: jobSpec.revision,
    [jobVariables.run]: name,
    [jobVariables.terminationLog]: terminationLog,
    [jobVariables.logReport]: "true",
  };
  const own = (smoke.env ?? []).filter((variable) => !Object.hasOwn(fixed, String(variable.name)));
  const hasOwnRelay = own.some((variable) => variable.name === jobVariables.relayUrl);
  const relay = settings.relayUrl && !hasOwnRelay ? { [jobVariables.relayUrl]: settings.relayUrl } : {};
  const mounts = smoke.volumeMounts ?? [];
  const args = [
    ...runnerArguments(`${suiteFolder}/${suiteKey}`, jobSpec),
    ...(smoke.allowCommands ? ["--allow-commands"] : []),
  ];
  return {
    name: runnerContainer,
    image: smoke.image ?? settings.image,
    imagePullPolicy: smoke.image ? undefined : settings.pullPolicy,
    // Kubernetes would expand $(NAME) in a case's name.
    args: args.map((text) => text.replaceAll("$", () => "$$")),
    env: [...Object.entries({ ...fixed, ...relay }).map(([key, value]) => ({ name: key, value })), ...own],
    envFrom: smoke.envFrom,
    resources: smoke.resources ?? defaultResources,
    terminationMessagePath: terminationLog,
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    volumeMounts: [
      { name: "smokegate-suite", mountPath: suiteFolder, readOnly: true },
      ...(mounts.some(({ mountPath }) => mountPath === "/tmp") ? [] : [{ name: "smokegate-tmp", mountPath: "/tmp" }]),
      ...mounts,
    ],
  };
}
