//! How many calls an endpoint has in flight, and how fast they start.
//!
//! A call takes a slot at its model's gate and then at the endpoint's, each first come, first served. The number of
//! slots adapts: a refusal lowers both limits by one, and a reply raises them by a half. So the limits settle at what
//! the server can take, and stay at their highest under random failures of less than one call in three.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::Endpoint;
use crate::base::sync::locked;
use crate::model::{BYTES_PER_TOKEN, Usage};

pub(super) struct Limiter {
    gate: Gate,
    concurrency: usize,
    models: AtomicUsize,
    requests_per_minute: Option<f64>,
    tokens_per_minute: Option<f64>,
}

pub(super) struct Gate {
    /// Only the holder waits for a slot. Tokio's mutex is fair, which makes the gate so.
    queue: tokio::sync::Mutex<()>,
    slot_freed: Notify,
    state: Mutex<State>,
}

struct State {
    in_flight: usize,
    /// How many calls may be in flight. It moves between `min_limit` and `max_limit`.
    limit: f64,
    min_limit: f64,
    max_limit: f64,
    /// When the request rate, or a wait that the server asked for, next allows a call.
    next_call: Instant,
    /// When the token rate next allows a call.
    next_tokens: Instant,
}

/// A slot at one gate, given back when dropped.
struct Slot<'a> {
    gate: &'a Gate,
}

pub(super) struct Permit<'a> {
    limiter: &'a Limiter,
    model: Slot<'a>,
    endpoint: Slot<'a>,
    /// The estimate that was charged to the token rate.
    tokens: u64,
}

impl Limiter {
    pub fn new(endpoint: &Endpoint) -> Self {
        let concurrency = endpoint.concurrency();
        Self {
            gate: Gate::new(concurrency.div_ceil(4), concurrency),
            concurrency,
            models: AtomicUsize::new(0),
            requests_per_minute: endpoint.requests_per_minute,
            tokens_per_minute: endpoint.tokens_per_minute,
        }
    }

    pub fn add_model(&self) -> Gate {
        self.models.fetch_add(1, Relaxed);
        Gate::new(1, self.concurrency)
    }

    pub async fn admit<'a>(&'a self, model: &'a Gate, bytes: usize) -> Permit<'a> {
        // A model that hangs must leave some slots for the others, so an eighth of them are kept from each model.
        let is_shared = self.models.load(Relaxed) > 1 && self.concurrency >= 4;
        let reserved = if is_shared { self.concurrency.div_ceil(8) } else { 0 };
        let model = model.enter(self.concurrency - reserved, Duration::ZERO, Duration::ZERO).await;

        let tokens = (bytes / BYTES_PER_TOKEN) as u64;
        let request_time = time_for(1, self.requests_per_minute);
        let token_time = time_for(tokens, self.tokens_per_minute);
        let endpoint = self.gate.enter(self.concurrency, request_time, token_time).await;
        Permit { limiter: self, model, endpoint, tokens }
    }
}

/// The time that a rate allows for an amount. The cap keeps an absurd count from a server from stalling the run.
fn time_for(amount: u64, per_minute: Option<f64>) -> Duration {
    per_minute.map_or(Duration::ZERO, |rate| Duration::from_secs_f64((60.0 * amount as f64 / rate).min(6000.0)))
}

impl Gate {
    fn new(min_limit: usize, max_limit: usize) -> Self {
        let now = Instant::now();
        let state = State {
            in_flight: 0,
            limit: max_limit as f64,
            min_limit: min_limit as f64,
            max_limit: max_limit as f64,
            next_call: now,
            next_tokens: now,
        };
        Self { queue: tokio::sync::Mutex::new(()), slot_freed: Notify::new(), state: Mutex::new(state) }
    }

    /// Waits for a slot, of at `most` so many. The two times are how long this call holds back the next one.
    async fn enter(&self, most: usize, request_time: Duration, token_time: Duration) -> Slot<'_> {
        let _first_in_queue = self.queue.lock().await;
        loop {
            let admission = locked(&self.state).try_enter(most, request_time, token_time);
            match admission {
                Admission::Admitted => return Slot { gate: self },
                Admission::Full => self.slot_freed.notified().await,
                // A call that ends may have used fewer tokens than its estimate, which shortens the wait.
                Admission::NotBefore(start) => tokio::select! {
                    () = sleep_until(start) => {},
                    () = self.slot_freed.notified() => {},
                },
            }
        }
    }
}

enum Admission {
    Admitted,
    Full,
    NotBefore(Instant),
}

