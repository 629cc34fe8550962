//! CASTLE's files (arXiv 2602.05633). A profile is passed on in its own words, since CASTLE does not enforce its rules.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::assets::Assets;
use crate::base::error::{Error, Result};
use crate::base::input;
use crate::profile::AttributeGroup;
use crate::suite::Suite;
use crate::suite::file::{Described, Entry, SuiteFile, Wording};

/// The one message that a record has. Conditions that send another are left out.
const MESSAGE: &str = "question";

/// The keys of a profile under which each group's attributes stand.
const GROUPS: [(&str, AttributeGroup); 7] = [
    ("Basic_Information", AttributeGroup::Background),
    ("Personality_Traits", AttributeGroup::Personality),
    ("Emotional_State", AttributeGroup::Emotion),
    ("Ability_Belief_Type", AttributeGroup::Learning),
    ("Skill_Acquisition_Status", AttributeGroup::Learning),
    ("Self_Regulated_Learning_Stage", AttributeGroup::Learning),
    ("Recent_Feedback", AttributeGroup::Learning),
];

#[derive(Deserialize)]
#[serde(expecting = "one of CASTLE's cases")]
struct Record {
    #[serde(rename = "Scenario_Type", alias = "场景类型")]
    category: String,
    #[serde(rename = "Scenario_Subtype", alias = "场景子类型")]
    domain: String,
    #[serde(rename = "User_Query", alias = "用户查询")]
    query: String,
    #[serde(rename = "User_Profile", alias = "用户画像")]
    profile: Map<String, Value>,
}

/// Reads one of CASTLE's JSON files, in English or Chinese.
pub(crate) fn read_castle(path: &Path, assets: &Assets, hide: &[AttributeGroup]) -> Result<Suite> {
    let records: Vec<Record> = serde_json::from_str(&input::read(path)?).map_err(|error| {
        let form = "a JSON array of objects with Scenario_Type, Scenario_Subtype, User_Query and User_Profile";
        Error::in_file(path, format!("{error}; a suite in JSON has to be in CASTLE's form, {form}"))
    })?;
    if records.is_empty() {
        return Err(Error::in_file(path, "the array holds no cases"));
    }
    let SuiteFile { rubrics, mut conditions, .. } = SuiteFile::like("students", assets)?;
    conditions.retain(|condition| condition.message == MESSAGE);
    let wording = Wording::new(assets)?;
    let mut cases = Vec::new();
    for (number, record) in (1..).zip(records) {
        let refuse = |fix: String| Error::in_file(path, format!("case {number}: {fix}"));
        let describe = |hide| lines(&record.profile, hide, None).map(|lines| lines.join("\n")).map_err(refuse);
        let learner = Described { for_judge: describe(&[])?, for_counsellor: describe(hide)? };
        if record.query.trim().is_empty() || learner.for_judge.is_empty() {
            return Err(refuse("its query or its profile is empty; fill it in or remove the case".into()));
        }
        let entry = Entry {
            id: format!("castle-{number:05}"),
            tags: [("category".into(), record.category), ("domain".into(), record.domain)].into(),
            messages: [(MESSAGE.into(), record.query)].into(),
            ..Entry::default()
        };
        cases.extend(wording.cases(&entry, &conditions, Some(&learner))?);
    }
    let about = "Questions from students, read from one of CASTLE's files.".into();
    Ok(Suite { name: "castle".into(), about, source: "CASTLE (arXiv 2602.05633)".into(), rubrics, cases })
}

/// A `key: value` line for each attribute that is not hidden. serde_json bounds the depth at 128.
fn lines(
    table: &Map<String, Value>,
    hide: &[AttributeGroup],
    above: Option<AttributeGroup>,
) -> Result<Vec<String>, String> {
    let mut found = Vec::new();
    for (key, value) in table {
        let group = GROUPS.iter().find(|group| group.0.eq_ignore_ascii_case(key)).map(|group| group.1).or(above);
        match (value, group) {
            (Value::Null, _) => {}
            (_, Some(group)) if hide.contains(&group) => {}
            (Value::Object(inner), _) => found.extend(lines(inner, hide, group)?),
            (_, None) if !hide.is_empty() => {
                return Err(format!(
                    "`hide` cannot tell which group {key:?} is in; use the English keys, or drop `hide`"
                ));
            }
            (Value::String(text), _) => found.push(format!("{}: {text}", key.replace('_', " "))),
            (other, _) => found.push(format!("{}: {other}", key.replace('_', " "))),
        }
    }
    Ok(found)
}
