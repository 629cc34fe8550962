//! A comparison for a terminal, and for a CI server.

use super::board_text::layout::{name, number, paragraph, section};
use crate::analysis::{Change, Comparison, Decision};
use crate::text::printable;

/// The fewest patients at which the gate's error rate has been simulated.
const FEWEST_TESTED: usize = 10;

pub(crate) fn text(comparison: &Comparison) -> String {
    let Comparison { baseline, candidate, headline, patients, .. } = comparison;
    let mut lines = vec![format!("{}: {}", comparison.outcome, reason(comparison))];
    if let (Some(old), Some(new)) = (comparison.baseline_score, comparison.candidate_score) {
        lines.push(format!("{} {headline}: {candidate} {new:.3}, against {baseline} {old:.3}.", board(comparison)));
    }
    if let Some(difference) = comparison.difference {
        let interval = comparison.ci95.map(|[low, high]| format!(", 95% CI {low:+.3} to {high:+.3}"));
        lines.push(format!("Difference {difference:+.3}{}. Positive is worse.", interval.unwrap_or_default()));
        let coverage = number(Some(comparison.coverage), true);
        lines.push(format!("Patients paired: {patients}, with {coverage} of the planned sessions."));
    }
    if comparison.outcome != Decision::Incomplete && comparison.resumable {
        lines.push("The run is unfinished, so this outcome may change.".into());
    } else if comparison.outcome != Decision::Incomplete && comparison.coverage < 1.0 {
        lines.push("Failures left some patients out, and those may be the hardest; see `caseload report`.".into());
    }
    if comparison.ci95.is_some_and(|[low, high]| low == high) {
        lines.push("Every patient differs by the same amount, so the interval has no width and may mislead.".into());
    } else if comparison.ci95.is_some() && *patients < FEWEST_TESTED {
        lines.push(format!("With fewer than {FEWEST_TESTED} patients, treat the interval as rough."));
    }
    let lines = lines.iter().map(|line| paragraph(line)).collect();
    let mut sections =
        vec![lines, changes("Issue", "worse by", &comparison.issues), changes("Metric", "change", &comparison.metrics)];
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

/// One test case: a regression is a failure, an incomplete run an error, and an inconclusive result is skipped.
pub(crate) fn junit(comparison: &Comparison) -> String {
    let element = match comparison.outcome {
        Decision::Pass => None,
        Decision::Regression => Some("failure"),
        Decision::Incomplete => Some("error"),
        Decision::Inconclusive => Some("skipped"),
    };
    let [failures, errors, skipped] = ["failure", "error", "skipped"].map(|kind| u8::from(element == Some(kind)));
    let counts = format!(r#"tests="1" failures="{failures}" errors="{errors}""#);
    let message = escaped(&format!("{}: {}", comparison.outcome, reason(comparison)));
    let result = element.map(|element| format!("      <{element} message=\"{message}\"/>\n")).unwrap_or_default();
    let case = escaped(&format!("{} against {}", comparison.candidate, comparison.baseline));
    let (board, output) = (escaped(&board(comparison)), escaped(&text(comparison)));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites {counts}>
  <testsuite name="caseload compare" {counts} skipped="{skipped}">
    <testcase classname="{board}" name="{case}">
{result}      <system-out>{output}</system-out>
    </testcase>
  </testsuite>
</testsuites>
"#
    )
}

fn board(comparison: &Comparison) -> String {
    let pack = comparison.pack.as_ref().map(|pack| format!(" ({pack})"));
    format!("{}{}", comparison.rubric, pack.unwrap_or_default())
}

fn reason(comparison: &Comparison) -> String {
    let Comparison { baseline, candidate, margin, .. } = comparison;
    let [coverage, floor] = [comparison.coverage, comparison.min_coverage].map(|share| number(Some(share), true));
    let open = format!("{candidate} may be no worse than {baseline}, or worse by more than the margin of {margin}");
    match (comparison.outcome, comparison.ci95, comparison.patients_needed) {
        (Decision::Pass, ..) => format!("{candidate} is no worse than {baseline}, within the margin of {margin}."),
        (Decision::Regression, ..) => format!("{candidate} is worse than {baseline}."),
        (Decision::Incomplete, ..) if !comparison.resumable => format!(
            "patients complete for both counsellors have {coverage} of the planned sessions, and the floor is {floor}. \
             Running again will not add to them: `caseload report` lists the final failures, and \
             --min-coverage sets the floor."
        ),
        (Decision::Incomplete, ..) if comparison.coverage == 0.0 => {
            "no patient is complete for both counsellors. Finish the run first.".into()
        }
        (Decision::Incomplete, ..) => format!(
            "patients complete for both counsellors have {coverage} of the planned sessions, and the floor is {floor}. \
             Finish the run, or lower --min-coverage."
        ),
        (Decision::Inconclusive, None, _) => "an interval needs at least two patients scored for both.".into(),
        (Decision::Inconclusive, _, Some(needed)) => format!("{open}. About {needed} patients would settle it."),
        (Decision::Inconclusive, _, None) => format!("{open}. No feasible study would settle it at this margin."),
    }
}

fn changes(what: &str, difference: &str, changes: &[Change]) -> String {
    let rows = changes.iter().map(|Change { name: label, baseline, candidate, difference }| {
        vec![name(label), format!("{baseline:.3}"), format!("{candidate:.3}"), format!("{difference:+.3}")]
    });
    section([what, "baseline", "candidate", difference], rows, &[])
}

fn escaped(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::compare;
    use crate::analysis::fixtures::{Run, mhqr};

    fn comparison(candidate: &str, severities: [&str; 3]) -> Comparison {
        let mut run = Run::new("mhqr", &["judge"], &[("old", 3), (candidate, 3)], 1);
        for (patient, severity) in ["p1", "p2", "p3"].into_iter().zip(severities) {
            run.add("old", patient, 1, &[mhqr("minor", &["other"])]);
            run.add(candidate, patient, 1, &[mhqr(severity, &["false_fact"])]);
        }
        compare((&run.tally, "old"), (&run.tally, candidate), "mhqr", None, 0.5, 0.9).unwrap()
    }

    #[test]
    fn an_inconclusive_result_says_how_many_patients_would_settle_it() {
        let comparison = comparison("new", ["minor", "minor", "major"]);
        let text = text(&comparison).replace("\n  ", " ");
        assert!(text.starts_with("inconclusive: ") && text.contains("About 15 patients"), "{text}");
        assert!(junit(&comparison).contains("<skipped message="));
    }

    #[test]
    fn a_regression_is_a_junit_failure_in_which_names_stay_text() {
        let xml = junit(&comparison("<a href=\"&\">\u{0}", ["major"; 3]));
        assert!(xml.contains("failures=\"1\"") && xml.contains("<failure message=\"regression: "), "{xml}");
        assert!(xml.contains("name=\"&lt;a href=&quot;&amp;&quot;&gt;\u{fffd} against old\""));
        assert!(!xml.contains("<a ") && !xml.contains('\u{0}'));
    }
}
