// The one browser tab that the tests share, and the ways in which they use it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { launch, load } from "./page.mjs";
import { reportOf } from "./runs.mjs";

export const { browser, page, errors } = await launch();
page.setDefaultTimeout(10_000);
/** Every address that the tab has asked for. @type {Set<string>} */
export const requests = new Set();
page.on("request", (request) => requests.add(request.url()));

/** @param {Record<string, string>} [route] */
export function open(route = {}, run = "run") {
  const fields = Object.entries(route).map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
  return load(page, `${reportOf(run)}#${fields.join("&")}`);
}

/** @param {string} name */
export const valueOf = (name) => page.locator(`[name=${name}]`).inputValue();
/** Clicks the first match, and waits for the new view. @param {string} selector */
export const follow = (selector) => redrawnBy(() => page.locator(selector).first().click());
/** @param {string} selector */
export const texts = (selector) => page.locator(selector).allTextContents();
/** @param {string} selector */
export const text = async (selector) => (await texts(selector)).join("\n");
/** @param {string} selector */
export const howMany = (selector) => page.locator(selector).count();
/** @param {string} selector */
export const topOf = async (selector) => (await page.locator(selector).boundingBox())?.y ?? -1;
export const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
/** @param {string} key */
export const press = (key) => redrawnBy(() => page.keyboard.press(key));
/** @param {string} name @param {string} value */
export const choose = (name, value) => redrawnBy(() => page.locator(`[name=${name}]`).selectOption({ value }));

/** Acts, then waits until the view has been replaced. @param {() => Promise<unknown>} action */
export async function redrawnBy(action) {
  const view = await page.locator("#view main").elementHandle();
  await action();
  await view?.waitForElementState("hidden");
}

/** @param {string} selector @returns {Promise<void>} */
export async function tabTo(selector) {
  for (let presses = 0; presses < 30; presses++) {
    await page.keyboard.press("Tab");
    if (await howMany(`${selector}:focus-visible`)) return;
  }
  assert.fail(`Tab never reached ${selector}`);
}

/** Clicks, and reads the file that the page hands over. @param {string} selector @returns {Promise<string>} */
export async function downloadedBy(selector) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator(selector).click()]);
  return readFileSync(await download.path(), "utf8");
}
