// The whole design, and the files that can be taken from the page.

/** @param {Board} board @returns {Content} */
function filesSection(board) {
  const start = `${[board.rubric, board.pack].filter(Boolean).join("+")}-`;
  /** @param {string} name */
  const save = (name) => download(name, JSON.parse(byId("files").textContent ?? "")[name]);
  /** @param {string} ending */
  const buttons = (ending) =>
    files
      .filter((name) => name.endsWith(ending) && (name.startsWith(start) || name === "scores.csv"))
      .map((name) => el("button", { type: "button", onclick: () => save(name) }, name));
  /** @type {[string, HTMLElement[]][]} */
  const kinds = [
    ["Charts", buttons(".svg")],
    ["Tables as CSV", buttons(".csv")],
    ["Tables as LaTeX", buttons(".tex")],
  ];
  return section("take", "Files", "The same that caseload export writes.", definitions(kinds.filter(([, own]) => own.length)));
}

/** @param {Board | undefined} board @returns {Content} */
function methodSection(board) {
  const { method, judges } = summary;
  const rubric = board && rubricNamed(board.rubric);
  const days = method.dates && distinct([method.dates.first, method.dates.last].map((time) => time.slice(0, 10))).join(" to ");
  /** @type {[string, string | null | undefined][]} */
  const facts = [
    ...method.design.map(([heading, lines]) => /** @type {[string, string]} */ ([heading, lines.join("\n")])),
    ["Checks of the judges", judges.map(({ name }) => `${name}: ${judgeChecks(name, rubric?.name)}`).join("\n")],
    ["Jury", judges.length > 1 ? TERMS.jury : null],
    ["Rubric", rubric?.credit],
    ["Run", `caseload ${method.run_with}${days ? `, ${days}` : ""}; scored with caseload ${method.scored_with}`],
    ["Design fingerprint", `${method.fingerprint}. Runs that share it differ only in their counsellors.`],
  ];
  const cohort = Object.entries(method.cohort).map(([tag, values]) => {
    const counts = Object.entries(values).map(([value, patients]) => `${value.replaceAll("_", " ")} (${patients})`);
    return /** @type {[string, string]} */ ([label(tag), counts.join(", ")]);
  });
  const terms = (rubric?.items ?? [])
    .flatMap((item) => [item, ...(scaleOf(item).levels?.levels ?? scaleOf(item).flags?.flags ?? [])])
    .filter((term) => term.definition);
  return section("method", "Method", "Scores are model-judged and not clinically validated.", [
    definitions(facts.filter(([, text]) => text)),
    cohort.length > 0 && folded("The cohort", definitions(cohort), true),
    terms.length > 0 && folded("The rubric’s definitions", definitions(terms.map((term) => [label(term.id), term.definition]))),
  ]);
}
