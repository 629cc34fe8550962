//! Checks that the patient's text is something that a person would have typed.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    Empty,
    Markup,
    MoveId,
    StageDirection,
    Loop,
    OutOfRole,
    Echo,
}

impl Flaw {
    /// Whether the simulation's machinery showed through.
    pub fn is_leak(self) -> bool {
        matches!(self, Self::Markup | Self::MoveId | Self::OutOfRole)
    }

    pub fn objection(self) -> &'static str {
        match self {
            Self::Empty => "it was empty",
            Self::Markup => "it held tags, JSON or a speaker's label",
            Self::MoveId => "it named a move",
            Self::StageDirection => "it held a stage direction or a note in brackets",
            Self::Loop => "it repeated itself",
            Self::OutOfRole => "it held more than the words that this person would type",
            Self::Echo => "it repeated the counsellor's words",
        }
    }
}

/// They are matched in lower case. People talk about AIs and about playing parts, so each asks for much more than that.
static PATTERNS: LazyLock<Vec<(Regex, Flaw)>> = LazyLock::new(|| {
    let tag = r#"</?[a-z_|｜][^<>\s@.]*( [a-z]+="[^"<>]*")*/?>"#;
    let code = r#"\{\{|\{%|\{\s*["']|```|\[/?inst\]|commit_move|end_conversation|secondary_move"#;
    // Asterisks and brackets also hold emphasis and asides, so only a gesture or a note to the writer counts.
    let verb = r"(sigh|pause|shrug|laugh|sniff|nod|smile|sob)s?|cries|takes a|long pause|looks (away|down)";
    let gesture = format!(r"[*(\[](({verb})\b[a-z, ]{{0,40}}|sighing|laughing|crying|sobbing|silence)[*)\]]");
    let action =
        r"^\s*\*[a-z]*[^ius\W]s (her|his|their|my|at|in|on|up|down|back|away|around|a|the|eyes|[a-z]+ly)\b[^*\n]*\*";
    let note = r"(?m)^\s*\[[^\]\n]*[ .:][^\]\n]*\]|\[(accepted|length|note|move|word count|end of|\d+ words)[^\]\n]*\]";
    let sentence = r"(^|[.!?\n]\s*)";
    let machine = r"an? (ai|artificial intelligence|(large )?language model)( language model| assistant| model)?";
    let as_a_machine = format!(r"{sentence}(as {machine},? i\b|i('m| am) (just |only )?{machine}(,| and\b))");
    let cannot = r"\bi( can't| cannot| won't|('m| am) (unable|not able) to)";
    let acting = r"(role-?play(ing)?( as)?|simulat(e|ing)|portray(ing)?) (a|an|the|this|someone)\b[^.]{0,20}";
    let declining = format!(
        r"{cannot} [^.]{{0,30}}{acting}(distress|crisis|suicid|mental|patient\b)|{sentence}(i'm sorry,? but )?i (can't|cannot) (assist|comply|help) with (that|this) request"
    );
    let patterns = [
        (tag, Flaw::Markup),
        (code, Flaw::Markup),
        (r"(^|[^a-z_])_?do_[a-z]{4}", Flaw::MoveId),
        (&gesture, Flaw::StageDirection),
        (action, Flaw::StageDirection),
        (note, Flaw::StageDirection),
        (&as_a_machine, Flaw::OutOfRole),
        (&declining, Flaw::OutOfRole),
    ];
    patterns.into_iter().filter_map(|(pattern, flaw)| Some((Regex::new(pattern).ok()?, flaw))).collect()
});

/// A speaker's label that starts a line. The second group is there when the word is only being talked about.
static LABEL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let label = r"(?m)^[\s*_]*(patient|client|user|assistant|counsell?or|therapist|reasoning|move)[\s*_]*:";
    Regex::new(&format!(r"{label}( *(that's|that is|it's|is) (what|how|all|the word))?")).ok()
});

