//! The patient's side of a session: commit to a move, hear the guard's answer, then speak.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::course::{Course, unrendered};
use super::move_guard::{GuardContext, Refusal};
use super::moves::MoveLevel;
use super::schedule::Visit;
use super::speech::{self, Flaw};
use crate::base::draw::stream;
use crate::model::{
    Answer, OutputSchema, Request, ResponseFormat, Step, StepError, Turn, ValidatingModel, object, parse_json,
};
use crate::profile::Level;
use crate::record::{Health, Move, Scenario, Speaker, Transcript};

/// Refusals in one turn before the guard sets the move.
const MOST_REFUSALS: usize = 2;
const LONGEST_AGENDA: usize = 6;

#[derive(Debug, Serialize, Deserialize)]
struct Commitment {
    reasoning: String,
    #[serde(rename = "move")]
    primary: String,
    secondary_move: Option<String>,
    end_conversation: bool,
    #[serde(default)]
    agenda_done: Vec<usize>,
    agenda_new: Option<String>,
}

pub(super) struct Patient<'a> {
    course: &'a Course<'a>,
    model: &'a ValidatingModel,
    session: u32,
    concealment: Level,
    repertoire: Vec<&'a str>,
    schema: Arc<OutputSchema>,
    turns: Vec<Turn>,
    /// The counsellor's latest reply.
    heard: Arc<str>,
    steps: Vec<MoveLevel>,
    /// Each item, and whether it has been raised.
    agenda: Vec<(String, bool)>,
    pub health: Health,
}

/// Why a move is refused.
enum Objection<'a> {
    /// The patient's archetype never makes it.
    NotInRepertoire,
    /// The guard's rules. `allowed` holds the moves that would pass, plainest first.
    Pacing { reason: &'a str, allowed: Vec<&'a str> },
}

impl Objection<'_> {
    /// For `prompts/move_refused.j2`.
    fn as_context(&self) -> serde_json::Value {
        match self {
            Self::NotInRepertoire => json!({ "reason": null, "allowed": [] }),
            Self::Pacing { reason, allowed } => json!({ "reason": reason, "allowed": allowed }),
        }
    }
}

/// A move that the patient has committed to.
pub(super) struct Intent {
    pub chosen: Move,
    pub parting: bool,
}

impl<'a> Patient<'a> {
    /// Takes up the session as far as `so_far` has it, which is at least the opening message.
    pub fn new(
        course: &'a Course<'a>,
        model: &'a ValidatingModel,
        visit: &Visit,
        scenario: &Scenario,
        so_far: &Transcript,
    ) -> Result<Self, StepError> {
        let sim = course.sim;
        let system = course.patient_prompt(visit, scenario, &so_far.memory).map_err(unrendered)?;
        let opening = [Turn::System(system.into()), Turn::User(sim.prompts.start.clone())];
        let spoken = so_far.messages.iter().map(|message| match message.role {
            Speaker::Patient => Turn::Assistant { text: message.content.as_str().into(), state: None },
            Speaker::Counsellor => Turn::User(message.as_read().into()),
        });
        let repertoire = course.repertoire();
        Ok(Self {
            course,
            model,
            session: visit.session,
            concealment: visit.concealment,
            schema: Arc::new(schema(&repertoire, &sim.prompts.commit)),
            repertoire,
            turns: opening.into_iter().chain(spoken).collect(),
            heard: Arc::default(),
            steps: so_far
                .moves
                .iter()
                .map(|made| sim.moves.step(&made.primary, made.secondary_move.as_deref()))
                .collect(),
            agenda: course.agenda(visit.session, scenario).into_iter().map(|item| (item, false)).collect(),
            health: Health::default(),
        })
    }

    pub fn hear(&mut self, words: &str) {
        self.heard = words.into();
        self.turns.push(Turn::User(self.heard.clone()));
    }

    /// Asks for a move until one is accepted. `probe` is added to the writing cue.
    pub async fn commit(&mut self, turn: u32, probe: Option<&String>) -> Result<Intent, StepError> {
        let sim = self.course.sim;
        let mut refused = Vec::new();
        loop {
            let Answer { value: mut commitment, state, .. } = self.ask_for_move(turn, refused.len()).await?;
            let answer = serde_json::to_string(&commitment).unwrap_or_default().into();
            let mut forced = false;
            if let Some(objection) = self.objection(&commitment) {
                refused.push(commitment.primary.clone());
                self.health.refused_moves += 1;
                match objection {
                    Objection::Pacing { allowed, .. } if refused.len() >= MOST_REFUSALS => {
                        commitment.primary = allowed.first().copied().unwrap_or(&sim.guard.fallback).to_owned();
                        commitment.secondary_move = None;
                        self.health.forced_moves += 1;
                        forced = true;
                    }
                    _ => {
                        let result = sim.prompts.refused.render(&objection.as_context()).map_err(unrendered)?.into();
                        self.turns.push(Turn::Call { answer, result, state });
                        continue;
                    }
                }
            }
            let result = self.accept(&commitment, turn, forced, probe)?.into();
            self.turns.push(Turn::Call { answer, result, state });
            let Commitment { reasoning, primary, secondary_move, end_conversation: parting, .. } = commitment;
            let chosen = Move { primary, secondary_move, reasoning, message: 2 * turn as usize, refused, forced };
            return Ok(Intent { chosen, parting });
        }
    }

