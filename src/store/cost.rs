//! Calls, tokens and money, as reports show them.

use serde::Serialize;

use crate::model::{Pricing, Usage};
use crate::record::Role;
use crate::study::{Price, Prices};

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Cost {
    pub rows: Vec<CostRow>,
    /// None if any row's is.
    pub money: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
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
    #[serde(skip)]
    charges: Charges,
}

/// One model's calls, by how they are priced. A study's prices can change after the calls were made.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Charges {
    at_list: Usage,
    at_flex: Usage,
    stated: f64,
}

impl Charges {
    /// Adds a part of a call.
    pub fn add(&mut self, usage: Usage, pricing: Pricing, part: f64) {
        match pricing {
            Pricing::List => self.at_list.add(usage, part),
            Pricing::Flex => self.at_flex.add(usage, part),
            Pricing::Stated(money) => self.stated += money * part,
        }
    }

    /// It needs no price if the server gave every bill.
    pub fn money(&self, price: Option<&Price>) -> Option<f64> {
        let is_all_stated = self.stated > 0.0 && [self.at_list, self.at_flex] == [Usage::default(); 2];
        let priced = price.map(|price| price.of(self.at_list) + price.of(self.at_flex) * Price::FLEX);
        priced.or(is_all_stated.then_some(0.0)).map(|priced| priced + self.stated)
    }
}

impl Cost {
    pub fn new(mut rows: Vec<CostRow>, prices: &Prices) -> Self {
        for row in &mut rows {
            row.money = row.charges.money(prices.get(&row.model)).filter(|_| row.uncounted == 0);
        }
        Self { money: rows.iter().try_fold(0.0, |sum, row| Some(sum + row.money?)), rows }
    }
}

impl CostRow {
    pub fn empty(role: Role, counsellor: String, model: String) -> Self {
        let (usage, charges) = Default::default();
        Self { role, counsellor, model, calls: 0, usage, uncounted: 0, money: None, charges }
    }

    /// `usage` is that of all these calls, or None if the server gave no count.
    pub fn add(&mut self, calls: u64, usage: Option<Usage>, pricing: Pricing) {
        self.calls += calls;
        self.uncounted += if usage.is_none() { calls } else { 0 };
        self.usage.add(usage.unwrap_or_default(), 1.0);
        self.charges.add(usage.unwrap_or_default(), pricing, 1.0);
    }
}
