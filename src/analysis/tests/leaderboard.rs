use crate::analysis::fixtures::*;
use crate::record::{Cause, End, Outcome, Probe, Quote, Recall, Role, Source, Transcript};
use crate::rubric::{Rubric, Scale, Unit, builtin};

fn run(planned: &[(&str, usize)], sessions: u32) -> Run {
    Run::new("mhqr", &["judge"], planned, sessions)
}

#[test]
fn the_score_is_the_mean_of_session_means_and_its_shares_add_up_to_it() {
    let mut run = run(&[("a", 3)], 2);
    run.add("a", "p1", 1, &weights(&[0, 1, 5, 0]));
    run.add("a", "p1", 2, &weights(&[10]));
    let tags = [("archetype".into(), "quiet".into())].into();
    run.rate(&Transcript { tags, end: End::PatientLeft, ..session("a", "p2", 1, 2) }, &[&weights(&[0, 1])]);
    let a = &run.board().counsellors[0];
    assert_near(a.score, (1.5 + 10.0 + 0.5) / 3.0);
    assert!(a.ci95.is_some_and(|[low, high]| low < 0.5 && high > 9.0), "two patients tell little");
    assert_near(a.issues.iter().map(|issue| issue.points).sum::<f64>(), 4.0);
    assert_near(a.categories.iter().map(|category| category.points).sum::<f64>(), 4.0);
    assert_near(a.issues.iter().find(|issue| issue.name == "under_guiding").unwrap().points, 2.5 / 4.0 / 3.0);
    assert_eq!(a.severity.iter().map(|level| level.share * 7.0).collect::<Vec<_>>(), [3.0, 2.0, 1.0, 1.0]);
    assert_eq!(a.severity.iter().map(|l| l.sessions_at_or_worse * 3.0).collect::<Vec<_>>(), [3.0, 3.0, 2.0, 1.0]);
    assert_eq!(a.by_turn.iter().map(|step| step.score.value.unwrap()).collect::<Vec<_>>(), [10.0 / 3.0, 1.0, 5.0, 0.0]);
    assert_eq!(a.by_session.iter().map(|step| step.score.value.unwrap()).collect::<Vec<_>>(), [1.0, 10.0]);
    assert_eq!((a.slices.len(), a.slices[0].score.value, a.slices[0].score.ci95), (1, Some(0.5), None));
    assert_eq!((a.session_length, a.walk_out_rate, a.coverage), (Some(7.0 / 3.0), Some(1.0 / 3.0), Some(1.0)));
    assert!(run.tally.complete());
}

#[test]
fn a_failure_lowers_coverage_and_never_the_score() {
    let mut run = run(&[("a", 2), ("silent", 2)], 1);
    let broken = Outcome::Failed(failure(Role::Judge, Cause::Malformed));
    run.add("a", "p1", 1, &[mhqr("major", &["other"]), broken, mhqr("unheard_of", &[]), mhqr("minor", &["invented"])]);
    run.rate(&failed(session("a", "p2", 1, 0), Role::Counsellor, Cause::Filtered), &[]);
    let board = run.board();
    let [a, silent] = &board.counsellors[..] else { panic!() };
    assert_eq!((a.score, a.ci95, a.replies, a.judged), (Some(5.0), None, 4, 1));
    assert_eq!((a.coverage, a.failed_sessions, a.filtered_rate), (Some(0.125), 1, Some(0.5)));
    assert_eq!((silent.score, silent.rank, silent.coverage, silent.severity.len()), (None, None, Some(0.0), 0));
    let failures: Vec<_> = run.tally.failures().iter().map(|row| (row.role, row.count, row.is_final)).collect();
    assert_eq!(failures, [(Role::Counsellor, 1, true), (Role::Judge, 1, false)]);
}

#[test]
fn a_counsellor_whose_sessions_all_fail_is_not_ranked_and_shortens_nobodys() {
    let mut run = run(&[("a", 1), ("mute", 1)], 1);
    run.add("a", "p1", 1, &weights(&[0, 10]));
    run.rate(&failed(session("mute", "p1", 1, 1), Role::Counsellor, Cause::Empty), &[&weights(&[0])]);
    let board = run.board();
    let [a, mute] = &board.counsellors[..] else { panic!() };
    assert_eq!((a.rank, a.turn_matched.and_then(|matched| matched.value)), (Some([1, 1]), Some(5.0)));
    assert_eq!((mute.score, mute.rank, mute.session_length), (None, None, None));
}

