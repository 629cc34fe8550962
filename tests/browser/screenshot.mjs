// Saves a picture of a report.

import { pathToFileURL } from "node:url";
import { Tab } from "./chromium.mjs";

const [address, out, theme, height = "800"] = process.argv.slice(2);
const [path, fragment = ""] = address.split("#");
const tab = await Tab.start();
try {
  await tab.resize(1280, Number(height), 2);
  await tab.prefer(theme === "dark" ? "dark" : "light");
  await tab.open(`${pathToFileURL(path)}#${fragment}`);
  if (!(await tab.texts("#view main")).length) throw new Error(`${path} did not open: ${tab.errors.join("\n")}`);
  await tab.screenshot(out);
} finally {
  await tab.close();
}
