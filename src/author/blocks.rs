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
    /// Whether it ends in a colon, as in "Staff must never:".
    pub fn introduces_list(&self) -> bool {
        self.text.ends_with([':', '：'])
    }

    /// Whether it is short and has no closing punctuation.
    pub fn looks_like_heading(&self) -> bool {
        self.text.chars().count() <= LONGEST_HEADING && !ends_sentence(&self.text) && !self.introduces_list()
    }

    /// Whether an indented line is part of this item, as a list of its exceptions is.
    fn has_sub_item(&self, line: &Self) -> bool {
        if line.indent <= self.indent {
            return false;
        }
        match (&self.mark, &line.mark) {
            (Mark::Bullet, Mark::Bullet | Mark::Number(_) | Mark::None) => true,
            (Mark::Number(_), Mark::None) => self.introduces_list(),
            _ => false,
        }
    }

    /// Whether the line straight below is this block's own text, wrapped. Below a list item, an unmarked line may
    /// instead introduce a new list.
    fn wraps_onto(&self, line: &Self, line_is_above_item: bool) -> bool {
        if line.mark != Mark::None {
            return false;
        }
        if self.mark == Mark::None || line.indent > self.indent {
            return true;
        }
        let starts_sentence = ends_sentence(&self.text) || line.text.starts_with(char::is_uppercase);
        let introduces_list = line.introduces_list() || (line.looks_like_heading() && line_is_above_item);
        !(starts_sentence && introduces_list)
    }

    fn append(&mut self, separator: &str, line: &Self) {
        self.text.push_str(separator);
        self.text.push_str(&line.text);
    }
}

fn ends_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '”', '»', ')']).ends_with(['.', '!', '?', ';', '。', '！', '？', '；'])
}

fn regex(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(Error::invalid)
}

/// The marks that begin a list item.
struct ItemMarks {
    /// Such as `Article 3.`, `2.1`, `A.1.b`, `4)`, `4、` or `第四条`. One group captures the number.
    number: Regex,
    /// Such as `-`, `(a)`, `iv.`, `(2)` or `（一）`.
    bullet: Regex,
}

impl ItemMarks {
    fn new() -> Result<Self> {
        let named = r"(?:(?i:article|section|clause|rule|статья|раздел|глава|пункт|§)\s*)(\d+(?:\.\d+)*)[.:]";
        let dotted = r"(\d+(?:\.\d+)+|[A-Z]\.\d+(?:\.\w\w?)*)\.?";
        let plain = r"(\d{1,3})[.)]";
        let chinese = r"(\d{1,3})、|第(\w{1,5}?)条";
        Ok(Self {
            number: regex(&format!(r"^(?:(?:{named}|{dotted}|{plain})\s+|(?:{chinese})\s*)"))?,
            bullet: regex(r"^(?:(?:[-*+•–—]|\(?(?:\p{Ll}|[ivx]{2,4})[.)]|\(\d+\))\s+|（\w{1,3}）\s*)")?,
        })
    }

    fn is_item(&self, line: &str) -> bool {
        self.number.is_match(line.trim()) || self.bullet.is_match(line.trim())
    }

    /// One line as a block. None if it has no letter or digit, as in a blank line or a rule.
    fn parse_line(&self, line: &str) -> Option<Block> {
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        let line = line.trim().trim_start_matches('>').trim_start();
        if !line.chars().any(char::is_alphanumeric) {
            return None;
        }
        let (mark, text) = if line.starts_with('#') {
            let depth = line.chars().take_while(|&c| c == '#').count();
            (Mark::Heading(depth), line.trim_matches('#').trim().into())
        } else if let Some(found) = self.number.captures(line) {
            let digits = found.iter().skip(1).flatten().map(|digits| digits.as_str()).collect();
            (Mark::Number(digits), self.number.replace(line, ""))
        } else if self.bullet.is_match(line) {
            (Mark::Bullet, self.bullet.replace(line, ""))
        } else {
            (Mark::None, line.into())
        };
        Some(Block { mark, indent, text: text.into_owned() })
    }
}

/// The text with `\n` line ends, and without HTML comments, YAML front matter or `**`.
fn strip_markup(code: &str) -> Result<String> {
    let code = code.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let markup = regex(r"(?s)<!--.*?-->|\A---\n\w+:.*?\n---\n|\*\*")?;
    Ok(markup.replace_all(&code, "").into_owned())
}

pub(super) fn blocks(code: &str) -> Result<Vec<Block>> {
    let marks = ItemMarks::new()?;
    let code = strip_markup(code)?;
    let lines: Vec<&str> = code.lines().collect();
    // Text saved from a word processor has a blank line under its title at most. There, each line is a paragraph.
    let blank_lines = code.trim().lines().filter(|line| line.trim().is_empty()).count();
    let lines_are_paragraphs = blank_lines <= 1 && !lines.iter().any(|line| marks.is_item(line));

    let mut blocks = Vec::<Block>::new();
    // Whether the last block may go on in the next line.
    let mut may_wrap = false;
    for (index, line) in lines.iter().enumerate() {
        let Some(line) = marks.parse_line(line) else {
            may_wrap = false;
            continue;
        };
        let is_above_item = lines.get(index + 1).is_some_and(|next| marks.is_item(next));
        let ends_block = matches!(line.mark, Mark::Heading(_)) || (lines_are_paragraphs && ends_sentence(&line.text));
        match blocks.last_mut() {
            Some(block) if may_wrap && block.wraps_onto(&line, is_above_item) => block.append(" ", &line),
            Some(block) if block.has_sub_item(&line) => {
                let is_unpunctuated = block.text.ends_with(char::is_alphanumeric);
                block.append(if is_unpunctuated { "; " } else { " " }, &line);
            }
            _ => blocks.push(line),
        }
        may_wrap = !ends_block;
    }
    Ok(blocks)
}
