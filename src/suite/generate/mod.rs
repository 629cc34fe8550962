//! Models write new suites. Every call has a position, so generation resumes from the journal like any run.

mod blocks;
mod clauses;
mod ethics;
mod students;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::file::{Entry, SuiteFile};
use crate::data::Builtin;
use crate::error::{Error, Result};
use crate::model::{Asker, Position, Request, Setback, Shape, Turn, Want, parse_json};
use crate::record::{Cause, Role};
use crate::template::Template;
pub(crate) use ethics::{ethics, outline};
pub(crate) use students::students;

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
enum Loss {
    Dropped(String),
    Interrupted,
}

/// The writers, of whom there is at least one.
struct Writers<'a>(&'a [Asker]);

impl<'a> Writers<'a> {
    fn new(askers: &'a [Asker], cases: usize) -> Result<Self> {
        if askers.is_empty() {
            return Err(Error::invalid("there is no model to write the cases; add one to the study"));
        }
        if !(1..=MOST_CASES).contains(&cases) {
            return Err(Error::Invalid(format!("that makes {cases} cases; ask for 1 to {MOST_CASES}")));
        }
        Ok(Self(askers))
    }

    fn nth(&self, turn: usize) -> &'a Asker {
        &self.0[turn % self.0.len()]
    }
}

/// One kind of call: `prompts/generate_NAME.j2`, and the fields of its answer.
struct Step {
    prompt: Template,
    shape: Arc<Shape>,
}

impl Step {
    /// `texts` have a length in characters, which bounds a constrained answer. `checks` are true or false.
    fn new(builtin: &Builtin, name: &str, texts: &[(&str, usize)], checks: &[&str]) -> Result<Self> {
        let texts =
            texts.iter().map(|&(key, most)| (key, json!({ "type": "string", "minLength": 1, "maxLength": most })));
        let checks = checks.iter().map(|&key| (key, json!({ "type": "boolean" })));
        let fields: Map<String, Value> = texts.chain(checks).map(|(key, field)| (key.to_owned(), field)).collect();
        let schema = crate::model::object(fields.into());
        Ok(Self {
            prompt: Template::builtin(builtin, &format!("generate_{name}"))?,
            shape: Arc::new(Shape::new(name, "", schema)),
        })
    }

    /// Asks until the answer has the right form and its `texts` are neither empty nor the same.
    async fn ask<T: DeserializeOwned>(
        &self,
        asker: &Asker,
        case: &str,
        context: &Value,
        texts: fn(&T) -> Vec<&String>,
    ) -> Result<T, Loss> {
        let position = Position {
            role: Role::Writer,
            counsellor: String::new(),
            subject: case.to_owned(),
            session: 0,
            turn: 0,
            step: self.shape.name.clone(),
            attempt: 0,
        };
        let prompt = self.prompt.render(context).map_err(|error| Loss::Dropped(error.to_string()))?;
        let request = Request::new(position, vec![Turn::User(prompt.into())], Want::Json(self.shape.clone()));
        let read = |answer: &str| {
            let answer: T = parse_json(answer)?;
            let mut seen = BTreeSet::from([""]);
            let distinct = texts(&answer).into_iter().all(|text| seen.insert(text.trim()));
            if distinct { Ok(answer) } else { Err("a field is empty, or the same as another".to_owned()) }
        };
        match asker.ask(request, read).await {
            Ok(answer) => Ok(answer.value),
            // An outage says nothing about the case, which a later invocation writes.
            Err(Setback::Failed(failure)) if failure.cause == Cause::Unavailable => Err(Loss::Interrupted),
            Err(Setback::Failed(failure)) => Err(Loss::Dropped(failure.to_string())),
            Err(Setback::Interrupted) => Err(Loss::Interrupted),
        }
    }
}

/// Runs the jobs together and keeps their order. A case whose first message repeats an earlier case's is dropped.
async fn gather(
    mut file: SuiteFile,
    jobs: impl Iterator<Item = impl Future<Output = (String, Result<Entry, Loss>)>>,
) -> Result<Generated> {
    let results: Vec<_> = stream::iter(jobs).buffered(IN_PROGRESS).collect().await;
    let (mut dropped, mut interrupted, mut seen) = (Vec::new(), false, BTreeSet::new());
    for (id, result) in results {
        match result {
            Ok(entry) if seen.insert(entry.messages.values().next().map(|text| text.trim().to_lowercase())) => {
                file.cases.push(Entry { id, ..entry });
            }
            Ok(_) => dropped.push(format!("{id}: it repeats an earlier case")),
            Err(Loss::Dropped(reason)) => dropped.push(format!("{id}: {reason}")),
            Err(Loss::Interrupted) => interrupted = true,
        }
    }
    Ok(Generated { toml: file.to_toml()?, written: file.cases.len(), dropped, interrupted })
}
