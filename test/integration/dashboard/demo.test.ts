import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { ask, dashboardUrlIn, give, openPage, overflows, shows } from "../../support/dashboard.ts";
import { nothingLeft, startDemo } from "../../support/demo.ts";
import { serve } from "../../support/server.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

const rolloutPath = "/rollouts/demo/support-agent";

async function demoWith(...args: string[]) {
  const demo = startDemo(["--dashboard", "--listen", "127.0.0.1:0", ...args]);
  onTestFinished(() => void demo.signalGroup("SIGKILL"));
  return { demo, url: await dashboardUrlIn(() => demo.output.text) };
}

it("explains a rollback: the cause, the harm, the line of the prompt, and the duplicate's timeline", {
  timeout: 300_000,
}, async () => {
  const { demo, url } = await demoWith("--scenario", "after-traffic");
  const { page, mishaps } = await openPage(browser, url);
  await page.getByRole("link", { name: /support-agent/ }).press("Enter");
  await shows(page, ".cases li", /refund-once\s*(talking|settling)/);
  await shows(page, ".briefing", /was rolled back at 5%/);
  await shows(page, ".briefing", /Were customers harmed\?\s*(Possibly|Yes|None seen)/);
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

  await page.goto(url + rolloutPath);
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
  await shows(page, ".briefing", "Ship another revision, or retry this one");
  await give(page, "Retry");
  await shows(page, "h1", "Healthy");
  await give(page, "Undo");
  await shows(page, ".briefing", "was undone");
  expect(mishaps).toEqual([]);
});
