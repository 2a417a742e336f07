import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { folder } from "../../support/folder.ts";
import { objectsIn, objectsOf } from "../../support/manifests.ts";
import { condition } from "../../support/rollout-status.ts";
import { smoke } from "../../support/smoke.ts";

const run = (tool: string, args: string[], input = "") => execFileSync(tool, args, { encoding: "utf8", input });

function lua(value: unknown): string {
  if (Array.isArray(value)) return `{${value.map(lua).join(",")}}`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "nil";
  return `{${Object.entries(value).map(([key, field]) => `["${key}"]=${lua(field)}`)}}`;
}

describe("Argo CD", () => {
  const [{ data }] = objectsOf("manifests/gitops/argocd-cm.yaml");
  const seen = (phase: string, ...holds: string[]) => ({
    ...{ observedGeneration: 2, phase, message: "why" },
    conditions: ["Ready", "Stalled"].map((type) => condition(type, holds.includes(type))),
  });

  it.each([
    ["Progressing", undefined],
    ["Progressing", { observedGeneration: 0 }],
    ["Progressing", { ...seen("Healthy", "Ready"), observedGeneration: 1 }],
    ["Progressing", seen("Progressing")],
    ["Progressing", seen("RollingBack")],
    ["Suspended", seen("Paused")],
    ["Degraded", seen("RolledBack", "Stalled")],
    ["Degraded", seen("Degraded")],
    ["Healthy", seen("Healthy", "Ready")],
  ])("calls a rollout %s (%#)", (expected, status) => {
    // Argo CD gives the script none of Lua's string library.
    const check = `local function check() ${data["resource.customizations.health.smokegate.dev_SmokeRollout"]} end`;
    const script = `obj = ${lua({ metadata: { generation: 2 }, status })} string = nil ${check} io.write(check().status)`;
    expect(run("lua", ["-"], script)).toBe(expected);
  });

  it("ignores our weights and our mark in a route, and nothing else", () => {
    const [{ spec }] = objectsOf("manifests/gitops/http-route/argocd-application.yaml");
    const filter = spec.ignoreDifferences[0].jqPathExpressions.map((path) => `del(${path})`).join(" | ");
    const ours = [{ name: "support-agent-stable" }, { name: "support-agent-canary" }];
    const route = (backendRefs, annotations) => ({
      metadata: { annotations },
      spec: { rules: [{ backendRefs }, { filters: [] }, { backendRefs: [{ name: "web", weight: 3 }] }] },
    });
    const weighted = ours.map((backend) => ({ ...backend, weight: 50 }));
    const live = route(weighted, { "failed.smokegate.dev/support-agent": "x", team: "a" });
    expect(JSON.parse(run("jq", [filter], JSON.stringify(live)))).toEqual(route(ours, { team: "a" }));
  });
});

describe("kustomize", () => {
  const sample = (name: string) => readFileSync(`manifests/sample/${name}`, "utf8");
  const build = (files, kustomization) =>
    objectsIn(run("kustomize", ["build", folder({ ...files, "kustomization.yaml": JSON.stringify(kustomization) })]));

  it("follows generated names into a rollout", () => {
    const files = {
      "rollout.yaml": sample("rollout.yaml"),
      "name-reference.yaml": readFileSync("manifests/gitops/name-reference.yaml", "utf8"),
    };
    const generated = (name: string) => ({ name, literals: ["a=b"] });
    const objects = build(files, {
      resources: ["rollout.yaml"],
      configurations: ["name-reference.yaml"],
      configMapGenerator: ["support-agent-prompt", "support-agent-cases", "flags"].map(generated),
      secretGenerator: [generated("sample-credentials")],
      patches: [{ target: { kind: "SmokeRollout" }, patch: "- {op: add, path: /spec/liveConfigMaps, value: [flags]}" }],
    });
    const named = (start: string) =>
      objects.find(({ metadata }) => metadata.name.startsWith(`${start}-`)).metadata.name;
    const envFrom = [{ secretRef: { name: named("sample-credentials") } }];
    expect(objects.find(({ kind }) => kind === "SmokeRollout").spec).toMatchObject({
      liveConfigMaps: [named("flags")],
      smoke: { suite: { configMap: named("support-agent-cases") }, envFrom },
      template: {
        spec: { containers: [{ envFrom }], volumes: [{ configMap: { name: named("support-agent-prompt") } }] },
      },
    });
  });

  it("applies Flux's patch to the route and leaves its rules whole", () => {
    const [{ spec }] = objectsOf("manifests/gitops/http-route/flux-patch.yaml");
    const text = readFileSync("manifests/gitops/http-route/route.yaml", "utf8");
    const [route] = build({ "route.yaml": text }, { resources: ["route.yaml"], patches: spec.patches });
    expect(route.metadata.annotations).toEqual({ "kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent" });
    expect(route.spec).toEqual(objectsIn(text)[0].spec);
  });
});

describe("the CI examples", () => {
  it("has a workflow that passes actionlint", () => {
    const { status, stdout } = spawnSync("actionlint", ["examples/pipelines/github-actions.yaml"], {
      encoding: "utf8",
    });
    expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
  });

  it("uses only flags that the commands have", async () => {
    const text = ["github-actions", "gitlab-ci"].map((name) => readFileSync(`examples/pipelines/${name}.yaml`)).join();
    const calls = [...text.matchAll(/smoke (run|pack|rollout status) ([^|>\n]*)/g)];
    expect(calls).toHaveLength(6);
    for (const [, command, rest] of calls) {
      const { stdout } = await smoke([...command.split(" "), "--help"]);
      for (const flag of rest.match(/--[a-z-]+/g)) expect(stdout).toContain(flag);
    }
  });
});
