import { chmodSync } from "node:fs";
import { execa } from "execa";
import { describe, it } from "vitest";
import { folder } from "../support/folder.ts";
import { root } from "../support/smoke.ts";
import { eventually, gateway, helm, image, waitFor } from "./support/cluster.ts";
import { startCustomers } from "./support/customers.ts";
import { lightSuite, lightTemplate, servedLight, tracedSuite } from "./support/light.ts";
import { rolloutIn } from "./support/rollout.ts";
import { openSite } from "./support/site.ts";

describe.concurrent("with Helm", () => {
  it("takes the example chart through install, two upgrades, a rollback and a bad prompt", async ({
    expect,
    onTestFinished,
  }) => {
    const site = await openSite("example", { restricted: true, values: { "relay.enabled": false } });
    onTestFinished(site.close);
    const { namespace } = site;
    const host = `agent.${namespace}.test`;
    const values = {
      ...{ image, command: lightTemplate("agent", "1").spec.containers[0].command, args: [], envFrom: [] },
      env: { CHECKS: "pass" },
      resources: { requests: { cpu: "10m" } },
      rollout: {
        watch: null,
        traffic: { route: { parentRefs: [gateway], hostnames: [host] }, propagation: "0s", drain: "5m" },
        ...{ steps: [{ weight: 50 }], debounce: "1s", smoke: { envFrom: [], diagnose: false, resources: {} } },
      },
    };
    const home = folder({
      "values.json": JSON.stringify(values),
      "smoke.yaml": lightSuite,
      smoke: `#!/bin/sh\nexec "${process.execPath}" "${root}dist/smoke.js" "$@"\n`,
    });
    chmodSync(`${home}/smoke`, 0o755);
    const chart = ["agent", `${root}examples/chart`];
    const flags = (prompt: string) => ["-f", `${home}/values.json`, "--set", `prompt=${prompt}`];
    async function pipeline(code: number, prompt: string) {
      const args = [namespace, ...chart, `${home}/smoke.yaml`, ...flags(prompt)];
      const options = { env: { PATH: `${home}:${process.env.PATH}` }, reject: false, all: true };
      const { exitCode, all } = await execa(`${root}examples/pipelines/helm-deploy.sh`, args, options);
      expect(exitCode, all).toBe(code);
      return all;
    }
    const rollout = rolloutIn(namespace, "agent");

    await pipeline(0, "One.");
    const customers = await startCustomers({ host }, 10);
    onTestFinished(customers.stop);
    expect(await pipeline(0, "Two.")).toContain("ConfigMap agent-prompt: prompt.txt");
    const { stableRevision: second } = await rollout.status();

    await helm(["upgrade", ...chart, "-n", namespace, ...flags("Three."), "--wait", "--timeout=5m"]);
    expect(await rollout.status()).toMatchObject({
      phase: "Healthy",
      history: [{ number: 3, replaces: second }, {}, {}],
    });
    await helm(["rollback", "agent", "-n", namespace, "--wait", "--timeout=5m"]);
    const { stableRevision, history } = await rollout.status();
    expect([stableRevision, history[0]]).toMatchObject([second, { bypass: { by: "rollbackWindow" }, runs: [] }]);

    expect(await pipeline(1, "Fail.")).toContain("was rolled back");
    expect(await customers.next(20)).toEqual([second]);
    await customers.stop();
    expect(customers.failures()).toEqual([]);
    // The autoscaler has raised it to its minimum, and no upgrade has put it back.
    expect(await rollout.replicasOf(second)).toBe(2);
    await eventually("the budget to count stable's pods", async () => {
      const { status } = JSON.parse(await site.kubectl(["get", "pdb/agent", "-o=json"]));
      return status.expectedPods >= 2 && status.disruptionsAllowed === 1;
    });
  });

  it("promotes a good release though the relay is evicted and Smokegate is upgraded during its runs", async ({
    expect,
    onTestFinished,
  }) => {
    const site = await openSite("upgrade");
    onTestFinished(site.close);
    const relay = ["-n", site.namespace, "pod", "-l", "app.kubernetes.io/component=relay"];
    const light = await servedLight(site, "agent", {
      suite: tracedSuite,
      spec: { steps: [], traffic: { drain: "5m" } },
    });
    const customers = await light.customers(10);
    onTestFinished(customers.stop);
    await light.release("2", "hang,pass,hang,pass");
    const { candidateRevision } = await light.hanging(2);

    const [{ metadata }] = JSON.parse(await site.kubectl(["get", ...relay, "-o=json"])).items;
    const eviction = JSON.stringify({ apiVersion: "policy/v1", kind: "Eviction", metadata: { name: metadata.name } });
    await site.kubectl(
      ["create", "--raw", `/api/v1/namespaces/${site.namespace}/pods/${metadata.name}/eviction`, "-f", "-"],
      eviction,
    );
    await site.kubectl(["wait", "--for=delete", `pod/${metadata.name}`, "--timeout=100s"]);
    await waitFor("Ready", relay);
    await light.control(candidateRevision, { release: "pass" });

    await light.until("the run at 100%", ({ weight, history }) => weight === 100 || history[0].failure);
    await light.hanging(2);
    const restarted = ["controller", "relay"].flatMap((part) => ["--set-string", `${part}.podAnnotations.upgrade=1`]);
    await helm([
      "upgrade",
      "smokegate",
      `${root}helm/smokegate`,
      "-n",
      site.namespace,
      "--reuse-values",
      "--wait",
      ...restarted,
    ]);
    await light.control(candidateRevision, { release: "pass" });

    const [attempt] = (await light.ended(2)).history;
    expect(attempt).toMatchObject({ number: 2, outcome: "Promoted" });
    expect(attempt.runs.map(({ verdict }) => verdict)).toEqual(["inconclusive", "passed", "inconclusive", "passed"]);
    await customers.stop();
    expect(customers.failures()).toEqual([]);
  });
});
