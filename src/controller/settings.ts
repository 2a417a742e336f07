import { parseDuration } from "../base/duration.ts";
import { UsageError } from "../base/errors.ts";
import { parseAddress } from "../base/listen.ts";
import { isHttpUrl } from "../base/url.ts";
import type { RolloutEvent } from "../rollout/actions.ts";

export interface ControllerFlags {
  namespace?: string[];
  allNamespaces?: boolean;
  jobImage: string;
  jobImagePullPolicy?: string;
  jobImagePullSecret?: string[];
  relayUrl?: string;
  notify?: string[];
  listen: string;
  lease: string;
  leaseDuration: string;
  logLevel: string;
  kubeconfig?: string;
  context?: string;
}

export interface Settings extends ControllerFlags {
  host: string;
  port: number;
  leaseMs: number;
  webhooks: NotificationTarget[];
}

export interface NotificationTarget {
  /** Holds the URL, which is a secret. */
  urlFile: string;
  wants(event: RolloutEvent): boolean;
}

const usualEvents = [
  "Promoted",
  "RolledBack",
  "Forced",
  "Undone",
  "Degraded",
  "TookOver",
  "StableFailing",
  "Recovered",
];
const otherEvents = [
  "Started",
  "RunStarted",
  "StepPassed",
  "WeightRaised",
  "Paused",
  "Superseded",
  "Diagnosed",
  "Restarted",
  "RestartFailed",
  "OrderRefused",
];

export function settingsFrom(flags: ControllerFlags): Settings {
  const address = parseAddress(flags.listen);
  if (!address?.host) throw new UsageError(`--listen: expected HOST:PORT, found "${flags.listen}"`);
  const leaseMs = parseDuration(flags.leaseDuration) ?? 0;
  if (leaseMs < 2000) {
    throw new UsageError(`--lease-duration: expected a duration of at least 2s, found "${flags.leaseDuration}"`);
  }
  const badName = flags.namespace?.find((name) => !/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name));
  if (badName !== undefined) throw new UsageError(`--namespace: "${badName}" is not a namespace's name`);
  if (flags.jobImage.trim() === "") throw new UsageError("--job-image: expected an image, found nothing");
  if (flags.relayUrl && !isHttpUrl(flags.relayUrl)) {
    throw new UsageError("--relay-url: expected an http or https URL");
  }
  return { ...flags, ...address, leaseMs, webhooks: (flags.notify ?? []).map(parseWebhook) };
}

/** `FILE` or `FILE=EVENT,EVENT`. */
function parseWebhook(text: string): NotificationTarget {
  if (text.includes("://"))
    throw new UsageError("--notify: expected a file that holds the URL, since that is a secret");
  const [urlFile = "", list] = text.split("=");
  const events = list?.split(",").map((event) => event.trim()) ?? usualEvents;
  const known = [...usualEvents, ...otherEvents];
  const unknown = events.find((event) => !known.includes(event));
  if (unknown !== undefined) throw new UsageError(`--notify: "${unknown}" is not one of ${known.join(", ")}`);
  const isUsualPause = ({ type, reason }: RolloutEvent): boolean => !list && reason === "Paused" && type === "Warning";
  return { urlFile, wants: (event) => events.includes(event.reason) || isUsualPause(event) };
}
