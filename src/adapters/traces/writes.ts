import type { ToolCall } from "../../api/evidence.ts";
import { first, firstText, httpMethodOf, httpStatusOf, numberOf, type Span } from "./span.ts";
import type { SpanNode } from "./tree.ts";
import { roleOf } from "./usage.ts";

// What the spans beneath a call say of the writes that it made.

export const statementKeys = ["db.query.text", "db.statement"];
/** Two statements are told apart by this much of their start. */
export const statementChars = 500;

interface Write {
  kind: "http" | "database" | "message";
  /** Of an HTTP request; 0 if it got no answer. */
  status?: number;
}

/** A request to a model is a POST or an RPC too, but changes nothing. */
function writeOf({ span, parent }: SpanNode): Write | undefined {
  const write = httpWrite(span) ?? databaseWrite(span) ?? messageWrite(span);
  return write && roleOf(span) !== "model" && !(parent && roleOf(parent.span) === "model") ? write : undefined;
}

function httpWrite(span: Span): Write | undefined {
  const method = httpMethodOf(span) ?? firstText(span.attributes, "method");
  if (method === undefined || !/^(post|put|patch|delete|_other)$/i.test(method)) return undefined;
  return { kind: "http", status: httpStatusOf(span) || numberOf(span.attributes.status) };
}

function databaseWrite({ attributes, status }: Span): Write | undefined {
  const statement = firstText(attributes, "db.operation.name", "db.operation", ...statementKeys);
  const writes = statement !== undefined && /^\s*(insert|update|upsert|delete|merge|replace)/i.test(statement);
  return writes && status !== "error" ? { kind: "database" } : undefined;
}

const readingMethod = /(^|\/)(Batch)?(Get|List|Describe|Search|Query|Read|Check|Lookup|Find)(?![a-z])[^/]*$/;

function messageWrite({ attributes, name }: Span): Write | undefined {
  if ("mcp.method.name" in attributes) return undefined;
  const isRpc = first(attributes, "rpc.system", "rpc.system.name") !== undefined;
  if (isRpc) return readingMethod.test(firstText(attributes, "rpc.method") ?? name) ? undefined : { kind: "message" };
  if (!("messaging.system" in attributes)) return undefined;
  const operation = firstText(attributes, "messaging.operation.type", "messaging.operation") ?? name;
  return /\b(create|receive|process|deliver|settle)$/.test(operation) ? undefined : { kind: "message" };
}

export function writesAmong(
  nodes: readonly SpanNode[],
): Pick<ToolCall, "writeStatuses" | "wroteToDatabase" | "sentMessage"> {
  const writes = nodes.map(writeOf).filter((write) => write !== undefined);
  const statuses = writes.map(({ status }) => status).filter((status) => status !== undefined);
  return {
    writeStatuses: statuses.length > 0 ? statuses : undefined,
    wroteToDatabase: writes.some(({ kind }) => kind === "database") || undefined,
    sentMessage: writes.some(({ kind }) => kind === "message") || undefined,
  };
}

/** A write, with all that it set off. */
interface Chain {
  span: Span;
  isStatement: boolean;
  times: number;
}

/**
 * How many separate writes a tool span made itself, which leaves out those beneath other tool spans. Where it `callsMcp`,
 * its HTTP requests only carry that call.
 */
export function countWrites(tool: SpanNode, isTool: (node: SpanNode) => boolean, callsMcp: boolean): number {
  const chainsBeneath = (node: SpanNode): Chain[] =>
    node.children.flatMap((child) => {
      if (isTool(child) || isMcpUpkeep(child.span)) return [];
      const [write, inner] = [writeOf(child), chainsBeneath(child)];
      const isTransport = write?.kind === "http" && (callsMcp || mcpEndpoint.test(targetOf(child.span)));
      if (!write || isTransport || [400, 404, 422].includes(write.status ?? 0)) return inner;
      // The different writes that a server makes for one request are how it carries that request out.
      return { span: child.span, isStatement: write.kind === "database", times: Math.max(1, mostRepeats(inner)) };
    });
  const chains = chainsBeneath(tool);
  const requests = chains.reduce((sum, { isStatement, times }) => sum + (isStatement ? 0 : times), 0);
  return requests + mostRepeats(chains.filter(({ isStatement }) => isStatement));
}

function mostRepeats(chains: readonly Chain[]): number {
  const repeats = new Map<string, number>();
  for (const { span, times } of chains) {
    const statement = firstText(span.attributes, ...statementKeys)?.slice(0, statementChars);
    const key = `${span.name} ${statement ?? targetOf(span)}`;
    repeats.set(key, (repeats.get(key) ?? 0) + times);
  }
  return Math.max(0, ...repeats.values());
}

const mcpEndpoint = /\/mcp\/?($|\?)|\/messages\/?\?session_?id=/i;

function targetOf({ attributes, name }: Span): string {
  return firstText(attributes, "url.full", "http.url", "url.path", "http.target", "http.route") ?? name;
}

/** Such as the handshake that a client makes before its first call. */
function isMcpUpkeep({ attributes }: Span): boolean {
  return (firstText(attributes, "mcp.method.name") ?? "tools/call") !== "tools/call";
}

const lostType =
  /time[d_ ]*out|deadline|abort|cancel|unavailable|conn(ect(ion)?)?_?(error|exception|reset|closed|lost)|disconnect|socket|broken_?pipe|epipe|remoteprotocol|^5\d\d$/i;
/** gRPC's CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, INTERNAL and UNAVAILABLE. */
const lostGrpcCodes = [1, 2, 4, 13, 14];

/** Whether the span's codes and types, never its wording, show a timeout, a lost connection or a 5xx. */
export function gotNoAnswer(span: Span): boolean {
  const { attributes, events } = span;
  const status = httpStatusOf(span);
  if (status >= 500 || (status === 0 && span.status === "error" && httpMethodOf(span) !== undefined)) return true;
  if (lostGrpcCodes.includes(numberOf(attributes["rpc.grpc.status_code"]))) return true;
  return [attributes, ...events.map((event) => event.attributes)].some((one) =>
    ["error.type", "exception.type", "rpc.response.status_code"].some((key) =>
      lostType.test(firstText(one, key) ?? ""),
    ),
  );
}

/** Whether these spans trace a write, and no write of theirs got an answer. */
export function lostEveryWrite(nodes: readonly SpanNode[]): boolean {
  const writes = nodes.filter(writeOf);
  return writes.length > 0 && writes.every(({ span }) => gotNoAnswer(span));
}
