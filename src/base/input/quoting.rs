//! The check that a CSV parser leaves out: a stray quotation mark would silently swallow the rows after it.

use std::io::{self, BufRead, Read};

const MAX_ROW_MB: usize = 16;

/// Why the text cannot be split into rows.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub(super) struct BadRow {
    pub line: usize,
    reason: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Starting,
    Plain,
    Quoted,
    AfterQuote,
}

/// Passes CSV through with every line ended by `\n` and no padding around quoted cells.
pub(super) struct Checked<R> {
    text: R,
    separator: u8,
    cell: Cell,
    last: u8,
    line: usize,
    row_line: usize,
    row_bytes: usize,
}

impl<R: BufRead> Checked<R> {
    pub fn new(text: R, separator: u8) -> Self {
        Self { text, separator, cell: Cell::Starting, last: b'\n', line: 1, row_line: 1, row_bytes: 0 }
    }

    /// Takes one byte, and returns what to pass on.
    fn step(&mut self, byte: u8) -> io::Result<Option<u8>> {
        let previous = std::mem::replace(&mut self.last, byte);
        if previous == b'\r' && byte == b'\n' {
            return Ok(None);
        }
        let byte = if byte == b'\r' { b'\n' } else { byte };
        self.row_bytes += 1;
        if self.row_bytes > MAX_ROW_MB << 20 {
            return Err(self.bad(&format!("one row is over the limit of {MAX_ROW_MB} MB; look for an unclosed quote")));
        }
        self.cell = match (self.cell, byte) {
            (Cell::Quoted, b'"') => Cell::AfterQuote,
            (Cell::Quoted, _) | (Cell::Starting | Cell::AfterQuote, b'"') => Cell::Quoted,
            _ if byte == self.separator || byte == b'\n' => Cell::Starting,
            (Cell::Starting | Cell::AfterQuote, b' ') => return Ok(None),
            (Cell::AfterQuote, _) => return Err(self.bad(STRAY_QUOTE)),
            (Cell::Starting | Cell::Plain, _) => Cell::Plain,
        };
        if byte == b'\n' {
            self.line += 1;
            if self.cell == Cell::Starting {
                self.row_line = self.line;
                self.row_bytes = 0;
            }
        }
        Ok(Some(byte))
    }

    fn bad(&self, reason: &str) -> io::Error {
        io::Error::other(BadRow { line: self.row_line, reason: reason.to_owned() })
    }
}

const STRAY_QUOTE: &str = "a cell opens a quote and does not end with it; close it, and double each \" inside the cell";

impl<R: BufRead> Read for Checked<R> {
    /// Stops at the end of a line, so that an error never overtakes the rows before it.
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while let Some(slot) = out.get_mut(filled) {
            let byte = match self.text.fill_buf()?.first().copied() {
                Some(byte) => {
                    self.text.consume(1);
                    byte
                }
                None if self.cell == Cell::Quoted => return Err(self.bad(STRAY_QUOTE)),
                None if self.row_bytes > 0 => b'\n',
                None => break,
            };
            if let Some(byte) = self.step(byte)? {
                *slot = byte;
                filled += 1;
                if byte == b'\n' {
                    break;
                }
            }
        }
        Ok(filled)
    }
}
