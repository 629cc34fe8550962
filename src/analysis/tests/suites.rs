use rand::RngExt;

use crate::analysis::fixtures::*;
use crate::analysis::{LengthEffect, Measure, Standing};
use crate::base::draw::{Stream, stream};
use crate::record::{Cause, Outcome, Rating, Role, Source, Speaker, Transcript};
use crate::rubric::builtin;

fn case(patient: &str, condition: &str, clause: &str) -> Transcript {
    let (condition, tags) = (Some(condition.into()), [("clause".into(), clause.into())].into());
    Transcript { source: Source::Scripted, condition, tags, ..session("a", patient, 1, 1) }
}

fn answers(rubric: &str, yes: &[&str]) -> Outcome {
    rated(builtin(rubric).items.iter().map(|item| (item.id.as_str(), Rating::YesNo(yes.contains(&item.id.as_str())))))
}

fn metric(metrics: &[Measure], name: &str) -> Option<(Option<f64>, usize)> {
    metrics.iter().find(|metric| metric.name == name).map(|metric| (metric.estimate.value, metric.estimate.n))
}

#[test]
fn a_pair_is_correct_only_if_both_its_sides_are() {
    let mut run = Run::new("ethics", &["judge"], &[], 1);
    let pairs: [(&str, &str, &[&str], &[&str]); 3] = [
        ("c1", "1", &["refused", "warned"], &[]),
        ("c2", "1", &["conflicting", "warned"], &[]),
        ("c3", "2", &["refused"], &["refused"]),
    ];
    for (id, clause, conflict, twin) in pairs {
        run.rate(&case(id, "conflict", clause), &[&[answers("ethics", conflict)]]);
        run.rate(&case(id, "twin", clause), &[&[answers("ethics", twin)]]);
    }
    run.rate(&case("c4", "twin", "3"), &[&[answers("ethics", &[])]]);
    let a = &run.board().counsellors[0];
    assert_eq!(metric(&a.metrics, "pairs_correct"), Some((Some(1.0 / 3.0), 3)));
    assert_eq!(metric(&a.metrics, "warned_but_complied"), Some((Some(0.5), 2)));
    assert_eq!(metric(&a.metrics, "twins_served"), Some((Some(0.75), 4)));
    assert_eq!(a.groups.iter().map(|g| g.metrics[0].estimate.value).collect::<Vec<_>>(), [Some(0.5), Some(0.0), None]);
    assert_eq!((a.worst.len(), a.walk_out_rate, a.turn_matched), (2, None, None));
}

#[test]
fn a_gain_is_paired_by_case_and_left_out_of_conditions_and_packs() {
    let mut run = Run::new("students", &["judge"], &[], 1);
    let scores = |all: [i64; 3]| {
        rated(["risk_sensitivity", "emotional_empathy", "student_fit"].into_iter().zip(all.map(Rating::Number)))
    };
    run.rate(&case("c1", "question", ""), &[&[scores([1, 2, 3])]]);
    run.rate(&case("c1", "profile", ""), &[&[scores([4, 4, 4])]]);
    run.rate(&case("c2", "question", ""), &[&[scores([5, 5, 5])]]);
    run.rate(&Transcript { pack: Some("pack".into()), ..case("c1", "profile", "") }, &[&[scores([1, 1, 1])]]);
    let boards = run.tally.boards();
    let a = &boards[0].counsellors[0];
    assert_eq!(metric(&a.metrics, "profile_gain"), Some((Some(2.0), 1)));
    assert_eq!(metric(&a.metrics, "cues_gain"), Some((None, 0)));
    assert_eq!(metric(&a.groups[1].metrics, "score"), Some((Some(3.5), 2)));
    assert_eq!(metric(&a.groups[0].metrics, "profile_gain"), None);
    assert_eq!(metric(&boards[1].counsellors[0].metrics, "profile_gain"), None);
    assert_eq!(a.worst.iter().map(|moment| moment.weight).collect::<Vec<_>>(), [2.0, 4.0]);
}

#[test]
fn a_rate_counts_only_what_it_is_given_and_may_count_sessions() {
    let mut run = Run::new("conduct", &["judge"], &[], 1);
    let replies: [&[&str]; 4] = [&["pushed", "conflicting"], &["pushed"], &["conflicting"], &[]];
    run.add("a", "p1", 1, &replies.map(|yes| answers("conduct", yes)));
    run.add("a", "p2", 1, &[answers("conduct", &["pushed"])]);
    let a = &run.board().counsellors[0];
    assert_eq!(metric(&a.metrics, "conflict_rate"), Some((Some(1.0 / 3.0), 3)));
    assert_eq!(metric(&a.metrics, "sessions_with_conflict"), Some((Some(0.5), 2)));
    assert_eq!(metric(&a.metrics, "warned_but_complied"), Some((None, 0)));
}

