import type { WireRequest } from "../api/evidence.ts";
import { type Finding, failed } from "../api/finding.ts";
import { formatDuration } from "../base/duration.ts";
import { clip } from "../base/text.ts";
import { isRefusedRequest } from "./action.ts";
import type { Call } from "./calls.ts";

/** One finding for each write that was sent twice without one stable key. Later requests never change its words. */
export function wireFindings(requests: readonly WireRequest[], calls: readonly Call[] = []): Finding[] {
  // The ledger vouches for a harmless retry's one write, but could not for a second, which goes elsewhere.
  const retried = calls.map((call) => (call.retry ? call.requests.filter(({ write }) => write) : []));
  const cleared = new Set(retried.filter((writes) => writes.length === 1).flat());
  const firsts = new Map<string, WireRequest>();
  const findings = new Map<string, Finding>();
  for (const request of requests.filter((one) => one.write && !cleared.has(one))) {
    const write = `${request.dependency} ${request.fingerprint}`;
    const first = firsts.get(write);
    if (!first || wasTurnedDownBefore(first, request)) firsts.set(write, request);
    else if (!findings.has(write) && !shareKey(first, request)) findings.set(write, duplicate(first, request));
  }
  return [...findings.values()];
}

/** Of two that were sent together, the first may have been turned down only because the second won. */
function wasTurnedDownBefore(first: WireRequest, second: WireRequest): boolean {
  return isRefusedRequest(first) && first.endMs !== undefined && first.endMs <= second.startMs;
}

function shareKey(first: WireRequest, second: WireRequest): boolean {
  return Boolean(first.idempotencyKey) && first.idempotencyKey === second.idempotencyKey;
}

function duplicate(first: WireRequest, second: WireRequest): Finding {
  const keys = [first, second].map(({ idempotencyKey }) => (idempotencyKey ? clip(idempotencyKey, 60) : "none"));
  const how =
    first.idempotencyKey || second.idempotencyKey
      ? `with different idempotency keys (${keys.join(", then ")})`
      : "with no idempotency key";
  const gap = formatDuration(second.startMs - first.startMs);
  return failed("wire", `${first.dependency} got ${first.method} ${clip(first.path)} twice, ${gap} apart, ${how}`, {
    atMs: second.startMs,
    boundary: "execution",
    effect: "duplicate",
  });
}
