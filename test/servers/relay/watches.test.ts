import { describe, expect, it, onTestFinished } from "vitest";
import { createHttp } from "../../../src/adapters/http/client.ts";
import type { Span } from "../../../src/adapters/traces/span.ts";
import { keyOf, type WatchGrant } from "../../../src/api/watch-job.ts";
import { suiteTraceId } from "../../../src/base/trace-id.ts";
import { RelayFeed } from "../../../src/live/job/relay.ts";
import { Feed, lineOf } from "../../../src/servers/relay/feed.ts";
import { relayLimits, startRelay } from "../../../src/servers/relay/server.ts";
import { beneath, many, scanned, turn, watching } from "../../support/live.ts";
import { id, newParent, otlpJson, postExport, span } from "../../support/spans.ts";

const patiently = { timeout: 20_000 };
const ours = { "smokegate.rollout": "shop/agent", "smokegate.revision": "new" };
const grantOf = (rollout: string, addresses: string[] = []): WatchGrant => ({
  ...{ namespace: "shop", rollout },
  pods: [{ name: `${rollout}-old-1`, revision: "old", addresses }],
});

async function open(limits = {}) {
  const grants = new Map<string, WatchGrant>();
  const authority = async (secret: string) => grants.get(keyOf(secret));
  const start = (port: number) => startRelay(`127.0.0.1:${port}`, { ...relayLimits, ...limits }, { authority });
  let relay = await start(0);
  onTestFinished(() => relay.close());
  const url = `http://127.0.0.1:${relay.port}`;
  return {
    url,
    post: (...spans: Span[]) => postExport(url, otlpJson(spans)),
    async restart() {
      await relay.close();
      relay = await start(relay.port);
    },
    async watch(grant?: WatchGrant) {
      const feed = new RelayFeed(url, "new", createHttp());
      if (grant) grants.set(feed.state.key, grant);
      const seen = { feed, spans: [] as Span[], gaps: 0 };
      const source = await feed.source({ add: (spans) => seen.spans.push(...spans), lose: () => seen.gaps++ });
      onTestFinished(source.close);
      if (grant) await expect.poll(() => feed.state.problem, patiently).toBeUndefined();
      return seen;
    },
    async register(traceId: string) {
      const path = `${url}/v1/registrations/${traceId}`;
      const { token } = await (await fetch(path, { method: "POST" })).json();
      return async () => (await fetch(path, { headers: { "x-smokegate-token": token } })).json();
    },
  };
}

const named = (spans: Span[]) => spans.map(({ name, resource }) => `${name} ${resource["smokegate.revision"]}`);

