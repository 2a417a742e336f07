import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const smokePath = `${root}dist/smoke.js`;

interface Options {
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** Another build of the command. */
  program?: string;
}

/** Starts the built command. `output` grows as it prints, and `exited` gives the end result. */
export function startSmoke(args: string[], { env, cwd = root, program = smokePath }: Options = {}) {
  const child = spawn(process.execPath, [program, ...args], {
    cwd,
    env: { ...process.env, NO_COLOR: "1", FORCE_COLOR: undefined, GITHUB_STEP_SUMMARY: undefined, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const exited = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve, reject) => {
    child.once("error", reject).once("close", (code) => resolve({ code, ...output }));
  });
  return { child, output, exited };
}

export const smoke = (args: string[], options?: Options) => startSmoke(args, options).exited;
