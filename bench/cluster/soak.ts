import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { formerStable, type Intervention } from "../../src/api/resource/interventions.ts";
import { labels } from "../../src/api/resource/names.ts";
import type { RolloutStatus } from "../../src/api/resource/status.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { api, eventually, setting, signalApiServer } from "../../test/e2e/support/cluster.ts";
import { startController } from "../../test/e2e/support/controller.ts";
import { stampings, startConversations } from "../../test/e2e/support/customers.ts";
import { type Light, servedLight, watchedSuite } from "../../test/e2e/support/light.ts";
import { openSite, type Site } from "../../test/e2e/support/site.ts";
import { freePort } from "../../test/support/server.ts";
import { type Figure, repeat } from "../figure.ts";
import { record } from "./watch.ts";

const seed = process.env.BENCH_SEED ?? "1";
const lanes = 4;
const releasesInALane = Number(process.env.BENCH_ROUNDS ?? 8);
const releases = ["pass", "pass", "pass", "fail", "pass,fail", "pass,pass,fail"];
/** Every lane has each in turn. An order undoes a release that was promoted, and forces one that was not. */
const troubles = ["none", "dead stable", "none", "order"] as const;
const made = [kinds.deployment, kinds.service, kinds.configMap, kinds.job, kinds.pod];

const isWatched = (lane: number) => lane % 2 === 1;
const stampingOf = (lane: number) => [stampings.cookie, stampings.header].at(lane);

/** Depends on the seed and the label alone, and not on the order in which choices are made. */
function choose<T>(label: string, options: readonly T[]): T {
  return options[createHash("sha256").update(`${seed} ${label}`).digest().readUInt32BE() % options.length]!;
}

/**
 * The API server dies once in ten kills. Kubernetes' own controllers back off further at each outage within two minutes
 * of the last, and would soon start no pod at all.
 */
function victimAt(index: number) {
  const isApiServer = index % 10 === choose(`outage ${Math.floor(index / 10)}`, [1, 2, 3]);
  return isApiServer
    ? "API server"
    : choose(`victim ${index}`, ["controller", "controller", "relay", "watches"] as const);
}

