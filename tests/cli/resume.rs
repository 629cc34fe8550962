//! However a run gets to its end, the exports are the same, and finished calls are not paid for again.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::support::{Answer, Project, Running, files, repeated};

fn project() -> Project {
    let project = Project::new();
    project.counsellor("bad", "counsellor-60");
    project
}

struct Clean {
    exports: String,
    calls: usize,
}

/// An undisturbed run of `project()`.
static CLEAN: LazyLock<Clean> = LazyLock::new(|| {
    let project = project();
    project.endpoint("concurrency = 1").run().ok();
    Clean { exports: project.exports("run"), calls: project.mock.take().len() }
});

#[track_caller]
fn assert_like_clean(project: &Project) {
    assert!(project.exports("run") == CLEAN.exports, "the exports differ from those of a clean run");
}

/// Starts a process, and returns once the mock has answered `answered` calls and is sitting on another.
fn stall(project: &Project, args: &str, answered: usize) -> Running {
    project.mock.hook(move |call| (call.index >= answered).then(Answer::never));
    let running = project.start(args);
    project.mock.wait_until(|calls| calls.len() > answered);
    running
}

#[test]
fn exports_are_the_same_at_concurrency_1_and_32() {
    let project = project();
    project.mock.hook(|call| Some(call.usual().after(std::time::Duration::from_millis(call.digest % 20))));
    project.endpoint("concurrency = 32").run().ok();
    assert_like_clean(&project);
}

#[test]
fn exports_are_the_same_when_a_fifth_of_calls_fail() {
    let project = project();
    project.mock.hook(|call| match xxh3_64(&call.index.to_le_bytes()) % 20 {
        0 => Some(Answer::error(429, "slow down")),
        1 => Some(Answer::error(500, "oops")),
        2 => Some(Answer::error(529, "overloaded")),
        3 => Some(Answer::json(200, json!({ "choices": [] }))),
        _ => None,
    });
    project.run().ok();
    assert!(repeated(&project.mock.take()) > CLEAN.calls / 10);
    assert_like_clean(&project);
}

#[test]
fn after_a_kill_only_the_calls_in_flight_are_made_again() {
    let project = project();
    project.endpoint("concurrency = 3");
    drop(stall(&project, "run study.toml --out run", 30));
    project.caseload("report run").exits(3);
    project.mock.unhook();
    project.run().ok();
    let calls = project.mock.take();
    assert!((1..=3).contains(&repeated(&calls)), "{} calls were repeated", repeated(&calls));
    assert_eq!(calls.len() - repeated(&calls), CLEAN.calls);
    assert_like_clean(&project);
}

#[test]
fn a_finished_run_makes_no_call_and_offline_rebuilds_its_results() {
    let project = project();
    project.run().ok();
    project.mock.take();
    project.run().ok();
    fs::remove_dir_all(project.path("run/results")).unwrap();
    assert_eq!(project.exports("run"), "");
    project.caseload("run study.toml --out run --offline").ok();
    assert!(project.mock.take().is_empty());
    assert_like_clean(&project);
}

#[test]
fn opaque_reasoning_state_is_sent_back_after_a_resume() {
    let project = Project::new();
    project.set("patients = 1").set("sessions = 1");
    let details = json!([{ "type": "reasoning.encrypted", "data": "c2VhbGVk" }]);
    let sent = details.clone();
    project.mock.hook(move |call| {
        let attach = |body: &mut Value| body["choices"][0]["message"]["reasoning_details"] = sent.clone();
        let speaks = call.model() == "patient" && !call.is_probe() && !call.wants_structure();
        Some(if speaks { Answer::error(402, "out of credit") } else { call.usual().edit(attach) })
    });
    project.run().exits(3).says("out of credit");
    let refused = project.mock.take().pop().unwrap();

    project.mock.unhook();
    project.run().ok();
    let first = &project.mock.take()[0];
    assert_eq!(first.body, refused.body);
    let tool_call = first.messages().iter().find(|turn| turn.get("tool_calls").is_some()).unwrap();
    assert_eq!(tool_call["reasoning_details"], details);
}

#[test]
fn a_torn_last_line_costs_one_call() {
    let project = project();
    project.run().ok();
    project.mock.take();
    let journal = &files(&project.path("run/calls"))[0];
    let bytes = fs::read(journal).unwrap();
    fs::write(journal, &bytes[..bytes.len() - 40]).unwrap();
    fs::remove_dir_all(project.path("run/results")).unwrap();
    project.caseload("run study.toml --out run --offline").exits(3);
    project.run().ok();
    assert_eq!(project.mock.take().len(), 1);
    assert_like_clean(&project);
}

