//! Text that profiles share, which is how template prose and recurring motifs show.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Profile, Story};

/// Passages are compared by their runs of this many words.
const RUN: usize = 3;
/// Shorter passages match by chance.
const FEWEST_WORDS: usize = 6;
/// The share of runs in common (Jaccard) from which two passages are near-duplicates.
const ALIKE: f64 = 0.5;
/// How many passages are remembered for each run, which keeps the work linear when all are alike.
const REMEMBERED: usize = 16;
/// The words in a phrase, and the fewest profiles in which it counts as recurring. It must also be in a tenth of them.
const PHRASE: usize = 5;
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
    let items = scenario.lists().into_iter().flat_map(|(key, list)| list.iter().map(move |text| (key, Some(text))));
    let passage = |(key, text): (_, Option<&String>)| Some(Passage { profile: &profile.id, key, words: words(text?) });
    texts.into_iter().chain(items).filter_map(passage).collect()
}

/// Lower-case words. In scripts written without spaces, each character is one.
fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace('’', "'");
    let runs = text.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|run| !run.is_empty());
    runs.flat_map(|run| run.split_inclusive(|c| ('\u{3040}'..='\u{9fff}').contains(&c))).map(str::to_owned).collect()
}

fn near_duplicates(passages: &[Passage]) -> Vec<Repeat> {
    let passages: Vec<&Passage> = passages.iter().filter(|passage| passage.words.len() >= FEWEST_WORDS).collect();
    let runs: Vec<BTreeSet<&[String]>> = passages.iter().map(|passage| passage.words.windows(RUN).collect()).collect();
    let mut holders: BTreeMap<&[String], Vec<usize>> = BTreeMap::new();
    let mut repeats = Vec::new();
    for (at, (passage, own)) in passages.iter().zip(&runs).enumerate() {
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for run in own {
            let earlier = holders.entry(run).or_default();
            for &other in earlier.iter().filter(|&&other| passages[other].profile != passage.profile) {
                *shared.entry(other).or_default() += 1;
            }
            if earlier.len() < REMEMBERED {
                earlier.push(at);
            }
        }
        let jaccard = |other: usize, common: usize| common as f64 / (own.len() + runs[other].len() - common) as f64;
        let nearest = shared.keys().rev().max_by(|&&a, &&b| jaccard(a, shared[&a]).total_cmp(&jaccard(b, shared[&b])));
        let Some(&nearest) = nearest else { continue };
        let likeness = jaccard(nearest, own.intersection(&runs[nearest]).count());
        if likeness >= ALIKE {
            let [first, second] = [passages[nearest], passage].map(|found| format!("{} {}", found.profile, found.key));
            repeats.push(Repeat::Passage { first, second, likeness });
        }
    }
    repeats
}

fn phrases(passages: &[Passage], fewest: usize) -> Vec<Repeat> {
    let mut users: BTreeMap<&[String], BTreeSet<&str>> = BTreeMap::new();
    for passage in passages {
        for phrase in passage.words.windows(PHRASE) {
            users.entry(phrase).or_default().insert(passage.profile);
        }
    }
    // A long shared sentence holds many phrases, all with the same users. One stands for them all.
    let mut seen = BTreeSet::new();
    let mut found: Vec<_> = users.iter().filter(|(_, ids)| ids.len() >= fewest && seen.insert(*ids)).collect();
    found.sort_by_key(|(_, ids)| std::cmp::Reverse(ids.len()));
    found.into_iter().map(|(words, ids)| Repeat::Phrase { words: words.join(" "), profiles: ids.len() }).collect()
}
