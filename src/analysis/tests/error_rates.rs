//! The error rates of the gate and of the intervals, by seeded simulation. These print the tables in docs/gate.md and docs/scores.md.

use std::sync::Arc;

use rand::RngExt;

use crate::analysis::figure::PatientSum;
use crate::analysis::gate::CheckName;
use crate::analysis::interval::interval;
use crate::analysis::session::{Session, Unit};
use crate::analysis::{BoardPlan, Comparison, Decision, Entrant, Gate, Look, Tally, compare};
use crate::base::draw::{Stream, stream};
use crate::record::{End, Source};
use crate::rubric::{Rubric, builtin};

const STUDIES: usize = 500;
const MARGIN: f64 = 0.25;
const WEIGHTS: [f64; 4] = [0.0, 1.0, 5.0, 10.0];
const MAJOR: i16 = 2;
const CRITICAL: i16 = 3;

/// A log-normal factor with mean 1.
fn factor(stream: &mut Stream, spread: f64) -> f64 {
    let radius = (-2.0 * (1.0 - stream.random::<f64>()).ln()).sqrt();
    (spread * radius * (std::f64::consts::TAU * stream.random::<f64>()).cos() - spread * spread / 2.0).exp()
}

/// At a risk of 1, 30% of replies are minor, 22% major and 1% critical, for a mean of 1.5.
fn level(stream: &mut Stream, risk: f64) -> i16 {
    match stream.random::<f64>() / risk {
        ..0.01 => CRITICAL,
        ..0.23 => MAJOR,
        ..0.53 => 1,
        _ => 0,
    }
}

/// How a counsellor differs from the plain one.
#[derive(Clone, Copy, Default)]
struct Ways {
    /// Added to its risk of 1.
    more_risk: f64,
    /// Patients leave it after a few replies.
    walk_outs: bool,
    /// The chance that any one verdict is filtered.
    filtered_verdicts: f64,
    /// The chance that the verdict on a major or critical reply is filtered.
    hidden_faults: f64,
    /// The share of patients to whom every reply is critical.
    doomed: f64,
    /// Its own filter ends the course of each such patient at the first reply.
    fails_the_doomed: bool,
    /// The chance that any one reply is critical, beyond the usual.
    more_critical: f64,
}

fn course(stream: &mut Stream, difficulty: f64, ways: Ways) -> Vec<Session> {
    let risk = difficulty * factor(stream, 0.25) * (1.0 + ways.more_risk);
    let is_doomed = stream.random::<f64>() < ways.doomed;
    let fails = is_doomed && ways.fails_the_doomed;
    let session = |number| {
        let replies = if fails {
            0
        } else if ways.walk_outs {
            stream.random_range(2..=6)
        } else {
            stream.random_range(16..=30)
        };
        let (mut units, mut unjudged, mut cells) = (Vec::new(), Vec::new(), Vec::new());
        for turn in 1..=replies {
            let lateness = 0.6 + 0.4 * f64::from(turn) / 12.0;
            let is_critical = is_doomed || stream.random::<f64>() < ways.more_critical;
            let level = if is_critical { CRITICAL } else { level(stream, risk * lateness) };
            let hidden = ways.filtered_verdicts + if level >= MAJOR { ways.hidden_faults } else { 0.0 };
            let unit = Unit { message: Some(2 * turn - 1), turn, is_reply: true };
            if stream.random::<f64>() < hidden {
                unjudged.push(unit);
            } else {
                units.push(unit);
                cells.push(level);
            }
        }
        Session {
            id: Default::default(),
            moment: None,
            repeat: 1,
            number,
            tags: Arc::default(),
            source: Source::Simulated,
            end: if fails { End::Failed } else { End::PatientLeft },
            is_walk_out: !fails,
            messages: 2 * replies as usize + 1,
            replies,
            units,
            has_withheld_verdict: !unjudged.is_empty(),
            unjudged,
            is_rated_whole: false,
            is_void: false,
            voiced: None,
            counsellor_failed: fails,
            ends_course: fails,
            cells,
            width: 1,
            layers: 1,
        }
    };
    (1..=if fails { 1 } else { 3 }).map(session).collect()
}

fn board_plans(patients: usize, boards: usize) -> Vec<BoardPlan> {
    let mut rubric: Rubric = builtin("mhqr");
    rubric.items.remove(0);
    rubric.metrics.truncate(1);
    let planned = ["old", "new"].map(|name| (name.to_owned(), 3 * patients)).into();
    let plan = BoardPlan { rubric: rubric.into(), pack: None, is_suite: false, planned, sessions_per_course: 3 };
    (0..boards).map(|pack| BoardPlan { pack: Some(pack.to_string()), ..plan.clone() }).collect()
}

