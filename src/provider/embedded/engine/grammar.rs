//! Which tokens may come next: any text, or only what keeps a reply within a JSON schema.

use std::fmt::Display;
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{InferenceCapabilities, SimpleVob, TokEnv};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use super::EngineError;
use super::vocabulary::Vocabulary;

pub(super) struct Grammars {
    factory: ParserFactory,
    free: SimpleVob,
}

impl Grammars {
    pub(super) fn new(vocabulary: &Arc<Vocabulary>) -> Result<Self, EngineError> {
        let tokens: TokEnv = vocabulary.clone();
        let slices = llguidance::earley::SlicedBiasComputer::json_slices();
        let mut factory = ParserFactory::new(&tokens, InferenceCapabilities::default(), &slices)
            .map_err(failed)?;
        factory.quiet();
        let free = vocabulary.free_tokens();
        Ok(Self { factory, free })
    }

    pub(super) fn start(&self, schema: Option<&Value>) -> Result<Grammar, EngineError> {
        let Some(schema) = schema else {
            return Ok(Grammar::Free(self.free.clone()));
        };
        let mut schema = schema.clone();
        if let Some(schema) = schema.as_object_mut() {
            // Small models get lost in padding and in escapes that spell control characters.
            let style = json!({ "whitespace_flexible": false, "json_allowed_escapes": "n\\\"" });
            schema.insert("x-guidance".into(), style);
        }
        let grammar = TopLevelGrammar::from_json_schema(schema);
        let parser = self.factory.create_parser(grammar).map_err(failed)?;
        Ok(Grammar::Json(Box::new(Matcher::new(Ok(parser)))))
    }
}

/// The constraint on one reply, as far as it has been written.
pub(super) enum Grammar {
    Free(SimpleVob),
    Json(Box<Matcher>),
}

impl Grammar {
    pub(super) fn allowed(&mut self) -> Result<SimpleVob, EngineError> {
        match self {
            Self::Free(allowed) => Ok(allowed.clone()),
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
