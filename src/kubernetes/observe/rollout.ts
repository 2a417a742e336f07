import { type RolloutSpec, specSchema } from "../../api/resource/spec.ts";
import { statusSchema } from "../../api/resource/status.ts";
import type { Observed } from "../../rollout/observed.ts";
import type { RawRollout } from "../objects.ts";

export type Parsed = Pick<Observed, "rollout" | "unreadable">;

const parsed = new WeakMap<RawRollout, Parsed>();
const blank = specSchema.parse({ template: {}, smoke: { suite: { configMap: "none" } } });

/** A status that cannot be read is an error: taking it for empty would forget which revision is stable. */
export function parseRollout(raw: RawRollout): Parsed {
  const known = parsed.get(raw);
  if (known) return known;
  const { name, namespace, uid, resourceVersion, generation = 0, annotations } = raw.metadata;
  const metadata = { name, namespace, uid, resourceVersion, generation, annotations };
  const status = statusSchema.parse(raw.status ?? {});
  const spec = specSchema.safeParse(raw.spec);
  const issue = spec.error?.issues[0];
  const unreadable = issue && `${["spec", ...issue.path].join(".")}: ${issue.message}`;
  const result = { rollout: { metadata, status, spec: spec.data ?? salvage(raw.spec ?? {}) }, unreadable };
  parsed.set(raw, result);
  return result;
}

/** The fields that are sound, so that stable keeps its size and a rollback still works. */
function salvage(raw: Record<string, unknown>): RolloutSpec {
  const sound = Object.entries(specSchema.shape).flatMap(([key, schema]) => {
    const field = schema.safeParse(raw[key]);
    return field.success ? [[key, field.data]] : [];
  });
  return { ...blank, ...Object.fromEntries(sound) };
}
