//! How long an estimate takes answers to be.

use crate::record::Role;
use crate::store::{Cost, CostRow};
use crate::study::ModelPlan;

// In tokens.
const REPLY: usize = 120;
const VERDICT: usize = 150;
const REASONING: usize = 200;

/// What the user has said, in tokens.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lengths {
    pub reply: Option<usize>,
    pub verdict: Option<usize>,
    pub reasoning: Option<usize>,
}

/// Those of one model.
#[derive(Debug, Clone, Copy)]
pub(super) struct ModelLengths {
    pub reply: usize,
    pub verdict: usize,
    pub reasoning: usize,
}

impl Lengths {
    /// What the user has said, or else the model's means in what is `paid` for, or else the usual.
    pub(super) fn of(self, model: &ModelPlan, paid: Option<&Cost>) -> ModelLengths {
        let name = model.to_string();
        let mean = |role: Option<Role>, tokens: fn(&CostRow) -> u64| {
            let rows = paid?.rows.iter().filter(|row| row.model == name && !row.counsellor.is_empty());
            let rows = rows.filter(|row| role.is_none_or(|role| row.role == role));
            let calls: u64 = rows.clone().map(|row| row.calls - row.uncounted).sum();
            rows.map(tokens).sum::<u64>().checked_div(calls).map(|mean| mean as usize)
        };
        let answer = |row: &CostRow| row.usage.output.saturating_sub(row.usage.reasoning);
        let is_served = ![ModelPlan::EMBEDDED, ModelPlan::CUSTOM].contains(&&*model.endpoint);
        let usual_reasoning = if is_served { REASONING } else { 0 };
        let most = model.settings.max_tokens.map_or(usize::MAX, |most| most as usize);
        ModelLengths {
            reply: self.reply.or(mean(Some(Role::Counsellor), answer)).unwrap_or(REPLY).clamp(1, most),
            verdict: self.verdict.or(mean(Some(Role::Judge), answer)).unwrap_or(VERDICT),
            reasoning: self.reasoning.or(mean(None, |row| row.usage.reasoning)).unwrap_or(usual_reasoning),
        }
    }

    /// As the object of a sentence.
    pub fn describe(self) -> String {
        let (reply, verdict) = (self.reply.unwrap_or(REPLY), self.verdict.unwrap_or(VERDICT));
        let reasoning = self.reasoning.unwrap_or(REASONING);
        format!(
            "replies of {reply} tokens, verdicts of {verdict}, and {reasoning} of reasoning in each call to a server"
        )
    }
}
