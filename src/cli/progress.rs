//! What a run shows while it works: a bar in a terminal, periodic lines in a pipe, and a tiny run's conversation.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use tokio_util::sync::CancellationToken;

use super::{Exit, note};
use crate::base::sync::locked;
use crate::record::Outcome;
use crate::report::conversation;
use crate::run::{Event, Options};

const BETWEEN_LINES: Duration = Duration::from_secs(15);
const BETWEEN_DRAWS: Duration = Duration::from_millis(100);
/// A run of no more sessions than this, played one at a time, is printed as it happens.
const MOST_SHOWN: usize = 4;

pub(super) struct Progress {
    bar: ProgressBar,
    counts: Mutex<Counts>,
}

struct Counts {
    live: bool,
    verdicts: u64,
    calls: u64,
    failures: u64,
    shown: Instant,
}

impl Progress {
    /// Options that report here, and that stop on Ctrl-C or SIGTERM.
    pub fn start() -> (Arc<Self>, Options) {
        let style = ProgressStyle::with_template("{elapsed_precise} {bar:24} {wide_msg}");
        let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let counts = Counts { live: false, verdicts: 0, calls: 0, failures: 0, shown: Instant::now() };
        let progress = Arc::new(Self { bar, counts: Mutex::new(counts) });
        let observer = progress.clone();
        let options = Options { observer: Arc::new(move |event| observer.see(event)), ..Options::default() };
        stop_on_signal(options.stop.clone());
        (progress, options)
    }

    /// How many calls have been paid for.
    pub fn calls(&self) -> u64 {
        locked(&self.counts).calls
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
        if locked(&self.counts).live {
            note("");
        }
    }

    fn see(&self, event: Event) {
        let mut counts = locked(&self.counts);
        let mut story = String::new();
        match event {
            Event::Began { sessions, serial } => {
                counts.live = serial && sessions <= MOST_SHOWN;
                self.bar.set_length(sessions as u64);
            }
            Event::Spoke(so_far) if counts.live => {
                let opening = so_far.messages.len() == so_far.given.max(1);
                story.extend(opening.then(|| conversation::heading(&so_far.id, &so_far.memory)));
                let chosen = so_far.moves.last().filter(|made| made.message + 1 == so_far.messages.len());
                story.extend(so_far.messages.last().map(|message| conversation::message(message, chosen)));
            }
            Event::Spoke(_) => {}
            Event::Ended(session) => {
                counts.failures += u64::from(session.failure.is_some());
                self.bar.inc(1);
            }
            Event::Judged(verdict) => {
                counts.verdicts += 1;
                counts.failures += u64::from(matches!(verdict.outcome, Outcome::Failed(_)));
                story.extend(counts.live.then(|| conversation::verdict(verdict)));
            }
            Event::Called => counts.calls += 1,
        }
        if !story.is_empty() {
            let _ = self.bar.suspend(|| std::io::stderr().write_all(story.as_bytes()));
        }
        match (self.bar.is_hidden(), counts.shown.elapsed()) {
            (true, since) if since >= BETWEEN_LINES && !counts.live => {
                note(&format!("{:#}: {}", HumanDuration(self.bar.elapsed()), self.status(&counts)));
            }
            (false, since) if since >= BETWEEN_DRAWS => {
                self.bar.enable_steady_tick(Duration::from_secs(1));
                self.bar.set_message(self.status(&counts));
            }
            _ => return,
        }
        counts.shown = Instant::now();
    }

    fn status(&self, Counts { verdicts, calls, failures, .. }: &Counts) -> String {
        let done = self.bar.position();
        let work = self.bar.length().map(|all| format!("{done} of {all} sessions, {verdicts} new verdicts, "));
        format!("{}{calls} calls, {failures} failures", work.unwrap_or_default())
    }
}

/// The first signal lets the calls in flight finish, since they are paid for. The second leaves at once.
pub(super) fn stop_on_signal(stop: CancellationToken) {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [SignalKind::interrupt(), SignalKind::terminate()].map(signal)
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()];
    for mut signal in signals.into_iter().flatten() {
        let stop = stop.clone();
        tokio::spawn(async move {
            while signal.recv().await.is_some() {
                if stop.is_cancelled() {
                    std::process::exit(Exit::Incomplete as i32);
                }
                note("Stopping once the calls in flight are saved. Interrupt again to give them up.");
                stop.cancel();
            }
        });
    }
}
