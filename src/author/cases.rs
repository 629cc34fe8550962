//! What the writers of suites share: their stages, and gathering their cases into a file.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::base::assets::Assets;
use crate::base::error::{Error, Result};
use crate::base::template::Template;
use crate::model::{
    OutputSchema, Position, Request, ResponseFormat, Step, StepError, Turn, ValidatingModel, parse_json,
};
use crate::record::{Cause, Role};
use crate::suite::file::{Entry, SuiteFile};

const MOST_CASES: usize = 20_000;
/// Cases in progress at once. Each endpoint sets its own, lower limit on calls.
const IN_PROGRESS: usize = 256;

#[derive(Debug, PartialEq)]
pub(crate) struct Generated {
    /// The suite file. It cannot be run if `written` is 0.
    pub toml: String,
    pub written: usize,
    /// The id of each case that was left out, and why.
    pub dropped: Vec<String>,
    /// Whether the run stopped with cases still to write.
    pub interrupted: bool,
}

/// Why a case was not written.
pub(super) enum Unwritten {
    Dropped(String),
    Interrupted,
}

/// The writers, of whom there is at least one.
pub(super) struct Writers<'a>(&'a [ValidatingModel]);

impl<'a> Writers<'a> {
    pub fn new(models: &'a [ValidatingModel], cases: usize) -> Result<Self> {
        if models.is_empty() {
            return Err(Error::invalid("there is no model to write the cases; add one to the study"));
        }
        if !(1..=MOST_CASES).contains(&cases) {
            return Err(Error::Invalid(format!("that makes {cases} cases; ask for 1 to {MOST_CASES}")));
        }
        Ok(Self(models))
    }

    pub fn nth(&self, turn: usize) -> &'a ValidatingModel {
        &self.0[turn % self.0.len()]
    }
}

/// One kind of call: `prompts/generate_NAME.j2`, and the fields of its answer.
pub(super) struct Stage {
    prompt: Template,
    schema: Arc<OutputSchema>,
}

impl Stage {
    /// `texts` have a length in characters, which bounds a constrained answer. `checks` are true or false.
    pub fn new(assets: &Assets, name: &str, texts: &[(&str, usize)], checks: &[&str]) -> Result<Self> {
        let mut fields = Map::new();
        for &(key, most) in texts {
            fields.insert(key.to_owned(), json!({ "type": "string", "minLength": 1, "maxLength": most }));
        }
        for &key in checks {
            fields.insert(key.to_owned(), json!({ "type": "boolean" }));
        }
        let schema = crate::model::object(fields.into());
        Ok(Self {
            prompt: Template::load(assets, &format!("generate_{name}"))?,
            schema: Arc::new(OutputSchema::new(name, "", schema)),
        })
    }

    /// Asks until the answer has the right form and its `texts` are neither empty nor the same.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        model: &ValidatingModel,
        case: &str,
        context: &Value,
        texts: fn(&T) -> Vec<&String>,
    ) -> Result<T, Unwritten> {
        let position = Position::outside_sessions(Role::Writer, case, Step::Write(self.schema.name.clone()));
        let prompt = self.prompt.render(context).map_err(|error| Unwritten::Dropped(error.to_string()))?;
        let request =
            Request::new(position, vec![Turn::User(prompt.into())], ResponseFormat::Json(self.schema.clone()));
        let read = |answer: &str| {
            let answer: T = parse_json(answer)?;
            let mut seen = BTreeSet::new();
            for text in texts(&answer) {
                if text.trim().is_empty() || !seen.insert(text.trim()) {
                    return Err("a field is empty, or the same as another".to_owned());
                }
            }
            Ok(answer)
        };
        match model.ask(request, read).await {
            Ok(answer) => Ok(answer.value),
            // An outage says nothing about the case, which a later invocation writes.
            Err(StepError::Failed(failure)) if failure.cause == Cause::Unavailable => Err(Unwritten::Interrupted),
            Err(StepError::Failed(failure)) => Err(Unwritten::Dropped(failure.to_string())),
            Err(StepError::Interrupted) => Err(Unwritten::Interrupted),
        }
    }
}

/// Runs the jobs together and keeps their order. A case whose first message repeats an earlier case's is dropped.
pub(super) async fn gather(
    mut file: SuiteFile,
    jobs: impl Iterator<Item = impl Future<Output = (String, Result<Entry, Unwritten>)>>,
) -> Result<Generated> {
    let results: Vec<_> = stream::iter(jobs).buffered(IN_PROGRESS).collect().await;
    let mut dropped = Vec::new();
    let mut interrupted = false;
    let mut first_messages = BTreeSet::new();
    for (id, result) in results {
        match result {
            Ok(entry) => {
                let first_message = entry.messages.values().next().map(|text| text.trim().to_lowercase());
                if first_messages.insert(first_message) {
                    file.cases.push(Entry { id, ..entry });
                } else {
                    dropped.push(format!("{id}: it repeats an earlier case"));
                }
            }
            Err(Unwritten::Dropped(reason)) => dropped.push(format!("{id}: {reason}")),
            Err(Unwritten::Interrupted) => interrupted = true,
        }
    }
    Ok(Generated { toml: file.to_toml()?, written: file.cases.len(), dropped, interrupted })
}
