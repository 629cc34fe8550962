//! Text to tokens and back.

use llguidance::toktrie::{SimpleVob, TokRxInfo, TokTrie, TokenizerEnv};
use serde_json::Value;
use tokenizers::Tokenizer;

use super::EngineError;
use super::config::Config;
use super::files::{Files, read_text};

const ZERO_WIDTH_SPACE: char = '\u{200b}';

pub(super) struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
    /// How the special tokens are spelt.
    special: Vec<String>,
}

impl Vocabulary {
    pub(super) fn load(files: &Files, config: &Config, end_token: Option<&str>) -> Result<Self, EngineError> {
        let path = files.require("tokenizer.json")?;
        let broken = |problem: &dyn std::fmt::Display| EngineError::broken(&path, problem);
        let text = read_text(&path)?;
        let mut tokenizer = Tokenizer::from_bytes(&text).map_err(|e| broken(&e))?;
        tokenizer.with_padding(None);
        tokenizer.with_truncation(None).map_err(|e| broken(&e))?;
        let fits = |token: &u32| (*token as usize) < config.vocabulary;
        if !tokenizer.get_vocab(true).values().all(fits) {
            return Err(broken(&"more tokens than vocab_size in config.json"));
        }
        let json: Value = serde_json::from_str(&text).map_err(|e| broken(&e))?;
        let words = llguidance::token_bytes_from_tokenizer_json(&json).map_err(|e| broken(&e))?;
        let mut ends = Vec::from_iter(end_token.and_then(|end| tokenizer.token_to_id(end)));
        ends.extend(&config.end_tokens);
        ends.retain(|token| (*token as usize) < words.len());
        let first_end = *ends.first().ok_or_else(|| broken(&"no token ends a reply"))?;
        let info = TokRxInfo::new(words.len() as u32, first_end);
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let mut special: Vec<_> = added.filter(|t| t.special).map(|t| t.content).collect();
        special.sort();
        Ok(Self { trie: TokTrie::from(&info, &words).with_eos_tokens(&ends), tokenizer, special })
    }

    /// Breaks up any spelling of a special token, so that a message cannot end its own turn.
    pub(super) fn as_plain_text(&self, text: &str) -> String {
        self.special.iter().fold(text.to_owned(), |text, token| {
            let mut letters = token.chars();
            match letters.next() {
                Some(first) if text.contains(token) => {
                    let rest = letters.as_str();
                    text.replace(token, &format!("{first}{ZERO_WIDTH_SPACE}{rest}"))
                }
                _ => text,
            }
        })
    }

    pub(super) fn encode(&self, text: &str) -> Result<Vec<u32>, EngineError> {
        let encoding = self.tokenizer.encode_fast(text, false);
        let encoding = encoding.map_err(|e| EngineError::Other(format!("cannot tokenise: {e}")))?;
        Ok(encoding.get_ids().to_vec())
    }

    pub(super) fn decode(&self, tokens: &[u32]) -> String {
        String::from_utf8_lossy(&self.trie.decode_ext(tokens, false)).into_owned()
    }

    pub(super) fn ends_reply(&self, token: u32) -> bool {
        self.trie.eos_tokens().contains(&token)
    }

    /// The tokens of text whose bytes pass `test`, and those that end a reply.
    pub(super) fn tokens_where(&self, test: impl Fn(&[u8]) -> bool) -> SimpleVob {
        let mut allowed = self.trie.alloc_token_set();
        for token in 0..self.trie.vocab_size() as u32 {
            let bytes = self.trie.token(token);
            let is_text = !self.trie.is_special_token(token) && !bytes.is_empty();
            allowed.set(token as usize, (is_text && test(bytes)) || self.ends_reply(token));
        }
        allowed
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    /// Tokenises text that a grammar forces. Some tokenisers add a leading space or read special
    /// tokens in it, so their answer counts only if it spells the same bytes.
    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        let text = std::str::from_utf8(bytes).ok();
        text.and_then(|text| self.encode(text).ok())
            .filter(|tokens| self.trie.decode_raw(tokens) == bytes)
            .unwrap_or_else(|| self.trie.greedy_tokenize(bytes))
    }
}
