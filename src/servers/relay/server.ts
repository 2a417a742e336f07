import { type Context, Hono } from "hono";
import { type OtlpOptions, type OtlpServer, serveOtlp } from "../../adapters/traces/otlp/server.ts";
import type { SpanConsumer } from "../../adapters/traces/otlp/upload.ts";
import { longPollMs, registrationsPath, tokenHeader } from "../../adapters/traces/relay-protocol.ts";
import { TraceRouter } from "../../adapters/traces/router.ts";
import { Privacy } from "./privacy.ts";
import { Registration } from "./registration.ts";
import { type Authority, Watches, type WatchLimits } from "./watches.ts";

export interface RelayLimits extends WatchLimits {
  registrations: number;
  /** Of all the spans that are held. */
  bytes: number;
  /** How long a registration lasts after it was last read. A live runner reads every `longPollMs`. */
  idleMs: number;
}

export const relayLimits: RelayLimits = {
  registrations: 10_000,
  bytes: 64 * 1024 * 1024,
  idleMs: 120_000,
  watches: 100,
  watchBytes: 64 * 1024 * 1024,
  waitingBytes: 32 * 1024 * 1024,
  waitingMs: 120_000,
  traces: 150_000,
};

/**
 * An OTLP receiver that serves only the traces that a runner registered beforehand, and a watched rollout's
 * spans to its watch. It does not drain: once another pod has its Service, spans go there, and a trace that lacked
 * them would look complete here.
 */
export async function startRelay(
  address: string,
  limits: RelayLimits = relayLimits,
  { authority, ...grpc }: Pick<OtlpOptions, "grpc" | "grpcIsOptional"> & { authority?: Authority } = {},
): Promise<OtlpServer> {
  const router = new TraceRouter();
  const watches = new Watches(authority, limits);
  const privacy = new Privacy((span, sender) => watches.isWatched(span, sender));
  const consumer: SpanConsumer = {
    take(batch): void {
      router.take(privacy.marking(batch));
      watches.take(batch);
    },
    refuse(refusal, userAgent, sender): void {
      router.refuse(refusal, userAgent);
      watches.lose(sender, refusal.seen);
    },
    stray: (description): void => router.stray(description),
  };
  const routes = new Hono()
    .route("/", watches.routes())
    .all("/healthz", (c) => c.json({ status: "ok" }))
    .route(registrationsPath, registrationRoutes(router, privacy, limits));
  const advice = "Choose another address with --listen or --listen-grpc";
  const server = await serveOtlp(consumer, { http: address, ...grpc, routes, advice });
  return { ...server, close: (): Promise<void> => server.close().finally(() => watches.close()) };
}

function registrationRoutes(router: TraceRouter, privacy: Privacy, limits: RelayLimits): Hono {
  const registrations = new Map<string, { registration: Registration; expiry: NodeJS.Timeout }>();
  const room = { used: 0, size: limits.bytes };

  function release(traceId: string): void {
    router.unfollow(traceId);
    registrations.get(traceId)?.registration.free();
    clearTimeout(registrations.get(traceId)?.expiry);
    registrations.delete(traceId);
  }

  return new Hono()
    .use("/:traceId", async (c, next) => {
      c.header("cache-control", "no-store");
      if (/^[0-9a-f]{32}$/.test(c.req.param("traceId"))) return next();
      return refuse(c, 400, "expected a trace id of 32 lower-case hex digits");
    })
    .post("/:traceId", (c) => {
      const traceId = c.req.param("traceId");
      const token = c.req.header(tokenHeader);
      if (registrations.get(traceId)?.registration.opensWith(token)) return c.json({ token }, 201);
      if (registrations.has(traceId)) return refuse(c, 409, "this trace is registered already");
      if (registrations.size >= limits.registrations) {
        return refuse(c, 503, `the relay holds its limit of ${limits.registrations} traces`);
      }
      const registration = new Registration(room, router.heard, token);
      registrations.set(traceId, { registration, expiry: setTimeout(release, limits.idleMs, traceId).unref() });
      router.follow(traceId, privacy.guarding(registration));
      return c.json({ token: registration.token }, 201);
    })
    .on(["GET", "DELETE"], "/:traceId", async (c) => {
      const traceId = c.req.param("traceId");
      const { registration, expiry } = registrations.get(traceId) ?? {};
      if (!registration?.opensWith(c.req.header(tokenHeader))) return refuse(c, 404, "no such registration");
      if (c.req.method === "DELETE") {
        release(traceId);
        return c.json({});
      }
      expiry?.refresh();
      const after = Number(c.req.query("after") ?? 0);
      if (!Number.isSafeInteger(after) || after < 0) return refuse(c, 400, "after must be a count of spans");
      if (c.req.query("wait") !== undefined) await registration.news(after, Math.min(longPollMs, limits.idleMs / 2));
      return c.body(registration.page(after, router.heard), 200, { "content-type": "application/json" });
    });
}

function refuse(c: Context, status: 400 | 404 | 409 | 503, message: string): Response {
  return c.json({ message }, status);
}
