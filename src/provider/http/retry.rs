//! An open endpoint, and the loop that sees each call through.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use rand::RngExt;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::cache::{CacheRule, is_about_marks};
use super::endpoint::Api;
use super::error::{HttpError, Kind, Remedy};
use super::health::ModelHealth;
use super::limiter::Limiter;
use super::reply::WireReply;
use super::request::WireRequest;
use super::transport::Transport;
use super::{Endpoint, Route, Settings, chat, messages, responses};
use crate::base::assets::Assets;
use crate::base::draw;
use crate::base::error::Result;
use crate::base::sync::locked;
use crate::base::template::Template;
use crate::model::reasoning::Habit;
use crate::model::{CallError, Finish, Meter, Model, Reply, Request};

/// A model is halted when this many calls in a row use up their retries.
const MOST_EXHAUSTED: u32 = 8;
/// A server that asks for a longer wait has a daily limit or the like, and the run is better resumed later.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// The backoff doubles up to this multiple of `backoff_ms`.
const LONGEST_BACKOFF: u32 = 120;
/// A server that has never answered is probably not there, and gets this many retries within this time.
const FIRST_CONTACT: (u32, Duration) = (4, Duration::from_secs(3));
/// Failing, or being told to wait, for this long earns a warning.
const QUIET_FAILING: Duration = Duration::from_secs(10);

pub(crate) struct Connection {
    pub(super) name: String,
    pub(super) endpoint: Endpoint,
    transport: Transport,
    limiter: Limiter,
    /// `prompts/json_answer.j2`.
    words: Template,
    models: Mutex<HashMap<String, Arc<ModelHealth>>>,
    stop: CancellationToken,
}

struct Remote {
    connection: Arc<Connection>,
    settings: Settings,
    route: Route,
}

#[async_trait]
impl Model for Remote {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        self.call_metered(request, &|_| true).await
    }

    async fn call_metered(&self, request: &Request, meter: Meter<'_>) -> Result<Reply, CallError> {
        Ok(self.connection.call(&self.settings, self.route, request, meter).await?.reply)
    }
}

impl Connection {
    /// Reads the keys of a resolved endpoint from the environment, and makes no call.
    /// Once `stop` is cancelled, waiting calls are interrupted and those on the wire finish.
    pub fn open(name: &str, endpoint: &Endpoint, assets: &Assets, stop: CancellationToken) -> Result<Arc<Self>> {
        let transport = Transport::new(name, endpoint, |variable| std::env::var(variable).ok())?;
        Self::over(transport, name, endpoint, assets, stop)
    }

    pub(super) fn over(
        transport: Transport,
        name: &str,
        endpoint: &Endpoint,
        assets: &Assets,
        stop: CancellationToken,
    ) -> Result<Arc<Self>> {
        let words = Template::load(assets, "json_answer")?;
        words.allow_only(&["part", "tool", "name", "description", "schema"])?;
        let (name, limiter, models) = (name.to_owned(), Limiter::new(endpoint), Mutex::default());
        Ok(Arc::new(Self { name, endpoint: endpoint.clone(), transport, limiter, words, models, stop }))
    }

    pub fn model(self: &Arc<Self>, settings: Settings, route: Route) -> Arc<dyn Model> {
        Arc::new(Remote { connection: Arc::clone(self), settings, route })
    }

    pub(super) async fn call(
        &self,
        settings: &Settings,
        route: Route,
        request: &Request,
        meter: Meter<'_>,
    ) -> Result<WireReply, CallError> {
        let mut wire = WireRequest::new(&self.endpoint, settings, route, request, &self.words)
            .map_err(|error| CallError::Halted(error.to_string()))?;
        let health = self.health(&settings.model);
        wire.streams |= health.only_streams.load(Relaxed);
        if health.refuses_marks.load(Relaxed) {
            wire.mark_for(CacheRule::Prefix);
        }
        let refusal = match self.send(&wire, meter).await {
            Err(CallError::Rejected(why)) => why,
            outcome => return outcome,
        };

        // Two refusals are of the request's form, and another form may do.
        let can_stream = self.endpoint.api != Some(Api::Messages);
        let lesson = if wire.marks.rule.needs_marks() && is_about_marks(&refusal) {
            wire.mark_for(CacheRule::Prefix);
            &health.refuses_marks
        } else if can_stream && !wire.streams && mentions_streaming(&refusal) {
            wire.streams = true;
            &health.only_streams
        } else {
            return Err(CallError::Rejected(refusal));
        };
        let second = self.send(&wire, meter).await;
        lesson.fetch_or(second.is_ok(), Relaxed);
        second
            .map_err(|error| if matches!(error, CallError::Rejected(_)) { CallError::Rejected(refusal) } else { error })
    }

