//! How many calls an endpoint has in flight, and how fast they start.
//!
//! A call passes its model's gate and then the endpoint's, each first come, first served. A refusal closes one place
//! at both and a reply reopens half of one. So the gates settle at what the server can take, and stay open under
//! random failures of less than one call in three.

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
    /// Only the holder waits for a place. Tokio's mutex is fair, which makes the gate so.
    queue: tokio::sync::Mutex<()>,
    changed: Notify,
    state: Mutex<State>,
}

struct State {
    busy: usize,
    width: f64,
    narrowest: f64,
    widest: f64,
    /// No call starts before either of these.
    next_call: Instant,
    tokens_paid: Instant,
}

/// A place at one gate, given back when dropped.
struct Place<'a>(&'a Gate);

pub(super) struct Permit<'a> {
    limiter: &'a Limiter,
    model: Place<'a>,
    endpoint: Place<'a>,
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
        // A model that hangs must leave some places for the others.
        let shared = self.models.load(Relaxed) > 1 && self.concurrency >= 4;
        let most = self.concurrency - if shared { self.concurrency.div_ceil(8) } else { 0 };
        let tokens = (bytes / BYTES_PER_TOKEN) as u64;
        let model = model.enter(most, Duration::ZERO, Duration::ZERO).await;
        let (gap, token_time) = (time_for(1, self.requests_per_minute), time_for(tokens, self.tokens_per_minute));
        let endpoint = self.gate.enter(self.concurrency, gap, token_time).await;
        Permit { limiter: self, model, endpoint, tokens }
    }
}

/// The time that a rate allows for an amount. The cap keeps an absurd count from a server from stalling the run.
fn time_for(amount: u64, per_minute: Option<f64>) -> Duration {
    per_minute.map_or(Duration::ZERO, |rate| Duration::from_secs_f64((60.0 * amount as f64 / rate).min(6000.0)))
}

impl Gate {
    fn new(narrowest: usize, widest: usize) -> Self {
        let (narrowest, widest, now) = (narrowest as f64, widest as f64, Instant::now());
        let state = State { busy: 0, width: widest, narrowest, widest, next_call: now, tokens_paid: now };
        Self { queue: tokio::sync::Mutex::new(()), changed: Notify::new(), state: Mutex::new(state) }
    }

    async fn enter(&self, most: usize, gap: Duration, token_time: Duration) -> Place<'_> {
        let _first = self.queue.lock().await;
        loop {
            let opens = {
                let (mut state, now) = (locked(&self.state), Instant::now());
                let has_room = state.busy < most.min(state.width as usize);
                let opens = state.next_call.max(state.tokens_paid);
                if has_room && opens <= now {
                    (state.busy, state.next_call, state.tokens_paid) = (state.busy + 1, now + gap, now + token_time);
                    return Place(self);
                }
                has_room.then_some(opens)
            };
            match opens {
                Some(opens) => tokio::select! { () = sleep_until(opens) => {}, () = self.changed.notified() => {} },
                None => self.changed.notified().await,
            }
        }
    }
}

impl State {
    fn widen(&mut self, by: f64) {
        self.width = (self.width + by).clamp(self.narrowest, self.widest);
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        locked(&self.0.state).busy -= 1;
        self.0.changed.notify_one();
    }
}

impl Permit<'_> {
    pub fn succeeded(&mut self, usage: Option<Usage>) {
        locked(&self.model.0.state).widen(0.5);
        let mut endpoint = locked(&self.endpoint.0.state);
        endpoint.widen(0.5);
        // The server's count takes the place of the estimate.
        let used = usage.map_or(self.tokens, |usage| usage.input.saturating_add(usage.output));
        let time = time_for(used.abs_diff(self.tokens), self.limiter.tokens_per_minute);
        let paid = endpoint.tokens_paid;
        endpoint.tokens_paid =
            if used > self.tokens { paid.max(Instant::now()) + time } else { paid.checked_sub(time).unwrap_or(paid) };
    }

    /// `told` is how long the server asked this call to wait.
    pub fn pushed_back(&mut self, told: Duration) {
        let mut model = locked(&self.model.0.state);
        if model.width > model.narrowest {
            model.widen(-1.0);
            locked(&self.endpoint.0.state).widen(-1.0);
        } else {
            // Even one call at a time is too many. The whole model waits, and costs the others nothing more.
            model.next_call = model.next_call.max(Instant::now() + told);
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
