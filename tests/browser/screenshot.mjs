// Saves a picture of a report.

import { pathToFileURL } from "node:url";
import { launch, load } from "./page.mjs";

const [address, out, theme, height = "800"] = process.argv.slice(2);
const [path, fragment = ""] = address.split("#");
const { browser, page, errors } = await launch({ height: Number(height), deviceScaleFactor: 2 });
try {
  await page.emulateMedia({ colorScheme: theme === "dark" ? "dark" : "light" });
  await load(page, `${pathToFileURL(path)}#${fragment}`);
  if (!(await page.locator("#view main").count())) throw new Error(`${path} did not open: ${errors.join("\n")}`);
  await page.screenshot({ path: out, type: "png" });
} finally {
  await browser.close();
}
