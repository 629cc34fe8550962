// Times a report from the start of navigation to the first paint of its leaderboard, then the opening of its reader.

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Tab } from "./chromium.mjs";

const RUNS = 5;
const LIMIT_MS = 3000;

/** @param {number[]} times */
const median = (times) => Math.round([...times].sort((a, b) => a - b)[times.length >> 1]);

const path = process.argv[2];
const megabytes = (statSync(path).size / 1e6).toFixed(1);
const tab = await Tab.start();
try {
  /** @type {number[]} */
  const opening = [];
  /** @type {number[]} */
  const reading = [];
  /** @type {number[]} */
  const working = [];
  await tab.send("Performance.enable", { timeDomain: "threadTicks" });
  for (let run = 0; run < RUNS; run++) {
    await tab.open(pathToFileURL(path).href);
    const opened = await tab.run(() => performance.now());
    /** @type {{metrics: {name: string, value: number}[]}} */
    const { metrics } = await tab.send("Performance.getMetrics");
    working.push((metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN) * 1000);
    if (!(await tab.texts("#leaderboard tbody tr")).length) throw new Error(`no leaderboard: ${tab.errors.join("\n")}`);
    await tab.click("#to-reader");
    opening.push(opened);
    reading.push((await tab.run(() => performance.now())) - opened);
  }
  const replies = await tab.run(() => {
    /** @type {{summary: {boards: {counsellors: {replies: number}[]}[]}}} */
    const { summary } = JSON.parse(document.getElementById("report")?.textContent ?? "");
    return summary.boards[0].counsellors.reduce((sum, { replies }) => sum + replies, 0);
  });
  console.log(`${replies} replies, ${megabytes} MB, median of ${RUNS}`);
  console.log(`opens in ${median(opening)} ms (${opening.map(Math.round).join(", ")})`);
  console.log(`of which the page's own thread works for ${median(working)} ms`);
  console.log(`the reader opens in ${median(reading)} ms more`);
  process.exitCode = median(opening) > LIMIT_MS ? 1 : 0;
} finally {
  await tab.close();
}
