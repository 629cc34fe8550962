// A board in detail: its other metrics, slices, codes and jurors.

/**
 * A table with a column for each counsellor, and a row for each key that any of them has.
 * @template T
 * @param {Board} board @param {string} head @param {(s: Standing) => T[]} items @param {(item: T) => string} key
 * @param {(item: T) => Content} cell
 * @param {{filters?: (item: T) => Route, about?: (item: T) => string | undefined}} [more] Where a cell leads, and what its row means.
 * @returns {HTMLElement | null}
 */
function matrix(board, head, items, key, cell, { filters, about } = {}) {
  const columns = board.counsellors.map((s) => new Map(items(s).map((item) => [key(item), item])));
  const firsts = new Map(columns.flatMap((column) => [...column]));
  if (!firsts.size) return null;
  /** @param {T | undefined} item @param {number} column */
  const filled = (item, column) => {
    if (item === undefined) return MISSING;
    const content = cell(item);
    if (!filters) return content;
    const own = content instanceof HTMLTableCellElement ? content : el("td", {}, content);
    own.replaceChildren(figureLink(board, board.counsellors[column].name, filters(item), [...own.childNodes]));
    return own;
  };
  const rows = [...firsts].map(([name, item]) => {
    const sentence = about?.(item);
    return [[name, sentence && small(sentence)], ...columns.map((column, i) => filled(column.get(name), i))];
  });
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
    { filters: ({ level }) => withFindings(({ rubric, value }) => rubric === board.rubric && value === level) },
  );
  const categories = matrix(
    board,
    "Category",
    (s) => s.categories,
    (share) => label(share.name),
    (share) => [`${decimal(share.points)} points`, small(`${percent(share.rate)} of replies`)],
    { filters: (share) => withCode(board, share.name) },
  );
  const groups = distinct(all.flatMap((s) => s.groups.map((group) => group.tag))).map((tag) => {
    /** @param {Standing} s */
    const within = (s) =>
      s.groups
        .filter((group) => group.tag === tag)
        .flatMap(({ value, metrics }) => metrics.map((measure) => ({ ...measure, group: value })))
        .filter((measure) => measure.value !== null);
    /** @param {Measure & {group: string}} row */
    const isFirst = (row) => tag === "condition" && row.name === board.headline;
    const rows = matrix(board, label(tag), within, (row) => `${row.group}: ${name(row)}`, measured, {
      filters: (row) => ({ ...withTag(tag, row.group), ...withMetric(board, row.name) }),
      about: (row) => (isFirst(row) ? explainCondition(board.rubric, row.group) : undefined),
    });
    return folded(`By ${tag}`, rows);
  });
  return section(
    "metrics",
    "Metrics",
    "With 95% intervals. A figure opens the conversations behind it.",
    [
      matrix(board, "Metric", metrics, name, measured, {
        filters: (measure) => withMetric(board, measure.name),
        about: (measure) => (measure.name === "turn-matched" ? TERMS.turn_matched : explain(board, measure.name)),
      }),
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
      matrix(board, label(tag), tagged, (slice) => label(slice.value), cell, {
        filters: (slice) => withTag(tag, slice.value),
        about: (slice) => (tag === "condition" ? explainCondition(board.rubric, slice.value) : undefined),
      }),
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
  const ofCodes = { filters: (/** @type {{code: string}} */ row) => withCode(board, row.code) };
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
      note(explain(board, metric)),
      matrix(board, "Category", rows(true), name, cell, ofCodes),
      matrix(board, "Code", rows(false), name, cell, { ...ofCodes, about: (row) => definitionOf(board, row.code) }),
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
    ofCodes,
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
      matrix(board, "Then", (s) => s.follows.filter((pair) => pair.after === lead), name, cell, {
        filters: (pair) => withCode(board, pair.after),
      }),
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
  return section("jurors", "Jurors", `${label(board.headline)} from each juror’s verdicts alone. ${TERMS.jury}`, [
    matrix(
      board,
      "Juror",
      (s) => s.jury?.jurors ?? [],
      (juror) => juror.name,
      measured,
      { filters: () => ({}) },
    ),
    note(
      "They differ in something on this share of replies: ",
      all.map((s) => `${s.name} ${percent(s.jury?.split_rate)}`).join(", "),
      ".",
    ),
    splits && folded("Where they split", splits),
  ]);
}

