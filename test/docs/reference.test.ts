import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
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

it("lists nested keys unless another table has them, and joins keys that mean the same", () => {
  const step = { required: ["weight"], properties: { weight: { description: "A share." } } };
  const schema = {
    properties: {
      steps: { description: "In order.", items: step },
      mode: { description: "How.", default: "a", enum: ["a", "b"] },
      pod: { properties: { labels: { description: "Passed on." }, env: { description: "Passed on." } } },
    },
  };
  const [steps, weight, ...rest] = [
    ["`steps`", "", "In order."],
    ["`steps[].weight`", "required", "A share."],
    ["`mode`", "`a`", "How. One of `a`, `b`."],
    ["`pod.labels`, `pod.env`", "", "Passed on."],
  ];
  expect(keyRows(schema, [])).toEqual([steps, weight, ...rest]);
  expect(keyRows(schema, [step])).toEqual([steps, ...rest]);
});
