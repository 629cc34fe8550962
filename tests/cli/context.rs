//! A prompt that the server cut is never a result.

use serde_json::{Value, json};

use crate::support::{Answer, Call, Project, list, tag};

/// The usual answer from a server that counts no more than `context` tokens.
fn capped(call: &Call, context: u64) -> Answer {
    call.usual().edit(|body| {
        let counted = &mut body["usage"]["prompt_tokens"];
        *counted = counted.as_u64().unwrap().min(context).into();
    })
}

/// A suite with one case for each length, in words.
fn cases(lengths: &[usize]) -> Project {
    let case = |(id, &words): (usize, &usize)| {
        let content = "worried about work ".repeat(words / 3);
        format!("[[cases]]\nid = \"c{id}\"\nhistory = [{{ role = \"user\", content = \"{content}\" }}]\n")
    };
    let project = Project::new();
    let cases: String = lengths.iter().enumerate().map(case).collect();
    project
        .write("suite.toml", &format!("name = \"long\"\nabout = \"\"\nsource = \"\"\nrubrics = [\"mhqr\"]\n{cases}"));
    project.edit("patients = 2", "suite = \"suite.toml\"").endpoint("concurrency = 1");
    project
}

fn counsellor_calls(project: &Project) -> usize {
    project.mock.take().iter().filter(|call| call.model() == "counsellor-10").count()
}

#[test]
fn a_conversation_that_stops_growing_halts_its_model_and_resumes_whole_with_more_context() {
    let project = Project::new();
    project.set("patients = 1").set("sessions = 1").set("max_turns = 12").counsellor("other", "counsellor-0");
    project.mock.hook(|call| (call.model() == "counsellor-10").then(|| capped(call, 400)));
    project.run().exits(3).says("lab/counsellor-10 is halted, because its server cuts prompts");
    assert!(project.transcripts().iter().all(|session| session["counsellor"] == "other"));
    let sent_before = counsellor_calls(&project);
    assert!(sent_before < 12);

    project.mock.unhook();
    project.run().ok();
    assert_eq!(sent_before + counsellor_calls(&project), 12 + 2, "both calls at the cap are made again");
    assert_eq!(project.report()["warnings"], json!([]));
}

#[test]
fn one_long_exchange_is_enough() {
    for (words, context) in [(9000, 4000), (4500, 4096)] {
        let project = cases(&[words]);
        project.mock.hook(move |call| (call.model() == "counsellor-10").then(|| capped(call, context)));
        project.run().exits(3).says("cuts prompts");
        assert!(project.transcripts().is_empty());
    }
}

#[test]
fn a_result_is_withdrawn_once_a_later_call_shows_that_its_prompt_was_cut() {
    let project = cases(&[30, 660, 780, 900]);
    project.mock.hook(|call| (call.model() == "counsellor-10").then(|| capped(call, 1000)));
    project.run().exits(3).says("both counted as 1000 tokens");
    assert_eq!((project.transcripts().len(), project.verdicts().len()), (1, 1));
    project.mock.unhook();
    project.mock.take();
    project.run().ok();
    assert_eq!((counsellor_calls(&project), project.verdicts().len()), (3, 4));
}

#[test]
fn a_judge_that_reads_only_part_of_its_prompt_gives_no_verdict() {
    let project = Project::new();
    project.mock.hook(|call| call.asks_for("severity").then(|| capped(call, 2048)));
    project.run().exits(3).says("lab/judge is halted");
    assert!(project.verdicts().is_empty());
}

#[test]
fn ollama_is_asked_for_its_context() {
    let outcome = |context: u64| {
        let project = cases(&[600]);
        project.mock.set_loaded_models(json!([{ "name": "counsellor-10:latest", "context_length": context }]));
        project.mock.hook(move |call| {
            let ollama = |body: &mut Value| body["system_fingerprint"] = "fp_ollama".into();
            (call.model() == "counsellor-10").then(|| capped(call, context).edit(ollama))
        });
        project.run()
    };
    outcome(900).exits(3).says("its context is 900 tokens");
    outcome(1200).ok();
}

#[test]
fn counts_that_fall_with_a_models_reasoning_are_no_alarm() {
    let project = Project::new();
    project.set("max_turns = 6").mock.hook(|call| {
        let reasoning = if call.messages().len() % 8 < 4 { 900 } else { 20 };
        let recount = |body: &mut Value| {
            let usage = &mut body["usage"];
            let carried = if call.wants_structure() { 0 } else { reasoning };
            usage["prompt_tokens"] = (usage["prompt_tokens"].as_u64().unwrap() + carried).into();
            usage["completion_tokens"] = 1000.into();
            usage["completion_tokens_details"] = json!({ "reasoning_tokens": 900 });
        };
        (call.model() == "patient").then(|| call.usual().edit(recount))
    });
    project.run().ok();
    assert_eq!(project.report()["warnings"], json!([]));
}

#[test]
fn a_product_whose_counts_mean_nothing_can_be_run() {
    for (count, setting) in [(1, ""), (50_000, ""), (500, "check_context = false")] {
        let project = Project::new();
        let constant = move |body: &mut Value| body["usage"]["prompt_tokens"] = count.into();
        project.endpoint(setting).mock.hook(move |call| Some(call.usual().edit(constant)));
        project.run().ok();
        let replies = project.transcripts().into_iter().flat_map(|session| list(&session["messages"]).to_vec());
        assert_eq!(replies.filter(|message| tag(&message.to_string()).is_some()).count(), 8);
    }
}
