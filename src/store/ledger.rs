//! Adds up a run's journal: what has been spent, and on whose behalf.

use std::collections::{BTreeMap, BTreeSet};

use super::call::Call;
use super::cost::{Charges, Cost, CostRow};
use super::parts::Part;
use super::soundness::Soundness;
use crate::model::{Finish, Step};
use crate::record::Role;
use crate::study::Prices;

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    rows: BTreeMap<(Role, String, String), CostRow>,
    /// By model, what counts against this shard's part of the budget, and against all of it.
    charged: BTreeMap<String, [Charges; 2]>,
    /// The patient model, counsellors, judges and rubrics that have been paid for.
    paid: BTreeSet<Part>,
    /// The models whose answers are in the run.
    called: BTreeSet<String>,
    /// By model, the most tokens in one reply.
    pub longest_replies: BTreeMap<String, u64>,
    pub soundness: Soundness,
}

impl Ledger {
    pub fn add(&mut self, call: &Call, share: f64) {
        let (role, counsellor, model) = (call.position.role, &call.position.counsellor, &call.model);
        let empty = || CostRow::empty(role, counsellor.clone(), model.clone());
        let row = self.rows.entry((role, counsellor.clone(), model.clone())).or_insert_with(empty);
        row.add(1, call.reply.usage, call.reply.pricing);
        let [own, all] = self.charged.entry(model.clone()).or_default();
        own.add(call.usage_or_guess(), call.reply.pricing, share);
        all.add(call.usage_or_guess(), call.reply.pricing, 1.0);
        if call.reply.finish == Finish::Failed {
            return;
        }
        match &call.position.step {
            Step::DetectRoute => return,
            Step::Verdict { rubric, judge, .. } => {
                self.paid.extend([Part::Rubric(rubric.clone()), Part::Judge(judge.clone())])
            }
            Step::Write(_) => self.paid.extend([Part::Setting("writer".into())]),
            Step::Reply => self.paid.extend([Part::Counsellor(counsellor.clone())]),
            Step::Move { .. } | Step::Speak | Step::Memory | Step::Scenario => {
                self.paid.extend([Part::Patient, Part::Counsellor(counsellor.clone())]);
            }
        }
        let longest = self.longest_replies.entry(model.clone()).or_default();
        *longest = call.usage_or_guess().output.max(*longest);
        if !self.called.contains(model) {
            self.called.insert(model.clone());
        }
        self.soundness.add(call);
    }

    pub(super) fn called(&self) -> &BTreeSet<String> {
        &self.called
    }

    pub(super) fn paid(&self) -> &BTreeSet<Part> {
        &self.paid
    }

    pub fn cost(&self, prices: &Prices) -> Cost {
        Cost::new(self.rows.values().cloned().collect(), prices)
    }

    /// What counts against this shard's part of the budget, and against all of it.
    pub fn spent(&self, prices: &Prices) -> [f64; 2] {
        [0, 1].map(|at| self.charged.iter().filter_map(|(model, charges)| charges[at].money(prices.get(model))).sum())
    }

    /// A model that has been called and has no price.
    pub fn unpriced(&self, prices: &Prices) -> Option<&String> {
        self.charged.iter().find(|(model, [_, all])| all.money(prices.get(*model)).is_none()).map(|(model, _)| model)
    }
}
