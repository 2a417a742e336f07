import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestContext } from "vitest";
import { start } from "../integration/frameworks/harness.ts";
import { folder } from "../support/folder.ts";

/** The path of something that .ci/compat has installed. */
export function installed(...path: string[]) {
  if (!process.env.COMPAT_TOOLS) throw new Error("COMPAT_TOOLS is not set; .ci/compat sets it");
  return join(process.env.COMPAT_TOOLS, ...path);
}

const accepts = (port: number) =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(socket.end())).on("error", () => resolve(false));
  });

export async function listensOn(port: number, signal: AbortSignal) {
  while (!(await accepts(port))) await sleep(200, undefined, { signal });
}

/** Starts a server with an empty home folder, and waits for its port. */
export async function startServer(context: TestContext, [command, ...args]: string[], port: number, env = {}) {
  const PATH = `${installed("programs/bin")}:${process.env.PATH}`;
  const { child, died } = start(context, command!, args, { PATH, HOME: folder(), PORT: String(port), ...env });
  child.stdout.resume();
  await Promise.race([listensOn(port, context.signal), died]);
  return `http://127.0.0.1:${port}`;
}
