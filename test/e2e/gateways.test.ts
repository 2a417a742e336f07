// The API server and the controller are real. The gateways are scripted, to write the statuses that NGINX's and AWS's write.
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { kinds, pathOf } from "../../src/kubernetes/kinds.ts";
import { api, eventually } from "./support/cluster.ts";
import { servedLight } from "./support/light.ts";
import { conditionOf } from "./support/rollout.ts";
import { openSite } from "./support/site.ts";

let site;
beforeAll(async () => {
  site = await openSite("gateways", { values: { "relay.enabled": false } });
});
afterAll(() => site?.close());

const setStatus = (kind, name, status) =>
  api.call("PATCH", pathOf(kind, site.namespace, name, "status"), {
    body: { status },
    headers: { "content-type": "application/merge-patch+json" },
  });

function condition(type, observedGeneration, [reason, message] = []) {
  const said = reason ? { status: "False", reason, message } : { status: "True", reason: type, message: "" };
  return { type, observedGeneration, lastTransitionTime: new Date().toISOString(), ...said };
}

/** Makes a Gateway, and answers for each generation of the route of that name. `seen` has their rules. */
async function scriptedGateway(name, controllerName, { onTestFinished }, complaintAbout = () => undefined) {
  const spec = { gatewayClassName: name, listeners: [{ name: "http", port: 80, protocol: "HTTP" }] };
  await api.create(kinds.gateway, site.namespace, { metadata: { name }, spec });
  const seen = new Map();
  const answer = async () => {
    const route = await api.get(kinds.route, site.namespace, name);
    const generation = route?.metadata.generation;
    if (!route || seen.has(generation)) return;
    seen.set(generation, route.spec.rules);
    const conditions = [
      condition("Accepted", generation),
      condition("ResolvedRefs", generation, complaintAbout(route.spec.rules)),
    ];
    await setStatus(kinds.route, name, { parents: [{ parentRef: { name }, controllerName, conditions }] });
  };
  let isOver = false;
  const answering = eventually("the test's end", () => answer().then(() => isOver), 600_000);
  onTestFinished(() => {
    isOver = true;
    return answering;
  });
  return { seen, route: { parentRefs: [{ name }] } };
}

const hasFilters = ({ backendRefs }) => backendRefs.some(({ filters }) => filters);

describe.concurrent("a gateway", () => {
  it("that refuses filters on a backend never gets one on the rule that customers take", async (context) => {
    const complaint = [
      "UnsupportedValue",
      "spec.rules[1].backendRefs[0].filters: Too many: 1: must have at most 0 items",
    ];
    const { seen, route } = await scriptedGateway(
      "nginx",
      "gateway.nginx.org/nginx-gateway-controller",
      context,
      (rules) => (rules.some(hasFilters) ? complaint : undefined),
    );
    const light = await servedLight(site, "nginx", { ownRoute: true, spec: { traffic: { route } } });
    await light.patch({ spec: { traffic: { affinity: { cookie: "revision" } } } });
    const status = await light.until(
      "the plain route to be back",
      (now) =>
        conditionOf(now, "Valid").reason === "AffinityRefused" && conditionOf(now, "RouteReady").status === "True",
    );
    expect(status.message).toMatch(/^spec.traffic.affinity: .*must have at most 0 items/);
    expect([...seen.values()].map((rules) => rules.map(hasFilters))).toEqual([[false], [false, true], [false]]);

    await light.release("2", "pass", { traffic: { affinity: null } });
    expect((await light.ended(2)).phase).toBe("Healthy");
    await light.remove();
  });

  it("that says that it could not program the route holds a rollback's end until it can", async (context) => {
    const { route } = await scriptedGateway("aws", "gateway.k8s.aws/alb", context);
    const spec = { traffic: { route }, steps: [{ weight: 50, approval: true }] };
    const light = await servedLight(site, "aws", { ownRoute: true, spec });
    await light.release("2");
    await light.waitingAt(2, 1);
    const failure = ["Invalid", "Check Gateway Events for reconcile error"];
    await setStatus(kinds.gateway, "aws", { conditions: [condition("Accepted", 1, failure)] });
    await light.order("abort");
    await eventually("the weight to go", async () => (await light.weights())[1] === 0);
    await new Promise((resolve) => setTimeout(resolve, 3000));
    const status = await light.status();
    expect([status.phase, conditionOf(status, "RouteReady").reason]).toEqual(["RollingBack", "GatewayNotProgrammed"]);
    expect(conditionOf(status, "RouteReady").message).toMatch(/Check Gateway Events.*target type ip/);
    expect(await light.selected("-canary")).toBe(light.stable);

    await setStatus(kinds.gateway, "aws", { conditions: [condition("Accepted", 1)] });
    expect((await light.ended(2)).phase).toBe("RolledBack");
    await light.remove();
  });

  it("that is Envoy's gets a route with no timeout", async (context) => {
    const { seen, route } = await scriptedGateway("envoy", "gateway.envoyproxy.io/gatewayclass-controller", context);
    const light = await servedLight(site, "envoy", { ownRoute: true, spec: { traffic: { route } } });
    await eventually("a second generation", () => seen.size > 1);
    expect([...seen.values()].map(([rule]) => rule.timeouts)).toEqual([undefined, { request: "0s" }]);
    await light.remove();
  });
});
