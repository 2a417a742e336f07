import * as z from "zod";
import { durationPattern } from "../../base/duration.ts";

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

const trafficSchema = z.object({
  httpRoute: objectName.optional().describe("The HTTPRoute to weight. Without one the rollout is blue/green."),
  propagation: duration.default("3s").describe("How long traffic may lag behind an accepted route."),
  drain: duration.default("30s").describe("How long pods stay after their traffic has gone."),
});

const smokeSchema = z.object({
  suite: z.object({ configMap: objectName.describe("A ConfigMap whose key smoke.yaml is the suite.") }),
  excludeTags: z.array(z.string().min(1).max(200)).max(50).default([]).describe("Leave out cases with these tags."),
  retryInconclusive: z.int().min(0).max(10).default(0).describe("Times to start again when nothing failed."),
  diagnose: z.boolean().default(true).describe("After a rollback, run the failed cases against stable."),
  deadline: duration.default("10m").describe("How long one Job may take."),
  image: z.string().min(1).optional().describe("The Job's image; by default the controller's own."),
  env: z.array(opaque).optional().describe("Variables for the Job, as in a container."),
  envFrom: z.array(opaque).optional().describe("Sources of variables for the Job, as in a container."),
  serviceAccountName: objectName.optional().describe("The Job's account. Its API token is never mounted."),
  resources: opaque.optional().describe("The Job's requests and limits, as in a container."),
  labels: texts.optional().describe("Labels for the Job's pod."),
  annotations: texts.optional().describe("Annotations for the Job's pod."),
});

/** Holds only what a CRD can say too. The rest is checked by the controller, and reported in a condition. */
export const specSchema = z.object({
  replicas: z.int().min(0).max(10_000).default(1).describe("Pods of the stable revision."),
  template: opaque.describe("A pod template, as in a Deployment."),
  liveConfigMaps: z.array(objectName).max(100).default([]).describe("ConfigMaps that are environment, not version."),
  service: z
    .object({
      port: port.default(80).describe("The Services' port."),
      targetPort: targetPortSchema
        .optional()
        .describe("The pods' port, by number or name; by default the same as `port`. It applies to new revisions."),
    })
    .prefault({}),
  traffic: trafficSchema.prefault({}),
  smoke: smokeSchema,
  steps: z.array(stepSchema).max(20).default([]).describe("A last step of 100 is implied."),
  debounce: duration.default("5s").describe("How long the inputs must be still before a rollout starts."),
  progressDeadline: duration.default("10m").describe("For pods to become ready, and a route to be accepted."),
  historyLimit: z.int().min(1).max(20).default(5).describe("Attempts to keep, with their Jobs and revisions."),
});

export type RolloutSpec = z.output<typeof specSchema>;
export type RolloutSpecInput = z.input<typeof specSchema>;
export type Step = z.output<typeof stepSchema>;
export type PodTemplate = RolloutSpec["template"];

/** The steps that an attempt takes: those of the spec, ending at 100. */
export function plannedSteps(steps: readonly Step[]): Step[] {
  return steps.at(-1)?.weight === 100 ? [...steps] : [...steps, { weight: 100 }];
}
