import { stat } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { glob } from "tinyglobby";
import { UsageError } from "../base/errors.ts";
import { fileProblem } from "../base/files.ts";
import { readText } from "../base/read.ts";

const maxPromptBytes = 1024 * 1024;
const maxFiles = 1000;
const texts = "{md,mdx,txt,prompt,prompty,j2,jinja,jinja2,hbs,mustache,tmpl,yaml,yml,json}";
const usual = [`**/{prompt,prompts}/**/*.${texts}`, `**/*prompt*.${texts}`, "**/*.{prompt,prompty}"];
const ignore = ["**/node_modules/**", "**/*.cassette.json"];

async function named(pattern: string): Promise<string[]> {
  const found = await stat(pattern).catch(() => undefined);
  if (found?.isFile()) return [pattern];
  const files = found
    ? (await glob("**/*", { cwd: pattern, ignore })).map((file) => join(pattern, file))
    : await glob(pattern, { ignore });
  if (files.length === 0) throw new UsageError(`--prompt: ${pattern} matches no file`);
  return files;
}

/** The files that were named, or else those in and under the suite's folder that are named like prompts. */
export async function promptFiles(patterns: readonly string[] | undefined, suitePath: string): Promise<string[]> {
  const cwd = (await stat(suitePath)).isDirectory() ? suitePath : dirname(suitePath);
  const files = patterns
    ? (await Promise.all(patterns.map(named))).flat()
    : (await glob(usual, { cwd, ignore, deep: 4, caseSensitiveMatch: false, absolute: true })).map((file) =>
        relative(".", file),
      );
  if (files.length > maxFiles)
    throw new UsageError(`there are more than ${maxFiles} prompt files; name fewer with --prompt`);
  return [...new Set(files)].sort();
}

export async function readPrompt(path: string): Promise<string> {
  try {
    return await readText(path, maxPromptBytes);
  } catch (error) {
    throw new UsageError(`cannot read the prompt ${path}: ${fileProblem(error)}`);
  }
}
