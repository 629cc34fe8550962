//! Text that profiles share, which is how template prose and recurring motifs show.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Profile, Story};

/// Passages are compared by their shingles: every run of this many words.
const SHINGLE_WORDS: usize = 3;
/// Shorter passages match by chance.
const FEWEST_WORDS: usize = 6;
/// The Jaccard similarity from which two passages are near-duplicates.
const NEAR_DUPLICATE: f64 = 0.5;
/// How many passages are indexed under each shingle, which keeps the work linear when all are alike.
const MOST_INDEXED: usize = 16;
const PHRASE_WORDS: usize = 5;
/// A phrase counts as recurring if it is in this many profiles, and in a tenth of them all.
const FEWEST_PROFILES: usize = 3;

#[derive(Debug, PartialEq)]
pub(crate) enum Repeat {
    /// Two passages, each named by its profile's id and its key.
    Passage {
        first: String,
        second: String,
        likeness: f64,
    },
    Phrase {
        words: String,
        profiles: usize,
    },
}

impl fmt::Display for Repeat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Passage { first, second, likeness } => write!(f, "{second} is {:.0}% like {first}", likeness * 100.0),
            Self::Phrase { words, profiles } => write!(f, "\"{words}\" is in {profiles} profiles"),
        }
    }
}

struct Passage<'a> {
    profile: &'a str,
    key: &'static str,
    words: Vec<String>,
}

impl Passage<'_> {
    fn name(&self) -> String {
        format!("{} {}", self.profile, self.key)
    }
}

/// Near-duplicate passages in different profiles, and then recurring phrases.
pub(crate) fn repeats(profiles: &[Profile]) -> Vec<Repeat> {
    let passages: Vec<Passage> = profiles.iter().flat_map(passages).collect();
    let mut repeats = near_duplicates(&passages);
    repeats.extend(phrases(&passages, FEWEST_PROFILES.max(profiles.len().div_ceil(10))));
    repeats
}

fn passages(profile: &Profile) -> Vec<Passage<'_>> {
    let Story { background, presenting, goal, predisposing, precipitating, perpetuating, protective, voice, belief } =
        &profile.story;
    let scenario = &profile.scenario;
    let texts = [
        ("story.background", Some(background)),
        ("story.presenting", presenting.as_ref()),
        ("story.goal", goal.as_ref()),
        ("story.predisposing", predisposing.as_ref()),
        ("story.precipitating", precipitating.as_ref()),
        ("story.perpetuating", perpetuating.as_ref()),
        ("story.protective", protective.as_ref()),
        ("story.voice", voice.as_ref()),
        ("story.belief", belief.as_ref()),
        ("scenario.event", Some(&scenario.event)),
        ("scenario.goal", Some(&scenario.goal)),
        ("scenario.opening", Some(&scenario.opening)),
    ];
    let mut passages = Vec::new();
    let mut add = |key, text: &str| passages.push(Passage { profile: &profile.id, key, words: words(text) });
    for (key, text) in texts {
        if let Some(text) = text {
            add(key, text);
        }
    }
    for (key, list) in scenario.lists() {
        for text in list {
            add(key, text);
        }
    }
    passages
}

/// Lower-case words. In scripts written without spaces, each character is one.
fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace('’', "'");
    let runs = text.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|run| !run.is_empty());
    runs.flat_map(|run| run.split_inclusive(|c| ('\u{3040}'..='\u{9fff}').contains(&c))).map(str::to_owned).collect()
}

/// Each passage that is a near-duplicate of an earlier one in another profile, with the nearest such passage.
fn near_duplicates(passages: &[Passage]) -> Vec<Repeat> {
    let passages: Vec<&Passage> = passages.iter().filter(|passage| passage.words.len() >= FEWEST_WORDS).collect();
    let shingles: Vec<BTreeSet<&[String]>> =
        passages.iter().map(|passage| passage.words.windows(SHINGLE_WORDS).collect()).collect();
    let mut index: BTreeMap<&[String], Vec<usize>> = BTreeMap::new();
    let mut repeats = Vec::new();
    for (at, (passage, own)) in passages.iter().zip(&shingles).enumerate() {
        // For each earlier passage, how many shingles the index shows it to share with this one.
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for shingle in own {
            let earlier = index.entry(shingle).or_default();
            for &other in earlier.iter().filter(|&&other| passages[other].profile != passage.profile) {
                *shared.entry(other).or_default() += 1;
            }
            if earlier.len() < MOST_INDEXED {
                earlier.push(at);
            }
        }
        let jaccard = |other: usize, common: usize| common as f64 / (own.len() + shingles[other].len() - common) as f64;
        // Reversed, so that the earliest passage wins a tie.
        let candidates = shared.into_iter().rev().map(|(other, common)| (other, jaccard(other, common)));
        let Some((nearest, _)) = candidates.max_by(|(_, a), (_, b)| a.total_cmp(b)) else { continue };
        // The index may have left shingles out, so they are counted again.
        let likeness = jaccard(nearest, own.intersection(&shingles[nearest]).count());
        if likeness >= NEAR_DUPLICATE {
            repeats.push(Repeat::Passage { first: passages[nearest].name(), second: passage.name(), likeness });
        }
    }
    repeats
}

/// The phrases that are in at least `fewest` profiles, the commonest first.
fn phrases(passages: &[Passage], fewest: usize) -> Vec<Repeat> {
    let mut profiles_with: BTreeMap<&[String], BTreeSet<&str>> = BTreeMap::new();
    for passage in passages {
        for phrase in passage.words.windows(PHRASE_WORDS) {
            profiles_with.entry(phrase).or_default().insert(passage.profile);
        }
    }
    // A long shared sentence holds many phrases, all in the same profiles. Only one of them is reported.
    let mut reported = BTreeSet::new();
    let mut found = Vec::new();
    for (words, profiles) in &profiles_with {
        if profiles.len() >= fewest && reported.insert(profiles) {
            found.push((words.join(" "), profiles.len()));
        }
    }
    found.sort_by_key(|&(_, profiles)| std::cmp::Reverse(profiles));
    found.into_iter().map(|(words, profiles)| Repeat::Phrase { words, profiles }).collect()
}
