//! A first look: flags in place of a study, a plain-text prompt, and the recording.

use crate::support::{Project, files, text};

const PROMPT: &str = "Call {{user_name}} by name. Answer as {\"mood\": {{1..5}}}. {% not a tag {#1 rule#}";

fn system_prompts(project: &Project) -> Vec<String> {
    let calls = project.mock.take().into_iter().filter(|call| call.model().starts_with("counsellor"));
    calls.map(|call| text(&call.messages()[0]["content"]).to_owned()).collect()
}

#[test]
fn a_plain_prompt_keeps_its_braces_and_is_followed_by_the_memory() {
    for prompt in [PROMPT, "Be kind. {# to all #}", "Hello {{ name }}, it is {{ time }}."] {
        let project = Project::new();
        project.write("p.txt", &format!("\u{feff}{prompt}\r\n")).set("patients = 1").append("prompt = \"p.txt\"");
        project.run().ok();
        let sent = system_prompts(&project);
        assert_eq!(sent[0], prompt);
        assert!(sent[2].starts_with(&format!("{prompt}\n\nNotes from your earlier conversations")));
    }
}

#[test]
fn a_prompt_that_uses_only_our_variables_is_a_template_whatever_its_name() {
    let project = Project::new();
    project
        .write("p.txt", "Session {{ session }}. {{ memory }} The end.")
        .set("patients = 1")
        .append("prompt = \"p.txt\"");
    project.run().ok();
    assert_eq!(system_prompts(&project)[0], "Session 1.  The end.");
}

#[test]
fn a_study_runs_in_a_folder_named_after_it() {
    let project = Project::new();
    let study = project.read("study.toml");
    project.write("nightly.toml", &study).write("team/study.toml", &study);
    project.caseload("run nightly.toml").ok().says("runs/nightly/report.html");
    project.caseload("run team/study.toml").ok().says("runs/team/report.html");
    project.caseload("run nightly.toml").ok().says("nothing to do");
}

/// Flags can name only a preset, whose address is not the mock's, so nothing here makes a call.
#[test]
fn flags_become_a_study_in_the_run_folder() {
    let project = Project::new();
    project.write("a.txt", PROMPT).write("b.txt", "Be brief.");
    let flags = "run --counsellor vllm/x --prompt a.txt --prompt b.txt --patient vllm/p --judge vllm/j --sessions 1";
    project
        .caseload(&format!("{flags} --dry-run --show-prompts"))
        .ok()
        .says("counsellor a: system")
        .says("counsellor b");
    project.caseload("run --counsellor vllm/x").exits(2).says("--patient");
    project.caseload("run study.toml --patients 5").exits(2).says("cannot be used with");
    project.caseload("run --counsellor gpt --patient vllm/p").exits(2).says("write the endpoint, a slash");
    project.caseload(&format!("{flags} --out .")).exits(2).says("is your own study");
    assert!(!project.path("runs").exists());

    // An empty journal lets an offline run take the study without any server.
    project.run().ok();
    std::fs::remove_dir_all(project.path("run/calls")).unwrap();
    std::fs::remove_dir_all(project.path("run/results")).unwrap();
    project.caseload(&format!("{flags} --out run --offline")).exits(3);
    assert_eq!(project.read("run/prompt-1-a.txt"), PROMPT);
    let manifest = project.read("run/manifest.json");
    std::fs::remove_file(project.path("a.txt")).unwrap();
    project.caseload("run run/study.toml --offline").exits(3).says("Run folder: run");
    assert_eq!(project.read("run/manifest.json"), manifest);
    assert_eq!(project.report()["study"]["patients"], 5);
}

#[test]
fn the_recording_opens_whole_with_no_model_and_says_what_it_is() {
    let project = Project::new();
    project.caseload("demo").ok().says("This is a recording").says("runs/demo/report.html");
    assert!(project.read("runs/demo/report.html").contains("This is a recording"));
    let report = project.caseload("report runs/demo --json").ok().json();
    assert!(report["complete"] == true && report["counsellors"][1]["coverage"] == 1.0);
    project.caseload("demo").ok();
    let before = files(&project.path("."));
    project.caseload("demo --out .").exits(2).says("choose another");
    assert_eq!(files(&project.path(".")), before);
}
