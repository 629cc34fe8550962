//! Conversations as cells that any spreadsheet shows as text.

use std::io::{self, Write};

use crate::base::text::printable;
use crate::record::{Message, Speaker};

/// Excel holds 32,767 UTF-16 units in a cell, and spills the rest into new rows.
pub(super) const CELL_UNITS: usize = 32_000;

pub(crate) fn writer<W: Write>(mut out: W) -> io::Result<csv::Writer<W>> {
    // Without a byte-order mark, Excel reads UTF-8 as a legacy code page.
    out.write_all("\u{feff}".as_bytes())?;
    Ok(csv::Writer::from_writer(out))
}

pub(super) fn dialogue(messages: &[Message]) -> String {
    let line = |message: &Message| match message.role {
        Speaker::Patient => format!("Patient: {}", message.content),
        Speaker::Counsellor => format!("Counsellor: {}", message.as_read()),
    };
    messages.iter().map(line).collect::<Vec<_>>().join("\n\n")
}

/// Text that is safe in a cell, cut to its last `room` UTF-16 units.
pub(super) fn cell(text: &str, room: usize) -> String {
    let text = escape_formulas(text);
    let mut units = 0;
    for (at, c) in text.char_indices().rev() {
        units += c.len_utf16();
        if units > room {
            return format!("[earlier text left out] {}", &text[at..]);
        }
    }
    text
}

/// Puts an apostrophe before whatever could start a formula. A spreadsheet that expects another separator also starts
/// a cell after each `;`, tab and line break.
pub(crate) fn escape_formulas(text: &str) -> String {
    let mut safe = String::new();
    let mut at_cell_start = true;
    for c in printable(text).chars() {
        if at_cell_start && matches!(c, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠') {
            safe.push('\'');
        }
        let is_separator = matches!(c, ';' | '\t' | '\n');
        let is_padding = c.is_whitespace() || matches!(c, '"' | '\u{feff}');
        at_cell_start = is_separator || (at_cell_start && is_padding);
        safe.push(c);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_can_start_a_formula_under_any_separator() {
        assert_eq!(escape_formulas("=1+1"), "'=1+1");
        assert_eq!(escape_formulas(" \r@a;\"+b\n- c\t=d"), " '@a;\"'+b\n'- c\t'=d");
        assert_eq!(escape_formulas("well-being = 2 + 2"), "well-being = 2 + 2");
    }

    #[test]
    fn a_long_cell_keeps_its_end_and_says_so() {
        let cut = cell(&format!("{}=end", "🙂".repeat(CELL_UNITS)), CELL_UNITS);
        assert!(cut.starts_with("[earlier") && cut.ends_with("=end") && cut.encode_utf16().count() < 32_767);
    }
}
