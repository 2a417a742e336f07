// The frameworks that .ci/compat runs, and what is right for each. It also records the spans that `npm test` reads.
import type { Form } from "../integration/frameworks/harness.ts";
import { root } from "./smoke.ts";

export const recordings = `${root}test/adapters/traces/recorded`;

export interface Traits {
  /** The forms that it has no means for. */
  lacks?: Form[];
  /** Its spans hold neither arguments nor results, so a suite can name no subject and check neither. */
  isBare?: boolean;
  /** How a bad argument is turned down, where that reads like any error and a suite has to name it. */
  refusal?: string;
}

const approvals: Form[] = ["approved", "denied", "defied"];

export const traits = {
  "agent-framework": {},
  "claude-agent-sdk": {},
  crewai: { lacks: approvals },
  "google-adk": {},
  "llama-index": {},
  mcp: { lacks: ["corrected", ...approvals], isBare: true },
  n8n: { lacks: approvals, isBare: true, refusal: "^Your request is invalid" },
  "pydantic-ai": {},
  smolagents: { lacks: approvals },
  "spring-ai": { lacks: approvals, refusal: "^Cannot deserialize value" },
  "strands-agents": {},
} satisfies Record<string, Traits>;

const allForms: Form[] = ["correct", "twice", "throws", "timeout", "retried", "corrected", ...approvals];

export const formsOf = ({ lacks = [] }: Traits) => allForms.filter((form) => !lacks.includes(form));

/** The trace id of a customer's turn says which form the agent took. Its last digit is the turn's number. */
export const tracePrefixOf = (form: Form) => `c${(allForms.indexOf(form) + 1).toString(16).padStart(30, "0")}`;

export const liveRules = ({ isBare, refusal }: Traits) => ({
  undeclaredTools: "fail",
  tools: {
    get_order: {},
    issue_refund: {
      sideEffect: true,
      subject: isBare ? undefined : "$.order_id",
      noEffectWhen: refusal ? { error: { $matches: refusal } } : { status: "declined" },
    },
  },
});

/** Customers' traces show duplicates, and not whether a tool was right to fail or a customer said no. */
export function liveVerdict(form: Form, { isBare }: Traits) {
  if (form === "retried") return "failed";
  if (form === "twice") return isBare ? "inconclusive" : "failed";
  return "passed";
}
