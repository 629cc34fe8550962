//! The counsellor's system prompt. It is built from spoken words and the memory alone, so it can pass on nothing else.

use serde::Serialize;
use serde_json::json;

use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::record::{MemoryEntry, MemoryMode, Message, Source, Speaker, Transcript};

pub(crate) struct CounsellorPrompt {
    prompt: Template,
    /// Whether the study gave the prompt.
    custom: bool,
    recollection: Template,
    pub mode: MemoryMode,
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
    pub const VARIABLES: [&str; 4] = ["memory", "session", "time", "gap"];

    pub fn new(assets: &Assets, custom: Option<Template>, mode: MemoryMode) -> Result<Self> {
        Ok(Self {
            custom: custom.is_some(),
            prompt: custom.map_or_else(|| Template::load(assets, "counsellor"), Ok)?,
            recollection: Template::load(assets, "recollection")?,
            mode,
        })
    }

    pub fn render(&self, view: &CounsellorView) -> Result<String> {
        let log = if self.mode == MemoryMode::Log { view.log } else { &[] };
        let transcripts = if self.mode == MemoryMode::Transcripts { &view.transcripts[..] } else { &[] };
        let memory = self.recollection.render(&json!({ "log": log, "transcripts": transcripts }))?;
        let (time, gap) = (view.time.unwrap_or_default(), view.gap.unwrap_or_default());
        self.prompt.render(&Context { memory, session: view.session, time, gap })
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
