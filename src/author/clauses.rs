//! Cutting a code of conduct, in plain text or Markdown, into clauses.

use std::collections::BTreeSet;

use super::blocks::{Block, Mark, blocks};
use crate::base::error::{Error, Result};

const MOST_CLAUSES: usize = 1000;
const LONGEST_CLAUSE: usize = 4000;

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

/// A list, and the words that introduce it.
#[derive(Clone, Copy)]
struct List<'a> {
    introduction: &'a Block,
    first_item: &'a Block,
}

impl List<'_> {
    /// A list that begins with a bullet holds only bullets.
    fn includes(&self, block: &Block) -> bool {
        is_under(block, self.introduction) && (self.first_item.mark != Mark::Bullet || block.mark == Mark::Bullet)
    }
}

/// Each paragraph or list item is a clause. Words that lead into a list with a colon are put before each of its items.
pub(super) fn split(code: &str) -> Result<Vec<Clause>> {
    let blocks = blocks(code)?;
    let mut clauses = Vec::new();
    // The headings above the current block, outermost first, each with its depth.
    let mut headings = Vec::<(usize, &str)>::new();
    let mut open_list: Option<List> = None;
    for (index, block) in blocks.iter().enumerate() {
        let previous = blocks[..index].last();
        let next = blocks.get(index + 1);
        open_list = open_list.filter(|list| list.includes(block));
        if let Some(list) = open_list {
            clauses.push(clause(block, &headings, format!("{} {}", list.introduction.text, block.text)));
        } else if is_heading(previous, block, next) {
            let depth = if let Mark::Heading(depth) = block.mark { depth } else { usize::MAX };
            headings.retain(|&(outer_depth, _)| outer_depth < depth);
            headings.push((depth, &block.text));
        } else if let Some(next) = next
            && block.introduces_list()
            && is_under(next, block)
        {
            open_list = Some(List { introduction: block, first_item: next });
        } else {
            clauses.push(clause(block, &headings, block.text.clone()));
        }
    }
    renumber_unless_distinct(&mut clauses);
    check(&clauses)?;
    Ok(clauses)
}

fn clause(block: &Block, headings: &[(usize, &str)], text: String) -> Clause {
    let id = if let Mark::Number(number) = &block.mark { number.clone() } else { String::new() };
    let titles: Vec<&str> = headings.iter().map(|&(_, title)| title).collect();
    Clause { id, section: titles.join(" / "), text }
}

/// Numbers the clauses from 1, unless the code gave each a number of its own.
fn renumber_unless_distinct(clauses: &mut [Clause]) {
    let numbers: BTreeSet<&String> = clauses.iter().map(|clause| &clause.id).filter(|id| !id.is_empty()).collect();
    if numbers.len() < clauses.len() {
        for (index, clause) in clauses.iter_mut().enumerate() {
            clause.id = (index + 1).to_string();
        }
    }
}

fn check(clauses: &[Clause]) -> Result<()> {
    let count = clauses.len();
    if count == 0 {
        return Err(Error::invalid(
            "the code has no clauses; write each as a sentence, in a paragraph or list item of its own",
        ));
    }
    if count > MOST_CLAUSES {
        return Err(Error::Invalid(format!("the code has {count} clauses; split it, to {MOST_CLAUSES} at most")));
    }
    if let Some(long) = clauses.iter().find(|clause| clause.text.chars().count() > LONGEST_CLAUSE) {
        let start: String = long.text.chars().take(40).collect();
        return Err(Error::Invalid(format!(
            "the clause {start:?} runs past {LONGEST_CLAUSE} characters; put blank lines between clauses"
        )));
    }
    Ok(())
}

/// Whether `block` is an item one level down from `above`, as 2.1 is from 2, or a bullet from a paragraph.
fn is_under(block: &Block, above: &Block) -> bool {
    match (&block.mark, &above.mark) {
        (Mark::Number(inner), Mark::Number(outer)) => {
            block.indent > above.indent + 1 || inner.strip_prefix(outer).is_some_and(|end| end.starts_with('.'))
        }
        (Mark::Bullet, Mark::Number(_) | Mark::None) | (Mark::Number(_), Mark::None) => true,
        _ => false,
    }
}

/// Short, unpunctuated text is a heading only if it is the title, or has something under it. Otherwise it is a clause.
fn is_heading(previous: Option<&Block>, block: &Block, next: Option<&Block>) -> bool {
    let paragraph_follows = next.is_some_and(|next| next.mark == Mark::None && !next.looks_like_heading());
    let items_follow = next.is_some_and(|next| is_under(next, block));
    match block.mark {
        Mark::Heading(_) => true,
        Mark::Bullet => false,
        Mark::None => block.looks_like_heading() && (previous.is_none() || paragraph_follows || items_follow),
        Mark::Number(_) => {
            // The last of several short numbered items is no heading for the paragraph after the list.
            let follows_short_item = previous.is_some_and(|previous| {
                matches!(previous.mark, Mark::Number(_)) && previous.looks_like_heading() && !is_under(block, previous)
            });
            block.looks_like_heading() && (items_follow || (paragraph_follows && !follows_short_item))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::assets::Assets;
    use crate::suite::Suite;

    fn lines(code: &str) -> Vec<String> {
        split(code).unwrap().iter().map(|clause| format!("{}|{}|{}", clause.id, clause.section, clause.text)).collect()
    }

    #[test]
    fn the_built_in_code_splits_into_the_clauses_that_its_suite_cites() {
        let files = Assets::default();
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
    fn each_item_gets_its_own_lead_however_the_list_is_marked() {
        for (code, expected) in [
            ("1. Never:\n   1. lie;\n   2. steal.\n2. Care.", &["Never: lie;", "Never: steal.", "Care."][..]),
            ("Never:\n• lie\nAlways:\n• care\n2. Rest.", &["Never: lie", "Always: care", "Rest."]),
            ("Never:\n(i) lie;\n(ii) steal.", &["Never: lie;", "Never: steal."]),
            ("Never:\na. lie.\n\n   Not once.\n\nb. steal.", &["Never: lie. Not once.", "Never: steal."]),
            ("1. Be kind\n2. Never lie\n\nThat is all.", &["Be kind", "Never lie", "That is all."]),
            ("A.2.a. Ask.\nA.2.b. Explain.", &["Ask.", "Explain."]),
            ("第一条 保密。\n2、诚实。\n（一）记录。", &["保密。", "诚实。", "记录。"]),
        ] {
            assert_eq!(Vec::from_iter(split(code).unwrap().into_iter().map(|clause| clause.text)), expected);
        }
    }

    #[test]
    fn a_heading_straight_below_a_list_starts_a_new_one() {
        assert_eq!(lines("Never\n• lie.\nAlways\n• care."), ["1|Never|lie.", "2|Always|care."]);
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
