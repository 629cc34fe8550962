//! One running program: requests go in as lines, and each answer finds the call that waits for it.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::group::Group;
use super::output::{Lines, LogTail};
use super::program::{Launch, Program};
use super::protocol::{self, Outcome};
use crate::base::sync::locked;
use crate::base::text::{SHORTEST_REAL_KEY, printable, shortened};

/// How long a program may take to exit once its input has closed.
const TIME_TO_EXIT: Duration = Duration::from_secs(3);
/// How long the last output of a program that has exited may take to arrive.
const TIME_TO_DRAIN: Duration = Duration::from_millis(300);

pub(super) struct Process {
    requests: mpsc::UnboundedSender<String>,
    calls: Arc<Mutex<Calls>>,
    pub log: Arc<LogTail>,
    closing: CancellationToken,
    supervisor: Mutex<Option<JoinHandle<()>>>,
}

enum Calls {
    /// By request id.
    Waiting(HashMap<String, oneshot::Sender<Outcome>>),
    /// What the program did, so that it answers no more.
    Ended(String),
}

/// The Python runner's first line.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Loaded {
    Files(Vec<PathBuf>),
    Error(String),
}

/// What the supervising task owns.
struct Running {
    group: Group,
    answers: Lines<ChildStdout>,
    writer: JoinHandle<()>,
    logger: JoinHandle<()>,
}

impl Process {
    /// Also gives the files that the program is made of. An error says what it did.
    pub async fn start(name: &str, program: &Program) -> Result<(Self, Vec<PathBuf>), String> {
        let (requests, lines) = mpsc::unbounded_channel();
        let log = Arc::<LogTail>::default();
        let mut running = Running::spawn(name, program, lines, &log).map_err(|cause| unstarted(program, &cause))?;
        let files = match program.launch {
            Launch::Python { .. } => running.load_function(program.timeout).await,
            Launch::Command { .. } => Ok(program.command_files()),
        };
        let files = match files {
            Ok(files) => files,
            Err(problem) => {
                running.kill().await;
                return Err(problem + &log.quoted());
            }
        };
        let calls = Arc::new(Mutex::new(Calls::Waiting(HashMap::new())));
        let closing = CancellationToken::new();
        let supervisor = tokio::spawn(running.supervise(calls.clone(), closing.clone()));
        Ok((Self { requests, calls, log, closing, supervisor: Mutex::new(Some(supervisor)) }, files))
    }

    /// An error says why the program will never answer.
    pub async fn ask(&self, id: &str, line: String) -> Result<Outcome, String> {
        let (sender, answer) = oneshot::channel();
        match &mut *locked(&self.calls) {
            Calls::Waiting(waiting) => waiting.insert(id.to_owned(), sender),
            Calls::Ended(problem) => return Err(problem.clone()),
        };
        // If the program has closed its input, the supervisor or the deadline says so.
        let _ = self.requests.send(line + "\n");
        answer.await.map_err(|_| match &*locked(&self.calls) {
            Calls::Ended(problem) => problem.clone(),
            Calls::Waiting(_) => "was sent the same `id` twice at once".into(),
        })
    }

