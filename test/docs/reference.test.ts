import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { commandSections, program, sharedFlags } from "../../scripts/generate/flags.ts";
import { keyRows } from "../../scripts/generate/keys.ts";
import { referencePages } from "../../scripts/generate/reference.ts";

it.each(referencePages)("$path has the tables that `npm run generate` writes", ({ path, render }) => {
  expect(readFileSync(path, "utf8")).toBe(render());
});

it("has a table for the top of each schema, and so for every key, and says what each means", () => {
  const text = referencePages.map(({ render }) => render()).join("");
  for (const source of ["suite", "rollout", "chart", "commands", "flags"]) {
    expect(text).toContain(`<!-- table: ${source} -->`);
  }
  const generated = text.match(/<!-- table: .*?<!-- end -->/gs)!.flatMap((table) => table.split("\n"));
  expect(generated.filter((row) => row.endsWith("| |"))).toEqual([]);
});

it("names every flag under its command, and explains it there or among the shared flags", () => {
  const sections = commandSections().split(/^#+ /m).slice(1);
  const commands = program.commands.flatMap((command) => [command, ...command.commands]);
  expect(sections).toHaveLength(commands.length);
  for (const [index, { options, parent }] of commands.entries()) {
    const section = sections[index] + (sections[commands.indexOf(parent!)] ?? "");
    for (const { long, description } of options.filter(({ hidden }) => !hidden)) {
      expect(section).toContain(long);
      if (long !== "--format") expect(section + sharedFlags()).toContain(description);
    }
  }
});

it("lists nested keys unless another table has them, and joins keys that mean the same", () => {
  const step = { required: ["weight"], properties: { weight: { description: "A share." } } };
  const schema = {
    properties: {
      steps: { description: "In order.", items: step },
      mode: { description: "How.", default: "a", enum: ["a", "b"] },
      pod: {
        properties: { labels: { description: "Its labels, as in a pod." }, env: { description: "As in a pod." } },
      },
    },
  };
  const [steps, weight, ...rest] = [
    ["`steps`", "In order."],
    ["`steps[].weight`", "A share. Required."],
    ["`mode`", "How. One of `a`, `b`. Default: `a`."],
    ["`pod.labels`, `pod.env`", "As in a pod."],
  ];
  expect(keyRows(schema, [])).toEqual([steps, weight, ...rest]);
  expect(keyRows(schema, [step])).toEqual([steps, ...rest]);
});