#[test]
fn a_damaged_line_is_named_and_only_its_work_is_done_again() {
    let damage = |project: &Project, folder: &str, line: usize| {
        let file = files(&project.path(folder)).remove(0);
        let mut lines: Vec<String> =
            fs::read_to_string(&file).unwrap().lines().map(|line| format!("{line}\n")).collect();
        lines[line - 1] = lines[line - 1].replacen('e', "x", 1);
        fs::write(&file, lines.concat()).unwrap();
        format!("{}:{line}: this line is damaged", file.file_name().unwrap().display())
    };
    let project = project();
    project.run().ok();
    project.mock.take();

    let warning = damage(&project, "run/results", 1);
    project.caseload("report run").exits(3).says(&warning);
    project.run().ok();
    assert!(project.mock.take().is_empty(), "a lost result comes back from the journal");
    assert_like_clean(&project);

    let warning = damage(&project, "run/calls", 6);
    fs::remove_dir_all(project.path("run/results")).unwrap();
    project.run().ok().says(&warning);
    assert_eq!(project.mock.take().len(), 1);
    assert_like_clean(&project);
}

#[test]
fn a_budget_stops_the_run_and_a_larger_one_finishes_it() {
    let project = project();
    for model in ["patient", "judge", "counsellor-10", "counsellor-60"] {
        project.append(&format!("[prices.\"lab/{model}\"]\ninput = 10\noutput = 10"));
    }
    project.set("budget = 0.3").run().exits(3).says("the budget of 0.3 is used up");
    let before = project.mock.take().len();
    assert!(before < CLEAN.calls && project.report()["cost"]["money"].as_f64().unwrap() <= 0.3);
    project.run().exits(3).says("is used up");
    assert!(project.mock.take().is_empty());
    project.set("budget = 100").run().ok();
    assert_eq!(before + project.mock.take().len(), CLEAN.calls);
    assert_like_clean(&project);
}

#[test]
fn shards_started_together_share_the_work_even_if_one_runs_twice() {
    let project = project();
    let shards = [0, 1, 2, 1].map(|index| project.start(&format!("run study.toml --out run --shard {index}/3")));
    for shard in shards {
        shard.wait().ok().says("is done");
    }
    assert_eq!(project.mock.take().len(), CLEAN.calls);
    project.caseload("report run").ok();
    assert_like_clean(&project);
}

#[test]
fn a_killed_shard_leaves_the_others_free_and_resumes() {
    let project = project();
    project.endpoint("concurrency = 1");
    drop(stall(&project, "run study.toml --out run --shard 0/2", 15));
    project.mock.unhook();
    project.caseload("run study.toml --out run --shard 1/2").ok();
    assert_eq!(project.report()["complete"], false);
    project.caseload("run study.toml --out run --shard 0/2").ok();
    assert_eq!(project.mock.take().len(), CLEAN.calls + 1);
    assert_like_clean(&project);
}

#[test]
fn a_whole_run_is_refused_while_a_shard_is_at_work() {
    let project = project();
    let _shard = stall(&project, "run study.toml --out run --shard 0/2", 5);
    project.run().exits(3).says("shard 0-of-2 is running here");
}

#[cfg(unix)]
mod unix {
    use std::process::Command;
    use std::time::Duration;

    use super::*;

    fn signal(running: &Running, name: &str) {
        let kill = format!("kill -s {name} {}", running.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[test]
    fn an_interrupt_or_sigterm_saves_the_calls_in_flight_and_stops() {
        for name in ["INT", "TERM"] {
            let project = project();
            project.mock.hook(|call| (call.index >= 20).then(|| call.usual().after(Duration::from_millis(700))));
            let running = project.start("run study.toml --out run");
            project.mock.wait_until(|calls| calls.len() > 20);
            signal(&running, name);
            running.wait().exits(3).says("interrupted").says("the same command resumes");
            project.mock.unhook();
            project.run().ok();
            assert_eq!(project.mock.take().len(), CLEAN.calls, "after SIG{name}");
            assert_like_clean(&project);
        }
    }

    #[test]
    fn a_second_signal_gives_up_on_a_server_that_hangs() {
        let project = project();
        let running = stall(&project, "run study.toml --out run", 10);
        signal(&running, "INT");
        signal(&running, "TERM");
        running.wait().exits(3);
    }

    /// Runs the study where no file may grow past so many blocks of 512 bytes.
    fn run_with_file_limit(project: &Project, blocks: u32) {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" run study.toml --out run");
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_caseload")]).current_dir(project.path("")).env_clear();
        Running::start(&mut shell).wait().exits(3).says("File too large");
    }

    #[test]
    fn a_failed_write_stops_the_run_and_damages_nothing() {
        let project = project();
        project.endpoint("concurrency = 1");
        run_with_file_limit(&project, 8);
        assert!(project.mock.take().is_empty() && !project.path("run/manifest.json").exists());

        // The manifest is larger than the journal will be, so it is written first.
        drop(stall(&project, "run study.toml --out run", 5));
        project.mock.unhook();
        run_with_file_limit(&project, 8);
        project.run().ok();
        let calls = project.mock.take();
        assert_eq!(calls.len() - repeated(&calls), CLEAN.calls);
        assert!(repeated(&calls) <= 3, "{} calls were repeated", repeated(&calls));
        assert_like_clean(&project);
    }
}
