//! Checking labels against the taxonomy.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use super::facts::{Facts, Field};
use super::{DEMOGRAPHIC_TAGS, Labels, Profile, Skeleton, Taxonomy};
use crate::base::text::squeezed;
use crate::record::{Transcript, Trust};

const MAX_ID: usize = 100;
pub(crate) const AGES: RangeInclusive<u8> = 13..=120;
const MOST_WITHHELD: usize = 20;
const MOST_TAGS: usize = 50;
const LONGEST_TAG: usize = 100;
/// The tags that follow from a profile's clinical labels, besides the Big Five.
const CLINICAL_TAGS: [&str; 3] = ["archetype", "problem", "belief"];

/// Something wrong at a dotted path such as `student.stage`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Problem {
    pub path: String,
    pub message: String,
}

impl Problem {
    pub(crate) fn new(path: impl Display, message: impl Display) -> Self {
        Self { path: path.to_string(), message: message.to_string() }
    }
}

impl Taxonomy {
    pub(crate) fn is_only_second(&self, problem: &str) -> bool {
        self.label(Field::Problem, problem).is_some_and(|label| label.weight == 0.0 && label.second > 0.0)
    }

    pub(crate) fn has_stage_for(&self, age: u8) -> bool {
        self.table(Field::Stage).any(|(_, stage)| stage.ages.is_none_or(|ages| ages.holds(age)))
    }

    pub(crate) fn check_profile(&self, profile: &Profile) -> Vec<Problem> {
        let Profile { id, source, story, scenario, .. } = profile;
        let facts = profile.facts();
        let mut problems = self.check_facts(&facts, "labels.");
        if let Some(labels) = &profile.labels {
            problems.extend(self.check_labels(labels, &facts, "labels."));
        }
        problems.extend(check_id(id));
        let needed = [
            ("source", source),
            ("story.background", &story.background),
            ("scenario.event", &scenario.event),
            ("scenario.opening", &scenario.opening),
        ];
        problems.extend(needed.into_iter().filter_map(|(path, text)| check_not_blank(path, text)));
        for (key, list) in scenario.lists() {
            for (index, text) in list.iter().enumerate() {
                problems.extend(check_not_blank(format!("{key}.{index}"), text));
            }
        }
        if scenario.agenda.is_empty() {
            problems
                .push(Problem::new("scenario.agenda", "list at least one thing that the patient means to bring up"));
        }
        if profile.style.usual_words.is_some_and(|words| !(1..=200).contains(&words)) {
            problems.push(Problem::new("style.usual_words", "give a number of words from 1 to 200"));
        }
        if !is_tag_text(profile.language()) {
            problems.push(Problem::new("language", "name a language, such as \"Spanish\", or remove the key"));
        }
        problems.extend(check_tags(&profile.own_tags));
        problems.extend(check_trust(profile));
        problems.extend(check_withheld(profile));
        problems
    }

    pub(crate) fn check_skeleton(&self, skeleton: &Skeleton) -> Vec<Problem> {
        let facts = skeleton.facts();
        let mut problems = self.check_facts(&facts, "");
        problems.extend(self.check_labels(&skeleton.labels, &facts, ""));
        problems.extend(check_id(&skeleton.id));
        problems
    }

    /// Labels that are unknown, repeated or wrong for the age. If there are none, the hard rules that are broken.
    pub(crate) fn check_facts(&self, facts: &Facts, table: &str) -> Vec<Problem> {
        let mut problems: Vec<Problem> =
            Field::ALL.into_iter().filter_map(|field| self.check_field(facts, field, table)).collect();
        if !problems.is_empty() {
            return problems;
        }
        for rule in self.rules.iter().filter(|rule| !rule.soft) {
            if let Some(field) = rule.broken_at(facts) {
                problems.push(Problem::new(field.path(table), rule.advice(facts)));
            }
        }
        problems
    }

    /// Only the first problem of a field is reported, which keeps a huge list quick to refuse.
    fn check_field(&self, facts: &Facts, field: Field, table: &str) -> Option<Problem> {
        let names = facts.get(field);
        for (index, name) in names.iter().enumerate() {
            let message = if let Some(unknown) = self.unknown(field, name) {
                unknown
            } else if let Some(wrong_age) = self.wrong_age(field, name, facts) {
                wrong_age
            } else if names[..index].contains(name) {
                format!("`{name}` is given twice; remove one")
            } else {
                continue;
            };
            let is_second_problem = field == Field::Problem && index > 0;
            let path = if is_second_problem { format!("{table}second_problem") } else { field.path(table) };
            return Some(Problem::new(path, message));
        }
        None
    }

    fn wrong_age(&self, field: Field, name: &str, facts: &Facts) -> Option<String> {
        let age = facts.age?;
        let ages = self.label(field, name)?.ages?;
        if ages.holds(age) {
            return None;
        }
        Some(format!("{field} `{name}` is for ages {} to {}, but the age is {age}; change one of them", ages.0, ages.1))
    }

