import type { V1Container } from "@kubernetes/client-node";
import { structuredPatch } from "diff";
import { stringify } from "yaml";
import { type ConfigMaps, digest } from "../../api/resource/revision.ts";
import { holdsSecret } from "../../redact/secrets.ts";
import { plain } from "../../reports/plain.ts";
import type { Colors } from "../../reports/pretty.ts";

/** What a revision is made of, under the names that its author gave. */
export interface RevisionContents {
  template: { spec?: { containers?: V1Container[]; initContainers?: V1Container[] } };
  configMaps: ConfigMaps;
  /** The API server has filled in the template's defaults. */
  defaulted?: boolean;
}

export interface Difference {
  /** Such as `image of agent` or `ConfigMap prompt: system.txt`. */
  subject: string;
  /** As in a unified diff. */
  lines: string[];
}

export interface RevisionDiff {
  from: string;
  to: string;
  differences: Difference[];
}

interface Part {
  text: string;
  secret?: boolean;
}

/** Two texts that are further apart than this many lines are shown whole. */
const maxEditLength = 2000;

export function differencesBetween(from: RevisionContents, to: RevisionContents): Difference[] {
  // Beside a template that lacks them, every default would pass for a change.
  const withRest = from.defaulted === to.defaulted;
  const [before, after] = [partsOf(from, withRest), partsOf(to, withRest)];
  return [...new Set([...after.keys(), ...before.keys()])].flatMap((subject) => {
    const [a, b] = [before.get(subject), after.get(subject)];
    if (a?.text === b?.text) return [];
    const shown = (part?: Part): string | undefined => part && (a?.secret || b?.secret ? "(a secret)" : part.text);
    return { subject, lines: linesBetween(shown(a), shown(b)) };
  });
}

export function renderDiff({ from, to, differences }: RevisionDiff, colors: Colors): string {
  const paints: Record<string, (line: string) => string> = { "+": colors.green, "-": colors.red, "@": colors.cyan };
  const body = differences.flatMap(({ subject, lines }) => [
    "",
    colors.bold(plain(subject)),
    ...lines.map((line) => (paints[line.charAt(0)] ?? String)(plain(line.replaceAll("\t", "    ")))),
  ]);
  const same = from === to ? "No difference." : "No difference in images, variables or ConfigMaps.";
  return [plain(`--- ${from}`), plain(`+++ ${to}`), ...(body.length > 0 ? body : [same]), ""].join("\n");
}

export function partsOf({ template, configMaps }: RevisionContents, withRest: boolean): Map<string, Part> {
  const parts = new Map<string, Part>();
  const rest = structuredClone(template);
  const containers = [...(rest.spec?.initContainers ?? []), ...(rest.spec?.containers ?? [])];
  for (const container of containers) {
    parts.set(`image of ${container.name}`, { text: container.image ?? "" });
    for (const { name, value = "", valueFrom } of container.env ?? []) {
      // The API server adds a field's apiVersion.
      const source = JSON.stringify(valueFrom, (key, field) => (key === "apiVersion" ? undefined : field));
      const part = source
        ? { text: `from ${source}` }
        : { text: String(value), secret: holdsSecret(name, String(value)) };
      parts.set(`variable ${name} of ${container.name}`, part);
    }
    Object.assign(container, { image: undefined, env: undefined });
  }
  for (const [name, contents] of Object.entries(configMaps)) {
    for (const [key, text] of Object.entries(contents?.data ?? {})) {
      // A prompt is not hidden whole for one link in it.
      parts.set(`ConfigMap ${name}: ${key}`, { text, secret: !text.trim().includes("\n") && holdsSecret(key, text) });
    }
    for (const [key, encoded] of Object.entries(contents?.binaryData ?? {})) {
      parts.set(`ConfigMap ${name}: ${key}`, { text: `(binary, with the hash ${digest(encoded)})` });
    }
  }
  if (withRest) parts.set("the rest of the pod template", { text: stringify(rest, { sortMapEntries: true }) });
  return parts;
}

function linesBetween(a: string | undefined, b: string | undefined): string[] {
  const isLong = a !== undefined && b !== undefined && (a + b).includes("\n");
  const hunks = isLong ? structuredPatch("", "", a, b, "", "", { context: 3, maxEditLength })?.hunks : undefined;
  if (hunks) return hunks.flatMap(({ newStart, lines }) => [`@@ line ${newStart} @@`, ...lines]);
  const marked = (mark: string, text?: string): string[] =>
    text === undefined
      ? []
      : text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => mark + line);
  return [...marked("-", a), ...marked("+", b)];
}