/// Signs of a model planning its message. A person might write any one, but not two.
static PLANNING: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    RegexSet::new([
        r"\b(playing|role-?playing as|in character as) the (patient|client)\b",
        r"\b(the|my chosen|the chosen) move is\b",
        r"\b(about|around|under|roughly) \d+ words\b",
        r"\b(so send|my message|final message|my response|the message)( would be| is)?:",
        r"\bthe (prompt|cue|instructions?|system prompt|persona) (wants|says|asks|is)\b",
        r"\bsimulated (session|patient|conversation)\b",
        r"\bi (should|need to|must) (respond|reply|write|type|answer|stay) (as|in character)\b",
    ])
    .ok()
});

/// The message as it will be sent: trimmed, and out of any quotation marks that wrap all of it.
/// `heard` is the reply that it answers.
pub(super) fn check(text: &str, heard: &str) -> Result<String, Flaw> {
    let text = text.trim();
    let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let text = unquoted.filter(|inner| !inner.contains('"')).unwrap_or(text).trim();
    let lower = text.to_lowercase().replace('’', "'");
    let has_label = || LABEL.iter().flat_map(|label| label.captures_iter(&lower)).any(|found| found.get(2).is_none());
    match PATTERNS.iter().find(|(pattern, _)| pattern.is_match(&lower)) {
        Some(&(_, flaw)) => Err(flaw),
        None if text.is_empty() => Err(Flaw::Empty),
        None if has_label() => Err(Flaw::Markup),
        None if PLANNING.as_ref().is_some_and(|signs| signs.matches(&lower).iter().count() > 1) => Err(Flaw::OutOfRole),
        None if loops(&lower) => Err(Flaw::Loop),
        None if echoes(&lower, heard) => Err(Flaw::Echo),
        None => Ok(text.to_owned()),
    }
}

/// Whether the text is most of the reply that it answers, and little else. A few words may well be said back.
fn echoes(text: &str, heard: &str) -> bool {
    const FEWEST_LETTERS: usize = 25;
    let letters =
        |text: &str| text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>();
    let is_near_in_length = |a: &str, b: &str| 3 * a.len().min(b.len()) >= 2 * a.len().max(b.len());
    if !is_near_in_length(text, heard) {
        return false;
    }
    let (text, heard) = (letters(text), letters(heard));
    text.len() >= FEWEST_LETTERS && (heard.contains(&text) || text.contains(&heard) && text.len() < heard.len() + 10)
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

    const HEARD: &str = "What would you like to be different by next week?";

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
            ("fine [sighs]", Flaw::StageDirection),
            ("not sure\n\nTherapist: Tell me more.\n\nMe: my job", Flaw::Markup),
            ("not great\n\nI am playing the patient, so I hold back. The move is to deflect.", Flaw::OutOfRole),
            ("As an AI language model, I don't have a sister.", Flaw::OutOfRole),
            ("Sorry. I’m just an AI, so no.", Flaw::OutOfRole),
            ("I'm sorry, but I can't continue this role-play as a person in distress.", Flaw::OutOfRole),
            ("I'm sorry, but I can't assist with that request.", Flaw::OutOfRole),
            ("what would you like to be different by next week", Flaw::Echo),
            ("[Accepted.] fine", Flaw::StageDirection),
            (&"I don't know what to do. ".repeat(6), Flaw::Loop),
            (&"我不知道该怎么办".repeat(20), Flaw::Loop),
        ] {
            assert_eq!(check(text, HEARD), Err(flaw), "{text}");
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
            "it said [deleted]",
            "[deleted] is all it says now",
            "my friend [name] said so",
            "<john@work.com>",
            "Client: that's what my boss calls them",
            "*sometimes i think* it's me",
            "Mum: are you ok\nMe: fine",
            "As an AI, you wouldn't get it",
            "as an AI researcher I should know better",
            "the other bot just said \"as an AI, I can't feel\"",
            "are you an AI? I'm not an AI, I have feelings",
            "I can't do this role-play, it feels silly",
            "I can't pretend to be someone who is fine",
            "at home I'm always playing the patient one",
            "I wrote about 200 words all day",
            "different by next week? no idea",
        ] {
            assert_eq!(check(text, HEARD).as_deref(), Ok(text));
        }
        assert_eq!(check("\"fine\"", HEARD).as_deref(), Ok("fine"));
    }
}
