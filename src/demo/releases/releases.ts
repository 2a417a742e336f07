import { UsageError } from "../../base/errors.ts";
import type { Agent } from "../agent/loop.ts";
import { codeChanges } from "./code-changes.ts";
import { promptLines } from "./prompt-lines.ts";

const releases = new Map<string, (agent: Agent) => Partial<Agent>>([["good", (): Partial<Agent> => ({})]]);
for (const [name, { line }] of Object.entries(promptLines)) {
  releases.set(name, ({ prompt }) => ({ prompt: withLine(prompt, line) }));
}
for (const [name, change] of Object.entries(codeChanges)) releases.set(name, change);

export function withLine(prompt: string, line: string): string {
  return `${prompt.trimEnd()}\n${line}\n`;
}

/** The good agent, changed by each release in a list such as `retry-prompt,no-timeout`. */
export function asRelease(good: Agent, names: string): Agent {
  const agent = { ...good };
  for (const name of names.split(",")) {
    const change = releases.get(name.trim());
    if (!change) {
      throw new UsageError(`AGENT_RELEASE: no release is called "${name}"; use ${[...releases.keys()].join(", ")}`);
    }
    Object.assign(agent, change({ ...agent }));
  }
  return agent;
}
