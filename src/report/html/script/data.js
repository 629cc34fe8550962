// The run's data. A session is parsed only when it is read.

/** @type {PageData} */
const { summary, rubrics, sessions, findings, files } = JSON.parse(byId("report").textContent ?? "");
/** What intervals resample. */
const SUBJECT = { simulated: "patient", scripted: "case", imported: "participant" }[summary.study.source];
const sessionsById = new Map(sessions.map((entry) => [entry.id, entry]));

/** @param {Entry} entry @param {string} [rubric] Whose verdicts to keep, if not all. @returns {Session} */
function loadSession(entry, rubric) {
  /** @type {Session} */
  const { transcript, verdicts, jury } = JSON.parse(byId(`session-${entry.slot}`).textContent ?? "");
  /** @param {Verdict} verdict */
  const isShown = (verdict) => !rubric || verdict.rubric === rubric;
  return { transcript, verdicts: verdicts.filter(isShown), jury: jury.filter(isShown) };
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

/** @param {Board} board @param {string} metric @returns {string | undefined} What the figure means. */
const explain = (board, metric) => summary.explanations.rubrics[board.rubric]?.metrics[metric];

/** @param {string} rubric @param {string | null} condition @returns {string | undefined} */
const explainCondition = (rubric, condition) => summary.explanations.rubrics[rubric]?.conditions[condition ?? ""];

const TERMS = summary.explanations.terms;

/** @param {{rubric: string, pack: string | null}} one @param {{rubric: string, pack: string | null}} other */
const isSameBoard = (one, other) => one.rubric === other.rubric && one.pack === other.pack;

/** @param {Board} board @param {string} id An item's or a flag's. @returns {string | undefined} */
function definitionOf(board, id) {
  const items = rubricNamed(board.rubric)?.items ?? [];
  return items.flatMap((item) => [item, ...(scaleOf(item).flags?.flags ?? [])]).find((term) => term.id === id)?.definition;
}
