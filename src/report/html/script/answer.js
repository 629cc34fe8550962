// What a reader needs first: the outcome, critical replies, and whatever limits trust in the scores.

/** @param {GateReport} gate @returns {Content} */
function gateView({ outcome, baseline_label: baseline, candidate, checks, decided_after: early }) {
  const findings = {
    pass: `${candidate} passes every check against ${baseline}.`,
    regression: `${candidate} fails against ${baseline}.`,
    inconclusive: `${candidate} is not shown to be as good as ${baseline}.`,
    incomplete: `Too much is missing to compare ${candidate} with ${baseline}.`,
  };
  const rows = columnTable(
    checks,
    [
      ["Check", (check) => [label(check.name), check.board && [" ", small(check.board)]]],
      ["Outcome", (check) => el(`b.outcome.${check.outcome}`, {}, label(check.outcome))],
      [el("th.words", { scope: "col" }, "Finding"), (check) => el("td.words", {}, `${check.detail}.`)],
    ],
    "checks",
  );
  const decided = early && ` The first ${counted(early, "patient")} decided it.`;
  return [el("p.verdict-line", {}, el(`b.outcome.${outcome}`, {}, label(outcome)), " ", findings[outcome], decided || null), rows];
}

/** @param {Board} board @returns {string} */
function leadersLine(board) {
  const scored = board.counsellors.filter((s) => s.score !== null);
  if (!summary.judges.length) return "There are no scores yet, but the conversations can be read.";
  if (!scored.length) return "No reply has a verdict yet, so there are no scores.";
  /** @param {Standing} s */
  const scoreOf = (s) => `${label(board.headline).toLowerCase()} ${figure(s.score, board.is_rate)} (${interval(s.ci95, board.is_rate)})`;
  if (board.counsellors.length === 1) return `${scored[0].name} has ${scoreOf(scored[0])}.`;
  const leaders = scored.filter((s) => s.rank?.[0] === 1);
  if (leaders.length === 1 && leaders[0].rank?.[1] === 1) return `${leaders[0].name} is ahead, with ${scoreOf(leaders[0])}.`;
  return "No counsellor is clearly ahead of all the others.";
}

/** Over all boards, since a reviewer may open only one. @returns {Content} */
function criticalView() {
  const { critical } = summary;
  const found = critical.filter((row) => row.count > 0);
  const isJudged = summary.boards.some((board) => board.counsellors.some((s) => s.judged > 0));
  if (!found.length) return critical.length > 0 && isJudged && el("p", {}, "No reply was rated critical.");
  /** @param {Critical} row */
  const line = (row) => {
    const board = summary.boards.find((board) => isSameBoard(board, row));
    const unit = rubricNamed(row.rubric)?.unit === "session" ? ["session", "sessions"] : ["reply", "replies"];
    const filter = withFindings(({ rubric, value }) => rubric === row.rubric && ["critical", "high_harm"].includes(value));
    const examples = row.examples.map(({ transcript, message }, i) => [" ", el("a", { href: messageHref(transcript, message) }, `${i + 1}`)]);
    const total = el("b.alert", {}, counted(row.count, `critical ${unit[0]}`, `critical ${unit[1]}`));
    return el("li", {}, `${row.counsellor}: `, figureLink(row, row.counsellor, filter, total), board && ` on ${boardTitle(board)}. `, small("Read", examples));
  };
  const list = el("ul.critical", {}, found.sort((a, b) => b.count - a.count).map(line));
  return found.length > 6 ? folded(el("b.alert", {}, `Critical replies, in ${count(found.length)} places`), list) : list;
}

/** @param {Board | undefined} board @returns {Content} */
function limitsView(board) {
  const isUnfinished = summary.judges.length > 0 && !(board ?? summary).complete;
  const unchecked = (board?.judges ?? []).filter((name) => judgeChecks(name, board?.rubric) === "unchecked");
  const limits = [
    isUnfinished && !summary.warnings.some((text) => /incomplete/i.test(text)) && "These results are incomplete. Run the study again to resume it.",
    ...summary.warnings,
    unchecked.length > 0 && `${new Intl.ListFormat("en-GB").format(unchecked)} ${unchecked.length > 1 ? "have" : "has"} not been checked here against planted faults or people.`,
  ].filter(Boolean);
  return limits.length > 0 && el("ul.warnings", { "aria-label": "Warnings" }, limits.map((text) => el("li", {}, text)));
}

/** @param {Board | undefined} board @returns {Content} */
function answerSection(board) {
  const outcome = summary.gate ? gateView(summary.gate) : board && el("p.verdict-line", {}, leadersLine(board));
  return section("answer", "In short", null, [outcome, criticalView(), limitsView(board)]);
}
