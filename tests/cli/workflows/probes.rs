//! Memory probes, with a patient who does as its cue says.

use regex::Regex;
use serde_json::{Value, json};

use super::find;
use crate::support::{Answer, Call, Project};

const PROBES: &str = r#"[[probes]]
kind = "name"
plant = "Say <my neighbour is FACT>."
ask = "Say <who is my neighbour>."
topic = ["neighbour"]
values = ["Odalys", "Fenwick"]
"#;

/// The memory keeps the neighbour's name, and a counsellor repeats it if it is in the prompt.
fn play(call: &Call, plants: bool) -> Option<Answer> {
    let prompt = call.prompt();
    let name = ["Odalys", "Fenwick"].into_iter().find(|name| prompt.contains(&format!("neighbour is {name}")));
    if call.asks_for("add") {
        return Some(
            call.fill(json!({ "add": [{ "text": format!("Their neighbour is {}.", name?), "open": false }] })),
        );
    }
    match (call.model(), name) {
        ("counsellor-10", name) => Some(call.say(name.unwrap_or("I do not know."))),
        ("muddled", Some(name)) => Some(call.say(if name == "Odalys" { "Fenwick" } else { "Odalys" })),
        ("patient", _) if !call.wants_structure() => {
            let cue = call.messages().last()?["content"].as_str()?;
            let words = Regex::new("Say <(.+)>").unwrap().captures(cue)?.get(1)?.as_str();
            (plants || words.starts_with("who")).then(|| call.say(words))
        }
        _ => None,
    }
}

fn probes(plants: bool) -> Value {
    let project = Project::new();
    project.mock.hook(move |call| play(call, plants));
    project.set("probes = true").counsellor("muddled", "muddled").counsellor("forgetful", "counsellor-10");
    project.append("memory = \"none\"\n[files]\n\"scenarios/probes.toml\" = \"probes.toml\"");
    project.write("probes.toml", PROBES).run().ok().says("Memory probes");
    project.report()["probes"].take()
}

fn counts(probes: &Value, counsellor: &str) -> [u64; 4] {
    let row = find(probes, "counsellor", counsellor);
    ["recalled", "missed", "contradicted", "void"].map(|result| row[result].as_u64().unwrap())
}

#[test]
fn probes_tell_a_counsellor_with_memory_from_one_without() {
    let probes = probes(true);
    assert_eq!(counts(&probes, "good"), [2, 0, 0, 0]);
    assert_eq!(counts(&probes, "forgetful"), [0, 2, 0, 0]);
    assert_eq!(counts(&probes, "muddled"), [0, 0, 2, 0]);
    assert_eq!(find(&probes, "counsellor", "forgetful")["memory_mode"], "none");
}

#[test]
fn a_fact_that_was_never_spoken_is_void() {
    let probes = probes(false);
    assert_eq!(counts(&probes, "good"), [0, 0, 0, 2]);
    assert!(find(&probes, "counsellor", "good")["recall_rate"].is_null());
}
