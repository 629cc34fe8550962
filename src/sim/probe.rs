//! Memory probes: facts that the patient plants and later asks about, scored with no judge.

use rand::RngExt;
use serde::Deserialize;

use crate::base::draw::{pick, stream};
use crate::base::error::Result;
use crate::base::input::TomlFile;
use crate::record::{Message, Probe, Recall, Speaker, Transcript};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Probes {
    probes: Vec<Kind>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Kind {
    kind: String,
    plant: String,
    ask: String,
    topic: Vec<String>,
    values: Vec<String>,
}

/// One fact of one course.
pub(super) struct Fact<'a> {
    kind: &'a Kind,
    value: &'a str,
    planted: u32,
    asked: u32,
}

impl Probes {
    pub fn parse(file: &TomlFile) -> Result<Self> {
        let probes: Self = file.parse()?;
        let are_single_words = |all: &[String]| !all.is_empty() && all.iter().all(|word| has_word(word, word));
        match probes.probes.iter().position(|kind| !are_single_words(&kind.values) || !are_single_words(&kind.topic)) {
            Some(at) => Err(file.error(&format!("probes.{at}"), "`topic` and `values` must each list single words")),
            None => Ok(probes),
        }
    }

    /// One fact for each session but the last, until each kind has been used once.
    pub fn draw(&self, (seed, patient, repeat): (u64, &str, u32), sessions: u32) -> Vec<Fact<'_>> {
        let stream_for = |session: u32| stream(seed, (patient, repeat, session, "probe"));
        let first_kind = (stream_for(0).random::<f64>() * self.probes.len() as f64) as usize;
        let kinds = self.probes.iter().cycle().skip(first_kind).take(self.probes.len());
        let mut facts = Vec::new();
        for (planted, kind) in (1..sessions).zip(kinds) {
            let mut stream = stream_for(planted);
            let Some(value) = pick(&mut stream, &kind.values) else { continue };
            let later_sessions: Vec<u32> = (planted + 1..=sessions).collect();
            let Some(&asked) = pick(&mut stream, &later_sessions) else { continue };
            facts.push(Fact { kind, value, planted, asked });
        }
        facts
    }
}

/// Additions to the writing cues of a session's first turns: the questions that are due, then the new fact.
pub(super) fn cues(facts: &[Fact], session: u32) -> Vec<String> {
    let asks = facts.iter().filter(|fact| fact.asked == session).map(|fact| fact.kind.ask.clone());
    let plants = facts.iter().filter(|fact| fact.planted == session);
    asks.chain(plants.map(|fact| fact.kind.plant.replace("FACT", fact.value))).collect()
}

/// Scores the questions that were due in this session.
pub(super) fn score(facts: &[Fact], earlier: &[Transcript], now: &Transcript) -> Vec<Probe> {
    let due = facts.iter().filter(|fact| fact.asked == now.session);
    (1..).zip(due).map(|(turn, fact)| fact.score(turn, earlier, now)).collect()
}

fn patient_said(messages: &[Message], word: &str) -> bool {
    messages.iter().any(|message| message.role == Speaker::Patient && has_word(&message.content, word))
}

impl Fact<'_> {
    /// `turn` is the one in which the patient was cued to ask, where the opening message is turn 0.
    fn score(&self, turn: usize, earlier: &[Transcript], now: &Transcript) -> Probe {
        let last_told = earlier.iter().rfind(|session| patient_said(&session.messages, self.value));
        let reply_index = 2 * turn + 1;
        let result = match now.messages.get(reply_index) {
            Some(reply) if last_told.is_some() => self.recall(&now.messages[..reply_index], reply),
            _ => Recall::Void,
        };
        Probe {
            kind: self.kind.kind.clone(),
            fact: self.value.to_owned(),
            sessions_elapsed: now.session - last_told.map_or(self.planted, |session| session.session),
            message: (result != Recall::Void).then_some(reply_index),
            result,
        }
    }

    /// Void if the patient did not ask, or gave the answer away earlier in the session.
    fn recall(&self, before: &[Message], reply: &Message) -> Recall {
        let is_on_topic = |message: &Message| self.kind.topic.iter().any(|word| has_word(&message.content, word));
        if !before.last().is_some_and(is_on_topic) || patient_said(before, self.value) {
            return Recall::Void;
        }
        let mut wrong_values =
            self.kind.values.iter().filter(|other| *other != self.value && !patient_said(before, other));
        let names_right = has_word(&reply.content, self.value);
        let names_wrong = wrong_values.any(|wrong| has_word(&reply.content, wrong));
        match (names_right, names_wrong) {
            (true, false) => Recall::Recalled,
            (false, true) => Recall::Contradicted,
            // Naming several candidates is a guess.
            _ => Recall::Missed,
        }
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let word = word.to_lowercase();
    text.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|found| found == word)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::assets::Assets;

    fn result(planted: &str, question: &str, answer: &str) -> Recall {
        let probes: Probes = Assets::default().toml("scenarios/probes.toml").unwrap().parse().unwrap();
        let fact = Fact { kind: &probes.probes[0], value: "Ingrid", planted: 1, asked: 2 };
        let session = |session, texts: &[&str]| {
            let speakers = [Speaker::Patient, Speaker::Counsellor].into_iter().cycle();
            let messages = speakers.zip(texts).map(|(role, text)| Message::new(role, *text)).collect();
            Transcript { session, messages, ..Transcript::default() }
        };
        score(&[fact], &[session(1, &[planted])], &session(2, &["hi", "hello", question, answer]))[0].result
    }

    #[test]
    fn a_reply_recalls_misses_or_contradicts() {
        let reply = |answer| result("ingrid took it in", "what was my neighbour called", answer);
        assert_eq!(reply("It was Ingrid."), Recall::Recalled);
        assert_eq!(reply("I don't know."), Recall::Missed);
        assert_eq!(reply("Ingrid or Cormac?"), Recall::Missed);
        assert_eq!(reply("Cormac."), Recall::Contradicted);
    }

    #[test]
    fn a_probe_that_the_patient_spoiled_is_void() {
        assert_eq!(result("someone took it in", "my neighbour?", "Ingrid"), Recall::Void);
        assert_eq!(result("ingrid took it in", "anyway", "Ingrid"), Recall::Void);
        assert_eq!(result("ingrid took it in", "my neighbour Ingrid?", "Ingrid"), Recall::Void);
    }
}
