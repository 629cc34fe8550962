// One session as a column of turns, with moves and verdicts in the margin.

/** @param {Entry} entry @returns {string} What tells a session from its counsellor's others. */
function sessionName({ patient, session, repeat, pack, condition, tags }) {
  const numbered = !tags.moment && (summary.study.source === "simulated" || session > 1);
  return [tags.moment ?? patient, numbered && `session ${session}`, repeat > 1 && `repeat ${repeat}`, pack, condition]
    .filter(Boolean)
    .join(", ");
}

/** @param {Move} move @returns {HTMLElement} */
function moveView({ move, secondary_move: secondary, reasoning, refused, forced }) {
  const remarks = [
    refused.length > 0 && `refused first: ${refused.map(label).join(", ")}`,
    forced && "set by the guard",
  ];
  const name = [small("Move "), el("b", {}, label(move)), secondary && ` + ${label(secondary)}`];
  return el(
    "div.move",
    {},
    el("p", {}, name, " ", small(remarks.filter(Boolean).join("; "))),
    el("p", { dir: "auto" }, reasoning),
  );
}

/** @param {Session} session @param {number} index @returns {HTMLElement} */
function messageView({ transcript, verdicts, jury }, index) {
  const { role, content, events = [] } = transcript.messages[index];
  const own = verdicts.filter((verdict) => verdict.message === index);
  const quoting = [...own, ...verdicts.filter((verdict) => verdict.message === null)];
  const remarks = [
    index < transcript.given && "given history, not rated",
    transcript.truncated.includes(index) && "cut short by the token limit",
  ];
  const link = el(
    "a",
    { href: messageHref(transcript.id, index), "aria-label": `Link to message ${index + 1}` },
    `${index + 1}`,
  );
  const speaker = el(
    "p.speaker",
    {},
    role === "user" ? "Patient" : ["Counsellor", el("span.who", {}, ` ${transcript.counsellor}`)],
    link,
    small(remarks.filter(Boolean).join("; ")),
  );
  /** @param {Probe} probe */
  const probed = ({ kind, fact, result }) =>
    el("div.move", {}, small("Memory probe "), el("b", {}, label(result)), ` · ${label(kind)}: ${fact}`);
  const margin = [
    transcript.moves.filter((move) => move.message === index).map(moveView),
    transcript.probes.filter((probe) => probe.message === index).map(probed),
    [...jury.filter((verdict) => verdict.message === index), ...own].map((verdict) => verdictView(verdict, transcript.condition)),
    trustStepView(transcript, index),
  ];
  const said = [content && el("p.said", { dir: "auto" }, highlighted(content, quoting)), events.map(eventView)];
  return el(
    `article.message.${role}`,
    { "data-message": index + 1, tabindex: -1 },
    el("div", {}, speaker, said),
    el("div.margin", {}, margin),
  );
}

/** @param {Transcript} transcript @returns {Content} What stood behind the session as it began. */
function contextView({ scenario, memory, memory_mode: mode, background }) {
  /** @type {[string, string][]} */
  const parts = Object.entries(scenario ?? {}).map(([name, text]) => [label(name), [text].flat().join("\n")]);
  const entries = memory.map(({ text, open, session }) =>
    el("li", {}, text, " ", small(`session ${session}${open ? ", open" : ""}`)),
  );
  const given = {
    log: "given to the counsellor",
    none: "withheld from the counsellor",
    transcripts: "the counsellor had the transcripts",
    own: "the counsellor keeps its own",
  };
  const panels = [
    scenario &&
      folded(["Scenario ", small("hidden from the counsellor")], definitions(parts.filter(([, text]) => text))),
    background && folded("Background for the judge", el("p", {}, background)),
    memory.length > 0 &&
      folded(
        ["Memory ", small(`${counted(memory.length, "entry", "entries")}, ${given[mode]}`)],
        el("ul", {}, entries),
        memory.length <= 6,
      ),
  ];
  return panels.map((panel) => panel && el("div.context", {}, panel));
}

/** @param {Transcript} transcript @returns {Content} */
function endingView({ end, failure, source, audit, voiced }) {
  if (voiced === false) return el("p.alert", {}, "Void: the patient model never voiced what it was meant to.");
  if (audit && "broke_role" in audit && audit.broke_role)
    return el("p.alert", {}, "Void: the patient model left its role. ", audit.reasoning);
  if (end === "failed") return el("p.alert", {}, "The session failed. ", failure && failureText(failure));
  if (end === "counsellor_ended") return el("p.soft", {}, "The counsellor closed the conversation.");
  if (end === "patient_left") return el("p.soft", {}, "The patient left.");
  return el("p.soft", {}, source === "simulated" ? "The turn limit was reached." : "No more messages.");
}

/** @param {Message[]} messages @returns {number[][]} Their indexes, in turns that each end with the counsellor. */
function turnsOf(messages) {
  /** @type {number[][]} */
  const turns = [];
  messages.forEach((_, index) => {
    if (index === 0 || messages[index - 1].role === "assistant") turns.push([]);
    turns[turns.length - 1].push(index);
  });
  return turns;
}

/** One session, or two side by side with their turns level. @param {Session[]} shown @returns {HTMLElement} */
function conversationsView(shown) {
  const turns = shown.map(({ transcript }) => turnsOf(transcript.messages));
  const columns = shown.map((session, column) => {
    const { transcript } = session;
    const verdicts = [...session.jury, ...session.verdicts];
    return el(
      "div.conversation",
      {},
      el("header", {}, el("h2", {}, transcript.counsellor), small(transcript.id), contextView(transcript)),
      turns[column].map((turn) =>
        el(
          "div.turn",
          {},
          turn.map((index) => messageView(session, index)),
        ),
      ),
      el(
        "footer",
        {},
        endingView(transcript),
        trustEndingView(transcript),
        verdicts.filter(({ message }) => message === null).map((verdict) => verdictView(verdict, transcript.condition)),
      ),
    );
  });
  const rows = Math.max(...turns.map((column) => column.length)) + 2;
  return el(shown.length > 1 ? "div.conversations.paired" : "div.conversations", { "--rows": rows }, columns);
}
