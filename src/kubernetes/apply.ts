import { labels, mainPortName, names } from "../api/resource/names.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { resource } from "../api/resource/spec.ts";
import { Conflict, Refused } from "../controller/platform.ts";
import type { Action } from "../rollout/actions.ts";
import { type Api, hasStatus } from "./api.ts";
import { backupOf, restoredFrom } from "./backup.ts";
import { type Kind, type KubeObject, kinds } from "./kinds.ts";
import { type JobSettings, jobFor, watchJobFor } from "./manifests/job.ts";
import { type Manifest, ownAnnotations, ownedMetadata, selectorFor } from "./manifests/owned.ts";
import { attributeDefaults } from "./manifests/resource-attributes.ts";
import { deploymentFor, deploymentLike, frozenConfigMaps, frozenSuite } from "./manifests/revision.ts";
import { routeFor, routePatch } from "./manifests/route.ts";
import { mainPortOf, serviceFor, settingsFor, withPorts } from "./manifests/service.ts";
import { belongsTo, type Deployment, type HttpRoute, type Service } from "./objects.ts";
import { orphansIn, type Snapshot } from "./observe/snapshot.ts";
import { annotationStep, cutSteps, type PatchStep, weightSteps } from "./route.ts";

export interface Target {
  api: Api;
  rollout: SmokeRollout;
  /** The objects as last seen, so that a rollback needs no read. */
  seen: Snapshot;
  jobs: JobSettings;
}

export async function applyAction(target: Target, action: Action): Promise<void> {
  const { api, rollout, seen } = target;
  const { name: owner, namespace } = rollout.metadata;
  const serviceNamed = (name: string): Service | undefined =>
    seen.services.find(({ metadata }) => metadata.name === name);
  const deploymentOf = (revision: string): Deployment => {
    const found = seen.deployments.find(({ metadata }) => metadata.name === names.revision(owner, revision));
    if (!found) throw new Conflict(`the Deployment of ${revision} has gone`);
    return found;
  };
  switch (action.type) {
    case "cut-route":
      return patchRoute(target, action.route, (route) => [
        ...(belongsTo(route, rollout.metadata)
          ? cutSteps(route, owner, action.revision)
          : weightSteps(route, owner, 0)),
        annotationStep(route.metadata.annotations, names.failureMark(owner), action.mark),
      ]);
    case "set-weight":
      return patchRoute(target, action.route, (route) => [
        ...precondition(action.version),
        ...weightSteps(route, owner, action.weight),
      ]);
    case "set-route": {
      const { version } = action;
      if (version === undefined) return create(target, kinds.route, routeFor(rollout, action));
      if (!seen.route) throw new Conflict("the route has gone");
      return patch(target, kinds.route, owner, at(version, routePatch(rollout, seen.route, action)));
    }
    case "delete-route":
      return seen.namesake && api.delete(kinds.route, namespace, owner, seen.namesake.metadata.uid);
    case "cut-service": {
      const service = serviceNamed(action.name);
      const port = mainPortOf(service)?.port ?? rollout.spec.service.port;
      return patch(target, kinds.service, action.name, [
        ...pointSteps(owner, service, { ...action, port }),
        annotationStep(service?.metadata.annotations, names.failureMark(owner), action.mark),
      ]);
    }
    case "set-service": {
      if (action.version === undefined) return create(target, kinds.service, serviceFor(rollout, action));
      const service = serviceNamed(action.name);
      const annotations = { ...service?.metadata.annotations, [ownAnnotations.standsInFor]: action.standsInFor };
      return patch(target, kinds.service, action.name, [
        ...precondition(action.version),
        ...pointSteps(owner, service, action),
        { op: "add", path: "/metadata/annotations", value: annotations },
      ]);
    }
    case "configure-service": {
      const service = serviceNamed(action.name);
      return service && patch(target, kinds.service, action.name, at(action.version, settingsFor(rollout, service)));
    }
    case "restart-revision":
      return patch(target, kinds.deployment, names.revision(owner, action.revision), {
        spec: {
          strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
          template: { metadata: { annotations: { [ownAnnotations.restartedAt]: action.at } } },
        },
      });
    case "adopt":
      return adopt(target);
    case "create-revision":
      for (const frozen of frozenConfigMaps(rollout, action)) await create(target, kinds.configMap, frozen);
      if (rollout.spec.watch) await create(target, kinds.configMap, attributeDefaults(rollout, action.revision));
      return create(target, kinds.deployment, deploymentFor(rollout, action));
    case "copy-revision":
      return create(target, kinds.deployment, deploymentLike(rollout, deploymentOf(action.revision), action.as, 1));
    case "back-up-revision":
      return create(
        target,
        kinds.configMap,
        await backupOf(api, rollout, action.revision, deploymentOf(action.revision), seen.frozen),
      );
    case "restore-revision":
      for (const [kind, manifest] of await restoredFrom(api, rollout, action.revision))
        await create(target, kind, manifest);
      return;
    case "scale-revision":
      return patch(target, kinds.deployment, names.revision(owner, action.revision), [
        { op: "add", path: "/spec/replicas", value: action.replicas },
      ]);
    case "delete-revision": {
      const parts: [Kind, KubeObject[]][] = [
        [kinds.deployment, seen.deployments],
        [kinds.service, seen.services],
        [kinds.configMap, seen.frozen],
      ];
      for (const [kind, objects] of parts) {
        for (const object of objects.filter((each) => belongsTo(each, rollout.metadata))) {
          const { metadata } = object;
          if ((metadata.labels?.[labels.revision] ?? metadata.labels?.[labels.backup]) === action.revision)
            await api.delete(kind, namespace, metadata.name, metadata.uid);
        }
      }
      return;
    }
    case "freeze-suite":
      return create(target, kinds.configMap, frozenSuite(rollout, action));
    case "delete-suite":
      return api.delete(kinds.configMap, namespace, names.frozenSuite(owner, action.suite));
    case "create-job":
      return create(target, kinds.job, jobFor(rollout, action.name, action.jobSpec, target.jobs));
    case "start-job": {
      const started = `/metadata/annotations/${ownAnnotations.started.replace("/", "~1")}`;
      return patch(target, kinds.job, action.name, [
        { op: "test", path: "/metadata/uid", value: action.uid },
        { op: "test", path: started, value: "false" },
        { op: "replace", path: started, value: "true" },
        { op: "replace", path: "/spec/suspend", value: false },
      ]);
    }
    case "create-watch":
      return create(target, kinds.job, watchJobFor(rollout, action.name, action.watchSpec, target.jobs));
    case "delete-watch":
    case "delete-job":
      return api.delete(kinds.job, namespace, action.name, action.uid);
  }
}

