import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { messageOf, UsageError } from "../../base/errors.ts";
import { plain } from "../../reports/plain.ts";
import { editorSchema } from "../../suite/editor-schema.ts";
import { suiteNames } from "../../suite/read/files.ts";
import { schemaFile, starter } from "../../suite/starter.ts";

const examples = `
It also writes ${schemaFile} beside the suite, for your editor. It overwrites nothing.

Examples:
  smoke init
  smoke init smoke/billing`;

export function define(command: Command): void {
  command
    .argument("[suite]", "a folder to hold smoke.yaml, or a .yaml file", "cases")
    .addHelpText("after", examples)
    .action(init);
}

function init(path: string): void {
  const isFile = /\.ya?ml$/i.test(path);
  const file = isFile ? path : join(path, "smoke.yaml");
  const existing = (isFile ? [file] : suiteNames.map((name) => join(path, name))).find((name) => existsSync(name));
  if (existing) throw new UsageError(`${existing} already exists, and is left as it is; name another folder`);
  const schema = join(dirname(file), schemaFile);
  create(file, starter);
  if (!existsSync(schema)) create(schema, editorSchema());
  const run = `smoke run${path === "cases" ? "" : ` ${plain(path)}`} --target http://localhost:8080`;
  process.stdout.write(`Next, fit its \`agent\` to yours, and run: ${run}\n`);
}

function create(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { flag: "wx" });
  } catch (error) {
    throw new UsageError(`cannot write ${file}: ${messageOf(error)}`);
  }
  process.stdout.write(`Wrote ${plain(file)}\n`);
}
