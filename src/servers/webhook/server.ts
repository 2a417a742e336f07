import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import type { Report } from "../../api/report.ts";
import { secretHeader, watchPath } from "../../api/watch-job.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { listen, parseAddress } from "../../base/listen.ts";
import { readCapped, TooLargeError } from "../../base/read.ts";
import { clip } from "../../base/text.ts";
import { parseCall, summaryOf } from "./call.ts";
import type { Releases } from "./releases.ts";
import { Runs } from "./runs.ts";

interface OneSuite {
  targets: readonly string[];
  run(target: string): Promise<Report>;
}

interface Hooks {
  routes: Hono<{ Bindings: HttpBindings }>;
  idle(): Promise<void>;
}

export interface WebhookOptions {
  /** HOST:PORT. */
  address: string;
  /** Whole releases, or one run of one suite for each call. */
  serves: Releases | OneSuite;
  log(message: string): void;
}

export interface Webhook {
  port: number;
  /** Takes no more calls, and answers those in hand first. */
  close(): Promise<void>;
}

const maxBodyBytes = 64 * 1024;

/** Anything but a pass is 422: Flagger takes up to 202 for a pass, and retries a 429 or a 5xx without reading it. */
export async function startWebhook({ address, serves, log }: WebhookOptions): Promise<Webhook> {
  const { routes, idle } = "targets" in serves ? runRoutes(serves, log) : releaseRoutes(serves);

  const app = new Hono()
    .use((c, next) => {
      c.header("connection", "close");
      return next();
    })
    .get("/healthz", (c) => c.json({ status: "ok" }))
    .route("/", routes)
    .all("*", () => Promise.reject(new UsageError("a hook is a POST")))
    .onError((error, c) => {
      log(`refused a call: ${messageOf(error)}`);
      return c.json({ verdict: "inconclusive", message: messageOf(error), findings: [] }, 422);
    });
  const server = createServer(
    { requestTimeout: 30_000 },
    getRequestListener(app.fetch, { overrideGlobalObjects: false }),
  );
  const cannotListen = (cause: unknown): never => {
    throw new UsageError(`--listen: cannot listen on ${clip(address)}: ${messageOf(cause)}`);
  };
  return {
    port: await listen(server, parseAddress(address) ?? cannotListen("expected HOST:PORT")).catch(cannotListen),
    async close(): Promise<void> {
      const closed = once(server.close(), "close");
      await idle();
      const stragglers = setTimeout(() => server.closeAllConnections(), 1000);
      await closed;
      clearTimeout(stragglers);
    },
  };
}

function runRoutes({ targets, run }: OneSuite, log: WebhookOptions["log"]): Hooks {
  const runs = new Runs(run);
  const routes = new Hono<{ Bindings: HttpBindings }>().post("*", async (c) => {
    const hungUp = new AbortController();
    c.env.outgoing.once("close", () => hungUp.abort());
    const report = await runs.ask(parseCall(await readBody(c.env.incoming), targets), hungUp.signal);
    if (hungUp.signal.aborted) log(`the caller hung up before run ${report.run} ended; raise the hook's timeout`);
    return c.json(summaryOf(report), report.verdict === "passed" ? 200 : 422);
  });
  return { routes, idle: () => runs.idle() };
}

function releaseRoutes(releases: Releases): Hooks {
  const routes = new Hono<{ Bindings: HttpBindings }>()
    .get(watchPath, (c) => {
      const grant = releases.grantFor(c.req.header(secretHeader) ?? "");
      return grant ? c.json(grant) : c.text("no such watch\n", 404);
    })
    .post("*", async (c) => {
      const { answer, status } = releases.ask(c.req.path, await readBody(c.env.incoming));
      return c.json(answer, status);
    });
  return { routes, idle: () => releases.close() };
}

async function readBody(request: IncomingMessage): Promise<string> {
  const bytes = await readCapped(request.iterator({ destroyOnReturn: false }), maxBodyBytes).catch((error: unknown) => {
    throw error instanceof TooLargeError ? new UsageError("the payload is larger than 64 KiB") : error;
  });
  return bytes.toString();
}
