import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { api, eventually } from "./support/cluster.ts";
import { stampings, startConversations, throughGateway } from "./support/customers.ts";
import { servedLight } from "./support/light.ts";
import { conditionOf } from "./support/rollout.ts";
import { openSite } from "./support/site.ts";

let site;
beforeAll(async () => {
  site = await openSite("own-route", { values: { "relay.enabled": false } });
});
afterAll(() => site?.close());

describe.concurrent("the controller's own route", () => {
  it.each(Object.entries(stampings))(
    "keeps a conversation on its revision by %s, until that is rolled back",
    async (name, stamping) => {
      const traffic = { affinity: stamping.affinity, propagation: "3s", drain: "6s" };
      const light = await servedLight(site, name, {
        ownRoute: true,
        spec: { traffic, steps: [{ weight: 50, approval: true }] },
      });
      const stamped = (stamp) => throughGateway({ host: light.host, headers: stamping.send(stamp) });
      const reached = async (stamp) => [
        ...new Set((await Promise.all(Array(20).fill(stamp).map(stamped))).map(({ revision }) => revision)),
      ];
      await eventually("stamps", async () => stamping.read(await stamped("unknown")) === light.stable);
      const customers = startConversations(light.host, stamping);

      await light.release("2", "hang,pass");
      const { candidateRevision: good } = await light.hanging(2);
      expect(await reached(good)).toEqual([light.stable]);
      await light.control(good, { release: "pass" });
      await light.waitingAt(2, 1);
      expect([await reached(good), await reached(light.stable)]).toEqual([[good], [light.stable]]);
      await light.order("promote");
      await light.ended(2);
      await eventually("the old pods to go", async () => (await light.replicasOf(light.stable)) === 0);
      expect(stamping.read(await stamped(light.stable))).toBe(good);
      const conversations = await customers.stop();
      expect(conversations.flat().filter(({ status }) => status !== 200)).toEqual([]);
      const met = conversations.map((turns) => `${[...new Set(turns.map(({ revision }) => revision))]}`);
      expect(new Set(met)).toEqual(new Set([light.stable, good]));

      await light.release("3");
      const { candidateRevision: bad } = await light.waitingAt(3, 1);
      expect(await reached(bad)).toEqual([bad]);
      await light.order("abort");
      await light.ended(3);
      expect(await reached(bad)).toEqual([good]);
      await light.remove();
    },
  );

  it("follows the spec, as the Services do, and loses what the spec loses", async () => {
    const service = {
      extraPorts: [{ name: "metrics", port: 9090 }],
      labels: { team: "care" },
      annotations: { "example.com/scrape": "yes" },
      appProtocol: "http",
      sessionAffinity: "ClientIP",
    };
    const light = await servedLight(site, "settings", { ownRoute: true });
    const read = (kind, name) => api.get(kind, site.namespace, name);
    const becomes = (kind, name, shape) =>
      eventually(name, async () => expect(await read(kind, name)).toMatchObject(shape) ?? true);
    const rules = [{ matches: [{ path: { value: "/chat" } }], timeouts: { request: "120s" } }];
    await light.patch({ spec: { service, traffic: { route: { rules } } } });
    await becomes(kinds.route, "settings", { spec: { rules } });
    await becomes(kinds.service, "settings-stable", {
      metadata: { labels: service.labels, annotations: service.annotations },
      spec: {
        sessionAffinity: "ClientIP",
        ports: [
          { port: 80, appProtocol: "http" },
          { port: 9090, targetPort: 9090 },
        ],
      },
    });
    await api.patch(kinds.route, site.namespace, "settings", { spec: { hostnames: ["elsewhere.test"] } });
    await becomes(kinds.route, "settings", { spec: { hostnames: [light.host] } });

    await light.patch({ spec: { service: { labels: { "not a label": "x" } } } });
    await light.until("a refusal", (status) => /^spec.service was refused/.test(conditionOf(status, "Valid").message));
    const none = Object.fromEntries(Object.keys(service).map((key) => [key, null]));
    await light.patch({ spec: { service: none, traffic: { route: { rules: [{ matches: rules[0].matches }] } } } });
    await becomes(kinds.service, "settings-stable", { spec: { sessionAffinity: "None", ports: [{ port: 80 }] } });
    const { metadata, spec } = await read(kinds.service, "settings-stable");
    expect([metadata.labels.team, metadata.annotations["example.com/scrape"], spec.ports[0].appProtocol]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    await eventually("the timeout to go", async () => !(await read(kinds.route, "settings")).spec.rules[0].timeouts);

    await light.patch({ spec: { steps: [], traffic: { route: null } } });
    await eventually("the route to go", async () => !(await read(kinds.route, "settings")));
    expect(await light.selected("")).toBe(light.stable);
    await light.remove();
  });
});
