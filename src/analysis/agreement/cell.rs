//! One label, as a file has it.

use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use crate::base::input::Place;

/// One answer as it was written. The text is empty where the cell was left blank.
pub(crate) struct Cell {
    pub place: Place,
    pub item: String,
    pub criterion: String,
    pub rater: String,
    pub text: String,
    pub origin: Origin,
}

/// Where a rated item comes from, as far as is known.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub conversation: Option<Arc<str>>,
    pub counsellor: Option<Arc<str>>,
}

impl Origin {
    pub fn fill_from(&mut self, other: Self) {
        self.conversation = self.conversation.take().or(other.conversation);
        self.counsellor = self.counsellor.take().or(other.counsellor);
    }
}

impl Cell {
    pub fn is_answered(&self) -> bool {
        let unanswered = ["", "-", "na", "n/a", "#n/a", "nan", "null"];
        !unanswered.iter().any(|word| self.text.eq_ignore_ascii_case(word))
    }
}

/// What makes two spellings the same rater or category: letter case, Unicode form and a closing full stop do not count.
pub(crate) fn spelling_key(name: &str) -> String {
    name.trim().trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect()
}
