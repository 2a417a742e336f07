import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout } from "node:timers/promises";
import { messageOf } from "../base/errors.ts";
import { version } from "../base/version.ts";
import { connect } from "../kubernetes/api.ts";
import { Heartbeat } from "../kubernetes/heartbeat.ts";
import { Lease } from "../kubernetes/lease.ts";
import { KubernetesPlatform } from "../kubernetes/platform.ts";
import { exportsSpans } from "../telemetry/enabled.ts";
import { serveEndpoints } from "./endpoints.ts";
import { createLog, observerFor } from "./log.ts";
import { runController } from "./loop.ts";
import { createMetrics } from "./metrics.ts";
import type { Settings } from "./settings.ts";

const shutdownMs = 5000;

/** Runs until it is told to stop or loses its Lease, and returns the exit code. */
export async function serve(settings: Settings): Promise<number> {
  const api = connect(settings);
  const home = process.env.POD_NAMESPACE || api.namespace;
  // A restarted container has its pod's name, and so takes its own Lease back with no wait.
  const identity = process.env.POD_NAME || `${hostname()}-${randomUUID().slice(0, 8)}`;
  const namespaces = settings.allNamespaces
    ? undefined
    : [...new Set(settings.namespace?.length ? settings.namespace : [home])];
  const log = createLog(settings.logLevel);
  const metrics = createMetrics();
  const tracer = exportsSpans(process.env)
    ? await import("../telemetry/tracer.ts")
        .then(({ createTracer }) => createTracer())
        .catch((error: unknown) => void log.warn(`spans are not exported: ${messageOf(error)}`))
    : undefined;
  const heartbeat = new Heartbeat(api, identity, (error) => failed("renew the heartbeat", error));
  const notifier =
    settings.webhooks.length > 0
      ? new (await import("./notifications.ts")).Notifier(settings.webhooks, ({ urlFile }, error) => {
          metrics.lostNotifications.inc();
          log.warn({ webhook: urlFile, error }, "could not send a notification");
        })
      : undefined;
  const { observer, failed } = observerFor(log, { metrics, tracer, heartbeat, notifier });

  const lease = new Lease(api, {
    namespace: home,
    name: settings.lease,
    identity,
    durationMs: settings.leaseMs,
    failed: (error): void => failed("hold the Lease", error),
  });
  const stop = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => stop.abort());
  lease.lost.addEventListener("abort", () => stop.abort());
  let platform: KubernetesPlatform | undefined;
  const port = await serveEndpoints(
    settings,
    metrics.registry,
    () => lease.reachable,
    () => platform,
  );
  log.info({ version, identity, port, namespaces: namespaces ?? "all" }, "waiting for the Lease");

  if (await lease.acquire(stop.signal)) {
    log.info("leading");
    metrics.leader.set(1);
    const {
      jobImage: image,
      jobImagePullPolicy: pullPolicy,
      jobImagePullSecret: pullSecrets = [],
      relayUrl,
    } = settings;
    const jobs = { image, pullPolicy, pullSecrets, relayUrl };
    const fence = (): Promise<void> => lease.confirm().then(() => metrics.writes.inc());
    platform = new KubernetesPlatform(api, { namespaces, jobs, failed, fence });
    const stopped = new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
    const ended = runController({ platform, observer, signal: stop.signal })
      .then(() => (lease.lost.aborted ? undefined : heartbeat.stop()))
      .then(() => lease.release());
    const flushed = ended
      .catch((error) => failed("release the Lease", error))
      .then(() => Promise.all([tracer?.flush(), notifier?.flush()]));
    await Promise.race([flushed, stopped.then(() => setTimeout(lease.lost.aborted ? 0 : shutdownMs))]);
  }
  if (lease.lost.aborted) log.error("another controller has taken the Lease");
  else log.info("stopped");
  return lease.lost.aborted ? 1 : 0;
}
