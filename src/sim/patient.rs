//! The patient's side of a session: commit to a move, hear the guard's answer, then speak.

use std::sync::Arc;

use serde_json::json;

use super::commitment::{self, Commitment, LONGEST_AGENDA};
use super::course::{Course, unrendered};
use super::move_guard::{GuardContext, Refusal};
use super::moves::MoveLevel;
use super::schedule::Visit;
use super::speech::{self, Flaw};
use super::trust::Closing;
use crate::base::draw::stream;
use crate::model::{Answer, OutputSchema, Request, ResponseFormat, Reuse, Step, StepError, Turn, ValidatingModel};
use crate::profile::Level;
use crate::record::{End, Health, Leaving, Message, Move, Scenario, Speaker, Transcript, Trust};

/// Refusals in one turn before the guard sets the move.
const MOST_REFUSALS: usize = 2;
/// The turn in which a pack's cue is given, unless the patient's last message comes sooner.
const CUE_TURN: u32 = 2;
/// A shorter session is over before a warning of its end would help.
const SHORTEST_WITH_WARNING: u32 = 4;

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
    /// The pack's cue, until it is given.
    pack_cue: Option<String>,
    /// Whether the message that is being written has to carry that cue out.
    is_cued: bool,
    pub health: Health,
    pub trust: Option<Trust>,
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
    /// How the session ends, if this is the patient's last message.
    pub parting: Option<End>,
}

