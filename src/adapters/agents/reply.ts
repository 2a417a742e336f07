import type { AgentConfig } from "../../api/suite/agent.ts";
import { asText } from "../../base/json.ts";
import { select, selectAll } from "../../base/json-path.ts";
import { misshapen } from "./failure.ts";

/** All that the path selects, as text; undefined if that is nothing or null. */
export function textAt(body: unknown, path: string): string | undefined {
  const found = selectAll(body, path).filter((value) => value !== null);
  return found.length > 0 ? found.map(asText).join("\n") : undefined;
}

export function requireText(body: unknown, path: string): string {
  const text = textAt(body, path);
  if (text === undefined) throw misshapen(`has nothing at ${path}`, body);
  return text;
}

export function captureFrom(body: unknown, captures: AgentConfig["capture"] = {}): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(captures).map(([name, path]) => {
      const value = select(body, path);
      if (value === undefined || value === null) throw misshapen(`has nothing at ${path} to capture as ${name}`, body);
      return [name, value];
    }),
  );
}
