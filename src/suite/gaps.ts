import { gapIn } from "../api/suite/gap.ts";
import { isObject } from "../base/json.ts";
import { clip } from "../base/text.ts";
import { error, type Path, type Problem } from "./problem.ts";

/** The places that a draft has left for a person to fill in. */
export function markedGaps(value: unknown, path: Path = []): Problem[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => markedGaps(item, [...path, index]));
  if (isObject(value)) return Object.entries(value).flatMap(([key, item]) => markedGaps(item, [...path, key]));
  const wanted = gapIn(value);
  return wanted === undefined ? [] : [error(path, `is a marked gap; it needs ${clip(wanted)}`)];
}
