import { describe, expect, it } from "vitest";
import { jobFor } from "../../src/kubernetes/manifests/job.ts";
import { deploymentFor } from "../../src/kubernetes/manifests/revision.ts";
import { jobSpecOf, maySendTurns, stateOf } from "../../src/kubernetes/observe/jobs.ts";
import { parseRollout } from "../../src/kubernetes/observe/rollout.ts";
import { Stage } from "../support/stage.ts";

const jobSpec = {
  purpose: "diagnosis",
  revision: "r1",
  attempt: 2,
  step: 1,
  suite: "s1",
  excludeTags: ["slow"],
  cases: ["$(HOME)"],
};
const settings = { image: "smokegate:1", pullSecrets: [], relayUrl: "http://relay:4318" };

describe("a Job's manifest", () => {
  const smoke = {
    suite: { configMap: "cases" },
    env: [
      { name: "SMOKE_TARGET", value: "http://agent-stable" },
      { name: "KEY", value: "k" },
    ],
    labels: { team: "shop", "smokegate.dev/rollout": "agent" },
  };
  const job = jobFor(new Stage({ smoke }).seen.rollout, "job-1", jobSpec, settings);
  const { metadata, spec } = job.spec.template;

  it("is suspended, never retried, has no API token, and gives its spec back", () => {
    expect(job.spec).toMatchObject({ suspend: true, backoffLimit: 0, activeDeadlineSeconds: 600 });
    expect(spec).toMatchObject({ restartPolicy: "Never", automountServiceAccountToken: false });
    expect(jobSpecOf(job)).toEqual(jobSpec);
  });

  it("cannot be aimed at other pods, or be given the agent's labels", () => {
    const targets = spec.containers[0].env.filter(({ name }) => name === "SMOKE_TARGET" || name === "KEY");
    expect(targets.map(({ value }) => value)).toEqual(["http://agent-r1.shop.svc:80", "k"]);
    expect(Object.keys(metadata.labels)).toEqual(["team", "smokegate.dev/owner", "smokegate.dev/run"]);
  });

  it("has requests and limits, and may run no command, unless the spec says otherwise", () => {
    const both = { cpu: expect.any(String), memory: expect.any(String) };
    expect(spec.containers[0].resources).toEqual({ requests: both, limits: both });
    expect(spec.containers[0].args).not.toContain("--allow-commands");
  });

  it("gets none of the default limits with resources of its own, which may request more", () => {
    const resources = { requests: { cpu: "2", memory: "4Gi" } };
    const { rollout } = new Stage({ smoke: { ...smoke, resources } }).seen;
    expect(jobFor(rollout, "job-1", jobSpec, settings).spec.template.spec.containers[0].resources).toEqual(resources);
  });

  it("takes its placement and volumes from the spec, whatever they are called", () => {
    const placement = { nodeSelector: { pool: "ci" }, tolerations: [{ key: "ci" }], affinity: { nodeAffinity: {} } };
    const [volume, mount] = [
      { name: "tmp", secret: {} },
      { name: "tmp", mountPath: "/tmp" },
    ];
    const more = { ...smoke, ...placement, volumes: [volume], volumeMounts: [mount], allowCommands: true };
    const pod = jobFor(new Stage({ smoke: more }).seen.rollout, "job-1", jobSpec, settings).spec.template.spec;
    expect(pod).toMatchObject(placement);
    expect(pod.volumes.filter(({ name }) => name === "tmp")).toEqual([volume]);
    expect(pod.containers[0].volumeMounts.filter(({ mountPath }) => mountPath === "/tmp")).toEqual([mount]);
    expect(pod.containers[0].args).toContain("--allow-commands");
  });

  it("keeps a case's name from being expanded", () => {
    expect(spec.containers[0].args.slice(-2)).toEqual(["--exclude-tag=slow", "--case=$$(HOME)"]);
  });
});

