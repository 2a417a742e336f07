import { labels, mainPortName, maxNameLength, namePattern, names } from "../api/resource/names.ts";
import { missingConfigMaps } from "../api/resource/revision.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import type { PodTemplate, RolloutSpec } from "../api/resource/spec.ts";
import { parseDuration } from "../base/duration.ts";
import type { Observed } from "./observed.ts";
import { routeName, wantedRoute } from "./router.ts";
import { millis } from "./time.ts";

/** Stable, the candidate, and one that drains. */
export const maxPinned = 3;
const maxRouteRules = 16;

interface Port {
  name?: string;
  port: number;
  protocol?: string;
}

/** Why no attempt may begin. The message starts with the field at fault. */
export interface Problem {
  reason: "InvalidSpec" | "AffinityRefused" | "ConfigMapMissing" | "NameTaken" | "SelectedByOtherService";
  message: string;
}

export function problemWith(observed: Observed, desired: string | undefined): Problem | undefined {
  const { metadata, spec } = observed.rollout;
  const invalid =
    observed.unreadable ??
    badName(metadata.name) ??
    badDuration(spec) ??
    badTraffic(spec) ??
    badSteps(spec) ??
    badMetrics(spec) ??
    badExtraPorts(spec) ??
    badTemplate(spec.template) ??
    badPortName(spec);
  if (invalid) return { reason: "InvalidSpec", message: invalid };
  const refusal = observed.route?.own?.affinityRefusal;
  if (refusal) {
    const why = `the gateway cannot do it (${refusal}), so the route works without it; remove it to release again`;
    return { reason: "AffinityRefused", message: `spec.traffic.affinity: ${why}` };
  }

  const [missing] = missingConfigMaps(spec, observed.configMaps);
  if (desired === undefined) {
    return { reason: "ConfigMapMissing", message: `spec.template: the ConfigMap ${missing} does not exist` };
  }
  const needed = [
    ...frontServices(metadata.name, wantedRoute(observed.rollout)),
    names.revision(metadata.name, desired),
  ];
  const taken = observed.foreignServices?.find(({ name }) => needed.includes(name));
  if (taken) {
    return { reason: "NameTaken", message: `metadata.name: the Service ${taken.name} belongs to something else` };
  }
  if (spec.traffic.route && routeName(observed.rollout) === metadata.name && observed.route && !observed.route.own) {
    const mend = `delete it, or hand it over with the label ${labels.owner}=${metadata.name}`;
    return {
      reason: "NameTaken",
      message: `spec.traffic.route: the HTTPRoute ${metadata.name} belongs to something else; ${mend}`,
    };
  }
  const exposure = exposureOf(observed, podLabels(metadata.name, desired, spec.template)) ?? jobExposure(observed);
  return exposure ? { reason: "SelectedByOtherService", message: exposure } : undefined;
}

/** The Services that customers come through. */
function frontServices(rollout: string, route: string | undefined): string[] {
  return route === undefined ? [rollout] : [names.stableService(rollout), names.canaryService(rollout)];
}

export function podLabels(rollout: string, revision: string, template: PodTemplate): Record<string, string> {
  const own = (template.metadata as { labels?: Record<string, string> } | undefined)?.labels;
  return { ...own, [labels.owner]: rollout, [labels.rollout]: rollout, [labels.revision]: revision };
}

/** With the labels of the agent's pods, a Job's pod would be sent customers. */
export function jobLabels({ metadata, spec }: SmokeRollout): Record<string, string> {
  const own = Object.entries(spec.smoke.labels ?? {}).filter(([key]) => !key.startsWith("smokegate.dev/"));
  return { ...Object.fromEntries(own), [labels.owner]: metadata.name };
}

export function jobExposure(observed: Observed): string | undefined {
  const service = selectorOf(observed, jobLabels(observed.rollout));
  return service && `spec.smoke.labels: the Service ${service} selects the Job's pod, and would send it customers`;
}

/** Says which other Service would send customers to pods with these labels. */
export function exposureOf(observed: Observed, pod: Record<string, string>): string | undefined {
  const service = selectorOf(observed, pod);
  return (
    service &&
    `spec.template.metadata.labels: the Service ${service} selects these pods, and would send them customers untested`
  );
}

function selectorOf(observed: Observed, pod: Record<string, string>): string | undefined {
  return observed.foreignServices?.find(({ selector = {} }) => {
    const terms = Object.entries(selector);
    return terms.length > 0 && terms.every(([key, value]) => pod[key] === value);
  })?.name;
}

function badName(name: string): string | undefined {
  if (name.length <= maxNameLength && new RegExp(namePattern).test(name)) return undefined;
  return `metadata.name: must start with a letter and hold at most ${maxNameLength} lower-case letters, digits and dashes`;
}

