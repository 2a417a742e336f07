import { labels, mainPortName, names } from "../../api/resource/names.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import type { ServiceSpec } from "../../api/resource/spec.ts";
import type { Action } from "../../rollout/actions.ts";
import { portsClash } from "../../rollout/validate.ts";
import type { Service } from "../objects.ts";
import {
  appliedSettings,
  type Manifest,
  ownAnnotations,
  ownedMetadata,
  selectorFor,
  settingsNote,
  settingsPatch,
} from "./owned.ts";

type Port = NonNullable<Service["spec"]["ports"]>[number];
type SetService = Extract<Action, { type: "set-service" }>;

/** A revision's own Service keeps a client on one pod, since agents often hold a conversation in memory. */
const ownAffinity = "ClientIP";

/** The least that serves. The spec's settings follow in `settingsFor`. */
export function serviceFor(
  rollout: SmokeRollout,
  { name, revision, port, targetPort, standsInFor }: SetService,
): Manifest {
  const isRevisionsOwn = name === names.revision(rollout.metadata.name, revision);
  const annotations = standsInFor ? { [ownAnnotations.standsInFor]: standsInFor } : undefined;
  return {
    metadata: ownedMetadata(rollout, name, isRevisionsOwn ? { [labels.revision]: revision } : {}, annotations),
    spec: {
      selector: selectorFor(rollout.metadata.name, revision),
      ports: [{ name: mainPortName, port, targetPort }],
      sessionAffinity: isRevisionsOwn ? ownAffinity : undefined,
    },
  };
}

export function mainPortOf(service: Service | undefined): Port | undefined {
  return service?.spec.ports?.find(({ name }) => name === mainPortName);
}

/** The Service's ports with these put in. A port that somebody else added stays, unless it is in the way. */
export function withPorts(service: Service | undefined, ours: Port[], dropped: string[] = []): Port[] {
  const existing = service?.spec.ports ?? [];
  const others = existing.filter(
    (port) => !dropped.includes(port.name ?? "") && !ours.some((own) => portsClash(own, port)),
  );
  return [...ours.map((own) => ({ ...existing.find(({ name }) => name === own.name), ...own })), ...others];
}

/** A merge patch that gives the Service the settings of `spec.service`, and takes away those that the spec has lost. */
export function settingsFor({ spec }: SmokeRollout, service: Service): { metadata: object; spec: object } {
  const isRevisionsOwn = service.metadata.labels?.[labels.revision] !== undefined;
  const { appProtocol } = spec.service;
  // Pinned requests come through a revision's own Service, so a gateway must find its annotations and labels there too.
  const { labels: more, annotations } = spec.service;
  const settings: Partial<ServiceSpec> = isRevisionsOwn ? { sessionAffinity: ownAffinity } : spec.service;
  const { extraPorts = [], sessionAffinity } = settings;
  const applied = appliedSettings(service);
  // What the spec says nothing of, and never has, is left as somebody may have set it.
  const kept = <T>(field: string, wanted: T | undefined, live: T | undefined, reset?: T): T | undefined =>
    wanted ?? (applied.fields.includes(field) ? reset : live);
  const main = mainPortOf(service);
  const ours = [
    ...(main ? [{ ...main, appProtocol: kept("appProtocol", appProtocol, main.appProtocol) }] : []),
    ...extraPorts.map((port) => ({
      appProtocol: undefined,
      protocol: "TCP",
      ...port,
      targetPort: port.targetPort ?? port.port,
    })),
  ];
  const fields = Object.entries({ appProtocol, sessionAffinity }).flatMap(([field, value]) => (value ? field : []));
  const keys = { labels: more, annotations, fields, ports: extraPorts.map(({ name }) => name) };
  return {
    metadata: settingsPatch(service, more, { ...annotations, ...settingsNote(keys, [appProtocol, extraPorts]) }),
    spec: {
      ports: withPorts(service, ours, applied.ports),
      sessionAffinity: kept("sessionAffinity", sessionAffinity, service.spec.sessionAffinity, "None"),
    },
  };
}
