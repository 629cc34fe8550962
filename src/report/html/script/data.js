// The run's data, and the address that says what is shown. A session is parsed only when it is read.

/** @type {PageData} */
const { summary, rubrics, sessions, findings } = JSON.parse(byId("report").textContent ?? "");
/** What intervals resample. */
const SUBJECT = { simulated: "patient", scripted: "case", imported: "participant" }[summary.study.source];
const sessionsById = new Map(sessions.map((entry) => [entry.id, entry]));

/** @param {Entry} entry @param {string} [rubric] Whose verdicts to keep, if not all. @returns {Session} */
function loadSession(entry, rubric) {
  /** @type {Session} */
  const { transcript, verdicts } = JSON.parse(byId(`session-${entry.slot}`).textContent ?? "");
  return { transcript, verdicts: verdicts.filter((verdict) => !rubric || verdict.rubric === rubric) };
}

/** @param {string} name @returns {Rubric | undefined} */
const rubricNamed = (name) => rubrics.find((rubric) => rubric.name === name);

/** @param {string} name @param {string | undefined} rubric @returns {string} What is known of a judge. */
function judgeChecks(name, rubric) {
  const judge = summary.judges.find((row) => row.name === name);
  const withPeople = (judge?.agreement ?? []).filter((row) => row.rubric === rubric).map((row) => row.text);
  const checks = judge?.calibration ? [...withPeople, judge.calibration] : withPeople;
  return checks.join(". Also ") || "unchecked";
}

/** @param {Item | undefined} item @returns {AnyVariant<Exclude<Scale, string>>} Empty for yes or no. */
const scaleOf = (item) => (typeof item?.scale === "object" ? item.scale : {});

/** @returns {Route} */
const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Route} route @returns {string} */
function href(route) {
  return `#${new URLSearchParams(Object.entries(route).flatMap(([key, value]) => (value ? [[key, value]] : [])))}`;
}

/** Changes part of the address. @param {Route} change */
function go(change) {
  location.hash = href({ ...currentRoute(), ...change });
}

/** @param {string} session @param {number | null} index A message's index. Addresses count from 1. */
const messageHref = (session, index) => href({ view: "read", session, message: index === null ? "" : `${index + 1}` });

/** @param {Finding} finding @returns {string} Its name in an address. */
const findingKey = ({ rubric, item, value }) => [rubric, item, value].join(":");
