//! Adds up a run's journal: what has been spent, and on whose behalf.

use std::collections::{BTreeMap, BTreeSet};

use super::call::Call;
use super::cost::{Cost, CostRow};
use super::parts::Part;
use super::soundness::Soundness;
use crate::model::{Step, Usage};
use crate::record::Role;
use crate::study::Prices;

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    rows: BTreeMap<(Role, String, String), CostRow>,
    /// By model, what counts against this shard's part of the budget, and against all of it.
    charged: BTreeMap<String, [Usage; 2]>,
    /// The patient model, counsellors, judges and rubrics that have been paid for.
    paid: BTreeSet<Part>,
    /// The models whose answers are in the run.
    called: BTreeSet<String>,
    pub soundness: Soundness,
}

impl Ledger {
    pub fn add(&mut self, call: &Call, share: f64) {
        let (role, counsellor, model) = (call.position.role, &call.position.counsellor, &call.model);
        let empty = || CostRow::empty(role, counsellor.clone(), model.clone());
        let row = self.rows.entry((role, counsellor.clone(), model.clone())).or_insert_with(empty);
        row.calls += 1;
        row.uncounted += u64::from(call.reply.usage.is_none());
        row.usage.add(call.reply.usage.unwrap_or_default(), 1.0);
        let [own, all] = self.charged.entry(model.clone()).or_default();
        own.add(call.usage_or_guess(), share);
        all.add(call.usage_or_guess(), 1.0);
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
        [0, 1].map(|at| self.charged.iter().filter_map(|(model, usage)| Some(prices.get(model)?.of(usage[at]))).sum())
    }

    /// A model that has been called and has no price.
    pub fn unpriced(&self, prices: &Prices) -> Option<&String> {
        self.charged.keys().find(|model| !prices.contains_key(*model))
    }
}