    fn check_labels(&self, labels: &Labels, facts: &Facts, table: &str) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut add = |path: &str, message: String| problems.push(Problem::new(format!("{table}{path}"), message));
        if !AGES.contains(&labels.age) {
            add("age", format!("give an age from {} to {}", AGES.start(), AGES.end()));
        }
        if self.is_only_second(&labels.problem) {
            add("problem", format!("`{}` is only ever a second problem; move it to `second_problem`", labels.problem));
        }
        for (field, picks) in &self.picks {
            let count = facts.get(*field).len();
            if !u8::try_from(count).is_ok_and(|count| picks.holds(count)) {
                add(&field.to_string(), format!("{field} has {count} labels; give {} to {}", picks.0, picks.1));
            }
        }
        let studying = &self.student_employment;
        let is_student = labels.employment == *studying;
        let has_student_table = facts.first(Field::Stage).is_some();
        if is_student && !has_student_table && self.has_stage_for(labels.age) {
            add("employment", "a student of this age needs student attributes; add the `student` table".into());
        }
        if !is_student && has_student_table {
            let message = format!("student attributes need the employment `{studying}`; change it, or remove them");
            add("employment", message);
        }
        problems.extend(check_not_blank(format!("{table}name"), &labels.name));
        problems.extend(check_not_blank(format!("{table}occupation"), &labels.occupation));
        problems
    }
}

fn is_tag_text(text: &str) -> bool {
    !text.trim().is_empty() && text.chars().count() <= LONGEST_TAG && !text.contains(char::is_control)
}

pub(crate) fn check_tags(tags: &BTreeMap<String, String>) -> Option<Problem> {
    if tags.len() > MOST_TAGS {
        return Some(Problem::new("tags", format!("this is over the limit of {MOST_TAGS} tags; remove some")));
    }
    for (name, value) in tags {
        let is_trait = Field::TRAITS.iter().any(|field| field.to_string() == *name);
        let message = if is_trait
            || [CLINICAL_TAGS, DEMOGRAPHIC_TAGS, Transcript::RESERVED_TAGS].as_flattened().contains(&name.as_str())
        {
            format!("caseload sets the tag `{name}` itself; choose another name")
        } else if !is_tag_text(name) || !is_tag_text(value) {
            format!("a tag's name and value are each one line of 1 to {LONGEST_TAG} characters")
        } else {
            continue;
        };
        return Some(Problem::new(format!("tags.{name}"), message));
    }
    None
}

fn check_trust(profile: &Profile) -> Vec<Problem> {
    let [lowest, highest] = Trust::SCALE;
    let style = profile.trust.unwrap_or_default();
    let mut numbers = vec![
        ("trust.start".to_owned(), style.start, lowest..=highest),
        ("trust.rise".to_owned(), style.rise, 0.0..=highest - lowest),
        ("trust.fall".to_owned(), style.fall, 0.0..=highest - lowest),
    ];
    for (index, withheld) in profile.withheld.iter().enumerate() {
        numbers.push((format!("withheld.{index}.trust"), Some(withheld.trust), lowest..=highest));
    }
    numbers.retain(|(_, number, range)| number.is_some_and(|number| !range.contains(&number)));
    let advice = |range: RangeInclusive<f64>| format!("give a number from {} to {}", range.start(), range.end());
    numbers.into_iter().map(|(path, _, range)| Problem::new(path, advice(range))).collect()
}

/// A withheld thing whose words stand elsewhere in the profile would reach the patient model unearned.
fn check_withheld(profile: &Profile) -> Option<Problem> {
    if profile.withheld.len() > MOST_WITHHELD {
        return Some(Problem::new("withheld", format!("this is over the limit of {MOST_WITHHELD}; remove some")));
    }
    let in_json = |value: serde_json::Value| squeezed(&value.to_string()).to_lowercase();
    for (index, withheld) in profile.withheld.iter().enumerate() {
        let path = format!("withheld.{index}.text");
        if let Some(blank) = check_not_blank(&path, &withheld.text) {
            return Some(blank);
        }
        let others = profile.withheld.iter().enumerate().filter(|(other, _)| *other != index);
        let others: Vec<_> = others.map(|(_, other)| other).collect();
        let elsewhere = in_json(serde_json::json!([profile.story, profile.scenario, withheld.subject, others]));
        if elsewhere.contains(in_json(withheld.text.trim().into()).trim_matches('"')) {
            return Some(Problem::new(
                path,
                "this withheld text also stands elsewhere in the profile; keep it only here",
            ));
        }
    }
    None
}

fn check_not_blank(path: impl Display, text: &str) -> Option<Problem> {
    text.trim().is_empty().then(|| Problem::new(&path, format!("`{path}` is empty; write something in it")))
}

/// An id becomes a file name and part of a transcript's id.
fn check_id(id: &str) -> Option<Problem> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
    let valid = plain && id.len() <= MAX_ID && id.starts_with(|c: char| c.is_ascii_alphanumeric());
    let advice = "letters a-z, digits, `-`, `_` and `.`, beginning with a letter or digit";
    (!valid).then(|| Problem::new("id", format!("an id is 1 to {MAX_ID} {advice}; change it")))
}
