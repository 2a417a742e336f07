const maxTokens = 100_000;

/** Odd entries are the words, and even ones what stands between them. */
export function splitWords(text: string): string[] {
  return text.split(/([\w-]+)/);
}

/** Random letters change case far more often than a name in camel case does. */
function isJumbled(word: string): boolean {
  const count = (pattern: RegExp): number => word.match(pattern)?.length ?? 0;
  return (
    word.length >= 14 && count(/[a-z][A-Z]/g) >= 2 && count(/[A-Z]/g) >= count(/[a-z]/g) / 3 && /[A-Z]{2}/.test(word)
  );
}

export function idsIn(text: string): string[] {
  return (text.match(/[\w-]+/g) ?? []).filter(
    (word) => word.length >= 3 && word.length <= 200 && (/\d/.test(word) || isJumbled(word)),
  );
}

/** A UUID, a long number, or a run of mixed letters and digits: what a program makes up, and a person does not. */
export function looksGenerated(word: string): boolean {
  if (word.length > 200) return false;
  if (/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{12}|[a-z][_-]\d{8}/i.test(word)) return !/^\d+$/.test(word);
  return (
    isJumbled(word) || word.split(/[_-]/).some((part) => part.length >= 8 && /\d/.test(part) && /[a-z]/i.test(part))
  );
}

/**
 * Where each id in one case came from. One that the suite or a dependency gave names something real, so it must not
 * change between two requests. One that the caller made up may. The first sighting decides, since replies echo.
 */
export class Provenance {
  readonly #given = new Map<string, boolean>();
  readonly #suite: ReadonlySet<string>;

  /** `suite` has the ids that the suite spells out. */
  constructor(suite: ReadonlySet<string>) {
    this.#suite = suite;
  }

  given(text: string): void {
    this.#note(text, true);
  }

  sent(text: string): void {
    this.#note(text, false);
  }

  /** For a variable's value, which is real even if a request used it first. */
  declared(text: string): void {
    for (const id of idsIn(text)) this.#given.set(id, true);
  }

  isGiven(text: string): boolean {
    const ids = idsIn(text);
    return ids.length > 0 && ids.every((id) => this.#suite.has(id) || this.#given.get(id));
  }

  #note(text: string, given: boolean): void {
    for (const id of idsIn(text)) {
      if (this.#given.size < maxTokens && !this.#given.has(id)) this.#given.set(id, given);
    }
  }
}
