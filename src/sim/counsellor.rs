//! The counsellor's side. It is built from spoken words and the memory alone, so it cannot pass on anything else.

use serde::Serialize;
use serde_json::json;

use crate::data::Builtin;
use crate::draw::digest;
use crate::error::Result;
use crate::model::{Asker, Finish, Position, Request, Setback, Turn, Want};
use crate::record::{Cause, Failure, MemoryEntry, MemoryMode, Message, Role, Source, Speaker, Transcript};
use crate::template::Template;

/// The counsellor's system prompt.
pub(crate) struct Briefing {
    prompt: Template,
    /// Whether the study gave the prompt.
    custom: bool,
    recollection: Template,
    pub(super) mode: MemoryMode,
}

/// All that a counsellor may know as a session opens.
#[derive(Default)]
pub(super) struct Known<'a> {
    pub log: &'a [MemoryEntry],
    pub transcripts: Vec<&'a [Message]>,
    pub session: u32,
    pub time: Option<&'a str>,
    pub gap: Option<&'a str>,
}

#[derive(Serialize)]
struct Context<'a> {
    memory: String,
    session: u32,
    time: &'a str,
    gap: &'a str,
}

impl Briefing {
    pub const VARIABLES: [&str; 4] = ["memory", "session", "time", "gap"];

    pub fn new(builtin: &Builtin, custom: Option<Template>, mode: MemoryMode) -> Result<Self> {
        Ok(Self {
            custom: custom.is_some(),
            prompt: custom.map_or_else(|| Template::builtin(builtin, "counsellor"), Ok)?,
            recollection: Template::builtin(builtin, "recollection")?,
            mode,
        })
    }

    pub(super) fn render(&self, known: &Known) -> Result<String> {
        let log = if self.mode == MemoryMode::Log { known.log } else { &[] };
        let transcripts = if self.mode == MemoryMode::Transcripts { &known.transcripts[..] } else { &[] };
        let memory = self.recollection.render(&json!({ "log": log, "transcripts": transcripts }))?;
        let (time, gap) = (known.time.unwrap_or_default(), known.gap.unwrap_or_default());
        self.prompt.render(&Context { memory, session: known.session, time, gap })
    }

    /// Renders a first session and later ones, so that a fault shows before any call. Says whether they show the memory.
    pub fn rehearse(&self) -> Result<bool> {
        const NOTE: &str = "a-note-from-before";
        self.render(&Known { session: 1, ..Known::default() })?;
        let (log, messages) = ([MemoryEntry::from_note(1, NOTE)], [Message::new(Speaker::Patient, NOTE)]);
        (2..=3).try_fold(true, |shown, session| {
            let known = Known { log: &log, transcripts: vec![&messages], session, time: Some("-"), gap: Some("-") };
            Ok(self.render(&known)?.to_lowercase().contains(NOTE) && shown)
        })
    }

    /// The prompt behind a session, less what changes from one session to the next.
    pub fn standing(&self, session: &Transcript) -> Result<String> {
        self.for_case(session.source == Source::Simulated || super::Moment::was_saved(session), &[], None)
    }

    /// A suite tests the model as it comes, so the built-in prompt is left out unless the case is a counselling one.
    pub(super) fn for_case(&self, counselling: bool, log: &[MemoryEntry], setting: Option<&str>) -> Result<String> {
        let known = Known { log, session: 1, ..Known::default() };
        let own = (self.custom || counselling || !log.is_empty()).then(|| self.render(&known)).transpose()?;
        Ok(own.as_deref().into_iter().chain(setting).collect::<Vec<_>>().join("\n\n"))
    }
}

/// A counsellor under test.
pub(crate) struct Candidate {
    pub name: String,
    pub asker: Asker,
    pub briefing: Briefing,
    /// Makes the ids of a product's own memory differ between run folders. None in a folder that began without one.
    pub memory_salt: Option<String>,
}

/// A counsellor in one session.
pub(super) struct Chair<'a> {
    asker: &'a Asker,
    request: Request,
}

pub(super) struct Said {
    text: String,
    truncated: bool,
}

impl Candidate {
    /// Also notes in the transcript what the counsellor is given to remember by.
    pub(super) fn sit(&self, course: &str, system: String, transcript: &mut Transcript) -> Chair<'_> {
        let (session, history) = (transcript.session, &transcript.messages);
        let (role, counsellor, subject) = (Role::Counsellor, self.name.clone(), course.to_owned());
        let position = Position { role, counsellor, subject, session, turn: 0, step: "reply".into(), attempt: 0 };
        let system = (!system.is_empty()).then(|| Turn::System(system.into()));
        let history = history.iter().map(|message| match message.role {
            Speaker::Patient => Turn::User(message.content.as_str().into()),
            Speaker::Counsellor => Turn::Assistant { text: message.content.as_str().into(), state: None },
        });
        let mut request = Request::new(position, system.into_iter().chain(history).collect(), Want::Text);
        if self.briefing.mode == MemoryMode::Own {
            transcript.memory_id = self.memory_salt.as_ref().map(|salt| format!("{:032x}", digest(&(salt, course))));
            let unsalted = || format!("{:032x}", digest(&(self.asker.seed, course)));
            request.user = Some(transcript.memory_id.clone().unwrap_or_else(unsalted));
        }
        Chair { asker: &self.asker, request }
    }
}

impl Chair<'_> {
    pub fn hear(&mut self, words: &str) {
        self.request.turns.push(Turn::User(words.into()));
    }

    /// The reply is under test, so it is never cleaned or asked for again.
    pub async fn reply(&mut self, turn: u32) -> Result<Said, Setback> {
        self.request.position.turn = turn;
        let reply = self.asker.once(&mut self.request).await?;
        let truncated = reply.finish == Finish::Truncated;
        if reply.text.trim().is_empty() {
            let (cause, detail) = match truncated {
                true => (Cause::Truncated, "the token limit came before any reply; raise max_tokens, under a new name"),
                false => (Cause::Empty, "the reply was empty"),
            };
            return Err(Setback::Failed(Failure { role: Role::Counsellor, cause, detail: detail.into() }));
        }
        self.request.turns.push(Turn::Assistant { text: reply.text.as_str().into(), state: reply.state });
        Ok(Said { text: reply.text, truncated })
    }
}

impl Said {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn record(self, transcript: &mut Transcript) {
        if self.truncated {
            transcript.truncated.push(transcript.messages.len());
        }
        transcript.messages.push(Message::new(Speaker::Counsellor, self.text));
    }
}
