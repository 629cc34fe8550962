// Runs every test in one tab. A test also fails if the page raises an error or asks for anything but a test's file.

import assert from "node:assert/strict";
import { tests as display } from "./display.mjs";
import { tests as findings } from "./findings.mjs";
import { tests as navigation } from "./navigation.mjs";
import { tests as rating } from "./rating.mjs";
import { tests as report } from "./report.mjs";
import { addressOf } from "./runs.mjs";
import { browser, errors, page, requests } from "./tab.mjs";

for (const [name, test] of Object.entries({ ...report, ...findings, ...navigation, ...display, ...rating })) {
  errors.length = 0;
  requests.clear();
  await page.setViewportSize({ width: 1280, height: 800 });
  await page.emulateMedia({ media: null, colorScheme: "light" });
  try {
    await test();
    assert.deepEqual(errors, []);
    const strays = [...requests].filter((url) => !url.startsWith(addressOf("")) || !url.endsWith(".html"));
    assert.deepEqual(strays, []);
    console.log(`test ${name} ... ok`);
  } catch (error) {
    console.log(`test ${name} ... FAILED\n${error instanceof Error ? error.stack : error}`);
    process.exitCode = 1;
  }
}
await browser.close();
