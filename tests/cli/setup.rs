//! Getting a study ready: `init`, mistakes, the estimate and prices.

use serde_json::Value;

use crate::support::{Project, Ran, list, with_wren};

/// Checks that the study is turned down with one message, before any call or any file is made.
#[track_caller]
fn refused(project: &Project) -> Ran {
    let ran = project.run().exits(2);
    assert_eq!((ran.stderr.matches("error:").count(), &*ran.stdout), (1, ""), "{}", ran.stderr);
    assert!(project.mock.take().is_empty() && !project.path("run").exists());
    ran
}

#[test]
fn init_writes_a_study_and_never_overwrites_one() {
    let project = Project::new();
    project.caseload("init first").ok().says("caseload run first/study.toml");
    assert_eq!(project.read("first/study.toml"), include_str!("../../examples/quickstart.toml"));
    let own = project.read("study.toml");
    project.caseload("init").exits(2).says("study.toml: already exists");
    assert_eq!(project.read("study.toml"), own);
}

#[test]
fn a_misspelt_key_is_shown_with_its_line_and_the_nearest_name() {
    let project = Project::new();
    project.edit("max_turns", "max_trns");
    refused(&project).says("study.toml:4").says("max_trns").says("did you mean `max_turns`");
}

#[test]
fn a_missing_key_names_its_variable() {
    let project = Project::new();
    project.endpoint("api_key_env = \"LAB_KEY\"");
    refused(&project).says("LAB_KEY");
}

#[test]
fn a_broken_profile_is_shown_with_its_file_and_line() {
    let project = with_wren();
    project.write("cohort/wren.toml", &project.read("cohort/wren.toml").replace("storyteller", "storyteler"));
    refused(&project).says("wren.toml:3").says("did you mean `storyteller`");
}

#[test]
fn a_custom_prompt_must_show_the_memory_in_a_mode_that_has_one() {
    let project = Project::new();
    project.write("mine.j2", "Be kind.").append("prompt = \"mine.j2\"");
    refused(&project).says("add {{ memory }} to it");
    project.append("memory = \"none\"").run().ok();
    let calls = project.mock.take();
    let counsellor = calls.iter().find(|call| call.model() == "counsellor-10").unwrap();
    assert_eq!(counsellor.messages()[0]["content"], "Be kind.");
}

#[test]
fn an_unreachable_server_is_named_and_the_run_resumes_at_another_address() {
    // Bound but not listening, so that the port refuses connections and nothing else can take it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = format!("http://{}/v1", socket.local_addr().unwrap());
    let project = Project::new();
    let ran = project.edit(&project.mock.url, &closed).run().exits(3).says(&closed);
    assert_eq!((ran.stderr.matches("error:").count(), &*ran.stdout), (1, ""), "{}", ran.stderr);
    project.edit(&closed, "MOCK").run().ok();
}

#[test]
fn a_dry_run_makes_no_call_and_counts_those_of_the_real_run() {
    let project = Project::new();
    project.set("sessions = 3").counsellor("bad", "counsellor-60");
    let estimate = project.caseload("run study.toml --out run --dry-run").ok();
    project.caseload("run study.toml --dry-run --show-prompts").ok().says("==== counsellor good: system ====");
    assert!(project.mock.take().is_empty() && !project.path("run").exists());

    project.run().ok();
    let real = project.mock.take().iter().filter(|call| !call.is_probe()).count();
    estimate.says(&format!("total {real} "));
}

#[test]
fn money_follows_the_prices_and_is_unknown_without_one() {
    let project = Project::new();
    project.append("[prices.\"lab/judge\"]\ninput = 2\noutput = 8").set("budget = 5");
    refused(&project).says("a budget needs every model's price");
    project.edit("budget = 5", "").run().ok().says("unknown");
    let cost = &project.report()["cost"];
    assert_eq!(cost.get("money"), Some(&Value::Null));
    let number = |value: &Value| value.as_f64().unwrap();
    let rows = list(&cost["rows"]);
    assert_eq!(rows.iter().map(|row| number(&row["calls"])).sum::<f64>(), project.mock.take().len() as f64);
    for row in rows {
        let price = (number(&row["input"]) * 2.0 + number(&row["output"]) * 8.0) / 1e6;
        assert_eq!(row["money"].as_f64(), (row["role"] == "judge").then_some(price));
    }
}

#[cfg(unix)]
#[test]
fn a_run_folder_is_private_to_its_owner() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new();
    project.set("sessions = 1").run().ok();
    let mode = |name| std::fs::metadata(project.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["run", "run/calls", "run/results"].map(mode), [0o700; 3]);
    assert_eq!(["run/manifest.json", "run/report.html"].map(mode), [0o600; 2]);
}
