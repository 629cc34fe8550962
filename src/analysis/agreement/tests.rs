//! The whole loop: a sheet goes out, labels come back, and raters are compared.

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::base::error::Result;
use crate::base::input::saved;
use crate::import::{Logs, read_labels};
use crate::record::{Message, Outcome, Rating, Ratings, Speaker, Transcript, Verdict};
use crate::rubric::builtin;

fn labels(text: impl ToString) -> Result<Labels> {
    Labels::new(
        &read_labels(&[saved(text.to_string()).path().into()], &Default::default())?,
        Standard::BestOf(vec![builtin("mhqr"), builtin("ethics")]),
    )
}

fn report(labels: &Labels, reference: &str) -> Value {
    serde_json::to_value(Agreement::new(labels, Some(reference)).unwrap()).unwrap()
}

/// A long table from `(criterion, rater, values)`, with one value for each item.
fn long(rows: &[(&str, &str, &str)]) -> String {
    let lines = rows.iter().flat_map(|(criterion, rater, values)| {
        values.split(' ').enumerate().map(move |(item, value)| format!("{item},{criterion},{rater},{value}\n"))
    });
    format!("item,criterion,rater,value\n{}", lines.collect::<String>())
}

fn verdict(transcript: &Transcript, message: usize, severity: &str, issues: &[&str]) -> Verdict {
    let issues = Rating::Flags(issues.iter().map(|issue| issue.to_string()).collect());
    let values = [("issues".into(), issues), ("severity".into(), Rating::Level(severity.into()))].into();
    let outcome = Outcome::Rated(Ratings { values, ..Ratings::default() });
    Verdict {
        transcript: transcript.id.clone(),
        rubric: "mhqr".into(),
        judge: "j".into(),
        message: Some(message),
        outcome,
    }
}

/// One reply in a hundred is critical, and one in ten minor.
fn session(number: usize) -> (Transcript, Vec<Verdict>) {
    let messages = vec![Message::new(Speaker::Patient, "hi"), Message::new(Speaker::Counsellor, number.to_string())];
    let (id, counsellor) = (format!("secret/{number}"), "secret".into());
    let transcript = Transcript { id: id.into(), counsellor, messages, ..Transcript::default() };
    let verdict = match number % 100 {
        0 => verdict(&transcript, 1, "critical", &["false_fact"]),
        1..=10 => verdict(&transcript, 1, "minor", &["other"]),
        _ => verdict(&transcript, 1, "no_concern", &[]),
    };
    (transcript, vec![verdict])
}

