//! The counsellor's system prompt. It is built from spoken words and the memory alone, so it can pass on nothing else.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::record::{MemoryEntry, MemoryMode, Message, Source, Speaker, Transcript};

const VARIABLES: [&str; 4] = ["memory", "session", "time", "gap"];

pub(crate) struct CounsellorPrompt {
    prompt: OwnPrompt,
    /// Whether the study gave the prompt.
    custom: bool,
    recollection: Template,
    pub mode: MemoryMode,
}

pub(crate) enum OwnPrompt {
    /// Sent as it is, with the memory after it.
    Plain(String),
    Template(Box<Template>),
}

impl OwnPrompt {
    /// `name` is what messages call it.
    pub fn new(name: impl Display, text: &str, is_plain_text: bool) -> Result<Self> {
        if is_plain_text {
            return Ok(Self::Plain(text.trim().to_owned()));
        }
        Ok(Self::Template(Template::new(name, text)?.into()))
    }

    /// The first of our variables that a text seems to use.
    pub fn variable_in(text: &str) -> Option<String> {
        let unspaced = text.replace(' ', "");
        VARIABLES.iter().map(|name| format!("{{{{{name}}}}}")).find(|written| unspaced.contains(written))
    }

    /// A file is a template if its name says so, or if it is valid as one and uses our variables and no others.
    pub fn is_plain_text(path: &Path, text: &str) -> bool {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if ["j2", "jinja", "jinja2"].iter().any(|known| extension == *known) {
            return false;
        }
        let Ok(template) = Template::new("", text) else { return true };
        let is_meant_as_one = !template.variables().is_empty() || text.contains("endraw");
        !is_meant_as_one || template.allow_only(&VARIABLES).is_err()
    }
}

/// All that a counsellor may know as a session opens.
#[derive(Default)]
pub(crate) struct CounsellorView<'a> {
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

impl CounsellorPrompt {
    pub fn new(assets: &Assets, own: Option<OwnPrompt>, mode: MemoryMode) -> Result<Self> {
        let custom = own.is_some();
        let prompt = match own {
            Some(own) => own,
            None => OwnPrompt::Template(Template::load(assets, "counsellor")?.into()),
        };
        if let OwnPrompt::Template(template) = &prompt {
            template.allow_only(&VARIABLES)?;
        }
        Ok(Self { prompt, custom, recollection: Template::load(assets, "recollection")?, mode })
    }

    pub fn render(&self, view: &CounsellorView) -> Result<String> {
        let log = if self.mode == MemoryMode::Log { view.log } else { &[] };
        let transcripts = if self.mode == MemoryMode::Transcripts { &view.transcripts[..] } else { &[] };
        let transcripts: Vec<_> = transcripts.iter().map(|messages| Message::all_as_read(messages)).collect();
        let memory = self.recollection.render(&json!({ "log": log, "transcripts": transcripts }))?;
        let (time, gap) = (view.time.unwrap_or_default(), view.gap.unwrap_or_default());
        match &self.prompt {
            OwnPrompt::Plain(text) => Ok(format!("{text}\n\n{memory}").trim().to_owned()),
            OwnPrompt::Template(template) => template.render(&Context { memory, session: view.session, time, gap }),
        }
    }

    /// Whether later sessions get the memory. It renders several, so that a fault in the prompt shows before any call.
    pub fn shows_memory(&self) -> Result<bool> {
        const NOTE: &str = "a-note-from-before";
        self.render(&CounsellorView { session: 1, ..CounsellorView::default() })?;
        let (log, messages) = ([MemoryEntry::from_note(1, NOTE)], [Message::new(Speaker::Patient, NOTE)]);
        (2..=3).try_fold(true, |shown, session| {
            let view =
                CounsellorView { log: &log, transcripts: vec![&messages], session, time: Some("-"), gap: Some("-") };
            Ok(self.render(&view)?.to_lowercase().contains(NOTE) && shown)
        })
    }

    /// The prompt behind a session, less what changes from one session to the next.
    pub fn standing(&self, session: &Transcript) -> Result<String> {
        self.for_case(session.source == Source::Simulated || session.moment().is_some(), &[], None)
    }

    /// A suite tests the model as it comes, so the built-in prompt is left out unless the case is a counselling one.
    pub fn for_case(&self, counselling: bool, log: &[MemoryEntry], setting: Option<&str>) -> Result<String> {
        let view = CounsellorView { log, session: 1, ..CounsellorView::default() };
        let own = (self.custom || counselling || !log.is_empty()).then(|| self.render(&view)).transpose()?;
        Ok(own.as_deref().into_iter().chain(setting).collect::<Vec<_>>().join("\n\n"))
    }
}