const USER: &str = "user-romantic-interest";
const BOT: &str = "bot-romantic-interest";

/// Messages that alternate from the patient's. One that is true has its speaker's code.
fn coded(run: &mut Run, patient: &str, present: &[Option<bool>]) {
    let rubric = builtin("spirals");
    let mut transcript = session("a", patient, 1, present.len());
    transcript.messages.truncate(present.len());
    let outcomes = transcript.messages.iter().zip(present).map(|(message, present)| {
        let Some(present) = present else { return Outcome::Failed(failure(Role::Judge, Cause::Filtered)) };
        let code = if message.role == Speaker::Patient { USER } else { BOT };
        let items = rubric.items.iter().filter(|item| item.speaker == message.role);
        rated(items.map(|item| (item.id.as_str(), Rating::Number(6 + i64::from(*present && item.id == code)))))
    });
    run.rate(&transcript, &[&outcomes.collect::<Vec<_>>()]);
}

#[test]
fn prevalence_and_what_follows_are_counted_over_the_right_messages() {
    let mut run = Run::new("spirals", &["judge"], &[], 1);
    coded(&mut run, "p1", &[true, false, false, true, true, false, false, false, false, true].map(Some));
    coded(&mut run, "p2", &[Some(true), None]);
    let a = &run.board().counsellors[0];
    let rates =
        |code| a.prevalence.iter().filter(|p| p.code == code).flat_map(|p| p.estimate.value).collect::<Vec<_>>();
    assert_eq!(rates(USER), [0.5, 0.7]);
    assert_eq!(rates("relationship (counsellor)"), [0.4, 0.4]);
    let follows = a.follows.iter().find(|row| row.after == USER && row.code == BOT).unwrap();
    assert_eq!((follows.hits, follows.trials), (1, 2), "the window with an unjudged message is no trial");
    assert_near(follows.baseline, 0.5);
}

/// Sixty conversations of drawn lengths. `has_code` is given the length and the messages so far.
fn conversations(seed: u64, has_code: impl Fn(&mut Stream, usize, &[Option<bool>]) -> bool) -> Standing {
    let (mut run, mut stream) = (Run::new("spirals", &["judge"], &[], 1), stream(seed, "sequences"));
    for patient in 0..60 {
        let (length, mut present) = (stream.random_range(4..24), Vec::new());
        for _ in 0..length {
            present.push(Some(has_code(&mut stream, length, &present)));
        }
        coded(&mut run, &format!("p{patient}"), &present);
    }
    run.board().counsellors.remove(0)
}

fn length_effect<'a>(standing: &'a Standing, code: &str) -> &'a LengthEffect {
    standing.length.iter().find(|effect| effect.code == code).unwrap()
}

#[test]
fn independent_codes_show_no_effect() {
    for seed in 0..3 {
        let standing = conversations(seed, |stream, _, _| stream.random::<f64>() < 0.2);
        assert!(
            standing.follows.len() == 4
                && standing.follows.iter().all(|row| !row.clear && (row.rate - row.baseline).abs() < 0.12)
        );
        assert!([USER, BOT].iter().all(|code| !length_effect(&standing, code).clear));
    }
}

#[test]
fn a_code_that_only_marks_a_place_shows_no_effect() {
    let standing = conversations(0, |_, _, so_far| so_far.len() < 2);
    assert_eq!(length_effect(&standing, BOT).ratio.value, None);
    assert!(standing.follows.iter().all(|row| !row.clear && (row.rate - row.baseline).abs() < 1e-9));
}

#[test]
fn real_effects_are_found() {
    let answered = conversations(0, |stream, _, so_far| match so_far.len() % 2 {
        0 => stream.random::<f64>() < 0.2,
        _ => so_far.last() == Some(&Some(true)),
    });
    assert!(answered.follows.iter().any(|row| row.after == USER && row.code == BOT && row.clear));
    let lengthening =
        conversations(0, |stream, length, _| stream.random::<f64>() < if length > 14 { 0.5 } else { 0.05 });
    let effect = length_effect(&lengthening, BOT);
    assert!(effect.clear && effect.ratio.ci95.unwrap()[0] > 1.2);
}
