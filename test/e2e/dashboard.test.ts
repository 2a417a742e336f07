import { readFileSync } from "node:fs";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, it, type onTestFinished } from "vitest";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { apiLink } from "../support/api-link.ts";
import { launchBrowser } from "../support/browser.ts";
import { ask, confirm, dashboardUrlIn, give, openPage, shows } from "../support/dashboard.ts";
import { folder } from "../support/folder.ts";
import { startSmoke } from "../support/smoke.ts";
import { api, eventually, kubectl } from "./support/cluster.ts";
import { startController } from "./support/controller.ts";
import { servedLight, watchedSuite } from "./support/light.ts";
import { openSite, type Site } from "./support/site.ts";

let site: Site;
let browser: Browser;
beforeAll(async () => {
  [site, browser] = await Promise.all([openSite("dashboard"), launchBrowser()]);
});
afterAll(() => Promise.all([site?.close(), browser?.close()]));

async function dashboard(on: Pick<Site, "startSmoke">, finished: typeof onTestFinished, ...flags: string[]) {
  const server = on.startSmoke(["dashboard", "--listen", "127.0.0.1:0", ...flags]);
  finished(() => void server.child.kill());
  return dashboardUrlIn(() => server.output.stdout);
}

const ownConfig = async () => JSON.parse(await kubectl(["config", "view", "--minify", "--flatten", "-o=json"]));
const saved = (config: object) => `${folder({ config: JSON.stringify(config) })}/config`;
async function configOf(on: Site, account: string) {
  const [config, token] = await Promise.all([ownConfig(), on.kubectl(["create", "token", account])]);
  return saved({ ...config, users: [{ ...config.users[0], user: { token: token.trim() } }] });
}
const reportsOf = (light) => light.owned(kinds.configMap, ",smokegate.dev/run");

it.concurrent("a failed run's report outlives its pod, is shown as text, and goes with its attempt", async ({
  onTestFinished,
}) => {
  const light = await servedLight(site, "kept", { spec: { historyLimit: 2 } });
  const hostile = '<img src=x onerror="throw 1">';
  await api.patch(kinds.configMap, site.namespace, "kept-prompt", { data: { "prompt.txt": hostile } });
  await light.ended(2);
  await light.release("3", "fail");
  const job = (await light.ended(3)).history[0]!.runs[0]!.job;
  await eventually("the kept report", async () => (await reportsOf(light)).length === 1);
  await site.kubectl(["delete", "pods", "-l", `smokegate.dev/run=${job}`]);

  const files = folder();
  const flags = ["json", "html", "junit", "markdown"].flatMap((format) => [`--${format}`, `${files}/${format}`]);
  expect(await site.smoke(["rollout", "report", "kept", ...flags])).toMatchObject({ code: 0 });
  const report = JSON.parse(readFileSync(`${files}/json`, "utf8"));
  expect(report).toMatchObject({
    run: job,
    verdict: "failed",
    cases: [{ timeline: { turns: [{ error: expect.stringContaining("answered 500") }] } }],
  });
  expect(readFileSync(`${files}/html`, "utf8")).toContain('class="timeline"');

  const url = await dashboard(site, onTestFinished, "--read-only");
  const { page, mishaps } = await openPage(browser, `${url}/rollouts/${site.namespace}/kept`);
  await shows(page, ".briefing", /rolled back before any traffic.*Were customers harmed\?\s*No\./s);
  await shows(page, ".change", /variable VERSION/);
  await shows(page, ".timeline", "Turn 1");
  await shows(page, ".revision", /Stable.*kept-\w+-.*ready/s);
  expect(await page.getByRole("button").count()).toBe(0);

  await api.patch(kinds.configMap, site.namespace, "kept-prompt", { data: { "prompt.txt": `${hostile}!` } });
  await shows(page, ".change del", hostile);
  await light.ended(4);
  await light.release("5", "fail");
  await light.ended(5);
  await eventually(
    "the old report to go",
    async () => !(await reportsOf(light)).some(({ metadata }) => metadata.name.startsWith(`${job}-`)),
  );
  expect(mishaps).toEqual([]);
  await page.close();
});