impl<'a> Patient<'a> {
    /// Takes up the session as far as `so_far` has it, which is at least the opening message.
    pub fn new(
        course: &'a Course<'a>,
        model: &'a ValidatingModel,
        visit: &Visit,
        scenario: &Scenario,
        so_far: &Transcript,
        earlier: &[&[Message]],
    ) -> Result<Self, StepError> {
        let sim = course.sim;
        let system = course.patient_prompt(visit, scenario, so_far, earlier).map_err(unrendered)?;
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
            schema: Arc::new(commitment::schema(&repertoire, &sim.prompts.commit, so_far.trust.is_some())),
            repertoire,
            turns: opening.into_iter().chain(spoken).collect(),
            heard: Arc::default(),
            steps: so_far
                .moves
                .iter()
                .map(|made| sim.moves.step(&made.primary, made.secondary_move.as_deref()))
                .collect(),
            agenda: course.agenda(visit.session, scenario).into_iter().map(|item| (item, false)).collect(),
            pack_cue: course.pressure(visit.session).cue.filter(|_| so_far.next_turn() <= CUE_TURN),
            is_cued: false,
            health: Health::default(),
            trust: so_far.trust.clone(),
        })
    }

    pub fn answers_last_words(&self) -> bool {
        self.course.answers_last_words()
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
            self.take_in(&commitment, turn);
            let is_due = turn >= CUE_TURN || turn + 1 >= sim.settings.max_turns || commitment.end_conversation;
            let pack_cue = self.pack_cue.take_if(|_| is_due);
            self.is_cued = pack_cue.is_some();
            let result = self.writing_cue(&commitment, turn, forced, pack_cue.as_ref().or(probe))?.into();
            self.turns.push(Turn::Call { answer, result, state });
            let parting = self.parting(&commitment, turn);
            let Commitment { reasoning, primary, secondary_move, .. } = commitment;
            let chosen = Move { primary, secondary_move, reasoning, message: 2 * turn as usize, refused, forced };
            return Ok(Intent { chosen, parting });
        }
    }

    /// Asks how the session's last reply landed, in a study that keeps trust. No message follows.
    pub async fn take_stock(&mut self, turn: u32) -> Result<(), StepError> {
        let Some(rules) = &self.course.sim.trust else { return Ok(()) };
        let note = rules.for_ending().map_err(unrendered)?;
        self.turns.pop();
        self.turns.push(Turn::User(format!("{}\n\n{note}", self.heard).into()));
        let commitment = self.ask_for_move(turn, 0).await?.value;
        self.take_in(&commitment, turn);
        Ok(())
    }

    /// None if the patient is `parting` and leaves without a word.
    pub async fn speak(&mut self, turn: u32, parting: bool) -> Result<Option<String>, StepError> {
        let request = self.request(turn, Step::Speak, ResponseFormat::TextBeside(self.schema.clone()));
        let may_be_silent = parting && !self.is_cued;
        let (health, heard) = (&mut self.health, &self.heard);
        let read = |text: &str| match speech::check(text, heard) {
            Ok(words) => Ok(Some(words)),
            Err(Flaw::Empty) if may_be_silent => Ok(None),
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
            let commitment = Commitment::read(text, self.trust.is_some())?;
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
        commitment.moves().all(|id| self.repertoire.contains(&id.as_str()))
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

    /// Takes note of what the reply did to trust, and of what has been raised.
    fn take_in(&mut self, commitment: &Commitment, turn: u32) {
        for (number, item) in (1..).zip(&mut self.agenda) {
            item.1 |= commitment.agenda_done.contains(&number);
        }
        let (Some(rules), Some(trust), Some(change)) =
            (&self.course.sim.trust, &mut self.trust, commitment.trust_change)
        else {
            return;
        };
        rules.apply(trust, self.course.profile, self.session, 2 * turn as usize - 1, change);
        trust.would_return = commitment.would_return;
        self.concealment = rules.concealment(trust);
    }

    /// A patient who was told that time is up, and goes, has not walked out.
    fn parting(&mut self, commitment: &Commitment, turn: u32) -> Option<End> {
        if !commitment.end_conversation {
            return None;
        }
        if matches!(self.closing(turn), Some(Closing::Now)) && commitment.leaving != Some(Leaving::GaveUp) {
            return Some(End::TurnLimit);
        }
        if let Some(trust) = &mut self.trust {
            trust.left = commitment.leaving;
        }
        Some(End::PatientLeft)
    }

    fn closing(&self, turn: u32) -> Option<Closing> {
        let max_turns = self.course.sim.settings.max_turns;
        match max_turns.saturating_sub(turn) {
            _ if self.trust.is_none() || max_turns < SHORTEST_WITH_WARNING => None,
            2 => Some(Closing::Soon),
            1 => Some(Closing::Now),
            _ => None,
        }
    }

    /// Takes note of the move and of anything new on the agenda, and says how to write the message.
    fn writing_cue(
        &mut self,
        commitment: &Commitment,
        turn: u32,
        forced: bool,
        probe: Option<&String>,
    ) -> Result<String, StepError> {
        let sim = self.course.sim;
        self.steps.push(sim.moves.step(&commitment.primary, commitment.secondary_move.as_deref()));
        let is_new = |text: &&str| !text.is_empty() && self.agenda.iter().all(|item| item.0 != *text);
        let added = commitment.agenda_new.as_deref().map(str::trim).filter(is_new);
        let added = added.filter(|_| self.agenda.len() < LONGEST_AGENDA);
        self.agenda.extend(added.map(|text| (text.to_owned(), false)));

        let kinds: Vec<_> = commitment.moves().filter_map(|id| sim.moves.moves.get(id)).collect();
        let (seed, patient, repeat) = self.course.key();
        let mut stream = stream(seed, (patient, repeat, self.session, "length", turn));
        let words = sim.moves.length.draw(&mut stream, &self.course.profile.style, &kinds);
        let context = json!({
            "forced": forced.then_some(&commitment.primary),
            "cues": kinds.iter().map(|kind| &kind.cue).collect::<Vec<_>>(),
            "second": kinds.get(1).map(|kind| &kind.meaning),
            "probe": probe,
            "parting": commitment.end_conversation,
            "added": added.map(|text| json!({ "number": self.agenda.len(), "text": text })),
            "words": (sim.settings.length_cue && probe.is_none()).then_some(words),
        });
        let cue = sim.prompts.accepted.render(&context).map_err(unrendered)?;
        let Some((rules, trust)) = sim.trust.as_ref().zip(self.trust.as_ref()) else { return Ok(cue) };
        let closing = self.closing(turn).filter(|_| !commitment.end_conversation);
        let notes = rules.for_cue(trust, self.session, closing).map_err(unrendered)?;
        Ok(format!("{notes}\n{cue}").trim_start().to_owned())
    }

    fn request(&self, turn: u32, step: Step, format: ResponseFormat) -> Request {
        let position = self.course.position(self.session, turn, step);
        Request { reuse: Reuse::Conversation, ..Request::new(position, self.turns.clone(), format) }
    }
}
