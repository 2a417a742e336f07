import type { Finding } from "../api/finding.ts";
import type { CaseResult } from "../api/report.ts";
import type { Inputs, Suite } from "../api/suite/suite.ts";
import { isExactNumber, isObject } from "../base/json.ts";
import { formsOf } from "./forms.ts";
import { distinctLength, Phrases } from "./phrases.ts";
import type { Redactor } from "./port.ts";
import { cleanResult, startOfQuote, withoutConversation, withoutQuotedAnswer, withRepliesChanged } from "./result.ts";
import { configuredSecrets, isCredentialParameter, secretParts, valuesBehind } from "./secrets.ts";
import { findSensitive, labelsFor, masked, maxDepth, redacted } from "./sensitive.ts";

const withheld = "[withheld]";
const maxPhraseLength = 16_384;

// Credentials that nobody declared still give themselves away by where they stand.
const urlPassword = /(:\/\/[^\s/:@]{0,200}:)[^\s/"]{1,500}@/g;
const authorization = /\b(Bearer |Basic )(?=[\w.~+/-]{0,500}[\d=])[\w.~+/-]{12,}=*/g;
const parameter = /([?&]([\w.-]{1,64})=)[^&#\s"\\]+/g;
const quotedField = /((["'])([\w -]{1,64})\2\s{0,4}:\s{0,4}(["']))(?:(?!\4)[^\\…]|\\.){1,4096}/g;
const tokenLike = /(?<![\w+/=-])(?=[\w+/=-]{0,200}\d)(?=[\w+/=-]{0,200}[a-z])[\w+/=-]{12,}/gi;

export function createRedactor(suite: Suite, inputs: Inputs): Redactor {
  const phrases = new Phrases();
  const omits = suite.privacy.conversations === "omit";
  // A reply can repeat a value before the span or the record comes that names its field.
  const learnsLate = !["none", "reply"].includes(suite.traces.source) || Object.keys(suite.ledgers).length > 0;
  /** Long as a token, but seen to be an id. */
  const ids = new Set<unknown>();
  const known = new Set<string>();
  const labelOf = labelsFor(suite.privacy.mask);
  const hasMasks = suite.privacy.mask.length > 0;

  function add(value: string, label: string): void {
    if (known.has(value)) return;
    known.add(value);
    if (value.length < 3) return;
    for (const form of formsOf(value.slice(0, maxPhraseLength))) phrases.add(form, label);
  }

  function addSecret(value: string): void {
    if (!known.has(value)) for (const part of secretParts(value)) add(part, redacted);
  }

  function learnValue(value: string, label: string): void {
    if (value === redacted || value === masked) return;
    if (label === redacted) addSecret(value);
    else {
      const bare = value.trim().slice(0, maxPhraseLength);
      add(bare, masked);
      for (const form of [bare.toLowerCase(), bare.toUpperCase()]) phrases.add(form, masked);
    }
  }

  function learn(data: unknown): void {
    findSensitive(data, labelOf, (field, value) => learnValue(value, labelOf(field) ?? redacted), ids);
  }

  function text(raw: string): string {
    learn(raw);
    return phrases
      .remove(omits ? withoutQuotedAnswer(raw) : raw)
      .replace(urlPassword, `$1${redacted}@`)
      .replace(authorization, `$1${redacted}`)
      .replace(parameter, (whole, start: string, name: string) => {
        const label = isCredentialParameter(name) ? redacted : labelOf(name);
        return label ? start + label : whole;
      })
      .replace(quotedField, (whole, start: string, _quote: string, name: string) => {
        const label = labelOf(name);
        return label ? start + label : whole;
      });
  }

  function name(raw: string): string {
    return Object.hasOwn(suite.tools, raw) ? raw : phrases.remove(raw, distinctLength);
  }

  function data(value: unknown, depth = 0): unknown {
    if (typeof value === "string") return text(value);
    if (depth > maxDepth) return "[nested too deeply]";
    if (Array.isArray(value)) return value.map((item) => data(item, depth + 1));
    if (typeof value === "number" || isExactNumber(value)) {
      const digits = name(String(value));
      return digits === String(value) ? value : digits;
    }
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => {
        const label = item === null || typeof item === "boolean" ? undefined : labelOf(key);
        return [name(key), label ?? data(item, depth + 1)];
      }),
    );
  }

  function early({ check, message }: Finding): string {
    const clean = text(message);
    const start = learnsLate ? startOfQuote({ check, message: clean }) : undefined;
    if (start === undefined) return clean;
    const safe = hasMasks ? 0 : [...clean.slice(start).matchAll(tokenLike)].find(([word]) => !ids.has(word))?.index;
    return safe === undefined ? clean : `${clean.slice(0, start + safe)}…`;
  }

  function result(raw: CaseResult, { isCutShort = false } = {}): CaseResult {
    const { turns, toolCalls, wire, records } = raw.timeline;
    learn([
      turns.map((turn) => [turn.say, turn.request, turn.reply, turn.error]),
      toolCalls.map((call) => [call.arguments, call.result, call.error]),
      wire.map((request) => request.path),
      records.map((record) => record.data),
      [...raw.findings, ...(raw.earlierFindings ?? [])].map((finding) => finding.message),
      raw.warnings,
    ]);
    const clean = cleanResult(omits ? withoutConversation(raw) : raw, { text, name, data });
    if (!(isCutShort && learnsLate)) return clean;
    const unlessId = (word: string): string =>
      ids.has(word) || turns.some(({ say }) => say?.includes(word)) ? word : withheld;
    const withhold = (said: string): string => (hasMasks ? withheld : said.replace(tokenLike, unlessId));
    return withRepliesChanged(clean, early, withhold);
  }

  for (const secret of configuredSecrets(suite, inputs)) addSecret(secret);
  const cases = suite.cases.flatMap((testCase) => [testCase.vars, ...(testCase.turns ?? []).map((turn) => turn.vars)]);
  for (const [key, value] of [suite.vars, suite.pools, inputs.vars, ...cases].flatMap((v) => Object.entries(v ?? {}))) {
    learn({ [key]: typeof value === "string" ? valuesBehind(value, suite, inputs, true) : value });
  }
  return { addSecret, learn, text, data: (value) => data(value), early, result };
}
