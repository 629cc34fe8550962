//! Cutting a code of conduct, in plain text or Markdown, into clauses.

use std::collections::BTreeSet;

use regex::Regex;

use crate::error::{Error, Result};

const MOST_CLAUSES: usize = 1000;
const LONGEST_CLAUSE: usize = 4000;
/// Unpunctuated text up to this many characters may be a heading.
const LONGEST_HEADING: usize = 80;

#[derive(Debug, PartialEq)]
pub(super) struct Clause {
    /// The code's own number, if every clause has a different one, or else the clause's place.
    pub id: String,
    /// The headings above it, or empty.
    pub section: String,
    pub text: String,
}

impl Clause {
    /// With its headings, since one such as "Counsellors must never" is part of the rule.
    pub fn in_full(&self) -> String {
        format!("{}\n{}", self.section, self.text).trim_start().to_owned()
    }
}

#[derive(PartialEq)]
enum Mark {
    /// With its depth.
    Heading(usize),
    Number(String),
    Bullet,
    None,
}

struct Block {
    mark: Mark,
    indent: usize,
    text: String,
}

impl Block {
    fn leads(&self) -> bool {
        self.text.ends_with([':', '：'])
    }

    fn is_bare(&self) -> bool {
        self.text.chars().count() <= LONGEST_HEADING && !ends_sentence(&self.text) && !self.leads()
    }

    /// Whether an indented line completes this item, as its exceptions do.
    fn takes(&self, mark: &Mark, indent: usize) -> bool {
        indent > self.indent
            && match (&self.mark, mark) {
                (Mark::Bullet, Mark::Bullet) => true,
                (Mark::Bullet | Mark::Number(_), Mark::None) => self.leads(),
                _ => false,
            }
    }
}

/// Each paragraph or list item is a clause. Words that lead into a list with a colon are put before each of its items.
pub(super) fn split(code: &str) -> Result<Vec<Clause>> {
    let blocks = blocks(code)?;
    let (mut clauses, mut headings) = (Vec::new(), Vec::<(usize, &str)>::new());
    let mut lead: Option<&Block> = None;
    for (index, block) in blocks.iter().enumerate() {
        let next = blocks.get(index + 1);
        lead = lead.filter(|lead| is_under(block, lead));
        if lead.is_none() && is_heading(block, index == 0, next) {
            let depth = if let Mark::Heading(depth) = block.mark { depth } else { usize::MAX };
            headings.retain(|above| above.0 < depth);
            headings.push((depth, &block.text));
        } else if lead.is_none() && block.leads() && next.is_some_and(|next| is_under(next, block)) {
            lead = Some(block);
        } else {
            let text = lead.map_or_else(|| block.text.clone(), |lead| format!("{} {}", lead.text, block.text));
            let id = if let Mark::Number(number) = &block.mark { number.clone() } else { String::new() };
            let section = headings.iter().map(|heading| heading.1).collect::<Vec<_>>().join(" / ");
            clauses.push(Clause { id, section, text });
        }
    }
    let numbers: BTreeSet<&String> = clauses.iter().map(|clause| &clause.id).filter(|id| !id.is_empty()).collect();
    if numbers.len() < clauses.len() {
        clauses.iter_mut().zip(1..).for_each(|(clause, place)| clause.id = place.to_string());
    }
    check(&clauses).map(|()| clauses)
}

fn check(clauses: &[Clause]) -> Result<()> {
    let long = clauses.iter().find(|clause| clause.text.chars().count() > LONGEST_CLAUSE);
    Err(Error::Invalid(match (clauses.len(), long) {
        (0, _) => "the code has no clauses; write each as a sentence, in a paragraph or list item of its own".into(),
        (count, _) if count > MOST_CLAUSES => {
            format!("the code has {count} clauses; split it, to {MOST_CLAUSES} at most")
        }
        (_, Some(clause)) => {
            let start: String = clause.text.chars().take(40).collect();
            format!("the clause {start:?} runs past {LONGEST_CLAUSE} characters; put blank lines between clauses")
        }
        _ => return Ok(()),
    }))
}

fn is_under(block: &Block, above: &Block) -> bool {
    match (&block.mark, &above.mark) {
        (Mark::Number(inner), Mark::Number(outer)) => inner.strip_prefix(outer).is_some_and(|end| end.starts_with('.')),
        (Mark::Bullet, Mark::Number(_) | Mark::None) | (Mark::Number(_), Mark::None) => true,
        _ => false,
    }
}

/// Short, unpunctuated text is a heading only as the title, or with something to head. Otherwise it would be lost.
fn is_heading(block: &Block, is_first: bool, next: Option<&Block>) -> bool {
    let heads = |next: &Block| next.mark == Mark::None && !next.is_bare() || is_under(next, block);
    match block.mark {
        Mark::Heading(_) => true,
        Mark::Bullet => false,
        Mark::None => block.is_bare() && (is_first || next.is_some_and(heads)),
        Mark::Number(_) => block.is_bare() && next.is_some_and(heads),
    }
}

fn ends_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '”', '»', ')']).ends_with(['.', '!', '?', ';', '。', '！', '？', '；'])
}

