// From a JSON Schema to the rows of a table of its keys.

export interface Schema {
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

/** An object that a value may be or hold, and what leads to it: `[]` in a list, `.NAME` in a map. */
interface Shape {
  via: string;
  object: Schema & { properties: Record<string, Schema> };
}

interface Row {
  key: string;
  /** Where the object is one of several kinds, its `type`. */
  kind?: unknown;
  meaning: string;
}

/** A live ledger is a ledger with an `interval`, so its keys are not listed again. */
const signature = ({ object }: Shape): string =>
  Object.keys(object.properties)
    .filter((key) => key !== "interval")
    .join();

function shapesOf(schema: Schema, via = ""): Shape[] {
  const { properties, items, additionalProperties: values, anyOf, oneOf } = schema;
  if (properties && Object.keys(properties).length > 0) return [{ via, object: { ...schema, properties } }];
  if (items) return shapesOf(items, `${via}[]`);
  if (typeof values === "object") return shapesOf(values, `${via}.NAME`);
  // One item or a list of them is shown as the item, which comes last.
  const shapes = (anyOf ?? oneOf ?? []).flatMap((choice) => shapesOf(choice, via));
  return [...new Map(shapes.map((shape) => [signature(shape), shape])).values()];
}

export function schemaAt(root: Schema, path: string): Schema {
  return (path ? path.split(".") : []).reduce((schema, key) => {
    const child = shapesOf(schema)[0]?.object.properties[key];
    if (!child) throw new Error(`the schema has no key ${path}`);
    return child;
  }, root);
}

/** For a schema whose defaults are in a file of their own, as a chart's are. */
export function withDefaults(schema: Schema, values: unknown): Schema {
  if (!schema.properties) return { ...schema, default: values };
  const properties = Object.entries(schema.properties).map(([key, child]) => [
    key,
    withDefaults(child, (values as Record<string, unknown> | undefined)?.[key]),
  ]);
  return { ...schema, properties: Object.fromEntries(properties) };
}

/** Keys that only pass a Kubernetes field on then mean the same, and share a row. */
const shortened = (description: string): string => description.replace(/^[^.]*, as (in a \w+\.)$/, "As $1");

function rowsOf({ properties, required }: Shape["object"], prefix: string, elsewhere: Set<string>): Row[] {
  return Object.entries(properties).flatMap(([name, schema]) => {
    const key = prefix + name;
    const isRequired = required?.includes(name);
    // Under an optional key that has no row of its own, "required" would read as a must for every file.
    const unseen = isRequired || schema.description ? {} : { required: [] };
    const inner = shapesOf(schema)
      .filter((shape) => !elsewhere.has(signature(shape)))
      .flatMap(({ via, object }) => rowsOf({ ...object, ...unseen }, `${key}${via}.`, elsewhere));
    if (!schema.description && inner.length > 0) return inner;
    const hasDefault = typeof (schema.default ?? {}) !== "object" && schema.default !== "";
    const preset = hasDefault ? ` Default: \`${schema.default}\`.` : isRequired ? " Required." : "";
    const choices = schema.enum?.every((choice) => typeof choice === "string") ? schema.enum : [];
    const listed = choices.length > 0 ? ` One of ${choices.map((choice) => `\`${choice}\``).join(", ")}.` : "";
    const meaning = schema.description ? shortened(schema.description) + listed + preset : "";
    return [{ key, kind: properties.type?.const, meaning }, ...inner];
  });
}

/** Nested keys are listed too, unless one of `tables` has them. Keys that mean the same share a row. */
export function keyRows(schema: Schema, tables: readonly Schema[]): string[][] {
  const shapes = shapesOf(schema);
  const elsewhere = new Set(tables.flatMap((table) => shapesOf(table).map(signature)));
  const rows = shapes.flatMap(({ object }) => rowsOf(object, "", elsewhere));
  return [...new Set(rows.map(({ meaning }) => meaning))].map((meaning) => {
    const alike = rows.filter((row) => row.meaning === meaning);
    const keys = [...new Set(alike.map(({ key }) => `\`${key}\``))].join(", ");
    const kinds = [...new Set(alike.flatMap(({ kind }) => kind ?? []))];
    const only = kinds.length > 0 && kinds.length < shapes.length ? ` (${kinds.join(", ")})` : "";
    return [keys + only, meaning];
  });
}
