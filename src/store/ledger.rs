//! What the calls of a run cost.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Call;
use super::soundness::Soundness;
use crate::model::{BYTES_PER_TOKEN, Usage};
use crate::record::Role;

/// Money per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Price {
    pub input: f64,
    /// Input that the provider's cache served. The default is `input`.
    pub cached: Option<f64>,
    pub output: f64,
}

pub(crate) type Prices = BTreeMap<String, Price>;

impl Price {
    pub fn of(&self, usage: Usage) -> f64 {
        let cached = usage.cached.min(usage.input);
        let input = (usage.input - cached) as f64 * self.input + cached as f64 * self.cached.unwrap_or(self.input);
        (input + usage.output as f64 * self.output) / 1e6
    }
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Cost {
    pub rows: Vec<CostRow>,
    /// None if any row's is.
    pub money: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct CostRow {
    pub role: Role,
    /// The counsellor whose results the calls served. Empty for probes and writers.
    pub counsellor: String,
    pub model: String,
    pub calls: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Calls for which the server gave no token count.
    pub uncounted: u64,
    /// None without a price, or with uncounted calls.
    pub money: Option<f64>,
}

impl Cost {
    pub fn new(mut rows: Vec<CostRow>, prices: &Prices) -> Self {
        for row in &mut rows {
            row.money = prices.get(&row.model).filter(|_| row.uncounted == 0).map(|price| price.of(row.usage));
        }
        Self { money: rows.iter().try_fold(0.0, |sum, row| Some(sum + row.money?)), rows }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    rows: BTreeMap<(Role, String, String), CostRow>,
    /// By model, what counts against this shard's part of the budget, and against all of it.
    charged: BTreeMap<String, [Usage; 2]>,
    /// The counsellors, judges and rubrics that have been paid for, named as in `Plan::parts`.
    paid: BTreeSet<String>,
    /// The models whose answers are in the run.
    called: BTreeSet<String>,
    pub soundness: Soundness,
}

impl Call {
    /// The server's count, or else a guess from the text, so that a budget still binds.
    pub fn usage_or_guess(&self) -> Usage {
        let written = self.reply.text.len() + self.reply.reasoning.as_ref().map_or(0, String::len);
        let [input, output] = [self.sent, written].map(|bytes| (bytes / BYTES_PER_TOKEN) as u64);
        self.reply.usage.unwrap_or(Usage { input, output, ..Usage::default() })
    }
}

impl Ledger {
    pub fn add(&mut self, call: &Call, share: f64) {
        let (role, counsellor, model) = (call.position.role, &call.position.counsellor, &call.model);
        let row = self.rows.entry((role, counsellor.clone(), model.clone())).or_insert_with(|| {
            let (counsellor, model) = (counsellor.clone(), model.clone());
            CostRow { role, counsellor, model, calls: 0, usage: Usage::default(), uncounted: 0, money: None }
        });
        row.calls += 1;
        row.uncounted += u64::from(call.reply.usage.is_none());
        row.usage.add(call.reply.usage.unwrap_or_default(), 1.0);
        let [own, all] = self.charged.entry(model.clone()).or_default();
        own.add(call.usage_or_guess(), share);
        all.add(call.usage_or_guess(), 1.0);
        if call.position.step == Call::PROBE {
            return;
        }
        self.paid.insert(role.to_string());
        match (role, call.position.step.split_once('/')) {
            (Role::Judge, Some((rubric, rest))) => {
                let judge = rest.split('/').next().unwrap_or(rest);
                self.paid.extend([format!("rubrics.{rubric}"), format!("judges.{judge}")]);
            }
            _ => drop(self.paid.insert(format!("counsellors.{counsellor}"))),
        }
        if !self.called.contains(model) {
            self.called.insert(model.clone());
        }
        self.soundness.add(call);
    }

    pub(super) fn called(&self) -> &BTreeSet<String> {
        &self.called
    }

    pub(super) fn paid(&self) -> &BTreeSet<String> {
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