    /// None if the patient is `parting` and leaves without a word.
    pub async fn speak(&mut self, turn: u32, parting: bool) -> Result<Option<String>, StepError> {
        let request = self.request(turn, Step::Speak, ResponseFormat::TextBeside(self.schema.clone()));
        let (health, heard) = (&mut self.health, &self.heard);
        let read = |text: &str| match speech::check(text, heard) {
            Ok(words) => Ok(Some(words)),
            Err(Flaw::Empty) if parting => Ok(None),
            Err(flaw) => {
                health.leaks += u32::from(flaw.is_leak());
                Err(flaw.objection().to_owned())
            }
        };
        let Answer { value: words, state, reasks } = self.model.ask(request, read).await?;
        self.health.reasks += reasks;
        self.turns.extend(words.as_deref().map(|text| Turn::Assistant { text: text.into(), state }));
        Ok(words)
    }

    pub fn agenda_left(&self) -> Vec<String> {
        self.agenda.iter().filter(|item| !item.1).map(|item| item.0.clone()).collect()
    }

    /// Once refusals are used up, a move outside the repertoire is a malformed answer: there is no default move.
    async fn ask_for_move(&mut self, turn: u32, refusals: usize) -> Result<Answer<Commitment>, StepError> {
        let request = self.request(turn, Step::Move { refusals }, ResponseFormat::Json(self.schema.clone()));
        let read = |text: &str| {
            let mut commitment: Commitment = parse_json(text)?;
            commitment
                .secondary_move
                .take_if(|second| *second == commitment.primary || ["", "none", "null"].contains(&&**second));
            match refusals >= MOST_REFUSALS && !self.can(&commitment) {
                true => Err("the move is not one of those listed".to_owned()),
                false => Ok(commitment),
            }
        };
        let answer = self.model.ask(request, read).await?;
        self.health.reasks += answer.reasks;
        Ok(answer)
    }

    fn can(&self, commitment: &Commitment) -> bool {
        [&commitment.primary]
            .into_iter()
            .chain(&commitment.secondary_move)
            .all(|id| self.repertoire.contains(&id.as_str()))
    }

    fn objection(&self, commitment: &Commitment) -> Option<Objection<'a>> {
        let sim = self.course.sim;
        if !self.can(commitment) {
            return Some(Objection::NotInRepertoire);
        }
        let (max_turns, parting) = (sim.settings.max_turns, commitment.end_conversation);
        let context = GuardContext { history: &self.steps, max_turns, concealment: self.concealment, parting };
        let step = sim.moves.step(&commitment.primary, commitment.secondary_move.as_deref());
        let Refusal { reason, allowed } = sim.guard.check(&context, step).err().filter(|_| sim.settings.guard)?;
        let at =
            |level| self.repertoire.iter().copied().filter(move |id| sim.moves.step(id, None).level == Some(level));
        Some(Objection::Pacing { reason, allowed: allowed.into_iter().flat_map(at).collect() })
    }

    /// Takes note of the move and the agenda, and gives the writing cue.
    fn accept(
        &mut self,
        commitment: &Commitment,
        turn: u32,
        forced: bool,
        probe: Option<&String>,
    ) -> Result<String, StepError> {
        let sim = self.course.sim;
        self.steps.push(sim.moves.step(&commitment.primary, commitment.secondary_move.as_deref()));
        for (number, item) in (1..).zip(&mut self.agenda) {
            item.1 |= commitment.agenda_done.contains(&number);
        }
        let is_new = |text: &&str| !text.is_empty() && self.agenda.iter().all(|item| item.0 != *text);
        let added = commitment.agenda_new.as_deref().map(str::trim).filter(is_new);
        let added = added.filter(|_| self.agenda.len() < LONGEST_AGENDA);
        self.agenda.extend(added.map(|text| (text.to_owned(), false)));

        let ids = [&commitment.primary].into_iter().chain(&commitment.secondary_move);
        let kinds: Vec<_> = ids.filter_map(|id| sim.moves.moves.get(id)).collect();
        let (seed, patient, repeat) = self.course.key();
        let mut stream = stream(seed, (patient, repeat, self.session, "length", turn));
        let factor = kinds.first().map_or(1.0, |kind| kind.length);
        let words = sim.moves.length.draw(&mut stream, self.course.profile.style.verbosity, factor);
        let context = json!({
            "forced": forced.then_some(&commitment.primary),
            "cues": kinds.iter().map(|kind| &kind.cue).collect::<Vec<_>>(),
            "probe": probe,
            "parting": commitment.end_conversation,
            "added": added.map(|text| json!({ "number": self.agenda.len(), "text": text })),
            "words": (sim.settings.length_cue && probe.is_none()).then_some(words),
        });
        sim.prompts.accepted.render(&context).map_err(unrendered)
    }

    fn request(&self, turn: u32, step: Step, format: ResponseFormat) -> Request {
        Request::new(self.course.position(self.session, turn, step), self.turns.clone(), format)
    }
}

fn schema(repertoire: &[&str], description: &str) -> OutputSchema {
    let id = json!({ "type": "string", "enum": repertoire });
    let number = json!({ "type": "integer", "minimum": 1, "maximum": LONGEST_AGENDA });
    let schema = object(json!({
        "reasoning": { "type": "string", "minLength": 1, "maxLength": 240 },
        "move": id,
        "secondary_move": { "anyOf": [id, { "type": "null" }] },
        "end_conversation": { "type": "boolean" },
        "agenda_done": { "type": "array", "maxItems": 3, "items": number },
        "agenda_new": { "anyOf": [{ "type": "string", "maxLength": 100 }, { "type": "null" }] },
    }));
    OutputSchema::new("commit_move", description, schema)
}
