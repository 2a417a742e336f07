/** Anything shorter turns up by chance everywhere. */
const shortest = 3;
/** Anything shorter is removed only where it stands as a word of its own. */
export const distinctLength = 8;
const shortestClipped = 4;
const wordCharacter = /[\p{L}\p{N}_-]/u;
const escapeAtEnd = /(\\[nrt]|\\u[\da-f]{4}|%[\da-f]{2})$/i;

interface Bucket {
  lengths: number[];
  phrases: string[];
}

function headAt(text: string, at: number): number {
  return (text.charCodeAt(at) << 20) ^ (text.charCodeAt(at + 1) << 10) ^ text.charCodeAt(at + 2);
}

function standsAlone(text: string, start: number, end: number): boolean {
  if (wordCharacter.test(text.charAt(end))) return false;
  return !wordCharacter.test(text.charAt(start - 1)) || escapeAtEnd.test(text.slice(Math.max(0, start - 6), start));
}

/** Text to take out of other text. Phrases are indexed by their first letters, so their number hardly costs time. */
export class Phrases {
  readonly #labels = new Map<string, string>();
  readonly #buckets = new Map<number, Bucket>();

  add(phrase: string, label: string): void {
    if (phrase.length < shortest || this.#labels.has(phrase)) return;
    this.#labels.set(phrase, label);
    const bucket = this.#buckets.get(headAt(phrase, 0)) ?? { lengths: [], phrases: [] };
    this.#buckets.set(headAt(phrase, 0), bucket);
    bucket.phrases.push(phrase);
    if (!bucket.lengths.includes(phrase.length)) {
      bucket.lengths.push(phrase.length);
      bucket.lengths.sort((a, b) => b - a);
    }
  }

  /** Phrases that overlap are replaced as one, so that no tail of either is left. */
  remove(text: string, minLength = shortest): string {
    if (this.#labels.size === 0) return text;
    const clips = /…|\.\.\.|\*\*\*|$/g;
    let clipAt = -1;
    let kept = "";
    let done = 0;
    for (let at = 0; at + shortest <= text.length; at++) {
      const bucket = this.#buckets.get(headAt(text, at));
      if (!bucket) continue;
      if (clipAt <= at) {
        clips.lastIndex = at + 1;
        clipAt = clips.exec(text)?.index ?? text.length;
      }
      const whole = this.#wholeAt(text, at, bucket, minLength);
      const clipped = clipAt < text.length && clipAt > at + (whole?.length ?? 0) && startOf(text, at, clipAt, bucket);
      const phrase = clipped || whole;
      if (!phrase) continue;
      if (at >= done) kept += text.slice(done, at) + this.#labels.get(phrase);
      done = Math.max(done, clipped ? clipAt : at + phrase.length);
    }
    return kept + text.slice(done);
  }

  #wholeAt(text: string, at: number, { lengths }: Bucket, minLength: number): string | undefined {
    for (const length of lengths) {
      if (length < minLength || at + length > text.length) continue;
      const phrase = text.slice(at, at + length);
      if (this.#labels.has(phrase) && (length >= distinctLength || standsAlone(text, at, at + length))) return phrase;
    }
    return undefined;
  }
}

/** The phrase that begins with this stretch of the text. */
function startOf(text: string, start: number, end: number, { lengths, phrases }: Bucket): string | undefined {
  if (end - start < shortestClipped || end - start > (lengths[0] ?? 0)) return undefined;
  const stretch = text.slice(start, end);
  return phrases.find((phrase) => phrase.startsWith(stretch));
}
