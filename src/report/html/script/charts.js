// Inline SVG charts. Each has a text alternative, and charts that stand together share a scale.

/** @typedef {{ticks: number[], at: (value: number) => number, text: (value: number) => string}} Axis */

/**
 * A scale with round ends, on which `at` runs from 0 to 1. It starts from 0 unless a value is negative.
 * @param {number[]} values @param {boolean} isRate @param {number} steps About how many.
 * @returns {Axis}
 */
function scaleFor(values, isRate, steps) {
  const [least, most] = values.some(Boolean) ? extent([0, ...values]) : [0, 1];
  const rough = (most - least) / steps;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 2.5, 5].find((multiple) => multiple * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const length = Math.ceil(most / step) - first;
  return {
    ticks: Array.from({ length: length + 1 }, (_, i) => (first + i) * step),
    at: (value) => (value / step - first) / length,
    text: (value) => `${Number((isRate ? value * 100 : value).toPrecision(6))}${isRate ? "%" : ""}`,
  };
}

/** A phone, on which each chart has the whole width. */
const NARROW = matchMedia("screen and (max-width: 600px)");

/** @param {number} share */
const along = (share) => `${(share * 100).toFixed(3)}%`;

/** @param {number} worry From 0, which is no worry, to 1. @returns {string} A colour. */
function tone(worry) {
  const step = Math.min(Math.floor(worry * 3), 2);
  return `color-mix(in oklab, var(--tone-${step}), var(--tone-${step + 1}) ${along(worry * 3 - step)})`;
}

/** @param {number} weight @param {number[]} weights Of all levels. @param {Better} better @returns {number} */
function worryOf(weight, weights, better) {
  const order = distinct(weights).sort((a, b) => (better === "lower" ? a - b : b - a));
  return Math.max(order.indexOf(weight), 0) / Math.max(order.length - 1, 1);
}

/** @param {Board} board @returns {{name: string, colour: string}[]} The levels of its ordered scale, if it has one. */
function levelsOf(board) {
  const levels = board.counsellors.find((standing) => standing.severity.length)?.severity ?? [];
  const weights = levels.map((level) => level.weight);
  return levels.map(({ level, weight }) => ({
    name: label(level),
    colour: tone(worryOf(weight, weights, board.better)),
  }));
}

/** @param {string} colour */
const swatch = (colour) => el("span.swatch", { "--tone": colour });

/** @param {Board} board */
function legend(board) {
  return el(
    "div.legend",
    {},
    levelsOf(board).map(({ name, colour }) => el("span", {}, swatch(colour), name)),
  );
}

/** @param {string} description @param {Attributes} size @param {...Content} content */
function chart(description, size, ...content) {
  return svg("svg", { role: "img", ...size }, svg("title", {}, description), content);
}

/** @param {Axis} scale */
function axis(scale) {
  /** @param {number} value */
  const tick = (value) => svg("text", { x: along(scale.at(value)), y: 11, "text-anchor": "middle" }, scale.text(value));
  return svg("svg", { width: "100%", height: 12, "aria-hidden": "true" }, scale.ticks.map(tick));
}

/** A score and its interval, as a row of a forest plot. @param {Standing} standing @param {Axis} scale @param {boolean} isRate */
function intervalPlot({ score, ci95 }, scale, isRate) {
  /** @param {number} value */
  const x = (value) => along(scale.at(value));
  return chart(
    `${figure(score, isRate)}, ${interval(ci95, isRate)}`,
    { width: "100%", height: 33 },
    scale.ticks.map((tick) => svg("line", { class: "grid", x1: x(tick), x2: x(tick), y2: "100%" })),
    ci95 && svg("line", { class: "whisker", x1: x(ci95[0]), x2: x(ci95[1]), y1: "50%", y2: "50%" }),
    score !== null && svg("circle", { class: "dot", cx: x(score), cy: "50%", r: 5 }),
  );
}

/** @param {number[]} shares @param {Board} board @returns {{from: number, share: number, colour: string, text: string}[]} */
function stack(shares, board) {
  let end = 1;
  return levelsOf(board).map(({ name, colour }, i) => {
    const share = shares[i] ?? 0;
    end -= share;
    return { from: Math.max(end, 0), share, colour, text: `${name} ${percent(share)}` };
  });
}

