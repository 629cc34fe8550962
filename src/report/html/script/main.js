// Draws the view that the address names, and keeps the keyboard's place when it changes.

/** The address last drawn, less its section: moving within a view redraws nothing. @type {string | null} */
let drawn = null;
/** The address of the results when they were last shown. @type {string | null} */
let lastResults = null;

/** @param {string} selector @returns {HTMLElement | null} */
const inView = (selector) => byId("view").querySelector(selector);

/** @param {Route} route */
function draw(route) {
  const isFirst = drawn === null;
  const reading = route.view === "read";
  const control = document.activeElement?.getAttribute("name");
  const listTop = inView(".sessions")?.scrollTop ?? 0;
  byId("view").replaceChildren(reading ? readerView() : resultsView(route));
  byId("to-results").ariaCurrent = reading ? null : "page";
  byId("to-reader").ariaCurrent = reading ? "page" : null;
  document.title = `${inView("h1")?.textContent ?? "Conversations"} · caseload`;
  inView(".sessions")?.scrollTo(0, listTop);
  inView(".sessions [aria-current]")?.scrollIntoView({ block: "nearest" });
  const linked = inView(".linked");
  if (linked) linked.scrollIntoView();
  else scrollTo(0, 0);
  const kept = control ? inView(`[name="${CSS.escape(control)}"]`) : null;
  (kept ?? linked ?? (isFirst ? null : inView("main")))?.focus({ preventScroll: true });
}

/** @param {Route} route @returns {string} The address of a board on which the conversation being read is scored. */
function boardHref(route) {
  const pack = sessionsById.get(route.session ?? "")?.pack ?? null;
  const ofPack = summary.boards.filter((board) => board.pack === pack);
  const board = ofPack.find(({ rubric }) => rubric === route.rubric) ?? ofPack.at(0);
  return href({ board: board?.rubric, pack: board?.pack ?? "" });
}

/** The links that lead back to the results keep their board and pickers. */
function noteAddress() {
  const route = currentRoute();
  drawn = href({ ...route, section: "" });
  if (route.view === "read") {
    byId("to-results").setAttribute("href", lastResults ?? boardHref(route));
    return;
  }
  lastResults = drawn;
  byId("to-results").setAttribute("href", drawn);
  for (const link of byId("view").querySelectorAll("[data-section]"))
    link.setAttribute("href", href({ ...route, section: link.getAttribute("data-section") ?? "" }));
}

const folds = () => [...byId("view").querySelectorAll("details")];

/** Keeps the reader's place with this step of the history, for Back. */
function notePlace() {
  if (drawn === href({ ...currentRoute(), section: "" }))
    history.replaceState({ top: scrollY, open: folds().map((fold) => fold.open), above: nearestSection() }, "");
}

/** @returns {[string, number] | undefined} The first section in sight, and how far down the window it starts. */
function nearestSection() {
  const parts = [...byId("view").querySelectorAll("section")];
  const part = parts.find((part) => part.getBoundingClientRect().bottom > 0);
  return part && [part.id, part.getBoundingClientRect().top];
}

function followAddress() {
  const route = currentRoute();
  /** @type {{top: number, open: boolean[], above?: [string, number]} | null} */
  const place = history.state;
  if (href({ ...route, section: "" }) !== drawn) draw(route);
  noteAddress();
  const part = inView(`section#${CSS.escape(place?.above?.[0] ?? route.section ?? "none")}`);
  // A jump lands true only if the sections above have their real heights.
  part?.closest(".results")?.classList.add("laid-out");
  if (place) {
    folds().forEach((fold, index) => (fold.open = place.open[index] ?? fold.open));
    scrollTo(0, part && place.above ? scrollY + part.getBoundingClientRect().top - place.above[1] : place.top);
    return;
  }
  part?.scrollIntoView();
  part?.focus({ preventScroll: true });
}

/** A link to the section that the address already names raises no `hashchange`. @param {MouseEvent} event */
function returnToSection({ target }) {
  const id = target instanceof Element && target.getAttribute("data-section");
  if (id && id === currentRoute().section) byId(id).scrollIntoView();
}

/** The width of a printed page, at the size at which the style sheet prints. */
const PRINTED_WIDTH = 1000;

/** Opens every fold and shrinks each table to fit, until the printing is over. */
function prepareToPrint() {
  const closed = folds().filter((fold) => !fold.open);
  closed.forEach((fold) => (fold.open = true));
  inView(".results")?.classList.add("laid-out");
  const tables = [...byId("view").querySelectorAll("table")];
  tables.forEach((table) => table.classList.add("measured"));
  const widths = tables.map((table) => table.offsetWidth);
  tables.forEach((table, index) => {
    table.classList.remove("measured");
    table.style.setProperty("--fit", `${Math.min(1, PRINTED_WIDTH / widths[index])}`);
  });
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  inView(`[data-key="${CSS.escape(event.key)}"]`)?.click();
}

addEventListener("hashchange", followAddress);
addEventListener("keydown", shortcut);
addEventListener("beforeprint", prepareToPrint);
addEventListener("click", notePlace, { capture: true });
addEventListener("click", returnToSection);
addEventListener("scrollend", notePlace);
history.scrollRestoration = "manual";
startTheme();
byId("skip").addEventListener("click", () => inView("main")?.focus());
followAddress();
