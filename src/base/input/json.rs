//! JSON Lines, or a JSON array, one record at a time.

use std::io::{self, BufRead, Read};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Input, MAX_DOCUMENT_MB, Place, unreadable};
use crate::base::error::{Error, Result};

/// An escaped backslash, a whole surrogate pair, or else half of one, as is left when text is cut inside an emoji.
static SURROGATES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})").ok());

/// Calls `each` with every object of a JSON Lines file or a JSON array. Only one is in memory at a time.
pub(crate) fn json_records(input: &Input, mut each: impl FnMut(Place, Value) -> Result<()>) -> Result<()> {
    json_values(
        input,
        |place, _, value| if value.is_object() { each(place, value) } else { Err(place.error(NO_OBJECT)) },
    )
}

/// The same, for values of any kind, each with the number of outermost lists that have begun so far.
pub(crate) fn json_values(input: &Input, mut each: impl FnMut(Place, usize, Value) -> Result<()>) -> Result<()> {
    let mut json = Cursor::new(&input.path, input.text()?);
    let mut lists = 0;
    while let Some(first) = json.peek()? {
        if first != b'[' {
            json.record().and_then(|(place, value)| each(place, lists, value))?;
            continue;
        }
        json.text.consume(1);
        lists += 1;
        while json.peek()? != Some(b']') {
            json.record().and_then(|(place, value)| each(place, lists, value))?;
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
pub(crate) fn is_json(input: &Input) -> Result<bool> {
    let mut json = Cursor::new(&input.path, input.text()?);
    match json.peek()? {
        _ if input.is_sheet() => Ok(false),
        Some(b'[') => {
            json.text.consume(1);
            Ok(input.ends_in(&["json", "jsonl"]) || matches!(json.peek()?, Some(b'{' | b'[' | b']') | None))
        }
        Some(first) => Ok(first == b'{' || input.ends_in(&["json", "jsonl"])),
        None => Ok(false),
    }
}

/// A reader that counts lines, and that ends early when a record is over the size limit.
struct Cursor<R> {
    text: R,
    place: Place,
    /// The bytes of the current record so far.
    taken: Vec<u8>,
}

impl<R: BufRead> Cursor<R> {
    fn new(path: &Path, text: R) -> Self {
        Self { text, place: Place { path: path.into(), line: 1 }, taken: Vec::new() }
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

    fn record(&mut self) -> Result<(Place, Value)> {
        match self.peek()? {
            Some(b'{' | b'[' | b'"') => self.taken.clear(),
            Some(_) => return Err(self.place.error(NO_OBJECT)),
            None => return Err(self.place.error(CUT_SHORT)),
        }
        let start = self.place.clone();
        let skimmed = IgnoredAny::deserialize(&mut serde_json::Deserializer::from_reader(&mut *self));
        let parsed =
            skimmed.and_then(|_| serde_json::from_slice(&self.taken).or_else(|_| with_halves_replaced(&self.taken)));
        match parsed {
            Ok(record) => Ok((start, record)),
            Err(cause) => Err(self.explain(&start, cause)),
        }
    }

    fn is_full(&self) -> bool {
        self.taken.len() as u64 >= MAX_DOCUMENT_MB << 20
    }

    /// The error for a record that began at `start` and could not be parsed.
    fn explain(&self, start: &Place, cause: serde_json::Error) -> Error {
        if cause.is_io() {
            return unreadable(&start.path, &cause.into());
        }
        if self.is_full() {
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

fn with_halves_replaced(json: &[u8]) -> serde_json::Result<Value> {
    let replace = |found: &Captures| if found.get(1).is_some() { br"\ufffd".to_vec() } else { found[0].to_vec() };
    serde_json::from_slice(&SURROGATES.as_ref().map_or(json.into(), |pattern| pattern.replace_all(json, replace)))
}

const NO_OBJECT: &str = "expected a JSON object, `{...}`: one on each line, or a list";
const CUT_SHORT: &str = "the JSON stops before its closing bracket; the file may be cut short, so export it again";

impl<R: BufRead> Read for Cursor<R> {
    /// Gives one byte at a time, so that the parser takes nothing past the end of its record.
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Some(&byte) = self.text.fill_buf()?.first() else { return Ok(0) };
        if out.is_empty() || self.is_full() {
            return Ok(0);
        }
        out[0] = byte;
        self.text.consume(1);
        self.taken.push(byte);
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
        json_records(&Input::on_disk(saved(text).path()), |place, record| {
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
        let deep = format!("{{\"n\":{}", "[".repeat(500) + &"]".repeat(500) + "}");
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
