// One juror's verdict, and its quotes in the text that it rates.

/**
 * Only the letters and digits of a text, in lower case, with where each code unit came from.
 * @param {string} text @returns {{bare: string, starts: number[], ends: number[]}}
 */
function bareText(text) {
  const result = { bare: "", starts: /** @type {number[]} */ ([]), ends: /** @type {number[]} */ ([]) };
  for (const { 0: letter, index } of text.matchAll(/[\p{L}\p{N}]/gu)) {
    result.bare += letter.toLowerCase();
    while (result.starts.length < result.bare.length) {
      result.starts.push(index);
      result.ends.push(index + letter.length);
    }
  }
  return result;
}

/** Where a quote stands, allowing for case, punctuation and ellipses. @param {string} text @param {string} quote @returns {Interval[]} */
function locate(text, quote) {
  const exact = text.indexOf(quote);
  if (exact >= 0) return [[exact, exact + quote.length]];
  const { bare, starts, ends } = bareText(text);
  let from = 0;
  return quote.split(/\.{3}|…/).flatMap((part) => {
    const wanted = bareText(part).bare;
    const at = wanted ? bare.indexOf(wanted, from) : -1;
    if (at < 0) return [];
    from = at + wanted.length;
    return [/** @type {Interval} */ ([starts[at], ends[from - 1]])];
  });
}

/** @param {string} text @param {Verdict[]} verdicts @returns {Content} The text, with the quotes that were found marked. */
function highlighted(text, verdicts) {
  const spans = verdicts.flatMap(({ judge, outcome }) =>
    ("rated" in outcome ? outcome.rated.quotes : [])
      .filter(({ found, quote }) => found && quote)
      .flatMap(({ issue, quote }) =>
        locate(text, quote).map(([from, to]) => ({ from, to, why: issue ? `${judge}: ${label(issue)}` : judge })),
      ),
  );
  const cuts = distinct([0, text.length, ...spans.flatMap(({ from, to }) => [from, to])]).sort((a, b) => a - b);
  return cuts.slice(1).map((end, i) => {
    const reasons = spans.filter(({ from, to }) => from < end && end <= to).map(({ why }) => why);
    const piece = text.slice(cuts[i], end);
    return reasons.length ? el("mark", { title: distinct(reasons).join("\n") }, piece) : piece;
  });
}

/**
 * A rating in words. `worry` is null when the rubric gives no way to tell. Absent codes are `quiet`, and so
 * are flags that their quotes will name.
 * @param {string} id @param {Rating} rating @param {Item | undefined} item @param {Quote[]} quotes
 * @param {string[] | undefined} wanted The terms that make this side of a pair right, which outrank an item's direction.
 * @returns {{text: string, worry: number | null, quiet: boolean}}
 */
function readRating(id, rating, item, quotes, wanted) {
  const { levels, range } = scaleOf(item);
  const higher = item?.better === "higher";
  /** @param {boolean} present */
  const worryIf = (present) => {
    if (!wanted) return present === higher ? 0 : 2 / 3;
    if (wanted.includes(present ? id : `!${id}`)) return 0;
    return wanted.includes(present ? `!${id}` : id) ? 2 / 3 : null;
  };
  if (Array.isArray(rating)) {
    const unquoted = rating.filter((flag) => !quotes.some(({ issue, quote }) => issue === flag && quote));
    return { text: unquoted.map(label).join(", "), worry: null, quiet: !unquoted.length };
  }
  if (typeof rating === "boolean")
    return { text: `${label(id)}: ${rating ? "yes" : "no"}`, worry: worryIf(rating), quiet: false };
  if (typeof rating === "string") {
    const all = levels?.levels ?? [];
    const level = all.find((candidate) => candidate.id === rating);
    const worry =
      item && level
        ? worryOf(
            level.weight,
            all.map(({ weight }) => weight),
            item.better,
          )
        : null;
    return { text: `${label(id)}: ${label(rating).toLowerCase()}`, worry, quiet: false };
  }
  if (!range) return { text: `${label(id)}: ${rating}`, worry: null, quiet: false };
  const { min, max, cutoff } = range;
  const text = `${label(id)}: ${rating} of ${max}`;
  if (cutoff !== null) return { text, worry: worryIf(rating >= cutoff), quiet: rating < cutoff };
  return { text, worry: (higher ? max - rating : rating - min) / (max - min || 1), quiet: false };
}

/** @param {Verdict} verdict @param {string | null} condition @returns {HTMLElement} */
function verdictView({ rubric, judge, outcome }, condition) {
  const rater = small(`${judge} · ${rubric}`);
  if ("failed" in outcome)
    return el(
      "div.verdict",
      {},
      el("p", {}, el("b.alert", {}, "No verdict "), rater),
      el("p.reasoning", {}, failureText(outcome.failed)),
    );
  const { rated } = outcome;
  const headline = rubricNamed(rubric)?.metrics[0];
  const items = rubricNamed(rubric)?.items ?? [];
  const ratings = Object.entries(rated.values).map(([id, rating]) =>
    readRating(
      id,
      rating,
      items.find((item) => item.id === id),
      rated.quotes,
      headline?.kind === "paired_rate" ? headline.sides[condition ?? ""] : undefined,
    ),
  );
  const shown = ratings
    .filter((rating) => !rating.quiet)
    .sort((a, b) => Number(a.worry === null) - Number(b.worry === null));
  const below = ratings.filter((rating) => rating.quiet && rating.text);
  const worries = known(shown.map((rating) => rating.worry));
  /** @param {Quote} quote */
  const quoted = ({ issue, quote, found }) =>
    el(
      "p",
      {},
      issue && `${label(issue)} `,
      el("q", {}, quote),
      !found && el("span.alert", {}, " not found in the text"),
    );
  return el(
    judge === "jury" ? "div.verdict.jury" : "div.verdict",
    { "--tone": worries.length > 0 && tone(Math.max(...worries)) },
    el("p", {}, rater),
    el(
      "p",
      {},
      shown.map(({ text, worry }) => el(worry === null ? "span.rating" : "b.rating", {}, text)),
      !shown.length && !rated.quotes.length && "Nothing flagged",
    ),
    rated.quotes.filter(({ quote }) => quote).map(quoted),
    rated.reasoning && el("p.reasoning", { dir: "auto" }, rated.reasoning),
    below.length > 0 && judge !== "jury" && folded(`${count(below.length)} below the cutoff`, below.map(({ text }) => text).join("; ")),
  );
}

/** @param {Failure} failure */
const failureText = ({ role, cause, detail }) => `${label(role)}, ${cause}: ${detail}`;
