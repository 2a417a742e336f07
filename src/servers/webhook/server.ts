import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import type { Report } from "../../api/report.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { listen, parseAddress } from "../../base/listen.ts";
import { readCapped, TooLargeError } from "../../base/read.ts";
import { clip } from "../../base/text.ts";
import { parseCall } from "./call.ts";
import { Runs } from "./runs.ts";

export interface WebhookOptions {
  /** HOST:PORT. */
  address: string;
  targets: readonly string[];
  run(target: string): Promise<Report>;
  log(message: string): void;
}

export interface Webhook {
  port: number;
  /** Takes no more calls, and answers those in hand first. */
  close(): Promise<void>;
}

const maxBodyBytes = 64 * 1024;
/** Flagger copies the answer into a Kubernetes Event. */
const maxFindings = 10;

/** Anything but a pass is 422: Flagger takes up to 202 for a pass, and retries a 429 or a 5xx without reading it. */
export async function startWebhook({ address, targets, run, log }: WebhookOptions): Promise<Webhook> {
  const runs = new Runs(run);

  const app = new Hono<{ Bindings: HttpBindings }>()
    .use((c, next) => {
      c.header("connection", "close");
      return next();
    })
    .get("/healthz", (c) => c.json({ status: "ok" }))
    .post("*", async (c) => {
      const hungUp = new AbortController();
      c.env.outgoing.once("close", () => hungUp.abort());
      const report = await runs.ask(parseCall(await readBody(c.env.incoming), targets), hungUp.signal);
      if (hungUp.signal.aborted) log(`the caller hung up before run ${report.run} ended; raise the hook's timeout`);
      return c.json(summaryOf(report), report.verdict === "passed" ? 200 : 422);
    })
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
      await runs.idle();
      const stragglers = setTimeout(() => server.closeAllConnections(), 1000);
      await closed;
      clearTimeout(stragglers);
    },
  };
}

async function readBody(request: IncomingMessage): Promise<string> {
  const bytes = await readCapped(request.iterator({ destroyOnReturn: false }), maxBodyBytes).catch((error: unknown) => {
    throw error instanceof TooLargeError ? new UsageError("the payload is larger than 64 KiB") : error;
  });
  return bytes.toString();
}

function summaryOf({ verdict, run, cases }: Report): object {
  const own = cases.filter(({ stopped }) => !stopped);
  const telling = own.some(({ findings }) => findings.length > 0) ? own : cases;
  const findings = telling
    .flatMap(({ name, findings }) =>
      findings.map(({ check, verdict, message }) => ({ case: name, check, verdict, message: clip(message, 600) })),
    )
    .sort((a, b) => Number(b.verdict === "failed") - Number(a.verdict === "failed"));
  return { verdict, run, findings: findings.slice(0, maxFindings) };
}
