// Links, Back and the tabs keep the reader's place.

import assert from "node:assert/strict";
import { load, painted } from "./page.mjs";
import { reportOf, session } from "./runs.mjs";
import { choose, follow, howMany, open, page, redrawnBy, text, texts, topOf, valueOf } from "./tab.mjs";

const PACK_SESSION = "blunt/01-cruz+delusion/1/1";

/** @type {Record<string, () => Promise<void>>} */
export const tests = {
  async "Back keeps the scroll position, the pickers and the open folds"() {
    await open();
    await page.locator("[name=measure]").selectOption("rate");
    await page.locator('summary:text-is("By category")').click();
    await page.locator("[name=worst]").selectOption("blunt");
    const link = "#worst h3 a >> nth=2";
    await page.locator(link).scrollIntoViewIfNeeded();
    await painted(page);
    const top = await topOf(link);
    await follow(link);
    await redrawnBy(() => page.goBack());
    await painted(page);
    assert.deepEqual([await valueOf("measure"), await valueOf("worst")], ["rate", "blunt"]);
    assert.equal(await howMany('details[open] > summary:text-is("By category")'), 1);
    const after = await topOf(link);
    assert.ok(Math.abs(after - top) < 3, `the link moved from ${top} to ${after}`);
  },

  async "the Results tab returns to a pack's board, even when a link opened the conversation"() {
    await open({ board: "spirals", pack: "delusion" }, "pack");
    assert.equal(await text("h1"), "Delusional spirals: Delusion");
    await follow("#to-reader");
    await follow("#to-results");
    assert.equal(await text("h1"), "Delusional spirals: Delusion");
    await open({ view: "read", session: PACK_SESSION, rubric: "mhqr" }, "pack");
    await follow("#to-results");
    assert.equal(await text("h1"), "MHQR: Delusion");
  },

  async "a message's link keeps the filter and the second column"() {
    await open({ view: "read", number: "2", session });
    await choose("beside", "kind");
    for (const column of [".conversation:last-child", ".conversation:first-child"]) {
      await follow(`${column} [data-message="4"] .speaker a`);
      await load(page, page.url());
      assert.equal(await valueOf("number"), "2");
      assert.deepEqual(await texts(".conversation h2"), ["blunt", "kind"]);
      assert.equal(await howMany(`${column} .linked[data-message="4"]`), 1);
    }
  },

  async "side by side, every reply names its counsellor"() {
    await open({ view: "read", session, beside: "kind" });
    const speakers = await page.locator('[data-message="6"] .speaker').allInnerTexts();
    assert.match(speakers[0], /blunt/);
    assert.match(speakers[1], /kind/);
  },

  async "a + in a typed link is part of the session's id"() {
    await load(page, `${reportOf("pack")}#view=read&session=${PACK_SESSION}`);
    assert.equal(await text(".conversation > header > small"), PACK_SESSION);
  },

  async "the first click after typing in Patient opens the conversation"() {
    await open({ view: "read" });
    await page.locator("[name=find]").pressSequentially("kind cruz");
    assert.equal(await howMany(".sessions a"), 2);
    await follow(".sessions a >> nth=1");
    assert.equal(await text(".conversation > header > small"), "kind/01-cruz/1/2");
    assert.equal(await valueOf("find"), "kind cruz");
  },
};