describe("the relay's feed", () => {
  it("gives a watch its own rollout's spans, known by attribute or pod name, and nobody else's", async () => {
    const relay = await open();
    const [agent, other, stranger] = [
      await relay.watch(grantOf("agent")),
      await relay.watch(grantOf("other")),
      await relay.watch(),
    ];
    await relay.post(
      span("nobody's", undefined, { traceId: suiteTraceId() }),
      span("far", undefined, {
        ...newParent(),
        resource: { "k8s.pod.name": "agent-old-1", "k8s.namespace.name": "elsewhere" },
      }),
      span("a\u2028b", undefined, { resource: ours }),
      span("theirs", undefined, { ...newParent(), resource: { "host.name": "other-old-1" } }),
      span("by name", undefined, { resource: { "host.name": "agent-old-1" } }),
    );
    await expect.poll(() => agent.feed.state, patiently).toMatchObject({ candidateSpans: 1, unplacedSpans: 1 });
    expect(named(agent.spans)).toEqual(["a\u2028b new", "by name old"]);
    await expect.poll(() => named(other.spans), patiently).toEqual(["theirs old"]);
    await expect.poll(() => stranger.feed.state.problem, patiently).toMatch(/403.*knows no such watch/);
    expect([stranger.spans, agent.gaps]).toEqual([[], 0]);
  });

  it("knows a pod by its address, and counts its unreadable exports as a gap", async () => {
    const relay = await open();
    const agent = await relay.watch(grantOf("agent", ["127.0.0.1"]));
    await relay.post(span("bare", undefined));
    await postExport(relay.url, "{");
    await expect.poll(() => [named(agent.spans), agent.gaps], patiently).toEqual([["bare old"], 1]);
  });

  it("counts a stranger's unreadable export as a gap if it names the rollout, or if no span has come yet", async () => {
    const feed = new Feed(
      grantOf("agent"),
      () => Infinity,
      () => {},
    );
    onTestFinished(() => feed.close());
    const reader = feed.stream.getReader();
    const isLost = async (seen: string) => {
      feed.lose("10.0.0.9", Buffer.from(seen));
      return JSON.parse(Buffer.from((await reader.read()).value!).toString()).lost;
    };
    await reader.read();
    expect(await isLost("{")).toBe(true);
    feed.pass(lineOf(ours, "new", []), "10.0.0.1");
    await reader.read();
    expect([await isLost("{"), await isLost('{"shop/agent'), await isLost('{"agent-old-1')]).toEqual([
      false,
      true,
      true,
    ]);
  });

  it("leaves out a model's long prompt, and nothing of a span that a suite may take for a call", async () => {
    const relay = await open();
    const agent = await relay.watch(grantOf("agent"));
    const input = "x".repeat(100_000);
    const chat = { "gen_ai.operation.name": "chat", "app.customer": "c1" };
    await relay.post(
      ...[{ ...chat, input }, { input }].map((attributes, n) =>
        span(`s${n}`, undefined, { resource: ours, attributes }),
      ),
    );
    await expect
      .poll(() => agent.spans, patiently)
      .toMatchObject([{ attributes: { ...chat, input: "" } }, { attributes: { input } }]);
  });

  it("comes back after the relay has, and says that spans were lost", async () => {
    const relay = await open();
    const agent = await relay.watch(grantOf("agent"));
    await relay.restart();
    await expect.poll(() => [agent.gaps, agent.feed.state.problem], patiently).toEqual([2, undefined]);
  });

  it("drops what a watch has no room for, and says so", async () => {
    const relay = await open({ watchBytes: 1000 });
    const agent = await relay.watch(grantOf("agent"));
    const large = (n: number) =>
      span(`s${n}`, undefined, { resource: { ...ours, n }, attributes: { text: "x".repeat(2000) } });
    await relay.post(...[1, 2, 3, 4].map(large));
    await expect.poll(() => agent.gaps, patiently).toBe(1);
    expect(agent.spans.length).toBeLessThan(4);
  });

  it("lets the watch see how far behind it is", async () => {
    const { feed } = await (await open()).watch(grantOf("agent"));
    const until = Date.now() + 600;
    while (Date.now() < until);
    expect(feed.lagMs).toBeGreaterThan(500);
  });
});

