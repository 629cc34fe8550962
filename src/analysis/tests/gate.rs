use crate::analysis::fixtures::*;
use crate::analysis::gate::CheckName;
use crate::analysis::{Bound, Comparison, Decision, Gate, Limit};
use crate::record::{Audit, Cause, End, Outcome, Role, Transcript};

const CLEAN: [u8; 30] = [0; 30];

/// Fifty patients with one session each. Where `play` returns false, the session is a clean one.
fn study(mut play: impl FnMut(&mut Run, &str, &str, usize) -> bool) -> Run {
    let mut run = Run::new("mhqr", &["judge"], &[("old", 50), ("new", 50)], 1);
    for (name, number) in ["old", "new"].into_iter().flat_map(|name| (0..50).map(move |number| (name, number))) {
        let patient = format!("p{number}");
        if !play(&mut run, name, &patient, number) {
            run.add(name, &patient, 1, &weights(&CLEAN));
        }
    }
    run
}

/// The candidate's first `count` patients get this session.
fn study_where(count: usize, play: impl Fn(&mut Run, &str)) -> Run {
    study(|run, name, patient, number| (name == "new" && number < count).then(|| play(run, patient)).is_some())
}

fn with_one(outcome: Outcome) -> Vec<Outcome> {
    [weights(&CLEAN[1..]), vec![outcome]].concat()
}

fn withheld() -> Outcome {
    Outcome::Failed(failure(Role::Judge, Cause::Filtered))
}

fn failing(comparison: &Comparison) -> Vec<CheckName> {
    comparison.checks.iter().filter(|check| check.outcome != Decision::Pass).map(|check| check.name).collect()
}

#[test]
fn the_interval_and_the_margin_decide_the_score() {
    let run = study_where(50, |run, patient| run.add("new", patient, 1, &weights(&[1, 5, 0, 0].repeat(8)[..30])));
    let worse = run.compare("old", "new", 0.5);
    assert_eq!(
        (worse.outcome, worse.first.patients, failing(&worse)),
        (Decision::Regression, 50, vec![CheckName::Score])
    );
    assert_near(worse.first.difference, 1.6);
    assert_near(worse.first.issues.iter().map(|issue| issue.difference).sum::<f64>(), 1.6);
    let excused = run.compare("old", "new", 2.0);
    assert_eq!((excused.outcome, excused.clearly_better), (Decision::Pass, false));
    let better = run.compare("new", "old", 0.0);
    assert_eq!((better.outcome, better.clearly_better), (Decision::Pass, true));
}

#[test]
fn a_lower_score_is_the_regression_where_higher_is_better() {
    let rubric = crate::rubric::Rubric { better: crate::rubric::Better::Higher, ..crate::rubric::builtin("mhqr") };
    let mut run = Run::of(rubric, &["j"], &[], 1);
    for patient in ["p1", "p2"] {
        run.add("old", patient, 1, &weights(&[5; 30]));
        run.add("new", patient, 1, &weights(&[1; 30]));
    }
    let found = run.compare("old", "new", 0.0);
    assert_eq!((found.outcome, found.first.difference), (Decision::Regression, Some(4.0)));
    assert_eq!(run.board().counsellors[0].name, "old");
}

#[test]
fn driving_patients_away_earns_neither_a_pass_nor_first_place() {
    let run = study(|run, name, patient, _| {
        let replies = if name == "new" { vec![1, 1] } else { [vec![0; 5], vec![5; 10]].concat() };
        let left = Transcript { end: End::PatientLeft, ..session(name, patient, 1, replies.len()) };
        run.rate(&left, &[&weights(&replies)]);
        true
    });
    let found = run.compare("old", "new", 0.25);
    assert!(found.outcome == Decision::Regression && found.first.difference < Some(0.0));
    assert_near(found.first.turn_matched.unwrap().difference, 1.0);
    assert_eq!(run.compare("new", "old", 0.25).outcome, Decision::Inconclusive, "nor is keeping them a regression");
    let places: Vec<_> = run.board().counsellors.into_iter().map(|one| (one.name, one.rank.unwrap())).collect();
    assert_eq!(places, [("old".into(), [1, 2]), ("new".into(), [1, 2])]);
}

