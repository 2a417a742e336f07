import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { plain } from "../../reports/plain.ts";
import { editorSchema } from "../../suite/editor-schema.ts";
import { suiteNames } from "../../suite/read/files.ts";
import { schemaFile, starter } from "../../suite/starter.ts";
import { createFile, refuseExisting } from "../output/new-files.ts";
import { warn } from "../output/streams.ts";

const examples = `
It also writes ${schemaFile} beside the suite, for your editor. It overwrites nothing.

Examples:
  smoke init
  smoke init smoke/billing --from traces/`;

export function define(command: Command): void {
  command
    .argument("[suite]", "a folder to hold smoke.yaml, or a .yaml file", "cases")
    .option("--from <paths...>", "draft its tools and cases from customers' traces, in any form that scan reads")
    .addHelpText("after", examples)
    .action(init);
}

async function init(path: string, { from }: { from?: string[] }): Promise<void> {
  const isFile = /\.ya?ml$/i.test(path);
  const file = isFile ? path : join(path, "smoke.yaml");
  refuseExisting(isFile ? [file] : suiteNames.map((name) => join(path, name)));
  const drafted = from && (await draft(from));
  const beside = (name: string): string => join(dirname(file), name);
  const schemas = [...(drafted?.schemas ?? [])].map(([name, text]) => [beside(name), text] as const);
  refuseExisting(schemas.map(([name]) => name));
  for (const [name, text] of schemas) createFile(name, text);
  createFile(file, drafted?.suite ?? starter);
  process.stdout.write(`Wrote ${plain(file)}${drafted ? `: ${drafted.summary}` : ""}\n`);
  if (!existsSync(beside(schemaFile))) {
    createFile(beside(schemaFile), editorSchema());
    process.stdout.write(`Wrote ${plain(beside(schemaFile))}\n`);
  }
  const suite = path === "cases" ? "" : ` ${plain(path)}`;
  const next = drafted
    ? `read it, since personal details can be missed, and fill in the gaps that this lists: smoke validate${suite}`
    : `fit its \`agent\` to yours, and run: smoke run${suite} --target http://localhost:8080`;
  process.stdout.write(`Next, ${next}\n`);
}

async function draft(paths: string[]): Promise<{ suite: string; schemas: Map<string, string>; summary: string }> {
  const [{ readCustomers }, { SuiteDrafter }] = await Promise.all([
    import("../draft.ts"),
    import("../../draft/suite.ts"),
  ]);
  const drafter = new SuiteDrafter();
  const { losses, lacks } = await readCustomers(paths, undefined, (conversation) => drafter.add(conversation));
  for (const warning of [...losses, ...lacks]) warn(warning);
  return drafter.files();
}
