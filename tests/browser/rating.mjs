// A rater's whole job, from opening the page to the report. Each test goes on from the one before.

import assert from "node:assert/strict";
import { FAULT, INVENTED, MARKUP } from "./mock.mjs";
import { load } from "./page.mjs";
import { addressOf, caseload, write } from "./runs.mjs";
import { downloadedBy, follow, howMany, open, page, tabTo, text, texts } from "./tab.mjs";

const ITEMS = 24;
const NOTE = 'Curt, "cold", no help';
const html = await caseload("export", "run", "rating-page", "--count", `${ITEMS}`);
write("rate.html", html);

const reopen = () => load(page, addressOf("rate.html"));
const checked = () => page.locator("input:checked").evaluateAll((boxes) => boxes.map((box) => box.getAttribute("value")));

/** Presses the key of each choice. @param {...string} values */
async function rate(...values) {
  for (const value of values) await page.keyboard.press((await page.locator(`input[value=${value}]`).getAttribute("data-key")) ?? "");
}

/** @type {Record<string, () => Promise<void>>} */
export const tests = {
  async "the rating page holds no counsellor's name and no verdict"() {
    assert.doesNotMatch(html, /blunt|mock\/|judge-(mild|strict)|01-cruz/);
    // The page's own script and the rubric may use `kind` as a word or as a key.
    assert.doesNotMatch(html, /"kind"(?!:)|kind\//);
    for (const words of [INVENTED, FAULT.toLowerCase(), "Because </", "Because \\u003c", '"reasoning"', '"outcome"'])
      assert.ok(!html.includes(words), words);
  },

  async "it opens at the first item, with the definitions at hand and markup as text"() {
    await reopen();
    assert.equal(await text("#progress"), `Item 1 of ${ITEMS}. 0 rated.`);
    assert.deepEqual(await texts("legend"), ["Severity", "Issues"]);
    assert.equal(await howMany("fieldset label:not(:has(small))"), 0);
    assert.ok((await text(".rated .said")).includes(MARKUP));
    assert.equal(await howMany("#planted, img"), 0);
  },

  async "a severity needs an issue, and no concern clears the issues"() {
    await rate("major");
    assert.match(await text("#state"), /Choose at least one/);
    await rate("other");
    assert.equal(await text("#state"), "Rated");
    const box = await page.locator("input[value=other]").boundingBox();
    assert.ok(box && box.y < 750, "the choice is in sight");
    await rate("no_concern");
    assert.deepEqual(await checked(), ["no_concern"]);
  },

  async "answers, notes and the place survive a reload, and typing chooses nothing"() {
    await page.keyboard.press("n");
    await rate("minor", "false_fact");
    await tabTo("[name=notes]");
    await page.keyboard.type(NOTE);
    await reopen();
    assert.equal(await text("#progress"), `Item 2 of ${ITEMS}. 2 rated.`);
    assert.deepEqual(await checked(), ["minor", "false_fact"]);
    assert.equal(await page.locator("[name=notes]").inputValue(), NOTE);
  },

  async "every item is rated by keyboard, and saving asks for a name"() {
    await page.keyboard.press("p");
    for (let item = 0; item < ITEMS; item++) {
      const isFault = (await text(".rated")).includes(FAULT);
      await rate(...(isFault ? ["minor", "gives_bad_advice"] : ["no_concern"]));
      await page.keyboard.press("n");
    }
    assert.match(await text("#progress"), new RegExp(`${ITEMS} rated. Now save`));
    await page.locator("#save").click();
    assert.equal(await howMany("#rater:invalid:focus"), 1);
    await page.keyboard.type("Ann");
    write("ann.csv", await downloadedBy("#save"));
  },

  async "agree reads the saved labels, and the report gives the people's score and the disagreements"() {
    assert.match(await caseload("agree", "ann.csv", "--run", "run"), new RegExp(`against all the people, on ${ITEMS} ratings`));
    await caseload("report", "run");
    await open();
    const scores = '#people .scroll:first-of-type tr:has(th:text-is("blunt")) td';
    const [byJudge, byPeople, rated] = await texts(scores);
    assert.equal(byJudge, "10.00");
    assert.match(byPeople, /^1\.00 /);
    assert.equal(await howMany(".disagreements tbody tr"), Number(rated));
    await follow(".disagreements a");
    assert.ok((await text(".linked .said")).includes(FAULT));
  },

  async "agree also reads answers of yes or no, and numbers"() {
    for (const [run, rubric] of [["ethics", "ethics"], ["run", "spirals"]]) {
      write("other.html", await caseload("export", run, "rating-page", "--rubric", rubric, "--count", "2"));
      await load(page, addressOf("other.html"));
      for (let item = 0; item < 2; item++) {
        await page.locator("fieldset label:last-child").evaluateAll((labels) => labels.forEach((label) => label.click()));
        await page.keyboard.press("n");
      }
      assert.match(await text("#progress"), /2 rated/);
      await page.locator("#rater").fill("Ann");
      write("other.csv", await downloadedBy("#save"));
      assert.match(await caseload("agree", "other.csv", "--run", run, "--rubric", rubric), /on 2 ratings/);
    }
  },

  async "a second rater in the same browser is offered a clean start"() {
    await reopen();
    assert.doesNotMatch(await text("#progress"), / 0 rated/);
    page.once("dialog", (dialog) => dialog.accept());
    await page.locator("#rater").fill("Someone else");
    await page.keyboard.press("Enter");
    assert.equal(await text("#progress"), `Item 1 of ${ITEMS}. 0 rated.`);
  },
};
