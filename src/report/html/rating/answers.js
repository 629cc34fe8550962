// The questions, what the rater has answered, and the file that `caseload agree` reads.

/** @typedef {Record<string, string | string[] | undefined>} Answers By item of the rubric. Flags are a list. */
/** @typedef {{rater: string, at: number, answers: Record<string, Answers>, notes: Record<string, string>}} Work */
/** @typedef {{value: string, text: string, definition: string}} Choice */

/** @type {ToRate} */
const { id: sampleId, rubric, items } = JSON.parse(byId("to-rate").textContent ?? "");
const WORK_KEY = `ratings-${sampleId}`;

/** @returns {Work} */
const noWork = () => ({ rater: "", at: 0, answers: {}, notes: {} });

/** @param {Work} otherwise @returns {Work} */
function savedWork(otherwise) {
  try {
    return { ...otherwise, ...JSON.parse(recall(WORK_KEY) ?? "{}") };
  } catch {
    return otherwise;
  }
}

let work = savedWork(noWork());
let isKept = remember(WORK_KEY, JSON.stringify(work));

/** Starts from what is saved, which another tab may have added to. @param {(work: Work) => void} edit */
function change(edit) {
  if (isKept) work = { ...savedWork(work), at: work.at };
  edit(work);
  isKept = remember(WORK_KEY, JSON.stringify(work));
}

/** @param {BlindItem} item @returns {Item[]} What the rubric asks of its speakers, with flags last. */
function questionsOn(item) {
  const asked = rubric.items.filter(({ speaker }) => rubric.unit === "session" || item.rated[0]?.role === speaker);
  return asked.sort((a, b) => Number(Boolean(scaleOf(a).flags)) - Number(Boolean(scaleOf(b).flags)));
}

/** @param {Item} question @returns {Choice[]} */
function choicesOf(question) {
  const { levels, flags, range } = scaleOf(question);
  const defined = levels?.levels ?? flags?.flags;
  if (defined) return defined.map(({ id, definition }) => ({ value: id, text: label(id), definition }));
  const values = range ? Array.from({ length: range.max - range.min + 1 }, (_, i) => `${range.min + i}`) : ["no", "yes"];
  return values.map((value) => ({ value, text: label(value), definition: "" }));
}

/** @param {Answers} answers @param {string} id @returns {string[]} */
const chosen = (answers, id) => (Object.hasOwn(answers, id) ? [answers[id] ?? []].flat() : []);

/**
 * A level that means "no flag" and a flag undo each other: in MHQR, "no concern" clears the issues, and an issue clears "no concern".
 * @param {BlindItem} item @param {Item} question @param {string} value
 */
function answer(item, question, value) {
  change((work) => {
    const answers = (work.answers[item.id] ??= {});
    const before = chosen(answers, question.id);
    const others = before.filter((flag) => flag !== value);
    const isFlag = Boolean(scaleOf(question).flags);
    answers[question.id] = isFlag ? (before.includes(value) ? others : [...others, value]) : value;
    for (const other of rubric.items) {
      const { levels, first_iff_empty: tied } = scaleOf(other).levels ?? {};
      if (!tied || answers[other.id] !== levels?.[0].id) continue;
      if (other === question) answers[tied] = [];
      else if (chosen(answers, tied).length) delete answers[other.id];
    }
  });
}

/** @param {BlindItem} item @returns {string | null} What is still to be done, or null if it is rated. */
function lacking(item) {
  const answers = work.answers[item.id] ?? {};
  for (const question of questionsOn(item).filter((question) => !scaleOf(question).flags)) {
    const [value] = chosen(answers, question.id);
    const { levels, first_iff_empty: tied } = scaleOf(question).levels ?? {};
    if (!value) return `Choose: ${label(question.id)}`;
    if (tied && value !== levels?.[0].id && !chosen(answers, tied).length) return `Choose at least one: ${label(tied)}`;
  }
  return work.answers[item.id] ? null : "Not rated yet";
}

/** No spreadsheet takes it for a formula. @param {string} text */
const csvCell = (text) => `"${text.replace(/(^|[;\t\n])([\s"]*[=+@＝＋－＠-](?!\d+$))/g, "$1'$2").replaceAll('"', '""')}"`;

/** @returns {string} One row for each item that has an answer or a note. */
function labelsFile() {
  /** @param {BlindItem} item */
  const row = (item) => {
    const answers = work.answers[item.id] ?? {};
    const hasNoFlags = (/** @type {Item} */ question) => scaleOf(question).flags && !lacking(item) && questionsOn(item).includes(question);
    const cells = rubric.items.map((question) => chosen(answers, question.id).join(";") || (hasNoFlags(question) ? "none" : ""));
    return [item.id, work.rater.trim(), ...cells, work.notes[item.id] ?? ""];
  };
  const rows = items.filter(({ id }) => work.answers[id] || work.notes[id]).map(row);
  const lines = [["item", "rater", ...rubric.items.map(({ id }) => id), "notes"], ...rows];
  return `\ufeff${lines.map((line) => line.map(csvCell).join(",")).join("\n")}\n`;
}
