import * as z from "zod";
import { agentSchema } from "./agent.ts";
import { answersSchema, caseSchema, fixtureSchema } from "./case.ts";
import { gateSchema } from "./gate.ts";
import { judgeSchema } from "./judge.ts";
import { ledgerSchema } from "./ledger.ts";
import { liveSchema } from "./live.ts";
import { authSchema } from "./request.ts";
import { toolSchema } from "./tool.ts";
import { tracesSchema } from "./traces.ts";
import { fields, name, oneOrMany, positiveDuration, scalar } from "./values.ts";
import { dependencySchema } from "./wire.ts";

const guardSchema = z.union([z.string().min(1).max(2000), z.strictObject({ oneOf: z.array(scalar).min(1) })]);
export type Guard = z.output<typeof guardSchema>;

export const suiteSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal([1, "1"], { error: "expected version: 1" }),
  name,
  description: z.string().optional(),
  budget: positiveDuration.prefault("3m"),
  concurrency: z.int().min(1).max(1000).default(10),
  include: oneOrMany(z.string().min(1)).optional(),
  vars: fields.default({}),
  auth: z.record(name, authSchema).default({}),
  /** `ca` is PEM text, trusted beside the system's certificates. */
  tls: z.strictObject({ ca: z.string().min(1) }).optional(),
  agent: agentSchema.optional(),
  judge: judgeSchema.optional().describe("The model that judges rubrics."),
  traces: tracesSchema.prefault({}),
  testAccounts: z.record(name, guardSchema).default({}),
  pools: z.record(name, z.array(scalar).min(1)).default({}),
  tools: z.record(name, toolSchema).default({}),
  undeclaredTools: z.enum(["allow", "fail"]).default("allow"),
  fixtures: z.record(name, fixtureSchema).default({}),
  ledgers: z.record(name, ledgerSchema).default({}),
  dependencies: z.record(name, dependencySchema).default({}),
  gate: gateSchema.prefault({}),
  live: liveSchema.optional().describe("How smoke scan, smoke watch and spec.watch judge customers' conversations."),
  privacy: z
    .strictObject({ mask: z.array(name).default([]), conversations: z.enum(["keep", "omit"]).default("keep") })
    .prefault({}),
  answers: answersSchema,
  cases: z.array(caseSchema).default([]),
});

/** A parsed suite: defaults filled in, durations in milliseconds, includes inlined, variables not yet expanded. */
export type Suite = z.output<typeof suiteSchema> & {
  /** Where its commands run. Missing unless it has some and they were allowed. */
  commandFolder?: string;
};

/** What a run takes from outside its suite. */
export interface Inputs {
  env: Readonly<Record<string, string | undefined>>;
  /** From `--var`; these win over all others. */
  vars: Readonly<Record<string, unknown>>;
  target?: string;
}
