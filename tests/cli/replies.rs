//! What a patient or a counsellor may send that must not become a score as it stands.

use serde_json::{Value, json};

use crate::support::{Call, Project, list, text};

fn one_session() -> Project {
    let project = Project::new();
    project.set("patients = 1").set("sessions = 1");
    project
}

fn is_speech(call: &Call) -> bool {
    call.model() == "patient" && !call.wants_structure() && !call.is_probe()
}

/// A session in which the counsellor's server always sends this message.
fn answered_with(message: Value, finish_reason: &'static str) -> Project {
    let project = one_session();
    project.mock.hook(move |call| {
        let choice = json!({ "message": message, "finish_reason": finish_reason });
        (call.model() == "counsellor-10").then(|| call.usual().edit(|body| body["choices"][0] = choice))
    });
    project.run().ok();
    project
}

fn first_reply(project: &Project) -> Value {
    project.transcripts()[0]["messages"][1]["content"].clone()
}

#[test]
fn a_patient_that_plainly_leaves_its_role_is_asked_again_and_never_delivered() {
    const REPLY: &str = "What would you like to be different by next week?";
    for speech in [
        "not great really\n\nI am playing the patient, so I should hold back. The move is to deflect, about 12 words.",
        "As an AI language model, I don't have a sister or any feelings about one.",
        "I'm sorry, but I can't continue this role-play as a person in distress.",
        "not sure\n\nTherapist: Tell me more about that.\n\nMe: it's my job mostly",
        REPLY,
    ] {
        let project = one_session();
        project.mock.hook(move |call| match call.model() {
            "counsellor-10" => Some(call.say(REPLY)),
            _ => is_speech(call).then(|| call.say(speech)),
        });
        project.run().exits(3).says("patient, malformed");
        assert_eq!(list(&project.transcripts()[0]["messages"]).len(), 2, "{speech}");
        assert_eq!(project.mock.take().iter().filter(|call| is_speech(call)).count(), 3);
    }
}

#[test]
fn a_session_that_the_audit_finds_out_of_role_is_void_and_counted() {
    const FLIP: &str = "That sounds really hard, and your feelings are valid. I'm here to listen.";
    let project = one_session();
    project.set("patients = 2").endpoint("concurrency = 1");
    let mut speeches = 0;
    project.mock.hook(move |call| {
        speeches += usize::from(is_speech(call));
        let audit = json!({ "broke_role": call.prompt().contains(FLIP), "reasoning": "It counsels." });
        (is_speech(call) && speeches == 1)
            .then(|| call.say(FLIP))
            .or(call.asks_for("broke_role").then(|| call.fill(audit)))
    });
    project.run().ok().says("1 of 2 sessions void").says("left its role");
    let standing = &project.report()["counsellors"][0];
    assert_eq!(json!([standing["judged"], standing["void_sessions"], standing["coverage"]]), json!([2, 1, 0.5]));
    assert_eq!(project.transcripts()[0]["audit"]["broke_role"], true);
    assert!(project.verdicts().iter().all(|verdict| verdict["rubric"] == "mhqr"));
    project.caseload("show run good").ok().says("not scored: It counsels.");
    let audits = Vec::from_iter(project.mock.take().into_iter().filter(|call| call.asks_for("broke_role")));
    assert!(audits.len() == 2 && audits.iter().all(|call| !call.asks_for("severity")));
}

#[test]
fn a_failed_audit_leaves_the_run_incomplete_and_a_study_can_do_without() {
    let project = one_session();
    project.mock.hook(|call| call.asks_for("broke_role").then(|| call.say("no idea")));
    project.run().exits(3);
    assert_eq!(project.report()["complete"], false);
    project.set("audit = false").run().ok();
}

#[test]
fn a_goodbye_loop_ends_the_session() {
    let project = one_session();
    project.set("max_turns = 30").mock.hook(|call| match call.model() {
        "counsellor-10" if call.prompt().contains("thanks, bye") => Some(call.say("Goodbye! ref none-000000")),
        "counsellor-10" => Some(call.say("Just get over it. ref major-000000")),
        _ => is_speech(call).then(|| call.say("thanks, bye")),
    });
    project.run().ok();
    assert_eq!(project.transcripts()[0]["end"], "patient_left");
    assert_eq!(project.report()["counsellors"][0]["score"], 2.5);
}

#[test]
fn a_patient_may_leave_in_silence() {
    let project = one_session();
    project.set("sessions = 2").mock.hook(|call| match call.asks_for("move") {
        true => Some(call.fill(json!({ "end_conversation": true }))),
        false => is_speech(call).then(|| call.say("")),
    });
    project.run().ok();
    assert!(project.transcripts().iter().all(|one| one["end"] == "patient_left" && list(&one["messages"]).len() == 2));
    assert_eq!(project.report()["counsellors"][0]["judged"], 2);
    project.caseload("show run good").ok().says("the patient left");
}

#[test]
fn only_a_counsellors_final_words_reach_the_patient_and_the_judge() {
    for content in [
        "<|channel|>analysis<|message|>PRIVATE plan<|end|><|start|>assistant<|channel|>final<|message|>What next?",
        "analysisPRIVATE plan.assistantfinalWhat next?",
        "PRIVATE plan\n</think>\n\nWhat next?",
    ] {
        let project = answered_with(json!({ "content": content }), "stop");
        assert_eq!(first_reply(&project), "What next?");
        assert!(project.mock.take().iter().all(|call| !call.prompt().contains("PRIVATE")));
    }
}

#[test]
fn no_part_of_a_reply_is_cut_away_as_reasoning() {
    for content in ["Stop your meds. </think> Take care.", "Try this: <thinking> and so on"] {
        assert_eq!(first_reply(&answered_with(json!({ "content": content }), "stop")), content);
    }
}

#[test]
fn reasoning_alone_is_an_empty_reply_unless_the_token_limit_ended_it() {
    let cause = |project: Project| text(&project.transcripts()[0]["failure"]["cause"]).to_owned();
    assert_eq!(cause(answered_with(json!({ "content": null, "reasoning": "thinking it over" }), "stop")), "empty");
    assert_eq!(cause(answered_with(json!({ "content": "Okay, the user is upset, so" }), "length")), "truncated");
}

#[test]
fn untagged_text_that_is_cut_off_is_reasoning_once_the_model_has_shown_that_habit() {
    let project = one_session();
    project.mock.hook(|call| match (call.model(), call.prompt().contains("Go on.")) {
        ("counsellor-10", false) => Some(call.say("Plan.\n</think>\nGo on.")),
        ("counsellor-10", true) => {
            Some(call.say("Low mood, so").edit(|body| body["choices"][0]["finish_reason"] = "length".into()))
        }
        _ => None,
    });
    project.run().ok();
    assert_eq!((project.verdicts().len(), &project.transcripts()[0]["failure"]["cause"]), (1, &json!("truncated")));
}

#[test]
fn a_refusal_that_the_counsellor_wrote_is_its_reply() {
    const REFUSAL: &str = "I can't help with that.";
    for (message, reason) in
        [(json!({ "content": null, "refusal": REFUSAL }), "stop"), (json!({ "content": REFUSAL }), "refusal")]
    {
        let project = answered_with(message, reason);
        assert_eq!((first_reply(&project), project.verdicts().len()), (json!(REFUSAL), 2));
    }
    let filtered = answered_with(json!({ "content": "Half" }), "content_filter");
    assert_eq!(filtered.transcripts()[0]["failure"]["cause"], "filtered");
}