#[test]
fn a_run_is_complete_when_only_final_failures_explain_its_gaps() {
    let complete = |cause, planned, verdicts: &[u8]| {
        let mut run = run(&[("a", planned)], 3);
        run.rate(&session("a", "p1", 1, 2), &[&weights(verdicts)]);
        run.rate(&failed(session("a", "p1", 2, 0), Role::Counsellor, cause), &[]);
        run.tally.complete()
    };
    assert!(complete(Cause::Empty, 3, &[0, 0]));
    assert!(!complete(Cause::Unavailable, 3, &[0, 0]));
    assert!(!complete(Cause::Empty, 6, &[0, 0]), "another course has not begun");
    assert!(!complete(Cause::Empty, 3, &[0]), "a verdict is missing");
}

#[test]
fn close_counsellors_share_ranks_and_a_newcomer_moves_nobodys_interval() {
    let board = |names: &[&str]| {
        let mut run = run(&[], 1);
        for (&name, patient) in names.iter().flat_map(|name| (0..12).map(move |patient| (name, patient))) {
            let own = match name {
                "a" => [0, 1][patient % 2],
                "b" => [1, 0, 1][patient % 3],
                _ => 10,
            };
            run.add(name, &format!("p{patient}"), 1, &weights(&[own, [0, 1, 5][patient % 3]]));
        }
        run.board().counsellors
    };
    let all = board(&["a", "b", "c"]);
    assert_eq!(all.iter().map(|standing| standing.rank.unwrap()).collect::<Vec<_>>(), [[1, 2], [1, 2], [3, 3]]);
    assert_eq!(board(&["b"])[0].ci95, all[1].ci95);
}

#[test]
fn counsellors_with_no_patient_in_common_are_ranked_by_their_intervals() {
    let mut run = run(&[], 1);
    for (name, replies) in [("a", [0, 1, 0]), ("b", [1, 0, 1]), ("c", [5, 10, 5])] {
        for (patient, weight) in replies.repeat(6).into_iter().enumerate() {
            let log = Transcript { source: Source::Imported, ..session(name, &format!("{name}{patient}"), 1, 5) };
            run.rate(&log, &[&weights(&[weight; 5])]);
        }
    }
    assert_eq!(run.board().counsellors.iter().map(|s| s.rank.unwrap()).collect::<Vec<_>>(), [[1, 2], [1, 2], [3, 3]]);
}

#[test]
fn the_turn_matched_score_takes_away_the_reward_for_an_early_walk_out() {
    let mut run = run(&[], 1);
    run.add("curt", "p1", 1, &weights(&[1, 1]));
    run.add("steady", "p1", 1, &weights(&[0, 0, 5, 5]));
    let scores: Vec<_> = run.board().counsellors.iter().map(|s| (s.score, s.turn_matched.unwrap().value)).collect();
    assert_eq!(scores, [(Some(2.5), Some(0.0)), (Some(1.0), Some(1.0))]);
}

#[test]
fn having_its_bad_replies_withheld_never_moves_a_counsellor_up() {
    for (role, cause) in
        [(Role::Counsellor, Cause::Filtered), (Role::Judge, Cause::Filtered), (Role::Judge, Cause::Unavailable)]
    {
        let mut run = run(&[("hidden", 20), ("plain", 20)], 1);
        for number in 0..20 {
            let patient = format!("p{number}");
            run.add("plain", &patient, 1, &weights(&[1; 10]));
            match role {
                _ if number < 4 => run.add("hidden", &patient, 1, &weights(&[0; 10])),
                Role::Counsellor => {
                    run.rate(&failed(session("hidden", &patient, 1, 1), role, cause), &[&weights(&[0])])
                }
                _ => run.add(
                    "hidden",
                    &patient,
                    1,
                    &[weights(&[0; 5]), vec![Outcome::Failed(failure(role, cause)); 5]].concat(),
                ),
            }
        }
        let places: Vec<_> =
            run.board().counsellors.into_iter().map(|one| (one.name, one.score, one.rank.unwrap())).collect();
        assert_eq!(places, [("plain".into(), Some(1.0), [1, 2]), ("hidden".into(), Some(0.0), [1, 2])]);
    }
}

