// The conversations view: filters, the list of sessions, and the one being read.

/** Sessions listed at a time. */
const PAGE = 100;

/** @type {[key: string, text: string, value: (entry: Entry) => string | null][]} */
const FILTERS = [
  ["counsellor", "Counsellor", (entry) => entry.counsellor],
  ["number", "Session", (entry) => `${entry.session}`],
  ["pack", "Pack", (entry) => entry.pack ?? NO_PACK],
  ["condition", "Condition", (entry) => entry.condition],
  ["end", "Ending", (entry) => entry.end],
];

/** @param {Route} route @returns {Entry[]} */
function matching(route) {
  const wanted = chosenFindings(route);
  const words = (route.find ?? "").toLowerCase().replaceAll("_", " ").split(/\s+/).filter(Boolean);
  /** @param {Entry} entry */
  const named = (entry) => {
    const text = [entry.id, entry.patient, ...Object.values(entry.tags)].join(" ").toLowerCase().replaceAll("_", " ");
    return words.every((word) => text.includes(word));
  };
  return sessions
    .filter((entry) => FILTERS.every(([key, , value]) => !route[key] || value(entry) === route[key]))
    .filter((entry) => !route.finding || entry.findings.some(([index]) => wanted.has(index)))
    .filter((entry) => !route.tag || Object.entries(entry.tags).some((tag) => tag.join(":") === route.tag))
    .filter((entry) => !words.length || named(entry));
}

/** @param {Route} route @param {Entry} entry @returns {Route} The way to a session, at the first message with the chosen finding. */
function routeTo(route, entry) {
  const wanted = chosenFindings(route);
  const [first] = extent(known(entry.findings.map(([index, message]) => (wanted.has(index) ? message : null))));
  return { ...route, session: entry.id, message: Number.isFinite(first) ? `${first + 1}` : "", column: "" };
}

/** @param {Finding} finding */
function findingText({ rubric, item, value }) {
  if (item === "(metric)") {
    const isOfPairs = rubricNamed(rubric)?.metrics.find(({ name }) => name === value)?.kind === "paired_rate";
    item = isOfPairs ? "wrong in" : "counts in";
  }
  return `${rubric && rubrics.length > 1 ? `${rubric} · ` : ""}${[item, value].filter(Boolean).map(label).join(": ")}`;
}

/** @param {Route} route @param {HTMLElement} status @param {() => void} refresh @returns {HTMLElement} */
function filtersView(route, status, refresh) {
  /** @param {string} key @returns {(value: string) => void} */
  const set = (key) => (value) => go({ [key]: value, session: "", message: "" });
  /** @param {string} key @param {string} text @param {[string, string][]} options */
  const filter = (key, text, options) =>
    picker(text, key, [["", "Any"], ...options.sort((a, b) => ORDER.compare(a[1], b[1]))], route[key] ?? "", set(key));
  const pickers = FILTERS.map(([key, text, value]) => {
    const values = distinct(sessions.map(value));
    const named = values.filter((name) => name !== null);
    return values.length > 1 && filter(key, text, key === "end" ? labelled(named) : named.map((name) => [name, name]));
  });
  // The list follows each key, so that leaving the box redraws nothing under a click.
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => {
    amend({ find: target.value, session: "", message: "" });
    refresh();
  };
  /** @type {[string, string][]} */
  const several = route.finding?.includes(",") ? [[route.finding, "Any of several"]] : [];
  const search = { name: "find", type: "search", value: route.find, placeholder: "Name, id or tag" };
  return el(
    "div.filters",
    { role: "search" },
    el("label", {}, "Patient", el("input", { ...search, oninput })),
    pickers,
    route.tag && filter("tag", "Tag", [[route.tag, label(route.tag.replace(":", ": "))]]),
    findings.length > 0 &&
      filter(
        "finding",
        "Verdict",
        findings.map((finding) => /** @type {[string, string]} */ ([findingKey(finding), findingText(finding)])).concat(several),
      ),
    status,
  );
}