describe("a revision's Deployment", () => {
  it("points at the frozen ConfigMaps, tells its pods their revision, and keeps fields that it does not know", () => {
    const volumes = ["prompt", "flags"].map((name) => ({ name, configMap: { name } }));
    const template = { spec: { future: true, volumes, containers: [{ name: "agent" }] } };
    const { rollout } = new Stage({ liveConfigMaps: ["flags"] }).seen;
    const { spec } = deploymentFor(rollout, { revision: "r1", replicas: 1, template, configMaps: {} }).spec.template;
    expect(spec).toEqual({
      future: true,
      volumes: [{ name: "prompt", configMap: { name: "agent-r1-prompt" } }, volumes[1]],
      containers: [{ name: "agent", env: [{ name: "SMOKE_REVISION", value: "r1" }] }],
    });
    expect(volumes[0].configMap.name).toBe("prompt");
  });

  it.each([
    [undefined, "agent"],
    [{ "resource.opentelemetry.io/service.name": "care" }, "care"],
  ])("has the same service.name in every revision, with the annotations %j", (annotations, name) => {
    const template = { metadata: { annotations }, spec: { containers: [{ name: "agent" }] } };
    for (const revision of ["r1", "r2"]) {
      const { spec } = deploymentFor(new Stage().seen.rollout, { revision, replicas: 1, template, configMaps: {} });
      expect(spec.template.metadata.annotations).toEqual({ "resource.opentelemetry.io/service.name": name });
    }
  });
});

describe("a Job's state", () => {
  const job = (started, suspend, status = {}) => ({
    metadata: { annotations: { "smokegate.dev/started": `${started}` } },
    spec: { suspend },
    status,
  });
  const pod = (state, status = {}, metadata = {}, sidecars = []) => ({
    metadata,
    status: { phase: "Running", containerStatuses: [...sidecars, { name: "smoke", state }], ...status },
  });
  const [running, passed] = [{ running: {} }, { terminated: { exitCode: 0, message: "{}" } }];
  const live = job(true, false);

  it.each([
    [{ is: "suspended" }, job(false, true), []],
    [{ is: "lost", message: "somebody suspended it" }, job(true, true), []],
    [{ is: "starting" }, live, []],
    [{ is: "starting", stuck: false }, live, [pod({ waiting: { reason: "ContainerCreating" } })]],
    [{ is: "starting", stuck: true }, live, [pod({ waiting: { reason: "ErrImagePull" } })]],
    [{ is: "running" }, live, [pod(running)]],
    [{ is: "exited", code: 0, lingering: true }, live, [pod(passed, {}, {}, [{ name: "proxy", state: running }])]],
    [{ is: "exited", message: "OOMKilled" }, live, [pod({ terminated: { exitCode: 137, reason: "OOMKilled" } })]],
    [{ is: "lost", message: "its pod was deleted" }, job(true, false, { succeeded: 1 }), []],
    [{ is: "lost", message: "its pod was deleted" }, live, [pod(running, {}, { deletionTimestamp: "now" })]],
    [
      { is: "lost", message: "its pod failed: low on memory" },
      live,
      [pod(running, { phase: "Failed", message: "low on memory" })],
    ],
    [{ is: "lost" }, live, [pod(passed), pod(passed)]],
  ])("is %j", (state, of, pods) => {
    expect(stateOf(of, pods)).toMatchObject(state);
  });

  it("gives Kubernetes' latest warning for a pod that was refused, or whose volume is missing", () => {
    const warning = (uid, reason, lastTimestamp) => ({ involvedObject: { uid }, reason, message: uid, lastTimestamp });
    const warnings = [
      ...[warning("job", "FailedCreate", "2"), warning("job", "Earlier", "1"), warning("other", "Other", "3")],
      ...[warning("pod", "FailedMount", "1"), warning("pod", "FailedScheduling", "2")],
    ];
    const refused = { ...live, metadata: { ...live.metadata, uid: "job" } };
    const creating = pod({ waiting: { reason: "ContainerCreating" } }, {}, { uid: "pod" });
    expect(stateOf(refused, [], warnings).message).toBe("FailedCreate: job");
    expect(stateOf(refused, [creating], warnings).message).toBe("FailedMount: pod");
  });

  it("counts a deleted runner as alive until it exits, or its node is given up", () => {
    const deleted = pod(running, {}, { deletionTimestamp: new Date(0).toISOString() });
    expect([maySendTurns(deleted, 1000), maySendTurns(deleted, 61_000), maySendTurns(pod(passed), 0)]).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe("a resource that does not fit the schema", () => {
  it("keeps its sound fields, and names the one at fault", () => {
    const { rollout, unreadable } = parseRollout({
      metadata: {},
      spec: { ...new Stage().spec, steps: [{ weight: "5" }] },
    });
    expect([rollout.spec.replicas, unreadable.split(":")[0]]).toEqual([4, "spec.steps.0.weight"]);
  });
});
