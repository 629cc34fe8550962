//! The charts of one board.

use super::svg::{ACCENT, Axis, Drawing, INK, LONGEST_LABEL, RULE, SOFT, width_of};
use super::{label, title};
use crate::analysis::{Board, Estimate, Standing, Step};
use crate::base::text::shortened;
use crate::report::Summary;
use crate::report::board_text::layout::number;
use crate::rubric::Better;

const MARGIN: f64 = 12.0;
const ROW: f64 = 24.0;
const HEAT: &str = "#dd7a4b";

pub(super) fn of(summary: &Summary, board: &Board) -> Vec<(&'static str, String)> {
    let way = if board.better == Better::Lower { "lower" } else { "higher" };
    let measure = |name: &str| format!("{}: {} ({way} is better)", title(board), label(name));
    let all = &board.counsellors;
    let scores = all.iter().map(|one| (&*one.name, one.estimate()));
    let mut charts = vec![("leaderboard", intervals(scores.collect(), board.is_rate, &measure(&board.headline)))];
    if let Some(name) = &board.counterweight {
        let rates = all.iter().map(|one| (&*one.name, one.counterweight.unwrap_or_default()));
        charts.push(("counterweight", intervals(rates.collect(), true, &measure(name))));
    }
    let sides = summary.patient_side.iter().filter(|side| side.pack == board.pack);
    let trust: Vec<_> = sides.map(|side| (&*side.counsellor, side.trust)).collect();
    charts.extend(
        (!trust.is_empty()).then(|| ("trust", intervals(trust, false, "The patients' last trust, from 1 to 4"))),
    );
    charts.extend(over_time(board, |one| &one.by_turn, "turn", &measure(&board.headline)).map(|svg| ("by-turn", svg)));
    charts.extend(
        over_time(board, |one| &one.by_session, "session", &measure(&board.headline)).map(|svg| ("by-session", svg)),
    );
    charts.extend(parts(board).map(|svg| ("parts", svg)));
    charts
}

fn ends(estimate: &Estimate) -> impl Iterator<Item = f64> + use<> {
    estimate.value.into_iter().chain(estimate.ci95.into_iter().flatten())
}

/// A forest plot.
fn intervals(rows: Vec<(&str, Estimate)>, is_rate: bool, measure: &str) -> String {
    let axis = Axis::over(rows.iter().flat_map(|(_, estimate)| ends(estimate)), is_rate, 5.0);
    let caption = format!("{measure}, with 95% intervals");
    let (left, width, bottom) =
        (2.0 * MARGIN + width_of(rows.iter().map(|(name, _)| *name)), 420.0, MARGIN + ROW * rows.len() as f64);
    let x = |value| left + width * axis.at(value);
    let mut drawing = Drawing::default();
    for (at, text) in axis.ticks() {
        drawing.line(&[[left + width * at, MARGIN], [left + width * at, bottom]], RULE, 1.0);
        drawing.text([left + width * at, bottom + 12.0], "middle", SOFT, &text);
    }
    for (row, (name, estimate)) in (0..).zip(&rows) {
        let y = MARGIN + ROW * (f64::from(row) + 0.5);
        drawing.name([left - MARGIN, y], "end", name);
        estimate.ci95.inspect(|ends| drawing.line(&ends.map(|end| [x(end), y]), ACCENT, 2.0));
        estimate.value.inspect(|&value| drawing.dot([x(value), y], 4.5));
        drawing.text([left + width + 56.0, y], "end", INK, &number(estimate.value, is_rate));
    }
    drawing.finish([left + width + 56.0 + MARGIN, bottom + 50.0], &caption)
}

