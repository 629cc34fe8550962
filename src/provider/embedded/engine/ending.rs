//! Where plain text may stop early. Small models ramble, and a reply that meets its limit is of no use.

/// The most tokens given up for a clean ending.
const WINDOW: usize = 64;

/// Whether a reply of `written` tokens is close enough to `limit` to stop at the end of a sentence.
pub(super) fn is_near(written: usize, limit: usize) -> bool {
    written >= limit - (limit / 2).min(WINDOW)
}

/// Whether a sentence ends between `text` and `next`.
pub(super) fn is_sentence_break(text: &str, next: &str) -> bool {
    let text = text.trim_end_matches(['"', '\'', '”', '’', ')', '*']);
    if text.ends_with(['。', '！', '？']) {
        return true;
    }
    let word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    let ends = match word.strip_suffix('.') {
        // Neither a list's number, nor an abbreviation such as "e.g." or "Dr."
        Some(stem) => {
            stem.contains(char::is_alphabetic)
                && (stem.ends_with('.') || !stem.contains('.'))
                && !["Dr", "Mr", "Mrs", "Ms"].contains(&stem)
        }
        None => word.ends_with(['!', '?']),
    };
    ends && next.starts_with(char::is_whitespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_stop_ends_a_sentence_unless_it_numbers_or_abbreviates() {
        for text in ["It rained.", "Did it?", "She said \"no.\"", "Well...", "下雨了。"] {
            assert!(is_sentence_break(text, " Then"), "{text}");
        }
        for text in ["", "It rained,", "Steps:\n2.", "Fruit, e.g.", "Ask Dr."] {
            assert!(!is_sentence_break(text, " Then"), "{text}");
        }
        assert!(!is_sentence_break("See example.", "org"));
    }

    #[test]
    fn the_window_is_the_second_half_of_a_short_limit_and_the_tail_of_a_long_one() {
        assert!(!is_near(29, 60) && is_near(30, 60));
        assert!(!is_near(191, 256) && is_near(192, 256));
    }
}
