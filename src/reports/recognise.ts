import { isObject, jsonOrText } from "../base/json.ts";

export const maxReportBytes = 256 * 2 ** 20;

/** How each format other than JSON begins, in every release. */
const openings = [
  /^\{"event":"(run|watch)-started",/,
  /^<\?xml [^>]*>\s*<testsuites [^>]*>\s*<testsuite [^>]*>\s*<properties>\s*<property name="run" value=/,
  /^<!doctype html>(\s*<(html|head|meta)\b[^>]*>)*\s*<title>[^<]*: (passed|failed|inconclusive) · Smokegate<\/title>/,
  /^\s*## (✅|❌|⚠️) `.*` (passed|failed|inconclusive)\r?\n/,
];

/** Whether one of our commands wrote this text as its report. */
export function isReport(text: string): boolean {
  if (openings.some((opening) => opening.test(text.slice(0, 10_000)))) return true;
  const data = jsonOrText(text);
  return (
    isObject(data) &&
    ["version", "suite", "verdict"].every((key) => key in data) &&
    [data.cases, data.findings, data.hazards, data.gaps].some(Array.isArray)
  );
}
