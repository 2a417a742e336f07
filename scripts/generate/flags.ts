// From the commands' own definitions to a section of the manual for each.
import { Command, type Option } from "commander";
import { commands } from "../../src/cli/program.ts";

export const program = new Command("smoke");
for (const [name, summary] of Object.entries(commands)) {
  (await import(`../../src/cli/commands/${name}.ts`)).define(program.command(name).description(summary));
}

const all = program.commands.flatMap((command) => [command, ...command.commands]);
const code = (text: unknown): string => `\`${text}\``;
const nameOf = ({ parent }: Command, name: string): string =>
  parent ? `${nameOf(parent, parent.name())} ${name}` : name;

function lineOf({ flags, description, argChoices, defaultValue, mandatory }: Option): string {
  const choices = argChoices ? `: ${argChoices.map(code).join(", ")}` : "";
  const preset = defaultValue === undefined ? "" : ` (default: ${code(defaultValue)})`;
  return `- ${code(flags)}: ${description}${choices}${preset}${mandatory ? "; required" : ""}\n`;
}

/** Without those that its parent takes too. */
function optionsOf({ options, parent }: Command): Option[] {
  return options.filter(({ hidden, flags }) => !hidden && !parent?.options.some((other) => other.flags === flags));
}

const isFormat = ({ long }: Option): boolean => long === "--format";
const uses = all.flatMap(optionsOf).filter((option) => !isFormat(option));

/** A flag that means the same in most of the commands that take it is explained once. */
const sharedLines = [...new Set(uses.map(({ long }) => long))].flatMap((long) => {
  const lines = uses.filter((option) => option.long === long).map(lineOf);
  const count = (line: string): number => lines.filter((other) => other === line).length;
  const [commonest] = lines.toSorted((a, b) => count(b) - count(a));
  return commonest && count(commonest) > Math.max(1, lines.length / 2) ? commonest : [];
});

/** `--format` differs only in its choices, so it is shown with them, and explained by the page. */
const isShared = (option: Option): boolean => isFormat(option) || sharedLines.includes(lineOf(option));
const mentionOf = (option: Option): string =>
  code(isFormat(option) ? `--format=${option.argChoices?.join("|")}` : option.long);

function sectionOf(command: Command): string {
  const operands = command.registeredArguments.map((argument) => {
    const name = argument.name().toUpperCase() + (argument.variadic ? "..." : "");
    return argument.required ? name : `[${name}]`;
  });
  const options = optionsOf(command);
  const shared = options.filter(isShared).map(mentionOf);
  const own = options.filter((option) => !isShared(option));
  return [
    `${command.parent === program ? "##" : "###"} ${[nameOf(command, command.name()), ...operands].join(" ")}\n`,
    `${command.description()}.${shared.length > 0 ? ` Takes ${shared.join(", ")}.` : ""}\n`,
    ...(own.length > 0 ? [own.map(lineOf).join("")] : []),
  ].join("\n");
}

export const commandSections = (): string => all.map(sectionOf).join("\n");

export const sharedFlags = (): string => sharedLines.join("");
