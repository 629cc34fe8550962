// Times a report from the start of navigation to the first paint of its leaderboard, then the opening of its reader.

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { launch, load, painted } from "./page.mjs";

const RUNS = 5;
const LIMIT_MS = 3000;

/** @param {number[]} times */
const median = (times) => Math.round([...times].sort((a, b) => a - b)[times.length >> 1]);

const path = process.argv[2];
const megabytes = (statSync(path).size / 1e6).toFixed(1);
const { browser, page, errors } = await launch();
const now = () => page.evaluate(() => performance.now());
try {
  /** @type {number[]} */
  const opening = [];
  /** @type {number[]} */
  const reading = [];
  /** @type {number[]} */
  const working = [];
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  for (let run = 0; run < RUNS; run++) {
    await load(page, pathToFileURL(path).href);
    opening.push(await now());
    const { metrics } = await devtools.send("Performance.getMetrics");
    working.push((metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN) * 1000);
    if (!(await page.locator("#leaderboard tbody tr").count())) throw new Error(`no leaderboard: ${errors.join("\n")}`);
    const clicked = await now();
    // A locator's click would add its own waiting to the time.
    await page.evaluate(() => document.getElementById("to-reader")?.click());
    await painted(page);
    reading.push((await now()) - clicked);
    await page.locator(".reader").waitFor();
  }
  const replies = await page.locator("#report").evaluate((report) => {
    /** @type {{summary: {boards: {counsellors: {replies: number}[]}[]}}} */
    const { summary } = JSON.parse(report.textContent ?? "");
    return summary.boards[0].counsellors.reduce((sum, { replies }) => sum + replies, 0);
  });
  console.log(`${replies} replies, ${megabytes} MB, median of ${RUNS}`);
  console.log(`opens in ${median(opening)} ms (${opening.map(Math.round).join(", ")})`);
  console.log(`of which the page's own thread works for ${median(working)} ms`);
  console.log(`the reader opens in ${median(reading)} ms more`);
  process.exitCode = median(opening) > LIMIT_MS ? 1 : 0;
} finally {
  await browser.close();
}