impl State {
    fn try_enter(&mut self, most: usize, request_time: Duration, token_time: Duration) -> Admission {
        if self.in_flight >= most.min(self.limit as usize) {
            return Admission::Full;
        }
        let now = Instant::now();
        let earliest_start = self.next_call.max(self.next_tokens);
        if earliest_start > now {
            return Admission::NotBefore(earliest_start);
        }
        self.in_flight += 1;
        self.next_call = now + request_time;
        self.next_tokens = now + token_time;
        Admission::Admitted
    }

    fn adjust_limit(&mut self, by: f64) {
        self.limit = (self.limit + by).clamp(self.min_limit, self.max_limit);
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        locked(&self.gate.state).in_flight -= 1;
        self.gate.slot_freed.notify_one();
    }
}

impl Permit<'_> {
    pub fn succeeded(&mut self, usage: Option<Usage>) {
        locked(&self.model.gate.state).adjust_limit(0.5);
        let mut endpoint = locked(&self.endpoint.gate.state);
        endpoint.adjust_limit(0.5);
        // The token rate was charged an estimate, which the server's own count now corrects.
        let used = usage.map_or(self.tokens, |usage| usage.input.saturating_add(usage.output));
        let correction = time_for(used.abs_diff(self.tokens), self.limiter.tokens_per_minute);
        if used > self.tokens {
            endpoint.next_tokens = endpoint.next_tokens.max(Instant::now()) + correction;
        } else if let Some(sooner) = endpoint.next_tokens.checked_sub(correction) {
            endpoint.next_tokens = sooner;
        }
    }

    /// `retry_after` is how long the server asked this call to wait.
    pub fn pushed_back(&mut self, retry_after: Duration) {
        let mut model = locked(&self.model.gate.state);
        if model.limit > model.min_limit {
            model.adjust_limit(-1.0);
            locked(&self.endpoint.gate.state).adjust_limit(-1.0);
        } else {
            // Even one call at a time is too many. The whole model waits, and the endpoint's limit is left alone.
            model.next_call = model.next_call.max(Instant::now() + retry_after);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use futures::future::join_all;

    use super::*;

    fn limiter(table: &str) -> Limiter {
        Limiter::new(&toml::from_str(table).unwrap())
    }

    fn places(limiter: &Limiter, model: &Gate) -> usize {
        let admit = || tokio::task::unconstrained(limiter.admit(model, 0)).now_or_never();
        std::iter::from_fn(admit).collect::<Vec<_>>().len()
    }

    #[tokio::test(start_paused = true)]
    async fn refusals_narrow_the_whole_endpoint_and_replies_widen_it_again() {
        let limiter = limiter("concurrency = 16");
        let (failing, well) = (limiter.add_model(), limiter.add_model());
        assert_eq!(places(&limiter, &well), 14);
        for _ in 0..100 {
            limiter.admit(&failing, 0).await.pushed_back(Duration::ZERO);
        }
        assert_eq!((places(&limiter, &failing), places(&limiter, &well)), (1, 4));
        for _ in 0..24 {
            limiter.admit(&well, 0).await.succeeded(None);
            limiter.admit(&failing, 0).await.pushed_back(Duration::ZERO);
        }
        assert_eq!((places(&limiter, &failing), places(&limiter, &well)), (1, 14));
    }

    #[tokio::test(start_paused = true)]
    async fn one_failure_in_five_leaves_the_gates_open() {
        let limiter = limiter("concurrency = 32");
        let model = limiter.add_model();
        let (mut stream, mut total) = (crate::base::draw::stream(1, "faults"), 0);
        for _ in 0..1000 {
            match crate::base::draw::pick(&mut stream, &[true, false, false, false, false]) {
                Some(true) => limiter.admit(&model, 0).await.pushed_back(Duration::from_secs(1)),
                _ => limiter.admit(&model, 0).await.succeeded(None),
            }
            total += places(&limiter, &model);
        }
        assert!(total > 30_000, "{total}");
    }

    #[tokio::test(start_paused = true)]
    async fn calls_start_in_order_at_the_request_rate() {
        let limiter = limiter("requests_per_minute = 30");
        let (model, began) = (limiter.add_model(), Instant::now());
        let starts = join_all((0..4).map(|_| limiter.admit(&model, 0).map(|_| began.elapsed().as_secs()))).await;
        assert_eq!(starts, [0, 2, 4, 6]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_token_rate_follows_the_servers_count() {
        for (output, seconds) in [(10, 2), (290, 30)] {
            let limiter = limiter("tokens_per_minute = 600");
            let (model, began) = (limiter.add_model(), Instant::now());
            limiter.admit(&model, 400).await.succeeded(Some(Usage { input: 10, output, ..Usage::default() }));
            limiter.admit(&model, 400).await;
            assert_eq!(began.elapsed().as_secs(), seconds);
        }
    }
}
