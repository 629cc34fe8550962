//! The score as people would have rated it, against a lenient judge, by seeded simulation.

use std::collections::HashMap;

use rand::RngExt;

use crate::analysis::PersonsRating;
use crate::analysis::agreement::RatingSheet;
use crate::analysis::fixtures::{Run, session, weights};
use crate::base::draw::stream;
use crate::record::Verdict;
use crate::rubric::builtin;

const WEIGHTS: [u8; 4] = [0, 1, 5, 10];

/// Over both counsellors of each study: the share of intervals that hold the people's true score, the mean error of
/// the corrected score and of the judge's, and the mean width.
fn simulate(studies: usize, patients: usize, labels: usize, risk: f64) -> [f64; 4] {
    let mut stream = stream(8, (patients, labels, risk.to_bits()));
    let mut totals = [0.0; 4];
    for seed in 0..studies {
        let mut run = Run::new("mhqr", &["judge"], &[("a", 2 * patients), ("b", 2 * patients)], 2);
        let mut sheet = RatingSheet::new(&builtin("mhqr"), seed as u64, labels);
        let (mut truths, mut true_scores) = (HashMap::new(), HashMap::<&str, f64>::new());
        for (counsellor, patient) in
            ["a", "b"].into_iter().flat_map(|name| (0..patients).map(move |patient| (name, patient)))
        {
            let own_risk = risk * stream.random_range(0.4..1.6) * if counsellor == "a" { 1.0 } else { 0.6 };
            for number in 1..=2 {
                let replies = stream.random_range(4..=16);
                let draws = (0..replies).map(|_| stream.random::<f64>() / own_risk);
                let truth: Vec<usize> =
                    draws.map(|draw| [0.53, 0.23, 0.01].iter().filter(|&&share| draw < share).count()).collect();
                // The judge misses half of all faults, and puts a third of the rest one level too low.
                let judged: Vec<u8> = truth
                    .iter()
                    .map(|&level| WEIGHTS[level.saturating_sub([3, 3, 3, 1, 0, 0][stream.random_range(0..6)])])
                    .collect();
                let (transcript, outcomes) =
                    (session(counsellor, &patient.to_string(), number, replies), weights(&judged));
                run.rate(&transcript, &[&outcomes]);
                let verdict = |(at, outcome)| Verdict {
                    transcript: transcript.id.clone(),
                    rubric: "mhqr".into(),
                    judge: "judge".into(),
                    message: Some(2 * at + 1),
                    outcome,
                };
                sheet.add(&transcript, &Vec::from_iter(outcomes.into_iter().enumerate().map(verdict)));
                *true_scores.entry(counsellor).or_default() +=
                    truth.iter().map(|&level| f64::from(WEIGHTS[level])).sum::<f64>() / (replies * 2 * patients) as f64;
                truths.insert(transcript.id, truth);
            }
        }
        let sample = sheet.draw();
        let rate = |item: &crate::analysis::Drawn| PersonsRating {
            rubric: "mhqr".into(),
            rater: "ana".into(),
            transcript: item.transcript.clone(),
            message: item.message,
            ratings: weights(&[WEIGHTS[truths[&item.transcript][item.message.unwrap() / 2]]])[0]
                .ratings()
                .unwrap()
                .clone(),
        };
        let ratings: Vec<PersonsRating> = sample.items.iter().map(rate).collect();
        let board = run.board();
        for score in &run.tally.as_people_rate(&ratings, &[sample])[0].scores {
            let (truth, [low, high]) = (true_scores[&*score.counsellor], score.estimate.ci95.unwrap());
            let judges = board.counsellors.iter().find(|one| one.name == score.counsellor).unwrap().score.unwrap();
            let found = [
                f64::from((low..=high).contains(&truth)),
                score.estimate.value.unwrap() - truth,
                judges - truth,
                high - low,
            ];
            totals = [0, 1, 2, 3].map(|at| totals[at] + found[at] / (2 * studies) as f64);
        }
    }
    totals
}

#[test]
fn peoples_ratings_take_away_a_lenient_judges_bias() {
    let [_, error, judges_error, _] = simulate(20, 10, 200, 1.0);
    assert!(error.abs() < 0.1 && judges_error < -0.6, "{error} {judges_error}");
}

#[test]
#[ignore = "takes minutes; .ci/run runs it"]
fn error_rates_of_the_peoples_score() {
    for (patients, labels, risk) in [(10, 100, 1.0), (30, 100, 1.0), (30, 300, 1.0), (30, 100, 0.25)] {
        let [held, error, judges_error, width] = simulate(300, patients, labels, risk);
        println!(
            "| {:.1} | {patients} | {labels} | {judges_error:+.2} | {error:+.2} | {:.1}% | {width:.2} |",
            1.2 * risk,
            100.0 * held
        );
        assert!(held >= 0.92);
    }
}
