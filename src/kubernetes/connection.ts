import http, { type IncomingMessage } from "node:http";
import https, { type RequestOptions } from "node:https";
import { UsageError } from "../base/errors.ts";
import { version } from "../base/version.ts";
import { type ConnectOptions, loadKubeconfig } from "./kubeconfig.ts";

export interface Request {
  method: string;
  /** With its query. */
  path: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export interface Connection {
  server: string;
  /** The context's namespace. */
  namespace: string;
  open(request: Request): Promise<IncomingMessage>;
}

/** Tokens rotate, so they are read again this often. */
const credentialsMs = 30_000;

/**
 * The client library supplies the configuration and the credentials. Requests are plain JSON over kept-alive
 * connections, because its typed models drop fields that they do not know and it shakes hands anew for every call.
 */
export function openConnection(options: ConnectOptions): Connection {
  const config = loadKubeconfig(options);
  const server = config.getCurrentCluster()?.server;
  if (!server) throw new UsageError("no cluster is configured: set KUBECONFIG or pass --kubeconfig");
  let current: RequestOptions | undefined;
  let readAt = 0;

  async function credentials(): Promise<RequestOptions> {
    if (current && performance.now() - readAt < credentialsMs) return current;
    const headers: Record<string, string> = {};
    const fresh: RequestOptions = { headers };
    await config.applyToHTTPSOptions(fresh);
    // A token's file may end in a line break.
    if (headers.Authorization) headers.Authorization = headers.Authorization.trimEnd();
    if (current && String(current.cert) === String(fresh.cert) && String(current.ca) === String(fresh.ca)) {
      fresh.agent = current.agent;
    } else {
      Object.assign(fresh.agent as http.Agent, { keepAlive: true, maxFreeSockets: 32 });
    }
    readAt = performance.now();
    current = fresh;
    return fresh;
  }

  return {
    server,
    namespace: config.getContextObject(config.getCurrentContext())?.namespace?.trim() || "default",
    async open({ method, path, headers, body, signal }): Promise<IncomingMessage> {
      const base = await credentials();
      const all = { ...base.headers, "user-agent": `smokegate/${version}`, ...headers };
      const transport = server.startsWith("http:") ? http : https;
      return new Promise((resolve, reject) => {
        transport
          .request(`${server}${path}`, { ...base, method, headers: all, signal }, resolve)
          .on("error", reject)
          .end(body);
      });
    },
  };
}
