import { describe, expect, it } from "vitest";
import { routeFor, routePatch } from "../../src/kubernetes/manifests/route.ts";
import { cutSteps, observeOwnRoute, observeRoute, weightSteps } from "../../src/kubernetes/route.ts";
import { Stage } from "../support/stage.ts";

const pair = (stable, canary) => ({
  backendRefs: [
    { name: "a-stable", weight: stable },
    { name: "a-canary", weight: canary },
  ],
});
const answer = (name, { generation = 2, resolved = "True" } = {}) => ({
  parentRef: { name, namespace: "shop" },
  conditions: [
    { type: "Accepted", status: "True", observedGeneration: generation },
    { type: "ResolvedRefs", status: resolved, reason: "BackendNotFound", observedGeneration: generation },
  ],
});
const route = (rules, parents = [answer("one"), answer("two")]) => ({
  metadata: { name: "a", namespace: "shop", generation: 2, resourceVersion: "9" },
  spec: { parentRefs: [{ name: "one" }, { name: "two" }], rules },
  status: { parents },
});

const envoy = "gateway.envoyproxy.io/gatewayclass-controller";

describe("a route", () => {
  it.each([
    [[pair(95, 5), pair(95, 5)], 5],
    [[pair(95, 5), pair(100, 0)], undefined],
    [[pair(100, undefined)], undefined],
    [[pair(0, 0)], undefined],
    [[pair(5, 5)], undefined],
  ])("has a known weight only when all of our rules split 100 alike (%#)", (rules, weight) => {
    expect(observeRoute(route(rules), "a", []).weight).toBe(weight);
  });

  it.each([
    ["accepted", [answer("one"), answer("two"), answer("former", { generation: 1 })]],
    ["pending", [answer("one"), answer("two", { generation: 1 })]],
    ["refused", [answer("one"), answer("two", { resolved: "False" })]],
    ["refused", [answer("one")]],
    ["accepted", [answer("one"), answer("two", { generation: null })]],
    ["refused", [answer("one"), answer("two", { generation: null, resolved: "False" })]],
    ["accepted", [answer("one"), answer("two"), answer("two", { generation: 1, resolved: "False" })]],
    ["refused", [answer("one"), answer("two", { resolved: "False" }), answer("two", { generation: null })]],
    ["accepted", [answer("one"), { ...answer("two"), conditions: answer("two").conditions.slice(0, 1) }]],
    ["pending", [answer("one"), { ...answer("two"), conditions: [] }]],
    ["pending", [answer("one"), answer("two", { resolved: "Unknown" })]],
    [
      "pending",
      [
        answer("one"),
        { ...answer("two"), conditions: [...answer("two").conditions, { type: "Reconciled", status: "False" }] },
      ],
    ],
  ])("is %s by what each of its parents says of its present generation (%#)", (state, parents) => {
    expect(observeRoute(route([pair(100, 0)], parents), "a", []).state).toBe(state);
  });

  it.each([
    ["accepted", "BackendNotFound", 'service "docs" not found', 80],
    ["accepted", "EndpointsNotFound", "no ready endpoints for shop/a-stable", 80],
    ["refused", "BackendNotFound", "shop/docs not found; shop/a-canary not found", 80],
    ["refused", "BackendNotFound", "a backend was not found", 80],
    ["refused", "BackendNotFound", 'service "docs" not found', 81],
  ])("is %s when a reference is unresolved as %s: %s, with the canary on port %d", (state, reason, message, port) => {
    const complaint = answer("two", { resolved: "False" });
    Object.assign(complaint.conditions[1], { reason, message });
    const ours = {
      backendRefs: [
        { name: "a-stable", port: 80 },
        { name: "a-canary", port },
      ],
    };
    const rules = [ours, { backendRefs: [{ name: "docs" }] }];
    expect(observeRoute(route(rules, [answer("one"), complaint]), "a", []).state).toBe(state);
  });

  it.each([
    ["unprogrammed", { type: "Programmed", status: "False", reason: "Invalid" }],
    ["unprogrammed", { type: "Accepted", status: "False", reason: "Invalid" }],
    ["accepted", { type: "Programmed", status: "True", reason: "Programmed" }],
    ["accepted", { type: "Programmed", status: "False", reason: "AddressNotAssigned" }],
    ["accepted", { type: "Accepted", status: "False", reason: "ListenersNotValid" }],
  ])("is %s when one of its Gateways says %j", (state, condition) => {
    const gateways = [
      { id: "shop/one", conditions: [] },
      { id: "shop/two", conditions: [condition] },
    ];
    expect(observeRoute(route([pair(100, 0)]), "a", gateways).state).toBe(state);
  });

  it("works with a Gateway that may not be read, and says so", () => {
    const { state, notes } = observeRoute(route([pair(100, 0)]), "a", [{ id: "edge/one" }]);
    expect([state, notes]).toEqual(["accepted", [expect.stringContaining("may not read the Gateway edge/one")]]);
  });

  it.each([
    [undefined, 1],
    [{ request: "2m" }, 0],
  ])("on Envoy Gateway, with the timeouts %j, has %d notes", (timeouts, count) => {
    const parents = [answer("one"), { ...answer("two"), controllerName: envoy }];
    expect(observeRoute(route([{ ...pair(100, 0), timeouts }], parents), "a", []).notes).toHaveLength(count);
  });

  it("is patched only where a rule names both of our Services in our namespace", () => {
    const [stable, canary] = pair(1, 1).backendRefs;
    const others = [
      [canary],
      [stable, { ...canary, namespace: "other" }],
      [stable, { ...canary, kind: "ServiceImport" }],
    ];
    const rules = others.map((backendRefs) => ({ backendRefs }));
    expect(observeRoute(route(rules), "a", []).state).toBe("unrelated");
    const steps = weightSteps(route([...rules, { backendRefs: [{ name: "legacy" }, canary, stable] }]), "a", 25);
    expect(steps.filter(({ op }) => op !== "test").map(({ path, value }) => [path, value])).toEqual([
      ["/spec/rules/3/backendRefs/1/weight", 25],
      ["/spec/rules/3/backendRefs/2/weight", 75],
    ]);
  });
});

