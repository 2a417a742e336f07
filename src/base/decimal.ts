import Big from "big.js";
import { isExactNumber } from "./json.ts";

// No leading zero and no exponent: "007" and "1e3" are ids, not amounts.
const decimalText = /^-?(0|[1-9]\d{0,99})(\.\d{1,100})?$/;

/** The exact decimal that a number, or text such as "20.00", stands for. */
export function decimalOf(value: unknown): Big | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? new Big(value) : undefined;
  if (typeof value === "string") return decimalText.test(value) ? new Big(value) : undefined;
  if (!isExactNumber(value)) return undefined;
  const exact = new Big(value.value);
  // Adding 1e999999999 to anything would write out all of its digits.
  return Math.abs(exact.e) <= 400 ? exact : undefined;
}

export function total(amounts: readonly Big[]): Big {
  return amounts.reduce((sum, amount) => sum.plus(amount), new Big(0));
}
