// From the commands' own definitions to a section of the manual for each.
import { Command, type Option } from "commander";
import { commands } from "../../src/cli/program.ts";
import { table } from "./table.ts";

export const program = new Command("smoke");
for (const [name, summary] of Object.entries(commands)) {
  (await import(`../../src/cli/commands/${name}.ts`)).define(program.command(name).description(summary));
}

const all = program.commands.flatMap((command) => [command, ...command.commands]);
const code = (text: unknown): string => `\`${text}\``;
const nameOf = ({ parent }: Command, name: string): string =>
  parent ? `${nameOf(parent, parent.name())} ${name}` : name;

function rowOf({ flags, description, argChoices, defaultValue, mandatory }: Option): string[] {
  const choices = argChoices ? `: ${argChoices.map(code).join(", ")}` : "";
  const preset = defaultValue === undefined ? "" : ` (default: ${code(defaultValue)})`;
  return [code(flags), description + choices + preset + (mandatory ? "; required" : "")];
}

/** Without those that its parent takes too. */
function optionsOf({ options, parent }: Command): Option[] {
  return options.filter(({ hidden, flags }) => !hidden && !parent?.options.some((other) => other.flags === flags));
}

/** Flags that five or more commands take alike are explained once. `--format` differs in its choices, so it never is. */
const keyOf = (option: Option): string => rowOf(option).join();
const uses = all.flatMap(optionsOf);
const isShared = (option: Option): boolean =>
  !option.argChoices && uses.filter((other) => keyOf(other) === keyOf(option)).length >= 5;

const flagTable = (options: Option[]): string => table([["Flag", "Meaning"], ...options.map(rowOf)]);

function sectionOf(command: Command): string {
  const operands = command.registeredArguments.map((argument) => {
    const name = argument.name().toUpperCase() + (argument.variadic ? "..." : "");
    return argument.required ? name : `[${name}]`;
  });
  const options = optionsOf(command);
  const shared = options.filter(isShared).map(({ long }) => code(long));
  const own = options.filter((option) => !isShared(option));
  return [
    `${command.parent === program ? "##" : "###"} ${[nameOf(command, command.name()), ...operands].join(" ")}\n`,
    `${command.description()}.${shared.length > 0 ? ` Shared flags: ${shared.join(", ")}.` : ""}\n`,
    ...(own.length > 0 ? [flagTable(own)] : []),
  ].join("\n");
}

export const commandSections = (): string => all.map(sectionOf).join("\n");

export const sharedFlags = (): string =>
  flagTable([...new Map(uses.filter(isShared).map((option) => [keyOf(option), option])).values()]);
