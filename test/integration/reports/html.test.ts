import { pathToFileURL } from "node:url";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, it } from "vitest";
import type { Report } from "../../../src/api/report.ts";
import { render } from "../../../src/reports/html/page.ts";
import { launchBrowser } from "../../support/browser.ts";
import { folder } from "../../support/folder.ts";
import { caseResult, caseSaying, gateReport, incident, ledgerMessage, reportOf } from "../../support/reports.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

async function open(report: Report, { width = 1200, colorScheme = "light" as "light" | "dark" } = {}) {
  const page = await browser.newPage({ viewport: { width, height: 800 }, colorScheme });
  const happened: string[] = [];
  page.on("request", (request) => !request.isNavigationRequest() && happened.push(request.url()));
  page.on("console", (message) => happened.push(message.text()));
  await page.goto(pathToFileURL(`${folder({ "r.html": render(report) })}/r.html`).href);
  return { page, happened };
}

/** Where the marks are drawn, in seconds, going by the axis's own labels. */
async function drawnAt(page: Page, marks: Locator) {
  const tick = async (label: RegExp) => (await page.locator(".timeline .tick", { hasText: label }).boundingBox())!.x;
  const zero = await tick(/^0$/);
  const second = ((await tick(/^6 s$/)) - zero) / 6;
  const boxes = await Promise.all((await marks.all()).map((mark) => mark.boundingBox()));
  const time = (x: number) => Math.abs(Number(((x - zero) / second).toFixed(1)));
  return boxes.map((box) => ({
    from: time(box!.x),
    middle: time(box!.x + box!.width / 2),
    to: time(box!.x + box!.width),
  }));
}

it.each([1200, 375])("at %i px the timeout, the retry, the reply and both refunds are on one axis", async (width) => {
  const { page, happened } = await open(reportOf([caseResult(), incident()]), { width });
  expect(await drawnAt(page, page.locator(".tool .bar"))).toMatchObject([
    { from: 0, to: 3 },
    { from: 3, to: 6 },
  ]);
  expect(await drawnAt(page, page.locator(".wire .bar"))).toMatchObject([{ to: 4.8 }, { to: 7.8 }]);
  expect(await drawnAt(page, page.locator(".reply .point"))).toMatchObject([{ middle: 6 }]);
  expect(await drawnAt(page, page.locator(".ledger .point"))).toMatchObject([{ middle: 4.8 }, { middle: 7.8 }]);
  expect(await page.locator(".note em").allInnerTexts()).toEqual(["retry", "again, with a new key", "record 2"]);
  expect(happened).toEqual([]);
});

it("opens on what went wrong, and a row opens by keyboard to show its arguments", async () => {
  const passes = Array.from({ length: 40 }, (_, index) => caseResult({ name: `fine-${index}` }));
  const { page } = await open(reportOf([...passes, incident()]));
  expect((await page.getByText(ledgerMessage).boundingBox())!.y).toBeLessThan(400);
  const call = page.locator(".row.tool").first();
  expect(await call.getByText('"order_id": "ord_1"').isVisible()).toBe(false);
  await call.locator("summary").press("Enter");
  expect(await call.getByText('"order_id": "ord_1"').isVisible()).toBe(true);
});

it("what an agent says stays text", async () => {
  const said = `"'></style></dd><script>console.log(1)</script><img src=x onerror=console.log(2)><!--`;
  const { page, happened } = await open(reportOf([caseSaying(said), caseResult({ name: said })], { suite: said }));
  expect(await page.locator("script, img, [onerror]").count()).toBe(0);
  expect(await page.locator(".findings p").innerText()).toBe(`reply ${said}`);
  expect(await page.locator(".strip a.passed").getAttribute("title")).toBe(`${said}: passed`);
  expect(happened).toEqual([]);
});

it("a gate shows its thresholds against the baseline, the confusion matrix and the latencies", async () => {
  const { page } = await open(gateReport());
  const cells = (table: string, row: string) => page.locator(`${table} tbody tr`, { hasText: row }).locator("td");
  expect(await cells(".thresholds", "Task success").allInnerTexts()).toEqual(["95%", "≥ 95%", "99%"]);
  expect(await page.locator(".matrix thead th").allInnerTexts()).toEqual([
    "cancel_order",
    "get_order",
    "issue_refund",
    "none",
  ]);
  expect(await cells(".matrix", "issue_refund").allInnerTexts()).toEqual(["2", "", "17", ""]);
  expect(await page.locator(".histogram .line").allInnerTexts()).toEqual([
    "p95 3.4 s",
    "limit 6 s",
    "baseline p95 2.1 s",
  ]);
  const titles = await page.locator(".column").evaluateAll((columns) => columns.map((column) => column.title));
  expect(titles.reduce((sum, title) => sum + Number.parseInt(title, 10), 0)).toBe(40);
});

it("a phone never scrolls sideways, however long a word is", async () => {
  const report = gateReport();
  const word = "w".repeat(300);
  report.cases.push({ ...caseSaying(word), name: word }, caseResult({ name: word }));
  report.metrics!.confusionMatrix.push({ expected: word, called: null, count: 1 });
  const { page } = await open({ ...report, suite: word, target: word }, { width: 340 });
  await page.locator("details").evaluateAll((all) => all.map((details) => details.setAttribute("open", "")));
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(340);
});

it.each(["light", "dark"] as const)("in %s, every text colour has a contrast of 4.5 or more", async (colorScheme) => {
  const { page } = await open(gateReport(), { colorScheme });
  const colors = await page.evaluate(() => ({
    panel: getComputedStyle(document.querySelector(".panel")!).backgroundColor,
    texts: [...document.querySelectorAll("h1, h2, .note, .note em, .kind, .check, .value, .tick b")].map(
      (element) => getComputedStyle(element).color,
    ),
  }));
  const light = (color: string) => {
    const [r, g, b] = color.match(/\d+/g)!.map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r! + 0.7152 * g! + 0.0722 * b! + 0.05;
  };
  expect(light(colors.panel) > 0.5).toBe(colorScheme === "light");
  for (const color of new Set(colors.texts)) {
    const ratio = light(color) / light(colors.panel);
    expect(Math.max(ratio, 1 / ratio), color).toBeGreaterThanOrEqual(4.5);
  }
});

it("the first key reaches the first case, or in a gate a link to it", async () => {
  const passes = Array.from({ length: 40 }, (_, index) => caseResult({ name: `fine-${index}` }));
  for (const [report, keys] of [
    [reportOf([...passes, incident()]), ["Tab"]],
    [gateReport(), ["Tab", "Enter"]],
  ] as const) {
    const { page } = await open(report);
    for (const key of keys) await page.keyboard.press(key);
    expect(
      await page
        .locator(".case")
        .first()
        .evaluate((one) => one.matches(":focus-within, :target")),
    ).toBe(true);
  }
});

it("prints the cases that are closed on the screen", async () => {
  const { page } = await open(
    reportOf(Array.from({ length: 8 }, (_, index) => ({ ...incident(), name: `bad-${index}` }))),
  );
  const last = page.locator(".findings").last();
  expect(await last.evaluate((one) => one.checkVisibility())).toBe(false);
  await page.emulateMedia({ media: "print" });
  expect(await last.evaluate((one) => one.checkVisibility())).toBe(true);
});
