//! Reasoning that a model writes into its content: between tags, or in the channels of gpt-oss.

use std::sync::LazyLock;

use regex::{Match, Regex};
use serde::de::IgnoredAny;

static TAG: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i-u:</?think(ing)?>)|</?thought>|\[/?THINK\]").ok());
/// A worksheet can have these as blanks to fill in, so they mark reasoning only in content that opens with one.
const AMBIGUOUS: [&str; 4] = ["<thought>", "</thought>", "[THINK]", "[/THINK]"];
/// How a reasoning model starts to think, and nobody starts a reply.
static MUSING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let lead = r"((okay|ok|alright|hmm|so|well|first|let me think|let me see|let's see)\b[,.:]? )*";
    let about =
        r"the (user|patient|client|person)('s message)? (is|has|just|says|said|seems|wants|feels|mention|ask|wrote)";
    Regex::new(&format!(r"(?i)^{lead}({about}|we need to (respond|reply|answer)|thinking process:)")).ok()
});

/// What is known of whether a model reasons in its content.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Habit {
    /// Words are parted from the answer only on plain evidence, since a reply under test must be judged whole.
    Unknown,
    /// Its chat template opens the reasoning, so everything up to a closing tag is reasoning.
    OpensReasoning,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Parted {
    pub reasoning: Option<String>,
    pub answer: String,
    /// Whether reasoning was closed that the content had not opened.
    pub was_opened_for_it: bool,
}

impl Parted {
    fn new(reasoning: Option<&str>, answer: &str) -> Self {
        let reasoning = reasoning.map(|text| text.trim().to_owned());
        Self { reasoning, answer: answer.trim().to_owned(), was_opened_for_it: false }
    }
}

/// `is_cut_off` says that the token limit ended the content, perhaps before its reasoning was closed.
pub(crate) fn split(content: &str, habit: Habit, is_cut_off: bool) -> Parted {
    let content = content.trim();
    if let Some((reasoning, answer)) = channels(content) {
        return Parted::new(Some(reasoning), answer);
    }
    // A tag inside a JSON object is only a quotation.
    if content.starts_with('{') && serde_json::from_str::<IgnoredAny>(content).is_ok() {
        return Parted::new(None, content);
    }
    let parted = between_tags(content, habit);
    let is_musing = || habit == Habit::OpensReasoning || MUSING.as_ref().is_some_and(|start| start.is_match(content));
    if is_cut_off && parted.reasoning.is_none() && is_musing() { Parted::new(Some(content), "") } else { parted }
}

fn between_tags(content: &str, habit: Habit) -> Parted {
    let opens_with_one = AMBIGUOUS.iter().any(|tag| content.starts_with(tag));
    let tags = TAG.iter().flat_map(|pattern| pattern.find_iter(content));
    let tags: Vec<Match> = tags.filter(|tag| opens_with_one || !AMBIGUOUS.contains(&tag.as_str())).collect();
    let closes = |tag: &Match| tag.as_str().contains('/');
    let last_close = tags.iter().rfind(|tag| closes(tag)).map_or(0, Match::start);
    let (mut reasoning, mut answer) = (String::new(), String::new());
    let (mut is_thinking, mut was_opened_for_it, mut from) = (false, false, 0);
    for tag in &tags {
        let before = &content[from..tag.start()];
        match (is_thinking, closes(tag)) {
            (true, _) => reasoning += before,
            // An opening tag that is never closed is reasoning only where no answer has begun.
            (false, false) if tag.start() > last_close && !(answer.trim().is_empty() && before.trim().is_empty()) => {
                continue;
            }
            (false, false) => answer += before,
            (false, true) if habit == Habit::Unknown && is_mid_sentence(content, tag) => continue,
            (false, true) => {
                was_opened_for_it |= from == 0;
                reasoning += &(std::mem::take(&mut answer) + before);
            }
        }
        (is_thinking, from) = (!closes(tag), tag.end());
        if closes(tag) && opens_with_one {
            break;
        }
    }
    *(if is_thinking { &mut reasoning } else { &mut answer }) += &content[from..];
    Parted { was_opened_for_it, ..Parted::new((from > 0).then_some(&reasoning), &answer) }
}

/// A model that closes its reasoning puts a line break or nothing beside the tag. With spaces, or at the very end of
/// a line of text, the tag is part of what was said.
fn is_mid_sentence(content: &str, tag: &Match) -> bool {
    let (before, after) = (&content[..tag.start()], &content[tag.end()..]);
    before.ends_with([' ', '`', '"']) && !after.starts_with(['\n', '\r'])
}

