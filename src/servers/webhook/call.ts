import * as z from "zod";
import type { Report } from "../../api/report.ts";
import { UsageError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { isHttpUrl } from "../../base/url.ts";

export interface HookCall {
  /** One of the allowed targets, as it was configured. */
  target: string;
  /** Flagger's hash of the version under test; empty from an old Flagger. */
  checksum: string;
}

const payloadSchema = z.object({
  checksum: z.string().max(200).nullish(),
  metadata: z.object({ target: z.string() }),
});

/** One spelling for each URL, or undefined for what is no HTTP URL. */
export function normalTarget(text: string): string | undefined {
  return isHttpUrl(text) ? new URL(text).href.replace(/\/+$/, "") : undefined;
}

/** Even with one allowed target the hook must name it, or another Canary could borrow its pass. */
export function parseCall(body: string, allowed: readonly string[]): HookCall {
  let payload: z.output<typeof payloadSchema>;
  try {
    payload = payloadSchema.parse(JSON.parse(body));
  } catch {
    throw new UsageError("expected Flagger's JSON payload, with the canary's URL in the hook's metadata.target");
  }
  const asked = normalTarget(payload.metadata.target);
  const target = asked && allowed.find((one) => normalTarget(one) === asked);
  if (!target) throw new UsageError(`metadata.target "${clip(payload.metadata.target)}" is not an --allow-target`);
  return { target, checksum: payload.checksum ?? "" };
}

/** Flagger copies the answer into a Kubernetes Event. */
const maxFindings = 10;

type Summary = Pick<Report, "verdict" | "run"> & { findings: { case: string; check: string; message: string }[] };

export function summaryOf({ verdict, run, cases }: Report): Summary {
  const own = cases.filter(({ stopped }) => !stopped);
  const telling = own.some(({ findings }) => findings.length > 0) ? own : cases;
  const findings = telling
    .flatMap(({ name, findings }) =>
      findings.map(({ check, verdict, message }) => ({ case: name, check, verdict, message: clip(message, 600) })),
    )
    .sort((a, b) => Number(b.verdict === "failed") - Number(a.verdict === "failed"));
  return { verdict, run, findings: findings.slice(0, maxFindings) };
}