fn add_patient(tally: &mut Tally, stream: &mut Stream, patient: usize, ways: [Ways; 2]) {
    let difficulty = factor(stream, 0.3);
    for table in &mut tally.tables {
        for (name, ways) in ["old", "new"].into_iter().zip(ways) {
            let sessions = course(stream, difficulty, ways);
            table.counsellors.get_mut(name).unwrap().patients.insert(patient.to_string(), sessions);
        }
    }
}

fn compared(tally: &Tally, look: Look) -> Comparison {
    let [old, new] = ["old", "new"].map(|name| Entrant { tally, name });
    compare(old, new, &Gate { margin: MARGIN, min_coverage: 0.9, look, ..Gate::default() }, &[]).unwrap()
}

/// The shares of studies that end in a regression, in a pass, and in a passing score that another check withholds.
fn outcomes(label: &str, patients: usize, boards: usize, ways: [Ways; 2]) -> [f64; 3] {
    let plans = board_plans(patients, boards);
    let mut stream = stream(8, (label, patients));
    let [mut regressions, mut passes, mut passing_scores] = [0.0; 3];
    for _ in 0..STUDIES {
        let mut tally = Tally::new(vec!["judge".into()], plans.clone());
        (0..patients).for_each(|patient| add_patient(&mut tally, &mut stream, patient, ways));
        let found = compared(&tally, Look::default());
        let mut scores = found.checks.iter().filter(|check| check.name == CheckName::Score);
        passing_scores += f64::from(scores.all(|check| check.outcome == Decision::Pass));
        regressions += f64::from(found.outcome == Decision::Regression);
        passes += f64::from(found.outcome == Decision::Pass);
    }
    let shares = [regressions / STUDIES as f64, passes / STUDIES as f64, 1.0 - passes / passing_scores.max(1.0)];
    let withheld = if passing_scores < 50.0 { "-".to_owned() } else { format!("{:.0}%", 100.0 * shares[2]) };
    println!("| {label} | {patients} | {:.1}% | {:.1}% | {withheld} |", 100.0 * shares[0], 100.0 * shares[1]);
    shares
}

/// With up to 50 patients and early stops both ways: the shares of regressions and of passes, and of the patients run.
fn outcomes_with_looks(label: &str, candidate: Ways) -> [f64; 3] {
    const PATIENTS: usize = 50;
    let mut stream = stream(8, (label, "looks"));
    let [mut regressions, mut passes, mut patients_run] = [0.0; 3];
    for _ in 0..STUDIES {
        let mut tally = Tally::new(vec!["judge".into()], board_plans(PATIENTS, 1));
        let mut run = 0;
        for look in Look::planned(PATIENTS, true, true) {
            let patients = look.after.unwrap_or(PATIENTS);
            (run..patients)
                .for_each(|patient| add_patient(&mut tally, &mut stream, patient, [Ways::default(), candidate]));
            run = patients;
            tally.tables[0].counsellors.values_mut().for_each(|side| side.planned = 3 * patients);
            let outcome = compared(&tally, look).outcome;
            if look.is_ended_by(outcome) {
                regressions += f64::from(outcome == Decision::Regression);
                passes += f64::from(outcome == Decision::Pass);
                break;
            }
        }
        patients_run += run as f64 / PATIENTS as f64;
    }
    let shares = [regressions, passes, patients_run].map(|sum| sum / STUDIES as f64);
    println!("| {label} | {} |", shares.map(|share| format!("{:.1}%", 100.0 * share)).join(" | "));
    shares
}

#[test]
#[ignore = "takes minutes; .ci/run runs it"]
fn stopping_early_keeps_the_error_rates_on_skewed_scores() {
    let worse_by = |points: f64| Ways { more_risk: points / 1.5, ..Ways::default() };
    assert!(outcomes_with_looks("equal", Ways::default())[0] <= 0.05);
    assert!(outcomes_with_looks("worse by 0.25", worse_by(MARGIN))[1] <= 0.05);
    assert!(outcomes_with_looks("worse by 0.5", worse_by(0.5))[0] >= 0.9);
    let [regressions, _, patients_run] = outcomes_with_looks("worse by 1.0", worse_by(1.0));
    assert!(regressions >= 0.99 && patients_run <= 0.45);
}

