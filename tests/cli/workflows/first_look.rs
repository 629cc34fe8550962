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

#[test]
fn flags_become_a_study_in_the_run_folder() {
    let project = Project::new();
    project.write("a.txt", PROMPT).write("b.txt", "Be brief.");
    let flags = format!(
        "run --endpoint lab={} --counsellor lab/counsellor-10 --prompt a.txt --prompt b.txt --patient lab/patient \
         --judge lab/judge --sessions 1 --max-turns 1",
        project.mock.url
    );
    project.caseload("run --counsellor vllm/x").exits(2).says("--patient");
    project.caseload("run study.toml --patients 5").exits(2).says("cannot be used with");
    project.caseload("run --counsellor gpt --patient vllm/p").exits(2).says("write the endpoint, a slash");
    assert!(project.mock.take().is_empty());

    let first = project.caseload(&flags).ok();
    let folder = first.stderr.lines().find_map(|line| line.strip_prefix("Run folder: ")).unwrap();
    assert_eq!(system_prompts(&project).iter().filter(|sent| *sent == PROMPT).count(), 5);
    project.caseload(&format!("show {folder} b/05-noemi")).ok();
    project.caseload(&format!("{flags} --patients 6")).ok().says(folder);
    assert_eq!(system_prompts(&project).len(), 2);

    // A changed prompt gets a folder of its own, and leaves the first one's study as it was.
    project.write("a.txt", "Be kind.");
    assert!(!project.caseload(&flags).ok().stderr.contains(folder));
    project.caseload(&format!("{flags} --out {folder}")).exits(2).says("`counsellors.a.prompt`");
    project.caseload(&format!("run {folder}/study.toml")).ok().says("nothing to do");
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
