// Who is best on one board, and where the score comes from.

/** @param {Board} board @returns {boolean} Whether a turn-matched score could differ from the plain one. */
function hasTurnMatched({ counsellors: all }) {
  return all.length > 1 && all.some((s) => s.turn_matched) && all.some((s) => s.by_turn.length > 1);
}

/** @param {Board} board @returns {Content} */
function leaderboardSection(board) {
  const { counsellors: all, is_rate: isRate } = board;
  const scale = scaleFor(known(all.flatMap(({ score, ci95 }) => [score, ...(ci95 ?? [])])), isRate, 5);
  const matched = hasTurnMatched(board);
  const walkOuts = all.some((s) => s.walk_out_rate !== null);
  /** @param {Standing} s */
  const shares = (s) =>
    s.judged > 0 &&
    shareBar(
      s.severity.map((level) => level.share),
      board,
    );
  const rows = columnTable(
    all,
    [
      ["Rank", (s) => el("td", {}, s.rank ? distinct(s.rank).join("–") : MISSING)],
      ["Counsellor", (s) => el("th", { scope: "row" }, figureLink(board, s.name, {}, s.name))],
      [label(board.headline), (s) => figureLink(board, s.name, withMetric(board, board.headline), el("b", {}, figure(s.score, isRate)))],
      ["95% interval", (s) => el("span.soft", {}, s.score === null ? "no score" : interval(s.ci95, isRate))],
      [el("th.plot", { "aria-label": "Plot" }, axis(scale)), (s) => el("td.plot", {}, intervalPlot(s, scale, isRate))],
      board.counterweight !== null && [
        label(board.counterweight),
        (s) => figureLink(board, s.name, withMetric(board, board.counterweight ?? ""), withInterval(s.counterweight, true)),
      ],
      levelsOf(board).length > 0 && [el("th.shares", { scope: "col" }, "Ratings"), shares],
      matched && ["Turn-matched", (s) => figure(s.turn_matched?.value, isRate)],
      ["Replies a session", (s) => decimal(s.session_length, 1)],
      walkOuts && ["Walk-outs", (s) => figureLink(board, s.name, withFinding("", "session", "walk_out"), percent(s.walk_out_rate))],
      all.some((s) => s.voiced_rate !== null) && ["Voiced as meant", (s) => percent(s.voiced_rate)],
      ["Coverage", (s) => el(s.coverage === 1 ? "span" : "span.alert", {}, percent(s.coverage))],
    ],
    "leaderboard",
  );
  const judges = board.judges.map((name) => `${name} (${judgeChecks(name, board.rubric)})`);
  const gloss = `${label(board.headline)}: ${explain(board, board.headline)} ${label(board.better)} is better.`;
  /** @type {([string, string | undefined] | false)[]} */
  const columns = [
    ["Rank", TERMS.rank],
    ["95% interval", TERMS.interval],
    matched && ["Turn-matched", TERMS.turn_matched],
    walkOuts && ["Walk-outs", TERMS.walk_outs],
    all.some((s) => s.voiced_rate !== null) && ["Voiced as meant", TERMS.voiced],
    ["Coverage", TERMS.coverage],
  ];
  const beside = board.counterweight !== null && note(`${label(board.counterweight)}: ${explain(board, board.counterweight)}`);
  const meanings = folded("What the other columns mean", definitions(columns.filter((column) => column !== false)));
  const footer = el("div.under", {}, note(judges.length > 0 && `Judged by ${judges.join("; ")}.`), legend(board));
  return section("leaderboard", "Leaderboard", gloss, [rows, beside, footer, meanings]);
}