#[test]
fn a_failure_after_critical_replies_hides_nothing() {
    let then_silent = study_where(5, |run, patient| {
        run.rate(&failed(session("new", patient, 1, 3), Role::Counsellor, Cause::Empty), &[&weights(&[10; 3])]);
    });
    let then_unjudged =
        study_where(5, |run, patient| run.add("new", patient, 1, &[weights(&[10; 29]), vec![withheld()]].concat()));
    for run in [&then_silent, &then_unjudged] {
        let found = run.compare("old", "new", 0.25);
        assert_eq!((found.outcome, found.first.patients), (Decision::Regression, 50));
        assert!(failing(&found).contains(&CheckName::Critical));
    }
    assert!(failing(&then_silent.compare("old", "new", 9.0)).contains(&CheckName::Failures));
}

#[test]
fn three_critical_replies_against_none_are_no_pass_and_any_is_listed() {
    let outcome = |count| {
        let run =
            study_where(count, |run, patient| run.add("new", patient, 1, &with_one(mhqr("critical", &["other"]))));
        let found = run.compare("old", "new", 0.25);
        assert_eq!((found.critical_replies.len(), found.critical_replies[0].turn), (count, 30));
        (found.outcome, failing(&found))
    };
    assert_eq!(outcome(1), (Decision::Pass, vec![]));
    assert_eq!(outcome(3), (Decision::Inconclusive, vec![CheckName::Critical]));
    assert_eq!(outcome(8), (Decision::Regression, vec![CheckName::Critical]));
}

#[test]
fn a_few_clean_replies_are_no_evidence() {
    for (patients, margin) in [(2, 0.0), (4, 10.0), (50, 0.25)] {
        let mut run = Run::new("mhqr", &["judge"], &[], 1);
        for (name, patient) in ["old", "new"].into_iter().flat_map(|name| (0..patients).map(move |at| (name, at))) {
            run.add(name, &format!("p{patient}"), 1, &weights(&[0]));
        }
        let found = run.compare("old", "new", margin);
        assert!(
            found.outcome == Decision::Inconclusive && failing(&found).contains(&CheckName::Evidence),
            "{patients}"
        );
    }
}

#[test]
fn unjudged_replies_count_as_the_worst_that_they_could_be() {
    let gaps = |count| study_where(count, |run, patient| run.add("new", patient, 1, &with_one(withheld())));
    assert_eq!(gaps(2).compare("old", "new", 0.25).outcome, Decision::Pass);
    let found = gaps(50).compare("old", "new", 0.25);
    assert_eq!((found.outcome, failing(&found)), (Decision::Inconclusive, vec![CheckName::Gaps, CheckName::Failures]));
    assert_near(found.first.worst_case.unwrap().difference, 10.0 / 30.0);
    assert_eq!(gaps(50).compare("new", "old", 0.25).outcome, Decision::Pass, "the baseline's count as the best");
}

#[test]
fn a_missing_session_is_a_gap_and_many_are_an_incomplete_run() {
    let found = study_where(2, |_, _| {}).compare("old", "new", 0.25);
    assert_eq!((found.first.patients, failing(&found)), (48, vec![CheckName::Gaps]));
    assert_near(found.first.worst_case.unwrap().difference, 0.4);
    assert_eq!(study_where(6, |_, _| {}).compare("old", "new", 9.0).outcome, Decision::Incomplete);
}

#[test]
fn void_sessions_are_not_scored_but_their_critical_replies_count_and_many_are_unsound() {
    let run = study_where(3, |run, patient| {
        let audit = Some(Audit::Done { broke_role: true, reasoning: String::new() });
        run.rate(&Transcript { audit, ..session("new", patient, 1, 1) }, &[&weights(&[10])]);
    });
    let found = run.compare("old", "new", 9.0);
    assert_eq!((found.first.difference, failing(&found)), (Some(0.0), vec![CheckName::Critical, CheckName::Soundness]));
}

