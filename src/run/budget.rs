//! What a run may still spend.

use std::sync::Mutex;

use crate::base::sync::locked;
use crate::store::{Call, Ledger, Shard};
use crate::study::Prices;

pub(super) struct Budget {
    limit: Option<f64>,
    prices: Prices,
    /// This shard's part of the limit, from 0 to 1.
    share: f64,
    /// What other shards had spent when this one began.
    spent_elsewhere: f64,
    spent: Mutex<f64>,
}

impl Budget {
    pub fn new(limit: Option<f64>, prices: Prices, shard: Shard, ledger: &Ledger) -> Self {
        let [by_this_shard, by_all] = ledger.spent(&prices);
        Self {
            limit,
            prices,
            share: shard.fraction(),
            spent_elsewhere: by_all - by_this_shard,
            spent: Mutex::new(by_this_shard),
        }
    }

    pub fn charge(&self, call: &Call) {
        if let Some(price) = self.prices.get(&call.model) {
            *locked(&self.spent) += price.of(call.usage_or_guess());
        }
    }

    /// Why no more may be spent, if that is so.
    pub fn used_up(&self) -> Option<String> {
        let limit = self.limit?;
        let by_this_shard = *locked(&self.spent);
        let by_all = by_this_shard + self.spent_elsewhere;
        let (whose, spent) = if by_all >= limit {
            ("", by_all)
        } else if by_this_shard >= limit * self.share {
            ("this shard's part of ", by_this_shard)
        } else {
            return None;
        };
        Some(format!("{whose}the budget of {limit} is used up, with {spent:.4} spent; raise `budget`"))
    }
}
