import { execFile } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { connect } from "../../../src/kubernetes/api.ts";

const explanations = {
  KUBECONFIG: "a cluster with Gateway API",
  SMOKEGATE_IMAGE: "REPOSITORY:TAG, built from the Dockerfile and loaded into the cluster",
  SMOKEGATE_GATEWAY_URL: "where the Gateway listens; SMOKEGATE_GATEWAY names it, by default default/gateway",
  SMOKEGATE_RELEASED: "a folder with a built folder for each release; see .ci/install/released.sh",
  SMOKEGATE_RELEASED_IMAGE: "REPOSITORY:TAG, built from 6355798 and loaded into the cluster",
  SMOKEGATE_SIGNAL: "a command that is run as `COMMAND KILL|STOP|CONT apiserver`, and restarts what it kills",
};

export function setting(name: keyof typeof explanations) {
  const value = process.env[name];
  if (!value) throw new Error(`these tests need ${name}: ${explanations[name]}`);
  return value;
}

setting("KUBECONFIG");
export const api = connect();
export const image = setting("SMOKEGATE_IMAGE");
const [gatewayNamespace, gatewayName] = (process.env.SMOKEGATE_GATEWAY ?? "default/gateway").split("/");
export const gateway = { namespace: gatewayNamespace, name: gatewayName };

/** Gives the program's standard output, or throws with all that it printed. */
export function run(program: string, args: string[], input?: string) {
  return new Promise<string>((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 64 << 20 }, (error, stdout) =>
      error ? reject(new Error(`${error.message}${stdout}`)) : resolve(stdout),
    );
    child.stdin!.on("error", () => {}).end(input);
  });
}

export const kubectl = (args: string[], input?: string) => run("kubectl", args, input);
export const helm = (args: string[]) => run("helm", args);

export const signalApiServer = (signal: "KILL" | "STOP" | "CONT") =>
  run("sh", ["-c", `${setting("SMOKEGATE_SIGNAL")} ${signal} apiserver`]);

/** Polls until the check gives something truthy. A check that throws is tried again. */
export async function eventually<T>(what: string | (() => string), check: () => T | Promise<T>, timeoutMs = 150_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let failure = "";
    try {
      const result = await check();
      if (result) return result as Exclude<T, false | undefined | null | "" | 0>;
    } catch (error) {
      failure = `: ${error}`;
    }
    if (Date.now() > deadline)
      throw new Error(`gave up waiting for ${typeof what === "string" ? what : what()}${failure}`);
    await setTimeout(250);
  }
}

/** `kubectl wait`, tried again: it fails at once on an object that does not exist yet, or has no conditions yet. */
export const waitFor = (condition: string, args: string[]) =>
  eventually(`${args.join(" ")} to be ${condition}`, () => kubectl(["wait", `--for=condition=${condition}`, ...args]));