    /// Closes its input, gives it a moment to exit, and kills what is left.
    pub async fn close(&self) {
        self.closing.cancel();
        let supervisor = locked(&self.supervisor).take();
        if let Some(supervisor) = supervisor {
            let _ = supervisor.await;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

impl Running {
    fn spawn(
        name: &str,
        program: &Program,
        requests: mpsc::UnboundedReceiver<String>,
        log: &Arc<LogTail>,
    ) -> io::Result<Self> {
        let keys = program.passed_keys.iter().filter_map(|variable| std::env::var(variable).ok());
        let secrets: Arc<[SecretString]> = keys.filter(|key| key.len() >= SHORTEST_REAL_KEY).map(Into::into).collect();
        let mut group = Group::spawn(program.command())?;
        let child = &mut group.child;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("it has no pipes"));
        };
        let writer = tokio::spawn(write_all(requests, stdin));
        let logger = tokio::spawn(Lines::new(stderr, secrets.clone()).copy_to_log(name.to_owned(), log.clone()));
        Ok(Self { group, answers: Lines::new(stdout, secrets), writer, logger })
    }

    async fn load_function(&mut self, limit: Duration) -> Result<Vec<PathBuf>, String> {
        let late = |_| format!("was still loading after {limit:?}; start no server on import, or raise `timeout_s`");
        // Whatever starts the interpreter may print before the runner has taken over its output.
        let loading = async {
            loop {
                if let Ok(loaded) = serde_json::from_str(&self.next_line().await?) {
                    return Ok::<Loaded, String>(loaded);
                }
            }
        };
        match timeout(limit, loading).await.map_err(late)?? {
            Loaded::Files(files) => Ok(files),
            Loaded::Error(why) => Err(format!("could not be loaded:\n{}", textwrap::indent(&printable(&why), "    "))),
        }
    }

    async fn supervise(mut self, calls: Arc<Mutex<Calls>>, closing: CancellationToken) {
        let problem = match closing.run_until_cancelled(self.hand_out_answers(&calls)).await {
            Some(problem) => problem,
            None => {
                self.writer.abort();
                let _ = timeout(TIME_TO_EXIT, self.group.child.wait()).await;
                "was stopped".into()
            }
        };
        // The calls learn of it only now, so that their error has the last of the log.
        self.kill().await;
        *locked(&calls) = Calls::Ended(problem);
    }

    /// Ends only when the program has gone wrong, and says how.
    async fn hand_out_answers(&mut self, calls: &Mutex<Calls>) -> String {
        loop {
            let line = match self.next_line().await {
                Ok(line) => line,
                Err(problem) => return problem,
            };
            let (id, outcome) = match protocol::read_answer(&line) {
                Ok(answer) => answer,
                Err(cause) => return not_an_answer(&line, &cause),
            };
            let Calls::Waiting(waiting) = &mut *locked(calls) else { continue };
            let Some(call) = waiting.remove(&id) else {
                return format!(
                    "answered the id `{}`, which no request is waiting on; answer each once",
                    shortened(&id, 80)
                );
            };
            // A call that has run out of time no longer listens.
            let _ = call.send(outcome);
        }
    }

    async fn next_line(&mut self) -> Result<String, String> {
        // A process that it started may hold its output open after it has gone.
        let gone = async {
            let _ = self.group.child.wait().await;
            sleep(TIME_TO_DRAIN).await;
        };
        let line = tokio::select! {
            biased;
            line = self.answers.next_answer() => line?,
            () = gone => None,
        };
        if let Some(line) = line {
            return Ok(line);
        }
        Err(match timeout(TIME_TO_EXIT, self.group.child.wait()).await {
            Ok(Ok(status)) => format!("ended before its work was done ({status})"),
            _ => "closed its standard output; keep it open, and write each answer there".into(),
        })
    }

    async fn kill(self) {
        self.writer.abort();
        self.group.kill().await;
        let _ = timeout(TIME_TO_DRAIN, self.logger).await;
    }
}

async fn write_all(mut requests: mpsc::UnboundedReceiver<String>, mut stdin: ChildStdin) {
    while let Some(line) = requests.recv().await {
        if stdin.write_all(line.as_bytes()).await.is_err() || stdin.flush().await.is_err() {
            return;
        }
    }
}

fn unstarted(program: &Program, cause: &io::Error) -> String {
    let fix = match program.launch {
        Launch::Python { .. } => "install Python 3.9 or later, or give its path as `interpreter`",
        Launch::Command { .. } => {
            "check `command`: each word is a string of its own, and a local program starts with ./"
        }
    };
    format!("could not be started ({}: {cause}); {fix}", program.executable().display())
}

fn not_an_answer(line: &str, cause: &serde_json::Error) -> String {
    let line = shortened(line, 200);
    if cause.is_data() && line.starts_with('{') {
        return format!("gave an answer of the wrong form ({}): {line}", shortened(&cause.to_string(), 300));
    }
    format!("wrote a line that is no answer: `{line}`. Write one JSON object a line, and log to standard error")
}