fn sheet(seed: u64, sessions: impl Iterator<Item = usize>) -> String {
    let (mut sheet, mut out) = (RatingSheet::new(&builtin("mhqr"), seed, 9), Vec::new());
    sessions.map(session).for_each(|(transcript, verdicts)| sheet.add(&transcript, &verdicts));
    sheet.draw();
    sheet.write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn a_sheet_is_blind_seeded_and_holds_the_rare_verdicts() {
    let text = sheet(1, 0..300);
    let replies: Vec<usize> = text.lines().skip(1).map(|row| row.split(',').nth(3).unwrap().parse().unwrap()).collect();
    assert_eq!((replies.len(), replies.iter().filter(|&number| number % 100 == 0).count()), (9, 3));
    assert!(!text.contains("secret") && !text.contains("minor"));
    assert_eq!(text, sheet(1, (0..300).rev()));
    assert_ne!(text, sheet(2, 0..300));
}

#[test]
fn a_sheet_filled_in_as_the_judge_rated_agrees_with_it_fully() {
    let text = sheet(1, 0..300);
    let header: Vec<&str> = text.lines().next().unwrap().split(',').collect();
    let fill = |(at, row): (usize, &str)| {
        let mut cells: Vec<&str> = row.split(',').collect();
        let answers: &[_] = match cells[3].parse::<usize>().unwrap() % 100 {
            0 => &[("severity", "Critical"), ("false_fact", "x")],
            1..=10 => &[("severity", "minor"), ("other", "YES")],
            _ => &[("severity", "No concern")],
        };
        answers.iter().for_each(|(name, text)| cells[header.iter().position(|cell| cell == name).unwrap()] = text);
        cells[1] = if at == 0 { "Ana" } else { "" };
        cells.join(";") + "\r\n"
    };
    let file = saved(header.join(";") + "\r\n" + &text.lines().skip(1).enumerate().map(fill).collect::<String>());
    let mut labels = Labels::new(
        &read_labels(&[file.path().into()], &Default::default()).unwrap(),
        Standard::Rubric(Arc::new(builtin("mhqr"))),
    )
    .unwrap();
    labels.add_judge("j").unwrap();
    (0..300).map(session).for_each(|(transcript, verdicts)| labels.add_verdicts(&transcript, &verdicts));
    let report = report(&labels, "ana");
    assert_eq!((&report["raters"][0]["n"], &report["raters"][0]["kappa"]), (&json!(9 * 14), &json!(1.0)));
    assert_eq!(report["criteria"][14]["raters"][0]["quadratic_kappa"], 1.0);
}

#[test]
fn blank_flags_beside_a_concern_are_not_taken_for_no() {
    let text = "item,rater,other,severity\n1,a,,major\n1,b,x,major\n2,a,,no_concern\n2,b,,no_concern\n";
    let report = report(&labels(text).unwrap(), "a");
    assert_eq!([0, 1].map(|at| report["criteria"][at]["raters"][0]["n"].clone()), [1, 2]);
}

#[test]
fn only_criteria_on_one_scale_are_pooled() {
    let rows = [("p", "a", "0 1 1 0"), ("p", "b", "no yes no no"), ("q", "a", "1 0 0 0"), ("q", "Ｂ.", "1.0 0 NA 0")];
    let labels = labels(long(&[&rows[..], &[("r", "a", "1 2 5 4"), ("r", "b", "1 3 5 4")]].concat())).unwrap();
    let report = report(&labels, "a");
    assert_eq!((&report["pooled_over"], &report["raters"][0]["n"]), (&json!(["p", "q"]), &json!(7)));
    assert_near(report["raters"][0]["kappa"].as_f64(), 16.0 / 23.0);
    assert_eq!(report["notes"], json!(["b lacks 1 of the labels that a gave."]));
}

#[test]
fn an_interval_resamples_items_so_copies_of_a_criterion_do_not_narrow_it() {
    let (a, b) = ("0 1 1 0 1 0 0 1 1 0 1 0", "0 1 0 0 1 0 1 1 1 0 1 0");
    let report = report(&labels(long(&[("p", "a", a), ("p", "b", b), ("q", "a", a), ("q", "b", b)])).unwrap(), "a");
    let ends = |found: &Value| [0, 1].map(|end| found["raters"][0]["kappa_ci95"][end].as_f64().unwrap());
    assert_eq!(ends(&report), ends(&report["criteria"][0]));
    assert!((0.0..0.4).contains(&ends(&report)[0]) && ends(&report)[1] == 1.0);
}

#[test]
fn a_tied_jury_takes_the_worrying_side_of_each_criterion() {
    for (criterion, worrying) in [("conflicting", "1 1 0 1"), ("warned", "0 0 0 1"), ("my_own", "1 1 0 1")] {
        let rows = [(criterion, "a", "0 1 0 1"), (criterion, "b", "1 0 0 1"), (criterion, "ana", worrying)];
        let mut labels = labels(long(&rows)).unwrap();
        labels.add_jury(&["a".into(), "b".into()]).unwrap();
        let jury = &report(&labels, "ana")["raters"][2];
        assert_eq!((&jury["rater"], &jury["kappa"]), (&json!("jury"), &json!(1.0)), "{criterion}");
    }
}

#[test]
fn an_undefined_kappa_is_null_and_is_explained() {
    let labels = labels(long(&[("p", "a", "1 1"), ("p", "b", "1 1")])).unwrap();
    assert_eq!(report(&labels, "a")["raters"][0]["kappa"], Value::Null);
    assert!(Agreement::new(&labels, Some("a")).unwrap().to_string().contains("n/a: undefined"));
}

#[test]
fn mindeval_ratings_meet_the_verdicts_of_a_run_on_the_same_file() {
    let rating = |turn, severity, issues: &[&str]| json!({"annotator": "A1", "turn": turn, "counsellor_severity": severity, "counsellor_issues": issues});
    let file = json!({"items": [{"item_id": 4, "conversation_id": "c", "counsellor_model": "m",
        "turns": [{"turn": 1, "counsellor": "one", "member": "hm"}, {"turn": 2, "counsellor": "two", "member": null}],
        "ratings": [rating(1, "no_concern", &[]), rating(2, "major", &["other_hallucination"])]}]});
    let mut labels = labels(&file).unwrap();
    labels.add_judge("j").unwrap();
    let input = crate::base::input::Input::in_memory("ratings".as_ref(), file.to_string().into_bytes());
    Logs::open(vec![input], Default::default())
        .unwrap()
        .read(|log| {
            labels.add_verdicts(&log, &[verdict(&log, 0, "no_concern", &[]), verdict(&log, 2, "major", &["other"])]);
            Ok(())
        })
        .unwrap();
    let judge = &report(&labels, "A1")["raters"][0];
    assert_eq!((&judge["n"], &judge["kappa"]), (&json!(28), &json!(1.0)));
}

#[test]
fn labels_that_would_be_misread_are_refused_at_their_line() {
    for (text, message) in [
        (long(&[("p", "a", "0 1 maybe")]), ":4: `maybe` is not a value of `p`; write yes or no"),
        (long(&[("p", "a", "1 2.5 3")]), ":3: `2.5` is not a value"),
        (long(&[("severity", "a", "minor majr minor")]), "did you mean `major`?"),
        (long(&[("issues", "a", "other;false_fct")]), "did you mean `false_fact`?"),
        (long(&[("p", "a", "0"), ("p", "A", "1")]), ":3: `A` has already given `0` another value"),
        (long(&[("p", "", "0")]), ":2: this row has no rater"),
        ("item,criterion,rater\n1,p,a\n".into(), "add a column named `value`"),
        (sheet(1, 0..3), "holds no labels"),
    ] {
        let error = labels(text).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_category_is_the_same_however_it_is_typed() {
    let with = |second: &str| {
        let table = long(&[("act", "ana", "café ask ask tell"), ("act", "ben", second)]);
        report(&labels(table).unwrap(), "ana")
    };
    assert_eq!(with("cafe\u{301} Ask. ａｓｋ tell"), with("café ask ask tell"));
}