function badDuration(spec: RolloutSpec): string | undefined {
  const durations = [
    ["traffic.propagation", spec.traffic.propagation],
    ["traffic.drain", spec.traffic.drain],
    ["smoke.deadline", spec.smoke.deadline],
    ["smoke.every", spec.smoke.every],
    ["debounce", spec.debounce],
    ["progressDeadline", spec.progressDeadline],
    ...spec.steps.map(({ hold }, index) => [`steps[${index}].hold`, hold]),
    ["watch.maxWait", spec.watch?.maxWait],
    ["watch.bake", spec.watch?.bake],
    ...(spec.watch?.metrics ?? []).map(({ interval }, index) => [`watch.metrics[${index}].interval`, interval]),
  ];
  for (const [field, text] of durations) {
    const ms = text === undefined ? 0 : parseDuration(text);
    if (ms === undefined) return `spec.${field}: must be a duration of at most 24 days, such as 90s`;
    if (ms < 1000 && /(deadline|interval)$/i.test(field ?? "")) return `spec.${field}: must be at least 1s`;
    if (field === "watch.bake" && ms > 0 && ms < 1000) return `spec.${field}: must be 0s, or at least 1s`;
  }
  const { every, deadline } = spec.smoke;
  return every !== undefined && millis(every) < millis(deadline)
    ? `spec.smoke.every: ${every} is shorter than a run may take, which is spec.smoke.deadline (${deadline}); raise one or lower the other`
    : undefined;
}

function badMetrics({ watch }: RolloutSpec): string | undefined {
  const metrics = watch?.metrics ?? [];
  for (const [index, { name, min, max, prometheus }] of metrics.entries()) {
    const field = `spec.watch.metrics[${index}]`;
    const { tokenSecret, basicAuthSecret, headers = [] } = prometheus;
    if (tokenSecret && basicAuthSecret) return `${field}.prometheus: give tokenSecret or basicAuthSecret, not both`;
    const odd = headers.findIndex(({ value, valueSecret }) => (value === undefined) === (valueSecret === undefined));
    if (odd >= 0) return `${field}.prometheus.headers[${odd}]: give either value or valueSecret`;
    if (min === undefined && max === undefined) return `${field}: give max, min or both`;
    if ((min ?? -Infinity) > (max ?? Infinity)) return `${field}: min is above max, so no value could pass`;
    if (metrics.findIndex((other) => other.name === name) < index) return `${field}.name: ${name} is used twice`;
  }
  return undefined;
}

function badTraffic({ traffic: { route, httpRoute, affinity } }: RolloutSpec): string | undefined {
  if (route && httpRoute) return "spec.traffic: give route or httpRoute, not both";
  const rules = route?.rules ?? [];
  const withBackends = rules.findIndex((rule) => rule.backendRefs !== undefined);
  if (withBackends >= 0) return `spec.traffic.route.rules[${withBackends}].backendRefs: the controller fills these in`;
  if (!affinity) return undefined;
  if (!route) return "spec.traffic.affinity: needs spec.traffic.route";
  if (!affinity.cookie === !affinity.header) return "spec.traffic.affinity: give either cookie or header";
  const most = maxRouteRules / (1 + maxPinned);
  return rules.length > most
    ? `spec.traffic.route.rules: at most ${most} with affinity, which repeats each for every revision; a rule may have several matches`
    : undefined;
}

function badExtraPorts({ service }: RolloutSpec): string | undefined {
  const ports = [{ name: mainPortName, port: service.port }, ...(service.extraPorts ?? [])];
  const index = ports.findIndex((port, at) => ports.slice(0, at).some((earlier) => portsClash(port, earlier)));
  return index < 0
    ? undefined
    : `spec.service.extraPorts[${index - 1}]: its name or number is taken; the main port is named ${mainPortName}`;
}

export function portsClash(a: Port, b: Port): boolean {
  return a.name === b.name || (a.port === b.port && (a.protocol ?? "TCP") === (b.protocol ?? "TCP"));
}

function badSteps({ steps, traffic }: RolloutSpec): string | undefined {
  for (const [index, { weight }] of steps.entries()) {
    const field = `spec.steps[${index}].weight`;
    if (weight < 100 && !traffic.httpRoute && !traffic.route)
      return `${field}: a weight below 100 needs spec.traffic.httpRoute or spec.traffic.route`;
    if (weight < (steps[index - 1]?.weight ?? 0)) return `${field}: must not be below the step before it`;
  }
  return undefined;
}

function badTemplate(template: PodTemplate): string | undefined {
  const containers = (template.spec as { containers?: unknown } | undefined)?.containers;
  return Array.isArray(containers) && containers.length > 0
    ? undefined
    : "spec.template.spec.containers: at least one container is required";
}

function badPortName({ service: { targetPort }, template }: RolloutSpec): string | undefined {
  if (typeof targetPort !== "string") return undefined;
  const pod = template.spec as { containers: unknown; initContainers?: unknown };
  const containers = [pod.containers, pod.initContainers].flat() as ({ ports?: unknown } | null | undefined)[];
  const ports = containers.flatMap((container) => container?.ports) as ({ name?: unknown } | null | undefined)[];
  return ports.some((port) => port?.name === targetPort)
    ? undefined
    : `spec.service.targetPort: no container of the template has a port named ${targetPort}; declare it, or give its number`;
}
