//! Counsellors that are programs. These need `python3` on the `PATH`.

mod demo_product;
mod faults;
mod protocol;

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::Project;

/// Every script notes its process and its requests, in the study's folder.
const PRELUDE: &str = r#"
import json, os, subprocess, sys, threading, time
def note(file, value):
    with open(file, "a") as out:
        out.write(json.dumps(value) + "\n")
note("pids", os.getpid())
"#;

/// A project whose only counsellor, `ours`, has these lines in its table and this text in `bot.py`.
fn product(lines: &str, script: &str) -> Project {
    let project = Project::new();
    project.edit("name = \"good\"\nmodel = \"lab/counsellor-10\"", &format!("name = \"ours\"\n{lines}"));
    project.write("bot.py", &format!("{PRELUDE}{script}"));
    project
}

/// `body` is that of the function, which is given `request`.
fn function(body: &str) -> Project {
    let body = textwrap::indent(textwrap::dedent(body).trim(), "    ");
    product("python = \"bot.py:reply\"", &format!("def reply(request):\n    note('requests', request)\n{body}\n"))
}

fn command(script: &str) -> Project {
    product("command = [\"python3\", \"bot.py\", \"requests\"]", &textwrap::dedent(script))
}

fn noted(project: &Project, file: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(project.path(file)).unwrap_or_default();
    text.split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[track_caller]
fn eventually(is_so: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(30), "it never came to pass");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
fn assert_no_process_is_left(project: &Project) {
    let is_running = |pid: &Value| {
        let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
        !state.is_empty() && !state.trim_ascii().starts_with(b"Z")
    };
    let pids = noted(project, "pids");
    assert!(!pids.is_empty());
    eventually(|| !pids.iter().any(is_running));
}
