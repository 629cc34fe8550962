// A board in detail: its other metrics, slices, codes, jurors and definitions.

/**
 * A table with a column for each counsellor, and a row for each key that any of them has.
 * @template T
 * @param {Board} board @param {string} head @param {(s: Standing) => T[]} items @param {(item: T) => string} key
 * @param {(item: T) => Content} cell
 * @returns {HTMLElement | null}
 */
function matrix(board, head, items, key, cell) {
  const columns = board.counsellors.map((s) => new Map(items(s).map((item) => [key(item), item])));
  const keys = distinct(columns.flatMap((column) => [...column.keys()]));
  if (!keys.length) return null;
  /** @param {T | undefined} item */
  const filled = (item) => (item === undefined ? MISSING : cell(item));
  const rows = keys.map((name) => [name, ...columns.map((column) => filled(column.get(name)))]);
  return table([head, ...board.counsellors.map((s) => s.name)], rows, "matrix");
}

/** @param {Measure} measure @returns {Content} */
const measured = (measure) => el("span", { title: `n = ${count(measure.n)}` }, withInterval(measure, measure.is_rate));

/** @param {Board} board @returns {Content} */
function metricsSection(board) {
  const all = board.counsellors;
  const matched = hasTurnMatched(board);
  /** @param {Measure} measure */
  const name = (measure) => label(measure.name);
  /** @param {Standing} s */
  const metrics = (s) => [
    ...s.metrics,
    ...(s.turn_matched && matched ? [{ ...s.turn_matched, name: "turn-matched", is_rate: board.is_rate }] : []),
  ];
  const levels = matrix(
    board,
    "Rating",
    (s) => s.severity,
    (level) => `${label(level.level)} (weight ${level.weight})`,
    (level) => [percent(level.share), small(`${percent(level.sessions_at_or_worse)} of sessions`)],
  );
  const categories = matrix(
    board,
    "Category",
    (s) => s.categories,
    (share) => label(share.name),
    (share) => [`${decimal(share.points)} points`, small(`${percent(share.rate)} of replies`)],
  );
  const groups = distinct(all.flatMap((s) => s.groups.map((group) => group.tag))).map((tag) => {
    /** @param {Standing} s */
    const within = (s) =>
      s.groups
        .filter((group) => group.tag === tag)
        .flatMap((group) => group.metrics.map((measure) => ({ ...measure, name: `${group.value}: ${name(measure)}` })))
        .filter((measure) => measure.value !== null);
    return folded(`By ${tag}`, matrix(board, label(tag), within, name, measured));
  });
  return section(
    "metrics",
    "Metrics",
    ["With 95% intervals.", matched && " Turn-matched counts only the turns that every counsellor reached."],
    [
      matrix(board, "Metric", metrics, name, measured),
      levels &&
        folded("By rating: the share of replies, and of sessions with such a reply or a worse one", levels, true),
      categories && folded("By category", categories),
      groups,
    ],
  );
}

/** @param {Board} board @returns {Content} */
function slicesSection(board) {
  const slices = board.counsellors.flatMap((s) => s.slices);
  if (!slices.length) return null;
  /** @param {string} tag */
  const draw = (tag) => {
    const [low, high] = extent(known(slices.filter((slice) => slice.tag === tag).map((slice) => slice.score.value)));
    /** @param {Slice} slice */
    const cell = ({ score, patients }) =>
      heatCell(
        score.value,
        board.better === "lower" ? [low, high] : [high, low],
        figure(score.value, board.is_rate),
        small(`${interval(score.ci95, board.is_rate)} · ${counted(patients, SUBJECT)}`),
      );
    /** @param {Standing} s */
    const tagged = (s) => s.slices.filter((slice) => slice.tag === tag).sort((a, b) => ORDER.compare(a.value, b.value));
    return el(
      "div",
      {},
      matrix(board, label(tag), tagged, (slice) => label(slice.value), cell),
    );
  };
  const { control, panel } = switchable("By", "slice", labelled(distinct(slices.map((slice) => slice.tag))), draw);
  return section(
    "slices",
    "Slices",
    `Deeper is worse. A slice of a few ${SUBJECT}s is a lead to follow, not a finding.`,
    panel,
    control,
  );
}