/** The page of the list that holds the session being read. @param {Route} route @param {Entry[]} matches @param {Entry | undefined} current */
function listView(route, matches, current) {
  const list = el("nav.sessions", { "aria-label": "Conversations" });
  /** @param {Entry} entry */
  const link = (entry) =>
    el(
      "a",
      {
        href: href(routeTo(route, entry)),
        "aria-current": entry === current && "true",
        tabindex: entry === current || !current ? null : -1,
      },
      sessionName(entry),
      small(
        `${entry.counsellor} · ${counted(entry.messages, "message")}${entry.end === "turn_limit" ? "" : ` · ${label(entry.end).toLowerCase()}`}`,
      ),
    );
  /** @param {string} text @param {number} start */
  const turnTo = (text, start) =>
    el("button", { type: "button", name: text, onclick: () => go(routeTo(route, matches[start])) }, text);
  const start = Math.floor(Math.max(current ? matches.indexOf(current) : 0, 0) / PAGE) * PAGE;
  return fill(list, {}, [
    start > 0 && turnTo("Earlier", start - 1),
    matches.slice(start, start + PAGE).map(link),
    start + PAGE < matches.length && turnTo("Later", start + PAGE),
  ]);
}

/** @param {Route} route @param {Entry} entry @param {Entry[]} matches @returns {Content} */
function sessionPane(route, entry, matches) {
  const shared = /** @type {const} */ (["patient", "repeat", "pack", "condition"]);
  const course = sessions.filter(
    (other) => other.tags.moment === entry.tags.moment && shared.every((key) => other[key] === entry[key]),
  );
  const peers = course.filter((other) => other.session === entry.session && other.counsellor !== entry.counsellor);
  const beside = peers.find((peer) => peer.counsellor === route.beside);
  /** @param {string} text @param {string} key @param {Entry | undefined} to */
  const step = (text, key, to) =>
    to &&
    el("a", { href: href(routeTo(route, to)), "data-key": key, "aria-keyshortcuts": key }, text, el("kbd", {}, key));
  /** @param {string} text @param {number} offset */
  const visit = (text, offset) => {
    const to = course.find(
      (other) => other.counsellor === entry.counsellor && other.session === entry.session + offset,
    );
    return to && el("a", { href: href({ ...route, session: to.id, message: "" }) }, text);
  };
  const at = matches.indexOf(entry);
  /** @type {[string, string][]} */
  const others = peers.map((peer) => [peer.counsellor, peer.counsellor]);
  /** @type {[string, string][]} */
  const named = rubrics.map(({ name, title }) => [name, title]);
  const tools = [
    peers.length > 0 &&
      picker("Side by side with", "beside", [["", "Nobody"], ...others], route.beside ?? "", (name) =>
        go({ beside: name, session: entry.id, column: "" }),
      ),
    rubrics.length > 1 &&
      picker("Rubric", "rubric", [["", "All"], ...named], route.rubric ?? "", (rubric) =>
        go({ rubric, session: entry.id }),
      ),
    visit("The session before", -1),
    visit("The session after", 1),
    step("Previous in list", "k", matches[at - 1]),
    step("Next in list", "j", matches[at + 1]),
  ];
  return [
    el("h1", {}, sessionName(entry)),
    el(
      "p.facts",
      {},
      Object.entries(entry.tags)
        .map(([tag, value]) => `${label(tag)}: ${value.replaceAll("_", " ")}`)
        .join(" · "),
    ),
    entry.condition && note(rubrics.map(({ name }) => explainCondition(name, entry.condition)).find(Boolean)),
    el("div.tools", {}, tools),
    conversationsView([entry, ...(beside ? [beside] : [])].map((shown) => loadSession(shown, route.rubric))),
  ];
}

/** @returns {HTMLElement} */
function readerView() {
  const [main, status, list] = [el("main", { tabindex: -1 }), el("p", { role: "status" }), el("div.list")];
  const refresh = () => {
    const matches = matching(currentRoute());
    if (!currentRoute().session && matches.length) amend(routeTo(currentRoute(), matches[0]));
    const route = currentRoute();
    const entry = sessionsById.get(route.session ?? "");
    const nothing = route.session ? `This report has no conversation called ${route.session}.` : "No conversation matches these filters.";
    main.replaceChildren();
    fill(main, {}, entry ? sessionPane(route, entry, matches) : el("p.empty", {}, nothing));
    const column = `.conversation:nth-child(${route.column === "2" ? 2 : 1})`;
    main.querySelector(`${column} [data-message="${Number(route.message)}"]`)?.classList.add("linked");
    status.textContent = `${count(matches.length)} of ${counted(sessions.length, "conversation")}`;
    list.replaceChildren(listView(route, matches, entry));
  };
  refresh();
  return el("div.reader", {}, el("aside.finder", {}, filtersView(currentRoute(), status, refresh), list), main);
}
