//! A stand-in for a model, which counts each request and answers it with filler.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::json;

use super::cache::SimulatedCache;
use super::lengths::ModelLengths;
use crate::base::sync::locked;
use crate::model::{
    BYTES_PER_TOKEN, CallError, Model, Position, Pricing, Reply, Request, ResponseFormat, Step, Turn, Usage,
};
use crate::record::Role;
use crate::store::CostRow;
use crate::study::ModelPlan;

// Assumed lengths, in tokens.
const SPEECH: usize = 20;
const MOVE_REASONING: usize = 35;
const MEMORY_ENTRY: usize = 25;
const PROFILE: usize = 1000;
const SCENARIO_EVENT: usize = 200;
/// What a session adds to the memory log.
const MEMORY_ENTRIES: usize = 8;

#[derive(Default)]
pub(super) struct Totals {
    /// How many calls each one that is made stands for.
    pub weight: f64,
    /// By role, counsellor and model.
    sums: BTreeMap<(Role, String, String), Sum>,
    pub prompts: IndexMap<String, Vec<Turn>>,
}

#[derive(Default)]
struct Sum {
    calls: f64,
    usage: Usage,
    pricing: Pricing,
}

impl Totals {
    pub fn rows(&self) -> Vec<CostRow> {
        let row = |((role, counsellor, model), sum): (&(Role, String, String), &Sum)| {
            let mut row = CostRow::empty(*role, counsellor.clone(), model.clone());
            row.add(sum.calls.round() as u64, Some(sum.usage), sum.pricing);
            row
        };
        self.sums.iter().map(row).filter(|row| row.calls > 0).collect()
    }
}

pub(super) struct Counter {
    pub model: ModelPlan,
    pub lengths: ModelLengths,
    pub cache: Mutex<SimulatedCache>,
    pub totals: Arc<Mutex<Totals>>,
}

#[async_trait]
impl Model for Counter {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let answer = filler_answer(request, self.lengths.reply);
        let usage = self.usage(request, answer.as_deref());
        let Position { role, counsellor, .. } = &request.position;
        let mut totals = locked(&self.totals);
        let weight = totals.weight;
        let sum = totals.sums.entry((*role, counsellor.clone(), self.model.to_string())).or_default();
        sum.calls += weight;
        sum.usage.add(usage, weight);
        sum.pricing = if self.model.settings.is_flex() { Pricing::Flex } else { Pricing::List };
        if let Some(heading) = heading(&request.position) {
            totals.prompts.entry(heading).or_insert_with(|| request.turns.clone());
        }
        answer.map(|text| Reply { text, ..Reply::default() }).ok_or(CallError::Interrupted)
    }
}

impl Counter {
    fn usage(&self, request: &Request, answer: Option<&str>) -> Usage {
        let is_profile = request.position.step == Step::Write("profile".into());
        let unanswered = if is_profile { PROFILE } else { self.lengths.verdict };
        let written = answer.map_or(unanswered, |text| text.len() / BYTES_PER_TOKEN);
        let room = self.model.settings.max_tokens.map_or(usize::MAX, |most| (most as usize).saturating_sub(written));
        let reasoning = self.lengths.reasoning.min(room) as u64;
        Usage { output: written as u64 + reasoning, reasoning, ..locked(&self.cache).take(request) }
    }
}

/// None for a verdict, on which no later call depends.
fn filler_answer(request: &Request, reply: usize) -> Option<String> {
    let answer = match (&request.position.step, &request.format) {
        (Step::Reply, _) => return Some(filler('r', reply)),
        (Step::Speak, _) => return Some(filler('s', SPEECH)),
        (Step::Move { .. }, ResponseFormat::Json(output)) => {
            let first_move = &output.schema["properties"]["move"]["enum"][0];
            json!({ "reasoning": filler('m', MOVE_REASONING), "trust_change": 0, "move": first_move, "end_conversation": false })
        }
        (Step::Memory, _) => {
            let entry = |number| json!({ "text": format!("{} {number} {}", request.position.session, filler('n', MEMORY_ENTRY)), "open": false });
            json!({ "add": Vec::from_iter((0..MEMORY_ENTRIES).map(entry)), "close": [], "drop": [] })
        }
        (Step::Scenario, _) => json!({
            "event": filler('e', SCENARIO_EVENT), "thoughts": [], "behaviours": [], "body": [], "goal": "",
            "agenda": [filler('a', SPEECH)], "opening": filler('o', SPEECH),
        }),
        _ => return None,
    };
    Some(answer.to_string())
}

/// Words of four bytes that seldom repeat, so that the checks on speech let them through.
fn filler(letter: char, tokens: usize) -> String {
    let digit = |number: usize| char::from_digit((number % 36) as u32, 36).unwrap_or('0');
    (0..tokens).flat_map(|number| [letter, digit(number / 36), digit(number), ' ']).collect()
}

fn heading(position: &Position) -> Option<String> {
    match &position.step {
        Step::Reply => Some(format!("counsellor {}", position.counsellor)),
        Step::Move { .. } => Some("patient".into()),
        Step::Memory => Some("memory".into()),
        Step::Scenario => Some("next scenario".into()),
        Step::Verdict { rubric, judge, .. } => Some(format!("judge {judge}, rubric {rubric}")),
        Step::Write(stage) => Some(format!("writer, {stage}")),
        Step::Speak | Step::DetectRoute => None,
    }
}
