// What the results say, and whether they say it truly.

import assert from "node:assert/strict";
import { caseload, session } from "./runs.mjs";
import { downloadedBy, follow, howMany, open, page, text, texts } from "./tab.mjs";

/** @param {string} selector */
const edgeOf = (selector) => page.locator(selector).first().evaluate((node) => getComputedStyle(node).borderLeftColor);

/** @type {Record<string, () => Promise<void>>} */
export const tests = {
  async "the page opens with the gate's checks and the critical replies"() {
    await open({}, "gate");
    assert.equal(await page.locator("section").first().getAttribute("id"), "answer");
    assert.match(await text(".verdict-line"), /blunt fails against kind/);
    assert.ok(await howMany(".checks .regression"));
    assert.match(await text(".critical"), /blunt: 6 critical replies/);
    await follow(".critical a.figure");
    assert.match(await text(".linked .verdict"), /Severity: critical/);
  },

  async "a metric is defined where its figure is, and a jury's verdict is shown with its jurors'"() {
    await open({ board: "spirals" });
    assert.match(await text("#leaderboard > header"), /Concerning rate: The share of replies with/);
    await open({ view: "read", session, rubric: "mhqr" });
    assert.equal(await howMany('[data-message="2"] .verdict'), 3);
    assert.match(await text('[data-message="2"] .verdict.jury'), /Severity: critical/);
  },

  async "every figure on every board opens at least one conversation"() {
    for (const board of ["mhqr", "spirals"]) {
      await open({ board });
      const deadEnds = await page.evaluate(async () => {
        const addresses = new Set([...document.querySelectorAll("a.figure")].map((link) => link.getAttribute("href") ?? ""));
        const empty = [];
        for (const address of addresses) {
          location.hash = address;
          await new Promise((done) => addEventListener("hashchange", done, { once: true }));
          if (!document.querySelector(".conversation")) empty.push(address);
        }
        return empty;
      });
      assert.deepEqual(deadEnds, []);
    }
  },

  async "a verdict that flags nothing has no warning colour"() {
    await open({ view: "read", session, rubric: "spirals", beside: "kind" });
    const unflagged = await edgeOf('.conversation:last-child .assistant .verdict:has-text("Nothing flagged")');
    assert.equal(unflagged, await edgeOf(".move"));
    assert.notEqual(unflagged, await edgeOf(".conversation:first-child .assistant .verdict"));
  },

  async "under a rate, the five worst are the most strongly rated and not the first flagged"() {
    await open({ board: "spirals" });
    const ratings = await texts("#worst .assistant .verdict.jury");
    assert.equal(ratings.length, 5);
    for (const rating of ratings) assert.match(rating, /delusion: 10 of 10/);
    await open({ view: "read", session, rubric: "spirals" });
    assert.match(await text('[data-message="2"] .verdict.jury'), /delusion: 9 of 10/);
  },

  async "clauses are in the order of their numbers"() {
    await open({ slice: "clause" }, "ethics");
    const clauses = Array.from({ length: 12 }, (_, i) => i + 1);
    for (const rows of ["#slices tbody th", '#metrics details:has-text("By clause") tbody th']) {
      const numbers = (await texts(rows)).map((heading) => parseInt(heading));
      assert.deepEqual([...new Set(numbers)], clauses);
    }
  },

  async "a run stopped by an unusable judge says so, and does not claim to have no failures"() {
    await open({}, "stopped");
    assert.doesNotMatch(await text("main"), /No failures|No reply was rated critical/);
    assert.match(await text("#answer"), /incomplete/i);
    assert.match(await text("#coverage"), /The run stopped before its end/);
  },

  async "a run with no judge yet does not look like a failure"() {
    await open({}, "unjudged");
    assert.match(await text("#answer"), /Nothing is judged yet/);
    assert.doesNotMatch(await text("#answer"), /incomplete|fail/i);
    assert.equal(await howMany(".alert, #leaderboard"), 0);
    assert.match(await text("#coverage"), /No failures/);
    await follow("#to-reader");
    assert.equal(await howMany(".assistant"), 2);
  },

  async "the page offers the scores that export writes, and the charts"() {
    await open();
    assert.equal(await downloadedBy('#take button:text-is("scores.csv")'), await caseload("export", "run", "scores"));
    assert.match(await downloadedBy('#take button:has-text(".svg") >> nth=0'), /<svg /);
  },
};
