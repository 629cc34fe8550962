//! Text from users and models, made safe to print.

/// The columns that output is fitted to.
pub(crate) const WIDTH: usize = 100;
/// Shorter keys are stand-ins such as `EMPTY`, and removing them from a reply would change what the model said.
pub(crate) const SHORTEST_REAL_KEY: usize = 16;

/// Replaces control and direction-changing characters, so that the text cannot drive a terminal.
pub(crate) fn printable(text: &str) -> String {
    let unsafe_char = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let kept = text.chars().filter(|&c| c != '\r');
    kept.map(|c| if c != '\n' && c != '\t' && unsafe_char(c) { '\u{fffd}' } else { c }).collect()
}

/// Printable text with no line breaks or tabs.
pub(crate) fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// The words of a text, one space apart.
pub(crate) fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One printable line of at most `most` characters, and an ellipsis if there were more.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    let line = text.split_whitespace().take(most).collect::<Vec<_>>().join(" ");
    let mut short: String = line.chars().take(most).collect();
    if short.len() < line.len() {
        short.push_str("...");
    }
    printable(&short)
}

pub(crate) fn without_secrets<'a>(text: String, secrets: impl Iterator<Item = &'a str>) -> String {
    secrets.fold(text, |text, secret| if text.contains(secret) { text.replace(secret, "[secret]") } else { text })
}

/// Lines up rows under their first, in columns. The first column is flush left, and so is any that `left` names.
pub(crate) fn table(rows: &[Vec<String>], left: &[usize]) -> String {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let column_width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| console::measure_text_width(cell)).max().unwrap_or(0)
    };
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns).map(column_width).collect();
    let mut text = String::new();
    for row in &rows {
        let mut cells = Vec::new();
        for (column, cell) in row.iter().enumerate() {
            let flush_left = column == 0 || left.contains(&column);
            let alignment = if flush_left { console::Alignment::Left } else { console::Alignment::Right };
            cells.push(console::pad_str(cell, widths[column], alignment, None));
        }
        text += cells.join("  ").trim_end();
        text.push('\n');
    }
    text
}

/// A paragraph, broken to fit a terminal.
pub(crate) fn wrapped(text: &str) -> String {
    textwrap::fill(
        text,
        textwrap::Options::new(WIDTH).break_words(false).word_separator(textwrap::WordSeparator::AsciiSpace),
    )
}

/// Names from a user's file, for a message.
pub(crate) fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 30;
    let mut names = names.into_iter().map(|name| format!("`{}`", shortened(&one_line(name.as_ref()), 60)));
    let shown = names.by_ref().take(MOST).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A key by which `2` comes before `10`.
pub(crate) fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}

/// Text that stays text in XML.
pub(crate) fn escaped_markup(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
