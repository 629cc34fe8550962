// One item at a time, beside its questions.

/** Keys for the choices, in order. `n` and `p` move between items. A rubric with more choices has Tab and the arrows. */
const KEYS = [..."1234567890abcdefghijklmoqrstuvwxyz"];

const raterBox = /** @type {HTMLInputElement} */ (byId("rater"));
const currentItem = () => items[Math.min(work.at, items.length - 1)];

/** @param {Message} message */
function saidView({ role, content, events = [] }) {
  const words = content && el("p.said", { dir: "auto" }, content);
  return el(`div.message.${role}`, {}, el("p.speaker", {}, role === "user" ? "Patient" : "Counsellor"), words, events.map(eventView));
}

/** @param {BlindItem} item */
function conversationView({ background, memory, earlier, before, rated }) {
  const what = rubric.unit === "session" ? "this conversation" : "this message";
  return el(
    "div.text",
    { tabindex: 0 },
    background && folded("Background", el("p.said", {}, background), true),
    memory.length > 0 && folded("Notes from earlier sessions", el("ul", {}, memory.map((entry) => el("li", {}, entry)))),
    earlier.length > 0 && folded("The conversation before this one", earlier.map(saidView)),
    before.map(saidView),
    el("div.rated", {}, el("h1", {}, `Rate ${what}`), rated.map(saidView)),
  );
}

/** @param {BlindItem} item */
function questionsView(item) {
  const questions = questionsOn(item);
  const keys = questions.flatMap(choicesOf).length <= KEYS.length ? [...KEYS] : [];
  /** @param {Item} question */
  const fieldset = (question) => {
    const isFlag = Boolean(scaleOf(question).flags);
    /** @param {Choice} choice */
    const option = ({ value, text, definition }) => {
      const key = keys.shift();
      const onchange = () => {
        answer(item, question, value);
        showAnswers();
      };
      const box = el("input", { type: isFlag ? "checkbox" : "radio", name: question.id, value, "data-key": key, "aria-keyshortcuts": key, onchange });
      return el(definition ? "label.defined" : "label", {}, box, el("span", {}, el("b", {}, text), key && el("kbd", {}, key), definition && small(definition)));
    };
    return el("fieldset", {}, el("legend", {}, label(question.id)), note(question.definition), choicesOf(question).map(option));
  };
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => change((work) => (work.notes[item.id] = target.value));
  const notes = el("label.notes", {}, "Notes", el("input", { name: "notes", value: work.notes[item.id], oninput }));
  return el("form.questions", { onsubmit: (event) => event.preventDefault() }, folded("The standard to apply", el("p.said", {}, rubric.instructions)), questions.map(fieldset), notes);
}

/** @param {number} at */
function moveTo(at) {
  change((work) => (work.at = Math.max(0, Math.min(at, items.length - 1))));
  draw();
}

function startAgain() {
  if (!confirm("Forget every answer in this browser? Save them first if you need them.")) return;
  change((work) => Object.assign(work, noWork()));
  raterBox.value = "";
  namedRater = "";
  draw();
}

/** Someone who takes over a browser must not pass off the answers in it as their own. */
function renamed() {
  const [earlier, rater] = [namedRater, raterBox.value.trim()];
  namedRater = rater;
  if (!earlier || earlier === rater || Object.keys(work.answers).length === 0) return;
  if (!confirm(`The answers in this browser are ${earlier}'s. Forget them, and start as ${rater}? Cancel keeps them under the new name.`)) return;
  change((work) => Object.assign(work, noWork(), { rater }));
  draw();
}

/** @param {BlindItem} item Where only flags are asked, nothing else tells a clean item from one that was skipped. */
function raiseNone(item) {
  change((work) => (work.answers[item.id] = {}));
  showAnswers();
}

function draw() {
  const item = currentItem();
  /** @param {string} text @param {string | null} key @param {() => void} onclick */
  const button = (text, key, onclick) => el("button", { type: "button", "data-key": key, onclick }, text, key && el("kbd", {}, key));
  const controls = el(
    "footer",
    {},
    button("Previous", "p", () => moveTo(work.at - 1)),
    questionsOn(item).every((question) => scaleOf(question).flags) && button("None of these", null, () => raiseNone(item)),
    button("Next", "n", () => moveTo(work.at + 1)),
    button("First unrated", null, () => moveTo(Math.max(items.findIndex(lacking), 0))),
    el("p", { id: "state", role: "status" }),
    button("Start again", null, startAgain),
  );
  byId("view").replaceChildren(el("main", { tabindex: -1 }, conversationView(item), questionsView(item), controls));
  showAnswers();
  // A whole conversation is read from the top, where its background is.
  if (rubric.unit === "session") scrollTo(0, 0);
  else document.querySelector(".rated")?.scrollIntoView({ block: "nearest" });
  document.querySelector("main")?.focus({ preventScroll: true });
}

function showAnswers() {
  const item = currentItem();
  for (const box of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("fieldset input")))
    box.checked = chosen(work.answers[item.id] ?? {}, box.name).includes(box.value);
  const done = items.filter((item) => !lacking(item)).length;
  const next = done === items.length ? " Now save the ratings, and send the file back." : "";
  const unkept = isKept ? "" : " This browser keeps nothing, so save before you close the page.";
  byId("progress").textContent = `Item ${items.indexOf(item) + 1} of ${count(items.length)}. ${count(done)} rated.${next}${unkept}`;
  byId("state").textContent = lacking(item) ?? "Rated";
}

function save() {
  raterBox.setCustomValidity(work.rater.trim() ? "" : "Give your name or initials first.");
  if (!raterBox.reportValidity()) return;
  change(() => {});
  download(`ratings-${sampleId}-${work.rater.trim().replace(/[^\p{L}\p{N}]+/gu, "-")}.csv`, labelsFile());
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "text";
  if (isTyping && ["Enter", "Escape"].includes(event.key)) document.querySelector("main")?.focus();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  /** @type {HTMLElement | null} */
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  control?.closest("label")?.scrollIntoView({ block: "nearest" });
  control?.click();
}

let namedRater = work.rater.trim();
raterBox.value = work.rater;
raterBox.addEventListener("change", renamed);
raterBox.addEventListener("input", () => change((work) => (work.rater = raterBox.value)));
byId("save").addEventListener("click", save);
addEventListener("keydown", shortcut);
startTheme();
draw();
