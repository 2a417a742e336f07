import Big from "big.js";
import { LosslessNumber } from "lossless-json";
import type { Scalar } from "yaml";
import { clip } from "../../base/text.ts";

export interface ScalarContext {
  /** The whole file. */
  text: string;
  isJson: boolean;
  /** The key that the scalar is the value of. */
  key: string;
}

// OpenAPI writes the ends of a 64-bit range out in full, and a bound loses nothing by rounding.
const schemaBound = /^(minimum|maximum|exclusiveMinimum|exclusiveMaximum)$/;

/** Why an unquoted value may not mean what its writer meant, if it may not. */
export function ambiguity({ type, value, source = "", range }: Scalar, context: ScalarContext): string | undefined {
  if (type !== "PLAIN") return undefined;
  const end = range?.[1] ?? 0;
  const cut = /^[ \t]+(#(\d|\$\{)\S*)/.exec(context.text.slice(end, end + 80))?.[1];
  if (cut && typeof value === "string") {
    return `YAML takes ${cut} for a comment and cuts the text off there; put the text in quotes, or a space after #`;
  }
  if (typeof value !== "number" || (schemaBound.test(context.key) && Number.isFinite(value))) return undefined;
  const looksLikeAnId = /^(\+|-?0[\dxo])/.test(source) || (!context.isJson && /^\d+e\d+$/i.test(source));
  if (Number.isFinite(value) && !looksLikeAnId && isExact(value, source)) return undefined;
  const written = clip(source, 60);
  return `${written} would be read as the number ${value}; write "${written}", in quotes, to keep it as it is`;
}

function isExact(value: number, source: string): boolean {
  return /^\d+$/.test(source) ? String(value) === source : new Big(source).eq(value);
}

/** `20.00` keeps its digits, since it may yet be used as text. */
export function scalarValue({ value, source = "" }: Scalar): unknown {
  return typeof value === "number" && /^-?(0|[1-9]\d*)\.\d*0$/.test(source) ? new LosslessNumber(source) : value;
}
