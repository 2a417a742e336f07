import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { messageOf } from "./errors.ts";
import { isExactNumber, isObject, mapLeaves, stringifyJson } from "./json.ts";
import { clip } from "./text.ts";

export type JsonSchema = Record<string, unknown>;

// An unknown keyword or format is refused, because a misspelt one would be a check that cannot fail.
const options: Options = {
  strict: false,
  strictSchema: true,
  validateSchema: false,
  meta: false,
  addUsedSchema: false,
  allowMatchingProperties: true,
  multipleOfPrecision: 9,
  verbose: true,
  logger: false,
  code: { optimize: false },
};
const annotations = ["example", "discriminator", "externalDocs", "xml", "markdownDescription"];
const validators = new Map<boolean, Ajv>();
const compiled = new Map<string, ValidateFunction>();

function validatorFor(schema: JsonSchema): Ajv {
  const isOldDraft = /draft-0[467]/.test(String(schema.$schema));
  let ajv = validators.get(isOldDraft);
  if (!ajv) {
    ajv = isOldDraft ? new Ajv(options) : new Ajv2020(options);
    formats.default(ajv);
    for (const keyword of annotations) if (!ajv.RULES.keywords[keyword]) ajv.addKeyword(keyword);
    validators.set(isOldDraft, ajv);
  }
  return ajv;
}

function compile(schema: JsonSchema): ValidateFunction {
  const key = JSON.stringify(schema);
  const known = compiled.get(key);
  if (known) return known;
  if (schema.$async) throw new Error("$async schemas are not supported");
  const ajv = validatorFor(schema);
  for (const [, extension = ""] of key.matchAll(/"(x-[\w-]+)":/g)) {
    if (!ajv.RULES.keywords[extension]) ajv.addKeyword(extension);
  }
  // Without an id, `$ref: "#"` has nothing to resolve against.
  const validate = ajv.compile({ $id: `urn:smokegate:${compiled.size}`, ...schema });
  compiled.set(key, validate);
  return validate;
}

/** Why this is not a usable JSON Schema, if it is not. */
export function schemaProblem(schema: JsonSchema): string | undefined {
  try {
    compile(schema);
    return undefined;
  } catch (error) {
    return messageOf(error).replace(/^strict mode: /, "");
  }
}

/** How the value breaks the schema, if it does. `show` puts the offending value into words. */
export function schemaBreach(
  schema: JsonSchema,
  value: unknown,
  show: (value: unknown) => string = (found) => clip(stringifyJson(found), 80),
): string | undefined {
  const validate = compile(schema);
  if (validate(mapLeaves(value, (leaf) => (isExactNumber(leaf) ? Number(leaf.value) : leaf)))) return undefined;
  const error = validate.errors?.at(-1);
  return error ? describe(error, show) : "it does not match";
}

function describe({ instancePath, message, params, data }: ErrorObject, show: (value: unknown) => string): string {
  const detail: unknown = params.additionalProperty ?? params.allowedValues ?? params.allowedValue;
  const found = isObject(data) ? `it has ${clip(Object.keys(data).join(", ")) || "no keys"}` : `it is ${show(data)}`;
  return `$${instancePath.replaceAll("/", ".")} ${message}${detail === undefined ? "" : ` (${stringifyJson(detail)})`}, but ${found}`;
}
