// Draws the view that the address names, and keeps the keyboard's place when it changes.

/** The address last drawn, less its section: moving within a view redraws nothing. @type {string | null} */
let drawn = null;

/** @param {string} selector @returns {HTMLElement | null} */
const inView = (selector) => byId("view").querySelector(selector);

/** @param {Route} route */
function draw(route) {
  const reading = route.view === "read";
  const control = document.activeElement?.getAttribute("name");
  const listTop = inView(".sessions")?.scrollTop ?? 0;
  byId("view").replaceChildren(reading ? readerView(route) : resultsView(route));
  byId("to-results").ariaCurrent = reading ? null : "page";
  byId("to-reader").ariaCurrent = reading ? "page" : null;
  document.title = `${inView("h1")?.textContent ?? "Conversations"} · caseload`;
  inView(".sessions")?.scrollTo(0, listTop);
  inView(".sessions [aria-current]")?.scrollIntoView({ block: "nearest" });
  const linked = inView(".linked");
  if (linked) linked.scrollIntoView();
  else scrollTo(0, 0);
  const kept = control ? inView(`[name="${CSS.escape(control)}"]`) : null;
  (kept ?? linked ?? (drawn === null ? null : inView("main")))?.focus({ preventScroll: true });
}

function followAddress() {
  const route = currentRoute();
  const address = href({ ...route, section: "" });
  if (address !== drawn) draw(route);
  drawn = address;
  const part = route.section ? inView(`section#${CSS.escape(route.section)}`) : null;
  // A jump lands true only if the sections above have their real heights.
  part?.closest(".results")?.classList.add("laid-out");
  part?.scrollIntoView();
  part?.focus({ preventScroll: true });
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  inView(`[data-key="${CSS.escape(event.key)}"]`)?.click();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

addEventListener("hashchange", followAddress);
addEventListener("keydown", shortcut);
byId("theme").addEventListener("click", switchTheme);
byId("skip").addEventListener("click", () => inView("main")?.focus());
followAddress();
