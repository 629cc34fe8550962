//! A call that was paid for.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::{BYTES_PER_TOKEN, Position, Reply, Request, ResponseFormat, Turn, Usage};

#[derive(Debug)]
pub(crate) struct Call {
    pub position: Position,
    /// As the study names it.
    pub model: String,
    /// Of the request. A reply is replayed only to the same request at the same position.
    pub digest: String,
    /// Bytes of text in the request.
    pub sent: usize,
    pub reply: Reply,
    pub prompt: Prompt,
}

/// Whether the server read all of a call's prompt.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Prompt {
    Unchecked,
    Whole,
    /// The call is kept for its cost and never replayed. Nor are these earlier ones, which it showed to be cut too.
    Cut(Vec<Position>),
}

impl Call {
    pub fn new(model: &str, request: &Request, reply: Reply, prompt: Prompt) -> Self {
        let sent = request.turns.iter().map(Turn::bytes).sum();
        Self {
            position: request.position.clone(),
            model: model.into(),
            digest: fingerprint(request),
            sent,
            reply,
            prompt,
        }
    }

    /// The server's count, or else a guess from the text, so that a budget still binds.
    pub fn usage_or_guess(&self) -> Usage {
        let written = self.reply.text.len() + self.reply.reasoning.as_ref().map_or(0, String::len);
        let [input, output] = [self.sent, written].map(|bytes| (bytes / BYTES_PER_TOKEN) as u64);
        self.reply.usage.unwrap_or(Usage { input, output, ..Usage::default() })
    }
}

/// Part of the run folder's format. Each text is hashed where it lies, since requests are long.
pub(super) fn fingerprint(request: &Request) -> String {
    let chain = |so_far: u64, text: &str| xxh3_64_with_seed(text.as_bytes(), so_far);
    let start = match &request.format {
        ResponseFormat::Text => 0,
        ResponseFormat::TextBeside(schema) => chain(1, &schema.name),
        ResponseFormat::Json(schema) => chain(2, &schema.name),
    };
    let digest = request.turns.iter().fold(start, |so_far, turn| match turn {
        Turn::System(text) => chain(chain(so_far, "system"), text),
        Turn::User(text) => chain(chain(so_far, "user"), text),
        Turn::Assistant { text, .. } => chain(chain(so_far, "assistant"), text),
        Turn::Call { answer, result, .. } => chain(chain(so_far, answer), result),
    });
    format!("{digest:016x}")
}
