import pRetry from "p-retry";
import type { Http } from "../../adapters/http/port.ts";
import { secretHeader, watchGrantSchema, watchPath } from "../../api/watch-job.ts";
import type { Authority } from "./watches.ts";

/** Only the leader knows. Each try is on a new connection, which the controllers' Service may give to another of them. */
export function controllerAt(url: string, http: Http): Authority {
  return (secret) =>
    pRetry(
      async () => {
        const request = {
          method: "GET",
          url: `${url}${watchPath}`,
          headers: { [secretHeader]: secret },
          timeoutMs: 1000,
        };
        const { status, text } = await http.send(request);
        if (status !== 200 && status !== 404) throw new Error(`the controller answered ${status}`);
        return status === 200 ? watchGrantSchema.parse(JSON.parse(text)) : undefined;
      },
      { retries: 8, minTimeout: 10, factor: 1, maxRetryTime: 2000 },
    );
}
