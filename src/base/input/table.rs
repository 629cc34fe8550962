//! CSV as spreadsheets save it, one row at a time.

use std::collections::BTreeSet;
use std::io::{BufRead, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use csv::StringRecord;
use unicode_normalization::UnicodeNormalization;

use super::quoting::{BadRow, Checked};
use super::{Input, Place, Reading, read_each, unreadable};
use crate::base::error::{Error, Result};
use crate::base::text::listed;

/// How much of a file is searched for the header.
const HEAD_BYTES: u64 = 1 << 16;
const HEAD_ROWS: usize = 50;

/// A name without its letter case, spacing and punctuation: `Conversation ID` is `conversationid`.
pub(crate) fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    }
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The rows under a header, as an iterator. Empty rows and repeats of the header are left out.
pub(crate) struct Table {
    rows: Rows<Box<dyn BufRead>>,
    header: Row,
    pub has_header: bool,
}

#[derive(Debug)]
pub(crate) struct Row {
    pub place: Place,
    cells: StringRecord,
}

impl Row {
    /// The trimmed text of a cell. A row that stops early has empty cells.
    pub fn get(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }

    pub fn find(&self, names: &str) -> Option<usize> {
        names.split('|').map(fold).find_map(|name| self.cells.iter().position(|cell| fold(cell) == name))
    }

    fn check_names_differ(&self) -> Result<()> {
        let mut seen = BTreeSet::new();
        for name in &self.cells {
            let folded = fold(name);
            if !folded.is_empty() && !seen.insert(folded) {
                return Err(self.place.error(format!("two columns are named `{name}`; rename or remove one")));
            }
        }
        Ok(())
    }
}

impl Table {
    /// The header is the first row that `is_header`, with any usual separator, and whatever is above it is a title.
    /// Failing that it is the fullest row, which `has_header` then denies. None if the file has no rows of text.
    pub fn open(input: &Input, is_header: impl Fn(&Row) -> bool) -> Result<Option<Self>> {
        let mut text = input.text()?;
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| unreadable(&input.path, &cause))?;
        let Some(best) = best_header(input, &head, is_header).filter(|_| !head.contains(&0)) else { return Ok(None) };
        let HeaderCandidate { separator, row: header, is_header: has_header, .. } = best;
        let text: Box<dyn BufRead> = Box::new(Cursor::new(head).chain(text));
        let mut rows = Rows::new(input, text, separator);
        if has_header {
            header.check_names_differ()?;
        }
        // Skips the title rows, and the header itself.
        loop {
            match rows.read() {
                Ok(Some(row)) if row.place.line < header.place.line => {}
                Err(error) if has_header => return Err(error),
                _ => return Ok(Some(Self { rows, header, has_header })),
            }
        }
    }

    /// Gives `read` each table behind `path` that has the `required` columns, and returns the files that were passed
    /// over. Here and below, a name may list alternatives, the preferred first: `role|speaker`.
    pub fn each(path: &Path, required: &[&str], mut read: impl FnMut(Self) -> Result<()>) -> Result<Vec<PathBuf>> {
        read_each(&Input::on_disk(path), &mut |input| Self::read_if_it_has(input, required, &mut read))
    }

    pub fn read_if_it_has(input: &Input, required: &[&str], read: impl FnOnce(Self) -> Result<()>) -> Result<Reading> {
        let error = match Self::open(input, |row| required.iter().all(|name| row.find(name).is_some()))? {
            Some(table) if table.has_header => return read(table).map(|()| Reading::Read),
            Some(table) => {
                let missing = required.iter().filter(|name| table.column(name).is_none());
                table.error(format!("add a column named {}; it has {}", list_columns(missing), table.listed_columns()))
            }
            None => Self::no_text(input),
        };
        Ok(Reading::NotUnderstood(error))
    }

    pub fn no_text(input: &Input) -> Error {
        Error::in_file(&input.path, "empty, or not a text file; save it as CSV (UTF-8) or as an .xlsx workbook")
    }

    /// At the header.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        self.header.place.error(message)
    }

    pub fn listed_columns(&self) -> String {
        listed(self.columns().filter(|name| !name.is_empty()))
    }

    /// The names of the columns, as written.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.header.cells.iter().map(str::trim)
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.find(name)
    }

    pub fn required(&self, name: &str) -> Result<usize> {
        self.column(name).ok_or_else(|| self.header.place.error(format!("add a column named {}", alternatives(name))))
    }

    fn is_header(&self, row: &Row) -> bool {
        self.columns().enumerate().all(|(at, name)| row.get(at).trim_start_matches('\u{feff}') == name)
    }
}

impl Iterator for Table {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        loop {
            let row = match self.rows.read().transpose()? {
                Ok(row) => row,
                Err(error) => return Some(Err(error)),
            };
            let Some(last) = (0..row.cells.len()).rfind(|&at| !row.get(at).is_empty()) else { continue };
            if last >= self.header.cells.len() {
                let advice = "this row has more cells than the header; quote any text that holds the separator";
                return Some(Err(row.place.error(advice)));
            }
            if !self.is_header(&row) {
                return Some(Ok(row));
            }
        }
    }
}

/// A row that may be the header, when the file is split at `separator`.
struct HeaderCandidate {
    separator: u8,
    row: Row,
    is_header: bool,
    filled_cells: usize,
}

