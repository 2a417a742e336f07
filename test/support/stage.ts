import { orderPatch } from "../../src/api/resource/orders.ts";
import { specSchema } from "../../src/api/resource/spec.ts";
import { statusSchema } from "../../src/api/resource/status.ts";
import type { Action } from "../../src/rollout/actions.ts";
import { decide, sameStatus } from "../../src/rollout/decide.ts";
import type { Observed } from "../../src/rollout/observed.ts";
import { annotationsFor, type Order } from "../../src/rollout/status/orders.ts";

export const finding = (verdict = "failed", name = "refund-once") => ({
  case: name,
  check: "ledger",
  verdict,
  message: "found 2",
});

export const templateOf = (version: string) => ({
  metadata: { labels: { app: "agent" } },
  spec: { containers: [{ name: "agent", image: `agent:${version}` }] },
});

/** Brings a rollout to the state that a test is about. Whatever is asked for happens at once, but for a Job's verdict. */
export class Stage {
  now = Date.parse("2030-01-01T00:00:00Z");
  readonly seen: Observed;
  readonly done: Action[] = [];
  readonly events: string[] = [];
  /** Set to make pods, endpoints or the gateway lag. */
  readonly stuck = { pods: false, endpoints: false, route: false };

  constructor(spec: object = {}) {
    const whole = {
      replicas: 4,
      template: templateOf("1"),
      traffic: { httpRoute: "agent", propagation: "0s" },
      smoke: { suite: { configMap: "cases" } },
      steps: [{ weight: 5 }, { weight: 50 }],
      debounce: "0s",
      ...spec,
    };
    const metadata = {
      name: "agent",
      namespace: "shop",
      uid: "u1",
      generation: 1,
      resourceVersion: "1",
      annotations: {},
    };
    const rollout = { metadata, spec: specSchema.parse(whole), status: statusSchema.parse({}) };
    const route = rollout.spec.traffic.httpRoute ? { version: "1", weight: 0, state: "accepted" as const } : undefined;
    const configMaps = { cases: { data: { "smoke.yaml": "version: 1" } } };
    this.seen = { rollout, configMaps, route, revisions: [], suites: [], services: [], jobs: [], runners: 0 };
  }

  /** With its first revision promoted, and a second one under test at this step. */
  static at(step: number, spec?: object) {
    const stage = new Stage(spec).settle().pass().release("2");
    for (let passed = 0; passed < step; passed++) stage.pass();
    return stage;
  }

  get status() {
    return this.seen.rollout.status;
  }
  get spec() {
    return this.seen.rollout.spec;
  }
  get attempt() {
    return this.status.history[0]!;
  }
  get job() {
    return this.seen.jobs.find(({ name }) => name === this.status.run?.job)!;
  }
  pods(revision = this.attempt.revision) {
    return this.seen.revisions.find((each) => each.revision === revision)!;
  }
  service(name: string) {
    return this.seen.services.find((each) => each.name === name)!;
  }

  decide() {
    return decide(structuredClone(this.seen), this.now);
  }

  settle(afterMs = 0) {
    this.now += afterMs;
    for (let pass = 0; pass < 50; pass++) {
      if (!this.stuck.endpoints) {
        for (const service of this.seen.services)
          service.endpoints = this.pods(service.revision)?.ready ? [service.revision] : [];
      }
      const { rollback, status, actions, events } = this.decide();
      if (rollback.length + actions.length === 0 && sameStatus(status, this.status)) return this;
      this.seen.rollout.status = statusSchema.parse(status);
      this.events.push(...events.map(({ reason }) => reason));
      for (const action of [...rollback, ...actions]) this.apply(action);
    }
    throw new Error("the rollout does not come to rest");
  }

  release(version: string) {
    this.spec.template = templateOf(version);
    return this.settle();
  }

  order(...orders: Parameters<typeof orderPatch>[0][]) {
    for (const order of orders) {
      Object.assign(
        this.seen.rollout.metadata.annotations!,
        orderPatch(order, this.status, order === "run" ? `r${this.now++}` : undefined),
      );
    }
    return this;
  }

  /** Gives an order as the command line does. */
  give(order: Order) {
    Object.assign(this.seen.rollout.metadata.annotations!, annotationsFor(order, this.status, `o${this.now++}`));
    return this;
  }
  intervene(order: Order) {
    return this.give(order).settle();
  }

  exit(code: number, said: object) {
    this.job.state = { is: "exited", code, message: JSON.stringify({ run: this.job.name, findings: [], ...said }) };
    return this;
  }
  pass() {
    return this.exit(0, { verdict: "passed" }).settle();
  }
  fail(verdict = "failed") {
    return this.exit(1, { verdict, findings: [finding(verdict)] }).settle();
  }

  apply(action: Action) {
    const { seen } = this;
    this.done.push(action);
    switch (action.type) {
      case "cut-route":
      case "set-weight": {
        const change = action.type === "cut-route" ? { weight: 0, mark: action.mark } : { weight: action.weight };
        return Object.assign(seen.route!, change, this.stuck.route ? { state: "pending" } : {});
      }
      case "set-route": {
        const own = { stamps: action.stamps, affinityRefusal: action.affinityRefusal, outdated: false, answered: true };
        return Object.assign(seen, { route: { version: "1", state: "accepted", weight: action.weight, own } });
      }
      case "copy-revision":
        return seen.revisions.push({ revision: action.as, replicas: 1, ready: this.stuck.pods ? 0 : 1 });
      case "back-up-revision":
        return Object.assign(this.pods(action.revision), { backup: "kept" });
      case "restore-revision":
        return Object.assign(this.pods(action.revision), {
          incomplete: false,
          replicas: this.spec.replicas,
          ready: this.spec.replicas,
        });
      case "restart-revision":
        return Object.assign(this.pods(action.revision), { restart: { at: action.at, replaced: false } });
      case "cut-service":
      case "set-service":
        if (!this.service(action.name)) seen.services.push({ ...action, endpoints: [] });
        return Object.assign(this.service(action.name), action, { version: "1" });
      case "create-revision":
      case "scale-revision": {
        const { revision, replicas } = action;
        const fingerprint = action.type === "create-revision" ? action.fingerprint : undefined;
        if (!this.pods(revision))
          seen.revisions.push({ revision, replicas, ready: 0, labels: { app: "agent" }, fingerprint });
        const ready = this.stuck.pods ? Math.min(replicas, this.pods(revision).ready) : replicas;
        return Object.assign(this.pods(revision), { replicas, ready, incomplete: false });
      }
      case "delete-revision":
        seen.revisions = seen.revisions.filter(({ revision }) => revision !== action.revision);
        seen.services = seen.services.filter(({ revision }) => revision !== action.revision);
        return;
      case "freeze-suite":
        return seen.suites.push(action.suite);
      case "delete-suite":
        return seen.suites.splice(seen.suites.indexOf(action.suite), 1);
      case "create-job":
        return seen.jobs.push({ ...action, uid: `j${this.done.length}`, state: { is: "suspended" }, findings: [] });
      case "start-job":
        return Object.assign(this.job, { state: { is: "running" } });
      case "delete-job":
        seen.jobs = seen.jobs.filter(({ uid }) => uid !== action.uid);
    }
  }
}
