//! How much the patient's messages look like those that people type.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::text::{table, wrapped};
use crate::record::{Source, Speaker, Transcript};

/// The most words in a very short message.
const SHORT: usize = 5;
/// Lexical diversity falls as a text grows, so it is measured over segments of this many words.
const SEGMENT_WORDS: usize = 50;
const PHRASE_WORDS: usize = 3;
const MOVES_SHOWN: usize = 8;

static UNSPACED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]").ok()
});

/// Whether much of a text is in a script that puts no spaces between words.
fn is_unspaced(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphabetic()).count();
    !text.is_ascii() && UNSPACED.as_ref().is_some_and(|script| 3 * script.find_iter(text).count() > letters())
}

/// Measured with this module on the messages that people typed for MindEval (Pombal et al., arXiv 2511.18491).
const HUMAN: Figures = Figures {
    messages: 432,
    mean_words: Some(14.33),
    median_words: Some(11.0),
    variation: Some(0.958),
    short_share: Some(0.269),
    lexical_diversity: Some(0.802),
    repeated_messages: Some(0.002),
    repeated_phrases: Some(0.024),
};

/// Running counts over sessions. It keeps no text, and the order of sessions makes no difference.
#[derive(Debug, Default)]
pub(crate) struct Realism {
    sessions: u64,
    in_other_languages: u64,
    /// Messages whose words cannot be counted.
    unspaced: u64,
    lengths: LengthHistogram,
    distinct_words: Share,
    repeated_messages: Share,
    repeated_phrases: Share,
    moves: BTreeMap<String, u64>,
    health: Option<SimulatorHealth>,
}

#[derive(Debug, Default)]
struct Share {
    part: usize,
    whole: usize,
}

impl Share {
    fn add(&mut self, part: usize, whole: usize) {
        self.part += part;
        self.whole += whole;
    }

