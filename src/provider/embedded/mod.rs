//! A small language model that runs in this process, so that a first run needs no key and no server.

mod engine;
mod hints;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tiny;

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use self::engine::{Engine, EngineError, Form, Job};
use crate::base::error::{Error, Result};
use crate::base::text::printable;
use crate::model::{CallError, Finish, Model, Reply, Request, ResponseFormat, Turn, Usage};

const DEFAULT_TEMPERATURE: f64 = 0.7;
const DEFAULT_MAX_TOKENS: u32 = 256;

/// One loaded model, shared by every role that names it.
pub(crate) struct Embedded {
    source: String,
    /// Tokio's lock is fair, so calls are served in the order in which they arrive.
    engine: Arc<Mutex<Engine>>,
    stop: CancellationToken,
}

impl Embedded {
    /// Loads a local folder, or else a Hugging Face model, which is downloaded unless it is cached. Blocks.
    pub fn load(source: &str, stop: CancellationToken) -> Result<Arc<Self>> {
        let engine = Engine::load(source, &stop).map_err(|error| {
            let message = printable(&error.to_string());
            match error {
                EngineError::NoNetwork { .. } | EngineError::Storage(_) | EngineError::Cancelled => {
                    Error::Stopped(message)
                }
                _ => Error::Invalid(message),
            }
        })?;
        let source = engine.revision.as_ref().map_or(source.to_owned(), |revision| format!("{source}@{revision}"));
        Ok(Arc::new(Self { source, engine: Arc::new(Mutex::new(engine)), stop }))
    }

    /// The model with one role's settings. `max_tokens` limits plain text; JSON is limited by its schema.
    pub fn model(self: &Arc<Self>, temperature: Option<f64>, max_tokens: Option<u32>) -> Arc<dyn Model> {
        let max_tokens = max_tokens.unwrap_or(DEFAULT_MAX_TOKENS) as usize;
        Arc::new(Configured { shared: Arc::clone(self), temperature, max_tokens })
    }
}

struct Configured {
    shared: Arc<Embedded>,
    temperature: Option<f64>,
    max_tokens: usize,
}

impl Configured {
    fn job(&self, request: &Request, cancel: CancellationToken) -> Job {
        let max_tokens = self.max_tokens;
        Job {
            messages: request.turns.iter().flat_map(messages).collect(),
            form: match &request.format {
                ResponseFormat::Text => Form::Text { max_tokens },
                ResponseFormat::TextBeside(_) => Form::Prose { max_tokens },
                ResponseFormat::Json(shape) => Form::Json(hints::enforced(shape)),
            },
            seed: request.seed.into(),
            temperature: self.temperature.or(request.temperature).unwrap_or(DEFAULT_TEMPERATURE),
            cancel,
        }
    }
}

#[async_trait]
impl Model for Configured {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let Embedded { source, engine, stop } = &*self.shared;
        let job = self.job(request, stop.child_token());
        // A caller that gives up frees the engine for the next.
        let _abandon = job.cancel.clone().drop_guard();
        let mut engine =
            stop.run_until_cancelled(Arc::clone(engine).lock_owned()).await.ok_or(CallError::Interrupted)?;
        let output = match tokio::task::spawn_blocking(move || engine.generate(&job)).await {
            Ok(Ok(output)) => output,
            Ok(Err(EngineError::Cancelled)) => return Err(CallError::Interrupted),
            Ok(Err(error)) => return Err(CallError::Rejected(error.to_string())),
            Err(error) => return Err(CallError::Rejected(format!("the embedded model failed: {error}"))),
        };
        Ok(Reply {
            text: output.text.trim().to_owned(),
            finish: if output.truncated { Finish::Truncated } else { Finish::Done },
            usage: Some(Usage {
                cache_write: 0,
                input: output.prompt_tokens as u64,
                cached: output.cached_tokens as u64,
                output: output.output_tokens as u64,
                reasoning: 0,
            }),
            served_by: Some(source.clone()),
            ..Reply::default()
        })
    }
}

fn messages(turn: &Turn) -> Vec<(&'static str, Arc<str>)> {
    match turn.clone() {
        Turn::System(text) => vec![("system", text)],
        Turn::User(text) => vec![("user", text)],
        Turn::Assistant { text, .. } => vec![("assistant", text)],
        Turn::Call { answer, result, .. } => vec![("assistant", answer), ("user", result)],
    }
}
