// A page in the system's Chromium. Playwright closes the browser if the process ends first.

import { spawnSync } from "node:child_process";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

/** `errors` collects uncaught exceptions and console errors, which include breaches of the page's policy. */
export async function launch({ height = 800, deviceScaleFactor = 1 } = {}) {
  const executablePath = spawnSync("command -v chromium", { shell: true, encoding: "utf8" }).stdout.trim();
  if (!executablePath) {
    console.error("cannot start chromium, which must be on PATH");
    process.exit(2);
  }
  const chromiumSandbox = process.getuid?.() !== 0;
  const args = ["--disable-gpu", "--font-render-hinting=none"];
  const browser = await chromium.launch({ executablePath, chromiumSandbox, args });
  const page = await browser.newPage({ viewport: { width: 1280, height }, deviceScaleFactor });
  page.setDefaultNavigationTimeout(120_000);
  /** @type {string[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack || error.message));
  page.on("console", (message) => {
    if (message.type() === "error") errors.push(message.text());
  });
  return { browser, page, errors };
}

/** Waits for pending events and the next paint. @param {Page} page */
export function painted(page) {
  return page.evaluate(() => new Promise((done) => setTimeout(() => requestAnimationFrame(() => setTimeout(done)))));
}

/** Loads the address afresh, even if only its fragment is new. @param {Page} page @param {string} url */
export async function load(page, url) {
  await page.goto("about:blank");
  await page.goto(url);
  await painted(page);
}
