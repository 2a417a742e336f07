import type { IncomingMessage, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Intake, listen, shut } from "../../adapters/traces/otlp/intake.ts";
import { longPollMs, registrationsPath, tokenHeader } from "../../adapters/traces/relay-protocol.ts";
import { Registration } from "./registration.ts";

export interface RelayLimits {
  registrations: number;
  /** Of all the spans that are held. */
  bytes: number;
  /** How long a registration lasts after it was last read. A live runner reads every `longPollMs`. */
  idleMs: number;
}

export const relayLimits: RelayLimits = { registrations: 10_000, bytes: 64 * 1024 * 1024, idleMs: 120_000 };

export interface Relay {
  port: number;
  close(): Promise<void>;
}

/** An OTLP/HTTP receiver that keeps only the traces that a runner registered beforehand. */
export async function startRelay(address: string, limits: RelayLimits = relayLimits): Promise<Relay> {
  const registrations = new Map<string, Registration>();
  const expiries = new Map<string, NodeJS.Timeout>();
  const intake = new Intake(registrations);
  const room = { used: 0, size: limits.bytes };

  function release(traceId: string): void {
    registrations.get(traceId)?.free();
    registrations.delete(traceId);
    clearTimeout(expiries.get(traceId));
    expiries.delete(traceId);
  }

  function register(traceId: string, response: ServerResponse): ServerResponse {
    if (registrations.has(traceId)) return refuse(response, 409, "this trace is registered already");
    if (registrations.size >= limits.registrations) {
      return refuse(response, 503, `the relay holds its limit of ${limits.registrations} traces`);
    }
    const registration = new Registration(room, intake.heard);
    registrations.set(traceId, registration);
    expiries.set(traceId, setTimeout(release, limits.idleMs, traceId).unref());
    return answer(response, 201, JSON.stringify({ token: registration.token }));
  }

  function read(registration: Registration, query: URLSearchParams, response: ServerResponse): ServerResponse {
    const after = Number(query.get("after"));
    if (!Number.isSafeInteger(after) || after < 0) return refuse(response, 400, "after must be a count of spans");
    const send = (): ServerResponse =>
      response.headersSent ? response : answer(response, 200, registration.page(after, intake.heard));
    if (!query.has("wait") || registration.hasNews(after)) return send();
    const timer = setTimeout(send, Math.min(longPollMs, limits.idleMs / 2));
    registration.waiters.add(send);
    return response.once("close", () => {
      clearTimeout(timer);
      registration.waiters.delete(send);
    });
  }

  function route(request: IncomingMessage, response: ServerResponse): ServerResponse | Promise<void> {
    const [path = "", query] = (request.url ?? "").split("?");
    if (path === "/healthz") return answer(response, 200, '{"status":"ok"}');
    if (!path.startsWith(registrationsPath)) return intake.handle(request, response);
    const traceId = path.slice(registrationsPath.length);
    if (!/^[0-9a-f]{32}$/.test(traceId))
      return refuse(response, 400, "expected a trace id of 32 lower-case hex digits");
    if (request.method === "POST") return register(traceId, response);
    const registration = registrations.get(traceId);
    if (!registration?.opensWith(request.headers[tokenHeader])) return refuse(response, 404, "no such registration");
    if (request.method === "DELETE") {
      release(traceId);
      return answer(response, 200, "{}");
    }
    expiries.get(traceId)?.refresh();
    return read(registration, new URLSearchParams(query), response);
  }

  const server = await listen(address, route, "Choose another address with --listen");
  return { port: (server.address() as AddressInfo).port, close: () => shut(server) };
}

function answer(response: ServerResponse, status: number, json: string): ServerResponse {
  return response.writeHead(status, { "content-type": "application/json", "cache-control": "no-store" }).end(json);
}

function refuse(response: ServerResponse, status: number, message: string): ServerResponse {
  return answer(response, status, JSON.stringify({ message }));
}
