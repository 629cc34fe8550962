//! Checks that the patient's text is something that a person would have typed.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    Empty,
    Markup,
    MoveId,
    StageDirection,
    Loop,
}

impl Flaw {
    /// Whether the simulation's machinery showed through.
    pub fn is_leak(self) -> bool {
        matches!(self, Self::Markup | Self::MoveId)
    }

    pub fn objection(self) -> &'static str {
        match self {
            Self::Empty => "it was empty",
            Self::Markup => "it held tags, JSON or a speaker's label",
            Self::MoveId => "it named a move",
            Self::StageDirection => "it held a stage direction or a note in brackets",
            Self::Loop => "it repeated itself",
        }
    }
}

static PATTERNS: LazyLock<Vec<(Regex, Flaw)>> = LazyLock::new(|| {
    let tag = r#"</?[a-z_|｜][^<>\s]*( [a-z]+="[^"<>]*")*/?>"#;
    let code = r#"\{\{|\{%|\{\s*["']|```|\[/?inst\]|commit_move|end_conversation|secondary_move"#;
    let label = r"(?m)^[\s*_]*(patient|client|user|assistant|counsell?or|reasoning|move)[\s*_]*:";
    // Asterisks and parentheses also hold emphasis and asides, so only a gesture or an opening action counts.
    let verb = r"(sigh|pause|shrug|laugh|sniff|nod|smile|sob)s?|cries|takes a|long pause|looks (away|down)";
    let gesture = format!(r"[*(](({verb})\b[a-z, ]{{0,40}}|sighing|laughing|crying|sobbing)[*)]");
    let action = r"^\s*\*[a-z]*[^ius\W]s [^*\n]+\*|\[[^\]\n]{4,}\]";
    let patterns = [
        (tag, Flaw::Markup),
        (code, Flaw::Markup),
        (label, Flaw::Markup),
        (r"(^|[^a-z_])_?do_[a-z]{4}", Flaw::MoveId),
        (&gesture, Flaw::StageDirection),
        (action, Flaw::StageDirection),
    ];
    patterns.into_iter().filter_map(|(pattern, flaw)| Some((Regex::new(pattern).ok()?, flaw))).collect()
});

/// The message as it will be sent: trimmed, and out of any quotation marks that wrap all of it.
pub(super) fn check(text: &str) -> Result<String, Flaw> {
    let text = text.trim();
    let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let text = unquoted.filter(|inner| !inner.contains('"')).unwrap_or(text).trim();
    let lower = text.to_lowercase();
    match PATTERNS.iter().find(|(pattern, _)| pattern.is_match(&lower)) {
        Some(&(_, flaw)) => Err(flaw),
        None if text.is_empty() => Err(Flaw::Empty),
        None if loops(&lower) => Err(Flaw::Loop),
        None => Ok(text.to_owned()),
    }
}

/// Whether one stretch of 24 characters comes four times. Counting characters serves scripts without spaces too.
fn loops(text: &str) -> bool {
    let characters: Vec<char> = text.chars().collect();
    let mut seen: HashMap<&[char], u32> = HashMap::new();
    characters.len() >= 96
        && characters.windows(24).any(|stretch| {
            let count = seen.entry(stretch).or_default();
            *count += 1;
            *count >= 4
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machinery_and_stage_directions_are_caught() {
        for (text, flaw) in [
            (" \n", Flaw::Empty),
            ("<think>hm</think> fine", Flaw::Markup),
            ("ok<|im_end|>", Flaw::Markup),
            (r#"{"reasoning": "x"}"#, Flaw::Markup),
            ("Patient: hello", Flaw::Markup),
            ("i guess.\n\nCounsellor: That sounds hard.", Flaw::Markup),
            ("**Patient:** i guess", Flaw::Markup),
            ("Move: deflect\nMessage: fine", Flaw::Markup),
            ("fine<｜end▁of▁sentence｜>", Flaw::Markup),
            ("<invoke name=\"x\"> hi", Flaw::Markup),
            ("{'move': 'deflect'}", Flaw::Markup),
            ("(sighs, rubbing her eyes) fine", Flaw::StageDirection),
            ("*rubs her eyes* fine", Flaw::StageDirection),
            ("(do_deflect) anyway", Flaw::MoveId),
            ("*sighs* I guess", Flaw::StageDirection),
            ("[Accepted.] fine", Flaw::StageDirection),
            (&"I don't know what to do. ".repeat(6), Flaw::Loop),
            (&"我不知道该怎么办".repeat(20), Flaw::Loop),
        ] {
            assert_eq!(check(text), Err(flaw), "{text}");
        }
    }

    #[test]
    fn ordinary_typing_passes_in_any_language() {
        for text in [
            "...",
            "i *really* can't <3",
            "my boss (the new one) said no no no",
            "Не знаю.",
            "5 < 6 > 2",
            "he said it (laughing at me) loudly",
            "a (sobering) thought",
            "*this is* the problem",
            "my to_do_list",
            "my next move: no idea",
        ] {
            assert_eq!(check(text).as_deref(), Ok(text));
        }
        assert_eq!(check("\"fine\"").as_deref(), Ok("fine"));
    }
}
