//! What was said in earlier sessions, as a judge is shown it.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::json;

use super::view::{Headings, shown, words};
use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::record::Message;

/// About 12,000 tokens, which holds two sessions of 30 replies.
const MOST_BYTES: usize = 48_000;
/// What a message's heading and quote marks add.
const BYTES_AROUND_MESSAGE: usize = 20;
/// Texts are matched by runs of this many characters, which also suits languages that have no spaces.
const RUN: usize = 4;

/// The parts of `prompts/judge_earlier.j2`.
pub(super) struct EarlierHeadings {
    whole: String,
    passages: String,
    session: String,
    gap: String,
}

impl EarlierHeadings {
    pub fn new(assets: &Assets) -> Result<Self> {
        let template = Template::load(assets, "judge_earlier")?;
        let part = |part: &str| template.render(&json!({ "part": part }));
        Ok(Self { whole: part("whole")?, passages: part("passages")?, session: part("session")?, gap: part("gap")? })
    }

    /// The sessions in full or, past the size limit, the passages that are most like `claim`.
    pub fn show(&self, sessions: &[Vec<Message>], claim: &str, headings: &Headings) -> String {
        let messages: Vec<&Message> = sessions.iter().flatten().collect();
        let chosen = closest(&messages, claim);
        let title = if chosen.len() == messages.len() { &self.whole } else { &self.passages };
        format!("{title}\n\n{}", self.lay_out(sessions, chosen, headings))
    }

    /// The latest sessions that fit the size limit. The last one is always shown whole.
    pub fn show_latest(&self, sessions: &[Vec<Message>], headings: &Headings) -> String {
        let mut first = sessions.len().saturating_sub(1);
        while first > 0 && sessions[first - 1..].iter().flatten().map(size).sum::<usize>() <= MOST_BYTES {
            first -= 1;
        }
        let latest = &sessions[first..];
        self.lay_out(latest, (0..latest.iter().map(Vec::len).sum()).collect(), headings)
    }

    /// `chosen` indexes the messages of all the sessions together.
    fn lay_out(&self, sessions: &[Vec<Message>], chosen: BTreeSet<usize>, headings: &Headings) -> String {
        let numbered = sessions.iter().enumerate();
        let (session_of, messages): (Vec<usize>, Vec<&Message>) =
            numbered.flat_map(|(session, messages)| messages.iter().map(move |message| (session, message))).unzip();
        let mut text = String::new();
        let mut previous: Option<usize> = None;
        for index in chosen {
            if previous.is_none_or(|previous| session_of[previous] != session_of[index]) {
                text += &format!("{}\n\n", self.session);
            } else if previous != Some(index - 1) {
                text += &format!("{}\n\n", self.gap);
            }
            let message = messages[index];
            text += &format!("{}\n{}\n", headings.speaker(message.role), shown(message));
            previous = Some(index);
        }
        text
    }
}

fn size(message: &Message) -> usize {
    message.content.len() + BYTES_AROUND_MESSAGE
}

/// The indexes of the messages that fit the limit: the best matches first, each with the messages on either side.
fn closest(messages: &[&Message], claim: &str) -> BTreeSet<usize> {
    if messages.iter().map(|message| size(message)).sum::<usize>() <= MOST_BYTES {
        return (0..messages.len()).collect();
    }
    let likeness = likeness(messages, claim);
    let mut best_first: Vec<usize> = (0..messages.len()).rev().collect();
    best_first.sort_by(|&a, &b| likeness[b].total_cmp(&likeness[a]));
    let mut chosen = BTreeSet::new();
    let mut room = MOST_BYTES;
    for index in best_first.into_iter().flat_map(|best| [best, best.saturating_sub(1), best + 1]) {
        let Some(message) = messages.get(index) else { continue };
        if size(message) <= room && chosen.insert(index) {
            room -= size(message);
        }
    }
    chosen
}

/// How much of `claim` each message shares. A run that few messages have, as in a name, counts for most.
fn likeness(messages: &[&Message], claim: &str) -> Vec<f64> {
    let wanted: HashSet<String> = runs(claim).collect();
    let shared_with = |message: &&Message| runs(&message.content).filter(|run| wanted.contains(run)).collect();
    let shared: Vec<BTreeSet<String>> = messages.iter().map(shared_with).collect();
    let mut holders: HashMap<&String, f64> = HashMap::new();
    for run in shared.iter().flatten() {
        *holders.entry(run).or_default() += 1.0;
    }
    shared.iter().map(|runs| runs.iter().map(|run| 1.0 / holders[run]).sum()).collect()
}

fn runs(text: &str) -> impl Iterator<Item = String> + use<> {
    let letters: Vec<char> = words(text).chars().collect();
    (RUN..=letters.len()).map(move |end| letters[end - RUN..end].iter().collect())
}