it.concurrent("every order is carried out, and one confirmed too late is refused", async ({ onTestFinished }) => {
  const steps = [20, 40, 60].map((weight) => ({ weight, approval: true }));
  const light = await servedLight(site, "orders", { spec: { steps } });
  const url = await dashboard(site, onTestFinished);
  const { page } = await openPage(browser, url);
  await light.release("2", "hang,pass");
  await page.getByRole("link", { name: /^orders/ }).click();
  await shows(page, ".cases li", /check\s*talking/);
  await give(page, "Pause");
  await light.control((await light.hanging(2)).candidateRevision, { release: "pass" });
  await give(page, "Resume");
  await shows(page, ".briefing", "needs an approval");

  await ask(page, "Promote");
  await light.order("promote");
  await light.waitingAt(2, 2);
  await shows(page, ".briefing", "is waiting, at 40%");
  expect(await confirm(page)).toEqual({ done: false, message: expect.stringContaining("has moved on") });
  await shows(page, ".answer", "has moved on");
  expect(await light.weights()).toEqual([60, 40]);

  await give(page, "Abort");
  expect(await light.weights()).toEqual([100, 0]);
  await light.patch({ spec: { steps: [steps[0]] } });
  await light.ended(2);
  await give(page, "Retry");
  const { candidateRevision } = await light.until("the retry", ({ run }) => run?.attempt === 3);
  await eventually("the approval", async () => {
    await light.control(candidateRevision, { checks: "pass", release: "pass" });
    return (await light.status()).phase === "Paused";
  });
  await give(page, "Promote");
  await light.ended(3);
  await shows(page, "h1", "Healthy");
  await give(page, "Undo");
  expect(await light.selected("-stable")).toBe(light.stable);
  await page.close();
});

it.concurrent("shows a hold, the bake and the alarm, and keeps an undone revision's harm for an account with few rights", async ({
  onTestFinished,
}) => {
  const spec = { watch: { minConversations: 1 }, steps: [{ weight: 100, hold: "10m" }], smoke: { every: "1h" } };
  const light = await servedLight(site, "night", { suite: watchedSuite, spec });
  onTestFinished((await light.customers(5)).stop);
  const { page, mishaps } = await openPage(browser, await dashboard({ startSmoke }, onTestFinished, "-A"));
  await shows(page, "main", "In any namespace");
  await page.getByRole("link", { name: new RegExp(`^night ${site.namespace}`) }).click();
  await light.release("2");
  await shows(page, ".briefing", "is on hold");
  await give(page, "Promote");
  const { stableRevision: bad } = await light.ended(2);
  await shows(page, ".stable", new RegExp(`Harm before then brings ${light.stable} back.*Every 1h`, "s"));
  await light.control(bad, { checks: "harm" });
  await shows(page, ".briefing", new RegExp(`${bad} was undone.*So Smokegate brought.*Yes\\.`, "s"));
  await light.control(light.stable, { checks: "harm" });
  await shows(page, ".briefing", `${light.stable} is failing, and still serves`);
  await shows(page, ".stable", /Alarm\s*On since.*refund ran again/is);

  await site.kubectl(["create", "role", "reader", "--verb=get,list,watch", "--resource=smokerollouts"]);
  await site.kubectl(["create", "serviceaccount", "reader"]);
  await site.kubectl(["create", "rolebinding", "reader", "--role=reader", `--serviceaccount=${site.namespace}:reader`]);
  const url = await dashboard(site, onTestFinished, "--kubeconfig", await configOf(site, "reader"));
  await page.goto(`${url}/rollouts/${site.namespace}/night/attempts/2`);
  await shows(page, ".briefing", /was promoted, and later undone.*Yes\./s);
  await shows(page, ".change", "variable VERSION");
  await page.getByRole("link", { name: "See how the rollout stands now" }).click();
  await ask(page, "Retry");
  expect(await confirm(page)).toMatchObject({ done: false, message: expect.stringContaining("cannot patch") });
  expect(mishaps.filter((mishap) => !mishap.startsWith(url))).toEqual([]);
  await Promise.all([page.close(), light.remove()]);
});

it.concurrent("says so when there are no rights, no rollouts, no controller and no API server", async ({
  onTestFinished,
}) => {
  const bare = await openSite("states", { chart: false });
  onTestFinished(bare.close);
  const config = await ownConfig();
  const powerless = await configOf(bare, "default");
  const { page } = await openPage(browser, await dashboard(bare, onTestFinished, "--kubeconfig", powerless));
  await shows(page, ".blank", /You have no rights.*cannot list resource/s);

  const link = await apiLink(JSON.stringify(config));
  await page.goto(await dashboard(bare, onTestFinished, "--kubeconfig", link.kubeconfig));
  await shows(page, ".blank", `No rollouts in the namespace ${bare.namespace}`);

  const controller = startController(bare.namespace, "only");
  onTestFinished(controller.kill);
  await servedLight(bare, "lonely");
  await shows(page, ".entry", /lonely.*Healthy/s);
  controller.child.kill("SIGTERM");
  await shows(page, ".notice", "The controller is not running");
  link.cut();
  await shows(page, ".notice", "The API server does not answer");
  await shows(page, ".stale .entry", "lonely");
  await page.close();
});
