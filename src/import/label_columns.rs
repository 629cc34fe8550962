//! What each column of a table of labels is for.

use std::collections::HashMap;

use crate::analysis::agreement::OTHER_COLUMNS;
use crate::base::error::{Error, Result, suggest};
use crate::base::input::{Row, Table, fold};
use crate::base::text::listed;

const ITEM: &str = "item|item_id";
/// With a conversation, these make an item.
const UTTERANCE: &str = "utterance_id|utterance_idx|turn_id|turn|message_id|message_index";
const OTHER_ID: &str = "id|message_id|utterance_id|response_id|sample_id|example_id";
const CONVERSATION: &str = "conversation|conversation_id|transcript_id|dialogue_id|chat_id|session_id";
const COUNSELLOR: &str = "counsellor|counselor|counsellor_model|model";
const RATER: &str = "rater|annotator|rater_id|annotator_id|coder|coder_id|reviewer|labeller|labeler|worker_id";
const CRITERION: &str = "criterion|criteria";
const VALUE: &str = "value|label|rating|score";
/// Folded names of what is rated, or of when, which every rater would seem to agree on.
const NO_CRITERIA: &str = "text utterance utterancetext content message prompt response role speaker interlocutor \
                           timestamp time date createdat updatedat id turn";

/// The columns that the user has named, as `agree --field KEY=NAMES`.
#[derive(Debug, Default)]
pub(crate) struct LabelFields(HashMap<&'static str, Vec<String>>);

impl LabelFields {
    const KEYS: [&str; 7] = ["item", "rater", "criteria", "criterion", "value", "conversation", "counsellor"];

    pub fn from_flags(flags: &[(String, String)]) -> Result<Self> {
        let mut fields = HashMap::new();
        for (key, names) in flags {
            let unknown = || Error::Invalid(format!("--field: unknown key `{key}`; {}", suggest(key, Self::KEYS)));
            let key = Self::KEYS.into_iter().find(|known| known == key).ok_or_else(unknown)?;
            fields.insert(key, names.split(',').map(String::from).collect());
        }
        Ok(Self(fields))
    }

    pub(super) fn is_header(&self, row: &Row) -> bool {
        match self.0.get("item") {
            Some(names) => names.iter().all(|name| row.find(name).is_some()),
            None => [ITEM, OTHER_ID, CONVERSATION].iter().any(|names| row.find(names).is_some()),
        }
    }

    pub(super) fn no_item(&self, table: &Table) -> Error {
        table.error(format!(
            "no column says which item is rated. It has {}. Call one `item`, or name them, as in `--field item=A,B --field rater=C`",
            table.listed_columns()
        ))
    }
}

pub(super) struct Columns {
    pub item: Vec<usize>,
    pub rater: Option<usize>,
    pub conversation: Option<usize>,
    pub counsellor: Option<usize>,
    /// The columns of the criterion's name and of its value.
    pub one_label_a_row: Option<[usize; 2]>,
    pub criteria: Vec<(usize, String)>,
    are_criteria_named: bool,
}

impl Columns {
    pub fn of(table: &Table, fields: &LabelFields) -> Result<Self> {
        let named = |key: &str| {
            fields
                .0
                .get(key)
                .map(|names| names.iter().map(|name| table.required(name)).collect::<Result<Vec<_>>>())
                .transpose()
        };
        let column = |key: &str, usual: &str| {
            Ok::<_, Error>(named(key)?.map_or(table.column(usual), |named| named.first().copied()))
        };
        let (rater, conversation, counsellor) =
            (column("rater", RATER)?, column("conversation", CONVERSATION)?, column("counsellor", COUNSELLOR)?);
        let item = match (named("item")?, table.column(ITEM), conversation.zip(table.column(UTTERANCE))) {
            (Some(named), ..) => named,
            (None, Some(item), _) => vec![item],
            // One conversation may have been answered by several counsellors.
            (None, None, Some(pair)) => counsellor.into_iter().chain(<[usize; 2]>::from(pair)).collect(),
            (None, None, None) => counsellor.into_iter().chain(table.column(OTHER_ID).or(conversation)).collect(),
        };
        let mut one_label_a_row = None;
        if let Some(criterion) = column("criterion", CRITERION)? {
            rater.map_or_else(|| table.required(RATER), Ok)?;
            one_label_a_row = Some([criterion, column("value", VALUE)?.map_or_else(|| table.required(VALUE), Ok)?]);
        }
        let given = named("criteria")?;
        // A column with no name is a row index or a margin.
        let is_criterion = |&(at, name): &(usize, &str)| {
            let folded = fold(name);
            let has_a_use = item.contains(&at) || [rater, conversation, counsellor].contains(&Some(at));
            let is_other =
                OTHER_COLUMNS.iter().copied().chain(NO_CRITERIA.split(' ')).any(|other| fold(other) == folded);
            given.as_ref().map_or(!has_a_use && !is_other && !folded.is_empty() && one_label_a_row.is_none(), |given| {
                given.contains(&at)
            })
        };
        let criteria =
            table.columns().enumerate().filter(is_criterion).map(|(at, name)| (at, name.to_owned())).collect();
        Ok(Self {
            item,
            rater,
            conversation,
            counsellor,
            one_label_a_row,
            criteria,
            are_criteria_named: given.is_some(),
        })
    }

    /// Where items are the utterances of conversations, a column that never changes within one describes it, as a
    /// topic does. Taken for a criterion, it would show perfect agreement.
    pub fn leave_out_descriptions(&mut self, rows: &[Row]) {
        let Some(conversation) =
            self.conversation.filter(|column| self.item.contains(column) && !self.are_criteria_named)
        else {
            return;
        };
        if self.item.last() == Some(&conversation) {
            return;
        }
        let is_description = |&(at, _): &(usize, String)| {
            let mut first = HashMap::new();
            rows.iter().all(|row| *first.entry(row.get(conversation)).or_insert(row.get(at)) == row.get(at))
        };
        let (descriptions, criteria): (Vec<_>, _) =
            std::mem::take(&mut self.criteria).into_iter().partition(is_description);
        self.criteria = criteria;
        if !descriptions.is_empty() {
            let names = listed(descriptions.iter().map(|(_, name)| name));
            tracing::warn!(
                "{names} never change within a conversation, so they are not taken for criteria; to choose, give --field criteria=A,B"
            );
        }
    }
}
