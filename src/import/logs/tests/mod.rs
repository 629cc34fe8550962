mod cases;
mod order;
mod shapes;

use std::path::Path;

use serde_json::json;

use super::*;
use crate::record::{MemoryEntry, Message, Source, Speaker};

fn read_inputs(inputs: Vec<Input>, fields: &str) -> Result<(Vec<Transcript>, Overview)> {
    let mut found = Vec::new();
    let overview = Logs::open(inputs, toml::from_str(fields).unwrap())?.read(|transcript| {
        found.push(transcript);
        Ok(())
    })?;
    Ok((found, overview))
}

fn file(name: &str, text: impl ToString) -> Input {
    Input::in_memory(Path::new(name), text.to_string().into_bytes())
}

fn read_with(text: impl ToString, fields: &str) -> Result<Vec<Transcript>> {
    read_inputs(vec![file("log", text)], fields).map(|(found, _)| found)
}

fn read(text: impl ToString) -> Result<Vec<Transcript>> {
    read_with(text, "")
}

fn line(transcript: &Transcript) -> String {
    let said = transcript.messages.iter().map(|message| format!(" {:?}:{}", message.role, message.content));
    transcript.id.to_string() + &said.collect::<String>()
}

fn outline(text: impl ToString) -> Vec<String> {
    read(text).unwrap().iter().map(line).collect()
}

/// The words of each conversation, run together.
fn words(text: impl ToString, fields: &str) -> Vec<String> {
    let said = |found: &Transcript| found.messages.iter().map(|message| &*message.content).collect();
    read_with(text, fields).unwrap().iter().map(said).collect()
}

#[track_caller]
fn refused(text: impl ToString, message: &str) -> String {
    let error = read(text).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
    error
}
