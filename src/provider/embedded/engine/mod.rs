//! Runs a small Llama model on the CPU.
//!
//! On one machine, a job gives the same bytes whatever ran before it: see [`kernel`].

mod attention;
mod cache;
mod config;
mod error;
mod files;
mod grammar;
mod hub;
mod kernel;
mod llama;
mod matrix;
mod sampler;
mod template;
#[cfg(test)]
mod tests;
mod vocabulary;
mod weights;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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
    pub(crate) messages: Vec<(&'static str, String)>,
    /// A JSON schema that the reply must meet.
    pub(crate) schema: Option<serde_json::Value>,
    pub(crate) seed: u64,
    pub(crate) temperature: f64,
    pub(crate) max_tokens: usize,
    pub(crate) cancel: Arc<AtomicBool>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Output {
    pub(crate) text: String,
    pub(crate) prompt_tokens: usize,
    /// How many of the prompt's tokens were read before. Only this depends on earlier calls.
    pub(crate) cached_tokens: usize,
    pub(crate) output_tokens: usize,
    /// The reply met `max_tokens` or the end of the context, so JSON in it is unfinished.
    pub(crate) truncated: bool,
}

pub(crate) struct Engine {
    model: Llama,
    template: Template,
    vocabulary: Arc<Vocabulary>,
    grammars: Grammars,
    cache: Cache,
}

impl Engine {
    /// Loads a local folder, or else a Hugging Face model, which is downloaded unless cached.
    /// Blocks, so call it outside any async runtime.
    pub(crate) fn load(source: &str) -> Result<Self, EngineError> {
        // The weights come last, so that an unusable model is refused before the long download.
        let files = Files::open(source)?;
        let config = Config::load(&files)?;
        let template = Template::load(&files)?;
        let end_token = template.end_token.as_deref();
        let vocabulary = Arc::new(Vocabulary::load(&files, &config, end_token)?);
        Ok(Self {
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
            return Err(EngineError::PromptTooLong {
                prompt_tokens,
                context,
            });
        }
        Ok(prompt)
    }

    /// Continues `sequence`, which holds the start of `prompt`.
    fn reply(
        &self,
        job: &Job,
        prompt: &[u32],
        sequence: &mut Sequence,
    ) -> Result<Output, EngineError> {
        let cached_tokens = sequence.tokens.len();
        let room = self.model.config.context - prompt.len();
        let end = prompt.len() + job.max_tokens.min(room);
        let mut grammar = self.grammars.start(job.schema.as_ref())?;
        let mut sampler = Sampler::new(job.seed, job.temperature);
        let mut tokens = [prompt, &grammar.advance(None)?].concat();
        let truncated = loop {
            if grammar.is_complete() || tokens.len() >= end {
                break !grammar.is_complete() || tokens.len() > end;
            }
            let logits = self.logits(sequence, &tokens[sequence.tokens.len()..], &job.cancel)?;
            let token = sampler.pick(&logits, &grammar.allowed()?)?;
            if self.vocabulary.ends_reply(token) {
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
        cancel: &AtomicBool,
    ) -> Result<Vec<f32>, EngineError> {
        // Entering the thread pool once spares a sleep and a wake-up for every product.
        rayon::scope(|_| {
            let mut state = Vec::new();
            for batch in unread.chunks(BATCH) {
                if cancel.load(Ordering::Relaxed) {
                    return Err(EngineError::Cancelled);
                }
                state = self.model.read(sequence, batch);
            }
            Ok(self.model.logits(&state))
        })
    }
}