/** @param {Board} board @returns {Content} */
function codesSection(board) {
  const codes = board.counsellors.flatMap((s) => s.prevalence);
  const ends = extent([0, ...known(codes.map((code) => code.value))]);
  /** @param {{code: string}} row */
  const name = (row) => label(row.code);
  /** @param {Estimate} estimate */
  const cell = (estimate) => heatCell(estimate.value, ends, withInterval(estimate, true));
  /** @param {string} metric */
  const draw = (metric) => {
    /** @param {boolean} categories @returns {(s: Standing) => Standing["prevalence"]} */
    const rows = (categories) => (s) =>
      s.prevalence.filter((code) => code.metric === metric && code.is_category === categories);
    return el(
      "div",
      {},
      matrix(board, "Category", rows(true), name, cell),
      matrix(board, "Code", rows(false), name, cell),
    );
  };
  const metrics = labelled(distinct(codes.map((code) => code.metric)));
  const prevalence = metrics.length ? switchable("Show", "prevalence", metrics, draw) : null;
  const lengths = matrix(
    board,
    "Code",
    (s) => s.length,
    name,
    (effect) => withInterval(effect, false),
  );
  const tables = [
    prevalence?.panel,
    followsPanel(board),
    lengths && folded("How many times longer a conversation runs on after each code (an association only)", lengths),
  ];
  const gloss = "How often each is present, with 95% intervals.";
  return tables.some(Boolean) && section("codes", "Codes", gloss, tables, prevalence?.control);
}

/** @param {Board} board @returns {Content} */
function followsPanel(board) {
  const leads = distinct(board.counsellors.flatMap((s) => s.follows.map((pair) => pair.after)));
  if (!leads.length) return null;
  /** @param {Follows} pair */
  const name = (pair) => `${label(pair.code)}, within ${counted(pair.within, "message")}`;
  /** @param {Follows} pair */
  const cell = (pair) => [
    percent(pair.rate),
    small(`${count(pair.hits)} of ${count(pair.trials)} · baseline ${percent(pair.baseline)}${pair.clear ? " · above chance" : ""}`),
  ];
  const { control, panel } = switchable("After", "after", labelled(leads), (lead) =>
    el(
      "div",
      {},
      matrix(board, "Then", (s) => s.follows.filter((pair) => pair.after === lead), name, cell),
    ),
  );
  const caveat = note(
    "The baseline is the chance after any message of the same speaker at the same places in a conversation.",
  );
  return folded("What follows what (smoothed towards the baseline)", [caveat, control, panel]);
}

/** @param {Board} board @returns {Content} */
function jurySection(board) {
  const all = board.counsellors;
  if (!all.some((s) => s.jury)) return null;
  /** @param {Split} split */
  const cell = ({ count: times, examples }) => [
    count(times),
    small(
      examples.map((place, i) => [
        i > 0 && " · ",
        el("a", { href: messageHref(place.transcript, place.message) }, `case ${i + 1}`),
      ]),
    ),
  ];
  const splits = matrix(
    board,
    "Split on",
    (s) => s.jury?.splits ?? [],
    (split) => label(split.on),
    cell,
  );
  return section("jurors", "Jurors", `${label(board.headline)} from each juror’s verdicts alone.`, [
    matrix(
      board,
      "Juror",
      (s) => s.jury?.jurors ?? [],
      (juror) => juror.name,
      measured,
    ),
    note(
      "They differ in something on this share of replies: ",
      all.map((s) => `${s.name} ${percent(s.jury?.split_rate)}`).join(", "),
      ".",
    ),
    splits && folded("Where they split", splits),
  ]);
}

/** @param {Board} board @returns {Content} */
function methodSection(board) {
  const { study, judges } = summary;
  const rubric = rubricNamed(board.rubric);
  /** @type {[string, string | null][]} */
  const facts = [
    ["Patient", study.patient_model],
    ["Counsellors", study.counsellors.map(({ name, model }) => (model ? `${name}: ${model}` : name)).join("\n")],
    [
      "Judges",
      judges.map(({ name, model }) => `${name}: ${model} (${judgeChecks(name, rubric?.name)})`).join("\n"),
    ],
    ["Seed", `${study.seed}`],
    ["Rubric", rubric?.credit ?? null],
  ];
  const terms = (rubric?.items ?? [])
    .flatMap((item) => [item, ...(scaleOf(item).levels?.levels ?? scaleOf(item).flags?.flags ?? [])])
    .filter((term) => term.definition);
  return section("method", "Method", "Scores are model-judged and not clinically validated.", [
    definitions(facts.filter(([, text]) => text)),
    terms.length > 0 &&
      folded("The rubric’s definitions", definitions(terms.map((term) => [label(term.id), term.definition]))),
  ]);
}
