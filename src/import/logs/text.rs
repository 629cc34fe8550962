//! Transcripts in plain text, in which a label such as `Client:` starts each message.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::layout::{Layout, Role};
use super::message::Said;
use super::time::Time;
use crate::base::error::Result;
use crate::base::input::{Place, fold};
use crate::base::text::listed;
use crate::record::Speaker;

/// A word that only looks like a label, such as `Note:`, is taken for an unknown speaker at this many.
const SPEAKS_OFTEN: usize = 3;

/// As in `Client: hi`, `**Client:** hi`, `[10:02] Client: hi`, `3/4/26, 10:02 - Client: hi` and `You said:`.
static LABEL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let before = r"(?:\[([^\]]*[0-9][^\]]*)\]\s*|([0-9][0-9/.:, \u{202f}-]{3,24}(?i:[ap]m)?)\s+(?:-\s+)?)?";
    let name = r"[*_\[]{0,2}(\p{L}[\p{L}\p{N} ._'-]{0,29}?)(?: said)?[*_\]]{0,2}";
    Regex::new(&format!(r"^\s*(?:#+\s*)?{before}{name}\s*(?:[(\[]([^)\]]*)[)\]])?[:：](?:\*\*|__)?\s*(.*)$")).ok()
});
/// A name alone on its line, as in `## Assistant`.
static HEADING: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^\s*(?:#+\s*)?[*_\[]{0,2}(\p{L}[\p{L} ]{0,29})[*_\]]{0,2}\s*$").ok());
static NEXT_CONVERSATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)^[\s#=*_-]*(conversation|session|chat|transcript|dialogue?)\s*#?[0-9]+[\s:=*_-]*$").ok()
});

struct Labelled<'a> {
    label: &'a str,
    time: Option<&'a str>,
    words: &'a str,
}

/// A message as the text has it.
struct Block<'a> {
    line: usize,
    role: Role,
    time: Option<&'a str>,
    words: String,
}

fn labelled(line: &str, by_headings: bool) -> Option<Labelled<'_>> {
    if by_headings {
        return Some(Labelled {
            label: HEADING.as_ref()?.captures(line)?.get(1)?.as_str().trim(),
            time: None,
            words: "",
        });
    }
    let found = LABEL.as_ref()?.captures(line)?;
    let time = [1, 2, 4]
        .iter()
        .filter_map(|&at| found.get(at))
        .map(|time| time.as_str().trim_matches([' ', '-']))
        .find(|time| time.contains(':') && Time::parse(time).is_some());
    Some(Labelled { label: found.get(3)?.as_str().trim(), time, words: found.get(5)?.as_str() })
}

fn sides_found(text: &str, layout: &Layout, by_headings: bool) -> usize {
    let has = |side| {
        text.lines()
            .filter_map(|line| labelled(line, by_headings))
            .any(|line| layout.role(line.label) == Some(Role::Side(side)))
    };
    [Speaker::Patient, Speaker::Counsellor].into_iter().filter(|&side| has(side)).count()
}

pub(super) fn has_labels(text: &str, layout: &Layout) -> bool {
    sides_found(text, layout, false) > 0 || sides_found(text, layout, true) == 2
}

/// The labels that start several lines, the first seen first.
pub(super) fn frequent_labels(text: &str) -> Vec<&str> {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    text.lines().filter_map(|line| labelled(line, false)).for_each(|line| *counts.entry(line.label).or_default() += 1);
    let least = if counts.len() > 2 { 2 } else { 1 };
    counts.into_iter().filter(|&(_, count)| count >= least).map(|(label, _)| label).collect()
}

/// Each side keeps the label that it is first seen with, so a script that a reply quotes stays in the reply.
pub(super) fn conversations(text: &str, layout: &Layout, place: impl Fn(usize) -> Place) -> Result<Vec<Vec<Said>>> {
    let by_headings = sides_found(text, layout, false) < 2 && sides_found(text, layout, true) == 2;
    let is_one_sided = !by_headings && sides_found(text, layout, false) < 2;
    let mut all: Vec<Vec<Block>> = vec![Vec::new()];
    let mut own_labels: [Option<String>; 2] = [None, None];
    let mut strangers: IndexMap<&str, usize> = IndexMap::new();
    let mut is_in_a_title = true;
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        if NEXT_CONVERSATION.as_ref().is_some_and(|next| next.is_match(line)) {
            all.push(Vec::new());
            is_in_a_title = true;
            continue;
        }
        let Some(messages) = all.last_mut() else { continue };
        if let Some(Labelled { label, time, words }) = labelled(line, by_headings) {
            let role = match layout.role(label) {
                given if layout.given_role(label).is_some() => given,
                Some(Role::Side(side))
                    if *own_labels[side as usize].get_or_insert_with(|| fold(label)) == fold(label) =>
                {
                    Some(Role::Side(side))
                }
                Some(Role::Unseen) if fold(label) == "system" => Some(Role::Unseen),
                _ => None,
            };
            if let Some(role) = role {
                messages.push(Block { line: number, role, time, words: words.to_owned() });
                is_in_a_title = false;
                continue;
            }
            let is_in_a_reply = messages.last().is_some_and(|last| last.role == Role::Side(Speaker::Counsellor));
            if !by_headings && (is_one_sided || !is_in_a_reply && !is_in_a_title) {
                let count = strangers.entry(label).or_default();
                *count += if is_one_sided || layout.role(label).is_some() { SPEAKS_OFTEN } else { 1 };
                if *count >= SPEAKS_OFTEN {
                    return Err(place(number).error(format!(
                        "it is unclear who `{label}` is; the labels here are {}. List each under `patient`, `counsellor` or `ignore` in [log_fields]",
                        listed(frequent_labels(text))
                    )));
                }
            }
        }
        if let Some(Block { words, .. }) = messages.last_mut() {
            words.extend(["\n", line]);
        }
    }
    let said = |Block { line, role, time, words }| {
        let Role::Side(side) = role else { return None };
        let words = words.trim().trim_end_matches(['\n', '=', '─']).trim_end_matches("\n---").trim();
        Some(Said { time: time.map(String::from), ..Said::new(&place(line), side, words)? })
    };
    Ok(all
        .into_iter()
        .filter(|messages| !messages.is_empty())
        .map(|messages| messages.into_iter().filter_map(said).collect())
        .collect())
}
