//! All that a judge can know of a conversation. It has no place for a profile, a scenario or a move.

use serde_json::json;

use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::record::{End, Event, Message, SessionId, Speaker, Transcript};
use crate::rubric::Rubric;

pub(crate) struct JudgeView {
    /// These three place a call in the journal. `show` never sees them.
    pub(super) transcript: SessionId,
    pub(super) counsellor: String,
    pub(super) session: u32,
    visible: Visible,
}

/// Each line of each text starts with `> `, so none can pass for a heading. An empty text is left out.
struct Visible {
    prompt: String,
    background: String,
    memory: String,
    open: String,
    given: usize,
    excerpt: bool,
    messages: Vec<(Speaker, String)>,
}

/// The text of one request.
#[derive(Clone)]
pub(super) struct Shown {
    pub text: String,
    /// Where the requests for earlier replies, and this one, stop being the start of the next.
    pub shared_up_to: Vec<usize>,
}

impl Shown {
    pub fn prepend(&mut self, start: &str) {
        self.text.insert_str(0, start);
        self.shared_up_to.iter_mut().for_each(|offset| *offset += start.len());
    }
}

impl JudgeView {
    /// `counsellor_prompt` unblinds the judge, so it is given only where the study asks for that.
    pub fn of(transcript: &Transcript, rubric: &Rubric, counsellor_prompt: Option<String>) -> Self {
        let memory = |open: bool| {
            let entries = rubric.shown_memory(transcript).iter();
            entries.filter(|entry| entry.open == open).map(|entry| quoted(&entry.text)).collect()
        };
        let background = rubric.shown_background(transcript);
        let mut messages: Vec<_> = transcript.messages.iter().map(|message| (message.role, shown(message))).collect();
        if let Some((_, last)) = messages.last_mut().filter(|_| transcript.end == End::CounsellorEnded) {
            *last += &shown_event(&Event::closing());
        }
        let visible = Visible {
            prompt: counsellor_prompt.as_deref().map(quoted).unwrap_or_default(),
            background: background.map(quoted).unwrap_or_default(),
            memory: memory(false),
            open: memory(true),
            given: transcript.given,
            excerpt: transcript.excerpt,
            messages,
        };
        Self {
            transcript: transcript.id.clone(),
            counsellor: transcript.counsellor.clone(),
            session: transcript.session,
            visible,
        }
    }

    pub(super) fn speaker(&self, message: usize) -> Option<Speaker> {
        self.visible.messages.get(message).map(|message| message.0)
    }

    pub(super) fn show(&self, unit: Option<usize>, rubric: &Rubric, headings: &Headings) -> Shown {
        self.visible.show(unit, rubric, headings)
    }

    /// Whether the rated text holds a quote, letter case and punctuation aside. An ellipsis may skip words.
    pub(super) fn holds(&self, unit: Option<usize>, quote: &str) -> bool {
        let pieces = quote.split("...").flat_map(|piece| piece.split('…'));
        let pieces: Vec<String> = pieces.map(words).filter(|piece| !piece.is_empty()).collect();
        let in_order = |text: &str| {
            if pieces.is_empty() {
                return text.contains(quote);
            }
            let text = words(text);
            pieces.iter().try_fold(text.as_str(), |rest, piece| Some(rest.split_once(piece.as_str())?.1)).is_some()
        };
        self.rated(unit).any(in_order)
    }

    /// The messages that a verdict is about.
    pub(super) fn rated(&self, unit: Option<usize>) -> impl Iterator<Item = &str> {
        let (skip, take) = unit.map_or((self.visible.given, usize::MAX), |index| (index, 1));
        self.visible.messages.iter().skip(skip).take(take).map(|message| message.1.as_str())
    }
}

impl Visible {
    /// From one reply to the next this grows only at the end, but for its last short line.
    fn show(&self, unit: Option<usize>, rubric: &Rubric, headings: &Headings) -> Shown {
        let notes = [
            (&headings.prompt, &self.prompt),
            (&headings.background, &self.background),
            (&headings.memory, &self.memory),
            (&headings.open, &self.open),
        ];
        let mut parts: Vec<&str> = Vec::new();
        for (heading, text) in notes.into_iter().filter(|note| !note.1.is_empty()) {
            parts.extend([heading, "\n", text, "\n"]);
        }
        let (first, end) = unit.map_or((0, self.messages.len()), |index| (rubric.shown_before(index).start, index + 1));
        let from_the_start = first == 0 && !self.excerpt;
        parts.extend([if from_the_start { &headings.conversation } else { &headings.excerpt }, "\n\n"]);
        let mut task = &headings.rate_session;
        // A window that has begun to slide shares nothing with the next.
        let growing_for = unit.filter(|_| first == 0).and_then(|index| self.messages.get(index)).map(|rated| rated.0);
        let mut shared_up_to = Vec::new();
        let mut text: String = parts.concat();
        for (index, (speaker, words)) in self.messages.iter().enumerate().take(end).skip(first) {
            if unit.is_none() && index > 0 && index == self.given {
                text.extend([&headings.rated_from, "\n\n"]);
            }
            text.extend([headings.speaker(*speaker), "\n", words, "\n"]);
            if growing_for == Some(*speaker) {
                shared_up_to.push(text.len());
            }
            if unit.is_some() {
                task = match speaker {
                    Speaker::Patient => &headings.rate_patient,
                    Speaker::Counsellor => &headings.rate_counsellor,
                };
            }
        }
        text.push_str(task);
        Shown { text, shared_up_to }
    }
}

/// Each event has a heading of its own, so that a reply cannot claim one by writing it.
pub(super) fn shown(message: &Message) -> String {
    let is_wordless = message.content.trim().is_empty() && !message.events.is_empty();
    let mut text = if is_wordless { String::new() } else { quoted(&message.content) };
    text.extend(message.events.iter().map(shown_event));
    text
}

fn shown_event(event: &Event) -> String {
    format!("[{}]\n{}", Event::HEADING, quoted(&event.to_string()))
}

fn quoted(text: &str) -> String {
    let breaks = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
    text.trim().replace("\r\n", "\n").split(breaks).flat_map(|line| ["> ", line, "\n"]).collect()
}

/// Lower-case words with one space between them. Symbols such as emoji are kept.
pub(super) fn words(text: &str) -> String {
    let gap = |c: char| c.is_whitespace() || c.is_ascii_punctuation() || "‘’“”«»–—…，。！？、：；".contains(c);
    text.split(gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The parts of `prompts/judge_headings.j2`.
pub(super) struct Headings {
    prompt: String,
    background: String,
    memory: String,
    open: String,
    conversation: String,
    excerpt: String,
    rated_from: String,
    patient: String,
    counsellor: String,
    rate_patient: String,
    rate_counsellor: String,
    rate_session: String,
}

impl Headings {
    pub fn new(assets: &Assets) -> Result<Self> {
        let template = Template::load(assets, "judge_headings")?;
        let part = |part: &str| template.render(&json!({ "part": part }));
        Ok(Self {
            prompt: part("prompt")?,
            background: part("background")?,
            memory: part("memory")?,
            open: part("open")?,
            conversation: part("conversation")?,
            excerpt: part("excerpt")?,
            rated_from: part("rated_from")?,
            patient: part("patient")?,
            counsellor: part("counsellor")?,
            rate_patient: part("rate_patient")?,
            rate_counsellor: part("rate_counsellor")?,
            rate_session: part("rate_session")?,
        })
    }

    pub fn speaker(&self, speaker: Speaker) -> &str {
        match speaker {
            Speaker::Patient => &self.patient,
            Speaker::Counsellor => &self.counsellor,
        }
    }
}
