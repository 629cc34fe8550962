//! The patient's side, as a terminal shows it.

use super::board_text::interval;
use super::board_text::layout::{name, number, paragraph, section};
use crate::analysis::{Estimate, PatientMeasure, PatientSide, PatientSideChange};

const TITLE: &str = "The patient's side";
const CAUTION: &str =
    "Trust runs from 1 to 4. This is a model's play and no clinical outcome, and it is no part of any score.";

/// `detail` adds trust by session.
pub(super) fn figures(sides: &[PatientSide], detail: bool) -> String {
    if sides.is_empty() {
        return String::new();
    }
    let label = |side: &PatientSide| name(&in_pack(&side.counsellor, side.pack.as_deref()));
    let with_interval =
        |estimate: &Estimate, is_rate| [number(estimate.value, is_rate), interval(estimate.ci95, is_rate)];
    let measures = sides.iter().map(|side| {
        let mut row = vec![label(side), number(side.first_trust, false)];
        row.extend(with_interval(&side.trust, false));
        row.extend([&side.reached, &side.would_return].map(|share| number(share.value, true)));
        row
    });
    let endings = sides.iter().map(|side| {
        let ended = side.endings;
        let counts = [ended.helped, ended.had_to_go, ended.gave_up, ended.no_reason, ended.stayed];
        [label(side)].into_iter().chain(counts.map(|count| count.to_string())).collect()
    });
    let by_session = sides.iter().filter(|_| detail).flat_map(|side| {
        side.by_session.iter().map(move |step| {
            [label(side), step.session.to_string()].into_iter().chain(with_interval(&step.trust, false)).collect()
        })
    });
    let left_out = sides.iter().filter(|side| side.courses_left_out > 0).map(|side| {
        let (label, count) = (label(side), side.courses_left_out);
        paragraph(&format!(
            "{label}: this leaves out {count} of {} courses, as unfinished, failed or void.",
            side.courses + count
        ))
    });
    let mut sections = vec![
        section([TITLE, "first trust", "last trust", "95% CI", "withheld reached", "would return"], measures, &[]),
        section(["Sessions ended", "helped", "had to go", "gave up", "no reason", "stayed"], endings, &[]),
        section(["Trust by session", "session", "at its end", "95% CI"], by_session, &[]),
    ];
    sections.retain(|section| !section.is_empty());
    sections.join("\n") + &paragraph(CAUTION) + &left_out.collect::<String>()
}

pub(super) fn changes(changes: &[PatientSideChange]) -> String {
    if changes.is_empty() {
        return String::new();
    }
    let rows = changes.iter().map(|change| {
        let is_rate = change.measure.is_rate();
        let values = [change.baseline, change.candidate, change.difference].map(|value| number(Some(value), is_rate));
        let rest = [interval(change.ci95, is_rate), change.patients.to_string()];
        [name(&measure_name(change))].into_iter().chain(values).chain(rest).collect()
    });
    let table = section([TITLE, "baseline", "candidate", "worse by", "95% CI", "patients"], rows, &[]);
    table + &paragraph(&format!("{CAUTION} It decides no check."))
}

pub(super) fn measure_name(change: &PatientSideChange) -> String {
    let name = match change.measure {
        PatientMeasure::Trust => "last trust",
        PatientMeasure::Reached => "withheld reached",
        PatientMeasure::WouldReturn => "would return",
    };
    in_pack(name, change.pack.as_deref())
}

fn in_pack(name: &str, pack: Option<&str>) -> String {
    pack.map_or(name.to_owned(), |pack| format!("{name} ({pack})"))
}
