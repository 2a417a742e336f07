import type { Report } from "../api/report.ts";
import { stringifyJson } from "../base/json.ts";
import { plainJson } from "./plain.ts";

export function render(report: Report): string {
  return `${plainJson(stringifyJson(report, 2))}\n`;
}