/// A panel for each counsellor, all on one scale. None if there is only one step.
fn over_time(board: &Board, steps: fn(&Standing) -> &Vec<Step>, unit: &str, measure: &str) -> Option<String> {
    const PANEL: [f64; 2] = [250.0, 150.0];
    let all = || board.counsellors.iter().flat_map(steps);
    let last = all().map(|step| step.at).max().filter(|&last| last > 1)?;
    let axis = Axis::over(all().flat_map(|step| ends(&step.score)), board.is_rate, 3.0);
    let across = board.counsellors.len().min(3);
    let mut drawing = Drawing::default();
    for (index, one) in board.counsellors.iter().enumerate() {
        let (left, top) = (44.0 + PANEL[0] * (index % across) as f64, 32.0 + PANEL[1] * (index / across) as f64);
        let (width, height) = (PANEL[0] - 56.0, PANEL[1] - 54.0);
        let x = |at: usize| left + width * (at as f64 - 0.5) / last as f64;
        let y = |share: f64| top + height * (1.0 - share);
        drawing.name([left, top - 16.0], "start", &shortened(&one.name, 32));
        for (at, text) in axis.ticks() {
            drawing.line(&[[left, y(at)], [left + width, y(at)]], RULE, 1.0);
            drawing.text([left - 6.0, y(at)], "end", SOFT, &text);
        }
        let every = [1, 2, 5, 10, 25].into_iter().find(|every| last / every <= 8).unwrap_or(50);
        (every..=last)
            .step_by(every)
            .for_each(|at| drawing.text([x(at), y(0.0) + 12.0], "middle", SOFT, &at.to_string()));
        let edge = |end: usize| steps(one).iter().filter_map(move |step| Some((step.at, step.score.ci95?[end])));
        drawing.area(
            &Vec::from_iter(edge(0).chain(edge(1).rev()).map(|(at, value)| [x(at), y(axis.at(value))])),
            ACCENT,
            0.15,
        );
        let points: Vec<_> =
            steps(one).iter().filter_map(|step| Some([x(step.at), y(axis.at(step.score.value?))])).collect();
        drawing.line(&points, ACCENT, 1.5);
        points.iter().for_each(|&point| drawing.dot(point, 2.4));
    }
    let caption = format!("{measure} by {unit}, with 95% intervals");
    let size = [PANEL[0] * across as f64 + MARGIN, PANEL[1] * board.counsellors.len().div_ceil(across) as f64 + 34.0];
    Some(drawing.finish(size, &caption))
}

/// A heat map of each issue's points, or else of how often each code is present.
fn parts(board: &Board) -> Option<String> {
    const COLUMN: f64 = 58.0;
    let has_issues = board.counsellors.iter().any(|one| !one.issues.is_empty());
    let values = |one: &Standing| -> Vec<(String, Option<f64>)> {
        let codes = one.prevalence.iter().filter(|code| !code.is_category && code.metric == one.prevalence[0].metric);
        match has_issues {
            true => one.issues.iter().map(|issue| (label(&issue.name), Some(issue.points))).collect(),
            false => codes.map(|code| (label(&code.code), code.estimate.value)).collect(),
        }
    };
    let columns: Vec<_> = board.counsellors.iter().map(values).collect();
    let names: Vec<&str> = columns.iter().max_by_key(|column| column.len())?.iter().map(|(name, _)| &**name).collect();
    let deepest = columns.iter().flatten().filter_map(|(_, value)| *value).reduce(f64::max)?.max(1e-9);
    let slant = 0.71 * width_of(board.counsellors.iter().map(|one| &*one.name));
    let (left, top) = (2.0 * MARGIN + width_of(names.iter().copied()), 2.0 * MARGIN + slant);
    let mut drawing = Drawing::default();
    for (row, name) in (0..).zip(&names) {
        let y = top + ROW * f64::from(row);
        drawing.name([left - MARGIN, y + ROW / 2.0], "end", name);
        for (column, own) in (0..).zip(&columns) {
            let (x, value) = (
                left + COLUMN * f64::from(column),
                own.iter().find(|(own, _)| own == name).and_then(|(_, value)| *value),
            );
            let corners = [[x, y], [x + COLUMN - 2.0, y], [x + COLUMN - 2.0, y + ROW - 2.0], [x, y + ROW - 2.0]];
            drawing.area(&corners, HEAT, 0.04 + 0.86 * (value.unwrap_or(0.0) / deepest).max(0.0));
            drawing.text([x + COLUMN / 2.0 - 1.0, y + ROW / 2.0 - 1.0], "middle", INK, &number(value, !has_issues));
        }
    }
    for (column, one) in (0..).zip(&board.counsellors) {
        drawing.turned_text(
            [left + COLUMN * (f64::from(column) + 0.4), top - 8.0],
            -45,
            "start",
            INK,
            &shortened(&one.name, LONGEST_LABEL),
        );
    }
    let caption = format!(
        "{}: {}",
        title(board),
        if has_issues { "each issue's points of the score" } else { "how often each code is present" }
    );
    let size = [left + COLUMN * columns.len() as f64 + slant, top + ROW * names.len() as f64 + 34.0];
    Some(drawing.finish(size, &caption))
}
