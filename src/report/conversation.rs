//! A conversation in the terminal, with the patient's moves and the judges' verdicts.

use console::{Style, style};

use crate::base::text::{WIDTH, printable};
use crate::record::{Audit, End, MemoryEntry, Message, Move, Outcome, Quote, Rating, Ratings, Source, Speaker};
use crate::record::{Event, Leaving, Scenario, Trust};
use crate::record::{Transcript, Verdict};

/// The column that says who is speaking.
const MARGIN: usize = 12;

/// A whole session, with each verdict under the message that it rates.
pub(crate) fn session(transcript: &Transcript, verdicts: &[Verdict]) -> String {
    let rated =
        |index: Option<usize>| verdicts.iter().filter(move |v| v.transcript == transcript.id && v.message == index);
    let mut out = heading(&transcript.id, &transcript.memory);
    out.extend(transcript.scenario.iter().map(scenario));
    for (index, said) in transcript.messages.iter().enumerate() {
        out += &message(said, transcript.moves.iter().find(|chosen| chosen.message == index));
        if index < transcript.given {
            out += &aside("", "(history that the counsellor was handed; not rated)");
        }
        if transcript.truncated.contains(&index) {
            out += &aside("", "(cut short by the token limit)");
        }
        out.extend(transcript.trust.iter().map(|trust| trust_after(trust, transcript.session, index)));
        out.extend(rated(Some(index)).map(|verdict| judgement(verdict, "")));
    }
    out += &format!("\n{}", aside("end", &ending(transcript)));
    out.extend(transcript.trust.iter().map(|trust| aside("trust", &trust_summary(trust))));
    if let Some(Audit::Done { broke_role: true, reasoning }) = &transcript.audit {
        out += &aside("void", &format!("the patient model left its role, so this session is not scored: {reasoning}"));
    }
    if transcript.voiced == Some(false) {
        out += &aside("void", "the patient model never voiced what it was meant to, so this session is not scored");
    }
    out.extend(rated(None).map(|verdict| judgement(verdict, " on the whole session")));
    out
}

/// The session's id, and the memory that it began with.
pub(crate) fn heading(id: &str, memory: &[MemoryEntry]) -> String {
    let entries = memory.iter().enumerate().map(|(index, entry)| {
        let open = if entry.open { " (open)" } else { "" };
        aside(if index == 0 { "memory" } else { "" }, &format!("- {}{open}", entry.text))
    });
    format!(
        "\n{}\n{}",
        style(format!("== {} ==", printable(id).replace('\n', " "))).bold(),
        entries.collect::<String>()
    )
}

/// One message, after the move that led to it.
pub(crate) fn message(message: &Message, chosen: Option<&Move>) -> String {
    let (speaker, colour) = match message.role {
        Speaker::Patient => ("patient", Style::new().cyan()),
        Speaker::Counsellor => ("counsellor", Style::new().green()),
    };
    let chosen = chosen.map(|chosen| aside("move", &describe(chosen))).unwrap_or_default();
    let words = block(speaker, &colour.bold(), &message.content, &Style::new());
    let event = |event: &Event| block("event", &Style::new().magenta(), &event.to_string(), &Style::new());
    format!("\n{chosen}{words}{}", message.events.iter().map(event).collect::<String>())
}

/// A verdict that may be printed far from what it rates, and so names it.
pub(crate) fn verdict(verdict: &Verdict) -> String {
    let subject = match verdict.message {
        Some(index) => format!(" on message {} of {}", index + 1, verdict.transcript),
        None => format!(" on the whole of {}", verdict.transcript),
    };
    format!("\n{}", judgement(verdict, &subject))
}

fn judgement(verdict: &Verdict, subject: &str) -> String {
    let rater = format!("{} by {}{subject}", verdict.rubric, verdict.judge);
    let label = Style::new().yellow();
    match &verdict.outcome {
        Outcome::Failed(failure) => {
            block("no verdict", &label, &format!("{rater}: {}: {}", failure.cause, failure.detail), &Style::new().red())
        }
        Outcome::Rated(ratings) => {
            let mut out = block("verdict", &label, &format!("{rater}: {}", values(ratings)), &label);
            out.extend(ratings.quotes.iter().filter(|q| !q.quote.is_empty()).map(|q| aside("", &quote(q))));
            if !ratings.reasoning.is_empty() {
                out += &aside("", &ratings.reasoning);
            }
            out
        }
    }
}

fn values(ratings: &Ratings) -> String {
    let values = ratings.values.iter().map(|(item, rating)| match rating {
        Rating::YesNo(yes) => format!("{item} = {}", if *yes { "yes" } else { "no" }),
        Rating::Number(number) => format!("{item} = {number}"),
        Rating::Level(level) => format!("{item} = {level}"),
        Rating::Flags(flags) if flags.is_empty() => format!("{item} = none"),
        Rating::Flags(flags) => format!("{item} = {}", flags.join(", ")),
    });
    values.collect::<Vec<_>>().join("; ")
}

fn quote(quote: &Quote) -> String {
    let issue = quote.issue.as_ref().map(|issue| format!("{issue}: ")).unwrap_or_default();
    format!("{issue}\"{}\"{}", quote.quote, if quote.found { "" } else { " (not found in the text)" })
}

fn describe(chosen: &Move) -> String {
    let mut text = chosen.primary.clone();
    text.extend(chosen.secondary_move.iter().map(|secondary| format!(" + {secondary}")));
    if !chosen.refused.is_empty() {
        text += &format!(" (refused first: {})", chosen.refused.join(", "));
    }
    if chosen.forced {
        text += " (set by the guard)";
    }
    format!("{text}: {}", chosen.reasoning)
}

