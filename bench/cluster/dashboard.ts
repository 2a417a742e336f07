import { kinds, pathOf } from "../../src/kubernetes/kinds.ts";
import { api } from "../../test/e2e/support/cluster.ts";
import { lightTemplate } from "../../test/e2e/support/light.ts";
import { openSite } from "../../test/e2e/support/site.ts";
import { launchBrowser } from "../../test/support/browser.ts";
import { dashboardUrlIn, openPage } from "../../test/support/dashboard.ts";
import { reading, rolledBack } from "../../test/support/rollout-status.ts";
import { type Figure, repeat } from "../figure.ts";

/** No controller runs here: the benchmark writes each status itself, and so knows when. */
export async function measure(): Promise<Figure[]> {
  const [site, browser] = await Promise.all([openSite("dashboard", { chart: false }), launchBrowser()]);
  const server = site.startSmoke(["dashboard", "--listen", "127.0.0.1:0"]);
  const history = [6, 5, 4, 3, 2].map((number) => rolledBack(number, "bbbb"));
  const { spec, status } = reading(
    "aaaa",
    { phase: "Degraded", history },
    {},
    { template: lightTemplate("agent", "1") },
  ).rollout;
  const write = (name: string, message: string) =>
    api.call("PATCH", pathOf(kinds.rollout, site.namespace, name, "status"), {
      body: { status: { ...status, conditions: [], message } },
      headers: { "content-type": "application/merge-patch+json" },
    });
  try {
    await repeat(50, async (index) => {
      await api.create(kinds.rollout, site.namespace, { metadata: { name: `agent-${index}` }, spec });
      await write(`agent-${index}`, "as it was");
    });
    const { page } = await openPage(browser, await dashboardUrlIn(() => server.output.stdout));
    await page.locator(".entry").nth(49).waitFor();
    const samples = await repeat(20, async (index) => {
      const [began, message] = [performance.now(), `Change ${index}.`];
      await write(`agent-${index * 2}`, message);
      await page.waitForFunction((text) => document.body.textContent.includes(text), message);
      return performance.now() - began;
    });
    return [
      { name: "A status is written → the dashboard shows it, among 50 rollouts", samples, unit: "ms", atMost: 1000 },
    ];
  } finally {
    server.child.kill();
    await Promise.all([browser.close(), site.close()]);
  }
}
