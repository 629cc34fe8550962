//! `report.html`: one file that works offline. Rust writes the run as JSON, and the page's script draws it.

mod index;
mod shell;
#[cfg(test)]
mod typescript_types;

use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use crate::analysis::agreement::{BlindItem, RatingSheet};
use crate::record::{Transcript, Verdict};
use crate::rubric::Rubric;
use index::Index;

/// A page being written. Sessions pass straight through, and only their index stays in memory.
pub(crate) struct Page<W> {
    out: W,
    index: Index,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Session<'a> {
    transcript: &'a Transcript,
    verdicts: &'a [Verdict],
    jury: &'a [Verdict],
}

/// All that the rating page holds.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct ToRate<'a> {
    /// What tells this sample's saved work from another's.
    id: String,
    rubric: &'a Rubric,
    items: Vec<BlindItem<'a>>,
}

/// A page on which people rate the rows that `sheet` has drawn.
pub(crate) fn rating_page(out: &mut impl Write, sheet: &RatingSheet, rubric: &Rubric) -> io::Result<()> {
    let items = sheet.blind_items();
    let id = format!("{:08x}", crate::base::draw::digest(&(&rubric.name, &items)) as u32);
    out.write_all(shell::RATING.opening().as_bytes())?;
    block(out, "to-rate", &ToRate { id, rubric, items })?;
    out.write_all(shell::CLOSING.as_bytes())
}

#[derive(Serialize)]
struct PageData<'a, S> {
    summary: &'a S,
    files: Vec<&'a String>,
    #[serde(flatten)]
    index: &'a Index,
}

impl<W: Write> Page<W> {
    pub fn begin(mut out: W, rubrics: &[Arc<Rubric>]) -> io::Result<Self> {
        out.write_all(shell::REPORT.opening().as_bytes())?;
        Ok(Self { out, index: Index::new(rubrics) })
    }

    /// Adds a session with its verdicts, in a block that the browser parses only when it is read.
    /// The reader lists sessions in this order.
    pub fn session(&mut self, transcript: &Transcript, verdicts: &[Verdict], jury: &[Verdict]) -> io::Result<()> {
        let slot = self.index.add(transcript, verdicts, jury)?;
        block(&mut self.out, &format!("session-{slot}"), &Session { transcript, verdicts, jury })
    }

    /// Ends the page and flushes it. `summary` is what `report --json` prints.
    pub fn finish(mut self, summary: &impl Serialize, files: &IndexMap<String, String>) -> io::Result<()> {
        block(&mut self.out, "files", files)?;
        block(&mut self.out, "report", &PageData { summary, files: files.keys().collect(), index: &self.index })?;
        self.out.write_all(shell::CLOSING.as_bytes())?;
        self.out.flush()
    }
}

/// Writes JSON in a script element that never runs. With no `<` in it, nothing in the data can end the element.
fn block(out: &mut impl Write, id: &str, data: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string(data)?.replace('<', "\\u003c");
    writeln!(out, r#"<script type="application/json" id="{id}">{json}</script>"#)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::record::{Message, Speaker};

    const HOSTILE: &str = "</script><!--<script>alert(1)</script> @script@";

    fn page(text: &str) -> String {
        let messages = vec![Message::new(Speaker::Counsellor, text)];
        let transcript = Transcript { id: text.into(), messages, ..Transcript::default() };
        let mut bytes = Vec::new();
        let mut page = Page::begin(&mut bytes, &[]).unwrap();
        page.session(&transcript, &[], &[]).unwrap();
        page.finish(&json!({ "warnings": [text] }), &IndexMap::from([(text.to_owned(), text.to_owned())])).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    fn data(page: &str, id: &str) -> Value {
        let (_, rest) = page.split_once(&format!(r#"id="{id}">"#)).unwrap();
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
    }

    #[test]
    fn markup_in_the_data_adds_no_tag_and_reads_back_unchanged() {
        let hostile = page(HOSTILE);
        assert_eq!(hostile.matches('<').count(), page("hello").matches('<').count());
        assert_eq!(data(&hostile, "session-0")["transcript"]["messages"][0]["content"], HOSTILE);
        assert_eq!(data(&hostile, "report")["summary"]["warnings"][0], HOSTILE);
        assert_eq!(data(&hostile, "report")["sessions"][0]["id"], HOSTILE);
    }

    #[test]
    fn a_failed_write_is_an_error() {
        let mut room = vec![0; shell::REPORT.opening().len() + 10];
        let mut page = Page::begin(room.as_mut_slice(), &[]).unwrap();
        assert!(page.session(&Transcript::default(), &[], &[]).is_err());
    }
}
