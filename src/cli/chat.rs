//! `caseload chat`: a person is the counsellor. Their replies are journalled and judged like any model's.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use super::progress::stop_on_signal;
use super::study_flags::{FlagStudy, SessionFlags, Table};
use super::{Exit, Stdout, note, print};
use crate::base::error::{Error, Result};
use crate::base::text::{one_line, wrapped};
use crate::model::{CallError, Model, Reply, Request};
use crate::provider::ProductRequest;
use crate::record::{End, Speaker};
use crate::report::{self, conversation};
use crate::run::{self, Ending, Event, Options};
use crate::store::{PAGE, RunReader};
use crate::study::{CounsellorPlan, ParsedStudy, Purpose};

const KEYLESS_PATIENT: &str = "embedded/HuggingFaceTB/SmolLM2-360M-Instruct";
const KEYLESS_TOKENS: u32 = 60;
const END: &str = "/end";
const QUIT: &str = "/quit";
const HOW_TO: &str = "You are the counsellor, and a model plays the patient. Type each reply on one line. \
    Finish a reply with /end to close the session, or with /quit to stop there. \
    The patient's moves and any verdicts come afterwards.";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The patient's id, such as 01-cruz. `caseload profiles check` lists them
    id: String,
    /// The study whose patient model, cohort, sessions, judges and endpoints are used
    #[arg(long, value_name = "FILE")]
    study: Option<PathBuf>,
    /// The run folder, in which the same command resumes [default: a new one in runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    sessions: SessionFlags,
}

pub(super) async fn chat(args: Args, out: &mut impl Write) -> Result<Exit> {
    let draft = args.study.as_deref().map_or_else(|| study_of(&args.sessions), ParsedStudy::read)?;
    let folder = args.out.unwrap_or_else(|| new_folder(&args.id));
    let study = run::prepare(&draft, &Purpose::Chat(args.id), &folder)?;
    let mut options = Options { observer: Arc::new(show_ending), ..Options::default() };
    stop_on_signal(options.stop.clone());
    let person = Arc::new(Person::at_keyboard(options.stop.clone()));
    options.custom.insert(CounsellorPlan::PERSON.into(), person.clone());
    print(out, &(wrapped(HOW_TO) + "\n"))?;

    let ending = run::run(&study, &folder, &options).await?;
    review(&folder, study.plan.judges.is_empty(), out)?;
    let resume = format!("To go on, give the same command with --out {}", folder.display());
    match ending {
        Ending::Finished => return Ok(Exit::Done),
        Ending::Stopped(error) => return Err(Error::Stopped(format!("{error}\n{resume}"))),
        Ending::Unfinished => note(&resume),
    }
    Ok(if person.keyboard.lock().await.has_quit { Exit::Done } else { Exit::Incomplete })
}

fn study_of(flags: &SessionFlags) -> Result<ParsedStudy> {
    let mut study = FlagStudy::new(flags);
    if flags.patient.is_none() {
        note("A tiny local model plays the patient, and makes little sense. For a better one, add --patient MODEL.\n");
        study.patient = Table::of(KEYLESS_PATIENT);
        study.patient.max_tokens = Some(KEYLESS_TOKENS);
    }
    study.parse()
}

fn new_folder(id: &str) -> PathBuf {
    let id = id.replace(|c: char| !c.is_alphanumeric(), "-");
    let mut folders = (1..).map(|number| Path::new("runs").join(format!("chat-{id}-{number}")));
    folders.find(|folder| !folder.exists()).unwrap_or_default()
}

/// Prints the finished sessions again, with all that was hidden.
fn review(folder: &Path, is_unjudged: bool, out: &mut impl Write) -> Result<()> {
    let run = RunReader::open(folder)?;
    if run.ids().is_empty() {
        return Ok(());
    }
    print(out, "\nWhat lay behind it:\n")?;
    run.each_session(|session, verdicts| print(out, &conversation::session(&session, &verdicts)))?;
    report::write_page(&run)?;
    let advice = if is_unjudged { "To have your replies rated, add --judge MODEL.\n" } else { "" };
    print(out, &format!("\n{advice}Report: {}\n", folder.join(PAGE).display()))
}

/// The patient's last words need no reply, so `Person` never sees them.
fn show_ending(event: Event) {
    let Event::Ended(session) = event else { return };
    let is_unanswered = |role| role == Speaker::Patient && session.end != End::Failed;
    let last_words = session.messages.last().filter(|last| is_unanswered(last.role));
    let last_words = last_words.map(|message| conversation::message(message, None)).unwrap_or_default();
    show(&format!(
        "{last_words}\n(Session {} is over: {}.)\n",
        session.session,
        one_line(&conversation::ending(session))
    ));
}

/// If standard output has gone, the review says so.
fn show(text: &str) {
    let _ = print(&mut Stdout, text);
}

struct Person {
    keyboard: Mutex<Keyboard>,
    stop: CancellationToken,
}

struct Keyboard {
    lines: mpsc::Receiver<String>,
    has_quit: bool,
    /// The session whose heading has been shown.
    session: u32,
}

impl Person {
    fn at_keyboard(stop: CancellationToken) -> Self {
        let (sender, lines) = mpsc::channel(1);
        // A read of the terminal cannot be cancelled, so it has a thread that nothing waits for.
        std::thread::spawn(move || {
            let mut typed = io::stdin().lock().split(b'\n').map_while(|line| line.ok());
            typed.try_for_each(|line| sender.blocking_send(String::from_utf8_lossy(&line).trim().to_owned()))
        });
        Self { keyboard: Mutex::new(Keyboard { lines, has_quit: false, session: 0 }), stop }
    }
}

impl Keyboard {
    /// Shows the patient's latest words or, as a session starts or resumes, all of it so far.
    fn catch_up(&mut self, request: &ProductRequest) {
        let mut unseen = request.messages.len().saturating_sub(1);
        if self.session != request.session {
            self.session = request.session;
            let title = format!("Session {}, {}", request.session, request.time.as_deref().unwrap_or_default());
            show(&conversation::heading(&title, &[]));
            unseen = 0;
        }
        request.messages.iter().skip(unseen).for_each(|message| show(&conversation::message(message, None)));
    }

    /// The end of the input counts as quitting.
    async fn next_line(&mut self) -> String {
        loop {
            show("\nyou         ");
            match self.lines.recv().await {
                Some(line) if line.is_empty() => {}
                Some(line) => return line,
                None => return QUIT.into(),
            }
        }
    }
}

#[async_trait]
impl Model for Person {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let mut keyboard = self.keyboard.lock().await;
        if keyboard.has_quit {
            return Err(CallError::Interrupted);
        }
        keyboard.catch_up(&ProductRequest::new(request));
        let line = self.stop.run_until_cancelled(keyboard.next_line()).await.ok_or(CallError::Interrupted)?;
        keyboard.has_quit = line.ends_with(QUIT);
        if line == QUIT && request.position.turn == 1 {
            return Err(CallError::Interrupted);
        }
        let last_words = line.strip_suffix(END).or(line.strip_suffix(QUIT));
        let text = last_words.unwrap_or(&line).trim().to_owned();
        Ok(Reply { text, ends_session: last_words.is_some(), ..Reply::default() })
    }
}