    async fn send(&self, wire: &WireRequest<'_>, meter: Meter<'_>) -> Result<WireReply, CallError> {
        let body = match self.endpoint.api.unwrap_or_default() {
            Api::Chat => to_raw_value(&chat::Body(wire)),
            Api::Responses => to_raw_value(&responses::Body(wire)),
            Api::Messages => to_raw_value(&messages::Body(wire)),
        };
        self.persist(wire, &body.map_err(|error| CallError::Rejected(error.to_string()))?, meter).await
    }

    /// Sends the same bytes until they bring a reply, or there is a reason to give up.
    async fn persist(&self, wire: &WireRequest<'_>, body: &RawValue, meter: Meter<'_>) -> Result<WireReply, CallError> {
        let model = &wire.settings.model;
        let health = self.health(model);
        let named = |cause: String| format!("{}/{model}: {cause}", self.name);
        let halt = |cause: String| health.halt(CallError::Halted(named(cause)));
        let (began, retries) = (Instant::now(), self.endpoint.retries());
        let (mut failures, mut counted, mut replies_seen) = (0, 0, health.replies());
        loop {
            let mut permit = health.unless_closed(self.limiter.admit(&health.gate, body.get().len())).await?;
            let sent = Instant::now();
            let error = match self.attempt(wire, body, &health).await {
                Ok(received) => {
                    permit.succeeded(received.reply.usage);
                    health.replied();
                    return Ok(received);
                }
                Err(error) => error,
            };
            let (kind, told, text) = (error.kind, error.wait, self.transport.describe(&error));
            let (usage, pricing) = (error.bill.map(|bill| bill.0), error.bill.map(|bill| bill.1).unwrap_or_default());
            let ended_as = |finish| Reply { text: text.clone(), finish, usage, pricing, ..Reply::default() };
            let may_pay_again = usage.is_none() || kind == Kind::Filtered || meter(ended_as(Finish::Failed));
            match kind {
                Kind::Filtered => return Ok(ended_as(Finish::Filtered).into()),
                Kind::Hopeless(need @ (Remedy::Address | Remedy::NoRedirect)) if health.replies() == 0 => {
                    let cause = named(format!("{text}; {}", need.advice(&self.endpoint)));
                    return Err(health.halt(CallError::NotFound(cause)));
                }
                Kind::Rejected => return Err(CallError::Rejected(text)),
                Kind::Hopeless(need) => return Err(halt(format!("{text}; {}", need.advice(&self.endpoint)))),
                _ if told > LONGEST_WAIT => {
                    return Err(halt(format!(
                        "{text}; it asks for a wait of {} s, so run again later",
                        told.as_secs()
                    )));
                }
                Kind::Throttled | Kind::Passing | Kind::Unreachable => permit.pushed_back(told),
            }

            // Being turned away while other calls get through is queueing, and uses up no retry.
            let replies = health.replies();
            counted += u32::from(kind != Kind::Throttled || replies == replies_seen || retries == 0);
            (failures, replies_seen) = (failures + 1, replies);
            let mut wait = self.backoff(wire.request.seed, failures, told);
            if kind == Kind::Unreachable {
                let unknown = !self.transport.has_answered();
                if counted > retries || unknown && (failures > FIRST_CONTACT.0 || began.elapsed() > FIRST_CONTACT.1) {
                    let url = self.endpoint.url();
                    return Err(halt(format!("cannot reach {url} ({text}); start the server, or correct `base_url`")));
                }
                wait = if unknown { wait.min(FIRST_CONTACT.1) } else { wait };
            }
            let (streak, hung) = (health.attempt_failed(), sent.elapsed() >= self.endpoint.timeout(wire.settings));
            if self.is_stalled(streak, hung) || counted > retries && health.call_failed() >= MOST_EXHAUSTED {
                return Err(halt(format!(
                    "every call is failing, the last with {text}; run again when the server is well"
                )));
            }
            if counted > retries {
                return Err(CallError::Unavailable(format!("{text} (after {retries} retries)")));
            }
            if !may_pay_again {
                return Err(CallError::Interrupted);
            }
            drop(permit);
            if streak.1.max(sent.elapsed()).max(told) >= QUIET_FAILING {
                health.warning.call_once(|| tracing::warn!("{}/{model}: {text}; trying again", self.name));
            }
            tracing::debug!("{}/{model}: {text}; trying again in {wait:.1?}", self.name);
            health.unless_closed(sleep(wait)).await?;
        }
    }

