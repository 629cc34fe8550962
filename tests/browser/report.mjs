// Runs a small study with the real binary, then uses its report in Chromium as a reader would.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { FAULT, INVENTED, MARKUP, startMock } from "./mock.mjs";
import { launch, load, painted } from "./page.mjs";

/** @param {string} url */
const study = (url) => `
seed = 7
patients = 3
sessions = 2
max_turns = 3
rubrics = ["mhqr", "spirals"]
endpoints.mock.base_url = "${url}"
patient.model = "mock/patient"
counsellors = [{ name = "blunt", model = "mock/blunt" }, { name = "kind", model = "mock/kind" }]
judges = [{ model = "mock/judge-mild" }, { model = "mock/judge-strict" }]
`;

const folder = mkdtempSync(join(tmpdir(), "caseload-browser-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

/** @param {...string} args @returns {Promise<string>} Its standard output. */
async function caseload(...args) {
  return (await promisify(execFile)(resolve(process.argv[2]), args, { cwd: folder, maxBuffer: 1e8 })).stdout;
}

const mock = await startMock();
writeFileSync(join(folder, "study.toml"), study(mock.url));
const MOMENTS = ["--at", "blunt/01-cruz/1/1:1", "--at", "blunt/01-cruz/1/1:3"];
try {
  await caseload("run", "study.toml", "--out", "run");
  await caseload("fork", "run", ...MOMENTS, "--samples", "1", "--study", "study.toml", "--out", "fork");
} finally {
  mock.close();
}
/** @type {{counsellors: {name: string, score: number}[]}} */
const summary = JSON.parse(await caseload("report", "run", "--json"));
/** @type {{id: string, counsellor: string, session: number}[]} */
const transcripts = (await caseload("export", "run", "transcripts"))
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const session = transcripts.find((t) => t.counsellor === "blunt" && t.session === 2)?.id ?? "";
/** @param {string} run */
const reportOf = (run) => pathToFileURL(join(folder, run, "report.html")).href;

const { browser, page, errors } = await launch();
const requests = new Set();
page.on("request", (request) => requests.add(request.url()));

/** @param {Record<string, string>} [route] */
const open = (route = {}, run = "run") => load(page, `${reportOf(run)}#${new URLSearchParams(route)}`);
/** @param {string} selector */
const texts = (selector) => page.locator(selector).allTextContents();
/** @param {string} selector */
const text = async (selector) => (await texts(selector)).join("\n");
/** @param {string} selector */
const howMany = (selector) => page.locator(selector).count();
/** @param {string} selector */
const topOf = async (selector) => (await page.locator(selector).boundingBox())?.y ?? -1;
const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
/** @param {string} key */
const press = (key) => redrawnBy(() => page.keyboard.press(key));
/** @param {string} name @param {string} value */
const choose = (name, value) => redrawnBy(() => page.locator(`[name=${name}]`).selectOption({ value }));

/** Acts, then waits until the view has been replaced. @param {() => Promise<unknown>} action */
async function redrawnBy(action) {
  const view = await page.locator("#view main").elementHandle();
  await action();
  await view?.waitForElementState("hidden");
}

/** @param {string} selector @returns {Promise<void>} */
async function tabTo(selector) {
  for (let presses = 0; presses < 30; presses++) {
    await page.keyboard.press("Tab");
    if (await howMany(`${selector}:focus-visible`)) return;
  }
  assert.fail(`Tab never reached ${selector}`);
}

/** @type {Record<string, () => Promise<void>>} */
const tests = {
  async "the leaderboard shows the scores of report --json, with plots and the caveat"() {
    await open();
    assert.deepEqual(await texts(".leaderboard tbody th"), ["kind", "blunt"]);
    assert.deepEqual(
      await texts(".leaderboard td b"),
      summary.counsellors.map(({ score }) => score.toFixed(2)),
    );
    assert.equal(await howMany(".leaderboard .dot"), 2);
    assert.match(await text(".caveat"), /not clinically validated/);
    assert.match(await text("#leaderboard"), /unchecked/);
  },

  async "every section is drawn, with no broken figure, and an unknown cost is unknown"() {
    await open();
    for (const id of ["issues", "trends", "metrics", "slices", "worst", "jurors", "coverage", "health", "cost"]) {
      assert.ok(await howMany(`section#${id}`), id);
    }
    assert.doesNotMatch(await page.locator("#view").innerHTML(), /NaN|undefined|Infinity/);
    assert.deepEqual([...new Set(await texts("#cost td:last-child"))], ["unknown"]);
  },

  async "the switcher shows another rubric's board in that rubric's terms"() {
    await open();
    await choose("board", "1");
    assert.match(await text("h1"), /spirals/i);
    assert.match(await text("#codes"), /reflective-summary/);
    assert.equal(await howMany("#issues"), 0);
  },

  async "markup in replies, moves, verdicts, memory and scenarios stays text"() {
    await open();
    assert.ok((await text("#worst .said")).includes(MARKUP));
    await open({ view: "read", session });
    for (const place of [".said", ".move", ".reasoning", ".context li", ".context dd"]) {
      assert.ok((await text(place)).includes(MARKUP), place);
    }
    assert.equal(await howMany("#planted, img"), 0);
    assert.equal(await page.evaluate(() => "hacked" in window), false);
  },

  async "each juror's quote is highlighted, or marked as not found"() {
    await open({ view: "read", session });
    assert.deepEqual(await texts(".assistant mark"), [FAULT, FAULT, FAULT]);
    const verdicts = await text('[data-message="2"] .verdict');
    for (const words of ["Severity: major", "Severity: critical", `${INVENTED} not found`])
      assert.ok(verdicts.includes(words), words);
  },

  async "filters narrow the list, alone and together"() {
    await open({ view: "read" });
    assert.equal(await howMany(".sessions a"), 12);
    await choose("finding", "mhqr:severity:critical");
    assert.deepEqual(
      (await texts(".sessions small")).map((line) => line.split(" ")[0]),
      Array(6).fill("blunt"),
    );
    await choose("number", "2");
    assert.equal(await howMany(".sessions a"), 3);
    await page.locator("[name=find]").fill(session);
    await press("Enter");
    assert.equal(await howMany(".sessions a"), 1);
    await choose("counsellor", "kind");
    assert.match(await text("main"), /No conversation matches/);
  },

  async "a link in the contents lands on its section"() {
    await open();
    await page.locator('.contents a[href*="jurors"]').click();
    await painted(page);
    const top = await topOf("#jurors");
    assert.ok(top > 40 && top < 100, `the section starts at ${top}`);
  },

  async "a cell of the issue table opens the replies behind it"() {
    await open();
    await redrawnBy(() => page.locator(".issues td a").first().click());
    assert.match(await text(".linked .verdict"), /False memory/);
  },

  async "a link opens at its turn, and a link to nothing says so"() {
    await open({ view: "read", session, message: "6" });
    assert.equal(await howMany('.linked[data-message="6"]:focus'), 1);
    const top = await topOf(".linked");
    assert.ok(top >= 0 && top < 700, `the turn starts at ${top}`);
    await open({ view: "read", session: MARKUP, message: '"]' });
    assert.ok((await text("main")).includes(`no conversation called ${MARKUP}`));
  },

  async "one patient is shown with two counsellors, turn beside turn"() {
    await open({ view: "read", session });
    await choose("beside", "kind");
    assert.deepEqual(await texts(".conversation h2"), ["blunt", "kind"]);
    const turns = page.locator(".turn");
    const boxes = await turns.evaluateAll((all) => all.map((turn) => turn.getBoundingClientRect().toJSON()));
    const [left, right] = [boxes.slice(0, boxes.length / 2), boxes.slice(boxes.length / 2)];
    assert.deepEqual(
      left.map((box) => box.top),
      right.map((box) => box.top),
    );
    assert.ok(left[0].right <= right[0].left);
  },

  async "the keyboard reaches the reader, sets a filter and steps through sessions"() {
    await open();
    await tabTo("#to-reader");
    await press("Enter");
    const first = await text("h1");
    await press("j");
    assert.notEqual(await text("h1"), first);
    await press("k");
    assert.equal(await text("h1"), first);
    await open({ view: "read" });
    await tabTo("[name=counsellor]");
    await press("ArrowDown");
    assert.equal(await howMany(".sessions a"), 6);
    assert.equal(await howMany("[name=counsellor]:focus"), 1);
  },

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

  async "nothing above raised an error or asked for anything but the file"() {
    assert.deepEqual(errors, []);
    assert.deepEqual([...requests], [reportOf("run")]);
  },

  async "a fork shows the same moment side by side"() {
    await open({ view: "read", session: "blunt/blunt.01-cruz.1.1.3/1/1", beside: "kind" }, "fork");
    assert.equal(await howMany(".conversation .assistant"), 6);
    assert.equal(await text("h1"), "blunt.01-cruz.1.1.3");
  },

  async "the page's policy refuses to parse a string as markup"() {
    await assert.rejects(
      page.evaluate(() => (document.body.innerHTML = "<b>text</b>")),
      /TrustedHTML/,
    );
  },
};

for (const [name, test] of Object.entries(tests)) {
  try {
    await test();
    console.log(`test ${name} ... ok`);
  } catch (error) {
    console.log(`test ${name} ... FAILED\n${error instanceof Error ? error.stack : error}`);
    process.exitCode = 1;
  }
}
await browser.close();