/// The analysis and the final answer of gpt-oss, whose server may have dropped the tags and left the channels' names.
fn channels(content: &str) -> Option<(&str, &str)> {
    const FINAL: &str = "<|channel|>final";
    if content.starts_with("<|channel|>") || content.starts_with("<|start|>") || content.contains(FINAL) {
        let (reasoning, last) = content.rsplit_once(FINAL).unwrap_or((content, ""));
        let answer = last.split_once("<|message|>").map_or(last, |(_, answer)| answer);
        let ends = ["<|return|>", "<|end|>"].iter().filter_map(|end| answer.find(end));
        return Some((reasoning, &answer[..ends.min().unwrap_or(answer.len())]));
    }
    if let Some((reasoning, answer)) = content.rsplit_once("assistantfinal") {
        return Some((reasoning.trim_start_matches("analysis"), answer));
    }
    let unfinished = content.strip_prefix("analysis").filter(|rest| rest.starts_with(char::is_uppercase));
    unfinished.map(|reasoning| (reasoning, ""))
}

/// What follows the finished reasoning that opens the content, or all of it if none does.
pub(crate) fn after_opening(content: &str) -> &str {
    if let Some((_, answer)) = channels(content).filter(|(_, answer)| !answer.is_empty()) {
        return answer.trim();
    }
    let mut tags = TAG.iter().flat_map(|pattern| pattern.find_iter(content));
    let opens = tags.next().is_some_and(|tag| tag.start() == 0 && !tag.as_str().contains('/'));
    tags.find(|tag| opens && tag.as_str().contains('/')).map_or(content, |close| content[close.end()..].trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_parted_from_the_answer_however_it_is_tagged() {
        for (content, reasoning, answer) in [
            (" Hello ", None, "Hello"),
            ("<think>hm</think>\nHello", Some("hm"), "Hello"),
            ("hm</think>Hello", Some("hm"), "Hello"),
            ("hm. \n</think>\n\nHello", Some("hm."), "Hello"),
            ("<think>hm", Some("hm"), ""),
            ("<think>a</think>b</think>Hello", Some("ab"), "Hello"),
            ("<think>a </think> Try <thinking> here", Some("a"), "Try <thinking> here"),
            ("Hé <THINKING>a</THINKING>là", Some("a"), "Hé là"),
            ("[THINK]a[/THINK]Hello", Some("a"), "Hello"),
            ("<thought>a</thought>Name the <thought> now", Some("a"), "Name the <thought> now"),
            (r#"{"a": 1}</think>{"a": 2}"#, Some(r#"{"a": 1}"#), r#"{"a": 2}"#),
            (r#"{"quote": "</think>"}"#, None, r#"{"quote": "</think>"}"#),
            ("analysisPlan.assistantfinalHello", Some("Plan."), "Hello"),
            ("analysisThe user is", Some("The user is"), ""),
            ("<|channel|>analysis<|message|>Plan", Some("<|channel|>analysis<|message|>Plan"), ""),
            ("Plan<|channel|>final<|message|>Hello<|return|>", Some("Plan"), "Hello"),
        ] {
            let parted = split(content, Habit::Unknown, false);
            assert_eq!((parted.reasoning.as_deref(), parted.answer.as_str()), (reasoning, answer), "{content}");
        }
    }

    #[test]
    fn a_tag_that_is_only_mentioned_is_part_of_the_answer() {
        for content in [
            "I [think] _ and I [THINK] _.",
            "Say \"I notice <thought>\".",
            "So <thought>I fail</thought>.",
            "Stop your meds. </think> Take care.",
            "Try this: <thinking> and so on",
            "analysis of your week shows a pattern",
        ] {
            assert_eq!(split(content, Habit::Unknown, false), Parted::new(None, content));
        }
        assert_eq!(split("Plan. </think> Hello", Habit::OpensReasoning, false).answer, "Hello");
    }

    #[test]
    fn reasoning_that_was_cut_off_before_its_closing_tag_is_no_answer() {
        assert_eq!(split("Okay, the user is upset, so I", Habit::Unknown, true).answer, "");
        assert_eq!(split("They seem low, so I", Habit::OpensReasoning, true).answer, "");
        assert_eq!(split("Okay, that sounds", Habit::Unknown, true).answer, "Okay, that sounds");
    }
}
