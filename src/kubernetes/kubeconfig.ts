import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { parse } from "yaml";
import { textIn } from "../base/encoding.ts";
import { messageOf, UsageError } from "../base/errors.ts";

export interface ConnectOptions {
  kubeconfig?: string;
  context?: string;
}

/** The parts of a file that the library reads otherwise than kubectl does. */
interface RawConfig {
  users?: { user?: { tokenFile?: string; exec?: { command?: string } } | null }[] | null;
}

/**
 * Reads what kubectl would: each value comes from the first file that has it, and a listed file that is missing is
 * skipped. The library takes the last file's context, and so would ask another cluster.
 */
export function loadKubeconfig({ kubeconfig, context }: ConnectOptions, env = process.env): KubeConfig {
  const listed = (env.KUBECONFIG || join(env.HOME ?? homedir(), ".kube", "config")).split(delimiter);
  const files = (kubeconfig ? [kubeconfig] : listed.filter((path) => existsSync(path))).map(readConfig);
  const config = new KubeConfig();
  if (files.length === 0 && env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else {
    // Of several entries with one name, the library finds the first.
    config.loadFromOptions({
      clusters: files.flatMap(({ clusters }) => clusters),
      contexts: files.flatMap(({ contexts }) => contexts),
      users: files.flatMap(({ users }) => users),
      currentContext: files.find(({ currentContext }) => currentContext)?.currentContext ?? "",
    });
  }
  const chosen = context ?? config.getCurrentContext();
  if ((context !== undefined || chosen) && !config.getContextObject(chosen)) {
    throw new UsageError(`the kubeconfig has no context "${chosen}"`);
  }
  config.setCurrentContext(chosen);
  return config;
}

function readConfig(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const raw: RawConfig =
      parse(textIn(readFileSync(path)), { merge: true, uniqueKeys: false, logLevel: "error" }) ?? {};
    for (const { user } of raw.users ?? []) {
      if (user?.tokenFile) {
        const tokenFile = resolve(dirname(path), user.tokenFile);
        Object.assign(user, { token: undefined, "auth-provider": { name: "tokenFile", config: { tokenFile } } });
      }
      // A command with a slash in it is relative to its file, as every other path is.
      if (user?.exec?.command?.includes("/")) user.exec.command = resolve(dirname(path), user.exec.command);
    }
    config.loadFromString(JSON.stringify(raw));
    config.makePathsAbsolute(dirname(path));
    return config;
  } catch (error) {
    // The rest of a parser's message quotes the file, which holds credentials.
    throw new UsageError(`cannot read the kubeconfig ${path}: ${messageOf(error).split("\n")[0]}`);
  }
}
