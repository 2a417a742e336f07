import type { Command } from "../api/suite/variables.ts";
import { formatDuration } from "../base/duration.ts";
import { fileProblem } from "../base/files.ts";
import { readCapped, TooLargeError } from "../base/read.ts";
import { clip, formatSize } from "../base/text.ts";
import { unlessAborted } from "../base/time.ts";

export interface CommandOptions {
  input?: string;
  timeoutMs: number;
  /** Of standard output, and of standard error. */
  maxBytes: number;
  signal: AbortSignal;
}

export interface Exit {
  code: number;
  stdout: string;
  stderr: string;
}

const stackFrame = /^\s+(at |from |File ")|^Node\.js v\d|^\s*\}$/;
const errorLine = /^(\s*\[cause\]: |Caused by: )?[\w.]{0,200}(error|exception)\b|^(panic|fatal)\b|^thread .* panicked/i;

/** The process groups that are running, which must not outlive this process. */
const groups = new Set<number>();

/** Runs a program once, with no shell. It throws unless the program exits by itself, and leaves no child behind. */
export async function runCommand({ line, env, cwd }: Command, options: CommandOptions): Promise<Exit> {
  const { input = "", timeoutMs, maxBytes, signal } = options;
  const { execa } = await import("execa");
  signal.throwIfAborted();
  const [program = "", ...args] = line;
  // execa stops only the program itself, so it gets a process group of its own, and the limits are kept here.
  const detached = process.platform !== "win32";
  const child = execa(program, args, { cwd, env, extendEnv: false, input, detached, buffer: false, reject: false });
  const { pid } = child;
  if (pid === undefined) throw new Error(`${program} could not be started: ${fileProblem((await child).cause)}`);
  if (groups.size === 0) process.once("exit", stopAll);
  groups.add(pid);
  // A child that it left running would hold its output open.
  child.once("exit", () => stop(pid));
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const [stdout, stderr, { exitCode, signal: killedBy }] = await unlessAborted(
      Promise.all([readCapped(child.stdout, maxBytes), readCapped(child.stderr, maxBytes), child]),
      AbortSignal.any([signal, timeout]),
    );
    if (exitCode === undefined) throw new Error(`${program} was ended by ${killedBy}`);
    return { code: exitCode, stdout: new TextDecoder().decode(stdout), stderr: stderr.toString() };
  } catch (error) {
    if (error instanceof TooLargeError) {
      throw new Error(`${program} printed more than the limit of ${formatSize(maxBytes)}, and was stopped`);
    }
    if (!timeout.aborted || signal.aborted) throw error;
    throw new Error(`${program} did not finish within ${formatDuration(timeoutMs)}, and was stopped`);
  } finally {
    stop(pid);
    child.stdout.destroy();
    child.stderr.destroy();
  }
}

/** What it printed, on one line: its output, and the part of its errors that gives the cause. */
export function printedBy({ stdout, stderr }: Exit): string {
  const lines = stderr.split(/\r?\n/).filter((line) => line.trim() !== "" && !stackFrame.test(line));
  // Node, Java and Go print the cause before the stack, and Python after it.
  const named = lines.findLastIndex((line) => errorLine.test(line));
  const cause = lines.slice(named < 0 ? -3 : named).slice(0, 3);
  const parts = [stdout, cause.join(" ")].map((text) => clip(text.trim().slice(0, 2000).replace(/\s+/g, " "), 500));
  return parts.filter(Boolean).join("; ") || "it printed nothing";
}

function stop(pid: number): void {
  if (!groups.delete(pid)) return;
  if (groups.size === 0) process.off("exit", stopAll);
  try {
    process.kill(process.platform === "win32" ? pid : -pid, "SIGKILL");
  } catch {
    // They have all ended.
  }
}

function stopAll(): void {
  for (const pid of groups) stop(pid);
}
