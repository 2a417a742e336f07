import { readFileSync, writeFileSync } from "node:fs";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { ask, dashboardUrlIn, give, openPage, overflows, shows } from "../../support/dashboard.ts";
import { installed, nothingLeft, startDemo } from "../../support/demo.ts";
import { serve } from "../../support/server.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

const rolloutPath = "/rollouts/demo/support-agent";

async function demoWith(...args: string[]) {
  const copy = installed();
  const demo = startDemo(["--dashboard", "--listen", "127.0.0.1:0", ...args], copy);
  onTestFinished(() => void demo.signalGroup("SIGKILL"));
  return { demo, copy, url: await dashboardUrlIn(() => demo.output.text) };
}

it("explains a rollback: the cause, the harm, the line of the prompt, and the duplicate's timeline", {
  timeout: 300_000,
}, async () => {
  const { demo, url } = await demoWith("--scenario", "after-traffic");
  const { page, mishaps } = await openPage(browser, url);
  await page.getByRole("link", { name: /support-agent/ }).press("Enter");
  await shows(page, ".cases li", /refund-once\s*(talking|settling)/);
  await shows(page, ".briefing", /was rolled back at 5%/);
  await shows(page, ".briefing", /Were customers harmed\?\s*Possibly/);
  await shows(page, ".change ins", "If a tool call fails, retry it once.");
  await shows(page, ".timeline .row.tool", "retry");
  await page.getByRole("link", { name: "before traffic" }).click();
  await shows(page, ".report h1", /passed\s*support-agent/);
  expect(mishaps).toEqual([]);

  for (const path of ["/", rolloutPath, new URL(page.url()).pathname]) {
    const phone = await openPage(browser, url + path, { width: 360, dark: true });
    await phone.page.locator("h1").waitFor();
    expect(await overflows(phone.page), path).toBe(false);
    expect(await phone.page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(14, 17, 22)");
    await phone.page.close();
  }

  for (const path of ["/nowhere", "/rollouts/%zz", `${rolloutPath}/attempts/<b>%zz`, `${rolloutPath}/runs/a/b`]) {
    await page.goto(url + path);
    await shows(page, ".blank", "Not found");
  }
  expect(mishaps).toEqual([]);

  await page.goto(`${url}${rolloutPath}/`);
  await shows(page, "h1", "Rolled back");
  demo.signalGroup("SIGINT");
  expect(await demo.ended).toMatchObject({ code: 0, left: nothingLeft });
  await shows(page, ".notice", "The connection to the dashboard is lost");
});

it("takes every order by keyboard, and none from another site", { timeout: 420_000 }, async () => {
  const { url } = await demoWith();
  const { page, mishaps } = await openPage(browser, url + rolloutPath);
  await shows(page, ".entry", "Attempt 2");
  await shows(page, ".steps li", "testing");
  await give(page, "Pause");
  await shows(page, ".briefing", "Somebody paused it");
  await shows(page, ".answer", "will take no further step");

  const elsewhere = await serve((_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>"));
  const other = await openPage(browser, elsewhere.url);
  const sent = page.waitForRequest(/\/orders$/);
  await page.route(/\/orders$/, (route) => route.abort(), { times: 1 });
  await ask(page, "Abort");
  await page.getByRole("dialog").getByRole("button", { name: "Abort" }).click();
  const [target, body] = [(await sent).url(), (await sent).postData()!];
  const answered = other.page.waitForResponse(target).then((response) => response.status(), String);
  await other.page.evaluate(
    ([target, body]) => fetch(target, { method: "POST", mode: "no-cors", body }).then(String, String),
    [target, body],
  );
  expect(
    await other.page.evaluate(
      (feed) =>
        fetch(feed).then(
          () => "read",
          () => "kept out",
        ),
      `${url}/api/rollouts`,
    ),
  ).toBe("kept out");
  await other.page.close();
  expect(await answered).not.toBe(200);

  await ask(page, "Abort");
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Retry" }).press("Enter");
  await shows(page, ".answer", "Cannot retry: attempt 2 is still under way");

  await give(page, "Promote");
  await give(page, "Pause");
  await give(page, "Resume");
  await give(page, "Abort");
  await shows(page, ".answer", "was rolled back");
  await shows(page, ".briefing", "Ship another revision, or retry this one");
  await give(page, "Retry");
  await shows(page, "h1", "Healthy");
  expect(await page.locator(".answer").textContent()).toBe("");
  await give(page, "Undo");
  await shows(page, ".briefing", "was undone");
  expect(mishaps).toEqual([]);
});

it("tells each attempt's own story through a night of retries, aborts and undos", { timeout: 600_000 }, async () => {
  const { demo, copy, url } = await demoWith();
  const { page, mishaps } = await openPage(browser, url + rolloutPath);
  const briefing = page.locator(".briefing");
  const revisionOf = (number: number) =>
    page
      .locator("a.entry b", { hasText: `Attempt ${number}` })
      .locator("..")
      .locator("code")
      .innerText();
  const good = await revisionOf(2);
  await expect.poll(() => demo.output.text, { timeout: 300_000 }).toContain("goes on in the dashboard");
  expect(demo.output.text).toMatch(/refunded twice, by the ledger: [1-9]/);
  const bad = await revisionOf(5);
  const harmed = new RegExp(`Yes\\. At least \\d+ conversations? with ${bad}`);
  await shows(page, ".briefing", `${bad} was undone`);
  await shows(page, ".stable", /Alarm\s*Off.*Record\s*\d+ conversations/s);

  await page.getByRole("link", { name: /^Attempt 4/ }).click();
  await shows(page, ".briefing", /was rolled back at.*Yes\..*in attempt 4/s);
  await shows(page, ".change ins", /refund/);
  await shows(page, "figure", /harmed.*candidate [1-9]/s);
  expect(page.url()).toBe(`${url}${rolloutPath}/attempts/4`);
  expect(await page.locator(".steps li.failed").innerText()).not.toContain("passed");
  await page.goBack();

  await give(page, "Retry");
  await give(page, "Abort");
  await shows(page, ".briefing", `${bad} was rolled back before any traffic`);
  expect(await briefing.innerText()).toMatch(harmed);
  expect(await briefing.innerText()).not.toContain("retry this one");

  await give(page, "Retry");
  await shows(page, ".briefing", "is rolling out, at 5%");
  await give(page, "Abort");
  await shows(page, ".briefing", new RegExp(`${bad} was rolled back at.*Check what ${bad} did for customers`, "s"));

  // The old pod would be up within a second, so this copy of the agent is made slow to start.
  const agent = `${copy}/dist/demo/agent-process.js`;
  const program = readFileSync(agent, "utf8");
  writeFileSync(agent, `await new Promise((resolve) => setTimeout(resolve, 50_000));\n${program}`);
  await ask(page, "Undo");
  await page.getByRole("dialog").getByRole("button", { name: "Undo" }).click();
  await shows(page, ".briefing", `${good} is being undone`);
  await ask(page, "Abort");
  await page.getByRole("dialog").getByRole("button", { name: "Abort" }).click();
  await shows(page, ".briefing", new RegExp(`The undo of ${good} did not happen.*${good} still serves`, "s"));
  await shows(page, ".change ins", "Be brief and friendly.");
  expect(await page.locator(".change del").count()).toBe(0);

  writeFileSync(agent, program);

  // By now the attempt in which it did the harm has left the history.
  await give(page, "Undo");
  await shows(page, ".briefing", `${good} was undone`);
  expect(await briefing.innerText()).toMatch(harmed);
  expect(await page.getByRole("link", { name: /^Attempt 5/ }).count()).toBe(0);

  await page.keyboard.press("End");
  demo.child.kill("SIGSTOP");
  await shows(page, ".notice", "may be out of date");
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(0);
  expect((await page.locator(".notice").boundingBox())!.y).toBeGreaterThanOrEqual(0);
  demo.child.kill("SIGCONT");
  await page.locator(".notice").waitFor({ state: "detached" });
  expect(mishaps).toEqual([]);
});
