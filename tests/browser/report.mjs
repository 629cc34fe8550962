// The report's two views, used as a reader would.

import assert from "node:assert/strict";
import { FAULT, INVENTED, MARKUP } from "./mock.mjs";
import { painted } from "./page.mjs";
import { session, summary } from "./runs.mjs";
import { choose, errors, howMany, open, page, press, redrawnBy, tabTo, text, texts, topOf } from "./tab.mjs";

/** @type {Record<string, () => Promise<void>>} */
export const tests = {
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
    await page.evaluate(() => scrollTo(0, 0));
    await page.locator('.contents a[href*="jurors"]').click();
    assert.equal(await topOf("#jurors"), top);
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
    await painted(page);
    assert.match(errors.splice(0).join(), /TrustedHTML/);
  },
};
