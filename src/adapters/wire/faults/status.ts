import { STATUS_CODES } from "node:http";
import { ownAnswer } from "../message.ts";
import type { Fault } from "./fault.ts";

/** The proxy answers in the dependency's place, so nothing is written. */
export function status(code: number): Fault {
  return { words: `answered ${code}`, apply: async () => ownAnswer(code, STATUS_CODES[code] ?? "Error") };
}
