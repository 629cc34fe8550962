//! What every sampled skeleton must have.

use std::ops::RangeInclusive;

use super::facts::Field;
use super::{AGES, Taxonomy};
use crate::base::error::{Error, Result, suggest};

const AGE: &str = "age";

#[derive(Debug, Clone, Default)]
pub(crate) struct Filter {
    /// For each field, the labels of which a person must have one.
    pub(super) labels: Vec<(Field, Vec<String>)>,
    pub(super) ages: Option<RangeInclusive<u8>>,
}

impl Filter {
    /// Each condition is `LABEL=VALUE`, `LABEL=ONE,OTHER`, `age=30` or `age=25-34`.
    pub fn new<S: AsRef<str>>(conditions: &[S], taxonomy: &Taxonomy) -> Result<Self> {
        let mut filter = Self::default();
        for condition in conditions {
            let condition = condition.as_ref();
            filter.add(condition, taxonomy).map_err(|problem| Error::Invalid(format!("`{condition}`: {problem}")))?;
        }
        if filter.labels.iter().any(|(field, _)| Field::STUDENT.contains(field)) && !filter.has(Field::Employment) {
            filter.labels.push((Field::Employment, vec![taxonomy.student_employment.clone()]));
        }
        if filter.ages.is_none() {
            filter.ages = filter.ages_of_stages(taxonomy);
        }
        Ok(filter)
    }

    fn add(&mut self, condition: &str, taxonomy: &Taxonomy) -> Result<(), String> {
        let (name, values) = condition.split_once('=').ok_or("write LABEL=VALUE, as in gender=female or age=25-34")?;
        let name = name.trim().to_lowercase();
        if name == AGE {
            let (youngest, oldest) = (AGES.start(), AGES.end());
            let advice = || format!("give an age from {youngest} to {oldest}, or a range such as 25-34");
            self.ages = Some(parse_ages(values).ok_or_else(advice)?);
            return Ok(());
        }
        let fields = Field::ALL.into_iter().filter(|&field| field != Field::LearnerGender);
        let Some(field) = fields.clone().find(|field| field.to_string() == name) else {
            let known = [AGE.to_owned()].into_iter().chain(fields.map(|field| field.to_string()));
            return Err(format!("there is no such label; {}", suggest(&name, known)));
        };
        if self.has(field) && !taxonomy.picks.contains_key(&field) {
            return Err(format!("`{field}` is given twice; to allow either, write {field}=ONE,OTHER"));
        }
        let mut labels = Vec::new();
        for value in values.split(',').map(str::trim) {
            let known = taxonomy.table(field).find(|(label, _)| label.eq_ignore_ascii_case(value));
            let label = known.map_or(value, |(label, _)| label);
            if let Some(message) = taxonomy.unknown(field, label) {
                return Err(message);
            }
            if field == Field::Problem && taxonomy.is_only_second(label) {
                return Err(format!("`{label}` is only ever a second problem; choose a main one"));
            }
            labels.push(label.to_owned());
        }
        self.labels.push((field, labels));
        Ok(())
    }

    fn has(&self, wanted: Field) -> bool {
        self.labels.iter().any(|(field, _)| *field == wanted)
    }

    pub(super) fn wants_students(&self, taxonomy: &Taxonomy) -> bool {
        let is_for_students = |labels: &[String]| labels.iter().all(|label| *label == taxonomy.student_employment);
        self.labels.iter().any(|(field, labels)| *field == Field::Employment && is_for_students(labels))
    }

    /// A stage of school implies an age, which may be under that of an adult.
    fn ages_of_stages(&self, taxonomy: &Taxonomy) -> Option<RangeInclusive<u8>> {
        let (_, stages) = self.labels.iter().find(|(field, _)| *field == Field::Stage)?;
        let spans = stages.iter().filter_map(|stage| taxonomy.label(Field::Stage, stage)?.ages);
        let youngest = spans.clone().map(|span| span.0).min()?.max(*AGES.start());
        Some(youngest..=spans.map(|span| span.1).max()?.max(youngest))
    }
}

fn parse_ages(text: &str) -> Option<RangeInclusive<u8>> {
    let text = text.replace("..", "-").replace('+', &format!("-{}", AGES.end()));
    let (youngest, oldest) = text.split_once(['-', '–']).unwrap_or((&text, &text));
    let [youngest, oldest] = [youngest, oldest].map(|age| age.trim().parse().ok().filter(|age| AGES.contains(age)));
    Some(youngest?..=oldest?).filter(|ages| !ages.is_empty())
}