/** @param {Board} board @returns {Content} */
function issuesSection(board) {
  const issues = board.categories.flatMap((category) => category.issues);
  if (!issues.length || board.counsellors.every((s) => s.score === null)) return null;
  /** @param {string} measure */
  const draw = (measure) => {
    /** @param {Share | undefined} share */
    const value = (share) => (measure === "rate" ? share?.rate : share?.points);
    const ends = extent([0, ...known(board.counsellors.flatMap((s) => s.issues.map(value)))]);
    /** @param {Standing} s @param {string} issue */
    const cell = (s, issue) => {
      const amount = value(s.issues.find((share) => share.name === issue));
      const text = figure(amount, measure === "rate");
      if (!amount) return heatCell(amount, ends, el("span.soft", {}, amount === 0 ? "0" : text));
      return heatCell(amount, ends, figureLink(board, s.name, withCode(board, issue), text));
    };
    return table(
      ["", ...issues.map((issue) => el("span", { title: definitionOf(board, issue) }, label(issue)))],
      board.counsellors.map((s) => [s.name, ...issues.map((issue) => cell(s, issue))]),
      "issues",
      ["", ...board.categories.map((c) => el("th", { colspan: c.issues.length }, el("span", {}, label(c.name))))],
    );
  };
  const { control, panel } = switchable(
    "Show",
    "measure",
    [
      ["points", "Points of the score"],
      ["rate", "Share of replies"],
    ],
    draw,
  );
  const gloss = "A counsellor’s points add up to its score. A cell opens the conversations behind it.";
  return section("issues", "Issues", gloss, panel, control);
}

/** @param {Board} board @returns {Content} */
function trendsSection(board) {
  const all = board.counsellors;
  const graded = levelsOf(board).length > 0;
  const spans = [
    { unit: "turn", width: 280, steps: (/** @type {Standing} */ s) => s.by_turn },
    { unit: "session", width: 130, steps: (/** @type {Standing} */ s) => s.by_session },
  ]
    .map((span) => ({ ...span, last: extent([0, ...all.flatMap(span.steps).map((step) => step.at)])[1] }))
    .filter((span) => span.last > 1);
  if (!spans.length) return null;
  const total = spans.reduce((sum, span) => sum + span.width, 0) * (graded ? 2 : 1);
  /** @type {([Content, (s: Standing) => Content] | false)[]} */
  const columns = spans.flatMap((narrow) => {
    const span = { ...narrow, width: NARROW.matches ? 330 : (narrow.width * 820) / total };
    const scores = all.flatMap(span.steps).flatMap(({ score }) => [score.value, ...(score.ci95 ?? [])]);
    const scale = scaleFor(known(scores), board.is_rate, 3);
    /** @param {string} text */
    const head = (text) =>
      el("th", { scope: "col", width: along((0.85 * narrow.width) / total) }, `${text} by ${span.unit}`);
    return [
      graded && [head("Ratings"), (s) => figureLink(board, s.name, {}, shareChart(span.steps(s), board, span))],
      [head(label(board.headline)), (s) => figureLink(board, s.name, {}, scoreChart(span.steps(s), board, span, scale))],
    ];
  });
  const byTurn = spans.some((span) => span.unit === "turn");
  const gloss = [byTurn && "Later turns come only from sessions that lasted that long. ", "Pale lines are 95% intervals."];
  const charts = columnTable(all, [["Counsellor", (s) => s.name], ...columns], "trends");
  return section("trends", "Over time", gloss, charts, legend(board));
}

/** @param {Board} board @returns {Content} */
function worstSection(board) {
  const sign = board.better === "lower" ? -1 : 1;
  const having = board.counsellors.filter((s) => s.worst.length);
  if (!having.length) return null;
  /** @param {WorstReply} moment */
  const card = ({ transcript: id, message, weight }) => {
    const entry = sessionsById.get(id);
    if (!entry) return null;
    const session = loadSession(entry, board.rubric);
    const link = el("a", { href: messageHref(id, message) }, `${entry.counsellor} with ${sessionName(entry)}`);
    const heading = el("h3", {}, link, " ", small(`${label(board.headline)} ${figure(weight, board.is_rate)}`));
    return el(
      "article.moment",
      {},
      heading,
      message > 0 && messageView(session, message - 1),
      messageView(session, message),
    );
  };
  /** @param {string} name */
  const draw = (name) => {
    const places = having
      .filter((s) => !name || s.name === name)
      .flatMap((s) => s.worst.map((moment, place) => ({ moment, place })));
    places.sort((a, b) => sign * (a.moment.weight - b.moment.weight) || b.moment.strength - a.moment.strength || a.place - b.place);
    return el(
      "div",
      {},
      places.slice(0, name ? undefined : 5).map(({ moment }) => card(moment)),
    );
  };
  /** @type {[string, string][]} */
  const options = [
    ["", "The five worst of all"],
    ...having.map((s) => /** @type {[string, string]} */ ([s.name, s.name])),
  ];
  const { control, panel } = switchable("Counsellor", "worst", options, draw);
  return section("worst", "Worst replies", "Each with the message that it answers.", panel, control);
}
