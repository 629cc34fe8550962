//! A counsellor that is a program of the user's: how it is started, and which files it is made of.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::process::Command;

const RUNNER: &str = include_str!("runner.py");
const PYTHON_TYPES: &str = include_str!("../../../python/caseload/__init__.py");
/// Any other file among a command's arguments may be one that it writes, such as a log.
const SCRIPT_EXTENSIONS: [&str; 14] =
    ["py", "js", "mjs", "cjs", "ts", "mts", "sh", "rb", "pl", "php", "jar", "go", "exs", "ps1"];

/// It comes from a study file only, and is never stored in a run folder, so that a folder cannot start anything.
#[derive(Debug, Clone)]
pub(crate) struct Program {
    pub launch: Launch,
    /// The study's, as an absolute path.
    pub folder: PathBuf,
    /// The key variables of the study's endpoints, apart from those that it is passed.
    pub withheld_keys: Vec<String>,
    pub passed_keys: Vec<String>,
    pub concurrency: usize,
    pub timeout: Duration,
    pub retries: u32,
}

#[derive(Debug, Clone)]
pub(crate) enum Launch {
    Python { interpreter: Option<String>, script: String, function: String },
    Command { program: String, arguments: Vec<String> },
}

impl Program {
    /// What messages call it.
    pub(super) fn label(&self) -> String {
        match &self.launch {
            Launch::Python { script, function, .. } => format!("{script}:{function}"),
            Launch::Command { program, .. } => program.clone(),
        }
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(self.executable());
        match &self.launch {
            Launch::Python { script, function, .. } => {
                command.args(["-u", "-c", RUNNER, PYTHON_TYPES, script, function])
            }
            Launch::Command { arguments, .. } => command.args(arguments),
        };
        command.current_dir(&self.folder);
        for variable in &self.withheld_keys {
            command.env_remove(variable);
        }
        command
    }

    pub(super) fn executable(&self) -> PathBuf {
        match &self.launch {
            Launch::Python { interpreter: None, .. } => default_python(),
            Launch::Python { interpreter: Some(name), .. } | Launch::Command { program: name, .. } => {
                if name.contains(std::path::is_separator) { self.folder.join(name) } else { name.into() }
            }
        }
    }

    /// The files that a command names. The runner lists those of a Python function.
    pub(super) fn command_files(&self) -> Vec<PathBuf> {
        let Launch::Command { arguments, .. } = &self.launch else { return Vec::new() };
        let is_script = |path: &PathBuf| SCRIPT_EXTENSIONS.iter().any(|known| path.extension() == Some(known.as_ref()));
        let mut files: Vec<PathBuf> = arguments.iter().map(|word| self.folder.join(word)).filter(is_script).collect();
        files.push(self.executable());
        files.retain(|path| path.is_absolute() && path.is_file());
        files
    }

    /// What tells it from another program with the same files.
    pub(super) fn words(&self) -> Vec<&String> {
        match &self.launch {
            Launch::Python { function, .. } => vec![function],
            Launch::Command { program, arguments } => [program].into_iter().chain(arguments).collect(),
        }
    }
}

/// The one on the `PATH`, unless caseload was called as `venv/bin/caseload` without activating that environment.
fn default_python() -> PathBuf {
    let name = if cfg!(windows) { "python.exe" } else { "python3" };
    let called_as = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let folder = called_as.parent().filter(|folder| *folder != Path::new(""));
    let environment = folder.filter(|folder| folder.join("../pyvenv.cfg").is_file());
    environment.and_then(|folder| std::path::absolute(folder.join(name)).ok()).unwrap_or_else(|| name.into())
}
