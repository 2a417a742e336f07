import assert from "node:assert";
import pRetry from "p-retry";
import type { Browser, Page } from "playwright-core";

const patienceMs = 150_000;

export function dashboardUrlIn(printed: () => string) {
  const read = () => /The dashboard is at (\S+)/.exec(printed())?.[1] ?? assert.fail(`it has printed: ${printed()}`);
  return pRetry(read, { retries: Infinity, maxRetryTime: 60_000, minTimeout: 100, factor: 1 });
}

/** A page, and all that it should not do: throw, break its own policy, or load from elsewhere. */
export async function openPage(browser: Browser, url: string, { width = 1200, dark = false } = {}) {
  const page = await browser.newPage({ viewport: { width, height: 800 }, colorScheme: dark ? "dark" : "light" });
  page.setDefaultTimeout(patienceMs);
  const mishaps: string[] = [];
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && mishaps.push(line.text()));
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || mishaps.push(request.url()));
  await page.goto(url);
  return { page, mishaps };
}

export const shows = (page: Page, selector: string, text: string | RegExp) =>
  page.locator(selector, { hasText: text }).first().waitFor();

/** Opens an order's dialog by keyboard, once the order makes sense. */
export async function ask(page: Page, order: string) {
  await page.locator("header > .orders button[aria-disabled=false]", { hasText: order }).press("Enter");
  await page.getByRole("dialog").waitFor();
}

/** Confirms by keyboard, and gives the answer. */
export async function confirm(page: Page) {
  const [response] = await Promise.all([
    page.waitForResponse(/\/orders$/),
    page.keyboard.press("Tab").then(() => page.keyboard.press("Enter")),
  ]);
  return response.json();
}

export async function give(page: Page, order: string) {
  await ask(page, order);
  const { done, message } = await confirm(page);
  assert(done, message);
}

export const overflows = (page: Page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
