import { randomInt } from "node:crypto";
import { mapLeaves } from "../../../base/json.ts";
import { literally } from "../../../base/text.ts";
import { looksGenerated } from "../provenance.ts";

const scrubbed = /\[(redacted|masked)\]/;
const alphabets = ["0123456789", "abcdef", "ghjkmnpqrstvwxyz", "ABCDEF", "GHJKMNPQRSTVWXYZ"];

/** Another id of the same form, so that it passes the same guards and patterns. A prefix such as the BK of BK000123 stays. */
export function mint(id: string): string {
  const redraw = (character: string): string => {
    const alphabet = alphabets.find((letters) => letters.includes(character)) ?? character;
    return alphabet.charAt(randomInt(alphabet.length));
  };
  // In ord_4f9a81c2_eu it is the middle that was generated.
  const parts = id.split(/([_-])/);
  const at = parts.findLastIndex((part) => looksGenerated(part) || /\d{8}/.test(part));
  const part = parts.at(at) ?? "";
  const kept = Math.max(/^([A-Z]+|[A-Z]?[a-z]+)?\d?/.exec(part)?.[0].length ?? 0, part.length - 8);
  return parts.with(at, part.slice(0, kept) + part.slice(kept).replace(/./g, redraw)).join("");
}

/** What this run calls the things that the recording knew by other names. */
export class Aliases {
  readonly #current = new Map<string, string>();
  #pattern: RegExp | undefined;

  add(recorded: string, current: string): void {
    // One mark stands for many values, so it can be no name for any one of them.
    if (scrubbed.test(recorded) || (!this.#current.has(recorded) && recorded === current)) return;
    this.#current.set(recorded, current);
    // A short number may as well be an amount, so it is never replaced within other text.
    const names = [...this.#current.keys()].filter((name) => name.length >= 3 && !/^[\d.-]{1,7}$/.test(name));
    const escaped = names.sort((a, b) => b.length - a.length).map(literally);
    this.#pattern =
      names.length > 0 ? new RegExp(`(?<![A-Za-z\\d])(?:${escaped.join("|")})(?![A-Za-z\\d])`, "g") : undefined;
  }

  has(recorded: string): boolean {
    return this.#current.has(recorded);
  }

  agree(recorded: string, current: string): boolean {
    return this.#current.get(recorded) === current || this.text(recorded) === current;
  }

  text(text: string, encode: (value: string) => string = String): string {
    return this.#pattern ? text.replace(this.#pattern, (name) => encode(this.#current.get(name) ?? name)) : text;
  }

  data(data: unknown): unknown {
    return mapLeaves(data, (leaf) => (typeof leaf === "string" ? this.text(leaf) : leaf));
  }
}
