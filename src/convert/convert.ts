import * as z from "zod";
import { maxNameLength, namePattern, names } from "../api/resource/names.ts";
import { resource } from "../api/resource/spec.ts";
import { UsageError } from "../base/errors.ts";
import { relabel } from "./relabel.ts";

export interface ConvertOptions {
  deployment?: string;
  name?: string;
  namespace?: string;
  suite?: string;
  route?: string;
  blueGreen?: boolean;
}

const texts = z.record(z.string(), z.string());
const metadata = z.object({ name: z.string(), namespace: z.string().optional() });
const container = z.looseObject({ ports: z.array(z.looseObject({ containerPort: z.int() })).nullish() });

const deploymentSchema = z.object({
  metadata,
  spec: z.object({
    replicas: z.int().nullish(),
    progressDeadlineSeconds: z.int().nullish(),
    selector: z.object({
      matchLabels: texts.nullish(),
      matchExpressions: z.array(z.object({ key: z.string() })).nullish(),
    }),
    template: z.looseObject({
      metadata: z.looseObject({ labels: texts }),
      spec: z.looseObject({ containers: z.array(container).min(1) }),
    }),
  }),
});

const serviceSchema = z.object({
  kind: z.literal("Service"),
  metadata,
  spec: z.object({
    selector: texts.default({}),
    ports: z.array(z.object({ port: z.int(), targetPort: z.union([z.int(), z.string()]).optional() })).default([]),
  }),
});

const routeSchema = z.object({ kind: z.literal("HTTPRoute"), metadata });
const anyDeployment = z.looseObject({ kind: z.literal("Deployment"), metadata });

type Deployment = z.output<typeof deploymentSchema>;

/** The objects as they were written, since parsing would reorder a template's keys. */
function deploymentIn(objects: readonly unknown[], wanted?: string): Deployment {
  const all = objects.filter((object): object is Deployment => anyDeployment.safeParse(object).success);
  const [found, second] = all.filter(({ metadata: { name } }) => (wanted ?? name) === name);
  if (all.length === 0) throw new UsageError("the manifest holds no Deployment");
  if (!found || second) {
    throw new UsageError(`choose one with --deployment: ${all.map(({ metadata: { name } }) => name).join(", ")}`);
  }
  const issue = deploymentSchema.safeParse(found).error?.issues[0];
  if (issue) throw new UsageError(`Deployment ${found.metadata.name}: ${issue.path.join(".")}: ${issue.message}`);
  return found;
}

/** A SmokeRollout that can run beside the Deployment, and what its author still has to see to. */
export function convert(objects: readonly unknown[], options: ConvertOptions): { rollout: object; notes: string[] } {
  const { metadata, spec } = deploymentIn(objects, options.deployment);
  const { name = metadata.name, namespace = metadata.namespace, suite = `${name}-cases`, blueGreen } = options;
  if (name.length > maxNameLength || !new RegExp(namePattern).test(name)) {
    const rule = `at most ${maxNameLength} small letters, digits and dashes, with a letter first`;
    throw new UsageError(`"${name}" cannot name a SmokeRollout (${rule}); pass --name`);
  }
  const services = objects.flatMap((object) => serviceSchema.safeParse(object).data ?? []);
  const owned = blueGreen ? [name] : [names.stableService(name), names.canaryService(name)];
  const taken = services.find((service) => owned.includes(service.metadata.name));
  if (taken)
    throw new UsageError(`the rollout needs the Service name ${taken.metadata.name}, which is taken; pass --name`);

  const serving = services.filter(({ spec: { selector } }) => {
    const pairs = Object.entries(selector);
    return pairs.length > 0 && pairs.every(([key, value]) => spec.template.metadata.labels[key] === value);
  });
  const { template, changes } = relabel(spec.template, [
    ...Object.keys(spec.selector.matchLabels ?? {}),
    ...(spec.selector.matchExpressions ?? []).map(({ key }) => key),
    ...serving.flatMap((service) => Object.keys(service.spec.selector)),
  ]);
  const ports = serving[0]?.spec.ports ?? [];
  const containerPort = template.spec.containers.flatMap((one) => one.ports ?? [])[0]?.containerPort;
  const service = ports[0] ?? { port: 80, targetPort: containerPort };
  const routes = objects.flatMap((object) => routeSchema.safeParse(object).data ?? []);
  const httpRoute = options.route ?? (routes.length === 1 ? routes[0]?.metadata.name : metadata.name);

  const rollout = {
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    metadata: { name, namespace },
    spec: {
      replicas: spec.replicas ?? undefined,
      service,
      traffic: blueGreen ? undefined : { httpRoute },
      smoke: { suite: { configMap: suite } },
      steps: blueGreen ? undefined : [{ weight: 5 }, { weight: 25 }, { weight: 100 }],
      progressDeadline: spec.progressDeadlineSeconds ? `${spec.progressDeadlineSeconds}s` : undefined,
      template,
    },
  };
  const notes = [
    `The pods' labels changed, so that no Service of yours selects them: ${changes.join(", ") || "none"}. ` +
      "Extend any NetworkPolicy, PodDisruptionBudget or PodMonitor that selects the old ones.",
    spec.replicas == null &&
      "The Deployment sets no replicas, and the default is 1: scale the rollout before it takes traffic.",
    !ports[0] &&
      `No Service of this Deployment is in the manifest: check spec.service (port 80 to ${containerPort ?? 80}).`,
    ports.length > 1 && `A rollout's Services have one port, and this one took the first of ${ports.length}.`,
    `Create the suite with \`smoke pack --name ${suite}\`, apply both, and wait for \`smoke rollout status ${name} --watch\`.`,
    blueGreen
      ? `Then send your traffic to the Service ${name}, which must not exist yet.`
      : `Then, in the HTTPRoute ${httpRoute}, replace the old backend with ${owned[0]} (weight 100) and ${owned[1]} (weight 0).`,
    "Delete the Deployment once its requests have ended.",
  ];
  return { rollout, notes: notes.filter((note) => note !== false) };
}
