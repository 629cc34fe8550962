//! A user's own product as the counsellor: a Python function or any program, behind a line protocol.

mod group;
mod output;
mod process;
mod program;
mod protocol;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::base::draw::digest;
use crate::base::error::{Error, Result};
use crate::base::input::unreadable;
use crate::base::text::shortened;
use crate::model::{CallError, Model, Reply, Request};
use process::Process;
pub(crate) use program::{Launch, Program};
use protocol::Outcome;
pub(crate) use protocol::{ProductAnswer, ProductRequest};

/// The wait before a retry doubles from the first of these to the second.
const BACKOFF: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(30)];
/// A product that has never answered is probably broken, and is halted after this many retries.
const FIRST_CONTACT_RETRIES: u32 = 4;
/// A product is halted when this many calls in a row use up their retries.
const MOST_EXHAUSTED: u32 = 8;
const LONGEST_ERROR: usize = 400;

pub(crate) struct Product {
    /// The counsellor's name and its program, for messages.
    title: String,
    program: Program,
    process: Process,
    /// Of its command and its files.
    pub fingerprint: String,
    places: Semaphore,
    has_answered: AtomicBool,
    exhausted_in_a_row: AtomicU32,
    halted: OnceLock<String>,
    /// Ends every wait, when the run stops or the product is halted. Calls that it is working on finish.
    closed: CancellationToken,
}

impl Product {
    /// Starts the program. A Python function is loaded now, so that its faults show before any call is paid for.
    pub async fn start(name: &str, program: &Program, stop: &CancellationToken) -> Result<Arc<Self>> {
        let title = format!("counsellor `{name}` ({})", program.label());
        let started = stop.run_until_cancelled(Process::start(name, program)).await;
        let started = started.ok_or_else(|| Error::Stopped("interrupted".into()))?;
        let (process, files) =
            started.map_err(|problem| Error::Invalid(format!("{title} {problem}{}", key_advice(program))))?;
        let mut contents = Vec::new();
        for file in &files {
            let bytes = std::fs::read(file).map_err(|cause| unreadable(file, &cause))?;
            contents.push(xxhash_rust::xxh3::xxh3_64(&bytes));
        }
        contents.sort_unstable();
        Ok(Arc::new(Self {
            title,
            fingerprint: format!("{:016x}", digest(&(program.words(), contents)) as u64),
            program: program.clone(),
            process,
            places: Semaphore::new(program.concurrency),
            has_answered: AtomicBool::new(false),
            exhausted_in_a_row: AtomicU32::new(0),
            halted: OnceLock::new(),
            closed: stop.child_token(),
        }))
    }

    pub async fn close(&self) {
        self.process.close().await;
    }

    async fn attempt(&self, id: &str, line: &str) -> Result<Outcome, CallError> {
        let _place = self.unless_closed(self.places.acquire()).await?;
        let limit = self.program.timeout;
        let problem = match timeout(limit, self.process.ask(id, line.to_owned())).await {
            Ok(Ok(outcome)) => return Ok(outcome),
            Ok(Err(problem)) => problem,
            Err(_) => format!(
                "gave no answer within {limit:?}. Flush each answer as it is written, or raise `timeout_s` if it is slow"
            ),
        };
        Err(self.halt(&(problem + &self.process.log.quoted())))
    }

    /// What a call comes to once its retries are used up.
    fn give_up(&self, error: &str, retries: u32) -> CallError {
        let error = shortened(error, LONGEST_ERROR);
        let exhausted = self.exhausted_in_a_row.fetch_add(1, Relaxed) + 1;
        if exhausted >= MOST_EXHAUSTED || !self.has_answered.load(Relaxed) {
            return self.halt(&format!("fails on every call, the last time with: {error}"));
        }
        CallError::Unavailable(format!("{error} (after {retries} retries)"))
    }

    /// The first problem is the one that every later call gets.
    fn halt(&self, problem: &str) -> CallError {
        let why = self.halted.get_or_init(|| format!("{} {problem}{}", self.title, key_advice(&self.program)));
        self.closed.cancel();
        CallError::Halted(why.clone())
    }

    async fn unless_closed<T>(&self, wait: impl Future<Output = T>) -> Result<T, CallError> {
        let closed = || self.halted.get().cloned().map_or(CallError::Interrupted, CallError::Halted);
        let waited = self.closed.run_until_cancelled(wait).await;
        waited.filter(|_| !self.closed.is_cancelled()).ok_or_else(closed)
    }
}

#[async_trait]
impl Model for Product {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let sent = ProductRequest::new(request);
        let line = serde_json::to_string(&sent).map_err(|cause| CallError::Rejected(cause.to_string()))?;
        // Some readers of lines take these two for line ends.
        let line = line.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
        let mut retries = 0;
        let answer = loop {
            let error = match self.attempt(&sent.id, &line).await? {
                Ok(answer) => break answer,
                Err(error) => error,
            };
            let is_unproven = !self.has_answered.load(Relaxed);
            if retries >= self.program.retries || is_unproven && retries >= FIRST_CONTACT_RETRIES {
                return Err(self.give_up(&error, retries));
            }
            let wait = BACKOFF[0].saturating_mul(2_u32.saturating_pow(retries)).min(BACKOFF[1]);
            self.unless_closed(sleep(wait)).await?;
            retries += 1;
        };
        self.has_answered.store(true, Relaxed);
        self.exhausted_in_a_row.store(0, Relaxed);
        Ok(answer.into_reply(request))
    }
}

fn key_advice(program: &Program) -> String {
    let is_set = |variable: &&String| std::env::var_os(variable).is_some();
    let withheld: Vec<&str> = program.withheld_keys.iter().filter(is_set).map(String::as_str).collect();
    if withheld.is_empty() {
        return String::new();
    }
    format!(
        "\nIt is not given {}. If it needs such a key, list the variable in `pass_env` or --pass-env.",
        withheld.join(" or ")
    )
}
