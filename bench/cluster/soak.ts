import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { labels } from "../../src/api/resource/names.ts";
import type { RolloutStatus } from "../../src/api/resource/status.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { api, eventually, signalApiServer } from "../../test/e2e/support/cluster.ts";
import { startController } from "../../test/e2e/support/controller.ts";
import { type Light, servedLight } from "../../test/e2e/support/light.ts";
import { openSite, type Site } from "../../test/e2e/support/site.ts";
import { type Figure, repeat } from "../figure.ts";
import { record } from "./watch.ts";

const seed = process.env.BENCH_SEED ?? "1";
const lanes = 4;
const releasesInALane = 8;
const releases = ["pass", "pass", "pass", "fail", "pass,fail", "pass,pass,fail"];
const made = [kinds.deployment, kinds.service, kinds.configMap, kinds.job, kinds.pod];

/** Its one case needs a trace, so that the relay matters. */
const suite = JSON.stringify({
  version: 1,
  name: "soak",
  agent: { url: "${target}/check?run=${run}", body: { message: "${message}" }, reply: "$.text" },
  traces: { quiet: "500ms", timeout: "10s" },
  cases: [{ name: "greets", say: "Hello.", expect: { reply: { contains: "Hello" } } }],
});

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
  return isApiServer ? "API server" : choose(`victim ${index}`, ["controller", "controller", "relay"] as const);
}

/** Two controllers as local processes, which can be given a true SIGKILL. Each is started again when it ends. */
function superviseControllers({ namespace }: Site, signal: AbortSignal) {
  const running: ReturnType<typeof startController>[] = [];
  const supervisors = [0, 1].map(async (slot) => {
    for (let life = 0; !signal.aborted; life += 1) {
      running[slot] = startController(namespace, `controller-${slot}-${life}`, {}, [
        "--relay-url",
        "http://smokegate-relay:4318",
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

async function runLane(light: Light) {
  return repeat(releasesInALane, async (index) => {
    const checks = choose(`${light.name} ${index}`, releases);
    await eventually("the API server to take a release", () => light.release(`${index + 2}`, checks));
    const done = await light.until(
      `release ${index + 2} to end`,
      ({ history: [latest] }) => latest?.number === index + 2 && latest.stage === "done",
      400_000,
    );
    const { outcome, failure } = done.history[0]!;
    if (checks === "pass" && outcome !== "Promoted")
      console.error(`${light.name}: a good release was ${outcome}: ${failure?.message}`);
    return { isGood: checks === "pass", isPromoted: outcome === "Promoted" };
  });
}

/** At rest only stable runs, and all else belongs to an attempt that the history still holds. */
function strayAfter(statuses: RolloutStatus[]) {
  const stable = statuses.map(({ stableRevision }) => stableRevision);
  const attempts = statuses.flatMap(({ history }) => history);
  const revisions = [...stable, ...attempts.map(({ revision }) => revision)];
  const jobs = attempts.flatMap(({ runs }) => runs.map(({ job }) => job));
  return ({ metadata, spec, status }) => {
    const { [labels.revision]: revision, [labels.run]: run } = metadata.labels;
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
      Array.from({ length: lanes }, (_, lane) => servedLight(site, `agent-${lane}`, { suite, spec })),
    );
    const crowds = await Promise.all(lights.map((light) => light.customers(10)));
    const kills = {
      controller: controllers.killLeader,
      relay: () =>
        site.kubectl(["delete", "pod", "-l", "app.kubernetes.io/component=relay", "--force", "--grace-period=0"]),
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
    const results = (await Promise.all(lights.map(runLane)).finally(() => calm.abort())).flat();
    await chaos;

    const owned = async (kind) => (await api.list(kind, site.namespace, { labelSelector: labels.owner })).items;
    const isStray = strayAfter(await Promise.all(lights.map((light) => light.ended(releasesInALane + 1))));
    const strays = await lingering(async () => (await Promise.all(made.map(owned))).flat().filter(isStray));
    await Promise.all(crowds.map((crowd) => crowd.stop()));
    await Promise.all(lights.map((light) => light.remove()));
    const orphans = await lingering(async () => (await Promise.all(made.map(owned))).flat());

    const runners = pods.versions.map(({ object }) => object).filter((pod) => pod.metadata.labels?.[labels.run]);
    const distinct = (pick) => new Set(runners.map(pick)).size;
    const restarts = runners.filter((pod) => pod.status.containerStatuses?.[0].restartCount > 0).length;
    const runs = distinct((pod) => pod.metadata.labels[labels.run]);
    const [good, bad] = [true, false].map((kind) => results.filter(({ isGood }) => isGood === kind));
    const failures = crowds.flatMap((crowd) => crowd.failures());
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
