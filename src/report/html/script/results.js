// The results view: one board at a time.

/** @param {Board} board */
const boardTitle = (board) => (board.pack ? `${board.title}: ${label(board.pack)}` : board.title);

/** @param {Board} board @returns {string} */
function aboutBoard({ rubric, pack }) {
  const ofPack = summary.explanations.packs[pack ?? ""];
  return [summary.explanations.rubrics[rubric]?.about, ofPack && `In this pack: ${ofPack}`].filter(Boolean).join(" ");
}

/** @returns {string} The study's size, in a line. */
function studyFacts() {
  const { study } = summary;
  const facts = [
    counted(study.counsellors.length || distinct(sessions.map((entry) => entry.counsellor)).length, "counsellor"),
    counted(study.patients, `${study.source} ${SUBJECT}`),
    study.max_turns !== null &&
      `${counted(study.sessions, "session")} of up to ${counted(study.max_turns, "reply", "replies")}`,
    study.repeats > 1 && counted(study.repeats, "repeat"),
    counted(sessions.length, "conversation"),
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @param {Route} route @returns {HTMLElement} */
function resultsView(route) {
  const { boards } = summary;
  const board = boards.find((b) => b.rubric === route.board && (b.pack ?? "") === (route.pack ?? "")) ?? boards.at(0);
  /** @type {((board: Board) => Content)[]} */
  const scored = [
    leaderboardSection,
    peopleSection,
    patientSideSection,
    issuesSection,
    trendsSection,
    metricsSection,
    codesSection,
    slicesSection,
    worstSection,
    jurySection,
  ];
  /** @param {string} index */
  const choose = (index) =>
    go({ board: boards[Number(index)].rubric, pack: boards[Number(index)].pack ?? "", section: "" });
  const switcher =
    board &&
    boards.length > 1 &&
    picker(
      "Board",
      "board",
      boards.map((b, i) => [`${i}`, boardTitle(b)]),
      `${boards.indexOf(board)}`,
      choose,
    );
  const main = el(
    "main",
    { tabindex: -1 },
    el("div.title", {}, el("h1", {}, board ? boardTitle(board) : "No scores yet"), switcher),
    el("p.facts", {}, studyFacts()),
    summary.note && el("p.study-note", { dir: "auto" }, summary.note),
    board && el("p.about", {}, aboutBoard(board)),
    answerSection(board),
    board && summary.judges.length > 0 ? scored.map((draw) => draw(board)) : patientSideSection(board),
    probesSection(),
    board && coverageSection(board),
    healthSection(),
    costSection(),
    board && filesSection(board),
    methodSection(board),
  );
  const links = [...main.querySelectorAll("section")].map((part) =>
    el("a", { href: href({ ...route, section: part.id }), "data-section": part.id }, part.querySelector("h2")?.textContent),
  );
  return el("div.results", {}, el("nav.contents", { "aria-label": "Contents" }, links), main);
}
