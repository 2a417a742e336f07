import * as z from "zod";
import { durationPattern } from "../../base/duration.ts";
import { watchSchema } from "./watch.ts";

export const resource = {
  group: "smokegate.dev",
  version: "v1alpha1",
  apiVersion: "smokegate.dev/v1alpha1",
  kind: "SmokeRollout",
  plural: "smokerollouts",
} as const;

/** The key of a suite's ConfigMap that holds the suite. */
export const suiteKey = "smoke.yaml";

const duration = z.string().max(40).regex(new RegExp(durationPattern));
const objectName = z.string().min(1).max(253);
const port = z.int().min(1).max(65_535);
const texts = z.record(z.string(), z.string());
/** Kubernetes' own types pass through untouched, so that fields newer than this code survive. */
const opaque = z.looseObject({});

export const targetPortSchema = z.union([port, z.string().min(1).max(15)]);

export const stepSchema = z.object({
  weight: z.int().min(1).max(100).describe("The candidate's share of requests, in percent."),
  hold: duration.optional().describe("How long to stay at this step after its pass."),
  approval: z.boolean().optional().describe("Wait for `smoke rollout promote` after this step's pass."),
});

const appProtocol = z.string().min(1).max(316).optional().describe("The port's protocol, as in a Service.");

const extraPortSchema = z.object({
  name: z.string().min(1).max(63).describe("The port's name. The main port is named http."),
  port: port.describe("Its number on the Services."),
  targetPort: targetPortSchema.optional().describe("The pods' port, by number or name; by default the same as `port`."),
  protocol: z.enum(["TCP", "UDP", "SCTP"]).optional().describe("By default TCP."),
  appProtocol,
});

const serviceSchema = z.object({
  port: port.default(80).describe("The Services' port."),
  targetPort: targetPortSchema
    .optional()
    .describe("The pods' port, by number or name; by default the same as `port`. It applies to new revisions."),
  appProtocol,
  extraPorts: z.array(extraPortSchema).max(20).optional().describe("More ports, such as one for metrics."),
  labels: texts.optional().describe("Labels for all of its Services."),
  annotations: texts.optional().describe("Annotations for all of its Services."),
  sessionAffinity: z.enum(["None", "ClientIP"]).optional().describe("As in a Service."),
});

const routeSchema = z.object({
  parentRefs: z.array(opaque).min(1).max(32).describe("The gateways to attach to, as in an HTTPRoute."),
  hostnames: z.array(objectName).max(16).optional().describe("As in an HTTPRoute."),
  rules: z
    .array(opaque)
    .max(16)
    .optional()
    .describe("HTTPRoute rules without backendRefs; by default one for all paths."),
  labels: texts.optional().describe("Labels for the HTTPRoute."),
  annotations: texts.optional().describe("Annotations for the HTTPRoute."),
});

const stampName = z
  .string()
  .max(64)
  .regex(/^[A-Za-z0-9][-A-Za-z0-9_]*$/);

const affinitySchema = z.object({
  cookie: stampName.optional().describe("The cookie that keeps a browser on its revision."),
  header: stampName.optional().describe("The response header that a client sends back to stay on its revision."),
});

const trafficSchema = z.object({
  route: routeSchema.optional().describe("The HTTPRoute that the controller makes, under the rollout's name."),
  httpRoute: objectName.optional().describe("An HTTPRoute of yours to weight. With neither the rollout is blue/green."),
  affinity: affinitySchema.optional().describe("Keeps a conversation on one revision. It needs `route`."),
  propagation: duration.default("3s").describe("How long traffic may lag behind an accepted route."),
  drain: duration.optional().describe("How long pods stay after their traffic has gone: 30s, or with `affinity` 5m."),
});

const smokeSchema = z.object({
  suite: z.object({ configMap: objectName.describe("A ConfigMap whose key smoke.yaml is the suite.") }),
  excludeTags: z.array(z.string().min(1).max(200)).max(50).default([]).describe("Leave out cases with these tags."),
  retryInconclusive: z
    .int()
    .min(0)
    .max(10)
    .default(0)
    .describe("How often to try again after a rollback in which nothing failed outright."),
  diagnose: z.boolean().default(true).describe("After a rollback, run the failed cases against stable."),
  deadline: duration.default("10m").describe("How long one Job may take."),
  every: duration.optional().describe("Run the suite against stable this often. It may not be less than `deadline`."),
  image: z.string().min(1).optional().describe("The Job's image; by default the controller's own."),
  env: z.array(opaque).optional().describe("Variables for the Job, as in a container."),
  envFrom: z.array(opaque).optional().describe("Sources of variables for the Job, as in a container."),
  serviceAccountName: objectName.optional().describe("The Job's account. Its API token is never mounted."),
  resources: opaque.optional().describe("The Job's requests and limits, as in a container."),
  labels: texts.optional().describe("Labels for the Job's pod."),
  annotations: texts.optional().describe("Annotations for the Job's pod."),
  nodeSelector: texts.optional().describe("The nodes that the Job may run on, as in a pod."),
  tolerations: z.array(opaque).optional().describe("The Job's tolerations, as in a pod."),
  affinity: opaque.optional().describe("The Job's scheduling affinity, as in a pod."),
  volumes: z.array(opaque).optional().describe("Volumes for the Job, as in a pod."),
  volumeMounts: z.array(opaque).optional().describe("Where the Job mounts them, as in a container."),
  allowCommands: z.boolean().optional().describe("Let the suite run commands in the Job."),
});

/** Holds only what a CRD can say too. The rest is checked by the controller, and reported in a condition. */
export const specSchema = z.object({
  replicas: z.int().min(0).max(10_000).default(1).describe("Pods of the stable revision."),
  template: opaque.describe("A pod template, as in a Deployment."),
  liveConfigMaps: z
    .array(objectName)
    .max(100)
    .default([])
    .describe("ConfigMaps whose edits reach running pods and start no rollout."),
  service: serviceSchema.prefault({}),
  traffic: trafficSchema.prefault({}),
  smoke: smokeSchema,
  watch: watchSchema.optional().describe("Judges customers' conversations, during releases and between them."),
  steps: z
    .array(stepSchema)
    .max(20)
    .default([])
    .describe("Up to 20, with weights that never fall. A last step of 100 is implied."),
  debounce: duration
    .default("5s")
    .describe("How long the template, its ConfigMaps and the suite must be unchanged before a rollout starts."),
  progressDeadline: duration
    .default("10m")
    .describe("The longest wait for pods to be ready, a route to be accepted or a Job to start."),
  rollbackWindow: z
    .int()
    .min(0)
    .max(20)
    .default(0)
    .describe("A spec that returns to one of this many earlier stable revisions skips the steps and the suite."),
  historyLimit: z.int().min(1).max(20).default(5).describe("Attempts to keep, with their Jobs and revisions."),
});

export type RolloutSpec = z.output<typeof specSchema>;
export type Step = z.output<typeof stepSchema>;
export type ServiceSpec = z.output<typeof serviceSchema>;
export type RouteSpec = z.output<typeof routeSchema>;
export type Affinity = z.output<typeof affinitySchema>;
export type PodTemplate = RolloutSpec["template"];

export function drainOf({ traffic }: RolloutSpec): string {
  return traffic.drain ?? (traffic.affinity ? "5m" : "30s");
}

/** The steps that an attempt takes: those of the spec, ending at 100. */
export function plannedSteps(steps: readonly Step[]): Step[] {
  return steps.at(-1)?.weight === 100 ? [...steps] : [...steps, { weight: 100 }];
}
