// The report in either theme, in print and on a phone.

import assert from "node:assert/strict";
import { howMany, open, page, paper } from "./tab.mjs";

/** An A4 page less the browser's margins, in CSS pixels. */
const A4 = { width: 718, height: 1046 };
const PHONE = { width: 390, height: 800 };

/** @param {string} selector @returns {Promise<string[]>} The text of each match that passes the window's right edge. */
const cutOff = (selector) =>
  page.locator(selector).evaluateAll((nodes) => {
    const outside = nodes.filter((node) => node.getBoundingClientRect().right > innerWidth + 1);
    return outside.map((node) => node.textContent?.slice(0, 40) ?? "");
  });

/** @param {string} name */
const raise = (name) => page.evaluate((name) => dispatchEvent(new Event(name)), name);

/** @type {Record<string, () => Promise<void>>} */
export const tests = {
  async "the theme follows the system and the button, and print is on white"() {
    await page.emulateMedia({ colorScheme: "light" });
    await open();
    const light = await paper();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await paper(), light);
    await page.emulateMedia({ media: "print" });
    assert.equal(await paper(), "rgb(255, 255, 255)");
    await page.emulateMedia({ media: "screen" });
    await page.locator("#theme").click();
    assert.equal(await paper(), light);
  },

  async "the chosen theme is remembered"() {
    await open();
    const before = await paper();
    await page.locator("#theme").click();
    const chosen = await paper();
    assert.notEqual(chosen, before);
    await open();
    assert.equal(await paper(), chosen);
    await page.evaluate(() => localStorage.clear());
  },

  async "print opens every fold and fits wide tables to the page"() {
    await open({}, "wide");
    const closed = await howMany("details:not([open])");
    assert.ok(closed > 0);
    assert.notDeepEqual(await cutOff("table"), []);
    await raise("beforeprint");
    await page.emulateMedia({ media: "print" });
    await page.setViewportSize(A4);
    assert.equal(await howMany("details:not([open])"), 0);
    assert.deepEqual(await cutOff("table"), []);
    await raise("afterprint");
    assert.equal(await howMany("details:not([open])"), closed);
  },

  async "on a phone, coverage is on screen, axes can be read, and the page does not scroll sideways"() {
    await page.setViewportSize(PHONE);
    await open({ section: "coverage" });
    assert.deepEqual(await cutOff(".leaderboard td, #coverage td, .trends svg"), []);
    assert.ok(await page.locator('.leaderboard [data-heading="Coverage"]').first().isVisible());
    const heights = await page.locator(".trends svg text").evaluateAll((all) => all.map((node) => node.getBoundingClientRect().height));
    assert.ok(heights.length > 0 && Math.min(...heights) >= 10, `the smallest label is ${Math.min(...heights)} pixels high`);
    for (const route of [{}, { board: "spirals" }, { view: "read", beside: "kind" }]) {
      await open(route);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
    }
  },
};
