import { delimiter } from "node:path";
import { afterAll, beforeAll, describe, it } from "vitest";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { folder } from "../support/folder.ts";
import { smoke } from "../support/smoke.ts";
import { api, eventually, kubectl } from "./support/cluster.ts";
import { startController } from "./support/controller.ts";
import { throughGateway } from "./support/customers.ts";
import { createLight, servedLight } from "./support/light.ts";
import { openSite } from "./support/site.ts";

let site;

beforeAll(async () => {
  const hooks = ["hangs", "answers"].flatMap((name, index) => [
    [`notifications[${index}].name`, name],
    [`notifications[${index}].urlSecret.name`, "hooks"],
    [`notifications[${index}].urlSecret.key`, name],
    [`notifications[${index}].events`, name === "hangs" ? "{RunStarted,StepPassed}" : "{RolledBack,Forced,Undone}"],
  ]);
  // The rollout `chat` stands in for a chat tool.
  const stringData = { hangs: "http://chat-stable/hook?T0K3N", answers: "http://chat-stable/hook?T0K3N&answer\n" };
  site = await openSite("operations", {
    objects: [{ apiVersion: "v1", kind: "Secret", metadata: { name: "hooks" }, stringData }],
    values: { "relay.enabled": false, ...Object.fromEntries(hooks) },
  });
});
afterAll(() => site?.close());

async function exits(expect, code: number, args: string[], where = site) {
  const { code: actual, stdout, stderr } = await where.smoke(["rollout", ...args]);
  expect(actual, `smoke rollout ${args.join(" ")}\n${stderr}${stdout}`).toBe(code);
  return stderr + stdout;
}

