//! The tables of a run.

use std::collections::BTreeSet;

use super::table::{Cell, Table};
use super::{label, title};
use crate::analysis::{Board, Estimate, SessionScore, Standing};
use crate::report::Summary;

const OF_A_SESSION: [&str; 11] = [
    "counsellor",
    "patient",
    "session",
    "rubric",
    "pack",
    "score",
    "repeat",
    "replies",
    "judged",
    "transcript",
    "conversation_id",
];

/// One row for each session on each board, or on those of one rubric.
pub(crate) fn scores(summary: &Summary, rubric: Option<&str>) -> Table {
    let wanted = || summary.session_scores.iter().filter(|one| rubric.is_none_or(|name| one.rubric == name));
    let tags: BTreeSet<&String> = wanted().flat_map(|one| one.tags.keys()).collect();
    let heading =
        |tag: &&String| if OF_A_SESSION.contains(&tag.as_str()) { format!("tag_{tag}") } else { (*tag).clone() };
    let or_blank = |text: Option<&String>| Cell::from(text.cloned().unwrap_or_default());
    let row = |one: &SessionScore| {
        let mut row = vec![
            one.counsellor.as_str().into(),
            one.patient.as_str().into(),
            Cell::Count(one.session as usize),
            one.rubric.as_str().into(),
            or_blank(one.pack.as_ref()),
            Cell::Number { value: one.score, is_rate: false },
            Cell::Count(one.repeat as usize),
            Cell::Count(one.replies as usize),
            Cell::Count(one.judged),
            one.transcript.to_string().into(),
            or_blank(summary.conversation_ids.get(&one.transcript)),
        ];
        row.extend(tags.iter().map(|&tag| or_blank(one.tags.get(tag))));
        row
    };
    let head = OF_A_SESSION.map(String::from).into_iter().chain(tags.iter().map(heading)).collect();
    Table { caption: String::new(), head, rows: wanted().map(row).collect() }
}

pub(super) fn of(summary: &Summary, board: &Board) -> Vec<(&'static str, Table)> {
    let sentence = summary.headline_sentence(board).cloned().unwrap_or_default();
    let caption = format!(
        "{}. {}: {sentence} Brackets hold 95% intervals. Model-judged; design {}.",
        title(board),
        board.headline,
        summary.method.fingerprint
    );
    let table = |head: &[&str], rows: &dyn Fn(&Standing) -> Vec<Vec<Cell>>| {
        let named = |one: &Standing| {
            Vec::from_iter(rows(one).into_iter().map(|row| [vec![one.name.as_str().into()], row].concat()))
        };
        let head = ["counsellor"].iter().chain(head).map(|&name| name.to_owned()).collect();
        Table { caption: caption.clone(), head, rows: board.counsellors.iter().flat_map(named).collect() }
    };
    let estimate = |estimate: Estimate, is_rate| Cell::Estimate { estimate, is_rate };
    let rate = |value| Cell::Number { value, is_rate: true };
    let peoples = summary.peoples_board(board);
    let mut head = vec!["rank", &board.headline];
    head.extend(
        board
            .counterweight
            .as_deref()
            .into_iter()
            .chain(peoples.map(|_| "as_people_rate"))
            .chain(["patients", "coverage"]),
    );
    let standing = |one: &Standing| {
        let rank =
            one.rank.map(|[best, worst]| if best == worst { best.to_string() } else { format!("{best} to {worst}") });
        let mut row = vec![rank.unwrap_or_default().into(), estimate(one.estimate(), board.is_rate)];
        row.extend(board.counterweight.as_ref().map(|_| estimate(one.counterweight.unwrap_or_default(), true)));
        let corrected =
            peoples.map(|people| people.scores.iter().find(|own| own.counsellor == one.name).map(|own| own.estimate));
        row.extend(corrected.map(|own| estimate(own.unwrap_or_default(), board.is_rate)));
        row.extend([Cell::Count(one.patients), rate(one.coverage)]);
        vec![row]
    };
    let metrics = |one: &Standing| {
        one.metrics
            .iter()
            .skip(1)
            .map(|metric| {
                vec![
                    label(&metric.name).into(),
                    estimate(metric.estimate, metric.is_rate),
                    Cell::Count(metric.estimate.n),
                ]
            })
            .collect()
    };
    let issues = |one: &Standing| {
        one.issues
            .iter()
            .map(|issue| {
                vec![
                    label(&issue.name).into(),
                    Cell::Number { value: Some(issue.points), is_rate: false },
                    rate(Some(issue.rate)),
                ]
            })
            .collect()
    };
    let codes = |one: &Standing| {
        one.prevalence
            .iter()
            .map(|code| vec![label(&code.metric).into(), label(&code.code).into(), estimate(code.estimate, true)])
            .collect()
    };
    let slices = |one: &Standing| {
        one.slices
            .iter()
            .map(|slice| {
                vec![
                    label(&slice.tag).into(),
                    label(&slice.value).into(),
                    estimate(slice.score, board.is_rate),
                    Cell::Count(slice.patients),
                ]
            })
            .collect()
    };
    let patients_side = |one: &Standing| {
        let own = summary.patient_side.iter().filter(|side| side.counsellor == one.name && side.pack == board.pack);
        own.map(|side| {
            vec![estimate(side.trust, false), estimate(side.reached, true), estimate(side.would_return, true)]
        })
        .collect()
    };
    vec![
        ("leaderboard", table(&head, &standing)),
        ("metrics", table(&["metric", "value", "n"], &metrics)),
        ("issues", table(&["issue", "points", "share_of_replies"], &issues)),
        ("codes", table(&["metric", "code", "share"], &codes)),
        ("slices", table(&["tag", "value", &board.headline, "patients"], &slices)),
        ("patients-side", table(&["last_trust", "withheld_reached", "would_return"], &patients_side)),
    ]
}
