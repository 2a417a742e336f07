// Fills the manual's tables. A page asks for one with `<!-- table: SOURCE [PATH] -->`, and it ends at `<!-- end -->`.
import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { parse } from "yaml";
import * as z from "zod";
import { specSchema } from "../../src/api/resource/spec.ts";
import { suiteSchema } from "../../src/api/suite/suite.ts";
import { commandSections, sharedFlags } from "./flags.ts";
import { keyRows, type Schema, schemaAt, withDefaults } from "./keys.ts";
import { table } from "./table.ts";

const marker = /(<!-- table: (\w+) ?(\S*) -->\n).*?(<!-- end -->)/gs;
const read = (path: string): string => readFileSync(path, "utf8");
const pages = globSync("docs/*.md").filter((path) => read(path).includes("<!-- table: "));
const requested = pages.flatMap((page) => [...read(page).matchAll(marker)]);

const schemas: Record<string, Schema> = {
  suite: z.toJSONSchema(suiteSchema, { io: "input" }) as Schema,
  rollout: z.toJSONSchema(specSchema, { io: "input" }) as Schema,
  chart: withDefaults(JSON.parse(read("helm/smokegate/values.schema.json")), parse(read("helm/smokegate/values.yaml"))),
};

function contentOf(source: string, path: string): string {
  if (source === "commands") return commandSections();
  if (source === "flags") return sharedFlags();
  const root = schemas[source];
  if (!root) throw new Error(`there is no table of ${source}`);
  const tables = requested.filter((match) => match[2] === source).map((match) => schemaAt(root, match[3] ?? ""));
  return table([["Key", "Meaning"], ...keyRows(schemaAt(root, path), tables)]);
}

export const referencePages = pages.sort().map((path) => ({
  path,
  render: (): string =>
    read(path).replace(marker, (_, start, source, at, end) => `${start}\n${contentOf(source, at)}\n${end}`),
}));
