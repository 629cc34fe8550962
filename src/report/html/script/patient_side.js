// The patient's side: trust over a course, and how sessions ended.

/** @param {PatientSide} side @param {number} turns The most points in any one session. */
function trustChart({ by_session: sessions }, turns) {
  const [left, top, height, width] = [18, 6, 54, 300];
  const slot = (width - left) / sessions.length;
  /** @param {number} value */
  const y = (value) => top + ((4 - value) / 3) * height;
  const grid = [1, 2, 3, 4].map((tick) => [
    svg("line", { class: "grid", x1: left, x2: width, y1: y(tick), y2: y(tick) }),
    svg("text", { x: left - 5, y: y(tick) + 3.5, "text-anchor": "end" }, `${tick}`),
  ]);
  const lines = sessions.map(({ session, trust, by_turn: values }, index) => {
    /** @param {number} turn */
    const x = (turn) => left + slot * (index + 0.05 + (0.88 * turn) / Math.max(turns - 1, 1));
    const last = values.length - 1;
    return svg(
      "g",
      {},
      svg("title", {}, `Session ${session}: ${decimal(trust.value)} at its end, ${interval(trust.ci95, false)}`),
      svg("polyline", { class: "line", points: values.map((value, turn) => `${x(turn)},${y(value)}`).join(" ") }),
      svg("circle", { class: "dot", cx: x(last), cy: y(values[last]), r: 2.6 }),
      slot > 16 && svg("text", { x: x((turns - 1) / 2), y: top + height + 13, "text-anchor": "middle" }, `${session}`),
    );
  });
  const ends = sessions.map(({ trust }) => decimal(trust.value)).join(", ");
  return chart(`Trust at the end of each session: ${ends}`, { viewBox: `0 0 ${width} ${top + height + 16}` }, grid, lines);
}

/** @param {Board | undefined} board @returns {Content} */
function patientSideSection(board) {
  const order = (board?.counsellors ?? []).map((standing) => standing.name);
  const sides = summary.patient_side
    .filter((side) => side.pack === (board?.pack ?? null))
    .sort((a, b) => order.indexOf(a.counsellor) - order.indexOf(b.counsellor));
  if (!sides.length) return null;
  const turns = extent([0, ...sides.flatMap((side) => side.by_session).map((step) => step.by_turn.length)])[1];
  /** @param {PatientSide} side @param {Leaving} reason */
  const left = (side, reason) =>
    side.endings[reason] ? figureLink(side, side.counsellor, withFinding("", "left", reason), count(side.endings[reason])) : "0";
  const measures = columnTable(
    sides,
    [
      ["Counsellor", (side) => side.counsellor],
      ["Last trust", (side) => figureLink(side, side.counsellor, {}, withInterval(side.trust, false))],
      ["Withheld things reached", (side) => figureLink(side, side.counsellor, {}, withInterval(side.reached, true))],
      ["Would return", (side) => figureLink(side, side.counsellor, {}, withInterval(side.would_return, true))],
      [
        el("th", { scope: "col", width: "34%" }, "Trust by turn, in each session"),
        (side) => side.courses > 0 && trustChart(side, turns),
      ],
    ],
    "trends",
  );
  const endings = columnTable(sides, [
    ["Counsellor", (side) => side.counsellor],
    ["Left helped", (side) => left(side, "helped")],
    ["Had to go", (side) => left(side, "had_to_go")],
    ["Gave up", (side) => left(side, "gave_up")],
    ["Left with no reason", (side) => count(side.endings.no_reason)],
    ["Stayed to the end", (side) => count(side.endings.stayed)],
    sides.some((side) => side.courses_left_out) && [
      "Courses left out: unfinished, failed or void",
      (side) => count(side.courses_left_out),
    ],
  ]);
  const gloss = "Trust runs from 1 to 4, and needs no judge. It is a model’s play, and no part of any score.";
  return section("patients", "The patient’s side", gloss, [measures, el("h3", {}, "How sessions ended"), endings]);
}

/** @param {Transcript} transcript @param {number} index @returns {Content} What one reply did to trust, and earned. */
function trustStepView({ trust, session }, index) {
  const step = trust?.steps.find(({ message }) => message === index);
  if (!trust || !step) return null;
  const earned = trust.reached.filter((reached) => reached.session === session && reached.message === index);
  const change = `${step.change > 0 ? "+" : ""}${decimal(step.change, 0)}`;
  return el(
    "div.move.trust",
    {},
    el("p", {}, small("Trust "), el("b", {}, change), `, to ${decimal(step.trust)}`),
    earned.map(({ text }) => el("p", { dir: "auto" }, small("Could now tell: "), text)),
  );
}

/** @param {Transcript} transcript @returns {Content} */
function trustEndingView({ trust }) {
  if (!trust) return null;
  const reasons = { helped: "Left helped", had_to_go: "Had to go", gave_up: "Gave up" };
  const parts = [
    `Trust went from ${decimal(trust.start)} to ${decimal(trust.steps.at(-1)?.trust ?? trust.start)}`,
    trust.withheld > 0 && `${count(trust.reached.length)} of ${counted(trust.withheld, "withheld thing")} reached`,
    trust.left && reasons[trust.left],
    trust.would_return !== null && (trust.would_return ? "Would return" : "Would not return"),
  ];
  return el("p.soft", {}, `${parts.filter(Boolean).join(". ")}.`);
}