    async fn attempt(
        &self,
        wire: &WireRequest<'_>,
        body: &RawValue,
        health: &ModelHealth,
    ) -> Result<WireReply, HttpError> {
        let api = self.endpoint.api.unwrap_or_default();
        let reply = self.transport.post(api, body, self.endpoint.timeout(wire.settings)).await?;
        let habit = if health.opens_reasoning.load(Relaxed) { Habit::OpensReasoning } else { Habit::Unknown };
        let received = match api {
            Api::Chat => chat::read(wire, &reply, habit),
            Api::Responses => responses::read(wire, &reply, habit),
            Api::Messages => messages::read(wire, &reply, habit),
        };
        let mut received = received.map_err(|error| error.billed_as(&reply))?;
        health.opens_reasoning.fetch_or(received.opens_reasoning, Relaxed);
        if self.endpoint.preset.as_deref() == Some("ollama") || reply["system_fingerprint"] == "fp_ollama" {
            received.reply.context = *health.context.get_or_init(|| self.ollama_context(&wire.settings.model)).await;
        }
        Ok(received)
    }

    /// Ollama tells a model's context only while the model is loaded, so this is asked after its first reply.
    async fn ollama_context(&self, model: &str) -> Option<u64> {
        let running = self.transport.get_beside("api/ps").await?;
        let untagged = |name: &str| name.trim_end_matches(":latest").to_lowercase();
        let is_ours = |one: &&Value| {
            ["name", "model"].iter().any(|&key| one[key].as_str().map(untagged) == Some(untagged(model)))
        };
        running["models"].as_array()?.iter().find(is_ours)?["context_length"].as_u64().filter(|&tokens| tokens > 0)
    }

    /// A failing model gets one call at a time. If each hangs or is told to wait, its queue would take days to use up
    /// its retries, so the model as a whole has a limit too.
    fn is_stalled(&self, (attempts, time): (usize, Duration), hung: bool) -> bool {
        let tries = self.endpoint.retries() + 1;
        let burst = if hung { 0 } else { self.endpoint.concurrency() };
        attempts > burst + tries as usize && time > self.endpoint.backoff() * LONGEST_BACKOFF * tries
    }

    /// At least as long as the server asked, with jitter so that calls that failed together do not return together.
    fn backoff(&self, seed: u32, failures: u32, told: Duration) -> Duration {
        let own = self.endpoint.backoff() * 2_u32.saturating_pow(failures - 1).min(LONGEST_BACKOFF);
        let jitter = draw::stream(seed.into(), ("backoff", failures)).random::<f64>();
        told.max(own / 2) + (own / 2).mul_f64(jitter)
    }

    fn health(&self, model: &str) -> Arc<ModelHealth> {
        let mut models = locked(&self.models);
        let new = || Arc::new(ModelHealth::new(self.limiter.add_model(), &self.stop));
        Arc::clone(models.entry(model.to_owned()).or_insert_with(new))
    }
}

/// As in "only streaming is supported", but not in "upstream error".
fn mentions_streaming(refusal: &str) -> bool {
    refusal.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| word.starts_with("stream"))
}