/** Two controllers as local processes, which can be given a true SIGKILL. Each is started again when it ends. */
function superviseControllers({ namespace, apply }: Site, signal: AbortSignal) {
  // The pods reach this machine at the gateway's address, and the relay asks the controllers through their Service.
  const address = new URL(setting("SMOKEGATE_GATEWAY_URL")).hostname;
  const running: ReturnType<typeof startController>[] = [];
  const supervisors = [0, 1].map(async (slot) => {
    const port = await freePort();
    await apply({
      ...{ apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4" },
      metadata: { name: `controller-${slot}`, labels: { "kubernetes.io/service-name": "smokegate-controller" } },
      ...{ endpoints: [{ addresses: [address] }], ports: [{ name: "http-metrics", port }] },
    });
    for (let life = 0; !signal.aborted; life += 1) {
      running[slot] = startController(namespace, `controller-${slot}-${life}`, {}, [
        "--relay-url",
        "http://smokegate-relay:4318",
        `--listen=${address}:${port}`,
      ]);
      await running[slot].exited;
      await sleep(1000);
    }
  });
  return {
    async killLeader() {
      const isLeader = ({ child, leads }) => child.exitCode === null && child.signalCode === null && leads();
      await (await eventually("a leader", () => running.find(isLeader))).kill();
    },
    stop: () => Promise.all([...running.map((one) => one.kill()), ...supervisors]),
  };
}

async function runLane(light: Light, lane: number, customers: Awaited<ReturnType<Light["customers"]>>) {
  const ended = (attempt: number) =>
    light.until(
      `attempt ${attempt} to end`,
      ({ phase, history: [latest] }) => latest?.number === attempt && (latest.stage === "done" || phase === "Paused"),
      400_000,
    );
  async function order(intervention: Intervention) {
    const { attempt, refused } = await eventually("an answer", () => light.intervene(intervention));
    if (refused) throw new Error(`${light.name}: ${intervention.order} was refused: ${refused}`);
    return (await light.ended(attempt!)).history[0]!.outcome === "Promoted";
  }

  return repeat(releasesInALane, async (index) => {
    const trouble = troubles[(lane + index) % troubles.length];
    const checks =
      trouble === "dead stable"
        ? "pass"
        : choose(`${light.name} ${index}`, isWatched(lane) ? [...releases, "harm", "harm"] : releases);
    const began = Date.now();
    const before = await eventually("the status", light.status);
    if (trouble === "dead stable") {
      await eventually("stable to fall ill", () => light.control(before.stableRevision, { healthy: "false" }));
      await light.until("stable to be down", ({ phase }) => phase === "Degraded");
    }
    await eventually("the API server to take a release", () => light.release(`${index + 2}`, checks));
    // Requests fail from stable's death until the fix first answers, and that is nobody's fault.
    let outageUntil = began;
    if (trouble === "dead stable") {
      const { history } = await light.until(
        "the fix to take over",
        ({ history }) => history[0]!.number > before.history[0]!.number && history[0]!.tookOver,
      );
      await eventually("the fix to answer", async () => `${await customers.next(10)}` === history[0]!.revision);
      outageUntil = Date.now();
    }
    const { revision, outcome, failure, setback } = (await ended(before.history[0]!.number + 1)).history[0]!;
    const isPromoted = outcome === "Promoted";
    if (checks === "pass" && !isPromoted)
      console.error(`${light.name}: a good release was ${outcome ?? "paused"}: ${(failure ?? setback)?.message}`);

    const intervention: Intervention = isPromoted
      ? { order: "undo" }
      : { order: "promote-full", revision, reason: "soak" };
    const isObeyed = trouble === "order" || !outcome ? await order(intervention) : undefined;
    return {
      isGood: checks === "pass",
      isPromoted,
      isObeyed,
      lane,
      began,
      outageUntil,
      isCalm: trouble === "none",
      until: Date.now(),
    };
  });
}

/** At rest only stable and its watch run, and all else belongs to an attempt that the history still holds, or can be brought back. */
function strayAfter(statuses: RolloutStatus[]) {
  const stable = statuses.map(({ stableRevision }) => stableRevision);
  const attempts = statuses.flatMap(({ history }) => history);
  const revisions = [...stable, ...[...attempts, ...statuses.flatMap(formerStable)].map(({ revision }) => revision)];
  const harmed = statuses.filter(({ history }) => history[0]?.failure?.reason === "LiveFinding");
  const jobs = [...attempts.flatMap(({ runs }) => runs.map(({ job }) => job)), ...harmed.map(({ live }) => live?.job)];
  const watches = statuses.map(({ watch }) => watch?.job);
  return ({ metadata, spec, status }) => {
    const { [labels.revision]: revision, [labels.run]: run } = metadata.labels;
    if (watches.includes(metadata.labels["job-name"] ?? metadata.name)) return false;
    if (status?.phase === "Running") return !stable.includes(revision);
    if (run || spec?.backoffLimit !== undefined) return !jobs.includes(run ?? metadata.name);
    return revision !== undefined && !revisions.includes(revision);
  };
}

/** Waits for what is there to go, and gives how much would not. */
async function lingering(find: () => Promise<{ metadata: { name: string } }[]>): Promise<number> {
  await eventually("objects to go", async () => (await find()).length === 0).catch(() => {});
  const left = await find();
  for (const { metadata } of left) console.error(`left behind: ${metadata.name}`);
  return left.length;
}

export async function measure(): Promise<Figure[]> {
  const site = await openSite("soak");
  const [over, calm] = [new AbortController(), new AbortController()];
  await site.kubectl(["delete", "deployment", "-l", "app.kubernetes.io/component=controller", "--cascade=foreground"]);
  const controllers = superviseControllers(site, over.signal);
  try {
    const pods = record(kinds.pod, site.namespace, over.signal);
    const spec = { historyLimit: 2, traffic: { propagation: "3s", drain: "5s" } };
    const lights = await Promise.all(
      Array.from({ length: lanes }, (_, lane) => {
        const traffic = { ...spec.traffic, affinity: stampingOf(lane)?.affinity };
        return servedLight(site, `agent-${lane}`, {
          suite: watchedSuite,
          spec: { ...spec, traffic, watch: isWatched(lane) ? {} : undefined },
          ownRoute: stampingOf(lane) !== undefined,
        });
      }),
    );
    const crowds = await Promise.all(lights.map((light) => light.customers(10)));
    const talks = lights.map(({ host }, lane) => stampingOf(lane) && startConversations(host, stampingOf(lane)!, 2));
    const kills = {
      controller: controllers.killLeader,
      relay: () =>
        site.kubectl(["delete", "pod", "-l", "app.kubernetes.io/component=relay", "--force", "--grace-period=0"]),
      watches: () => site.kubectl(["delete", "pod", "-l", labels.watch, "--force", "--grace-period=0"]),
      "API server": () => signalApiServer("KILL"),
    };
    const killed: string[] = [];
    const chaos = (async () => {
      for (let index = 0; index < 100; index += 1) {
        await sleep(choose(`pause ${index}`, [8000, 12_000, 16_000, 20_000]));
        if (calm.signal.aborted) return;
        const victim = victimAt(index);
        await kills[victim]().then(
          () => killed.push(victim),
          (error) => console.error(`the ${victim} was not killed: ${error}`),
        );
      }
    })();
    const results = (
      await Promise.all(lights.map((light, lane) => runLane(light, lane, crowds[lane]!))).finally(() => calm.abort())
    ).flat();
    await chaos;

    const owned = async (kind) => (await api.list(kind, site.namespace, { labelSelector: labels.owner })).items;
    const isStray = strayAfter(await Promise.all(lights.map((light) => light.status())));
    const strays = await lingering(async () => (await Promise.all(made.map(owned))).flat().filter(isStray));
    await Promise.all(crowds.map((crowd) => crowd.stop()));
    const conversations = await Promise.all(talks.map((talk) => talk?.stop() ?? []));
    await Promise.all(lights.map((light) => light.remove()));
    const orphans = await lingering(async () => (await Promise.all(made.map(owned))).flat());

    const runners = pods.versions.map(({ object }) => object).filter((pod) => pod.metadata.labels?.[labels.run]);
    const distinct = (pick) => new Set(runners.map(pick)).size;
    const restarts = runners.filter((pod) => pod.status.containerStatuses?.[0].restartCount > 0).length;
    const runs = distinct((pod) => pod.metadata.labels[labels.run]);
    const [good, bad] = [true, false].map((kind) => results.filter(({ isGood }) => isGood === kind));
    const releaseAt = (lane: number, time: number) =>
      results.find((each) => each.lane === lane && each.began <= time && time < each.until);
    const failures = crowds.flatMap((crowd, lane) =>
      crowd.failures().filter(({ sentAt }) => sentAt >= (releaseAt(lane, sentAt)?.outageUntil ?? 0)),
    );
    // A rollback, an undo and a death rightly end a revision's pins, and the gateway may take 5 s to follow.
    const undisturbed = conversations.flatMap((all, lane) =>
      all.filter((turns) =>
        [turns[0]!.sentAt - 5000, turns.at(-1)!.sentAt]
          .map((time) => releaseAt(lane, time))
          .every((release) => release?.isCalm && release.isPromoted),
      ),
    );
    const orders = results.filter(({ isObeyed }) => isObeyed !== undefined);
    for (const failure of failures.slice(0, 20)) console.error("a request failed:", failure);
    const tally = Object.keys(kills).map((victim) => `${victim} ${killed.filter((name) => name === victim).length}`);
    return [
      { name: `Soak, seed ${seed}: kills (${tally.join(", ")})`, samples: [killed.length] },
      {
        name: `Soak: bad releases promoted, of ${bad!.length}`,
        samples: [bad!.filter(({ isPromoted }) => isPromoted).length],
        atMost: 0,
      },
      {
        name: `Soak: good releases rolled back, of ${good!.length}`,
        samples: [good!.filter(({ isPromoted }) => !isPromoted).length],
        atMost: 0,
      },
      {
        name: `Soak: undos and forced promotions that failed, of ${orders.length}`,
        samples: [orders.filter(({ isObeyed }) => !isObeyed).length],
        atMost: 0,
      },
      {
        name: `Soak: pinned conversations that met two revisions in a good release, of ${undisturbed.length}`,
        samples: [undisturbed.filter((turns) => new Set(turns.map(({ revision }) => revision)).size > 1).length],
        atMost: 0,
      },
      {
        name: `Soak: suite runs that happened twice, of ${runs}`,
        samples: [distinct((pod) => pod.metadata.uid) - runs + restarts],
        atMost: 0,
      },
      {
        name: `Soak: failed requests, of ${crowds.flatMap(({ answers }) => answers).length}`,
        samples: [failures.length],
        atMost: 0,
      },
      { name: "Soak: objects left behind", samples: [strays + orphans], atMost: 0 },
    ];
  } finally {
    calm.abort();
    over.abort();
    await controllers.stop();
    await eventually("the API server", () => site.close().then(() => true));
  }
}
