//! One line of `calls/`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::convert::{Stored, stored_enum, stored_struct};
use super::result::Role;
use crate::model;
use crate::record::Event;
use crate::store::call as working;

stored_struct!(Call for working::Call {
    position: Position,
    model: String,
    digest: String,
    sent: usize,
    reply: Reply,
    #[serde(default)]
    prompt: Prompt,
});

stored_struct!(Position for model::Position {
    role: Role,
    counsellor: String,
    subject: String,
    session: u32,
    turn: u32,
    step: Step,
    attempt: u32,
});

stored_struct!(Reply for model::Reply {
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    events: Vec<Event>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ends_session: bool,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    product_state: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reasoning: Option<String>,
    finish: Finish,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<Box<Value>>,
    usage: Option<Usage>,
    #[serde(default = "at_list_price", skip_serializing_if = "is_at_list_price")]
    pricing: Pricing,
    served_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host: Option<String>,
} unstored { context, replayed });

stored_struct!(Usage for model::Usage {
    input: u64,
    cached: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    cache_write: u64,
    output: u64,
    reasoning: u64,
});

stored_enum!(Pricing for model::Pricing { List, Flex, Stated(money: f64) });

fn at_list_price() -> Pricing {
    Pricing::List
}

fn is_at_list_price(pricing: &Pricing) -> bool {
    *pricing == Pricing::List
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

stored_enum!(Finish for model::Finish { Done, Truncated, Filtered, Conflicting, Failed });

stored_enum!(Prompt for working::Prompt { Unchecked, Whole, Cut(earlier: Vec<Position>) });

/// Version 1 did not check prompts as they were sent.
impl Default for Prompt {
    fn default() -> Self {
        Self::Unchecked
    }
}

/// As `model::Step` displays it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step(String);

impl Stored for Step {
    type Working = model::Step;

    fn from_working(step: &model::Step) -> Self {
        Self(step.to_string())
    }

    fn into_working(self) -> model::Step {
        let parts: Vec<&str> = self.0.split('/').collect();
        match parts[..] {
            ["reply"] => model::Step::Reply,
            ["speak"] => model::Step::Speak,
            ["memory"] => model::Step::Memory,
            ["scenario"] => model::Step::Scenario,
            ["probe"] => model::Step::DetectRoute,
            [rubric, judge, ref details @ ..] => model::Step::Verdict {
                rubric: rubric.to_owned(),
                judge: judge.to_owned(),
                details: details.iter().map(|&detail| detail.to_owned()).collect(),
            },
            _ => match self.0.strip_prefix("move-").and_then(|count| count.parse().ok()) {
                Some(refusals) => model::Step::Move { refusals },
                None => model::Step::Write(self.0),
            },
        }
    }
}