/** @param {number[]} shares @param {Board} board */
function shareBar(shares, board) {
  const parts = stack(shares, board);
  const bars = parts.map(({ from, share, colour }) =>
    svg("rect", { x: along(1 - from - share), width: along(share), height: 12, "--tone": colour }),
  );
  return chart(parts.map((part) => part.text).join(", "), { width: "100%", height: 12 }, bars);
}

/** The frame of a small chart over turns or sessions. @param {number} last @param {number} width @param {Axis} scale */
function frame(last, width, scale) {
  const [left, top, height] = [34, 6, 56];
  const slot = (width - left) / last;
  /** @param {number} at */
  const x = (at) => left + (at - 0.5) * slot;
  /** @param {number} value */
  const y = (value) => top + (1 - scale.at(value)) * height;
  const every = [1, 2, 5, 10].find((step) => step * slot >= 22) ?? 25;
  const numbered = Array.from({ length: last }, (_, i) => i + 1).filter(
    (at) => at % every === 0 || (at === 1 && every > 2),
  );
  const guides = [
    scale.ticks.map((tick) => svg("line", { class: "grid", x1: left, x2: width, y1: y(tick), y2: y(tick) })),
    scale.ticks.map((tick) => svg("text", { x: left - 5, y: y(tick) + 3.5, "text-anchor": "end" }, scale.text(tick))),
    numbered.map((at) => svg("text", { x: x(at), y: top + height + 14, "text-anchor": "middle" }, `${at}`)),
  ];
  return { x, y, slot, guides, size: { viewBox: `0 0 ${width} ${top + height + 17}` } };
}

/** @param {Step[]} steps @param {Board} board @param {{unit: string, last: number, width: number}} span @param {Axis} scale */
function scoreChart(steps, board, { unit, last, width }, scale) {
  const { x, y, guides, size } = frame(last, width, scale);
  const points = steps.flatMap(({ at, score: { value, ci95, n } }) => (value === null ? [] : [{ at, value, ci95, n }]));
  const marks = points.map(({ at, value, ci95, n }) =>
    svg(
      "g",
      {},
      svg(
        "title",
        {},
        `${unit} ${at}: ${figure(value, board.is_rate)}, ${interval(ci95, board.is_rate)}, n = ${count(n)}`,
      ),
      ci95 && svg("line", { class: "range", x1: x(at), x2: x(at), y1: y(ci95[0]), y2: y(ci95[1]) }),
      svg("circle", { class: "dot", cx: x(at), cy: y(value), r: last > 15 ? 2.4 : 3.5 }),
    ),
  );
  const line = svg("polyline", {
    class: "line",
    points: points.map(({ at, value }) => `${x(at)},${y(value)}`).join(" "),
  });
  const values = points.map(({ value }) => figure(value, board.is_rate)).join(", ");
  return chart(`Score by ${unit}: ${values}`, size, guides, line, marks);
}

/** @param {Step[]} steps @param {Board} board @param {{unit: string, last: number, width: number}} span */
function shareChart(steps, board, { unit, last, width }) {
  const { x, y, slot, guides, size } = frame(last, width, scaleFor([1], true, 2));
  const thickness = Math.min(slot * 0.84, 26);
  const columns = steps.map(({ at, severity, score }) => {
    const parts = stack(severity, board);
    const bars = parts.map(({ from, share, colour }) =>
      svg("rect", {
        x: x(at) - thickness / 2,
        y: y(from + share),
        width: thickness,
        height: y(0) - y(share),
        "--tone": colour,
      }),
    );
    return svg(
      "g",
      {},
      svg("title", {}, `${unit} ${at}: ${parts.map((part) => part.text).join(", ")}, n = ${count(score.n)}`),
      bars,
    );
  });
  return chart(`Share of each level by ${unit}`, size, guides, columns);
}

/** @param {number | null | undefined} value @param {Interval} ends The palest and the deepest. @param {...Content} content */
function heatCell(value, [pale, deep], ...content) {
  const amount = typeof value === "number" && deep !== pale ? (value - pale) / (deep - pale) : 0;
  return el("td.heat", { "--amount": amount.toFixed(3) }, content);
}
