import { type ConfigMaps, configMapNamed, digest, versionedConfigMaps } from "../api/resource/revision.ts";
import type { Attempt } from "../api/resource/status.ts";
import { clip } from "../base/text.ts";
import type { Fingerprint } from "./actions.ts";
import { type Context, revisionNamed } from "./context.ts";
import { partsOf } from "./status/diff.ts";

const maxChanges = 20;
/** A fingerprint has to fit in an annotation. */
const maxParts = 500;

/** The ConfigMaps that are part of the revision which the spec asks for. */
export function versionedContents({ spec, observed }: Context): ConfigMaps {
  const found = versionedConfigMaps(spec).map((name) => [name, configMapNamed(observed.configMaps, name)]);
  return Object.fromEntries(found.filter(([, data]) => data));
}

export function fingerprintOf(context: Context, revision: string): Fingerprint | undefined {
  if (revision !== context.desired) return revisionNamed(context, revision)?.fingerprint;
  try {
    const parts = [...partsOf({ template: context.spec.template, configMaps: versionedContents(context) }, true)];
    if (parts.length > maxParts) return undefined;
    return Object.fromEntries(parts.map(([subject, { text }]) => [subject, isImage(subject) ? text : digest(text)]));
  } catch {
    // A malformed template is the API server's to refuse.
    return undefined;
  }
}

/** Its images, and what differs from stable, as far as these are known. */
export function describeRevision(context: Context, revision: string): Pick<Attempt, "images" | "changes"> {
  const [before, after] = [context.status.stableRevision, revision].map((each) => fingerprintOf(context, each));
  if (!after) return {};
  const images = Object.entries(after).flatMap(([subject, text]) => (isImage(subject) ? text : []));
  if (!before) return { images };
  const changes = Object.keys({ ...after, ...before })
    .filter((subject) => before[subject] !== after[subject])
    .map((subject) =>
      isImage(subject) ? `${subject}: ${before[subject] ?? "none"} -> ${after[subject] ?? "none"}` : subject,
    )
    .map((line) => clip(line, 400));
  const more = changes.length - maxChanges;
  return { images, changes: more > 0 ? [...changes.slice(0, maxChanges), `and ${more} more`] : changes };
}

function isImage(subject: string): boolean {
  return subject.startsWith("image of ");
}
