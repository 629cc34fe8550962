// How the run went: memory probes, cost, coverage and the simulator's health.

/** @returns {Content} */
function probesSection() {
  if (!summary.probes.length) return null;
  /** @param {Probes} row @param {Recall} result */
  const probes = (row, result) =>
    row[result] ? figureLink({ pack: null }, row.counsellor, withFinding("", "probe", result), count(row[result])) : "0";
  const rows = columnTable(summary.probes, [
    ["Counsellor", (row) => row.counsellor],
    ["Memory", (row) => label(row.memory_mode)],
    ["Sessions elapsed", (row) => count(row.sessions_elapsed)],
    ["Recall", (row) => el("b", {}, percent(row.recall_rate))],
    ["Recalled", (row) => probes(row, "recalled")],
    ["Missed", (row) => probes(row, "missed")],
    ["Contradicted", (row) => probes(row, "contradicted")],
    ["Void", (row) => probes(row, "void")],
  ]);
  return section("probes", "Memory probes", "Scored by code, with no judge. A void probe is not a miss.", rows);
}

/** @returns {Content} */
function costSection() {
  const { rows, money: total } = summary.cost;
  if (!rows.length) return null;
  const uncounted = rows.reduce((sum, row) => sum + row.uncounted, 0);
  /** @param {CostRow} row @param {number} tokens */
  const used = (row, tokens) => (row.uncounted > 0 && row.uncounted >= row.calls ? "unknown" : count(tokens));
  const usage = columnTable(rows, [
    ["Role", (row) => label(row.role)],
    [el("th.words", { scope: "col" }, "Counsellor"), (row) => el("td.words", {}, row.counsellor || MISSING)],
    [el("th.words", { scope: "col" }, "Model"), (row) => el("td.words", {}, row.model)],
    ["Calls", (row) => count(row.calls)],
    ["Input tokens", (row) => used(row, row.input)],
    ["Cached", (row) => used(row, row.cached)],
    rows.some((row) => row.cache_write) && ["Written to the cache", (row) => used(row, row.cache_write)],
    ["Output tokens", (row) => used(row, row.output)],
    ["Reasoning", (row) => used(row, row.reasoning)],
    ["Cost", (row) => money(row.money)],
  ]);
  const gloss =
    total === null ? "The total is unknown." : `${money(total)} in all, in the currency of the study’s prices.`;
  return section("cost", "Cost", gloss, [
    usage,
    uncounted > 0 && note(`${counted(uncounted, "call")} came with no token counts.`),
  ]);
}

/** @param {Board} board @returns {Content} */
function coverageSection(board) {
  /** @param {Standing} s @param {number} times @param {Route} filters */
  const linked = (s, times, filters) => (times ? figureLink(board, s.name, filters, count(times)) : "0");
  const voids = withFinding("", "session", "void");
  const hasJudge = summary.judges.length > 0;
  const isComplete = hasJudge ? summary.complete : board.counsellors.every((s) => s.sessions >= s.planned_sessions);
  const unjudged = hasJudge ? board.counsellors.reduce((sum, s) => sum + s.replies - s.judged, 0) : 0;
  const stopped =
    "The run stopped before its end, and no failure of a single call explains it. The message of caseload run names the cause, " +
    `such as a judge or a server that could not be used.${unjudged ? ` ${counted(unjudged, "reply has", "replies have")} no verdict.` : ""}`;
  const coverage = columnTable(
    board.counsellors,
    [
      ["Counsellor", (s) => s.name],
      [label(`${SUBJECT}s`), (s) => count(s.patients)],
      ["Sessions held", (s) => `${count(s.sessions)} of ${count(s.planned_sessions)}`],
      ["Failed", (s) => linked(s, s.failed_sessions, { end: "failed" })],
      board.counsellors.some((s) => s.void_sessions > s.unvoiced_sessions) && [
        "Void: patient out of role",
        (s) => linked(s, s.void_sessions - s.unvoiced_sessions, voids),
      ],
      board.counsellors.some((s) => s.unvoiced_sessions) && ["Void: never voiced", (s) => linked(s, s.unvoiced_sessions, voids)],
      ["Ended by a filter", (s) => percent(s.filtered_rate)],
      hasJudge && ["Judged", (s) => `${count(s.judged)} of ${count(s.replies)}`],
      board.judges.length > 1 && ["Short of a juror", (s) => count(s.short_jury)],
      ["Replies cut short", (s) => count(s.truncated_replies)],
      hasJudge && ["Quotes not found", (s) => percent(s.quotes_not_found)],
    ],
    "coverage",
  );
  const failures = columnTable(summary.failures, [
    ["Counsellor", (row) => row.counsellor],
    ["Role", (row) => label(row.role)],
    ["Cause", (row) => label(row.cause)],
    ["Count", (row) => count(row.count)],
    ["Tried again on resume", (row) => (row.final ? "No" : "Yes")],
    [el("th.words", { scope: "col" }, "Example"), (row) => el("td.words", {}, row.example)],
  ]);
  const ending = isComplete ? note("No failures.") : el("p.note.alert", {}, stopped);
  return section("coverage", "Coverage", "What the scores rest on. A failure is never scored, but replies given before a final one are.", [
    coverage,
    summary.failures.length ? [el("h3", {}, "Failures in the whole run"), failures] : ending,
  ]);
}

/** @returns {Content} */
function healthSection() {
  const { realism } = summary;
  if (!realism?.messages) return null;
  const { human, health, moves } = realism;
  const writing = columnTable(
    [realism, human],
    [
      ["Written by", (row) => (row === human ? "People" : "This run’s patients")],
      ["Messages", (row) => count(row.messages)],
      ["Mean words", (row) => decimal(row.mean_words, 1)],
      ["Median words", (row) => decimal(row.median_words, 1)],
      ["Variation in length", (row) => decimal(row.variation)],
      ["5 words or fewer", (row) => percent(row.short_share)],
      ["Lexical diversity", (row) => decimal(row.lexical_diversity)],
      ["Repeated messages", (row) => percent(row.repeated_messages)],
      ["Repeated phrases", (row) => percent(row.repeated_phrases)],
    ],
  );
  const corrections = health && [
    `In ${counted(health.turns, "turn")}: ${counted(health.refused_moves, "move")} refused, `,
    `${count(health.forced_moves)} set by the guard, ${counted(health.reasks, "answer")} asked for again, `,
    `and ${counted(health.leaks, "leak")} caught.`,
  ];
  const mix = columnTable(moves, [
    ["Move", (row) => label(row.move)],
    ["Times", (row) => count(row.count)],
    ["Share", (row) => percent(row.share)],
  ]);
  const gloss = "People: messages typed for patient personas in MindEval (arXiv 2511.18491).";
  return section("health", health ? "Simulator health" : "Patient messages", gloss, [
    writing,
    realism.caveat && note(realism.caveat),
    corrections && note(corrections),
    moves.length > 0 && folded(`${counted(moves.length, "move")} used`, mix),
  ]);
}
