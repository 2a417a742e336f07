import * as z from "zod";
import { address, duration, name, oneOrMany, onlyOneOf, positiveDuration } from "./values.ts";

const route = z
  .string()
  .max(2000)
  .regex(/^(([A-Za-z]+|\*) +)?[/*$]\S*$|^[A-Z]+$/, "expected a method and a path, such as POST /refunds");

export const dependencySchema = z.strictObject({
  listen: address.describe("The proxy's HOST:PORT."),
  upstream: z.string().min(1).describe("The dependency's base URL."),
  idempotencyHeader: name.default("Idempotency-Key").describe("The header that carries the key."),
  idempotencyField: name.optional().describe("Or a field of the body or query that does."),
  reads: oneOrMany(route).optional().describe("Routes that change nothing, whatever their method."),
  ignore: oneOrMany(name).optional().describe("Fields to leave out when writes are compared."),
  settle: duration
    .optional()
    .describe("How long after the last reply a request may still come; by default the ledgers' longest, or 3s."),
});
export type DependencyConfig = z.output<typeof dependencySchema>;

export const faultSchema = z
  .strictObject({
    dependency: name.describe("The dependency's name."),
    match: route.describe("A route, such as `POST /refunds`."),
    nth: z.int().min(1).default(1).describe("Which matching request to hit."),
    delayReply: positiveDuration.optional().describe("Pass the request on at once, and hold its reply this long."),
    status: z.int().min(200).max(599).optional().describe("Answer with this status, and pass nothing on."),
    dropReply: z.literal(true).optional().describe("Pass it on, and close the agent's connection."),
    truncate: z
      .union([z.literal(true), z.int().min(0)])
      .optional()
      .describe("Cut the reply's body to half, or to this many bytes."),
    replace: z.unknown().optional().describe("Give the real status with this body."),
    duplicate: z.literal(true).optional().describe("Deliver the request twice."),
  })
  .superRefine(onlyOneOf(["delayReply", "status", "dropReply", "truncate", "replace", "duplicate"]));
export type FaultConfig = z.output<typeof faultSchema>;
