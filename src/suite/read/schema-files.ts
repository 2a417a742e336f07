import { isObject, own } from "../../base/json.ts";
import { type Files, identityOf, isFile } from "./files.ts";
import { beside } from "./includes.ts";
import { mapSubschemas } from "./subschemas.ts";

type Schema = Record<string, unknown>;

interface Target {
  key: string;
  schema: Schema;
  draft: unknown;
}

/** Makes JSON Schemas whole: what they refer to in other files moves into their `$defs`. */
export class SchemaFiles {
  readonly #files: Files;
  readonly #suiteFile: string;
  readonly #bundles = new Map<string, Schema | undefined>();

  constructor(files: Files, suiteFile: string) {
    this.#files = files;
    this.#suiteFile = suiteFile;
  }

  /** Undefined if a reference leads nowhere; the files' `problems` then say why. */
  inline(schema: Schema): Schema | undefined {
    if (!isExternal(schema.$ref) || Object.keys(schema).length > 1) return this.#bundle(schema);
    const target = this.#follow(schema);
    if (!target) return undefined;
    // One object for all uses, which a packed suite writes once.
    if (!this.#bundles.has(target.key)) this.#bundles.set(target.key, this.#bundle(target.schema, target));
    return this.#bundles.get(target.key);
  }

  #bundle(root: unknown, rootTarget?: Target): Schema | undefined {
    const pointers = new Map<string, string>();
    const queue: [string, Target][] = [];
    let isWhole = true;
    const rewrite = (schema: unknown, inFile: boolean): unknown => {
      if (!isObject(schema)) return schema;
      const copy = mapSubschemas(inFile ? embedded(schema) : schema, (item) => rewrite(item, inFile));
      if (typeof schema.$ref !== "string" || !(inFile || isExternal(schema.$ref))) return copy;
      const target = this.#follow(schema);
      if (!target) isWhole = false;
      else if (!pointers.has(target.key)) {
        const name = `included-${queue.length + 1}`;
        pointers.set(target.key, `#/$defs/${name}`);
        queue.push([name, target]);
      }
      return { ...copy, $ref: target && pointers.get(target.key) };
    };
    const bundle = rewrite(root, rootTarget !== undefined) as Schema;
    const added: Schema = {};
    for (const [name, { schema }] of queue) added[name] = rewrite(schema, true);
    if (!isWhole) return undefined;
    const draft = bundle.$schema ?? (rootTarget ?? queue[0]?.[1])?.draft;
    return {
      ...(draft !== undefined && { $schema: draft }),
      ...bundle,
      ...(queue.length > 0 && { $defs: { ...(isObject(bundle.$defs) && bundle.$defs), ...added } }),
    };
  }

  #follow(holder: Schema): Target | undefined {
    const reference = String(holder.$ref);
    const place = this.#files.places.get(holder, "$ref") ?? { file: this.#suiteFile };
    const refuse = (why: string): undefined =>
      void this.#files.problems.push({ ...place, message: `$ref: "${reference}" ${why}` });
    if (/^[a-z][a-z\d+.-]+:/i.test(reference))
      return refuse("is a URL, and schemas are never fetched; save it as a file");
    const [path = "", fragment = ""] = reference.split("#").map(unescaped);
    const file = path === "" ? place.file : [beside(place.file, path), beside(this.#suiteFile, path)].find(isFile);
    if (file === undefined) return refuse(`names no file; there is none at ${beside(place.file, path)}`);
    const document = this.#files.read(file);
    if (document === undefined) return undefined;
    const schema =
      fragment === "" || fragment.startsWith("/") ? pointed(document, fragment) : anchored(document, fragment);
    if (!isObject(schema)) return refuse(`leads to no JSON Schema in ${file}`);
    return { key: `${identityOf(file)}#${fragment}`, schema, draft: isObject(document) ? document.$schema : undefined };
  }
}

function isExternal(reference: unknown): boolean {
  return typeof reference === "string" && !reference.startsWith("#");
}

/** Without what would change the meaning of a reference, or is reached only through one. */
function embedded(schema: Schema): Schema {
  const { $id, $schema, $anchor, $defs, definitions, ...rest } = schema;
  return rest;
}

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function pointed(document: unknown, pointer: string): unknown {
  const keys = pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return keys.reduce(
    (value, key) => (isObject(value) || Array.isArray(value) ? own(value as Schema, key) : undefined),
    document,
  );
}

function anchored(schema: unknown, anchor: string): unknown {
  if (!isObject(schema)) return undefined;
  if (schema.$anchor === anchor || schema.$id === `#${anchor}`) return schema;
  let found: unknown;
  mapSubschemas(schema, (item) => {
    found ??= anchored(item, anchor);
  });
  return found;
}
