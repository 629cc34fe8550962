//! Checking labels against the taxonomy.

use std::fmt::Display;

use super::facts::{Facts, Field};
use super::{Labels, Profile, Skeleton, Taxonomy};

const MAX_ID: usize = 100;
pub(crate) const MAX_AGE: u8 = 120;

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
        problems.extend(profile.labels.iter().flat_map(|labels| self.check_labels(labels, &facts, "labels.")));
        problems.extend(check_id(id));
        let needed = [
            ("source", source),
            ("story.background", &story.background),
            ("scenario.event", &scenario.event),
            ("scenario.opening", &scenario.opening),
        ];
        problems.extend(needed.into_iter().filter_map(|(path, text)| blank(path, text)));
        for (key, list) in scenario.lists() {
            problems.extend(list.iter().enumerate().filter_map(|(at, text)| blank(format!("{key}.{at}"), text)));
        }
        if scenario.agenda.is_empty() {
            problems
                .push(Problem::new("scenario.agenda", "list at least one thing that the patient means to bring up"));
        }
        problems
    }

    pub(crate) fn check_skeleton(&self, skeleton: &Skeleton) -> Vec<Problem> {
        let facts = skeleton.facts();
        let mut problems = self.check_facts(&facts, "");
        problems.extend(self.check_labels(&skeleton.labels, &facts, ""));
        problems.extend(check_id(&skeleton.id));
        problems
    }

    /// Labels that are unknown, repeated or wrong for the age; failing those, broken rules.
    pub(crate) fn check_facts(&self, facts: &Facts, table: &str) -> Vec<Problem> {
        let mut problems = Vec::new();
        for field in Field::ALL {
            let names = facts.get(field);
            for (index, name) in names.iter().enumerate() {
                let repeated = || names.iter().take(index).any(|earlier| earlier == name);
                let message = self.unknown(field, name).or_else(|| self.wrong_age(field, name, facts.age?));
                let message = message.or_else(|| repeated().then(|| format!("`{name}` is given twice; remove one")));
                let path = || match field {
                    Field::Problem if index > 0 => format!("{table}second_problem"),
                    _ => field.path(table),
                };
                // One problem a field is enough, and it keeps a huge list quick to refuse.
                if let Some(message) = message {
                    problems.push(Problem::new(path(), message));
                    break;
                }
            }
        }
        if problems.is_empty() {
            let rules = self.rules.iter().filter(|rule| !rule.soft);
            problems.extend(
                rules.filter_map(|rule| Some(Problem::new(rule.broken_at(facts)?.path(table), rule.advice(facts)))),
            );
        }
        problems
    }

    fn wrong_age(&self, field: Field, name: &str, age: u8) -> Option<String> {
        let ages = self.label(field, name)?.ages.filter(|ages| !ages.holds(age))?;
        Some(format!("{field} `{name}` is for ages {} to {}, but the age is {age}; change one of them", ages.0, ages.1))
    }

    fn check_labels(&self, labels: &Labels, facts: &Facts, table: &str) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut add = |path: &str, message: String| problems.push(Problem::new(format!("{table}{path}"), message));
        if !(self.adult_age..=MAX_AGE).contains(&labels.age) {
            add("age", format!("patients are adults; give an age from {} to {MAX_AGE}", self.adult_age));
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
        match (labels.employment == *studying, facts.first(Field::Stage).is_some()) {
            (true, false) if self.has_stage_for(labels.age) => {
                add("employment", "a student of this age needs student attributes; add the `student` table".into());
            }
            (false, true) => add(
                "employment",
                format!("student attributes need the employment `{studying}`; change it, or remove them"),
            ),
            _ => {}
        }
        problems.extend(blank(format!("{table}name"), &labels.name));
        problems.extend(blank(format!("{table}occupation"), &labels.occupation));
        problems
    }
}

fn blank(path: impl Display, text: &str) -> Option<Problem> {
    text.trim().is_empty().then(|| Problem::new(&path, format!("`{path}` is empty; write something in it")))
}

/// An id becomes a file name and part of a transcript's id.
fn check_id(id: &str) -> Option<Problem> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
    let valid = plain && id.len() <= MAX_ID && id.starts_with(|c: char| c.is_ascii_alphanumeric());
    let advice = "letters a-z, digits, `-`, `_` and `.`, beginning with a letter or digit";
    (!valid).then(|| Problem::new("id", format!("an id is 1 to {MAX_ID} {advice}; change it")))
}
