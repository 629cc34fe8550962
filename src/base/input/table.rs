//! CSV as spreadsheets save it, one row at a time.

use std::collections::BTreeSet;
use std::io::{BufRead, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;
use unicode_normalization::UnicodeNormalization;

use super::quoting::{BadRow, Checked};
use super::{Place, open, unreadable};
use crate::base::error::{Error, Result};

/// How much of a file is searched for the header.
const HEAD_BYTES: u64 = 1 << 16;
const HEAD_ROWS: usize = 50;

/// A name without its letter case, spacing and punctuation: `Conversation ID` is `conversationid`.
pub(crate) fn fold(name: &str) -> String {
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The rows under a header, as an iterator. Empty rows and repeats of the header are left out.
pub(crate) struct Table {
    rows: Rows<Box<dyn BufRead>>,
    header: Row,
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

    fn find(&self, names: &str) -> Option<usize> {
        names.split('|').map(fold).find_map(|name| self.cells.iter().position(|cell| fold(cell) == name))
    }
}

impl Table {
    /// The header is the first row that has all the `required` columns, with any usual separator. Whatever is above
    /// it is a title. Here and below, a name may list alternatives, the preferred first: `role|speaker`.
    pub fn open(path: &Path, required: &[&str]) -> Result<Self> {
        let (mut text, mut head) = (open(path)?, Vec::new());
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| unreadable(path, &cause))?;
        if head.contains(&0) {
            return Err(Error::in_file(path, "not a text file; unpack it, or save the sheet as CSV (UTF-8)"));
        }
        let (separator, header) = find_header(path, &head, required)?;
        let mut seen = BTreeSet::new();
        if let Some(twice) = header.cells.iter().find(|name| !fold(name).is_empty() && !seen.insert(fold(name))) {
            return Err(header.place.error(format!("two columns are named `{twice}`; rename or remove one")));
        }
        let text: Box<dyn BufRead> = Box::new(Cursor::new(head).chain(text));
        let mut rows = Rows::new(path, text, separator);
        while rows.read()?.is_some_and(|row| row.place.line < header.place.line) {}
        Ok(Self { rows, header })
    }

    /// The names of the columns, as written.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.header.cells.iter().map(str::trim)
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.find(name)
    }

    pub fn required(&self, name: &str) -> Result<usize> {
        self.column(name).ok_or_else(|| self.header.place.error(format!("add a column named {}", spell(name))))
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

fn find_header(path: &Path, head: &[u8], required: &[&str]) -> Result<(u8, Row)> {
    let first_line = head.split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default();
    let separators = match first_line.to_ascii_lowercase().as_slice() {
        &[b's', b'e', b'p', b'=', separator] => vec![separator],
        _ => b",;\t|".to_vec(),
    };
    // Text that is not UTF-8 is reported when its row is read.
    let head = String::from_utf8_lossy(head);
    let mut best: Option<((usize, usize), u8, Row)> = None;
    for separator in separators {
        let mut rows = Rows::new(path, head.as_bytes(), separator);
        for row in std::iter::from_fn(|| rows.read().ok().flatten()).take(HEAD_ROWS) {
            let found = required.iter().filter(|name| row.find(name).is_some()).count();
            let fit = (found, row.cells.iter().filter(|cell| !cell.trim().is_empty()).count());
            if best.as_ref().is_none_or(|best| fit > best.0) {
                best = Some((fit, separator, row));
            }
            if found == required.len() && fit.1 > 1 {
                break;
            }
        }
    }
    let missing = |row: Option<&Row>| {
        let missing = required.iter().filter(|name| row.is_none_or(|row| row.find(name).is_none()));
        missing.map(|name| spell(name)).collect::<Vec<_>>().join(", and one named ")
    };
    match best {
        Some(((found, _), separator, row)) if found == required.len() => Ok((separator, row)),
        Some(((1.., _), _, row)) => Err(row.place.error(format!("add a column named {}", missing(Some(&row))))),
        _ => Err(Error::in_file(path, format!("found no header row; it needs a column named {}", missing(None)))),
    }
}

fn spell(names: &str) -> String {
    names.split('|').take(3).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ")
}

struct Rows<R> {
    path: Arc<Path>,
    csv: csv::Reader<Checked<R>>,
}

impl<R: BufRead> Rows<R> {
    fn new(path: &Path, text: R, separator: u8) -> Self {
        let text = Checked::new(text, separator);
        let csv = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
        Self { path: path.into(), csv }
    }

    fn read(&mut self) -> Result<Option<Row>> {
        let mut bytes = csv::ByteRecord::new();
        if !self.csv.read_byte_record(&mut bytes).map_err(|cause| self.explain(&cause))? {
            return Ok(None);
        }
        // The parser's own start position is that of any blank lines before the row.
        let spanned = 1 + bytes.as_slice().iter().filter(|&&byte| byte == b'\n').count();
        let place =
            Place { path: self.path.clone(), line: (self.csv.position().line() as usize).saturating_sub(spanned) };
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
        let table = Table::open(file.path(), &["user_id", "text|content"])?;
        let (id, text) = (table.required("user_id")?, table.required("text|content")?);
        table.map(|row| row.map(|row| (row.place.line, format!("{}={}", row.get(id), row.get(text))))).collect()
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
            (b"1,a\n", "no header row"),
            (b"PK\x03\x04\0\0", "save the sheet as CSV"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
