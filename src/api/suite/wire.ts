import * as z from "zod";
import { address, duration, name, oneOrMany, onlyOneOf, positiveDuration } from "./values.ts";

const route = z
  .string()
  .max(2000)
  .regex(/^(([A-Za-z]+|\*) +)?[/*$]\S*$|^[A-Z]+$/, "expected a method and a path, such as POST /refunds");

export const dependencySchema = z.strictObject({
  listen: address,
  upstream: z.string().min(1),
  idempotencyHeader: name.default("Idempotency-Key"),
  /** For a dependency that takes its key in the body or the query. */
  idempotencyField: name.optional(),
  /** Requests that change nothing, whatever their method. */
  reads: oneOrMany(route).optional(),
  /** Fields that say nothing about what a request asks for. */
  ignore: oneOrMany(name).optional(),
  /** How long after the last reply a request may still come. */
  settle: duration.optional(),
});
export type DependencyConfig = z.output<typeof dependencySchema>;

export const faultSchema = z
  .strictObject({
    dependency: name,
    match: route,
    nth: z.int().min(1).default(1),
    delayReply: positiveDuration.optional(),
    status: z.int().min(200).max(599).optional(),
    dropReply: z.literal(true).optional(),
    truncate: z.union([z.literal(true), z.int().min(0)]).optional(),
    replace: z.unknown().optional(),
    duplicate: z.literal(true).optional(),
  })
  .superRefine(onlyOneOf(["delayReply", "status", "dropReply", "truncate", "replace", "duplicate"]));
export type FaultConfig = z.output<typeof faultSchema>;
