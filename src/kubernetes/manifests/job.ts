import { jobVariables } from "../../api/job.ts";
import { labels, names, runnerContainer } from "../../api/resource/names.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { suiteKey } from "../../api/resource/spec.ts";
import { secretsOf } from "../../api/watch-job.ts";
import { maxDurationMs, parseDuration } from "../../base/duration.ts";
import { runnerArguments, watchArguments } from "../../controller/jobs.ts";
import type { JobSpec, WatchSpec } from "../../rollout/actions.ts";
import { jobLabels } from "../../rollout/validate.ts";
import { type Manifest, ownAnnotations, ownedMetadata } from "./owned.ts";

/** What the controller's installation says about every Job. */
export interface JobSettings {
  image: string;
  pullPolicy?: string;
  pullSecrets: string[];
  relayUrl?: string;
}

const suiteFolder = "/etc/smokegate";
const suitePath = `${suiteFolder}/${suiteKey}`;
const terminationLog = "/dev/termination-log";
/** All four, since a namespace's quota refuses a pod that leaves out one that it counts. */
const defaultResources = { requests: { cpu: "100m", memory: "128Mi" }, limits: { cpu: "1", memory: "1Gi" } };

/** What tells a run's pod from a watch's. */
interface PodParts {
  labels: Record<string, string>;
  suite: string;
  args: string[];
  /** Variables that `spec.smoke.env` cannot change. */
  fixed: Record<string, string>;
  secrets?: object[];
}

export function jobFor(rollout: SmokeRollout, name: string, jobSpec: JobSpec, settings: JobSettings): Manifest {
  const { metadata, spec } = rollout;
  const annotations = { [ownAnnotations.jobSpec]: JSON.stringify(jobSpec), [ownAnnotations.started]: "false" };
  const service = `${names.revision(metadata.name, jobSpec.trial ?? jobSpec.revision)}.${metadata.namespace}.svc`;
  const pod: PodParts = {
    labels: { [labels.run]: name },
    suite: jobSpec.suite,
    args: [...runnerArguments(suitePath, jobSpec), ...(spec.smoke.allowCommands ? ["--allow-commands"] : [])],
    fixed: {
      [jobVariables.target]: `http://${service}:${spec.service.port}`,
      [jobVariables.revision]: jobSpec.revision,
      [jobVariables.run]: name,
      [jobVariables.terminationLog]: terminationLog,
      [jobVariables.logReport]: "true",
    },
  };
  return {
    metadata: ownedMetadata(rollout, name, { [labels.revision]: jobSpec.revision }, annotations),
    spec: {
      suspend: true,
      backoffLimit: 0,
      podReplacementPolicy: "Failed",
      // The Job then still tells of an eviction after its pod has gone.
      podFailurePolicy: {
        rules: [{ action: "FailJob", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] }],
      },
      activeDeadlineSeconds: Math.max(1, Math.ceil((parseDuration(spec.smoke.deadline) ?? maxDurationMs) / 1000)),
      template: podFor(rollout, pod, settings),
    },
  };
}

/** The kubelet reads the metrics' secrets, so the controller needs no access to Secrets. One that is missing stops only its query. */
export function watchJobFor(
  rollout: SmokeRollout,
  name: string,
  watchSpec: WatchSpec,
  settings: JobSettings,
): Manifest {
  const pod: PodParts = {
    labels: { [labels.watch]: name },
    suite: watchSpec.suite,
    args: [...watchArguments(suitePath, watchSpec), ...(rollout.spec.smoke.allowCommands ? ["--allow-commands"] : [])],
    fixed: { [jobVariables.revision]: watchSpec.candidate ?? watchSpec.stable },
    secrets: watchSpec.metrics
      .flatMap((metric, index) => [...secretsOf(metric, index).values()])
      .map(({ variable, ...from }) => ({ name: variable, valueFrom: { secretKeyRef: { ...from, optional: true } } })),
  };
  return {
    metadata: ownedMetadata(rollout, name, pod.labels, { [ownAnnotations.fingerprint]: watchSpec.fingerprint }),
    spec: { backoffLimit: 0, podReplacementPolicy: "Failed", template: podFor(rollout, pod, settings) },
  };
}

function podFor(rollout: SmokeRollout, pod: PodParts, settings: JobSettings): object {
  const { smoke, template } = rollout.spec;
  const owner = rollout.metadata.name;
  const agentsSecrets = (template.spec as { imagePullSecrets?: unknown } | undefined)?.imagePullSecrets;
  const ownSecrets = settings.pullSecrets.map((secret) => ({ name: secret }));
  return {
    metadata: {
      labels: { ...jobLabels(rollout), ...pod.labels },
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
      containers: [containerFor(rollout, pod, settings)],
      volumes: [
        { name: "smokegate-suite", configMap: { name: names.frozenSuite(owner, pod.suite) } },
        { name: "smokegate-tmp", emptyDir: {} },
        ...(smoke.volumes ?? []),
      ],
    },
  };
}

function containerFor(
  { spec: { smoke } }: SmokeRollout,
  { args, fixed, secrets = [] }: PodParts,
  settings: JobSettings,
): object {
  const own = (smoke.env ?? []).filter((variable) => !Object.hasOwn(fixed, String(variable.name)));
  const hasOwnRelay = own.some((variable) => variable.name === jobVariables.relayUrl);
  const relay = settings.relayUrl && !hasOwnRelay ? { [jobVariables.relayUrl]: settings.relayUrl } : {};
  const mounts = smoke.volumeMounts ?? [];
  return {
    name: runnerContainer,
    image: smoke.image ?? settings.image,
    imagePullPolicy: smoke.image ? undefined : settings.pullPolicy,
    // Kubernetes would expand $(NAME) in a case's name.
    args: args.map((text) => text.replaceAll("$", () => "$$")),
    env: [...Object.entries({ ...fixed, ...relay }).map(([key, value]) => ({ name: key, value })), ...secrets, ...own],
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
