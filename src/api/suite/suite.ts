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

const guardSchema = z.union([
  z.string().min(1).max(2000),
  z.strictObject({
    oneOf: z.array(scalar).min(1).describe("The allowed values, if you write an object in place of a pattern."),
  }),
]);
export type Guard = z.output<typeof guardSchema>;

export const suiteSchema = z.strictObject({
  $schema: z.string().optional().describe("For editors."),
  version: z.literal([1, "1"], { error: "expected version: 1" }).describe("Always 1."),
  name: name.describe("The name in reports."),
  description: z.string().optional().describe("Free text."),
  budget: positiveDuration.prefault("3m").describe("Cases that are unfinished by then are inconclusive."),
  concurrency: z.int().min(1).max(1000).default(10).describe("Conversations in flight, up to 1,000."),
  include: oneOrMany(z.string().min(1)).optional().describe("Patterns of files that hold more cases."),
  vars: fields.default({}).describe("Variables for all cases."),
  auth: z.record(name, authSchema).default({}).describe("OAuth2 clients, by name."),
  tls: z
    .strictObject({ ca: z.string().min(1).describe("PEM text to trust beside the system's certificates.") })
    .optional(),
  agent: agentSchema.optional().describe("How to talk to the agent."),
  judge: judgeSchema.optional().describe("The model that judges rubrics."),
  traces: tracesSchema.prefault({}).describe("Where tool calls are seen."),
  testAccounts: z
    .record(name, guardSchema)
    .default({})
    .describe(
      "For each variable, a pattern that its value must match before it is used. Required with a ledger or a side effect.",
    ),
  pools: z
    .record(name, z.array(scalar).min(1))
    .default({})
    .describe("For each variable, long-lived accounts that cases borrow."),
  tools: z
    .record(name, toolSchema)
    .default({})
    .describe("The agent's tools, with rules that hold in every case. `{}` is enough to declare one."),
  undeclaredTools: z.enum(["allow", "fail"]).default("allow").describe("What a call of any other tool does to a case."),
  fixtures: z.record(name, fixtureSchema).default({}).describe("Test data that is made anew for each case."),
  ledgers: z.record(name, ledgerSchema).default({}).describe("Queries that list what the agent really did."),
  dependencies: z.record(name, dependencySchema).default({}).describe("Services behind the fault proxy."),
  gate: gateSchema.prefault({}).describe("Settings for `smoke gate`."),
  live: liveSchema.optional().describe("How smoke scan, smoke watch and spec.watch judge customers' conversations."),
  privacy: z
    .strictObject({
      mask: z.array(name).default([]).describe("Fields and variables to hide in reports."),
      conversations: z.enum(["keep", "omit"]).default("keep").describe("Whether reports hold what was said."),
    })
    .prefault({}),
  answers: answersSchema,
  cases: z.array(caseSchema).default([]).describe("The cases."),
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

/** All of a suite that judging customers' conversations needs. */
export type LiveRules = Pick<Suite, "tools" | "undeclaredTools" | "traces" | "live" | "privacy">;