fn best_header(input: &Input, head: &[u8], is_header: impl Fn(&Row) -> bool) -> Option<HeaderCandidate> {
    // Text that is not UTF-8 is reported when its row is read.
    let text = String::from_utf8_lossy(head);
    let mut best: Option<HeaderCandidate> = None;
    for separator in if input.is_sheet() { vec![b','] } else { separators(head) } {
        let mut rows = Rows::new(input, text.as_bytes(), separator);
        for _ in 0..HEAD_ROWS {
            let Ok(Some(row)) = rows.read() else { break };
            let (is_header, filled_cells) = (is_header(&row), row.cells().filter(|cell| !cell.is_empty()).count());
            if filled_cells > 0
                && best.as_ref().is_none_or(|best| (is_header, filled_cells) > (best.is_header, best.filled_cells))
            {
                best = Some(HeaderCandidate { separator, row, is_header, filled_cells });
            }
            if is_header && filled_cells > 1 {
                break;
            }
        }
    }
    best
}

/// The separator that a first line such as Excel's `sep=;` names, or else all the usual ones.
fn separators(head: &[u8]) -> Vec<u8> {
    let first_line = head.split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default();
    match first_line.to_ascii_lowercase().strip_prefix(b"sep=") {
        Some(&[separator]) => vec![separator],
        _ => b",;\t|".to_vec(),
    }
}

fn list_columns<'a>(names: impl Iterator<Item = &'a &'a str>) -> String {
    names.map(|name| alternatives(name)).collect::<Vec<_>>().join(", and one named ")
}

/// Turns `role|speaker` into "`role` or `speaker`".
fn alternatives(names: &str) -> String {
    names.split('|').take(3).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ")
}

struct Rows<R> {
    path: Arc<Path>,
    csv: csv::Reader<Checked<R>>,
    /// Whether a place is a row's number, as in a sheet, and not its line's.
    counts_rows: bool,
}

impl<R: BufRead> Rows<R> {
    fn new(input: &Input, text: R, separator: u8) -> Self {
        let text = Checked::new(text, separator);
        let csv = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
        Self { path: input.path.clone(), csv, counts_rows: input.is_sheet() }
    }

    fn read(&mut self) -> Result<Option<Row>> {
        let mut bytes = csv::ByteRecord::new();
        if !self.csv.read_byte_record(&mut bytes).map_err(|cause| self.explain(&cause))? {
            return Ok(None);
        }
        // The parser's start position includes any blank lines before the row, so count back from the row's end.
        let lines_spanned = 1 + bytes.as_slice().iter().filter(|&&byte| byte == b'\n').count();
        let line = (self.csv.position().line() as usize).saturating_sub(lines_spanned);
        let line = if self.counts_rows { self.csv.position().record() as usize } else { line };
        let place = Place { path: self.path.clone(), line };
        match StringRecord::from_byte_record(bytes) {
            Ok(cells) => Ok(Some(Row { place, cells })),
            Err(_) => Err(place.error("not UTF-8 text; save it again as CSV (UTF-8)")),
        }
    }

    fn explain(&self, cause: &csv::Error) -> Error {
        let csv::ErrorKind::Io(cause) = cause.kind() else { return Error::in_file(&self.path, cause) };
        match cause.get_ref().and_then(|inner| inner.downcast_ref::<BadRow>()) {
            Some(bad) => Error::at_line(&self.path, bad.line, bad),
            None => unreadable(&self.path, cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::input::saved;

    fn read(text: impl AsRef<[u8]>) -> Result<Vec<(usize, String)>> {
        let file = saved(text);
        let mut found = Vec::new();
        Table::each(file.path(), &["user_id", "text|content"], |table| {
            let (id, text) = (table.required("user_id")?, table.required("text|content")?);
            for row in table {
                found.push(row.map(|row| (row.place.line, format!("{}={}", row.get(id), row.get(text))))?);
            }
            Ok(())
        })?;
        Ok(found)
    }

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        for (text, lines) in [
            ("user_id,text\n1,\"a,\nb\"\n2,c", [2, 4]),
            ("\u{feff}sep=;\r\n User ID ;Content\r\n1;\"a,\r\nb\"\r\n\r\n;\r\n2;c;\r\n", [3, 7]),
            ("Chats, March\t\r\rTEXT\tuser-id\r\"a,\rb\"\t1\rTEXT\tuser-id\rc\t2\r", [4, 7]),
            ("user_id, text\n1, \"a,\nb\" \n2, c\n", [2, 4]),
        ] {
            assert_eq!(read(text).unwrap(), [(lines[0], "1=a,\nb".into()), (lines[1], "2=c".into())], "{text:?}");
        }
    }

    #[test]
    fn a_table_that_would_be_misread_is_refused_at_its_line() {
        for (text, message) in [
            (&b"user_id,text\n1,a\n2,\"b\n3,c\n"[..], ":3: a cell opens a quote"),
            (b"user_id,text\n1,\"a\n2,\"b\"\n", ":2: a cell opens a quote"),
            (b"user_id,text\n1,a, b\n", ":2: this row has more cells"),
            (b"user_id,text\n1,caf\xe9\n", ":2: not UTF-8"),
            (b"title\nuser_id,words\n", ":2: add a column named `text` or `content`"),
            (b"user_id,text,Text\n", "two columns are named"),
            (b"1,a\n", "; it has `1`, `a`"),
            (b"PK\x03\x04\0\0", "cannot be unpacked"),
            (b"\xd0\xcf\x11\xe0\0", "not a text file"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
