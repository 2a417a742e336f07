// A drafted suite marks what traces cannot tell. The mark is no valid variable, so no other text can be taken for one.

export function markedGap(what: string): string {
  return `\${TODO: ${what}}`;
}

/** What is asked for, if the value is a marked gap. */
export function gapIn(value: unknown): string | undefined {
  return typeof value === "string" ? /^\$\{TODO: (.*)\}$/s.exec(value)?.[1] : undefined;
}
