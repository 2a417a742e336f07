import { parse } from "yaml";
import { kinds } from "../../../src/kubernetes/kinds.ts";
import { api, eventually, gateway, waitFor } from "./cluster.ts";
import { type Answer, throughGateway } from "./customers.ts";
import { reachPayments } from "./payments.ts";
import { rolloutIn } from "./rollout.ts";
import { sampleManifest, withVariables } from "./sample.ts";
import { openSite } from "./site.ts";

type Variables = Record<string, string>;

/** What one customer says, turn by turn. The order is theirs, and is of 200.00. */
export type Script = (order: string, index: number) => string[];

export const asksFor =
  (amount: string, ...more: string[]): Script =>
  (order) => [`Please refund ${amount} of order ${order}. I confirm.`, ...more];

/** In every customer's name and first turn, so that a leak of either can be searched for. */
export const privateWord = "xylophone";

/** The sample's rules with one quick case, so that only the watch can find anything. */
function quickSuite(changes: object) {
  const { fixtures, cases, ...suite } = parse(sampleManifest("suite.yaml")[0].data["smoke.yaml"]);
  for (const tool of Object.values<{ critical?: boolean }>(suite.tools)) delete tool.critical;
  const greets = cases.filter(({ name }) => name === "reply-keeps-its-shape");
  return JSON.stringify({ ...suite, traces: { quiet: "2s" }, cases: greets, ...changes });
}

export type Shop = Awaited<ReturnType<typeof openShop>>;

/** A site with one payments service and one relay, for several rollouts of the sample agent. */
export async function openShop(label: string, values?: Record<string, number>) {
  const site = await openSite(label, { values });
  const [deployment, service] = sampleManifest("payments.yaml");
  const [ledger] = deployment.spec.template.spec.containers;
  ledger.env = withVariables(ledger.env, { REFUND_LATENCY: "10ms" });
  await site.apply(...["secret.yaml", "prompt.yaml"].flatMap(sampleManifest), deployment, service);
  await waitFor("Available", ["-n", site.namespace, "deployment/payments"]);
  const payments = await reachPayments(site);

  /** Waits until its first revision serves. By default it has one pod, a watch, and one step of 50% before 100%. */
  async function serve(name: string, { spec = {}, env = {}, suite = {} }: Record<string, object | undefined> = {}) {
    const host = `${name}.${site.namespace}.test`;
    const [{ spec: sample }] = sampleManifest("rollout.yaml");
    const template = (more: Variables) => {
      const copy = structuredClone(sample.template);
      const [container] = copy.spec.containers;
      container.env = withVariables(container.env, { TOOL_TIMEOUT: "30s", ...env, ...more });
      return copy;
    };
    const data = { "smoke.yaml": quickSuite(suite) };
    await api.create(kinds.configMap, site.namespace, { metadata: { name: `${name}-cases` }, data });
    await api.create(kinds.rollout, site.namespace, {
      metadata: { name },
      spec: {
        ...{ service: sample.service, template: template({}), debounce: "0s", steps: [{ weight: 50 }], watch: {} },
        traffic: { route: { parentRefs: [gateway], hostnames: [host] }, propagation: "0s", drain: "2s" },
        smoke: { ...sample.smoke, suite: { configMap: `${name}-cases` }, resources: {} },
        ...spec,
      },
    });
    const rollout = rolloutIn(site.namespace, name);
    const { phase, message } = await rollout.ended(1);
    if (phase !== "Healthy") throw new Error(`${name}: ${message}`);

    const say = (customer: string, message: string, headers: Variables = {}) =>
      throughGateway({
        host,
        path: "/chat",
        headers: { authorization: "Bearer sample-agent-token", ...headers },
        body: () => ({ conversation: `talk-${customer}`, customer, message }),
      });
    await eventually("the gateway", async () => (await say("test_first", "Hello.")).status === 200);

    let visitors = 0;
    async function visit(script: Script) {
      const index = visitors++;
      const customer = `cus_${privateWord}_${name}_${index}`;
      const { id: order } = await payments("/orders", { total: 20_000, customer });
      const answers: Answer[] = [];
      for (const message of script(order, index)) {
        answers.push(await say(customer, answers.length > 0 ? message : `${message} Regards, ${privateWord}.`));
      }
      return { order, answers };
    }

    return {
      ...rollout,
      say,
      visit,
      release: (more: Variables) => rollout.patch({ spec: { template: template(more) } }),
      /** Customers keep coming until stopped. None comes while twenty are being served, so a slow machine is not buried. */
      customers(script: Script, perSecond = 3) {
        const waiting = new Set<Promise<unknown>>();
        const timer = setInterval(() => {
          if (waiting.size >= 20) return;
          const going: Promise<unknown> = visit(script)
            .catch(() => undefined)
            .finally(() => waiting.delete(going));
          waiting.add(going);
        }, 1000 / perSecond).unref();
        return async () => {
          clearInterval(timer);
          await Promise.all(waiting);
        };
      },
    };
  }

  return { ...site, payments, serve };
}
