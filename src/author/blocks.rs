//! The headings, list items and paragraphs of plain text or Markdown.

use regex::Regex;

use crate::base::error::{Error, Result};

/// Unpunctuated text up to this many characters may be a heading.
const LONGEST_HEADING: usize = 80;

#[derive(PartialEq)]
pub(super) enum Mark {
    /// With its depth.
    Heading(usize),
    Number(String),
    Bullet,
    None,
}

pub(super) struct Block {
    pub mark: Mark,
    pub indent: usize,
    pub text: String,
}

impl Block {
    pub fn leads(&self) -> bool {
        self.text.ends_with([':', '：'])
    }

    pub fn is_bare(&self) -> bool {
        self.text.chars().count() <= LONGEST_HEADING && !ends_sentence(&self.text) && !self.leads()
    }

    /// Whether an indented line completes this item, as its exceptions do.
    fn takes(&self, mark: &Mark, indent: usize) -> bool {
        indent > self.indent
            && match (&self.mark, mark) {
                (Mark::Bullet, Mark::Bullet | Mark::Number(_) | Mark::None) => true,
                (Mark::Number(_), Mark::None) => self.leads(),
                _ => false,
            }
    }

    /// Whether a line straight below this list item leads into a new list, and is not the item's own wrapped text.
    fn gives_way_to(&self, line: &Self, above_item: bool) -> bool {
        let fresh = ends_sentence(&self.text) || line.text.starts_with(char::is_uppercase);
        self.mark != Mark::None && (line.leads() || line.is_bare() && above_item) && line.indent <= self.indent && fresh
    }
}

fn ends_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '”', '»', ')']).ends_with(['.', '!', '?', ';', '。', '！', '？', '；'])
}

pub(super) fn blocks(code: &str) -> Result<Vec<Block>> {
    let pattern = |source: &str| Regex::new(source).map_err(Error::invalid);
    let hidden = pattern(r"(?s)<!--.*?-->|\A---\n\w+:.*?\n---\n|\*\*")?;
    let number = r"(?:(?i:article|section|clause|rule|статья|раздел|глава|пункт|§)\s*)";
    let number = format!(r"{number}(\d+(?:\.\d+)*)[.:]|(\d+(?:\.\d+)+|[A-Z]\.\d+(?:\.\w\w?)*)\.?|(\d{{1,3}})[.)]");
    let number = pattern(&format!(r"^(?:(?:{number})\s+|(?:(\d{{1,3}})、|第(\w{{1,5}}?)条)\s*)"))?;
    let bullet = pattern(r"^(?:(?:[-*+•–—]|\(?(?:\p{Ll}|[ivx]{2,4})[.)]|\(\d+\))\s+|（\w{1,3}）\s*)")?;
    let code = code.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let code = hidden.replace_all(&code, "");
    // Text saved from a word processor has a blank line under its title at most. There, each line is a paragraph.
    let spaced = code.trim().lines().filter(|line| line.trim().is_empty()).count() > 1;
    let is_item = |line: &str| number.is_match(line.trim()) || bullet.is_match(line.trim());
    let listed = code.lines().any(is_item);
    let (mut blocks, mut open) = (Vec::<Block>::new(), false);
    for (line, above_item) in code.lines().zip(code.lines().skip(1).map(is_item).chain([false])) {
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
        let line = Block { mark, indent, text: text.into_owned() };
        match blocks.last_mut() {
            Some(block) if open && line.mark == Mark::None && !block.gives_way_to(&line, above_item) => {
                block.text.extend([" ", &line.text])
            }
            Some(block) if block.takes(&line.mark, indent) => {
                let unpunctuated = block.text.ends_with(char::is_alphanumeric);
                block.text.extend([if unpunctuated { "; " } else { " " }, &line.text]);
            }
            _ => blocks.push(line),
        }
        open = !ends;
    }
    Ok(blocks)
}