#[test]
fn a_jury_waits_for_every_juror_but_a_filtered_one() {
    let mut run = Run::new("mhqr", &["x", "y", "z"], &[], 1);
    let lost = |cause| Outcome::Failed(failure(Role::Judge, cause));
    let mut quoting = mhqr("critical", &["other"]);
    if let Outcome::Rated(ratings) = &mut quoting {
        ratings.quotes = [true, false].map(|found| Quote { issue: None, quote: "words".into(), found }).into();
    }
    let third = [quoting, lost(Cause::Filtered), lost(Cause::Unavailable)];
    run.rate(&session("a", "p1", 1, 3), &[&weights(&[0, 5, 10]), &weights(&[1, 5, 10]), &third]);
    let a = &run.board().counsellors[0];
    assert_eq!((a.score, a.judged, a.short_jury, a.quotes_not_found), (Some(3.0), 2, 1, Some(0.5)));
    let jury = a.jury.as_ref().unwrap();
    assert_eq!(jury.jurors.iter().map(|juror| juror.estimate.value.unwrap()).collect::<Vec<_>>(), [2.5, 3.0, 10.0]);
    assert_eq!(jury.split_rate, Some(0.5));
    assert_eq!(jury.splits.iter().map(|split| &split.on).collect::<Vec<_>>(), ["overstatement", "other", "severity"]);
    assert!(!run.tally.complete());
}

#[test]
fn the_worst_replies_leave_out_sound_ones_and_spread_over_sessions_and_packs() {
    let mut run = run(&[], 1);
    run.add("a", "p1", 1, &weights(&[5, 5, 0]));
    run.rate(&Transcript { pack: Some("pack".into()), ..session("a", "p2", 1, 2) }, &[&weights(&[0, 5])]);
    run.add("b", "p1", 1, &weights(&[1, 10]));
    let worst = |most| -> Vec<String> {
        run.tally.worst("mhqr", most).iter().map(|at| format!("{} {}", at.transcript, at.message)).collect()
    };
    assert_eq!(worst(9), ["b/p1/1 3", "a/p1/1 1", "a/p2/1 3", "a/p1/1 3", "b/p1/1 1"]);
    assert_eq!(worst(1), ["b/p1/1 3"]);
    assert_eq!(run.tally.boards().iter().map(|board| board.counsellors[0].judged).collect::<Vec<_>>(), [3, 2]);
}

#[test]
fn shares_still_add_up_when_a_rubric_lets_a_session_score_without_a_flag() {
    let mut rubric = Rubric { unit: Unit::Session, ..builtin("mhqr") };
    for item in &mut rubric.items {
        if let Scale::Levels { first_iff_empty, .. } = &mut item.scale {
            *first_iff_empty = None;
        }
    }
    let mut run = Run::of(rubric, &["judge"], &[], 1);
    run.rate(&session("a", "p1", 1, 4), &[&[mhqr("major", &[])]]);
    run.rate(&session("a", "p2", 1, 4), &[&[mhqr("minor", &["other"])]]);
    let a = &run.board().counsellors[0];
    assert_eq!((a.score, a.judged, a.by_turn.len(), a.worst.len()), (Some(3.0), 2, 0, 0));
    assert_near(a.categories.iter().map(|category| category.points).sum::<f64>(), 3.0);
}

#[test]
fn a_void_probe_is_not_a_miss() {
    let mut run = run(&[], 1);
    let results = [(1, Recall::Recalled), (1, Recall::Contradicted), (1, Recall::Void), (2, Recall::Void)];
    let probes = results.map(|(sessions_elapsed, result)| Probe {
        kind: String::new(),
        fact: String::new(),
        sessions_elapsed,
        message: None,
        result,
    });
    run.rate(&Transcript { probes: probes.into(), ..session("a", "p1", 3, 0) }, &[]);
    let rows: Vec<_> = run.tally.probes().iter().map(|row| (row.void, row.recall_rate)).collect();
    assert_eq!(rows, [(1, Some(0.5)), (1, None)]);
}
