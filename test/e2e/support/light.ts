import { readFileSync } from "node:fs";
import { kinds, pathOf } from "../../../src/kubernetes/kinds.ts";
import { api, eventually, gateway, image } from "./cluster.ts";
import { startCustomers } from "./customers.ts";
import { rolloutIn } from "./rollout.ts";
import type { Site } from "./site.ts";

const program = readFileSync(new URL("light-agent.cjs", import.meta.url), "utf8");

/** One probe and no trace, so a run takes about as long as its pod takes to start. */
export const lightSuite = `version: 1
name: light
traces: {source: none}
fixtures:
  visit:
    setup: [{request: {url: "\${target}/healthz"}}]
    teardown: [{request: {url: "\${target}/teardown", timeout: 3m}}]
cases:
  - name: check
    fixture: visit
    probe: {url: "\${target}/check?run=\${run}", timeout: 3m}
    expect: {status: 200}
`;

/** One turn, whose span goes through the relay. */
export const tracedSuite = `version: 1
name: traced
agent: {url: "\${target}/check?run=\${run}", body: {message: "\${message}"}, reply: $.text, timeout: 3m}
traces: {quiet: 500ms}
cases: [{name: greets, say: Hello., expect: {reply: {contains: Hello}}}]
`;

/** Its one case needs a trace, so that the relay matters, and its rule is the one that "harm" breaks. */
export const watchedSuite = JSON.stringify({
  version: 1,
  name: "watched",
  agent: { url: "${target}/check?run=${run}", body: { message: "${message}" }, reply: "$.text" },
  traces: { quiet: "500ms", timeout: "10s" },
  vars: { customer: "test_visitor" },
  testAccounts: { customer: "^test_" },
  tools: { refund: { sideEffect: true, subject: "$.order" } },
  cases: [{ name: "greets", say: "Hello.", expect: { reply: { contains: "Hello" } } }],
});

export const restrictedPod = { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } };
export const restrictedContainer = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };

/** A new `version` is a new revision. `checks` scripts the answers to successive runs; see light-agent.cjs. */
export function lightTemplate(name: string, version: string, checks = "pass") {
  const container = {
    name: "agent",
    image,
    command: ["node", "-e", program],
    env: Object.entries({ VERSION: version, CHECKS: checks }).map(([name, value]) => ({ name, value })),
    readinessProbe: { httpGet: { path: "/healthz", port: 8080 }, periodSeconds: 1, timeoutSeconds: 10 },
    volumeMounts: [{ name: "prompt", mountPath: "/prompt" }],
    securityContext: restrictedContainer,
  };
  return {
    metadata: { labels: { app: name } },
    // As a container's first process it ignores SIGTERM, and so serves until the grace period ends.
    spec: {
      terminationGracePeriodSeconds: 4,
      securityContext: restrictedPod,
      containers: [container],
      volumes: [{ name: "prompt", configMap: { name: `${name}-prompt` } }],
    },
  };
}

export function lightRoute(name: string, host: string, otherRules: object[] = []) {
  const backendRefs = [
    { name: `${name}-stable`, port: 80, weight: 100 },
    { name: `${name}-canary`, port: 80, weight: 0 },
  ];
  return {
    metadata: { name },
    spec: { parentRefs: [gateway], hostnames: [host], rules: [{ backendRefs }, ...otherRules] },
  };
}

export interface LightOptions {
  /** Replaces the spec's top-level fields, but for `smoke` and `traffic`, which are merged. */
  spec?: { smoke?: object; traffic?: object } & Record<string, unknown>;
  suite?: string;
  blueGreen?: boolean;
  /** `false` names the route in the spec but does not create it. */
  route?: boolean;
  /** The controller makes the route. */
  ownRoute?: boolean;
}

export type Light = Awaited<ReturnType<typeof createLight>>;

/** A rollout of the light agent, with its prompt, suite and route. By default it has one step of 50%, then 100%. */
export async function createLight(site: Pick<Site, "namespace">, name: string, options: LightOptions = {}) {
  const { namespace } = site;
  const {
    spec = {},
    suite = lightSuite,
    blueGreen = false,
    ownRoute = false,
    route = !blueGreen && !ownRoute,
  } = options;
  const host = `${name}.${namespace}.test`;
  const rollout = rolloutIn(namespace, name);
  await api.create(kinds.configMap, namespace, {
    metadata: { name: `${name}-prompt` },
    data: { "prompt.txt": "Be kind." },
  });
  await api.create(kinds.configMap, namespace, { metadata: { name: `${name}-cases` }, data: { "smoke.yaml": suite } });
  if (route) await api.create(kinds.route, namespace, lightRoute(name, host));
  await api.create(kinds.rollout, namespace, {
    metadata: { name },
    spec: {
      template: lightTemplate(name, "1"),
      service: { port: 80, targetPort: 8080 },
      steps: blueGreen ? [] : [{ weight: 50 }],
      debounce: "0s",
      ...spec,
      traffic: {
        ...(ownRoute
          ? { route: { parentRefs: [gateway], hostnames: [host] } }
          : { httpRoute: blueGreen ? undefined : name }),
        propagation: "0s",
        drain: "5s",
        ...spec.traffic,
      },
      smoke: { suite: { configMap: `${name}-cases` }, diagnose: false, resources: {}, ...spec.smoke },
    },
  });

  /** Talks to each of the revision's pods, through the API server, and sums up their answers. */
  async function control(revision: string, query: Record<string, string> = {}) {
    const states = await Promise.all(
      (await rollout.podsOf(revision)).map(({ metadata }) =>
        api.call<{ runs: string[]; hanging: number }>(
          "GET",
          `${pathOf(kinds.pod, namespace, metadata.name)}:8080/proxy/control`,
          { query },
        ),
      ),
    );
    return { runs: states.flatMap(({ runs }) => runs), hanging: states.reduce((sum, { hanging }) => sum + hanging, 0) };
  }

  return {
    ...rollout,
    host,
    control,
    /** Changes the template, and in the same write any other part of the spec. */
    release: (version: string, checks?: string, more: object = {}) =>
      rollout.patch({ spec: { template: lightTemplate(name, version, checks), ...more } }),
    /** Waits until a run of this attempt is held by its candidate. */
    async hanging(attempt: number) {
      const { history } = await rollout.until(`attempt ${attempt}`, ({ history }) => history[0]?.number === attempt);
      await eventually(`a run to reach ${name}`, async () => (await control(history[0]!.revision)).hanging > 0);
      return rollout.status();
    },
    customers: (perSecond?: number) => startCustomers({ host }, perSecond),
    remove: () => api.delete(kinds.rollout, namespace, name),
  };
}

/** The same, once its first revision is served. Its next attempt is number 2. */
export async function servedLight(site: Pick<Site, "namespace">, name: string, options?: LightOptions) {
  const light = await createLight(site, name, options);
  const { phase, message, stableRevision } = await light.ended(1);
  if (phase !== "Healthy") throw new Error(`the first revision of ${name} is ${phase}: ${message}`);
  return { ...light, stable: stableRevision };
}
