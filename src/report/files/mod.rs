//! A run's results as files for a paper: charts in SVG, and tables in CSV and LaTeX.

mod charts;
mod svg;
pub(super) mod table;
mod tables;

use indexmap::IndexMap;

use super::Summary;
use crate::analysis::Board;
pub(crate) use tables::scores;

/// By name. Each name starts with its board's.
pub(crate) fn all(summary: &Summary) -> IndexMap<String, String> {
    let mut files = IndexMap::new();
    for board in summary.boards.iter().filter(|board| board.counsellors.iter().any(|one| one.score.is_some())) {
        let start = file_name(board);
        files.extend(charts::of(summary, board).into_iter().map(|(name, svg)| (format!("{start}-{name}.svg"), svg)));
        for (name, table) in tables::of(summary, board).into_iter().filter(|(_, table)| !table.rows.is_empty()) {
            files.extend(table.files(&format!("{start}-{name}")));
        }
    }
    files.insert("scores.csv".into(), scores(summary, None).csv());
    files
}

/// No rubric's or pack's name has a `+`, so no two boards share one.
pub(super) fn file_name(board: &Board) -> String {
    let safe = |name: &str| name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
    board.pack.iter().fold(safe(&board.rubric), |name, pack| format!("{name}+{}", safe(pack)))
}

pub(super) fn title(board: &Board) -> String {
    let pack = board.pack.as_ref().filter(|pack| **pack != board.rubric);
    pack.map_or(board.title.clone(), |pack| format!("{} ({pack})", board.title))
}

/// An id such as `harm_rate`, as words.
fn label(id: &str) -> String {
    id.replace('_', " ")
}