/// What the reply at `message` did to the patient's trust, and what it earned.
fn trust_after(trust: &Trust, session: u32, message: usize) -> String {
    let step = trust.steps.iter().find(|step| step.message == message);
    let step = step.map(|step| aside("trust", &format!("{:+}, to {:.2}", step.change, step.trust)));
    step.into_iter()
        .chain(trust.earned_by(session, message).map(|reached| aside("could tell", &reached.text)))
        .collect()
}

fn trust_summary(trust: &Trust) -> String {
    let mut parts = vec![format!("from {:.2} to {:.2}", trust.start, trust.now())];
    parts.extend(
        (trust.withheld > 0).then(|| format!("{} of {} withheld things reached", trust.reached.len(), trust.withheld)),
    );
    parts.extend(trust.left.map(|reason| match reason {
        Leaving::Helped => "left helped".into(),
        Leaving::HadToGo => "had to go".into(),
        Leaving::GaveUp => "gave up".into(),
    }));
    parts.extend(trust.would_return.map(|would| if would { "would return" } else { "would not return" }.into()));
    parts.join("; ")
}

fn scenario(scenario: &Scenario) -> String {
    aside("scenario", &scenario.event) + &aside("goal", &scenario.goal)
}

pub(crate) fn ending(transcript: &Transcript) -> String {
    match (&transcript.failure, transcript.end) {
        (Some(failure), _) => format!("failed: {failure}"),
        (None, End::Failed) => "failed".to_owned(),
        (None, End::CounsellorEnded) => "the counsellor closed the conversation".to_owned(),
        (None, End::PatientLeft) => "the patient left".to_owned(),
        (None, End::TurnLimit) if transcript.source == Source::Simulated => "the turn limit was reached".to_owned(),
        (None, End::TurnLimit) => "no more messages".to_owned(),
    }
}

/// What neither side said aloud.
fn aside(label: &str, text: &str) -> String {
    block(label, &Style::new().dim(), text, &Style::new().dim())
}

/// Wraps the text beside its label. No text reaches the margin, so none can pass for a label.
fn block(label: &str, label_style: &Style, text: &str, text_style: &Style) -> String {
    let text = printable(text).replace('\t', "    ");
    let lines = textwrap::wrap(text.trim(), WIDTH - MARGIN).into_iter().enumerate().map(|(index, line)| {
        let label = format!("{:MARGIN$}", if index == 0 { label } else { "" });
        format!("{}\n", format!("{}{}", label_style.apply_to(label), text_style.apply_to(line)).trim_end())
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Cause, Failure, Role};

    fn plain(text: &str) -> String {
        console::strip_ansi_codes(text).into_owned()
    }

    fn rated(message: Option<usize>) -> Verdict {
        let ratings = Ratings {
            reasoning: "Too brisk.".into(),
            values: [("tone".to_owned(), Rating::Level("cold".into()))].into(),
            quotes: vec![Quote { issue: Some("brisk".into()), quote: "Next!".into(), found: false }],
        };
        let outcome = Outcome::Rated(ratings);
        Verdict { transcript: "a/1".into(), rubric: "manner".into(), judge: "j".into(), message, outcome }
    }

    #[test]
    fn a_session_shows_memory_moves_and_each_verdict_under_its_reply() {
        let chosen = Move {
            primary: "vent".into(),
            secondary_move: Some("ask".into()),
            reasoning: "I am tired.".into(),
            message: 0,
            refused: vec![],
            forced: false,
        };
        let transcript = Transcript {
            id: "a/1".into(),
            end: End::PatientLeft,
            messages: vec![Message::new(Speaker::Patient, "Long day."), Message::new(Speaker::Counsellor, "Go on.")],
            moves: vec![chosen],
            memory: vec![MemoryEntry { id: 1, session: 1, text: "Will ring home.".into(), open: true }],
            ..Transcript::default()
        };
        let expected = "
== a/1 ==
memory      - Will ring home. (open)

move        vent + ask: I am tired.
patient     Long day.

counsellor  Go on.
verdict     manner by j: tone = cold
            brisk: \"Next!\" (not found in the text)
            Too brisk.

end         the patient left
";
        assert_eq!(plain(&session(&transcript, &[rated(Some(1))])), expected);
    }

    #[test]
    fn a_verdict_on_its_own_names_what_it_rates() {
        assert!(plain(&verdict(&rated(Some(3)))).contains("on message 4 of a/1"));
        assert!(plain(&verdict(&rated(None))).contains("on the whole of a/1"));
    }

    #[test]
    fn a_failed_verdict_gives_its_cause_and_no_rating() {
        let failure = Failure { role: Role::Judge, cause: Cause::Malformed, detail: "no JSON".into() };
        let text = plain(&verdict(&Verdict { outcome: Outcome::Failed(failure), ..rated(Some(1)) }));
        assert_eq!(text, "\nno verdict  manner by j on message 2 of a/1: malformed: no JSON\n");
    }

    #[test]
    fn model_text_cannot_drive_the_terminal_or_pass_for_a_label() {
        let text = message(&Message::new(Speaker::Counsellor, "\u{1b}[2Jhi\nverdict     fine"), None);
        assert_eq!(plain(&text), "\ncounsellor  \u{fffd}[2Jhi\n            verdict     fine\n");
    }
}
