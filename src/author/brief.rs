//! The population that a user wants profiles of, and the labels that a brief in words comes to.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use crate::base::assets::Assets;
use crate::base::draw::digest;
use crate::base::error::{Error, Result};
use crate::base::template::Template;
use crate::model::{
    OutputSchema, Position, Request, ResponseFormat, Step, StepError, Turn, ValidatingModel, object, parse_json,
};
use crate::profile::facts::Field;
use crate::profile::{self, AGES, Filter, Skeleton, Taxonomy};
use crate::record::Role;

const LONGEST_BRIEF: usize = 4000;
const LONGEST_LANGUAGE: usize = 100;
/// What a brief can settle. Personality and manner are always drawn, so that a cohort stays varied.
const FIELDS: [Field; 8] = [
    Field::Gender,
    Field::Relationship,
    Field::Employment,
    Field::Living,
    Field::Problem,
    Field::Predisposing,
    Field::Precipitating,
    Field::QualityOfLife,
];

#[derive(Debug, Default)]
pub(crate) struct Population {
    pub(super) brief: Option<String>,
    pub(super) language: Option<String>,
    /// Each tag's values, which the profiles take in turn.
    tags: BTreeMap<String, Vec<String>>,
}

/// The writer's reading of a brief.
#[derive(Deserialize)]
struct Reading {
    youngest: Option<u8>,
    oldest: Option<u8>,
    labels: Vec<String>,
}

impl Population {
    /// Each tag is `NAME=VALUE` or `NAME=ONE,OTHER`.
    pub fn new(brief: Option<String>, language: Option<String>, tags: &[String]) -> Result<Self> {
        for (flag, text, most) in [("--brief", &brief, LONGEST_BRIEF), ("--language", &language, LONGEST_LANGUAGE)] {
            if text.as_ref().is_some_and(|text| text.trim().is_empty() || text.chars().count() > most) {
                return Err(Error::Invalid(format!("{flag} takes from 1 to {most} characters")));
            }
        }
        let language = language.map(|language| crate::base::text::squeezed(&language));
        let mut population = Self { brief, language, tags: BTreeMap::new() };
        for tag in tags {
            let unreadable = || Error::Invalid(format!("--tag {tag}: write NAME=VALUE, as in plan=school"));
            let (name, values) = tag.split_once('=').ok_or_else(unreadable)?;
            let values = values.split(',').map(|value| value.trim().to_owned());
            population.tags.entry(name.trim().to_owned()).or_default().extend(values);
        }
        let most_values = population.tags.values().map(Vec::len).max().unwrap_or(0);
        match (0..most_values).find_map(|index| profile::check_tags(&population.tags_of(index))) {
            Some(problem) => Err(Error::Invalid(format!("--tag: {}", problem.message))),
            None => Ok(population),
        }
    }

    /// The tags of the profile at this place in the cohort.
    pub(super) fn tags_of(&self, index: usize) -> BTreeMap<String, String> {
        let tag =
            |(name, values): (&String, &Vec<String>)| Some((name.clone(), values.iter().cycle().nth(index)?.clone()));
        self.tags.iter().filter_map(tag).collect()
    }

    /// The built-in names and occupations are of Britain and Ireland, so for anyone else the writer chooses them.
    pub(super) fn is_own(&self) -> bool {
        self.brief.is_some() || self.language.is_some()
    }

    /// Draws skeletons under the user's `conditions` and, for the labels that those leave open, the brief's.
    pub async fn sample(
        &self,
        writer: &ValidatingModel,
        assets: &Assets,
        conditions: &[String],
        count: usize,
    ) -> Result<Result<Vec<Skeleton>, StepError>> {
        let taxonomy = &Taxonomy::load(assets)?;
        // Two populations can share a folder, and a changed brief never passes for profiles that are there.
        let mark = format!("{:04x}", digest(&(&self.brief, &self.language, conditions)) as u16);
        let draw = |conditions: &[String]| {
            let mut skeletons =
                profile::sample(taxonomy, writer.seed, count, &Filter::new(conditions, taxonomy)?, &[])?;
            for (number, skeleton) in (1..).zip(&mut skeletons).filter(|_| self.is_own()) {
                skeleton.id = format!("{number:04}-{mark}");
            }
            Ok::<_, Error>(skeletons)
        };
        let Some(brief) = &self.brief else { return draw(conditions).map(Ok) };
        let read = |text: &str| {
            let all = parse_json::<Reading>(text)?.added_to(conditions);
            let skeletons = draw(&all).map_err(|error| error.to_string())?;
            tracing::info!("the brief is sampled as: {}", if all.is_empty() { "anyone".into() } else { all.join(" ") });
            Ok(skeletons)
        };
        Ok(writer.ask(request(brief, &mark, assets, taxonomy)?, read).await.map(|answer| answer.value))
    }
}

impl Reading {
    fn added_to(self, conditions: &[String]) -> Vec<String> {
        let mut by_name = BTreeMap::<&str, Vec<&str>>::new();
        for (name, value) in self.labels.iter().map(|label| label.split_once('=').unwrap_or((label, ""))) {
            by_name.entry(name).or_default().push(value);
        }
        let ages = self.youngest.zip(self.oldest).map(|(youngest, oldest)| format!("{youngest}-{oldest}"));
        by_name.extend(ages.as_deref().map(|ages| ("age", vec![ages])));
        for (name, _) in conditions.iter().filter_map(|condition| condition.split_once('=')) {
            by_name.remove(name.trim().to_lowercase().as_str());
        }
        let own = by_name.into_iter().map(|(name, values)| format!("{name}={}", values.join(",")));
        conditions.iter().cloned().chain(own).collect()
    }
}

fn request(brief: &str, mark: &str, assets: &Assets, taxonomy: &Taxonomy) -> Result<Request> {
    let mut ids = Vec::new();
    let mut labels = Vec::new();
    for field in FIELDS {
        for (name, label) in taxonomy.table(field).filter(|(_, label)| label.weight > 0.0) {
            ids.push(format!("{field}={name}"));
            labels.push(json!({ "id": ids.last(), "means": label.means }));
        }
    }
    let prompt = Template::load(assets, "generate_labels")?.render(&json!({ "labels": labels }))?;
    let age =
        json!({ "anyOf": [{ "type": "integer", "minimum": AGES.start(), "maximum": AGES.end() }, { "type": "null" }] });
    let list = json!({ "type": "array", "maxItems": 20, "items": { "type": "string", "enum": ids } });
    let schema = OutputSchema::new("population", "", object(json!({ "youngest": age, "oldest": age, "labels": list })));
    let position = Position::outside_sessions(Role::Writer, &format!("brief-{mark}"), Step::Write("labels".into()));
    let turns = vec![Turn::System(prompt.into()), Turn::User(brief.into())];
    Ok(Request::new(position, turns, ResponseFormat::Json(schema.into())))
}
