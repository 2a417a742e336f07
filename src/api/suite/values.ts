import * as z from "zod";
import { durationPattern, parseDuration } from "../../base/duration.ts";
import { pathProblem } from "../../base/json-path.ts";

const durationHelp = "expected a duration with a unit, such as 500ms, 10s or 1m30s";

/** Written as text, held as milliseconds. */
export const duration = z
  .string({ error: durationHelp })
  .meta({ pattern: `${durationPattern}|\\$\\{` })
  .transform((text, context) => {
    const ms = parseDuration(text);
    if (ms === undefined) context.addIssue({ code: "custom", message: `${durationHelp}, not "${text}"` });
    return ms ?? z.NEVER;
  });

export const positiveDuration = duration.refine((ms) => ms > 0, "must be longer than 0");

export const jsonPath = z.string().superRefine((path, context) => {
  const problem = pathProblem(path);
  if (problem) context.addIssue({ code: "custom", message: `expected a JSONPath such as $.id: ${problem}` });
});

export const address = z.string().regex(/^(.*:\d{1,5}|.*\$\{.*)$/, "expected HOST:PORT, such as 127.0.0.1:4318");
export const name = z.string().min(1).max(200);
export const count = z.int().min(0);
export const scalar = z.union([z.string(), z.number(), z.boolean()]);
export const fields = z.record(z.string(), z.unknown());
export const headers = z.record(z.string(), scalar);
/** A program and its arguments. */
export const commandLine = z.array(z.string(), { error: "expected a list of a program and its arguments" }).min(1);
export const captures = z.record(name, jsonPath);

/** Inline by the time that it is parsed: the loader replaces `{$ref: file}`. */
export const jsonSchema = z.record(z.string(), z.unknown());

/** One item or a list of them, held as a list. */
export function oneOrMany<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.union([z.array(item).min(1), item.transform((one) => [one])]);
}

/** A refinement that allows one of these keys at most, or with `required` exactly one. */
export function onlyOneOf(keys: string[], required = true): (value: object, context: z.RefinementCtx) => void {
  return (value, context) => {
    const given = keys.filter((key) => (value as Record<string, unknown>)[key] !== undefined);
    if (given.length > 1) context.addIssue({ code: "custom", message: `${given.join(" and ")} cannot stand together` });
    if (given.length === 0 && required)
      context.addIssue({ code: "custom", message: `needs one of ${keys.join(", ")}` });
  };
}
