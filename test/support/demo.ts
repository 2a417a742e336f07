import { spawn } from "node:child_process";
import { cpSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { folder } from "./folder.ts";
import { root } from "./smoke.ts";

/** What the package ships, far from the checkout. */
export function installed() {
  const path = folder();
  for (const name of ["package.json", "dist", "cases"]) cpSync(join(root, name), join(path, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(path, "node_modules"));
  return path;
}

/** Runs `smoke demo` as the leader of a new process group, which its children join, as under a terminal. */
export function startDemo(args: string[] = [], packageFolder = installed()) {
  const temporary = folder();
  const child = spawn(process.execPath, [join(packageFolder, "dist/smoke.js"), "demo", ...args], {
    cwd: folder(),
    env: { TMPDIR: temporary, NO_COLOR: "1" },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  const output = { text: "" };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output.text += text;
    });
  }
  /** Signals the demo and all that it started. False if none of them is left. */
  function signalGroup(signal: NodeJS.Signals | 0) {
    try {
      return process.kill(-child.pid!, signal);
    } catch {
      return false;
    }
  }
  const ended = new Promise<number | null>((resolve) => child.once("close", resolve)).then((code) => ({
    code,
    text: output.text,
    left: { processes: signalGroup(0), files: readdirSync(temporary) },
  }));
  return { child, output, ended, signalGroup };
}

export const nothingLeft = { processes: false, files: [] };

/** The weight and the mark of each step that the demo showed. */
export const stepsIn = (text: string) =>
  [...text.matchAll(/(\d+)% of traffic {2}(\S)/g)].map(([, n, mark]) => `${n}${mark}`);