describe("the controller's own route", () => {
  const redirect = { matches: [{ path: { value: "/old" } }], filters: [{ type: "RequestRedirect" }] };
  const traffic = {
    route: { parentRefs: [{ name: "one" }], rules: [{ name: "chat" }, redirect] },
    affinity: { cookie: "rev" },
  };
  const { rollout } = new Stage({ traffic }).seen;
  const stamps = { stable: "aaaa", canary: "bbbb", pinned: ["aaaa", "bbbb"] };
  const made = () => JSON.parse(JSON.stringify(routeFor(rollout, { weight: 25, stamps })));
  const backends = (rules) => rules.map(({ backendRefs }) => backendRefs?.map(({ name }) => name).join());

  it("reads back as it was written, and as outdated once somebody has edited it", () => {
    const live = made();
    expect(observeOwnRoute(live, rollout, { weight: 25 })).toMatchObject({ stamps, outdated: false });
    live.spec.rules[3].matches[0].headers = [];
    expect(observeOwnRoute(live, rollout, { weight: 25 }).outdated).toBe(true);
  });

  const servedBy = (controllerName, name = "one") => ({
    ...made(),
    status: { parents: [{ parentRef: { name }, controllerName }] },
  });

  it.each([
    ["UnsupportedValue: spec.rules[2].backendRefs[0].filters: Too many: 1: must have at most 0 items", true],
    ["IncompatibleFilters", true],
    ['BackendNotFound: service "agent-bbbb" not found', false],
    ["NoMatchingListenerHostname", false],
    ["no gateway has answered for its parent shop/one", false],
  ])("takes the refusal %j for one of affinity: %s", (message, isBlamed) => {
    const { affinityRefusal } = observeOwnRoute(made(), rollout, { weight: 25, state: "refused", message });
    expect(affinityRefusal).toBe(isBlamed ? message : undefined);
  });

  it("keeps a refusal of affinity until the spec's route or affinity is edited", () => {
    const live = routePatch(rollout, made(), { weight: 0, affinityRefusal: "no filters" });
    const edited = new Stage({ traffic: { ...traffic, affinity: { header: "rev" } } }).seen.rollout;
    const seen = [rollout, edited].map((each) => observeOwnRoute(live, each, { weight: 0, state: "accepted" }));
    expect(seen).toMatchObject([
      { affinityRefusal: "no filters", outdated: false },
      { affinityRefusal: undefined, outdated: true },
    ]);
  });

  it("has no affinity on AWS, which accepts the filters and ignores them", () => {
    const refusalOn = (live) => observeOwnRoute(live, rollout, { weight: 25, state: "accepted" }).affinityRefusal;
    expect(refusalOn(servedBy("gateway.k8s.aws/alb"))).toContain("ignores filters");
    expect(refusalOn(servedBy("gateway.k8s.aws/alb", "former"))).toBeUndefined();
  });

  it("turns Envoy Gateway's timeout off, unless a rule has its own, and gives other gateways none", () => {
    const rules = [{}, { timeouts: { request: "2m" } }];
    const timed = new Stage({ traffic: { route: { ...traffic.route, rules } } }).seen.rollout;
    const timeoutsOn = (live) =>
      routePatch(timed, live, { weight: 0 }).spec.rules.map((rule) => rule.timeouts?.request);
    expect(timeoutsOn(servedBy(envoy))).toEqual(["0s", "2m"]);
    expect(timeoutsOn(servedBy("traefik.io/gateway-controller"))).toEqual([undefined, "2m"]);
  });

  it("loses the candidate's pins and its weight in one patch", () => {
    const [{ value: rules }, ...weights] = cutSteps(made(), "agent", "bbbb");
    expect(backends(rules)).toEqual(["agent-stable,agent-canary", undefined, "agent-aaaa"]);
    expect(weights.filter(({ op }) => op === "add").map(({ value }) => value)).toEqual([100, 0]);
  });

  it.each([
    ["rev=bbbb", true],
    ["a=1; rev=bbbb; b=2", true],
    ["prev=bbbb", false],
    ["rev=bbbbc", false],
  ])("takes the cookies %j for the candidate's stamp: %s", (cookies, matches) => {
    expect(new RegExp(made().spec.rules[3].matches[0].headers[0].value).test(cookies)).toBe(matches);
  });
});
