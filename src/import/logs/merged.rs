//! Finds a field that nothing has taken, and that shows rows of several people or conversations to share an id.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::rows::Row;
use crate::base::error::Result;
use crate::base::input::{Place, fold};
use crate::record::Speaker;

static LIKE_A_PERSON: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new("^((user|person|client|customer|patient|member|student|subject|visitor|caller|contact|respondent|tester|full|first|sender)(name|id|no|number|code|ref)?|name|who|email|pid|uid)$").ok()
});

#[derive(Default)]
pub(super) struct MergeWatch {
    /// By field.
    evidence: BTreeMap<String, Evidence>,
}

#[derive(Default)]
struct Evidence {
    /// Where it first divides a conversation.
    divides: Option<Place>,
    /// Whether it somewhere marks a part that could be no conversation, as a label on each message does.
    is_refuted: bool,
}

impl MergeWatch {
    pub fn add(&mut self, rows: &[Row]) {
        let Some(first) = rows.first() else { return };
        for (name, _) in &first.rest {
            let mut parts: IndexMap<&str, Vec<&Row>> = IndexMap::new();
            for row in rows {
                let value = row.rest.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value);
                parts.entry(value).or_default().push(row);
            }
            if parts.len() < 2 {
                continue;
            }
            let has = |part: &[&Row], side| part.iter().any(|row| row.has(side));
            let is_whole =
                |part: &Vec<&Row>| part.len() > 1 && has(part, Speaker::Patient) && has(part, Speaker::Counsellor);
            let openers: HashSet<bool> =
                parts.values().filter_map(|part| Some(part.first()?.has(Speaker::Patient))).collect();
            let divides_wholly = parts.values().all(is_whole) && openers.len() == 1;
            let people: Vec<_> =
                parts.iter().filter(|(value, part)| !value.is_empty() && has(part, Speaker::Patient)).collect();
            let is_a_person = LIKE_A_PERSON.as_ref().is_some_and(|like| like.is_match(&fold(name)));
            let evidence = self.evidence.entry(name.clone()).or_default();
            evidence.is_refuted |= !divides_wholly && !is_a_person;
            if divides_wholly || is_a_person && people.len() > 1 {
                evidence.divides =
                    evidence.divides.take().or_else(|| Some(parts.get_index(1)?.1.first()?.place.clone()));
            }
        }
    }

    pub fn check(&self) -> Result<()> {
        let mut standing = self.evidence.iter().filter(|(_, evidence)| !evidence.is_refuted);
        let Some((name, place)) = standing.find_map(|(name, evidence)| Some((name, evidence.divides.as_ref()?))) else {
            return Ok(());
        };
        Err(place.error(format!(
            "`{name:.60}` changes within one conversation, so several may share its id. Say which it is, in the study or with \
             --field KEY=VALUE:\n\n[log_fields]\nparticipant = {name:?}    # if it is the person, for whom ids start again\n\
             # conversation = {name:?}  # if it is the conversation\n# participant = \"\"  # if it is neither"
        )))
    }
}