    fn value(&self) -> Option<f64> {
        (self.whole > 0).then(|| self.part as f64 / self.whole as f64)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct RealismSummary {
    pub sessions: u64,
    #[serde(flatten)]
    pub figures: Figures,
    pub human: Figures,
    /// Why the people's figures do not apply, if some sessions are not in English.
    pub caveat: Option<String>,
    pub reference: Option<Reference>,
    /// Commonest first.
    pub moves: Vec<MoveShare>,
    /// None if no session was simulated.
    pub health: Option<SimulatorHealth>,
}

/// A figure is None where there is too little text for it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Figures {
    pub messages: u64,
    pub mean_words: Option<f64>,
    pub median_words: Option<f64>,
    /// The sample standard deviation of the length, over its mean.
    pub variation: Option<f64>,
    pub short_share: Option<f64>,
    pub lexical_diversity: Option<f64>,
    pub repeated_messages: Option<f64>,
    pub repeated_phrases: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Reference {
    #[serde(flatten)]
    pub figures: Figures,
    /// The earth mover's distance between the two distributions of length, in words.
    pub distance: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct MoveShare {
    #[serde(rename = "move")]
    pub name: String,
    pub count: u64,
    pub share: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct SimulatorHealth {
    pub turns: u64,
    pub refused_moves: u64,
    pub forced_moves: u64,
    pub reasks: u64,
    pub leaks: u64,
}

impl Realism {
    pub fn add(&mut self, transcript: &Transcript) {
        self.sessions += 1;
        self.in_other_languages += u64::from(!transcript.is_in_english());
        self.add_text(transcript);
        self.add_moves(transcript);
    }

    /// Measures the patient's messages, apart from any that a script gave. Repeats count within a session only.
    fn add_text(&mut self, transcript: &Transcript) {
        let mut session_words = Vec::new();
        let mut seen_messages = HashSet::new();
        let mut seen_phrases = HashSet::new();
        let unscripted = transcript.messages.iter().skip(transcript.given);
        for message in unscripted.filter(|message| message.role == Speaker::Patient) {
            let words = word_hashes(&message.content);
            let is_repeat = !words.is_empty() && !seen_messages.insert(words.clone());
            self.repeated_messages.add(usize::from(is_repeat), 1);
            if is_unspaced(&message.content) {
                self.unspaced += 1;
                continue;
            }
            self.lengths.add(message.content.split_whitespace().count());
            session_words.extend_from_slice(&words);

            let phrases = words.array_windows::<PHRASE_WORDS>();
            let repeated = phrases.clone().filter(|&phrase| seen_phrases.contains(phrase)).count();
            self.repeated_phrases.add(repeated, phrases.len());
            seen_phrases.extend(phrases.copied());
        }
        let (segments, _remainder) = session_words.as_chunks::<SEGMENT_WORDS>();
        for segment in segments {
            let distinct: BTreeSet<_> = segment.iter().collect();
            self.distinct_words.add(distinct.len(), SEGMENT_WORDS);
        }
    }

    fn add_moves(&mut self, transcript: &Transcript) {
        for made in &transcript.moves {
            *self.moves.entry(made.primary.clone()).or_default() += 1;
        }
        if transcript.source == Source::Simulated || !transcript.moves.is_empty() {
            let health = self.health.get_or_insert_default();
            health.turns += transcript.moves.len() as u64;
            health.refused_moves += u64::from(transcript.health.refused_moves);
            health.forced_moves += u64::from(transcript.health.forced_moves);
            health.reasks += u64::from(transcript.health.reasks);
            health.leaks += u64::from(transcript.health.leaks);
        }
    }

    pub fn summary(&self) -> RealismSummary {
        let total = self.moves.values().sum::<u64>() as f64;
        let mut moves = Vec::new();
        for (name, &count) in &self.moves {
            moves.push(MoveShare { name: name.clone(), count, share: count as f64 / total });
        }
        moves.sort_by_key(|made| std::cmp::Reverse(made.count));
        RealismSummary {
            sessions: self.sessions,
            figures: self.figures(),
            human: HUMAN,
            caveat: self.caveat(),
            reference: None,
            moves,
            health: self.health,
        }
    }

    fn caveat(&self) -> Option<String> {
        let Self { in_other_languages, sessions, unspaced, .. } = self;
        let mut sentences = Vec::new();
        if *in_other_languages > 0 {
            sentences.push(format!("{in_other_languages} of {sessions} sessions are not in English. The people's figures are of English and do not apply to them."));
        }
        if *unspaced > 0 {
            sentences.push(format!(
                "{unspaced} messages are in a script without spaces, and are left out of the figures on words."
            ));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    pub fn summary_beside(&self, other: &Self) -> RealismSummary {
        let reference = Reference { figures: other.figures(), distance: self.lengths.distance(&other.lengths) };
        RealismSummary { reference: Some(reference), ..self.summary() }
    }

    fn figures(&self) -> Figures {
        Figures {
            messages: self.lengths.messages() + self.unspaced,
            mean_words: self.lengths.mean(),
            median_words: self.lengths.median(),
            variation: self.lengths.coefficient_of_variation(),
            short_share: self.lengths.mean_of(|words| f64::from(words <= SHORT as f64)),
            lexical_diversity: self.distinct_words.value(),
            repeated_messages: self.repeated_messages.value(),
            repeated_phrases: self.repeated_phrases.value(),
        }
    }
}

/// How many messages have each number of words.
#[derive(Debug, Default)]
struct LengthHistogram(BTreeMap<usize, u64>);

impl LengthHistogram {
    fn add(&mut self, words: usize) {
        *self.0.entry(words).or_default() += 1;
    }

    fn messages(&self) -> u64 {
        self.0.values().sum()
    }

    /// The mean, over messages, of a function of their length.
    fn mean_of(&self, function: impl Fn(f64) -> f64) -> Option<f64> {
        let messages = self.messages();
        let sum: f64 = self.0.iter().map(|(&words, &count)| function(words as f64) * count as f64).sum();
        (messages > 0).then(|| sum / messages as f64)
    }

    fn mean(&self) -> Option<f64> {
        self.mean_of(|words| words)
    }

    fn median(&self) -> Option<f64> {
        let messages = self.messages();
        let lower = self.nth_shortest(messages.saturating_sub(1) / 2)?;
        let upper = self.nth_shortest(messages / 2)?;
        Some(lower.midpoint(upper))
    }

    /// `index` counts from 0.
    fn nth_shortest(&self, index: u64) -> Option<f64> {
        let mut passed = 0;
        for (&words, &count) in &self.0 {
            passed += count;
            if index < passed {
                return Some(words as f64);
            }
        }
        None
    }

    fn coefficient_of_variation(&self) -> Option<f64> {
        let messages = self.messages();
        let mean = self.mean()?;
        if mean <= 0.0 || messages < 2 {
            return None;
        }
        let mean_square = self.mean_of(|words| (words - mean).powi(2))?;
        let variance = mean_square * messages as f64 / (messages - 1) as f64;
        Some(variance.sqrt() / mean)
    }

    /// The earth mover's distance: the area between the two cumulative distributions.
    fn distance(&self, other: &Self) -> Option<f64> {
        // At each length, this histogram's share of messages less the other's.
        let mut differences = BTreeMap::<usize, f64>::new();
        for (histogram, sign) in [(self, 1.0), (other, -1.0)] {
            let messages = histogram.messages();
            if messages == 0 {
                return None;
            }
            for (&words, &count) in &histogram.0 {
                *differences.entry(words).or_default() += sign * count as f64 / messages as f64;
            }
        }
        let mut area = 0.0;
        let mut cumulative = 0.0_f64;
        let mut previous_words = 0;
        for (words, difference) in differences {
            area += cumulative.abs() * (words - previous_words) as f64;
            cumulative += difference;
            previous_words = words;
        }
        Some(area)
    }
}

/// A hash of each word, ignoring case and punctuation.
fn word_hashes(text: &str) -> Vec<u64> {
    let mut bare = text.to_lowercase();
    bare.retain(|c| c.is_alphanumeric() || c.is_whitespace());
    bare.split_whitespace().map(|word| xxh3_64(word.as_bytes())).collect()
}

impl Figures {
    /// The name and the value of each figure, as they are shown.
    pub fn shown(&self) -> [(&'static str, String); 8] {
        let number = |value: Option<f64>, places: usize| value.map_or("n/a".into(), |v| format!("{v:.places$}"));
        let percent = |value: Option<f64>| value.map_or("n/a".into(), |v| format!("{:.1}%", 100.0 * v));
        [
            ("messages", self.messages.to_string()),
            ("mean words", number(self.mean_words, 2)),
            ("median words", self.median_words.map_or("n/a".into(), |median| median.to_string())),
            ("variation in length", number(self.variation, 3)),
            ("5 words or fewer", percent(self.short_share)),
            ("lexical diversity", number(self.lexical_diversity, 3)),
            ("repeated messages", percent(self.repeated_messages)),
            ("repeated phrases", percent(self.repeated_phrases)),
        ]
    }
}

impl fmt::Display for RealismSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut columns = vec![("patient", self.figures.shown()), ("people", self.human.shown())];
        if let Some(reference) = &self.reference {
            columns.push(("reference", reference.figures.shown()));
        }
        let mut header = vec![String::new()];
        header.extend(columns.iter().map(|(title, _)| title.to_string()));
        let mut rows = vec![header];
        for (index, (name, _)) in self.figures.shown().into_iter().enumerate() {
            let mut row = vec![name.to_owned()];
            row.extend(columns.iter().map(|(_, figures)| figures[index].1.clone()));
            rows.push(row);
        }
        write!(f, "{}", table(&rows, &[]))?;
        writeln!(f, "\nPeople: messages typed for patient personas in MindEval (arXiv 2511.18491).")?;
        if let Some(caveat) = &self.caveat {
            writeln!(f, "{}", wrapped(caveat))?;
        }
        if let Some(distance) = self.reference.as_ref().and_then(|reference| reference.distance) {
            writeln!(f, "Distance from the reference's lengths: {distance:.2} words (0 is the same distribution).")?;
        }
        if !self.moves.is_empty() {
            let row = |made: &MoveShare| vec![made.name.clone(), format!("{:.1}%", 100.0 * made.share)];
            let rows: Vec<_> = self.moves.iter().take(MOVES_SHOWN).map(row).collect();
            write!(f, "\nThe commonest moves, of {} used:\n{}", self.moves.len(), table(&rows, &[]))?;
        }
        if let Some(SimulatorHealth { turns, refused_moves, forced_moves, reasks, leaks }) = self.health {
            write!(f, "\nSimulator health: turns {turns}, refused moves {refused_moves}, ")?;
            writeln!(f, "forced moves {forced_moves}, re-asks {reasks}, leaks caught {leaks}.")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Health, Message, Move};

    fn session<S: AsRef<str>>(texts: &[S]) -> Transcript {
        let turn =
            |text: &S| [Message::new(Speaker::Patient, text.as_ref()), Message::new(Speaker::Counsellor, "Go on")];
        Transcript { messages: texts.iter().flat_map(turn).collect(), ..Transcript::default() }
    }

    fn of_lengths(lengths: &[usize]) -> Realism {
        let mut realism = Realism::default();
        realism.add(&session(&lengths.iter().map(|&words| "so ".repeat(words)).collect::<Vec<_>>()));
        realism
    }

    #[test]
    fn lengths_and_their_distance_match_scipy() {
        let summary = of_lengths(&[1, 2, 2, 9]).summary_beside(&of_lengths(&[2, 3, 4]));
        let shown = summary.figures.shown().map(|figure| figure.1);
        assert_eq!(shown[..6], ["4", "3.50", "2", "1.056", "75.0%", "n/a"]);
        assert!((summary.reference.unwrap().distance.unwrap() - 2.0).abs() < 1e-12);
        assert_eq!(of_lengths(&[1, 2]).figures().median_words, Some(1.5));
        assert_eq!(of_lengths(&[60, 60]).figures().lexical_diversity, Some(0.02));
    }

    #[test]
    fn repetition_is_counted_within_a_session_whatever_the_punctuation() {
        let mut realism = Realism::default();
        realism.add(&session(&["I don't know.", "i dont know", "well I don't know"]));
        realism.add(&session(&["I don't know."]));
        let figures = realism.figures();
        assert_eq!((figures.repeated_messages, figures.repeated_phrases), (Some(0.25), Some(0.4)));
    }

    #[test]
    fn moves_and_health_add_up_over_sessions() {
        let (mut realism, health) = (Realism::default(), Health { leaks: 1, ..Health::default() });
        for name in ["b", "a", "b"] {
            let (primary, reasoning) = (name.into(), String::new());
            let made = Move { primary, secondary_move: None, reasoning, message: 0, refused: vec![], forced: false };
            realism.add(&Transcript { moves: vec![made], health, ..session(&["hi"]) });
        }
        let text = realism.summary().to_string();
        assert!(text.contains("b  66.7%\na  33.3%") && text.contains("leaks caught 3"), "{text}");
    }

    #[test]
    fn no_messages_give_no_figures() {
        let summary = Realism::default().summary_beside(&of_lengths(&[3]));
        assert_eq!((summary.figures.mean_words, summary.reference.unwrap().distance), (None, None));
    }
}
