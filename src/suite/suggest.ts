import { distance } from "fastest-levenshtein";
import { clip } from "../base/text.ts";

const plain = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, "");

/** Swapped letters are one slip. */
function gapBetween(a: string, b: string): number {
  const gap = distance(a, b);
  return gap === 2 && [...a].sort().join("") === [...b].sort().join("") ? 1 : gap;
}

export function closest(given: string, known: Iterable<string>): string | undefined {
  const word = plain(given.slice(0, 200));
  const [best] = [...known].map((name) => ({ name, gap: gapBetween(word, plain(name)) })).sort((a, b) => a.gap - b.gap);
  return best && best.gap <= Math.max(word.length > 3 ? 2 : 1, word.length / 3) ? best.name : undefined;
}

/** The end of a message about an unknown name: the nearest known one, or else all of them. */
export function suggest(given: string, known: Iterable<string>): string {
  const names = [...new Set(known)];
  const near = closest(given, names);
  if (near !== undefined) return `did you mean "${near}"?`;
  return names.length > 0 ? `known: ${clip(names.join(", "), 240)}` : "the suite declares none";
}
