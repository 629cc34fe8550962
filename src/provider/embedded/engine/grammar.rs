//! Which tokens may come next: any text, or only what keeps a reply within a JSON schema.

use std::fmt::Display;
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{InferenceCapabilities, SimpleVob, TokEnv};
use llguidance::{Matcher, ParserFactory};

use super::vocabulary::Vocabulary;
use super::{EngineError, Form, schema};

pub(super) struct Grammars {
    factory: ParserFactory,
    text: SimpleVob,
    prose: SimpleVob,
    prose_opening: SimpleVob,
}

impl Grammars {
    pub(super) fn new(vocabulary: &Arc<Vocabulary>) -> Result<Self, EngineError> {
        let tokens: TokEnv = vocabulary.clone();
        let slices = llguidance::earley::SlicedBiasComputer::json_slices();
        let mut factory = ParserFactory::new(&tokens, InferenceCapabilities::default(), &slices).map_err(failed)?;
        factory.quiet();
        let is_prose = |bytes: &[u8]| !bytes.iter().any(|byte| b"{}`".contains(byte));
        let opens_word = |bytes: &[u8]| {
            let first = bytes.strip_prefix(b" ").unwrap_or(bytes).first();
            first.is_some_and(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        };
        Ok(Self {
            factory,
            text: vocabulary.tokens_where(|_| true),
            prose: vocabulary.tokens_where(is_prose),
            prose_opening: vocabulary.tokens_where(|bytes| is_prose(bytes) && opens_word(bytes)),
        })
    }

    pub(super) fn start(&self, form: &Form) -> Result<Grammar<'_>, EngineError> {
        let grammar = match form {
            Form::Text { .. } => return Ok(Grammar::Free { next: &self.text, later: &self.text }),
            Form::Prose { .. } => return Ok(Grammar::Free { next: &self.prose_opening, later: &self.prose }),
            Form::Json(schema) => TopLevelGrammar::from_json_schema(schema::bounded(schema)),
        };
        let parser = self.factory.create_parser(grammar).map_err(failed)?;
        Ok(Grammar::Json(Box::new(Matcher::new(Ok(parser)))))
    }
}

/// The constraint on one reply, as far as it has been written.
pub(super) enum Grammar<'a> {
    Free { next: &'a SimpleVob, later: &'a SimpleVob },
    Json(Box<Matcher>),
}

impl Grammar<'_> {
    /// The tokens that may come next. Ask once for each token.
    pub(super) fn allowed(&mut self) -> Result<SimpleVob, EngineError> {
        match self {
            Self::Free { next, later } => Ok(std::mem::replace(next, later).clone()),
            Self::Json(matcher) => matcher.compute_mask_or_eos().map_err(failed),
        }
    }

    /// Takes the token just chosen, if any. Returns it with the tokens that must follow.
    pub(super) fn advance(&mut self, chosen: Option<u32>) -> Result<Vec<u32>, EngineError> {
        let mut tokens = Vec::from_iter(chosen);
        if let Self::Json(matcher) = self {
            if let Some(token) = chosen {
                matcher.consume_token(token).map_err(failed)?;
            }
            if !matcher.is_stopped() {
                tokens.extend(matcher.consume_ff_tokens());
            }
            if let Some(error) = matcher.get_error() {
                return Err(failed(error));
            }
        }
        Ok(tokens)
    }

    pub(super) fn is_complete(&self) -> bool {
        matches!(self, Self::Json(matcher) if matcher.is_stopped())
    }
}

fn failed(error: impl Display) -> EngineError {
    EngineError::Other(format!("cannot hold the reply to its JSON schema: {error}"))
}
