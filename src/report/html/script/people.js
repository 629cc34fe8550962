// The scores as people would have given them, and where people and the judge disagree.

/** Disagreements that are listed before the rest are folded away. */
const FIRST_LISTED = 10;

/** @param {Board} board @returns {Content} */
function peopleSection(board) {
  const people = summary.people.find((people) => isSameBoard(people, board));
  if (!people) return null;
  const isRate = board.is_rate;
  /** @param {PeoplesScore} row */
  const judged = (row) => board.counsellors.find((s) => s.name === row.counsellor)?.score;
  const scores = columnTable(people.scores, [
    ["Counsellor", (row) => row.counsellor],
    ["By the judge", (row) => figureLink(board, row.counsellor, {}, figure(judged(row), isRate))],
    ["As people would rate it", (row) => el("b", {}, withInterval(row, isRate))],
    ["Rated by people", (row) => count(row.n)],
  ]);
  /** @param {Disagreement} row */
  const place = ({ transcript, message }) => {
    const entry = sessionsById.get(transcript);
    const text = `${entry ? sessionName(entry) : transcript}${message === null ? "" : `, message ${message + 1}`}`;
    return el("td.words", {}, el("a", { href: messageHref(transcript, message) }, text));
  };
  /** @param {Disagreement[]} rows */
  const listed = (rows) =>
    columnTable(
      rows,
      [
        ["Counsellor", (row) => row.counsellor],
        [el("th.words", { scope: "col" }, "Where"), place],
        ["Judge", (row) => figure(row.judge, isRate)],
        ["People", (row) => figure(row.people, isRate)],
      ],
      "disagreements",
    );
  const [first, rest] = [people.disagreements.slice(0, FIRST_LISTED), people.disagreements.slice(FIRST_LISTED)];
  const lacking = "A dash needs 10 rated replies from a sample that this folder has recorded, and a headline that is a mean or a rate over them.";
  return section("people", "As people rate it", TERMS.people, [
    scores,
    people.scores.some((row) => row.value === null) && note(lacking),
    first.length ? [el("h3", {}, "Where they disagree with the judge, the widest first"), listed(first)] : note("They agree with the judge on every reply."),
    rest.length > 0 && folded(`${count(rest.length)} more`, listed(rest)),
  ]);
}
