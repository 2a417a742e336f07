import { FindingError, inconclusive } from "../api/finding.ts";
import { clip } from "../base/text.ts";
import { parseTemplate } from "./template.ts";

/** The literal text before the first variable that is not the environment's, or undefined if there is none. */
function fixedStart(template: string): string | undefined {
  const parts = parseTemplate(template);
  const first = parts.findIndex((part) => typeof part !== "string" && !part.name.startsWith("env."));
  if (first < 0) return undefined;
  return parts
    .slice(0, first)
    .filter((part) => typeof part === "string")
    .join("");
}

/** One argument for each template. A variable may hold what an agent said, so it picks no program and no option. */
export function commandLine(templates: readonly string[], expand: (template: string) => string): string[] {
  const endOfOptions = templates.includes("--") ? templates.indexOf("--") : templates.length;
  return templates.map((template, index) => {
    const [argument, start] = [expand(template), fixedStart(template)];
    if (start === undefined) return argument;
    const refuse = (why: string): FindingError =>
      new FindingError(inconclusive("command", `the command was not run: ${clip(template, 60)} ${why}`));
    if (index === 0) throw refuse("names the program, where only ${env.NAME} may stand");
    if (index < endOfOptions && argument.startsWith("-") && !/^-[^=]+=/.test(start)) {
      throw refuse("would be read as an option; put -- before it, or write --name=${variable}");
    }
    return argument;
  });
}