/** If the rules have moved since they were seen, it reads them and tries once more. */
async function patchRoute(target: Target, name: string, steps: (route: HttpRoute) => PatchStep[]): Promise<void> {
  const { api, rollout, seen } = target;
  const { namespace } = rollout.metadata;
  try {
    if (seen.route?.metadata.name === name) return await patch(target, kinds.route, name, steps(seen.route));
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
  }
  const route = await api.get<HttpRoute>(kinds.route, namespace, name);
  if (route) await patch(target, kinds.route, name, steps(route));
}

async function patch({ api, rollout }: Target, kind: Kind, name: string, change: object): Promise<void> {
  await api.patch(kind, rollout.metadata.namespace, name, change).catch((error) => {
    throw classified(error);
  });
}

/** Never takes over what belongs to another. Our own object, hidden by the loss of its labels, gets them back. */
async function create({ api, rollout }: Target, kind: Kind, manifest: Manifest): Promise<void> {
  const { namespace } = rollout.metadata;
  const { name, labels: wanted } = manifest.metadata;
  try {
    await api.create(kind, namespace, manifest);
  } catch (error) {
    if (!hasStatus(error, 409)) throw classified(error);
    const existing = await api.get(kind, namespace, name);
    if (!existing || existing.metadata.deletionTimestamp) throw new Conflict(error.message);
    if (!belongsTo(existing, rollout.metadata)) {
      // What a deleted rollout of the same name has left is about to be collected.
      const left = existing.metadata.ownerReferences?.some(
        (owner) => owner.kind === resource.kind && owner.name === rollout.metadata.name,
      );
      throw new (left ? Conflict : Refused)(`the ${kind.kind} ${name} belongs to something else`);
    }
    if (existing.metadata.labels?.[labels.owner] === wanted[labels.owner]) return;
    if (kind === kinds.configMap) await api.delete(kind, namespace, name, existing.metadata.uid);
    else await api.patch(kind, namespace, name, { metadata: { labels: wanted } });
  }
}

function precondition(version: string | undefined): PatchStep[] {
  return version === undefined ? [] : [{ op: "replace", path: "/metadata/resourceVersion", value: version }];
}

/** A merge patch that holds only for this version of the object. */
function at(resourceVersion: string, change: { metadata: object }): object {
  return { ...change, metadata: { ...change.metadata, resourceVersion } };
}

function pointSteps(
  owner: string,
  service: Service | undefined,
  to: { revision: string; port: number; targetPort: number | string },
): PatchStep[] {
  const main = { name: mainPortName, port: to.port, targetPort: to.targetPort };
  return [
    { op: "add", path: "/spec/selector", value: selectorFor(owner, to.revision) },
    { op: "add", path: "/spec/ports", value: withPorts(service, [main]) },
  ];
}

/** The rollout is read again first. If it is the one that is letting go, what it took back would be deleted with it. */
async function adopt(target: Target): Promise<void> {
  const { api, rollout, seen } = target;
  const { name, namespace, uid } = rollout.metadata;
  const live = await api.get(kinds.rollout, namespace, name);
  if (live?.metadata.uid !== uid || live.metadata.deletionTimestamp) throw new Conflict("the rollout has gone");
  const { ownerReferences } = ownedMetadata(rollout, name);
  for (const [kind, { metadata }] of orphansIn(seen)) {
    await patch(target, kind, metadata.name, { metadata: { uid: metadata.uid, ownerReferences } });
  }
}

/** A plain 403 is no refusal: an API server that has just restarted gives one until it has loaded its roles. */
function classified(error: unknown): unknown {
  if (hasStatus(error, 404, 409)) return new Conflict(error.message);
  const denied = hasStatus(error, 403) && /denied (the )?request|exceeded quota|violates/.test(error.message);
  return denied || hasStatus(error, 400, 413, 422) ? new Refused((error as Error).message) : error;
}
