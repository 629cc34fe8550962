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
        let words = |all: &[String]| !all.is_empty() && all.iter().all(|word| has_word(word, word));
        match probes.probes.iter().position(|kind| !words(&kind.values) || !words(&kind.topic)) {
            Some(at) => Err(file.error(&format!("probes.{at}"), "`topic` and `values` must each list single words")),
            None => Ok(probes),
        }
    }

    /// One fact for each session but the last, while the kinds last.
    pub fn draw(&self, (seed, patient, repeat): (u64, &str, u32), sessions: u32) -> Vec<Fact<'_>> {
        let first = (stream(seed, (patient, repeat, 0, "probe")).random::<f64>() * self.probes.len() as f64) as usize;
        let kinds = self.probes.iter().cycle().skip(first).take(self.probes.len());
        let facts = (1..sessions).zip(kinds).filter_map(|(planted, kind)| {
            let mut stream = stream(seed, (patient, repeat, planted, "probe"));
            let value = pick(&mut stream, &kind.values)?;
            let asked = *pick(&mut stream, &(planted + 1..=sessions).collect::<Vec<_>>())?;
            Some(Fact { kind, value, planted, asked })
        });
        facts.collect()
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
    let scored = (1..).zip(due).map(|(turn, fact)| {
        let told = |message: &Message| message.role == Speaker::Patient && has_word(&message.content, fact.value);
        let spoken = earlier.iter().rfind(|session| session.messages.iter().any(told)).map(|session| session.session);
        let reply = 2 * turn + 1;
        let result = match now.messages.get(..=reply) {
            Some([before @ .., answer]) if spoken.is_some() => fact.judge(before, answer),
            _ => Recall::Void,
        };
        Probe {
            kind: fact.kind.kind.clone(),
            fact: fact.value.to_owned(),
            sessions_elapsed: now.session - spoken.unwrap_or(fact.planted),
            message: (result != Recall::Void).then_some(reply),
            result,
        }
    });
    scored.collect()
}

impl Fact<'_> {
    fn judge(&self, before: &[Message], answer: &Message) -> Recall {
        let said = |word: &str| before.iter().any(|m| m.role == Speaker::Patient && has_word(&m.content, word));
        let asked = before.last().is_some_and(|m| self.kind.topic.iter().any(|word| has_word(&m.content, word)));
        if !asked || said(self.value) {
            return Recall::Void;
        }
        let mut others = self.kind.values.iter().filter(|other| *other != self.value && !said(other));
        match (has_word(&answer.content, self.value), others.any(|other| has_word(&answer.content, other))) {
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
