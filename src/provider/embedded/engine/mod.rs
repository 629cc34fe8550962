//! Runs a small Llama model on the CPU.
//!
//! On one machine, a job gives the same bytes whatever ran before it: see [`kernel`].

mod attention;
mod cache;
mod config;
mod download;
mod ending;
mod error;
mod files;
mod grammar;
mod hub;
mod kernel;
mod llama;
mod matrix;
mod sampler;
mod schema;
mod template;
#[cfg(test)]
mod tests;
mod vocabulary;
mod weights;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use self::cache::{Cache, Sequence};
use self::config::Config;
pub(crate) use self::error::EngineError;
use self::files::Files;
use self::grammar::Grammars;
use self::llama::Llama;
use self::sampler::Sampler;
use self::template::Template;
use self::vocabulary::Vocabulary;
use self::weights::Weights;

/// Memory for keys and values kept between calls: about 19,000 tokens of SmolLM2-360M.
const CACHE_BYTES: usize = 1536 << 20;

/// Tokens read in one pass, and so between two looks at [`Job::cancel`].
const BATCH: usize = 96;

#[derive(Debug, Clone)]
pub(crate) struct Job {
    /// Each message's role (`system`, `user` or `assistant`) and text.
    pub(crate) messages: Vec<(&'static str, Arc<str>)>,
    pub(crate) form: Form,
    pub(crate) seed: u64,
    pub(crate) temperature: f64,
    pub(crate) cancel: CancellationToken,
}

/// What a reply must look like.
#[derive(Debug, Clone)]
pub(crate) enum Form {
    Text {
        max_tokens: usize,
    },
    /// Text without braces or backticks that opens with a word. After a turn of JSON, a small model writes more.
    Prose {
        max_tokens: usize,
    },
    /// JSON that meets this schema.
    Json(serde_json::Value),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Output {
    pub(crate) text: String,
    pub(crate) prompt_tokens: usize,
    /// How many of the prompt's tokens were read before. Only this depends on earlier calls.
    pub(crate) cached_tokens: usize,
    pub(crate) output_tokens: usize,
    /// The reply was cut off by `max_tokens` or by the end of the context.
    pub(crate) truncated: bool,
}

pub(crate) struct Engine {
    /// The Hub's commit, since a model's name stands for whatever its main branch holds. None for a local folder.
    pub(crate) revision: Option<String>,
    model: Llama,
    template: Template,
    vocabulary: Arc<Vocabulary>,
    grammars: Grammars,
    cache: Cache,
}

impl Engine {
    /// Loads a local folder, or else a Hugging Face model, which is downloaded unless cached.
    pub(crate) fn load(source: &str, stop: &CancellationToken) -> Result<Self, EngineError> {
        // The weights come last, so that an unusable model is refused before the long download.
        let files = Files::open(source, stop)?;
        let config = Config::load(&files)?;
        let template = Template::load(&files)?;
        let end_token = template.end_token.as_deref();
        let vocabulary = Arc::new(Vocabulary::load(&files, &config, end_token)?);
        Ok(Self {
            revision: files.revision()?,
            grammars: Grammars::new(&vocabulary)?,
            model: Llama::new(config, Weights::load(&files)?)?,
            cache: Cache::new(CACHE_BYTES),
            template,
            vocabulary,
        })
    }

    pub(crate) fn generate(&mut self, job: &Job) -> Result<Output, EngineError> {
        let prompt = self.prompt(job)?;
        // The last token is always read afresh, since its state is what gives the next token.
        let Some((_, known)) = prompt.split_last() else {
            return Err(EngineError::Other("the prompt is empty".into()));
        };
        let mut sequence = self.cache.longest_prefix(known);
        let output = self.reply(job, &prompt, &mut sequence);
        self.cache.keep(sequence);
        output
    }

    fn prompt(&self, job: &Job) -> Result<Vec<u32>, EngineError> {
        let messages = job.messages.iter();
        let plain = messages.map(|(role, text)| (*role, self.vocabulary.as_plain_text(text)));
        let prompt = self.vocabulary.encode(&self.template.render(plain)?)?;
        let (prompt_tokens, context) = (prompt.len(), self.model.config.context);
        if prompt_tokens >= context {
            return Err(EngineError::PromptTooLong { prompt_tokens, context });
        }
        Ok(prompt)
    }

    /// Continues `sequence`, which holds the start of `prompt`.
    fn reply(&self, job: &Job, prompt: &[u32], sequence: &mut Sequence) -> Result<Output, EngineError> {
        let cached_tokens = sequence.tokens.len();
        let room = self.model.config.context - prompt.len();
        let text_limit = match job.form {
            Form::Text { max_tokens } | Form::Prose { max_tokens } => Some(max_tokens.min(room)),
            Form::Json(_) => None,
        };
        let end = prompt.len() + text_limit.unwrap_or(room);
        let mut grammar = self.grammars.start(&job.form)?;
        let mut sampler = Sampler::new(job.seed, job.temperature);
        let mut tokens = [prompt, &grammar.advance(None)?].concat();
        let truncated = loop {
            if grammar.is_complete() || tokens.len() >= end {
                break !grammar.is_complete() || tokens.len() > end;
            }
            let logits = self.logits(sequence, &tokens[sequence.tokens.len()..], &job.cancel)?;
            let token = sampler.pick(&logits, &grammar.allowed()?)?;
            let reply = &tokens[prompt.len()..];
            let winds_up = text_limit.is_some_and(|limit| ending::is_near(reply.len(), limit))
                && ending::is_sentence_break(&self.vocabulary.decode(reply), &self.vocabulary.decode(&[token]));
            if winds_up || self.vocabulary.ends_reply(token) {
                break false;
            }
            tokens.extend(grammar.advance(Some(token))?);
        };
        let reply = &tokens[prompt.len()..tokens.len().min(end)];
        Ok(Output {
            text: self.vocabulary.decode(reply),
            prompt_tokens: prompt.len(),
            cached_tokens,
            output_tokens: reply.len(),
            truncated,
        })
    }

    /// Reads one or more tokens, and scores those that could follow.
    fn logits(
        &self,
        sequence: &mut Sequence,
        unread: &[u32],
        cancel: &CancellationToken,
    ) -> Result<Vec<f32>, EngineError> {
        // Entering the thread pool once spares a sleep and a wake-up for every product.
        rayon::scope(|_| {
            let mut state = Vec::new();
            for batch in unread.chunks(BATCH) {
                if cancel.is_cancelled() {
                    return Err(EngineError::Cancelled);
                }
                state = self.model.read(sequence, batch);
            }
            Ok(self.model.logits(&state))
        })
    }
}
