import { startSmoke } from "../../support/smoke.ts";
import { image } from "./cluster.ts";

/** A controller as a local process, which a test can freeze or kill as it cannot a container's first process. */
export function startController(
  namespace: string,
  identity: string,
  env: Record<string, string> = {},
  more: string[] = [],
  program?: string,
) {
  const flags = ["--job-image", image, "--listen", "127.0.0.1:0", "--lease-duration", "4s", "--log-level", "debug"];
  const started = startSmoke(["controller", ...flags, ...more], {
    env: { POD_NAME: identity, POD_NAMESPACE: namespace, ...env },
    program,
  });
  const log = () =>
    started.output.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return {
    ...started,
    log,
    leads: () => log().some(({ msg }) => msg === "leading"),
    get: async (path: string) => fetch(`http://127.0.0.1:${log()[0].port}${path}`),
    async kill() {
      started.child.kill("SIGKILL");
      await started.exited;
    },
  };
}
