//! Tables, paragraphs and numbers that fit a terminal.

use console::measure_text_width;

use crate::base::text::{WIDTH, one_line, table};

const WIDEST_NAME: usize = 40;

pub(crate) type Row = Vec<String>;

/// A table, or nothing if it has no rows. Columns that do not fit go on below, beside the first column again.
pub(crate) fn section<S: AsRef<str>>(
    head: impl IntoIterator<Item = S>,
    rows: impl Iterator<Item = Row>,
    left: &[usize],
) -> String {
    let head: Row = head.into_iter().map(|cell| name(cell.as_ref())).collect();
    let columns = head.len();
    let rows: Vec<Row> = [head].into_iter().chain(rows).collect();
    if rows.len() == 1 {
        return String::new();
    }
    let width = |at: usize| rows.iter().filter_map(|row| row.get(at)).map(|cell| measure_text_width(cell)).max();
    let (mut tables, mut start) = (Vec::new(), 1);
    while start < columns {
        let fits = |end: usize| (start..end).chain([0]).filter_map(width).map(|w| w + 2).sum::<usize>() <= WIDTH + 2;
        let end = (start + 2..=columns).take_while(|&end| fits(end)).last().unwrap_or(start + 1);
        let cut = |row: &Row| [0].into_iter().chain(start..end).filter_map(|at| row.get(at).cloned()).collect();
        let left: Vec<usize> = left.iter().filter_map(|at| (at + 1).checked_sub(start)).collect();
        tables.push(table(&rows.iter().map(cut).collect::<Vec<Row>>(), &left));
        start = end;
    }
    tables.join("\n")
}

pub(crate) fn paragraph(text: &str) -> String {
    let options =
        textwrap::Options::new(WIDTH).subsequent_indent("  ").word_splitter(textwrap::WordSplitter::NoHyphenation);
    format!("{}\n", textwrap::fill(&one_line(text), options))
}

/// A long name loses its middle, since names of models tend to differ at their ends.
pub(crate) fn name(name: &str) -> String {
    let name = one_line(name);
    if measure_text_width(&name) <= WIDEST_NAME {
        return name;
    }
    let half = |text: &str| console::truncate_str(text, WIDEST_NAME / 2 - 2, "").into_owned();
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    format!("{}...{}", half(&name), reversed(&half(&reversed(&name))))
}

/// Rounding never makes a rate look like none or all.
pub(crate) fn number(value: Option<f64>, is_rate: bool) -> String {
    match value {
        None => "-".into(),
        Some(value) if !is_rate => format!("{:.2}", if value.abs() < 0.005 { 0.0 } else { value }),
        Some(rate) if rate > 0.0 && rate < 0.001 => "<0.1%".into(),
        Some(rate) if rate > 0.999 && rate < 1.0 => ">99.9%".into(),
        Some(rate) => format!("{:.1}%", 100.0 * rate),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_never_rounded_to_none_or_all() {
        let shown = [0.0, 0.0001, 0.9999, 1.0].map(|rate| number(Some(rate), true));
        assert_eq!(shown, ["0.0%", "<0.1%", ">99.9%", "100.0%"]);
    }
}
