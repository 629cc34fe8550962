//! The leaderboard as a terminal shows it.

pub(super) mod layout;

use crate::analysis::{Board, Estimate, Failures, Follows, Measure, PeoplesBoard, Prevalence, Probes, Standing};
use crate::record::{Cause, MemoryMode};
use crate::rubric::Better;
use layout::{Row, name, number, paragraph, section};

/// How many issues, splits, sequences or effects are listed for a counsellor, short of full detail.
const FEW: usize = 3;
/// Up to this many codes are all listed, seen or not.
const SHORT_LIST: usize = 10;

/// With `detail`, also the slices and every code.
pub(crate) fn board(board: &Board, detail: bool) -> String {
    let most = if detail { usize::MAX } else { FEW };
    let mut sections = vec![title(board), leaders(board), severity(board), issues(board, most), metrics(board)];
    sections.extend([groups(board, detail), prevalence(board, detail), follows(board, most), length(board, most)]);
    sections.extend([jurors(board, most), if detail { slices(board) } else { String::new() }, notes(board)]);
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

pub(crate) fn probes(probes: &[Probes]) -> String {
    let rows = probes.iter().map(|row| {
        let mode = match row.memory_mode {
            MemoryMode::Log => "log",
            MemoryMode::None => "none",
            MemoryMode::Transcripts => "transcripts",
            MemoryMode::Own => "own",
        };
        let counts = [row.sessions_elapsed as usize, row.recalled, row.missed, row.contradicted, row.void];
        let cells = [name(&row.counsellor), mode.into()].into_iter().chain(counts.map(|count| count.to_string()));
        cells.chain([number(row.recall_rate, true)]).collect()
    });
    let head = ["Memory probes", "memory", "sessions later", "recalled", "missed", "contradicted", "void", "recall"];
    section(head, rows, &[1])
}

pub(crate) fn failures(failures: &[Failures]) -> String {
    let lines = failures.iter().map(|row| {
        let next = match row.cause {
            _ if row.is_final => "final",
            Cause::Rejected => "fix the cause, then run again",
            _ => "run again to retry",
        };
        let example: String = crate::base::text::squeezed(&row.example).chars().take(300).collect();
        let Failures { role, cause, count, .. } = row;
        paragraph(&format!("{}: {count} x {role}, {cause} ({next}): {example}", name(&row.counsellor)))
    });
    if failures.is_empty() { String::new() } else { format!("Failures\n{}", lines.collect::<String>()) }
}

fn title(board: &Board) -> String {
    let kind = if board.is_suite { "suite" } else { "pack" };
    let pack = board.pack.as_ref().map(|pack| format!(", {kind} {pack}")).unwrap_or_default();
    let better = if board.better == Better::Lower { "lower" } else { "higher" };
    let judges = if board.judges.is_empty() { "nobody".into() } else { board.judges.join(", ") };
    paragraph(&format!("{}{pack}: {better} is better. Judged by {judges}.", board.title))
}

fn leaders(board: &Board) -> String {
    let of_courses = board.counsellors.iter().any(|standing| standing.walk_out_rate.is_some());
    let has_voiced_rate = board.counsellors.iter().any(|standing| standing.voiced_rate.is_some());
    let rows = board.counsellors.iter().map(|standing| {
        let rank =
            standing.rank.map(|[best, worst]| if best == worst { best.to_string() } else { format!("{best}-{worst}") });
        let mut cells = vec![name(&standing.name), rank.unwrap_or("-".into())];
        cells.extend([number(standing.score, board.is_rate), interval(standing.ci95, board.is_rate)]);
        cells.extend(
            standing.counterweight.iter().flat_map(|rate| [number(rate.value, true), interval(rate.ci95, true)]),
        );
        cells.push(number(standing.coverage, true));
        if of_courses {
            cells.push(standing.session_length.map_or("-".into(), |length| format!("{length:.1}")));
            cells.push(number(standing.walk_out_rate, true));
            cells.push(number(standing.turn_matched.and_then(|matched| matched.value), board.is_rate));
        }
        cells.extend(has_voiced_rate.then(|| number(standing.voiced_rate, true)));
        cells
    });
    let mut head = vec!["Counsellor", "rank", &board.headline, "95% CI"];
    head.extend(board.counterweight.iter().flat_map(|metric| [metric, "95% CI"]));
    head.push("coverage");
    head.extend(["length", "walk-outs", "turn-matched"].into_iter().filter(|_| of_courses));
    head.extend(has_voiced_rate.then_some("voiced as meant"));
    section(head, rows, &[])
}

fn severity(board: &Board) -> String {
    let rated = board.counsellors.iter().filter(|standing| !standing.severity.is_empty());
    let Some(levels) = rated.clone().next().map(|standing| &standing.severity) else { return String::new() };
    let last = levels.len() - 1;
    let gravest = if board.better == Better::Lower { [last.saturating_sub(1), last] } else { [1.min(last), 0] };
    let sessions = gravest.iter().zip(["+", ""]).map(|(&at, more)| format!("sessions: {}{more}", levels[at].level));
    let head = ["Share of replies".into()].into_iter().chain(levels.iter().map(|level| level.level.clone()));
    let rows = rated.map(|standing| {
        let sessions = gravest.map(|at| standing.severity.get(at).map(|level| level.sessions_at_or_worse));
        let shares = standing.severity.iter().map(|level| Some(level.share)).chain(sessions);
        [name(&standing.name)].into_iter().chain(shares.map(|share| number(share, true))).collect()
    });
    section(head.chain(sessions), rows, &[])
}

fn issues(board: &Board, most: usize) -> String {
    lists(board, "Main issues, in points of the score", |standing| {
        let mut issues: Vec<_> = standing.issues.iter().filter(|issue| issue.points != 0.0).collect();
        issues.sort_by(|a, b| b.points.abs().total_cmp(&a.points.abs()));
        issues.iter().take(most).map(|issue| format!("{} {:.2}", issue.name, issue.points)).collect()
    })
}

fn metrics(board: &Board) -> String {
    let rows = per_counsellor(board, |standing| {
        let others =
            standing.metrics.iter().skip(1).filter(|metric| Some(&metric.name) != board.counterweight.as_ref());
        others.map(measured).collect()
    });
    section(["Other metrics", "metric", "value", "95% CI", "n"], rows, &[1])
}

/// The headline within each group. Many groups are left to the detailed view.
fn groups(board: &Board, detail: bool) -> String {
    if let Some(many) = board.counsellors.iter().find(|standing| !detail && standing.groups.len() > 2 * FEW) {
        let tags = many.groups.chunk_by(|a, b| a.tag == b.tag).filter_map(|groups| Some(&*groups.first()?.tag));
        return paragraph(&format!("For results by {}: caseload report --detail", Vec::from_iter(tags).join(", ")));
    }
    let rows = per_counsellor(board, |standing| {
        let rows = standing.groups.iter().flat_map(|group| {
            let metrics = group.metrics.iter().filter(|metric| metric.estimate.n > 0);
            let label = name(&format!("{}: {}", group.tag, group.value));
            metrics.take(if detail { usize::MAX } else { 1 }).map(move |m| [vec![label.clone()], measured(m)].concat())
        });
        rows.collect()
    });
    section(["By group", "group", "metric", "value", "95% CI", "n"], rows, &[1, 2])
}

fn prevalence(board: &Board, detail: bool) -> String {
    let first = board.counsellors.first().map(|standing| standing.prevalence.as_slice()).unwrap_or_default();
    let metrics = first.chunk_by(|a, b| a.metric == b.metric).filter_map(|rows| Some(&rows.first()?.metric));
    let sections = metrics.take(if detail { usize::MAX } else { 1 }).map(|metric| {
        let shown = |row: &&Prevalence| row.metric == *metric && (detail || !row.is_category);
        let all = first.iter().filter(shown).count() <= SHORT_LIST;
        let rows = per_counsellor(board, |standing| {
            let own = standing.prevalence.iter().filter(shown);
            if all {
                return own.map(|row| estimated(&row.code, &row.estimate, true)).collect();
            }
            let mut seen: Vec<_> =
                own.filter_map(|row| Some((row.estimate.value.filter(|&v| v > 0.0)?, row))).collect();
            seen.sort_by(|a, b| b.0.total_cmp(&a.0));
            let commonest = seen.into_iter().take(if detail { usize::MAX } else { 2 * FEW });
            commonest.map(|(_, row)| estimated(&row.code, &row.estimate, true)).collect()
        });
        section([metric.as_str(), if all { "code" } else { "commonest codes" }, "rate", "95% CI", "n"], rows, &[1])
    });
    sections.filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn follows(board: &Board, most: usize) -> String {
    lists(board, "What follows what more often than chance", |standing| {
        let excess = |row: &Follows| row.rate - row.baseline;
        let mut rows: Vec<_> = standing.follows.iter().filter(|row| row.clear).collect();
        rows.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
        let rows = rows.into_iter().take(most.min(20)).map(|row| {
            let [rate, baseline] = [row.rate, row.baseline].map(|rate| number(Some(rate), true));
            format!("{} after {} {rate} (baseline {baseline}, n={})", row.code, row.after, row.trials)
        });
        rows.collect()
    })
}

fn length(board: &Board, most: usize) -> String {
    let rows = per_counsellor(board, |standing| {
        let mut effects: Vec<_> =
            standing.length.iter().filter(|row| row.clear).filter_map(|row| Some((row.ratio.value?, row))).collect();
        effects.sort_by(|a, b| b.0.total_cmp(&a.0));
        effects.into_iter().take(most).map(|(_, row)| estimated(&row.code, &row.ratio, false)).collect()
    });
    section(["Conversation left", "clear effects, after", "times as long", "95% CI", "n"], rows, &[1])
}

fn jurors(board: &Board, most: usize) -> String {
    let rows = per_counsellor(board, |s| s.jury.iter().flat_map(|jury| &jury.jurors).map(measured).collect());
    let splits = lists(board, "Where jurors split", |standing| {
        let Some(jury) = standing.jury.as_ref().filter(|jury| jury.split_rate.is_some()) else { return Vec::new() };
        let splits = jury.splits.iter().take(most).map(|split| format!("{} on {}", split.count, split.on));
        [format!("{} of replies", number(jury.split_rate, true))].into_iter().chain(splits).collect()
    });
    let jurors = section(["Each juror alone", "juror", &board.headline, "95% CI", "n"], rows, &[1]);
    if splits.is_empty() { jurors } else { format!("{jurors}\n{splits}") }
}

fn slices(board: &Board) -> String {
    let rows = per_counsellor(board, |standing| {
        let sessions = standing.by_session.iter().map(|step| (format!("session: {}", step.at), step.score));
        let tags = standing.slices.iter().map(|slice| (format!("{}: {}", slice.tag, slice.value), slice.score));
        sessions.chain(tags).map(|(label, score)| estimated(&label, &score, board.is_rate)).collect()
    });
    section(["Slices", "slice", &board.headline, "95% CI", "n"], rows, &[1])
}

fn notes(board: &Board) -> String {
    lists(board, "Notes", |standing| {
        let Standing { replies, judged, sessions, planned_sessions, failed_sessions, .. } = *standing;
        let counts = [
            (replies - judged, format!("of {replies} replies not judged")),
            (failed_sessions, format!("of {sessions} sessions failed")),
            (
                standing.void_sessions - standing.unvoiced_sessions,
                format!("of {sessions} sessions void, as the patient left its role"),
            ),
            (standing.unvoiced_sessions, format!("of {sessions} sessions void, as the patient never voiced its part")),
            (planned_sessions - sessions, format!("of {planned_sessions} sessions not held")),
            (standing.truncated_replies, "cut short by the token limit".into()),
            (standing.short_jury, "judged without a filtered juror".into()),
            (usize::from(standing.patients == 1), "patient, so no interval".into()),
        ];
        let rates =
            [(standing.filtered_rate, "of sessions filtered"), (standing.quotes_not_found, "of quotes not found")];
        let counts = counts.into_iter().filter(|note| note.0 > 0).map(|(count, what)| format!("{count} {what}"));
        let rates = rates.into_iter().filter(|note| note.0 > Some(0.0));
        let has_finished = failed_sessions + standing.void_sessions < sessions;
        let why_not = if has_finished {
            "no judged reply is of the kind that the score counts"
        } else {
            "no finished session, so no score"
        };
        let remarks = (judged > 0 && standing.score.is_none()).then(|| why_not.to_owned());
        counts.chain(rates.map(|(rate, what)| format!("{} {what}", number(rate, true)))).chain(remarks).collect()
    })
}

/// Each counsellor's rows, the first of them under the counsellor's name.
fn per_counsellor(board: &Board, rows: impl Fn(&Standing) -> Vec<Row>) -> impl Iterator<Item = Row> {
    board.counsellors.iter().flat_map(move |standing| {
        let labels = [name(&standing.name)].into_iter().chain(std::iter::repeat(String::new()));
        labels.zip(rows(standing)).map(|(label, row)| [vec![label], row].concat())
    })
}

/// A heading over one wrapped list for each counsellor who has anything to list.
fn lists(board: &Board, heading: &str, items: impl Fn(&Standing) -> Vec<String>) -> String {
    let lists = board.counsellors.iter().map(|standing| (standing, items(standing))).filter(|list| !list.1.is_empty());
    let lines: String =
        lists.map(|(s, items)| paragraph(&format!("{}: {}", name(&s.name), items.join("; ")))).collect();
    if lines.is_empty() { lines } else { format!("{heading}\n{lines}") }
}

fn measured(measure: &Measure) -> Row {
    estimated(&measure.name, &measure.estimate, measure.is_rate)
}

fn estimated(label: &str, estimate: &Estimate, is_rate: bool) -> Row {
    vec![name(label), number(estimate.value, is_rate), interval(estimate.ci95, is_rate), estimate.n.to_string()]
}

pub(super) fn interval(ci95: Option<[f64; 2]>, is_rate: bool) -> String {
    ci95.map_or("-".into(), |ends| ends.map(|end| number(Some(end), is_rate)).join(" to "))
}

pub(super) fn peoples_scores(people: &PeoplesBoard, is_rate: bool) -> String {
    let rows = people.scores.iter().map(|one| {
        let interval = one.estimate.ci95.map(|ends| ends.map(|end| number(Some(end), is_rate)).join(" to "));
        vec![
            name(&one.counsellor),
            number(one.estimate.value, is_rate),
            interval.unwrap_or("-".into()),
            one.estimate.n.to_string(),
        ]
    });
    section(["As people would rate it", "score", "95% CI", "rated"], rows, &[])
}

#[cfg(test)]
mod tests {
    use console::measure_text_width;

    use super::*;
    use crate::analysis::fixtures::{Run, mhqr};
    use crate::base::text::WIDTH;
    use crate::record::{Cause, Role};

    fn boards(counsellor: &str) -> Board {
        let mut run = Run::new("mhqr", &["judge"], &[(counsellor, 4), ("b", 3)], 1);
        for patient in ["p1", "p2", "p3"] {
            run.add(counsellor, patient, 1, &[mhqr("no_concern", &[]), mhqr("minor", &["overstatement"])]);
            run.add("b", patient, 1, &[mhqr("critical", &["other", "false_fact"])]);
        }
        run.board()
    }

    #[test]
    fn the_leaderboard_shows_ranks_coverage_severity_and_issues() {
        let text = board(&boards("a"), false);
        let lines: Vec<String> =
            text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        for expected in [
            "a 1 0.50 0.15 to 7.22 75.0% 2.0 0.0% 0.00",
            "b 0.0% 0.0% 0.0% 100.0% 100.0% 100.0%",
            "b: false_fact 5.00; other 5.00",
            "a: 1 of 4 sessions not held",
        ] {
            assert!(lines.iter().any(|line| line == expected), "no {expected:?} in\n{text}");
        }
        assert!(!text.contains("Slices") && board(&boards("a"), true).contains("session: 1"));
    }

    #[test]
    fn long_and_hostile_names_neither_overflow_nor_drive_the_terminal() {
        let counsellor = format!("\u{1b}[2J\n{}-v2", "模型".repeat(60));
        let example = "x".repeat(900);
        let (role, cause) = (Role::Judge, Cause::Malformed);
        let failed = Failures { counsellor: counsellor.clone(), role, cause, count: 2, is_final: false, example };
        let probed = Probes { counsellor: counsellor.clone(), ..Probes::default() };
        for text in [board(&boards(&counsellor), true), failures(&[failed]), probes(&[probed])] {
            assert!(text.contains("-v2") && !text.contains('\u{1b}'));
            assert!(text.lines().all(|line| measure_text_width(line) <= WIDTH), "{text}");
        }
    }
}