describe.concurrent("operating rollouts", () => {
  it("forces, compares, undoes and restarts from the command line, and tells a webhook", async ({
    expect,
    onTestFinished,
  }) => {
    const [chat, light] = await Promise.all([
      servedLight(site, "chat"),
      servedLight(site, "night", { spec: { traffic: { drain: "5m" } } }),
    ]);
    const customers = await light.customers(10);
    onTestFinished(customers.stop);
    const stored = () => api.get(kinds.rollout, site.namespace, "night");
    const before = await stored();
    const refusals = await Promise.all([
      exits(expect, 2, ["undo", "night"]),
      exits(expect, 2, ["undo", "night", "--to", "0badc0de"]),
      exits(expect, 2, ["promote", "night", "--full"]),
    ]);
    expect(refusals).toEqual(
      ["nothing to undo", "never stable", "--reason"].map((why) => expect.stringContaining(why)),
    );
    expect((await stored()).metadata.annotations).toEqual(before.metadata.annotations);

    await api.patch(kinds.configMap, site.namespace, "night-prompt", { data: { "prompt.txt": "Fail." } });
    const { failedRevision: hotfix } = await light.ended(2);
    expect(await exits(expect, 0, ["diff", "night"])).toBe(
      `--- ${light.stable}\n+++ ${hotfix}\n\nConfigMap night-prompt: prompt.txt\n-Be kind.\n+Fail.\n`,
    );
    await exits(expect, 0, ["promote", "night", "--full", "--reason", "the sandbox is down"]);
    await eventually("the hotfix to serve all", async () => `${await customers.next(10)}` === hotfix);
    expect(await exits(expect, 0, ["undo", "night"])).toContain(`${light.stable} is stable again`);
    await eventually("the first to serve all", async () => `${await customers.next(10)}` === light.stable);
    expect(await exits(expect, 1, ["status", "night"])).toContain("undo");
    expect(await exits(expect, 0, ["history", "night"])).toMatch(
      /forced: the sandbox is down +smokegate:.*prompt\.txt/,
    );

    const [old] = await light.podsOf(light.stable);
    await exits(expect, 0, ["restart", "night"]);
    expect((await light.podsOf(light.stable)).map(({ metadata }) => metadata.uid)).not.toContain(old.metadata.uid);
    await customers.stop();
    expect(customers.failures()).toEqual([]);

    const { hooks } = JSON.parse((await throughGateway({ host: chat.host, path: "/control" })).body);
    const told = hooks.filter(({ rollout, event }) => rollout === "night" && !/RunStarted|StepPassed/.test(event));
    expect(told).toMatchObject([
      { event: "RolledBack", revision: hotfix, step: 0, reason: "CaseFailed", findings: [{ case: "check" }] },
      { event: "Forced", text: expect.stringContaining("the sandbox is down") },
      { event: "Undone" },
    ]);
    const log = await site.controllerLog();
    expect(log).toContain("could not send a notification");
    expect(log).not.toContain("T0K3N");
  });

  it("sends all the turns of a case to one of three pods", async ({ expect }) => {
    const turns = [1, 2, 3, 4, 5, 6].map((turn) => ({
      say: "Hello.",
      expect: { reply: { contains: `turn ${turn}` } },
    }));
    const suite = JSON.stringify({
      ...{ version: 1, name: "memory", traces: { source: "none" } },
      agent: {
        url: `\${target}/turn?conversation=\${conversation}`,
        body: { message: `\${message}` },
        reply: "$.text",
      },
      cases: ["first", "second"].map((name) => ({ name, turns })),
    });
    const light = await servedLight(site, "three", { suite, spec: { replicas: 3, steps: [] } });
    await light.release("2");
    const { history, stableRevision } = await light.ended(2);
    expect(history[0]).toMatchObject({ outcome: "Promoted", runs: [{ verdict: "passed" }, { verdict: "passed" }] });
    expect(await light.podsOf(stableRevision)).toHaveLength(3);
    await light.remove();
  });

  it("says what a quota refuses, where kubectl would look, and when no controller is left", async ({
    expect,
    onTestFinished,
  }) => {
    const prod = await openSite("prod", { chart: false });
    onTestFinished(prod.close);
    const light = await createLight(prod, "agent", {
      spec: { steps: [{ weight: 50, approval: true }], smoke: { resources: undefined } },
    });
    expect(await exits(expect, 3, ["status", "agent"], prod)).toContain("No controller has seen this rollout");
    const controller = startController(prod.namespace, "only");
    onTestFinished(controller.kill);
    await light.ended(1);

    // Room for the candidate's pod, and none for its Job's.
    const quota = (pods: string) => ({
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { name: "small" },
      spec: { hard: { pods } },
    });
    await prod.apply(quota("2"));
    await eventually(
      "the quota's count",
      async () => (await prod.kubectl(["get", "quota/small", "-o=jsonpath={.status.used.pods}"])) === "1",
    );
    await light.release("2");
    await light.until("its Job", ({ run }) => run?.attempt === 2);
    await light.until("the quota's words", ({ message }) => message.includes("exceeded quota: small"), 20_000);
    await prod.apply(quota("9"));
    await light.waitingAt(2, 1);

    const config = JSON.parse(await kubectl(["config", "view", "--minify", "--flatten", "-o=json"]));
    const fileFor = (name: string, namespace: string) => {
      const [{ context }] = config.contexts;
      return JSON.stringify({
        ...config,
        "current-context": name,
        contexts: [{ name, context: { ...context, namespace } }],
      });
    };
    const home = folder({ prod: fileFor("prod", prod.namespace), staging: fileFor("staging", site.namespace) });
    const KUBECONFIG = ["prod", "missing", "staging"].map((name) => `${home}/${name}`).join(delimiter);
    const asked = await smoke(["rollout", "status", "agent"], { env: { KUBECONFIG } });
    expect(asked).toMatchObject({ code: 3, stdout: expect.stringContaining("waiting for approval") });
    expect(asked.stdout).not.toContain("No controller");

    controller.child.kill("SIGTERM");
    await controller.exited;
    // It is at an approval, so its phase is already the one that a pause would give.
    const said = await Promise.all(["status", "pause"].map((command) => exits(expect, 3, [command, "agent"], prod)));
    for (const text of said) expect(text).toContain("No controller is running");
  });
});
