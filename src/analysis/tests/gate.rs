use rand::RngExt;

use crate::analysis::fixtures::*;
use crate::analysis::paired::Paired;
use crate::analysis::{Comparison, Decision, compare};
use crate::draw::{Stream, stream};
use crate::record::{Cause, Role};
use crate::rubric::Better;

fn run(name: &str, patients: &[u8]) -> Run {
    let mut run = Run::new("mhqr", &["judge"], &[(name, patients.len())], 1);
    for (patient, &weight) in patients.iter().enumerate() {
        run.add(name, &format!("p{patient}"), 1, &weights(&[weight]));
    }
    run
}

fn gate(old: &[u8], new: &[u8], margin: f64) -> Comparison {
    compare((&run("old", old).tally, "old"), (&run("new", new).tally, "new"), "mhqr", None, margin, 0.9).unwrap()
}

#[test]
fn the_interval_and_the_margin_decide_the_outcome() {
    let (good, bad) = ([0, 1, 0, 1, 0, 0], [5, 5, 5, 10, 5, 5]);
    let worse = gate(&good, &bad, 0.5);
    assert_eq!((worse.outcome, worse.difference, worse.patients), (Decision::Regression, Some(5.5), 6));
    assert_near(worse.issues.iter().map(|issue| issue.difference).sum::<f64>(), 5.5);
    assert_eq!(worse.issues.last().unwrap().name, "overstatement");
    assert_eq!(gate(&good, &bad, 9.0).outcome, Decision::Pass);
    assert_eq!(gate(&bad, &good, 0.0).outcome, Decision::Pass);
    assert_eq!(gate(&good, &good, 0.0).outcome, Decision::Pass);
    let open = gate(&good, &[1, 0, 0, 1, 5, 0], 0.5);
    assert!(open.outcome == Decision::Inconclusive && open.patients_needed > Some(6));
    let lone = gate(&[0], &[10], 0.5);
    assert_eq!((lone.outcome, lone.ci95), (Decision::Inconclusive, None));
}

#[test]
fn a_lower_score_is_the_regression_where_higher_is_better() {
    let mut run =
        Run::of(crate::rubric::Rubric { better: Better::Higher, ..crate::rubric::builtin("mhqr") }, &["j"], &[], 1);
    for patient in ["p1", "p2"] {
        run.add("old", patient, 1, &weights(&[5]));
        run.add("new", patient, 1, &weights(&[1]));
    }
    let found = compare((&run.tally, "old"), (&run.tally, "new"), "mhqr", None, 0.0, 1.0).unwrap();
    assert_eq!((found.outcome, found.difference), (Decision::Regression, Some(4.0)));
    assert_eq!(run.board().counsellors[0].name, "old");
}

#[test]
fn only_patients_complete_for_both_are_paired() {
    let mut run = Run::new("mhqr", &["judge"], &[("old", 10), ("new", 10)], 2);
    for (patient, number) in ["p1", "p2", "p3", "p4", "p5"].into_iter().flat_map(|p| [(p, 1), (p, 2)]) {
        match (patient, number) {
            ("p3", 2) => run.rate(&failed(session("new", patient, 2, 1), Role::Counsellor, Cause::Empty), &[]),
            ("p4", 2) => run.rate(&session("new", patient, 2, 2), &[&weights(&[0])]),
            ("p5", 2) => continue,
            _ => run.add("new", patient, number, &weights(&[0])),
        }
        run.add("old", patient, number, &weights(&[1]));
    }
    let gate = |floor| compare((&run.tally, "old"), (&run.tally, "new"), "mhqr", None, 0.0, floor).unwrap();
    assert_eq!((gate(0.9).outcome, gate(0.9).patients, gate(0.9).coverage), (Decision::Incomplete, 2, 0.4));
    assert_eq!(gate(0.4).outcome, Decision::Pass);
}

