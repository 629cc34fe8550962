//! Reading what a program writes: answers on standard output, and log text on standard error.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use secrecy::{ExposeSecret, SecretString};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::base::sync::locked;
use crate::base::text::{one_line, without_secrets};

const LONGEST_ANSWER_MB: usize = 8;
/// A longer line of log text is broken in two.
const LONGEST_LOG_LINE: usize = 4000;
const LOG_LINES_KEPT: usize = 12;

pub(super) struct Lines<R> {
    reader: BufReader<R>,
    /// The line so far. It is kept here so that a read can be cancelled and taken up again.
    line: Vec<u8>,
    secrets: Arc<[SecretString]>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(stream: R, secrets: Arc<[SecretString]>) -> Self {
        Self { reader: BufReader::new(stream), line: Vec::new(), secrets }
    }

    /// The next line that is not blank, or none at the end. An error says what the program did wrong.
    pub async fn next_answer(&mut self) -> Result<Option<String>, String> {
        let limit = LONGEST_ANSWER_MB << 20;
        while let Some(line) = self.next(limit).await {
            if line.len() >= limit {
                return Err(format!("wrote a line over the limit of {LONGEST_ANSWER_MB} MB"));
            }
            let line =
                String::from_utf8(line).map_err(|_| "wrote bytes that are not UTF-8; write its answers as UTF-8")?;
            if !line.trim().is_empty() {
                return Ok(Some(self.without_secrets(line)));
            }
        }
        Ok(None)
    }

    /// Shows each line under the counsellor's name, until the stream ends.
    pub async fn copy_to_log(mut self, name: String, tail: Arc<LogTail>) {
        while let Some(line) = self.next(LONGEST_LOG_LINE).await {
            let line = self.without_secrets(String::from_utf8_lossy(&line).into_owned());
            let line = one_line(line.trim_end());
            tracing::info!("{name}: {line}");
            tail.push(line);
        }
    }

    async fn next(&mut self, limit: usize) -> Option<Vec<u8>> {
        let room = limit.saturating_sub(self.line.len()) as u64;
        (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await.ok()?;
        Some(std::mem::take(&mut self.line)).filter(|line| !line.is_empty())
    }

    fn without_secrets(&self, line: String) -> String {
        without_secrets(line, self.secrets.iter().map(ExposeSecret::expose_secret))
    }
}

/// The end of a program's standard error.
#[derive(Default)]
pub(super) struct LogTail(Mutex<VecDeque<String>>);

impl LogTail {
    fn push(&self, line: String) {
        let mut lines = locked(&self.0);
        if lines.len() == LOG_LINES_KEPT {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    /// What to add to an error message.
    pub fn quoted(&self) -> String {
        let lines: String = locked(&self.0).iter().map(|line| format!("\n    {line}")).collect();
        if lines.is_empty() { lines } else { format!("\nIts standard error ends:{lines}") }
    }
}
