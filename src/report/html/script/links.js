// The way from a figure to the conversations behind it.

/** What the pack filter calls standard sessions. No pack can have this name. */
const NO_PACK = "(none)";

/** @param {Finding} finding @returns {string} Its name in an address. */
const findingKey = ({ rubric, item, value }) => [rubric, item, value].join(":");

const FINDING_PLACES = new Map(findings.map((finding, index) => [findingKey(finding), index]));

/** @param {Route} route @returns {Set<number>} Their places in `findings`. */
function chosenFindings(route) {
  const keys = route.finding?.split(",") ?? [];
  return new Set(keys.map((key) => FINDING_PLACES.get(key) ?? -1));
}

/** The places of the findings that each counsellor has in each pack. @type {Map<string, Set<number>>} */
const FOUND = new Map();
for (const entry of sessions) {
  const key = JSON.stringify([entry.counsellor, entry.pack]);
  const places = FOUND.get(key) ?? new Set();
  for (const [place] of entry.findings) places.add(place);
  FOUND.set(key, places);
}

/**
 * Within the reader, it keeps the filters and the columns.
 * @param {string} session @param {number | null} index A message's index. Addresses count from 1.
 */
function messageHref(session, index) {
  const route = currentRoute();
  const message = index === null ? "" : `${index + 1}`;
  if (route.view !== "read") return href({ view: "read", session, message });
  const isBeside = Boolean(route.beside && route.session) && session !== route.session;
  return href({ ...route, ...(isBeside ? { column: "2" } : { session, column: "" }), message });
}

/**
 * A figure as a link to one counsellor's conversations on a board. A figure that counts none, such as 0%, opens them all.
 * @param {{rubric?: string, pack: string | null}} board @param {string} counsellor @param {Route} filters @param {...Content} content
 */
function figureLink({ rubric, pack }, counsellor, filters, ...content) {
  const route = { view: "read", counsellor, pack: pack ?? NO_PACK, rubric: rubrics.length > 1 ? rubric : "", ...filters };
  const found = FOUND.get(JSON.stringify([counsellor, pack]));
  const countsAny = [...chosenFindings(filters)].some((place) => found?.has(place));
  return el("a.figure", { href: href(countsAny ? route : { ...route, finding: "" }) }, content);
}

/** @param {(finding: Finding) => boolean} test @returns {Route} No filter, if no conversation has such a finding. */
const withFindings = (test) => ({ finding: findings.filter(test).map(findingKey).join(",") });

/** @param {string} rubric @param {string} item @param {string} value */
const withFinding = (rubric, item, value) =>
  withFindings((finding) => findingKey(finding) === findingKey({ rubric, item, value }));

/** For a rate, the conversations that it counts, or the pairs that it finds wrong. @param {Board} board @param {string} metric */
const withMetric = (board, metric) => withFinding(board.rubric, "(metric)", metric);

/** The conversations that have a code, a flag, or any in a category. @param {Board} board @param {string} name */
function withCode(board, name) {
  const items = rubricNamed(board.rubric)?.items ?? [];
  const terms = items.flatMap((item) => [item, ...(scaleOf(item).flags?.flags ?? [])].map((term) => ({ item, ...term })));
  const wanted = terms.filter(({ id, category, item }) => {
    const speaker = item.speaker === "user" ? "patient" : "counsellor";
    return [id, category, `${category} (${speaker})`].includes(name);
  });
  /** @param {Item} item @param {string} value */
  const isPresent = (item, value) => {
    const { levels, flags } = scaleOf(item);
    const ids = levels?.levels.map(({ id }) => id) ?? [];
    return Boolean(flags) || ["yes", "present", ...ids.slice(ids.indexOf(levels?.cutoff ?? ""))].includes(value);
  };
  return withFindings(
    ({ rubric, item: id, value }) =>
      rubric === board.rubric &&
      wanted.some((term) => term.item.id === id && (term.id === id ? isPresent(term.item, value) : term.id === value)),
  );
}

/** @param {string} tag @param {string} value @returns {Route} */
const withTag = (tag, value) => (tag === "condition" ? { condition: value } : { tag: `${tag}:${value}` });
