//! Calls, tokens and money, as reports show them.

use serde::Serialize;

use crate::model::Usage;
use crate::record::Role;
use crate::study::Prices;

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
}

impl Cost {
    pub fn new(mut rows: Vec<CostRow>, prices: &Prices) -> Self {
        for row in &mut rows {
            row.money = prices.get(&row.model).filter(|_| row.uncounted == 0).map(|price| price.of(row.usage));
        }
        Self { money: rows.iter().try_fold(0.0, |sum, row| Some(sum + row.money?)), rows }
    }
}

impl CostRow {
    pub fn empty(role: Role, counsellor: String, model: String) -> Self {
        Self { role, counsellor, model, calls: 0, usage: Usage::default(), uncounted: 0, money: None }
    }
}