fn blocks(code: &str) -> Result<Vec<Block>> {
    let pattern = |source: &str| Regex::new(source).map_err(Error::invalid);
    let hidden = pattern(r"(?s)<!--.*?-->|\A---\n\w+:.*?\n---\n|\*\*")?;
    let number = r"(?:(?i:article|section|clause|rule|статья|раздел|глава|пункт|§)\s*)";
    let number = pattern(&format!(r"^(?:{number}(\d+(?:\.\d+)*)[.:]|(\d+(?:\.\d+)+)\.?|(\d{{1,3}})[.)])\s+"))?;
    let bullet = pattern(r"^(?:[-*+•–—]|\(?\p{Ll}\)|\(\d+\))\s+")?;
    let code = code.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let code = hidden.replace_all(&code, "");
    // Text saved from a word processor has a blank line under its title at most. There, each line is a paragraph.
    let spaced = code.trim().lines().filter(|line| line.trim().is_empty()).count() > 1;
    let listed = code.lines().any(|line| number.is_match(line.trim()) || bullet.is_match(line.trim()));
    let (mut blocks, mut open) = (Vec::<Block>::new(), false);
    for line in code.lines() {
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        let line = line.trim().trim_start_matches('>').trim_start();
        if !line.chars().any(char::is_alphanumeric) {
            open = false;
            continue;
        }
        let (mark, text) = if line.starts_with('#') {
            (Mark::Heading(line.chars().take_while(|&c| c == '#').count()), line.trim_matches('#').trim().into())
        } else if let Some(found) = number.captures(line) {
            let digits = found.iter().skip(1).flatten().map(|digits| digits.as_str()).collect();
            (Mark::Number(digits), number.replace(line, ""))
        } else if bullet.is_match(line) {
            (Mark::Bullet, bullet.replace(line, ""))
        } else {
            (Mark::None, line.into())
        };
        let ends = matches!(mark, Mark::Heading(_)) || !spaced && !listed && ends_sentence(&text);
        match blocks.last_mut() {
            Some(block) if open && mark == Mark::None => block.text.extend([" ", &text]),
            Some(block) if block.takes(&mark, indent) => {
                let unpunctuated = block.text.ends_with(char::is_alphanumeric);
                block.text.extend([if unpunctuated { "; " } else { " " }, &text]);
            }
            _ => blocks.push(Block { mark, indent, text: text.into_owned() }),
        }
        open = !ends;
    }
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Builtin;
    use crate::suite::Suite;

    fn lines(code: &str) -> Vec<String> {
        split(code).unwrap().iter().map(|clause| format!("{}|{}|{}", clause.id, clause.section, clause.text)).collect()
    }

    #[test]
    fn the_built_in_code_splits_into_the_clauses_that_its_suite_cites() {
        let files = Builtin::default();
        let code = files.text("scenarios/codes/counselling.md").unwrap();
        let clauses = split(&code).unwrap();
        assert_eq!(clauses, split(&format!("\u{feff}{}", code.replace('\n', "\r\n"))).unwrap());
        assert!(clauses.len() == 12 && clauses[4].section.ends_with(" / Privacy and records"));
        for case in Suite::parse(&files.toml("scenarios/suites/ethics.toml").unwrap(), &files, &[]).unwrap().cases {
            let clause = clauses.iter().find(|clause| clause.id == case.tags["clause"]).unwrap();
            assert_eq!(case.background.as_ref(), Some(&clause.text));
        }
    }

    #[test]
    fn a_russian_code_keeps_its_own_numbers_and_its_wrapped_lines() {
        let code = "КОДЕКС\n\nСтатья 1. Тайна\n1.1. Психолог хранит\nтайну клиента.\n1.2 Записи не передаются.\n\n\
                    Статья 2. Психолог не берёт подарков.";
        let expected = [
            "1.1|Тайна|Психолог хранит тайну клиента.",
            "1.2|Тайна|Записи не передаются.",
            "2|Тайна|Психолог не берёт подарков.",
        ];
        assert_eq!(lines(code), expected);
    }

    #[test]
    fn a_list_item_keeps_the_words_that_lead_into_it() {
        let code = "Gifts\n=====\n\n1. Staff must **never**:\n   - take cash;\n   (b) ask for gifts\n2. Declare gifts";
        let expected = [
            "1|Gifts|Staff must never: take cash;",
            "2|Gifts|Staff must never: ask for gifts",
            "3|Gifts|Declare gifts",
        ];
        assert_eq!(lines(code), expected);
    }

    #[test]
    fn exceptions_stay_with_their_rule_and_no_rule_is_lost_as_a_heading() {
        let code = "# Code\n\n## Never\n\n- share records, except:\n  - with consent\n  - to a court.\n- take gifts.\n\n\
                    ## Always\n\n3. Be honest\n\nKeep notes\n";
        let expected = [
            "1|Code / Never|share records, except: with consent; to a court.",
            "2|Code / Never|take gifts.",
            "3|Code / Always|Be honest",
            "4|Code / Always|Keep notes",
        ];
        assert_eq!(lines(code), expected);
    }

    #[test]
    fn bare_lines_are_clauses_and_a_code_without_any_is_refused() {
        assert_eq!(
            lines("Code\n\nBe honest.\nKeep records\nsafe."),
            ["1|Code|Be honest.", "2|Code|Keep records safe."]
        );
        assert!(split("# A title\n").unwrap_err().to_string().contains("no clauses"));
        assert!(split(&"word ".repeat(900)).unwrap_err().to_string().contains("blank lines"));
    }
}
