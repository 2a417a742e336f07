interface Template {
  metadata: { labels: Record<string, string>; creationTimestamp?: unknown };
  spec: Record<string, unknown>;
}

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; values?: string[] }[];
}

const suffix = "smokegate";
const maxLabelLength = 63;

function renamed(value: string): string {
  return value === "" ? suffix : `${value.slice(0, maxLabelLength - suffix.length - 1)}-${suffix}`;
}

/** A copy whose labels under `keys` have new values. The rules that spread its pods follow them. */
export function relabel<T extends Template>(original: T, keys: readonly string[]): { template: T; changes: string[] } {
  const template = structuredClone(original);
  const old = new Map(Object.entries(template.metadata.labels).filter(([key]) => keys.includes(key)));
  const follow = (key: string, value: string): string => (old.get(key) === value ? renamed(value) : value);
  const followAll = (labels: Record<string, string>): void => {
    for (const [key, value] of Object.entries(labels)) labels[key] = follow(key, value);
  };
  followAll(template.metadata.labels);
  delete template.metadata.creationTimestamp;

  const { affinity, topologySpreadConstraints } = template.spec as {
    affinity?: { podAntiAffinity?: unknown };
    topologySpreadConstraints?: unknown;
  };
  for (const selector of selectorsIn([affinity?.podAntiAffinity, topologySpreadConstraints])) {
    // One that also names another app's label is about that app's pods.
    if (Object.entries(selector.matchLabels ?? {}).some(([key, value]) => original.metadata.labels[key] !== value))
      continue;
    followAll(selector.matchLabels ?? {});
    for (const term of selector.matchExpressions ?? []) term.values &&= term.values.map((one) => follow(term.key, one));
  }
  return { template, changes: [...old].map(([key, value]) => `${key}=${renamed(value)}`) };
}

function selectorsIn(value: unknown): Selector[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    key === "labelSelector" && inner ? [inner] : selectorsIn(inner),
  );
}
