//! Reads what other people and tools wrote: logs, labels, profiles and cases.

mod castle;
mod label_columns;
pub(crate) mod labels;
pub(crate) mod logs;
mod mindeval_profiles;
mod realism_ratings;

pub(crate) use castle::read_castle;
pub(crate) use label_columns::LabelFields;
pub(crate) use labels::read_labels;
pub(crate) use logs::{Layout, Logs, Overview};
pub(crate) use mindeval_profiles::import_mindeval;
pub(crate) use realism_ratings::read_realism_ratings;
