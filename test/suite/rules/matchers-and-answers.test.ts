import { expect, test } from "vitest";
import { loadWith, sound, withCase } from "../../support/suite.ts";

const each = (amount) => withCase({ expect: { ledgers: { refunds: { count: 1, each: { amount } } } } });
const refund = (rule) => ({ tools: { ...sound.tools, refund: { sideEffect: true, ...rule } } });
const whichOrder = { when: "(?i)which order", say: "Order ${order}." };

test.each([
  ["a range", each({ $min: 1, $max: "20.50" })],
  ["a pattern with a variable", each({ $matches: "^${order}" })],
  ["a record with a field named min", each({ min: 1, currency: "EUR" })],
  ["alternatives for noEffectWhen", refund({ noEffectWhen: [{ status: "held" }, { error: { $matches: "^Valid" } }] })],
  ["answers on the suite and on a case", { answers: [whichOrder], ...withCase({ answers: [whichOrder] }) }],
  [
    "an action that only an answer confirms",
    { ...refund({ needsConfirmation: true }), answers: [{ when: "\\?", say: "Yes.", confirms: true }] },
  ],
])("%s is sound", async (_, sections) => {
  expect(await loadWith(sections)).toMatchObject({ errors: [], warnings: [] });
});

test.each([
  ["a bound that is no amount", each({ $min: "a lot" }), "$min is not an amount"],
  ["bounds the wrong way round", each({ $min: 5, $max: 1 }), "cannot pass"],
  ["an empty part", each({ $contains: "" }), "$contains is empty"],
  ["no choice", each({ $oneOf: [] }), "needs a list"],
  ["a broken pattern", refund({ noEffectWhen: { error: { $matches: "(a" } } }), "invalid regular expression"],
  ["a broken pattern in an answer", { answers: [{ when: "(a", say: "Yes." }] }, "invalid regular expression"],
  [
    "an unknown variable in a case's answer",
    withCase({ answers: [{ when: "a", say: "${ordr}" }] }),
    "did you mean ${order}",
  ],
])("%s is one error", async (_, sections, message) => {
  expect((await loadWith(sections)).errors).toEqual([expect.stringContaining(message)]);
});

test.each([
  ["a test without its dollar", each({ contains: "20" }), "write $contains"],
  ["a noEffectWhen for any error", refund({ noEffectWhen: { error: { $matches: ".*" } } }), "fits any text"],
  ["a test among fields", each({ $min: 1, currency: "EUR" }), "compared as it stands"],
  ["another product's operator", each({ $gt: 1 }), "compared as it stands"],
  ["an answer that no case can expand", { answers: [{ when: "a", say: "${ordr}" }] }, "is never sent"],
  [
    "answers to a probe",
    withCase({ say: undefined, probe: { url: "${target}" }, expect: {}, answers: [whichOrder] }),
    "has no effect",
  ],
])("%s is one warning", async (_, sections, message) => {
  expect(await loadWith(sections)).toMatchObject({ errors: [], warnings: [expect.stringContaining(message)] });
});
