//! TOML documents, with errors that show the line.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::base::error::{Error, Result, suggest};

/// The text of a TOML document, and what to call it in messages.
#[derive(Debug, Clone)]
pub(crate) struct TomlFile {
    name: String,
    text: String,
}

impl TomlFile {
    pub fn new(name: impl Display, text: impl Into<String>) -> Self {
        Self { name: name.to_string(), text: text.into() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(path.display(), super::read(path)?))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let mut message = reword(error.message());
            let line = error.span().and_then(|span| self.line_at(span.start));
            if line.is_some_and(|line| line.contains(['\u{a0}', '“', '”'])) {
                message += "; this line has a non-breaking space or a curly quote, so retype it";
            }
            self.show(error.span(), &message)
        })
    }

    /// The line that holds a byte.
    fn line_at(&self, offset: usize) -> Option<&str> {
        let lines_before = self.text.get(..offset)?.matches('\n').count();
        self.text.lines().nth(lines_before)
    }

    /// An error about the value at a dotted path such as `counsellors.1.model`.
    /// It points at as much of the path as the document has.
    pub fn error(&self, path: &str, message: impl Display) -> Error {
        self.show(self.find(path), &message.to_string())
    }

    fn find(&self, path: &str) -> Option<Range<usize>> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let mut value = &root;
        let mut span = None;
        for step in path.split('.') {
            let Some(next) = value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)) else { break };
            value = next.get_ref();
            span = Some(next.span());
        }
        span
    }

    fn show(&self, span: Option<Range<usize>>, message: &str) -> Error {
        let Some(span) = span.filter(|span| span.end > 0 && self.text.get(span.clone()).is_some()) else {
            return Error::Invalid(format!("{}: {message}", self.name));
        };
        // An API key pasted into a study by mistake must not be echoed into a log.
        if self.line_at(span.start).is_some_and(may_hold_secret) {
            let number = self.text[..span.start].matches('\n').count() + 1;
            return Error::Invalid(format!("{}:{number}: {message}", self.name));
        }
        let snippet = Snippet::source(&self.text).path(&self.name).annotation(AnnotationKind::Primary.span(span));
        let report = [Level::ERROR.no_name().primary_title(message).element(snippet)];
        Error::Invalid(Renderer::plain().render(&report))
    }
}

fn may_hold_secret(line: &str) -> bool {
    const SECRET_KEYS: [&str; 7] = ["key", "pass_env", "secret", "auth", "headers", "password", "base_url"];
    let line = line.to_lowercase();
    let key = line.split('=').next().unwrap_or_default();
    SECRET_KEYS.iter().any(|word| key.contains(word)) || line.contains("api_key")
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a suggestion.
fn reword(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), names.next()) {
        (Some("unknown field"), Some(name)) => format!("unknown key `{name}`; {}", suggest(name, names)),
        (Some("unknown variant"), Some(name)) => format!("unknown value `{name}`; {}", suggest(name, names)),
        (Some("missing field"), Some(name)) => format!("the key `{name}` is missing; add it"),
        _ => without_rust_types(message),
    }
}

fn without_rust_types(message: &str) -> String {
    let mut message = message.to_owned();
    for integer in ["u32", "u64", "usize", "u8", "u16"] {
        message = message.replace(&format!("expected {integer}"), "expected a whole number, 0 or more");
    }
    message
        .replace("expected f64", "expected a number")
        .replace("expected a sequence", "expected a list: [...] for values, or [[double brackets]] for tables")
}
