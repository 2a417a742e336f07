import * as z from "zod";
import { maxNameLength, namePattern, names } from "../api/resource/names.ts";
import { type RouteSpec, resource } from "../api/resource/spec.ts";
import { UsageError } from "../base/errors.ts";
import { relabel } from "./relabel.ts";
import { type Route, routeSchema, routeSpecFrom, type Service, serviceSchema, serviceSpecFrom } from "./traffic.ts";

export interface ConvertOptions {
  deployment?: string;
  name?: string;
  namespace?: string;
  suite?: string;
  route?: string;
  /** Has the controller make a route like the one in the manifest. */
  ownRoute?: boolean;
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

function ownRoute(rollout: string, wanted: string, routes: readonly Route[], serving: readonly Service[]): RouteSpec {
  const model = routes.find(({ metadata }) => metadata.name === wanted);
  if (!model || serving.length === 0) {
    throw new UsageError(
      `--own-route needs the Deployment's Service and the HTTPRoute ${wanted} in the manifest; --route names another`,
    );
  }
  if (routes.some(({ metadata }) => metadata.name === rollout)) {
    throw new UsageError(`the rollout needs the HTTPRoute name ${rollout}, which is taken; pass --name`);
  }
  return routeSpecFrom(
    model,
    serving.map(({ metadata }) => metadata.name),
  );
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
  const containerPort = template.spec.containers.flatMap((one) => one.ports ?? [])[0]?.containerPort;
  const routes = objects.flatMap((object) => routeSchema.safeParse(object).data ?? []);
  const httpRoute = options.route ?? (routes.length === 1 ? routes[0]?.metadata.name : undefined) ?? metadata.name;
  const route = options.ownRoute ? ownRoute(name, httpRoute, routes, serving) : undefined;
  const [front] = serving;
  const service = front && serviceSpecFrom(front, routes);

  const rollout = {
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    metadata: { name, namespace },
    spec: {
      replicas: spec.replicas ?? undefined,
      service: service ?? { port: 80, targetPort: containerPort },
      traffic: blueGreen ? undefined : route ? { route } : { httpRoute },
      smoke: { suite: { configMap: suite }, every: "30m" },
      steps: blueGreen ? undefined : [{ weight: 5 }, { weight: 25 }, { weight: 100 }],
      watch: { minConversations: 10 },
      rollbackWindow: 1,
      progressDeadline: spec.progressDeadlineSeconds ? `${spec.progressDeadlineSeconds}s` : undefined,
      template,
    },
  };
  const notes = [
    `The pods' labels changed, so that no Service of yours selects them: ${changes.join(", ") || "none"}. ` +
      "Extend any NetworkPolicy, PodDisruptionBudget or PodMonitor that selects the old ones.",
    spec.replicas == null &&
      "The Deployment sets no replicas, and the default is 1: scale the rollout before it takes traffic.",
    !service &&
      `No Service of this Deployment is in the manifest: check spec.service (port 80 to ${containerPort ?? 80}).`,
    ["LoadBalancer", "NodePort"].includes(front?.spec.type ?? "") &&
      `The Service ${front?.metadata.name} is a ${front?.spec.type}, and a rollout's Services are reached only from inside the cluster.`,
    !blueGreen &&
      service?.sessionAffinity !== undefined &&
      "A gateway does not go by a Service's sessionAffinity: spec.traffic.affinity keeps a conversation on one revision.",
    "spec.watch judges customers' conversations, so the agent must export its spans to Smokegate's relay. Without them, or without customers, a step pauses for `smoke rollout promote`.",
    "spec.smoke.every runs the suite against stable every 30m, which costs tokens. Remove it to test only releases.",
    "If the suite reads environment variables, give them to its Jobs in spec.smoke.env or spec.smoke.envFrom.",
    `Create the suite with \`smoke pack --name ${suite}\`, apply both, and wait for \`smoke rollout status ${name} --watch\`.`,
    blueGreen
      ? `Then send your traffic to the Service ${name}, which must not exist yet.`
      : route
        ? `Then take the old backend's rules out of the HTTPRoute ${httpRoute}, or delete it. Until then the gateway may use either route.`
        : `Then, in the HTTPRoute ${httpRoute}, replace the old backend with ${owned[0]} (weight 100) and ${owned[1]} (weight 0).`,
    !blueGreen &&
      !route &&
      "If Helm, Argo CD or Flux applies that route, it will fight the controller over the weights. Put the route in the manifest and pass --own-route, and the controller makes its own from spec.traffic.route.",
    "Delete the Deployment last, once the traffic has left it and its requests have ended. A gateway lags behind a change of route.",
  ];
  return { rollout, notes: notes.filter((note) => note !== false) };
}
