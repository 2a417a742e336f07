import type { Report } from "../api/report.ts";

/** For `pretty` only. */
export interface Terminal {
  color?: boolean;
  /** In columns. Without it, no line is broken. */
  width?: number;
}

interface Renderer {
  render(report: Report, options: Terminal): string;
}

/** Each is loaded only when it is asked for. */
const renderers = {
  pretty: (): Promise<Renderer> => import("./pretty.ts"),
  json: (): Promise<Renderer> => import("./json.ts"),
  ndjson: (): Promise<Renderer> => import("./ndjson.ts"),
  junit: (): Promise<Renderer> => import("./junit.ts"),
  markdown: (): Promise<Renderer> => import("./markdown.ts"),
  html: (): Promise<Renderer> => import("./html/page.ts"),
};

export type Format = keyof typeof renderers;
export const formats = Object.keys(renderers) as Format[];

export async function renderReport(report: Report, format: Format, options: Terminal = {}): Promise<string> {
  return (await renderers[format]()).render(report, options);
}
