//! How much the patient's messages look like those that people type.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::text::table;
use crate::record::{Source, Speaker, Transcript};

/// The most words in a very short message.
const SHORT: usize = 5;
/// Diversity falls with length, so it is measured over stretches of this many words.
const STRETCH: usize = 50;
/// The length of a phrase, in words.
const PHRASE: usize = 3;
const MOVES_SHOWN: usize = 8;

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
    /// How many messages have each number of words.
    lengths: BTreeMap<usize, u64>,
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
pub(crate) struct RealismSummary {
    pub sessions: u64,
    #[serde(flatten)]
    pub figures: Figures,
    pub human: Figures,
    pub reference: Option<Reference>,
    /// Commonest first.
    pub moves: Vec<MoveShare>,
    /// None if no session was simulated.
    pub health: Option<SimulatorHealth>,
}

/// A figure is None where there is too little text for it.
#[derive(Debug, Clone, PartialEq, Serialize)]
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
pub(crate) struct Reference {
    #[serde(flatten)]
    pub figures: Figures,
    /// The earth mover's distance between the two distributions of length, in words.
    pub distance: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct MoveShare {
    #[serde(rename = "move")]
    pub name: String,
    pub count: u64,
    pub share: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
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
        let (mut session, mut messages, mut phrases) = (Vec::new(), HashSet::new(), HashSet::new());
        let own = transcript.messages.iter().skip(transcript.given).filter(|message| message.role == Speaker::Patient);
        for message in own {
            *self.lengths.entry(message.content.split_whitespace().count()).or_default() += 1;
            let words = fingerprints(&message.content);
            let said = words.array_windows::<PHRASE>();
            self.repeated_phrases.add(said.clone().filter(|&phrase| phrases.contains(phrase)).count(), said.len());
            phrases.extend(said.copied());
            session.extend_from_slice(&words);
            self.repeated_messages.add(usize::from(!words.is_empty() && !messages.insert(words)), 1);
        }
        for stretch in session.as_chunks::<STRETCH>().0 {
            self.distinct_words.add(stretch.iter().collect::<BTreeSet<_>>().len(), STRETCH);
        }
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
        let share = |(name, &count): (&String, _)| MoveShare { name: name.clone(), count, share: count as f64 / total };
        let mut moves: Vec<MoveShare> = self.moves.iter().map(share).collect();
        moves.sort_by_key(|made| std::cmp::Reverse(made.count));
        let (sessions, health) = (self.sessions, self.health);
        RealismSummary { sessions, figures: self.figures(), human: HUMAN, reference: None, moves, health }
    }

    pub fn summary_beside(&self, other: &Self) -> RealismSummary {
        let reference = Reference { figures: other.figures(), distance: self.distance(other) };
        RealismSummary { reference: Some(reference), ..self.summary() }
    }

    fn figures(&self) -> Figures {
        let messages: u64 = self.lengths.values().sum();
        let average = |of: &dyn Fn(f64) -> f64| {
            let sum: f64 = self.lengths.iter().map(|(&words, &count)| of(words as f64) * count as f64).sum();
            (messages > 0).then(|| sum / messages as f64)
        };
        let nth = |mut left: u64| {
            self.lengths.iter().find_map(|(&words, &count)| {
                let here = left < count;
                left = left.saturating_sub(count);
                here.then_some(words as f64)
            })
        };
        let mean_words = average(&|words| words);
        let variation = mean_words.filter(|&mean| mean > 0.0 && messages > 1).and_then(|mean| {
            let variance = average(&|words| (words - mean).powi(2))? * messages as f64 / (messages - 1) as f64;
            Some(variance.sqrt() / mean)
        });
        Figures {
            messages,
            mean_words,
            median_words: nth(messages.saturating_sub(1) / 2).zip(nth(messages / 2)).map(|(a, b)| a.midpoint(b)),
            variation,
            short_share: average(&|words| f64::from(words <= SHORT as f64)),
            lexical_diversity: self.distinct_words.value(),
            repeated_messages: self.repeated_messages.value(),
            repeated_phrases: self.repeated_phrases.value(),
        }
    }

    /// The area between the two cumulative distributions.
    fn distance(&self, other: &Self) -> Option<f64> {
        let mut steps = BTreeMap::<usize, f64>::new();
        for (side, sign) in [(self, 1.0), (other, -1.0)] {
            let total = Some(side.lengths.values().sum::<u64>()).filter(|&total| total > 0)? as f64;
            for (&words, &count) in &side.lengths {
                *steps.entry(words).or_default() += sign * count as f64 / total;
            }
        }
        let (mut area, mut gap, mut last) = (0.0, 0.0_f64, 0);
        for (words, step) in steps {
            area += gap.abs() * (words - last) as f64;
            (gap, last) = (gap + step, words);
        }
        Some(area)
    }
}

/// A number for each word, whatever its case and punctuation.
fn fingerprints(text: &str) -> Vec<u64> {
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
        columns.extend(self.reference.iter().map(|reference| ("reference", reference.figures.shown())));
        let mut rows = vec![vec![String::new()]];
        rows.extend(self.figures.shown().map(|(name, _)| vec![name.to_owned()]));
        for (title, figures) in columns {
            let cells = [title.to_owned()].into_iter().chain(figures.map(|figure| figure.1));
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        }
        write!(f, "{}", table(&rows, &[]))?;
        writeln!(f, "\nPeople: messages typed for patient personas in MindEval (arXiv 2511.18491).")?;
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
