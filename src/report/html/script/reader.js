// The conversations view: filters, the list of sessions, and the one being read.

/** Sessions listed at a time. */
const PAGE = 100;

/** What the pack filter calls standard sessions. No pack can have this name. */
const NO_PACK = "(none)";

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
  const finding = findings.findIndex((candidate) => findingKey(candidate) === route.finding);
  const words = (route.find ?? "").toLowerCase().replaceAll("_", " ").split(/\s+/).filter(Boolean);
  /** @param {Entry} entry */
  const named = (entry) => {
    const text = [entry.id, entry.patient, ...Object.values(entry.tags)].join(" ").toLowerCase().replaceAll("_", " ");
    return words.every((word) => text.includes(word));
  };
  return sessions
    .filter((entry) => FILTERS.every(([key, , value]) => !route[key] || value(entry) === route[key]))
    .filter((entry) => !route.finding || entry.findings.some(([index]) => index === finding))
    .filter((entry) => !words.length || named(entry));
}

/** @param {Route} route @param {Entry} entry @returns {Route} The way to a session, at the first message with the chosen finding. */
function routeTo(route, entry) {
  const first = entry.findings.find(([index]) => findingKey(findings[index]) === route.finding)?.[1] ?? null;
  return { ...route, session: entry.id, message: first === null ? "" : `${first + 1}` };
}

/** @param {Finding} finding */
function findingText({ rubric, item, value }) {
  return `${rubrics.length > 1 ? `${rubric} · ` : ""}${[item, value].filter(Boolean).map(label).join(": ")}`;
}

/** @param {Route} route @param {number} matches @returns {HTMLElement} */
function filtersView(route, matches) {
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
  const search = { name: "find", type: "search", value: route.find, placeholder: "Name, id or tag" };
  return el(
    "div.filters",
    { role: "search" },
    el("label", {}, "Patient", el("input", { ...search, onchange: (event) => set("find")(event.target.value) })),
    pickers,
    findings.length > 0 &&
      filter(
        "finding",
        "Verdict",
        findings.map((finding) => [findingKey(finding), findingText(finding)]),
      ),
    el("p", { role: "status" }, `${count(matches)} of ${counted(sessions.length, "conversation")}`),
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
        go({ beside: name, session: entry.id }),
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
    el("div.tools", {}, tools),
    conversationsView([entry, ...(beside ? [beside] : [])].map((shown) => loadSession(shown, route.rubric))),
  ];
}

/** @param {Route} asked @returns {HTMLElement} */
function readerView(asked) {
  const matches = matching(asked);
  const route = asked.session || !matches.length ? asked : routeTo(asked, matches[0]);
  const entry = sessionsById.get(route.session ?? "");
  const nothing = route.session
    ? `This report has no conversation called ${route.session}.`
    : "No conversation matches these filters.";
  const main = el("main", { tabindex: -1 }, entry ? sessionPane(route, entry, matches) : el("p.empty", {}, nothing));
  main.querySelector(`.conversation:first-child [data-message="${Number(route.message)}"]`)?.classList.add("linked");
  return el(
    "div.reader",
    {},
    el("aside.finder", {}, filtersView(route, matches.length), listView(route, matches, entry)),
    main,
  );
}
