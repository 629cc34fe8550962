//! A temporary folder with a study and a mock, in which the real binary runs.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::Mock;

const STUDY: &str = r#"seed = 7
patients = 2
sessions = 2
max_turns = 2

[endpoints.lab]
base_url = "MOCK"
backoff_ms = 1

[patient]
model = "lab/patient"

[[judges]]
model = "lab/judge"

[[counsellors]]
name = "good"
model = "lab/counsellor-10"
"#;

pub struct Project {
    pub mock: Mock,
    folder: TempDir,
}

impl Project {
    /// With `STUDY` as `study.toml`.
    pub fn new() -> Self {
        let project = Self { mock: Mock::start(), folder: tempfile::tempdir().unwrap() };
        project.study(STUDY);
        project
    }

    /// Replaces the study. `MOCK` stands for the mock's address.
    pub fn study(&self, study: &str) -> &Self {
        self.write("study.toml", &study.replace("MOCK", &self.mock.url))
    }

    /// Replaces the first `old` in the study.
    #[track_caller]
    pub fn edit(&self, old: &str, new: &str) -> &Self {
        let study = self.read("study.toml");
        assert!(study.contains(old), "no `{old}` in:\n{study}");
        self.study(&study.replacen(old, new, 1))
    }

    /// Sets a top-level key of the study, as in `set("sessions = 3")`.
    pub fn set(&self, line: &str) -> &Self {
        let (study, key) = (self.read("study.toml"), line.split_inclusive('=').next().unwrap());
        let kept = study.split_inclusive('\n').filter(|line| !line.starts_with(key));
        self.study(&format!("{line}\n{}", kept.collect::<String>()))
    }

    /// Adds a line to `[endpoints.lab]`.
    pub fn endpoint(&self, line: &str) -> &Self {
        self.edit("[endpoints.lab]\n", &format!("[endpoints.lab]\n{line}\n"))
    }

    /// Adds to the end of the study, which is at first the counsellor's table.
    pub fn append(&self, lines: &str) -> &Self {
        self.study(&format!("{}{lines}\n", self.read("study.toml")))
    }

    pub fn counsellor(&self, name: &str, model: &str) -> &Self {
        self.append(&format!("\n[[counsellors]]\nname = \"{name}\"\nmodel = \"lab/{model}\""))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary in this folder, with none of the user's keys or proxies. `args` are split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_caseload"));
        command.args(args.split_whitespace()).current_dir(self.folder.path()).env_clear();
        command.envs(["PATH", "HOME"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
    }

    pub fn start(&self, args: &str) -> Running {
        Running::start(&mut self.command(args))
    }

    pub fn caseload(&self, args: &str) -> Ran {
        self.start(args).wait()
    }

    /// Runs the study into `run`.
    pub fn run(&self) -> Ran {
        self.caseload("run study.toml --out run")
    }

    pub fn transcripts(&self) -> Vec<Value> {
        self.caseload("export run transcripts").ok().lines()
    }

    pub fn verdicts(&self) -> Vec<Value> {
        self.caseload("export run verdicts").ok().lines()
    }

    pub fn report(&self) -> Value {
        self.caseload("report run --json").json()
    }

    /// Both exports of a run folder, as they are printed.
    pub fn exports(&self, folder: &str) -> String {
        ["transcripts", "verdicts"].map(|what| self.caseload(&format!("export {folder} {what}")).ok().stdout).concat()
    }
}

/// A process that is killed when dropped.
pub struct Running {
    pub child: Child,
    output: [File; 2],
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self::with_input(command, Stdio::null())
    }

    pub fn with_input(command: &mut Command, input: impl Into<Stdio>) -> Self {
        let output = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [stdout, stderr] = output.each_ref().map(|file| file.try_clone().unwrap());
        Self { child: command.stdin(input).stdout(stdout).stderr(stderr).spawn().unwrap(), output }
    }

    pub fn wait(mut self) -> Ran {
        let began = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(began.elapsed() < Duration::from_secs(60), "the process did not end");
            std::thread::sleep(Duration::from_millis(5));
        }
        let [stdout, stderr] = self.output.each_mut().map(|file| {
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
            text
        });
        Ran { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Checks that either stream has these words, wherever its lines break.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let all = self.stdout.split_whitespace().chain(self.stderr.split_whitespace()).collect::<Vec<_>>().join(" ");
        assert!(all.contains(words), "no `{words}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{}\n{}", self.stdout, self.stderr))
    }

    /// Standard output as JSON Lines.
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
