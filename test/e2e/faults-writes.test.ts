import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Conflict, Refused } from "../../src/controller/platform.ts";
import { applyAction } from "../../src/kubernetes/apply.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { parseRollout } from "../../src/kubernetes/observe/rollout.ts";
import { api, image } from "./support/cluster.ts";
import { createLight } from "./support/light.ts";
import { openSite } from "./support/site.ts";

let site;
beforeAll(async () => {
  site = await openSite("writes", { chart: false });
});
afterAll(() => site?.close());

/** Writes as a controller would that has read the route once, and never again. */
async function staleController(name) {
  const light = await createLight(site, name);
  const { rollout } = parseRollout(await api.get(kinds.rollout, site.namespace, name));
  const route = await api.get(kinds.route, site.namespace, name);
  const target = { api, rollout, seen: { route, services: [] }, jobs: { image, pullSecrets: [] } };
  return { ...light, version: route.metadata.resourceVersion, apply: (action) => applyAction(target, action) };
}

describe.concurrent("a write that rests on a stale reading", () => {
  it("cannot raise the weight after a rollback", async () => {
    const { apply, version, weights } = await staleController("raise");
    await apply({ type: "cut-route", route: "raise", mark: "failed" });
    await expect(apply({ type: "set-weight", route: "raise", weight: 50, version })).rejects.toThrow(Conflict);
    expect(await weights()).toEqual([100, 0]);
  });

  it("still cuts the right rule when the rules have moved", async () => {
    const { apply } = await staleController("moved");
    const rule = (...names) => ({ backendRefs: names.map((name) => ({ name, port: 80, weight: 50 })) });
    await api.patch(kinds.route, site.namespace, "moved", {
      spec: { rules: [rule("a", "b"), rule("moved-canary", "moved-stable")] },
    });
    await apply({ type: "cut-route", route: "moved", mark: "failed" });
    const { spec, metadata } = await api.get(kinds.route, site.namespace, "moved");
    expect(spec.rules.flatMap(({ backendRefs }) => backendRefs.map(({ weight }) => weight))).toEqual([50, 50, 0, 100]);
    expect(metadata.annotations).toEqual({ "failed.smokegate.dev/moved": "failed" });
  });

  it("cannot start a Job a second time, or another Job of the same name", async () => {
    const { apply } = await staleController("twice");
    const jobSpec = { purpose: "step", revision: "r", attempt: 1, step: 0, suite: "s", excludeTags: [], cases: [] };
    await apply({ type: "create-job", name: "twice", jobSpec });
    const { uid } = (await api.get(kinds.job, site.namespace, "twice")).metadata;
    await expect(apply({ type: "start-job", name: "twice", uid: "other" })).rejects.toThrow(Refused);
    await apply({ type: "start-job", name: "twice", uid });
    await api.patch(kinds.job, site.namespace, "twice", { spec: { suspend: true } });
    await expect(apply({ type: "start-job", name: "twice", uid })).rejects.toThrow(Refused);
  });

  it("takes over nothing that belongs to somebody else", async () => {
    const { apply } = await staleController("taken");
    const spec = { selector: { app: "theirs" }, ports: [{ port: 80 }] };
    await api.create(kinds.service, site.namespace, { metadata: { name: "taken-stable" }, spec });
    const action = { type: "set-service", name: "taken-stable", revision: "r", port: 80, targetPort: 80 };
    await expect(apply(action)).rejects.toThrow("belongs to something else");
    expect((await api.get(kinds.service, site.namespace, "taken-stable")).spec.selector).toEqual(spec.selector);
  });
});