describe("another service's spans", () => {
  const tools = { "service.name": "tools" };

  it("reach a watch in the traces that its pods took part in, whichever come first, and in no others", async () => {
    const relay = await open();
    const [agent, other] = [await relay.watch(grantOf("agent")), await relay.watch(grantOf("other"))];
    const neighbour = { "smokegate.rollout": "shop/tools", "smokegate.revision": "new" };
    await relay.post(
      span("early", "call", { resource: tools }),
      span("apart", "x", { ...newParent(), resource: tools }),
    );
    await relay.post(span("call", undefined, { resource: ours }));
    await relay.post(span("late", "call", { resource: neighbour }), span("more", "call", { resource: ours }));
    await expect
      .poll(() => named(agent.spans), patiently)
      .toEqual(["call new", "early undefined", "late undefined", "more new"]);
    expect([other.spans, agent.gaps]).toEqual([[], 0]);
  });

  it("are kept from a watch in another namespace if they are a rollout's", async () => {
    const relay = await open();
    const [, far] = [await relay.watch(grantOf("agent")), await relay.watch({ ...grantOf("far"), namespace: "far" })];
    const theirs = { "smokegate.rollout": "far/far", "smokegate.revision": "new" };
    await relay.post(span("secret", undefined, { resource: ours }), span("one", "secret", { resource: theirs }));
    await relay.post(span("hidden", "secret", { resource: { "host.name": "agent-old-1" } }));
    await relay.post(span("two", "secret", { resource: theirs }));
    await expect.poll(() => named(far.spans), patiently).toEqual(["one new", "two new"]);
  });

  it.each([{ waitingBytes: 100 }, { waitingMs: 0 }])(
    "are a loss if they were needed after %j had dropped them",
    async (limits) => {
      const relay = await open(limits);
      const agent = await relay.watch(grantOf("agent"));
      await relay.post(span("early", "call", { resource: tools }));
      await relay.post(span("call", undefined, { resource: ours }));
      await expect.poll(() => [named(agent.spans), agent.gaps], patiently).toEqual([["call new"], 1]);
    },
  );

  it.each([
    ["passed", 1],
    ["failed", 2],
  ])("give a rollout's watch the verdict of a scan: %s, where each call makes %i writes", async (verdict, writes) => {
    const relay = await open();
    const agent = await relay.watch(grantOf("agent"));
    const post = { name: "POST", attributes: { "http.request.method": "POST" }, resource: tools };
    const traces = many(60, (index) => {
      const revision = index % 2 ? "v2" : "v1";
      const resource = { "service.name": "agent", "smokegate.rollout": "shop/agent", "smokegate.revision": revision };
      const own = turn({ calls: [{ args: { order: index } }] }).map((one) => ({ ...one, resource }));
      const server = beneath(own[0]!, `s${index}`, post);
      const theirs = [server, ...many(index % 2 ? writes : 1, (n) => beneath(server, `w${n}`, post))];
      return index % 3 ? [theirs, own] : [own, theirs];
    });
    for (const side of [0, 1]) await relay.post(...traces.flatMap((sides) => sides[side]!));
    await expect.poll(() => agent.spans.length, patiently).toBe(traces.flat(2).length);

    const setting = { by: "smokegate.revision", compared: true };
    const watch = watching(setting);
    watch.send(agent.spans);
    watch.wait(7000);
    const [live, saved] = [watch.report(), scanned(traces.flat(), setting)];
    expect([live.verdict, saved.verdict]).toEqual([verdict, verdict]);
    expect(live.signals).toEqual(saved.signals);
  });
});

describe("a registration, where a rollout is watched", () => {
  const linkTo = (traceId: string) => [{ traceId, spanId: id("turn") }];

  it("gets no customer's trace by its id, and is told that something was withheld", async () => {
    const relay = await open();
    await relay.watch(grantOf("agent"));
    for (const resource of [ours, { "host.name": "agent-old-1" }]) {
      const { traceId } = newParent();
      const read = await relay.register(traceId);
      await relay.post(span("secret", undefined, { traceId, resource }));
      expect(await read()).toMatchObject({ spans: [], lost: expect.stringContaining("withheld") });
    }
  });

  it("gets none by a link that another sent, nor by one to a trace that is no suite's", async () => {
    const relay = await open();
    const [bait, earlier, first, second] = [suiteTraceId(), ...[1, 2, 3].map(() => newParent().traceId)];
    const readers = [await relay.register(bait), await relay.register(earlier)];
    await relay.post(span("secret", undefined, { traceId: first, resource: ours }));
    await relay.post(span("forged", undefined, { traceId: first, links: linkTo(bait) }));
    await relay.post(span("secret", undefined, { traceId: second, resource: ours, links: linkTo(earlier) }));
    for (const read of readers) {
      const page = await read();
      expect(page.lost).toContain("withheld");
      expect(JSON.stringify(page)).not.toContain("secret");
    }
  });

  it("gets a suite's trace, and one that the agent itself links to it", async () => {
    const relay = await open();
    const [turn, worker] = [suiteTraceId(), newParent().traceId];
    const read = await relay.register(turn);
    await relay.post(span("turn", undefined, { traceId: turn, resource: ours }));
    await relay.post(span("tool", "job", { traceId: worker, resource: ours }));
    await relay.post(span("job", undefined, { traceId: worker, resource: ours, links: linkTo(turn) }));
    const { spans, lost } = await read();
    expect([named(spans), lost]).toEqual([["turn new", "job new", "tool new"], undefined]);
  });
});
