//! Reasoning that a model writes into its content, between tags.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

static TAG: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i-u:</?think(ing)?>)|</?thought>|\[/?THINK\]").ok());
/// A worksheet can have these as blanks to fill in, so they mark reasoning only in content that opens with one.
const AMBIGUOUS: [&str; 4] = ["<thought>", "</thought>", "[THINK]", "[/THINK]"];

/// Parts content into (reasoning, answer). A closing tag alone means that the chat template opened it, and an opening
/// tag alone that the model never finished.
pub(crate) fn split(content: &str) -> (Option<String>, String) {
    let content = content.trim();
    let opens_with_one = AMBIGUOUS.iter().any(|tag| content.starts_with(tag));
    let tags = TAG.iter().flat_map(|pattern| pattern.find_iter(content));
    let mut tags = tags.filter(|tag| opens_with_one || !AMBIGUOUS.contains(&tag.as_str())).peekable();
    // A tag inside a JSON object is only a quotation.
    if tags.peek().is_none() || content.starts_with('{') && serde_json::from_str::<IgnoredAny>(content).is_ok() {
        return (None, content.to_owned());
    }
    let (mut reasoning, mut answer) = (String::new(), String::new());
    let (mut thinking, mut from) = (false, 0);
    for tag in tags {
        let closes = tag.as_str().contains('/');
        if closes && !thinking {
            reasoning += &std::mem::take(&mut answer);
        }
        *(if thinking || closes { &mut reasoning } else { &mut answer }) += &content[from..tag.start()];
        (thinking, from) = (!closes, tag.end());
        if closes && opens_with_one {
            break;
        }
    }
    *(if thinking { &mut reasoning } else { &mut answer }) += &content[from..];
    (Some(reasoning.trim().to_owned()), answer.trim().to_owned())
}

/// What follows the closed block of reasoning that opens the content, or all of it if none does.
pub(crate) fn after_opening(content: &str) -> &str {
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
            ("<think>hm", Some("hm"), ""),
            ("<think>a</think>b</think>Hello", Some("ab"), "Hello"),
            ("Hé <THINKING>a</THINKING>là", Some("a"), "Hé là"),
            ("[THINK]a[/THINK]Hello", Some("a"), "Hello"),
            ("<thought>a</thought>Name the <thought> now", Some("a"), "Name the <thought> now"),
            (r#"{"a": 1}</think>{"a": 2}"#, Some(r#"{"a": 1}"#), r#"{"a": 2}"#),
            (r#"{"quote": "</think>"}"#, None, r#"{"quote": "</think>"}"#),
        ] {
            assert_eq!(split(content), (reasoning.map(String::from), answer.into()), "{content}");
        }
    }

    #[test]
    fn blanks_in_a_worksheet_are_part_of_the_answer() {
        for content in ["I [think] _ and I [THINK] _.", "Say \"I notice <thought>\".", "So <thought>I fail</thought>."]
        {
            assert_eq!(split(content), (None, content.into()));
        }
    }
}