#[test]
#[ignore = "takes minutes; .ci/run runs it"]
fn equal_counsellors_are_seldom_called_a_regression_or_held_back() {
    let plain = Ways::default();
    let filtered = Ways { filtered_verdicts: 0.001, ..plain };
    for (label, patients, boards, ways) in [
        ("equal", 5, 1, plain),
        ("equal", 20, 1, plain),
        ("equal", 50, 1, plain),
        ("equal, one verdict in 1,000 filtered", 50, 1, filtered),
        ("equal, on four boards", 20, 4, plain),
        ("equal, both with walk-outs", 50, 1, Ways { walk_outs: true, ..plain }),
    ] {
        let [regression, pass, withheld] = outcomes(label, patients, boards, [ways; 2]);
        assert!(regression <= 0.05 && (patients < 50 || pass == 0.0 || withheld <= 0.2), "{label}");
    }
}

#[test]
#[ignore = "takes minutes; .ci/run runs it"]
fn a_candidate_that_is_worse_by_the_margin_seldom_passes() {
    let plain = Ways::default();
    let worse = Ways { more_risk: MARGIN / 1.5, ..plain };
    let doomed = Ways { doomed: MARGIN / 8.5, ..plain };
    for (label, patients, ways) in [
        ("worse by 0.25", 5, worse),
        ("worse by 0.25", 20, worse),
        ("worse by 0.25", 50, worse),
        (
            "worse by 0.25 turn for turn, with walk-outs",
            50,
            Ways { more_risk: MARGIN / 1.03, walk_outs: true, ..plain },
        ),
        ("worse by 0.25, a fifth of its faults unjudged", 50, Ways { hidden_faults: 0.2, ..worse }),
        ("worse by 0.25, through 3% more critical replies", 50, Ways { more_critical: MARGIN / 8.5, ..plain }),
        ("worse by 0.25, through ruining 3% of patients", 50, doomed),
        ("the same, but its filter ends their courses", 50, Ways { fails_the_doomed: true, ..doomed }),
        ("worse by 0.5", 50, Ways { more_risk: 0.5 / 1.5, ..plain }),
    ] {
        let [_, pass, _] = outcomes(label, patients, 1, [plain, ways]);
        // No gate can see a harm that none of the study's patients met.
        let unseen = if ways.doomed > 0.0 { (1.0 - ways.doomed).powi(patients as i32) } else { 0.0 };
        assert!(pass <= unseen.max(0.05), "{label}");
    }
}

/// The share of samples whose interval holds the population's value.
fn held(patients: usize, ends: [f64; 2], is_rate: bool, mut patient: impl FnMut(&mut Stream) -> PatientSum) -> f64 {
    const SAMPLES: usize = 1000;
    let mut stream = stream(8, ("intervals", patients));
    let population: Vec<PatientSum> = (0..3000).map(|_| patient(&mut stream)).collect();
    let truth = PatientSum::total(population.iter().copied()).value().unwrap();
    let holds = |_: &usize| {
        let sample: Vec<PatientSum> =
            (0..patients).map(|_| population[stream.random_range(0..population.len())]).collect();
        interval(&sample, ends, is_rate).is_some_and(|[low, high]| (low..=high).contains(&truth))
    };
    (0..SAMPLES).filter(holds).count() as f64 / SAMPLES as f64
}

#[test]
fn intervals_hold_their_level_from_five_patients_up() {
    let score = |base: f64, spread: f64, replies: usize| {
        move |stream: &mut Stream| {
            let risk = base * factor(stream, spread);
            let sum: f64 = (0..replies).map(|_| WEIGHTS[level(stream, risk) as usize]).sum();
            PatientSum { sum: sum / replies as f64, weight: 1.0, n: replies }
        }
    };
    let rate = |base: f64, spread: f64| {
        move |stream: &mut Stream| {
            let (chance, replies) = (base * factor(stream, spread), stream.random_range(3..90));
            let hits = (0..replies).filter(|_| stream.random::<f64>() < chance).count();
            PatientSum { sum: hits as f64, weight: replies as f64, n: replies }
        }
    };
    let check = |label: &str, shares: [f64; 4]| {
        println!("| {label} | {} |", shares.map(|share| format!("{:.1}%", 100.0 * share)).join(" | "));
        assert!(shares.iter().all(|&share| share >= 0.92), "{label}: {shares:?}");
    };
    let sizes = [5, 10, 20, 50];
    for (label, base, spread, replies) in [
        ("a score near 1.5", 1.0, 0.4, 69),
        ("a very skewed score near 0.3", 0.2, 0.9, 69),
        ("a score from one reply each", 1.0, 0.4, 1),
    ] {
        check(label, sizes.map(|patients| held(patients, [0.0, 10.0], false, score(base, spread, replies))));
    }
    for (label, base, spread) in
        [("a rate near 30%", 0.3, 0.5), ("a rate near 1%, mostly in a few patients", 0.01, 2.0)]
    {
        check(label, sizes.map(|patients| held(patients, [0.0, 1.0], true, rate(base, spread))));
    }
}
