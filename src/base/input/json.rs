//! JSON Lines, or a JSON array, one record at a time.

use std::io::{self, BufRead, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{MAX_DOCUMENT_MB, Place, open, unreadable};
use crate::base::error::{Error, Result};

/// Calls `each` with every object of a JSON Lines file or a JSON array. Only one is in memory at a time.
pub(crate) fn json_records(path: &Path, mut each: impl FnMut(Place, Value) -> Result<()>) -> Result<()> {
    let mut json = Cursor::new(path, open(path)?);
    while let Some(first) = json.peek()? {
        if first != b'[' {
            json.record(&mut each)?;
            continue;
        }
        json.text.consume(1);
        while json.peek()? != Some(b']') {
            json.record(&mut each)?;
            match json.peek()? {
                Some(b',') => json.text.consume(1),
                Some(b']') | None => {}
                Some(_) => return Err(json.place.error("not valid JSON: put `,` or `]` after each record of a list")),
            }
        }
        json.text.consume(1);
    }
    Ok(())
}

/// Whether a file holds JSON rather than a table. Its first characters decide, whatever its name.
pub(crate) fn is_json(path: &Path) -> Result<bool> {
    // Each reader then starts again from the top, which a pipe cannot do.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Error::in_file(path, "a folder or a pipe; name a file"));
    }
    let mut json = Cursor::new(path, open(path)?);
    match json.peek()? {
        None => Err(Error::in_file(path, "the file is empty; check the path")),
        Some(b'[') => {
            json.text.consume(1);
            Ok(matches!(json.peek()?, Some(b'{' | b'[' | b']') | None))
        }
        Some(first) => {
            let named = |kind| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(kind));
            Ok(first == b'{' || named("json") || named("jsonl"))
        }
    }
}

/// A reader that counts lines, and that ends early when a record is over the size limit.
struct Cursor<R> {
    text: R,
    place: Place,
    /// How many more bytes the current record may have.
    bytes_left: u64,
}

impl<R: BufRead> Cursor<R> {
    fn new(path: &Path, text: R) -> Self {
        Self { text, place: Place { path: path.into(), line: 1 }, bytes_left: 0 }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let buffer = self.text.fill_buf().map_err(|cause| unreadable(&self.place.path, &cause))?;
            match buffer.first().copied() {
                Some(b'\n') => self.place.line += 1,
                // Files joined end to end have a byte-order mark at each seam.
                Some(b' ' | b'\t' | b'\r' | 0xef | 0xbb | 0xbf) => {}
                next => return Ok(next),
            }
            self.text.consume(1);
        }
    }

    fn record(&mut self, each: &mut impl FnMut(Place, Value) -> Result<()>) -> Result<()> {
        match self.peek()? {
            Some(b'{') => self.bytes_left = MAX_DOCUMENT_MB << 20,
            Some(_) => return Err(self.place.error("expected a JSON object, `{...}`: one on each line, or a list")),
            None => return Err(self.place.error(CUT_SHORT)),
        }
        let start = self.place.clone();
        let parsed = Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut *self));
        match parsed {
            Ok(record) => each(start, record),
            Err(cause) => Err(self.explain(&start, cause)),
        }
    }

    /// The error for a record that began at `start` and could not be parsed.
    fn explain(&self, start: &Place, cause: serde_json::Error) -> Error {
        if cause.is_io() {
            return unreadable(&start.path, &cause.into());
        }
        if self.bytes_left == 0 {
            return start.error(format!("one record is over the limit of {MAX_DOCUMENT_MB} MB; split it"));
        }
        if cause.is_eof() {
            return start.error(CUT_SHORT);
        }
        // serde's own line number counts from the start of the record, so it is cut off.
        let message = cause.to_string();
        match message.split(" at line ").next().unwrap_or_default() {
            "recursion limit exceeded" => start.error("nested deeper than the limit of 128 levels; flatten the record"),
            "invalid unicode code point" => self.place.error("not UTF-8 text; save it again as UTF-8"),
            reason if self.place.line == start.line => start.error(format!("not valid JSON: {reason}; correct it")),
            reason => start.error(format!("not valid JSON: {reason}, noticed on line {}; correct it", self.place.line)),
        }
    }
}

const CUT_SHORT: &str = "the JSON stops before its closing bracket; the file may be cut short, so export it again";

impl<R: BufRead> Read for Cursor<R> {
    /// Gives one byte at a time, so that the parser takes nothing past the end of its record.
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Some(&byte) = self.text.fill_buf()?.first() else { return Ok(0) };
        if out.is_empty() || self.bytes_left == 0 {
            return Ok(0);
        }
        out[0] = byte;
        self.text.consume(1);
        self.bytes_left -= 1;
        self.place.line += usize::from(byte == b'\n');
        Ok(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::input::saved;

    fn lines(text: &str) -> Result<Vec<(usize, i64)>> {
        let mut found = Vec::new();
        json_records(saved(text).path(), |place, record| {
            found.push((place.line, record["n"].as_i64().unwrap()));
            Ok(())
        })?;
        Ok(found)
    }

    #[test]
    fn lines_and_lists_give_the_same_records_with_their_lines() {
        for text in ["\u{feff}{\"n\":1}\r\n\r\n{\"n\":2,\"t\":\"a\u{2028}b\"}", "[{\"n\":\n1},\n {\"n\":2}]\n"] {
            assert_eq!(lines(text).unwrap(), [(1, 1), (3, 2)]);
        }
    }

    #[test]
    fn damage_is_reported_with_its_line() {
        let deep = format!("{{\"n\":{}", "[".repeat(500));
        for (text, message) in [
            ("{\"n\":1}\n{\"n\":oops}", ":2: not valid JSON"),
            ("[{\"n\":1},\n{\"n\":2}", ":2: the JSON stops"),
            ("[{\"n\":1} {\"n\":2}]", ":1: not valid JSON"),
            ("{\"n\":1}\n7", ":2: expected a JSON object"),
            (&deep, "128 levels"),
        ] {
            let error = lines(text).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
