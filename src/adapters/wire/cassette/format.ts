import * as z from "zod";

export const cassetteVersion = 1;

const position = z.int().min(0);
const replySchema = z.object({
  status: z.int().min(200).max(599),
  headers: z.array(z.tuple([z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), z.string()])),
  text: z.string().optional(),
  base64: z.base64().optional(),
});
export type RecordedReply = z.output<typeof replySchema>;

const exchangeSchema = z.object({
  /** Missing for the suite's own requests: fixtures, probes and request turns. */
  dependency: z.string().optional(),
  /** The tool whose call made it, where the trace showed that. */
  tool: z.string().optional(),
  request: z.object({ method: z.string(), url: z.string(), body: z.unknown().optional(), at: z.number() }),
  write: z.boolean(),
  /** It carried an idempotency key. The key itself is not kept. */
  keyed: z.boolean().optional(),
  /** The earlier exchange whose request it repeats with the same key. */
  retryOf: position.optional(),
  latencyMs: z.number().min(0).max(3_600_000),
  /** Missing when the connection closed with no answer. */
  reply: replySchema.optional(),
});
export type Exchange = z.output<typeof exchangeSchema>;

/** One record as it was before the first turn and after the last; either may be missing. */
const changeSchema = z.object({
  id: z.string(),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
  /** The exchanges that together brought it about. */
  causes: z.array(position),
});
export type Change = z.output<typeof changeSchema>;

/** One run of a case. */
const takeSchema = z.object({
  repeat: z.int().min(1),
  /** The variables' values before each turn. */
  turns: z.array(z.record(z.string(), z.string())),
  exchanges: z.array(exchangeSchema),
  /** Only those that could be read. */
  ledgers: z.record(z.string(), z.array(changeSchema)),
});
export type Take = z.output<typeof takeSchema>;

export const cassetteSchema = z.object({
  version: z.literal(cassetteVersion),
  suite: z.string(),
  case: z.string(),
  takes: z.array(takeSchema).min(1),
});
export type Cassette = z.output<typeof cassetteSchema>;

export function wasAccepted({ write, reply }: Exchange): boolean {
  return write && (!reply || reply.status < 400 || reply.status >= 500);
}

export function isFirstTry(exchange: Exchange): boolean {
  return wasAccepted(exchange) && exchange.retryOf === undefined;
}