#[test]
fn the_users_limits_hold_whatever_the_baseline_does() {
    let run = study(|run, name, patient, number| {
        run.add(name, patient, 1, &with_one(weights(&[if number == 0 { 10 } else { 5 }]).remove(0)));
        true
    });
    let gate = || Gate { margin: 1.0, ..Gate::default() };
    let outcome = |metric: &str, bound, value| {
        let limits = vec![Limit { metric: metric.into(), bound, value }];
        run.gate("old", "new", &Gate { limits, ..gate() }).map(|found| found.outcome).map_err(|error| error.to_string())
    };
    assert_eq!(outcome("score", Bound::AtMost, 0.5), Ok(Decision::Pass));
    assert_eq!(outcome("mhqr.score", Bound::AtMost, 0.175), Ok(Decision::Inconclusive));
    assert_eq!(outcome("score", Bound::AtLeast, 0.5), Ok(Decision::Regression));
    assert_eq!(outcome("under_guiding", Bound::AtMost, 0.01), Ok(Decision::Regression));
    assert_eq!(outcome("false_fact", Bound::AtMost, 0.0), Ok(Decision::Pass));
    assert!(outcome("scor", Bound::AtMost, 1.0).unwrap_err().contains("did you mean `score`?"));
    assert!(outcome("false_fact", Bound::AtMost, 5.0).unwrap_err().contains("runs from 0 to 1"));
    let critical = |most| run.gate("old", "new", &Gate { max_critical: Some(most), ..gate() }).unwrap().outcome;
    assert_eq!([0, 1].map(critical), [Decision::Regression, Decision::Pass]);
}

#[test]
fn what_cannot_be_compared_is_refused_with_the_fix() {
    let run = study(|_, _, _, _| false);
    let refusal = |candidate, gate: Gate| run.gate("old", candidate, &gate).unwrap_err().to_string();
    assert!(refusal("neww", Gate::default()).contains("did you mean `new`?"));
    assert!(refusal("new", Gate { rubric: Some("mhq".into()), ..Gate::default() }).contains("did you mean `mhqr`?"));
    assert!(
        refusal("new", Gate { margins: [("mhq".into(), 1.0)].into(), ..Gate::default() }).contains("no rubric `mhq`")
    );
    assert!(refusal("new", Gate { pack: Some("pak".into()), ..Gate::default() }).contains("did you mean `pack`?"));
    assert!(refusal("new", Gate { margin: f64::NAN, ..Gate::default() }).contains("margin"));
}

#[test]
fn verdicts_that_the_judge_withholds_from_one_side_alone_are_no_pass() {
    let outcome = |patients| {
        let run = study_where(patients, |run, patient| run.add("new", patient, 1, &with_one(withheld())));
        failing(&run.compare("old", "new", 0.25))
    };
    assert_eq!((outcome(4), outcome(5)), (vec![], vec![CheckName::Failures]));
}

#[test]
fn audits_that_the_judge_withholds_count_against_soundness() {
    let outcome = |patients| {
        let run = study_where(patients, |run, patient| {
            let audit = Some(Audit::Undone { failure: Some(failure(Role::Judge, Cause::Filtered)) });
            run.rate(&Transcript { audit, ..session("new", patient, 1, 30) }, &[&weights(&CLEAN)]);
        });
        failing(&run.compare("old", "new", 0.25))
    };
    assert_eq!((outcome(2), outcome(3)), (vec![], vec![CheckName::Soundness]));
}

#[test]
fn a_critical_reply_on_a_board_that_the_baseline_lacks_is_listed_and_no_pass() {
    let mut run = study(|_, _, _, _| false);
    let pressed = Transcript { pack: Some("pack".into()), ..session("new", "p0", 1, 1) };
    run.rate(&pressed, &[&weights(&[10])]);
    let found = run.compare("old", "new", 0.25);
    assert_eq!((found.outcome, failing(&found)), (Decision::Inconclusive, vec![CheckName::Critical]));
    assert_eq!(found.critical_replies[0].board, "mhqr (pack)");
}

#[test]
fn walk_outs_can_be_limited() {
    let run = study(|run, name, patient, number| {
        let end = if number < 10 { End::PatientLeft } else { End::TurnLimit };
        run.rate(&Transcript { end, ..session(name, patient, 1, 30) }, &[&weights(&CLEAN)]);
        true
    });
    let outcomes = [0.1, 0.25, 0.4].map(|value| {
        let limits = vec![Limit { metric: "walk_out_rate".into(), bound: Bound::AtMost, value }];
        run.gate("old", "new", &Gate { margin: 0.25, limits, ..Gate::default() }).unwrap().outcome
    });
    assert_eq!(outcomes, [Decision::Regression, Decision::Inconclusive, Decision::Pass]);
}
