//! Which prompt cache a model has, and where a request marks the text that is worth keeping in it.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::request::Line;
use crate::base::draw::digest;
use crate::model::{Request, Reuse};

/// A request may write four entries, and one of them is for the instructions.
const MARKS_AFTER_THE_SYSTEM: usize = 3;

/// OpenAI's models from before GPT-5.6, which cache any prefix and refuse breakpoints.
static BEFORE_BREAKPOINTS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(ft:)?(o\d|chatgpt|gpt-([34]|oss|5($|-|\.[0-5](\D|$))))").ok());

/// An endpoint's `cache`: whose rules it follows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CacheStyle {
    #[default]
    Automatic,
    OpenAi,
    Anthropic,
    /// Those of the maker in the model's name.
    OpenRouter,
    None,
}

/// How one model's cache finds what a prompt shares with earlier ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CacheRule {
    None,
    /// Any shared start is found, and writing is free.
    Prefix,
    /// Only at a `prompt_cache_breakpoint`.
    OpenAi,
    /// Only at a `cache_control`, and only under the same `tool_choice` and format.
    Anthropic,
}

impl CacheStyle {
    pub fn rule_for(self, model: &str) -> CacheRule {
        let is_older = || BEFORE_BREAKPOINTS.as_ref().is_some_and(|older| older.is_match(model));
        match (self, model.split_once('/')) {
            (Self::None, _) => CacheRule::None,
            (Self::OpenAi, _) if !is_older() => CacheRule::OpenAi,
            (Self::Anthropic, _) | (Self::OpenRouter, Some(("anthropic", _))) => CacheRule::Anthropic,
            (Self::OpenRouter, Some(("openai", model))) => Self::OpenAi.rule_for(model),
            _ => CacheRule::Prefix,
        }
    }
}

impl CacheRule {
    /// Whether only marked text is cached, at a higher price than reading it.
    pub fn needs_marks(self) -> bool {
        matches!(self, Self::OpenAi | Self::Anthropic)
    }

    /// The tokens below which nothing is cached.
    pub fn shortest_prefix(self) -> usize {
        match self {
            Self::OpenAi => 1024,
            Self::Anthropic => 512,
            Self::Prefix | Self::None => 64,
        }
    }

    /// Marks a block of content.
    pub(super) fn mark(self, block: &mut Value) {
        match self {
            Self::OpenAi => block["prompt_cache_breakpoint"] = json!({ "mode": "explicit" }),
            Self::Anthropic => block["cache_control"] = json!({ "type": "ephemeral" }),
            Self::Prefix | Self::None => {}
        }
    }
}

/// Where one request is marked. Older marks stay beside the newest, since a cache is looked up at marks too.
pub(super) struct Marks {
    pub rule: CacheRule,
    /// The lines that are marked at their end.
    lines: Vec<usize>,
    /// The line that is sent in pieces, and where they end.
    divided: Option<(usize, Vec<usize>)>,
}

impl Marks {
    pub fn new(rule: CacheRule, reuse: &Reuse, lines: &[Line]) -> Self {
        let mut marks = Self { rule, lines: Vec::new(), divided: None };
        if !rule.needs_marks() {
            return marks;
        }
        marks.lines.extend(matches!(lines.first(), Some(Line::System(_))).then_some(0));
        let said_to_the_model = |&index: &usize| matches!(lines[index], Line::User(_) | Line::Call { .. });
        let mut latest = (0..lines.len()).rev().filter(said_to_the_model);
        match reuse {
            Reuse::Instructions => {}
            Reuse::Conversation => marks.lines.extend(latest.take(MARKS_AFTER_THE_SYSTEM)),
            Reuse::UpTo(offsets) => marks.divided = latest.next().map(|index| (index, offsets.clone())),
        }
        marks
    }

    pub fn ends_line(&self, index: usize) -> bool {
        self.lines.contains(&index)
    }

    /// The text of the line at `index`, as blocks of this `kind`.
    pub fn blocks(&self, index: usize, text: &str, kind: &str) -> Vec<Value> {
        let ends = self.divided.as_ref().filter(|(line, _)| *line == index).map_or(&[][..], |(_, ends)| ends);
        let mut blocks = Vec::new();
        let mut add = |text: &str, is_marked: bool| {
            let mut block = json!({ "type": kind, "text": text });
            if is_marked {
                self.rule.mark(&mut block);
            }
            blocks.push(block);
        };
        let mut start = 0;
        for (number, &end) in ends.iter().enumerate() {
            let Some(piece) = text.get(start..end).filter(|_| end < text.len()) else { break };
            add(piece, number + MARKS_AFTER_THE_SYSTEM >= ends.len());
            start = end;
        }
        add(&text[start..], self.ends_line(index));
        blocks
    }

    /// A line keeps one form whether or not it is marked, so that the prompt's start never changes.
    pub fn content<'a>(&self, index: usize, text: &'a str, kind: &str) -> Content<'a> {
        match self.rule.needs_marks() && !text.is_empty() {
            true => Content::Blocks(self.blocks(index, text, kind)),
            false => Content::Text(text),
        }
    }

    /// OpenAI's `prompt_cache_options`. Without them, every request pays to write its last message.
    pub fn options(&self) -> Option<Value> {
        (self.rule == CacheRule::OpenAi).then(|| json!({ "mode": "explicit" }))
    }

    /// OpenAI's `prompt_cache_key`, which sends the requests that share most to one machine.
    pub fn key(&self, request: &Request, lines: &[Line]) -> Option<String> {
        let at = &request.position;
        let shared = || match (&request.reuse, lines.first()) {
            (Reuse::Instructions, Some(Line::System(text))) => digest(text),
            _ => digest(&(at.role, &at.subject, at.session)),
        };
        (self.rule == CacheRule::OpenAi).then(|| format!("{:032x}", shared()))
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Content<'a> {
    Text(&'a str),
    Blocks(Vec<Value>),
}

/// Whether a server's refusal is of the marks.
pub(super) fn is_about_marks(refusal: &str) -> bool {
    ["prompt_cache", "cache_control"].iter().any(|field| refusal.contains(field))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_name_decides_its_rule() {
        for older in ["gpt-4o", "gpt-4.1-mini", "gpt-5", "gpt-5-mini", "gpt-5.5", "gpt-5.2-pro", "o3", "ft:gpt-4o:a"] {
            assert_eq!(CacheStyle::OpenAi.rule_for(older), CacheRule::Prefix, "{older}");
        }
        for newer in ["gpt-5.6-terra", "gpt-5.10", "gpt-6.1-sol", "our-deployment"] {
            assert_eq!(CacheStyle::OpenAi.rule_for(newer), CacheRule::OpenAi, "{newer}");
        }
        let routed = ["anthropic/claude-sonnet-5-5", "openai/gpt-6.1-sol", "openai/gpt-4o", "deepseek/deepseek-v4"];
        let rules = [CacheRule::Anthropic, CacheRule::OpenAi, CacheRule::Prefix, CacheRule::Prefix];
        assert_eq!(routed.map(|model| CacheStyle::OpenRouter.rule_for(model)), rules);
    }
}
