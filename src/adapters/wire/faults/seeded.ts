import { createHash } from "node:crypto";
import { dropReply } from "./drop-reply.ts";
import type { Fault } from "./fault.ts";
import { status } from "./status.ts";

const serverErrors = [500, 502, 503, 504];
const silenceMs = 10_000;

/** A timeout or a 5xx for `rate` of all calls. It depends on `call` alone, so no order of events can change it. */
export function seededFault(rate: number, call: readonly (string | number)[]): Fault | undefined {
  const draw = createHash("sha256").update(JSON.stringify(call)).digest();
  if (draw.readUInt32BE(0) / 2 ** 32 >= rate) return undefined;
  const fault = draw.readUInt8(4) % 2 ? dropReply(silenceMs) : status(serverErrors[draw.readUInt8(5) % 4] ?? 500);
  return { ...fault, words: `${fault.words} (seeded)` };
}