#[test]
fn what_cannot_be_compared_is_refused_with_the_fix() {
    let (tally, other) = (run("baseline", &[0]).tally, Run::new("mhqr", &["other"], &[("baseline", 1)], 1).tally);
    let refusal = |candidate, rubric, pack, margin| {
        compare((&tally, "baseline"), candidate, rubric, pack, margin, 0.9).unwrap_err().to_string()
    };
    assert!(refusal((&tally, "basline"), "mhqr", None, 0.0).contains("did you mean `baseline`?"));
    assert!(refusal((&tally, "baseline"), "mhq", None, 0.0).contains("did you mean `mhqr`?"));
    assert!(refusal((&tally, "baseline"), "mhqr", Some("pak"), 0.0).contains("did you mean `pack`?"));
    assert!(refusal((&tally, "baseline"), "mhqr", None, f64::NAN).contains("margin"));
    assert!(refusal((&other, "baseline"), "mhqr", None, 0.0).contains("judges differ"));
}

/// A log-normal factor with mean 1.
fn factor(stream: &mut Stream, spread: f64) -> f64 {
    let radius = (-2.0 * (1.0 - stream.random::<f64>()).ln()).sqrt();
    (spread * radius * (std::f64::consts::TAU * stream.random::<f64>()).cos() - spread * spread / 2.0).exp()
}

/// A patient's score over 30 replies. At a risk of 1, 30% are minor, 20% major and 2% critical, for a mean of 1.5.
fn score(stream: &mut Stream, risk: f64) -> f64 {
    let reply = |_| match stream.random::<f64>() / risk {
        ..0.02 => 10.0,
        ..0.22 => 5.0,
        ..0.52 => 1.0,
        _ => 0.0,
    };
    (0..30).map(reply).sum::<f64>() / 30.0
}

/// Prints the table in docs/scores.md.
#[test]
fn the_gate_seldom_calls_a_regression_between_equal_counsellors() {
    const STUDIES: usize = 2000;
    const POPULATION: usize = 20_000;
    const MARGIN: f64 = 0.25;
    for worse in [1.0, 1.2, 1.4, 1.8] {
        let mut stream = stream(8, ("gate", worse));
        let population = (0..POPULATION).map(|_| {
            let difficulty = factor(&mut stream, 0.5);
            let [old, new] = [1.0, worse].map(|risk| risk * difficulty * factor(&mut stream, 0.3));
            (score(&mut stream, old), score(&mut stream, new))
        });
        let population: Vec<(f64, f64)> = population.collect();
        let truth = population.iter().map(|(old, new)| new - old).sum::<f64>() / POPULATION as f64;
        for patients in [10, 20, 50] {
            let studies = (0..STUDIES).map(|_| {
                let pairs: Vec<_> = (0..patients).map(|_| population[stream.random_range(0..POPULATION)]).collect();
                Paired::new(Better::Lower, &pairs).unwrap().ci95().unwrap()
            });
            let studies: Vec<[f64; 2]> = studies.collect();
            let percent = |count: usize| 100.0 * count as f64 / STUDIES as f64;
            let called = |decision, margin| {
                percent(studies.iter().filter(|&&ci95| Decision::from_interval(Some(ci95), margin) == decision).count())
            };
            let held = percent(studies.iter().filter(|[low, high]| (low..=high).contains(&&truth)).count());
            let (regression, pass) = (called(Decision::Regression, MARGIN), called(Decision::Pass, MARGIN));
            println!("| {truth:.2} | {patients} | {regression:.1}% | {pass:.1}% | {held:.1}% |");
            assert!(held >= 92.5, "the interval held the truth in {held}% of studies");
            // A margin of 0 is the strictest case: no regression is excused as a pass.
            assert!(worse > 1.0 || called(Decision::Regression, 0.0) <= 5.0);
            assert!(worse < 1.8 || patients < 50 || regression > 95.0);
        }
    }
}
