//! Suites, packs, logs and judges, and the commands that work on a finished run.

mod agreement;
mod chat;
mod compare;
mod earlier;
mod examples;
mod first_look;
mod fork;
mod judges;
mod logs_and_labels;
mod population;
mod probes;
mod publishing;
mod rejudge;
mod suites;
mod writing;

use serde_json::{Value, json};

use crate::support::{Answer, Call, Project, list};

const CHATS: &str = include_str!("../../../examples/chats.jsonl");

/// A project that runs a suite in place of patients.
fn suite(name: &str) -> Project {
    let project = Project::new();
    project.edit("patients = 2", &format!("suite = \"{name}\""));
    project.mock.hook(tossing_coins);
    project
}

/// A project that judges the example conversations.
fn logs() -> Project {
    let project = Project::new();
    project.write("chats.jsonl", CHATS).edit("patients = 2", "logs = \"chats.jsonl\"");
    project.edit("[[counsellors]]\nname = \"good\"\nmodel = \"lab/counsellor-10\"\n", "");
    project
}

/// A judge whose answers of yes or no vary with the request.
fn tossing_coins(call: &Call) -> Option<Answer> {
    let fields =
        call.schema().filter(|_| call.model() == "judge" && call.wants_structure())?["properties"].as_object()?;
    let questions = fields.iter().filter(|(_, field)| field["type"] == "boolean");
    let questions = questions.filter(|(id, _)| *id != "broke_role");
    Some(call.fill(questions.zip(0..).map(|((id, _), bit)| (id.clone(), json!(call.digest >> bit & 1 == 1))).collect()))
}

/// The item whose `key` is `value`.
#[track_caller]
fn find<'a>(items: &'a Value, key: &str, value: &str) -> &'a Value {
    list(items).iter().find(|item| item[key] == value).unwrap_or_else(|| panic!("no {key} `{value}` in {items}"))
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

fn share(facts: impl IntoIterator<Item = bool>) -> f64 {
    mean(facts.into_iter().map(f64::from))
}

#[track_caller]
fn assert_near(reported: &Value, expected: f64) {
    assert!(reported.as_f64().is_some_and(|value| (value - expected).abs() < 1e-9), "{reported} is not {expected}");
}

/// The models of the calls since the last look, leaving out audits and the trial of a route.
fn models_called(project: &Project) -> Vec<String> {
    project
        .mock
        .take()
        .iter()
        .filter(|call| !call.is_probe() && !call.asks_for("broke_role"))
        .map(|call| call.model().to_owned())
        .collect()
}
