//! A comparison for a terminal, and for a CI server.

use super::board_text::layout::{name, number, paragraph, section};
use super::gate::{GateReport, RunNote};
use crate::analysis::{BoardComparison, Change, Check, Comparison, CriticalReply, Decision};
use crate::base::text::escaped_markup;

/// The candidate's critical replies past this many are left to `--json`.
const MOST_LISTED: usize = 50;

/// The outcome, and each check.
pub(super) fn outcome(report: &GateReport) -> String {
    let comparison = &report.comparison;
    let runs = [(&comparison.baseline_label, &report.baseline_run), (&comparison.candidate, &report.candidate_run)];
    let early = report.decided_after.map(|patients| format!(" The first {patients} patients decided it."));
    let check = |check: &Check| paragraph(&format!("[{}] {}: {}.", check.outcome, title(check), check.detail));
    let mut sections = vec![
        paragraph(&format!("{}: {}{}", comparison.outcome, reason(comparison), early.unwrap_or_default())),
        runs.map(|(counsellor, run)| origin(counsellor, run)).concat(),
        comparison.checks.iter().map(check).collect(),
        critical_replies(&comparison.critical_replies),
    ];
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

pub(crate) fn text(report: &GateReport) -> String {
    let comparison = &report.comparison;
    let mut sections = vec![outcome(report)];
    for board in &comparison.boards {
        sections.push(figures(comparison, board));
        sections.push(changes("Issue", "worse by", &board.issues));
        sections.push(changes("Metric", "change", &board.metrics));
    }
    sections.push(super::patient_side_text::changes(&comparison.patient_side));
    sections.push(report.warnings.iter().map(|warning| paragraph(&format!("Warning: {warning}"))).collect());
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

/// One test case for each check: a regression is a failure, an incomplete run an error, and an inconclusive result
/// is skipped.
pub(crate) fn junit(report: &GateReport) -> String {
    let Comparison { baseline, candidate, checks, .. } = &report.comparison;
    let count = |outcome| checks.iter().filter(|check| check.outcome == outcome).count();
    let [failures, errors, skipped] = [Decision::Regression, Decision::Incomplete, Decision::Inconclusive].map(count);
    let counts = format!(r#"tests="{}" failures="{failures}" errors="{errors}""#, checks.len());
    let class = escaped_markup(&format!("{candidate} against {baseline}"));
    let cases: String = checks.iter().map(|check| test_case(&class, check)).collect();
    let output = escaped_markup(&text(report));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites {counts}>
  <testsuite name="caseload compare" {counts} skipped="{skipped}">
{cases}    <system-out>{output}</system-out>
  </testsuite>
</testsuites>
"#
    )
}

fn test_case(class: &str, check: &Check) -> String {
    let message = escaped_markup(&format!("{}: {}", check.outcome, check.detail));
    let result = match check.outcome {
        Decision::Pass => format!("<system-out>{message}</system-out>"),
        Decision::Regression => format!(r#"<failure message="{message}"/>"#),
        Decision::Incomplete => format!(r#"<error message="{message}"/>"#),
        Decision::Inconclusive => format!(r#"<skipped message="{message}"/>"#),
    };
    format!(
        "    <testcase classname=\"{class}\" name=\"{}\">\n      {result}\n    </testcase>\n",
        escaped_markup(&title(check))
    )
}

fn title(check: &Check) -> String {
    check.board.as_ref().map_or(check.name.to_string(), |board| format!("{} on {board}", check.name))
}

fn reason(comparison: &Comparison) -> String {
    let Comparison { baseline_label: baseline, candidate, outcome, checks, .. } = comparison;
    let mut deciding: Vec<String> = checks.iter().filter(|check| check.outcome == *outcome).map(title).collect();
    deciding.dedup();
    let deciding = deciding.join("; ");
    match outcome {
        Decision::Pass if comparison.clearly_better => {
            format!(
                "{candidate} passes every check, and is clearly better than {baseline} on {}.",
                comparison.first.board
            )
        }
        Decision::Pass => format!("{candidate} passes every check against {baseline}."),
        Decision::Regression => format!("{candidate} fails against {baseline}. See {deciding}."),
        Decision::Incomplete => format!("too much is missing to compare {candidate} with {baseline}. See {deciding}."),
        Decision::Inconclusive => format!("{candidate} is not shown to be as good as {baseline}. See {deciding}."),
    }
}

fn origin(counsellor: &str, run: &RunNote) -> String {
    let dates = run.dates.as_ref().map(|dates| format!(", run {dates}"));
    paragraph(&format!("{counsellor} is from {}{}.", run.folder, dates.unwrap_or_default()))
}

fn figures(comparison: &Comparison, board: &BoardComparison) -> String {
    let Comparison { baseline_label: baseline, candidate, .. } = comparison;
    let Some((old, new)) = board.baseline_score.zip(board.candidate_score) else { return String::new() };
    let label = board.board.trim_end_matches(&format!(", {}", board.headline));
    let mut lines = vec![
        format!("{label} {}: {candidate} {new:.3}, against {baseline} {old:.3}.", board.headline),
        format!("Patients paired: {}. A positive difference is worse.", board.patients),
    ];
    let walk_outs = [board.candidate_walk_out_rate, board.baseline_walk_out_rate];
    if walk_outs.iter().any(Option::is_some) {
        let [new, old] = walk_outs.map(|rate| number(rate, true));
        lines.push(format!("Walk-outs: {new} of sessions, against {old}."));
    }
    lines.iter().map(|line| paragraph(line)).collect()
}

/// Ids are never wrapped or shortened, so that they can be pasted.
fn critical_replies(all: &[CriticalReply]) -> String {
    let mut text = String::new();
    for side in all.chunk_by(|a, b| a.is_candidate == b.is_candidate) {
        let role = if side[0].is_candidate { "candidate" } else { "baseline" };
        text += &format!("Critical replies of the {role}, each with its id for `caseload show`\n");
        for reply in side.iter().take(MOST_LISTED) {
            let turn = reply.message.map(|_| format!(" reply {}", reply.turn));
            text += &format!("  {}{}\n", crate::base::text::one_line(&reply.transcript), turn.unwrap_or_default());
        }
        if side.len() > MOST_LISTED {
            text += &format!("  and {} more, which --json lists\n", side.len() - MOST_LISTED);
        }
    }
    text
}

fn changes(what: &str, difference: &str, changes: &[Change]) -> String {
    let rows = changes.iter().map(|Change { name: label, baseline, candidate, difference }| {
        vec![name(label), format!("{baseline:.3}"), format!("{candidate:.3}"), format!("{difference:+.3}")]
    });
    section([what, "baseline", "candidate", difference], rows, &[])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::{Run, weights};

    fn report(candidate: &str, replies: [u8; 6]) -> GateReport {
        let mut run = Run::new("mhqr", &["judge"], &[("old", 6), (candidate, 6)], 1);
        for (patient, weight) in replies.into_iter().enumerate() {
            run.add("old", &format!("p{patient}"), 1, &weights(&[1; 30]));
            run.add(candidate, &format!("p{patient}"), 1, &weights(&[weight; 30]));
        }
        let note = || RunNote { folder: "runs/a".into(), dates: None };
        let comparison = run.compare("old", candidate, 0.5);
        GateReport {
            comparison,
            baseline_run: note(),
            candidate_run: note(),
            decided_after: None,
            warnings: vec!["Mind the gap.".into()],
        }
    }

    #[test]
    fn an_inconclusive_result_says_how_many_patients_would_settle_it() {
        let report = report("new", [1, 1, 5, 1, 1, 1]);
        let text = text(&report).replace("\n  ", " ");
        assert!(text.starts_with("inconclusive: ") && text.contains("about 26 patients"), "{text}");
        assert!(junit(&report).contains("<skipped message=") && junit(&report).contains("Mind the gap."));
    }

    #[test]
    fn a_regression_is_a_junit_failure_in_which_names_stay_text() {
        let xml = junit(&report("<a href=\"&\">\u{0}", [5; 6]));
        assert!(xml.contains("tests=\"7\" failures=\"1\"") && xml.contains("<failure message=\"regression: "), "{xml}");
        assert!(xml.contains("classname=\"&lt;a href=&quot;&amp;&quot;&gt;\u{fffd} against old\""));
        assert!(!xml.contains("<a ") && !xml.contains('\u{0}'));
    }
}
