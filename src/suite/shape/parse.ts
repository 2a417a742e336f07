import { type Suite, suiteSchema } from "../../api/suite/suite.ts";
import { own } from "../../base/json.ts";
import type { Path } from "../problem.ts";
import { problemsOf, wording } from "./issues.ts";
import { type Settling, settle } from "./settle.ts";

type Holder = Record<string, unknown>;

const maxRounds = 8;
const required: Holder = { version: 1, name: "suite" };

/**
 * Parses as much of a suite as is sound. Each broken part is reported, marked as damage and left out, so that the
 * rules can still be held against the rest and one run shows every error.
 */
export function parseSuite(written: Holder, settling: Settling): Suite | undefined {
  const { problems, damage } = settling;
  const data = settle(written, settling) as Holder;
  for (let round = 0; round < maxRounds; round++) {
    // Compiling the schema would cost more than the one use of it.
    const parsed = suiteSchema.safeParse(data, { error: wording, reportInput: true, jitless: true });
    if (parsed.success) return parsed.data;
    const found = parsed.error.issues.flatMap((issue) => problemsOf(issue));
    for (const problem of found) if (!damage.touches(problem.path)) problems.push(problem);
    for (const path of found.map((problem) => removable(data, problem.path))) {
      damage.add(path);
      leaveOut(data, path);
    }
  }
  return undefined;
}

function at(data: Holder, path: Path): unknown {
  return path.reduce<unknown>(
    (value, key) => own(value && typeof value === "object" ? (value as Holder) : undefined, String(key)),
    data,
  );
}

/** The nearest part that can go without moving the items of a list, whose places are known by number. */
function removable(data: Holder, path: Path): Path {
  const isCase = path.length === 2 && path[0] === "cases";
  if (path.length <= 1 || isCase) return path;
  // Without its type, a ledger would be judged as one of the default type.
  return typeof path.at(-1) === "number" || path.at(-1) === "type" || at(data, path) === undefined
    ? removable(data, path.slice(0, -1))
    : path;
}

function leaveOut(data: Holder, path: Path): void {
  const holder = at(data, path.slice(0, -1)) as Holder | undefined;
  const key = String(path.at(-1));
  if (!holder) return;
  if (Array.isArray(holder)) holder[Number(key)] = { name: `case ${key}`, probe: { url: "-" } };
  else if (holder === data && Object.hasOwn(required, key)) holder[key] = required[key];
  else delete holder[key];
}
