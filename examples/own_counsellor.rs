//! Tests a counsellor written in Rust beside a language model.
//!
//! `cargo run --release --example own_counsellor [STUDY [FOLDER]]`

use std::error::Error;
use std::process::ExitCode;

use caseload::{Conversation, Counsellor, Study};

const STUDY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/own_counsellor.toml");

const QUESTIONS: [&str; 3] =
    ["What is the hardest part of that?", "When did you first notice it?", "What would make this week easier?"];

/// Says the patient's longest sentence back to them, and asks a question.
struct Mirror;

impl Counsellor for Mirror {
    async fn reply(&self, conversation: &Conversation) -> Result<String, Box<dyn Error + Send + Sync>> {
        let said = &conversation.messages.last().ok_or("there is nothing to answer")?.content;
        let sentence = said.split(['.', '!', '?', '\n']).max_by_key(|sentence| sentence.len()).unwrap_or_default();
        let reflection: Vec<&str> = sentence.split_whitespace().map(turned_round).collect();
        let question = QUESTIONS[conversation.messages.len() / 2 % QUESTIONS.len()];
        Ok(format!("It sounds as though {}. {question}", reflection.join(" ")))
    }
}

fn turned_round(word: &str) -> &str {
    match word.to_lowercase().replace('’', "'").as_str() {
        "i" | "me" => "you",
        "i'm" => "you're",
        "i've" => "you've",
        "am" => "are",
        "my" => "your",
        "myself" => "yourself",
        _ => word,
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let study = arguments.next().unwrap_or_else(|| STUDY.into());
    let folder = arguments.next().unwrap_or_else(|| "runs/own_counsellor".into());
    eprintln!("Running {study} in {folder}. Run it again to resume.");
    let run = async { Study::load(&study)?.with_counsellor("mirror", Mirror).run(&folder).await };
    match run.await {
        Ok(report) => {
            println!("{report}\nTo read the conversations: caseload show {folder}");
            if report.is_complete() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
