import { parseAllDocuments, type Tags } from "yaml";
import { UsageError } from "../base/errors.ts";
import { fileProblem } from "../base/files.ts";
import { inputName, readText } from "../base/read.ts";

const maxBytes = 4 * 1024 * 1024;

/** Kubernetes reads YAML 1.1, so 0644 is octal, but it keeps dates and 12:30 as text. */
const customTags = (tags: Tags): Tags =>
  tags.filter((tag) => typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || tag.format === "TIME"));

/** The objects in YAML or JSON, with any List opened. */
export function parseManifests(text: string, source: string): unknown[] {
  return parseAllDocuments(text, { version: "1.1", customTags }).flatMap((document) => {
    const [error] = document.errors;
    // The rest of the message quotes the file, which may hold a Secret.
    if (error) throw new UsageError(`${source}: ${error.message.split("\n")[0]?.replace(/:$/, "")}`);
    try {
      const object = JSON.parse(JSON.stringify(document.toJS() ?? null));
      return Array.isArray(object?.items) ? object.items : [object];
    } catch {
      throw new UsageError(`${source}: its aliases cannot be expanded`);
    }
  });
}

/** `-` is standard input. */
export async function readManifests(path: string): Promise<unknown[]> {
  const source = inputName(path);
  const text = await readText(path, maxBytes).catch((error: unknown) => {
    throw new UsageError(`cannot read ${source}: ${fileProblem(error)}`);
  });
  return parseManifests(text, source);
}
