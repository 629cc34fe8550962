//! What a run may still spend. A call's cost is set aside before it starts, so the budget is a cap.

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::sync::Notify;

use crate::base::sync::locked;
use crate::model::{Step, Usage};
use crate::store::{Call, Charges, Ledger, Shard};
use crate::study::{Price, Prices};

/// Fewer than real text has, so that a prompt's tokens are overestimated.
const BYTES_PER_TOKEN: usize = 3;
/// The least output that is set aside for a model with no `max_tokens`.
const LEAST_OUTPUT: u64 = 1024;

pub(super) struct Budget {
    limit: Option<f64>,
    prices: Prices,
    /// This shard's part of the limit, from 0 to 1.
    share: f64,
    /// What other shards had spent when this one began.
    spent_elsewhere: f64,
    books: Mutex<Books>,
    released: Notify,
}

#[derive(Default)]
struct Books {
    spent: f64,
    reserved: f64,
    models: HashMap<String, Habits>,
    is_used_up: bool,
}

/// What one model's calls have shown of its cost.
#[derive(Default)]
struct Habits {
    longest_reply: Option<u64>,
    /// The most that a call has cost beyond its text, as with a prompt that the server adds.
    surcharge: f64,
    in_flight: usize,
}

/// How large a call can be.
#[derive(Clone, Copy)]
pub(super) struct CallSize {
    pub bytes: usize,
    pub max_tokens: Option<u32>,
}

/// Money that is set aside until it is dropped.
pub(super) struct Reservation<'a> {
    budget: &'a Budget,
    model: &'a str,
    amount: f64,
}

impl Budget {
    pub fn new(limit: Option<f64>, prices: Prices, shard: Shard, ledger: &Ledger) -> Self {
        let [by_this_shard, by_all] = ledger.spent(&prices);
        let habits = |(model, &longest): (&String, _)| {
            (model.clone(), Habits { longest_reply: Some(longest), ..Habits::default() })
        };
        let models = ledger.longest_replies.iter().map(habits).collect();
        Self {
            limit,
            prices,
            share: shard.fraction(),
            spent_elsewhere: by_all - by_this_shard,
            books: Mutex::new(Books { spent: by_this_shard, models, ..Books::default() }),
            released: Notify::new(),
        }
    }

    /// Waits while calls in flight hold the money. The error says why there is none. Without a limit, nothing is held.
    pub async fn reserve<'a>(
        &'a self,
        model: &'a str,
        size: impl Fn() -> CallSize,
    ) -> Result<Option<Reservation<'a>>, String> {
        let Some((allowance, price)) = self.allowance().zip(self.prices.get(model)) else { return Ok(None) };
        let CallSize { bytes, max_tokens } = size();
        loop {
            let released = self.released.notified();
            {
                let mut books = locked(&self.books);
                let room = allowance - books.spent - books.reserved;
                let is_idle = books.models.values().all(|habits| habits.in_flight == 0);
                let habits = books.models.entry(model.to_owned()).or_default();
                let usual = LEAST_OUTPUT.max(2 * habits.longest_reply.unwrap_or(0));
                let amount = at_most(price, bytes, max_tokens.map_or(usual, u64::from)) + habits.surcharge;
                // Until one reply has shown how much a model writes, its calls go one at a time.
                let is_a_guess = habits.longest_reply.is_none() && amount > 0.0;
                if amount <= room && !(is_a_guess && habits.in_flight > 0) {
                    habits.in_flight += 1;
                    books.reserved += amount;
                    return Ok(Some(Reservation { budget: self, model, amount }));
                }
                if is_idle {
                    drop(books);
                    return Err(self.refuse("the next call"));
                }
            }
            released.await;
        }
    }

    pub fn charge(&self, call: &Call) {
        let Some(price) = self.prices.get(&call.model) else { return };
        let usage = call.usage_or_guess();
        let mut charges = Charges::default();
        charges.add(usage, call.reply.pricing, 1.0);
        let money = charges.money(Some(price)).unwrap_or(0.0);
        let mut books = locked(&self.books);
        books.spent += money;
        if call.position.step != Step::DetectRoute {
            let habits = books.models.entry(call.model.clone()).or_default();
            habits.longest_reply = habits.longest_reply.max(Some(usage.output));
            habits.surcharge = habits.surcharge.max(money - at_most(price, call.sent, usage.output));
        }
    }

    /// Whether what is spent and set aside is still within the limit.
    pub fn holds(&self) -> bool {
        let books = locked(&self.books);
        self.allowance().is_none_or(|allowance| books.spent + books.reserved <= allowance)
    }

    /// What this shard has spent, and may yet. None without a limit.
    pub fn spent_and_left(&self) -> Option<[f64; 2]> {
        let spent = locked(&self.books).spent;
        Some([spent, self.allowance()? - spent])
    }

    /// Says why `what` cannot be paid for.
    pub fn refuse(&self, what: &str) -> String {
        let mut books = locked(&self.books);
        books.is_used_up = true;
        let limit = self.limit.unwrap_or_default();
        let (whose, spent) = match limit * self.share < limit - self.spent_elsewhere {
            true => ("this shard's part of ", books.spent),
            false => ("", books.spent + self.spent_elsewhere),
        };
        format!(
            "{whose}the budget of {limit} is used up, with {spent:.4} spent and too little left for {what}; raise `budget`"
        )
    }

    pub fn is_used_up(&self) -> bool {
        locked(&self.books).is_used_up
    }

    fn allowance(&self) -> Option<f64> {
        self.limit.map(|limit| (limit * self.share).min(limit - self.spent_elsewhere))
    }
}

/// The price of a call whose prompt is all written to the cache, or not cached, whichever is dearer.
fn at_most(price: &Price, bytes: usize, output: u64) -> f64 {
    let input = (bytes / BYTES_PER_TOKEN) as u64;
    let with_written = |cache_write| price.of(Usage { input, cache_write, output, ..Usage::default() });
    with_written(0).max(with_written(input))
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut books = locked(&self.budget.books);
        books.reserved -= self.amount;
        if let Some(habits) = books.models.get_mut(self.model) {
            habits.in_flight -= 1;
        }
        // Rounding must not leave money set aside for no call.
        if books.models.values().all(|habits| habits.in_flight == 0) {
            books.reserved = 0.0;
        }
        self.budget.released.notify_waiters();
    }
}
