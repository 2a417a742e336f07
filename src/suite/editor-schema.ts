import * as z from "zod";
import { suiteSchema } from "../api/suite/suite.ts";

const variable = { type: "string", pattern: "\\$\\{" } as const;

/** The JSON Schema that editors check a suite's files against, as text. `smoke validate` checks much more. */
export function editorSchema(): string {
  const { required, ...schema } = z.toJSONSchema(suiteSchema, {
    io: "input",
    target: "draft-7",
    reused: "ref",
    override: ({ zodSchema, jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (!["number", "boolean", "enum"].includes(zodSchema._zod.def.type) || jsonSchema.anyOf) return;
      // Any setting may come from a variable.
      const plain = { ...jsonSchema };
      for (const key of Object.keys(plain)) delete jsonSchema[key];
      jsonSchema.anyOf = [plain, variable];
    },
  });
  const whole = {
    title: "Smokegate suite",
    ...schema,
    patternProperties: { "^x-": {} },
    // An included file holds only cases.
    anyOf: [{ required }, { required: ["cases"], propertyNames: { pattern: "^(cases|version|\\$schema|x-.*)$" } }],
  };
  return `${JSON.stringify(whole, null, 2)}\n`;
}
