//! A model turns a skeleton into a full profile.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, stream};
use rand::RngExt;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};

use super::brief::Population;
use crate::base::assets::Assets;
use crate::base::draw;
use crate::base::error::Error;
use crate::base::template::Template;
use crate::base::text::one_line;
use crate::model::{
    OutputSchema, Position, Request, ResponseFormat, Step, StepError, Turn, ValidatingModel, object, parse_json,
};
use crate::profile::facts::Field;
use crate::profile::{Level, Profile, Skeleton, Story, Taxonomy, WeekTime, Withheld};
use crate::record::{Role, Scenario};

const SOURCE: &str = "model-written";
const MAX_AGENDA: usize = 3;
/// Profiles in progress at once. The endpoint sets its own, lower limit on calls.
const IN_PROGRESS: usize = 256;

// The writer's answer. The lengths make a small model under constrained decoding say something, and come to an end.
#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Prose {
    // These three are asked for only in a user's own population.
    #[serde(default)]
    #[schemars(length(min = 1, max = 60))]
    name: String,
    #[serde(default)]
    #[schemars(length(min = 1, max = 80))]
    occupation: String,
    #[serde(default)]
    contradicts_brief: bool,
    #[schemars(length(min = 120, max = 600))]
    background: String,
    #[schemars(length(min = 40, max = 350))]
    presenting: String,
    #[schemars(length(min = 1, max = 160))]
    goal: String,
    #[schemars(length(min = 40, max = 300))]
    predisposing: String,
    #[schemars(length(min = 40, max = 300))]
    precipitating: String,
    #[schemars(length(min = 40, max = 300))]
    perpetuating: String,
    #[schemars(length(min = 40, max = 300))]
    protective: String,
    #[schemars(length(min = 1, max = 200))]
    voice: String,
    #[schemars(length(min = 1, max = 120))]
    belief: String,
    scenario: Scenario,
    #[schemars(length(min = 2, max = 3))]
    withheld: Vec<WithheldProse>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct WithheldProse {
    #[schemars(length(min = 1, max = 60))]
    subject: String,
    #[schemars(length(min = 20, max = 260))]
    text: String,
}

/// One profile to be written.
pub(super) struct Order<'a> {
    pub skeleton: &'a Skeleton,
    pub population: &'a Population,
    /// Its place in the cohort, from 0.
    pub index: usize,
}

/// Writes a file in `folder` for each skeleton that has none, and says how many are then there.
/// A profile that is already there may have been edited, and is left alone.
pub(crate) async fn write_missing_profiles(
    writers: &[ValidatingModel],
    assets: &Assets,
    skeletons: &[Skeleton],
    population: &Population,
    folder: &Path,
) -> Result<usize, Error> {
    let taxonomy = &Taxonomy::load(assets)?;
    let prompt = &Template::load(assets, "write_profile")?;
    let is_there = |skeleton: &&Skeleton| folder.join(format!("{}.toml", skeleton.id)).exists();
    let missing = skeletons.iter().enumerate().filter(|(_, skeleton)| !is_there(skeleton));
    let jobs = missing.zip(writers.iter().cycle()).map(|((index, skeleton), writer)| async move {
        (&skeleton.id, write_profile(writer, prompt, taxonomy, &Order { skeleton, population, index }).await)
    });
    let mut outcomes = stream::iter(jobs).buffer_unordered(IN_PROGRESS);
    while let Some((id, outcome)) = outcomes.next().await {
        match outcome {
            Ok(Some(profile)) => profile.save(folder)?,
            Ok(None) => tracing::warn!(
                "{id} is left out, as the writer finds that its labels contradict the brief; sample with --where to fit it"
            ),
            Err(StepError::Failed(failure)) => tracing::warn!("{id} failed: {}", one_line(&failure.to_string())),
            Err(StepError::Interrupted) => {}
        }
    }
    Ok(skeletons.iter().filter(is_there).count())
}

/// Asks for the prose and the first scenario. `prompt` is `write_profile`. The labels stay as they were drawn.
/// None if they cannot be true of anyone in the brief.
pub(super) async fn write_profile(
    writer: &ValidatingModel,
    prompt: &Template,
    taxonomy: &Taxonomy,
    order: &Order<'_>,
) -> Result<Option<Profile>, StepError> {
    let time = first_session(order.skeleton, writer.seed);
    let render = |context: Value| prompt.render(&context).map_err(|error| StepError::prompt(Role::Writer, &error));
    let turns = vec![
        Turn::System(render(json!({ "part": "instructions" }))?.into()),
        Turn::User(render(person(taxonomy, order, time, writer.seed))?.into()),
    ];
    let schema = OutputSchema::new("profile", &render(json!({ "part": "tool" }))?, schema(order.population));
    let position = Position::outside_sessions(Role::Writer, &order.skeleton.id, Step::Write("profile".into()));
    let read = |text: &str| {
        let prose = parse_json::<Prose>(text)?;
        if prose.contradicts_brief && order.population.brief.is_some() {
            return Ok(None);
        }
        let profile = prose.into_profile(order, time)?;
        match taxonomy.check_profile(&profile).into_iter().next() {
            Some(problem) => Err(problem.message),
            None => Ok(Some(profile)),
        }
    };
    let request = Request::new(position, turns, ResponseFormat::Json(Arc::new(schema)));
    Ok(writer.ask(request, read).await?.value)
}

/// It is drawn before the scenario is written, so that the two agree.
fn first_session(skeleton: &Skeleton, seed: u64) -> WeekTime {
    let mut stream = draw::stream(seed, (&skeleton.id, "time"));
    WeekTime::new(stream.random_range(0..7), stream.random_range(7..23), stream.random_range(0..60))
}

/// The levels of trust for withheld things, easiest first. All are above where trust starts.
fn trust_levels(concealment: Level) -> [f64; 3] {
    match concealment {
        Level::Low => [3.0, 3.5, 3.8],
        Level::Medium => [2.5, 3.0, 3.5],
        Level::High => [2.0, 3.0, 3.5],
    }
}

/// The variables for the part of the prompt that describes the person.
fn person(taxonomy: &Taxonomy, order: &Order, time: WeekTime, seed: u64) -> Value {
    let Order { skeleton, population, .. } = order;
    let facts = skeleton.facts();
    let labels = &skeleton.labels;
    let in_words = |field| facts.get(field).iter().map(|name| taxonomy.in_words(field, name)).collect();
    let facts: BTreeMap<Field, Vec<String>> = Field::ALL.into_iter().map(|field| (field, in_words(field))).collect();
    json!({
        "part": "person",
        "name": labels.name,
        "age": labels.age,
        "occupation": labels.occupation,
        "brief": population.brief,
        "language": population.language,
        "time": time,
        "persona": skeleton.persona,
        "facts": facts,
        "manner": taxonomy.archetypes.get(&skeleton.archetype).map(|archetype| &archetype.manner),
        "traits": taxonomy.describe_traits(labels.big_five),
        "student": skeleton.student.as_ref().map(|student| taxonomy.describe_student(student)),
        "variety": draw::stream(seed, (&skeleton.id, "variety")).random::<u32>(),
    })
}

fn schema(population: &Population) -> Value {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<Prose>();
    schema.remove("title");
    let mut schema = schema.to_value();
    let mut fields = schema["properties"].take().as_object().cloned().unwrap_or_default();
    fields.retain(|key, _| population.is_own() || !["name", "occupation"].contains(&key.as_str()));
    fields.retain(|key, _| population.brief.is_some() || key != "contradicts_brief");
    for field in fields.values_mut().filter_map(Value::as_object_mut) {
        field.shift_remove("default");
    }
    object(fields.into())
}

impl Prose {
    fn into_profile(self, order: &Order, time: WeekTime) -> Result<Profile, String> {
        let filled = |key: &str, text: String| match text.trim() {
            "" => Err(format!("`{key}` is empty")),
            text => Ok(text.to_owned()),
        };
        if self.scenario.agenda.len() > MAX_AGENDA {
            return Err(format!("`agenda` has more than {MAX_AGENDA} items"));
        }
        let story = Story {
            background: filled("background", self.background)?,
            presenting: Some(filled("presenting", self.presenting)?),
            goal: Some(filled("goal", self.goal)?),
            predisposing: Some(filled("predisposing", self.predisposing)?),
            precipitating: Some(filled("precipitating", self.precipitating)?),
            perpetuating: Some(filled("perpetuating", self.perpetuating)?),
            protective: Some(filled("protective", self.protective)?),
            voice: Some(filled("voice", self.voice)?),
            belief: Some(filled("belief", self.belief)?),
        };
        let Skeleton { id, mut labels, archetype, style, student, .. } = order.skeleton.clone();
        if order.population.is_own() {
            labels.name = filled("name", self.name)?;
            labels.occupation = filled("occupation", self.occupation)?;
        }
        if !(2..=3).contains(&self.withheld.len()) {
            return Err("`withheld` needs two or three things".into());
        }
        let mut withheld = Vec::new();
        for (WithheldProse { subject, text }, trust) in self.withheld.into_iter().zip(trust_levels(style.concealment)) {
            withheld.push(Withheld { subject: Some(filled("subject", subject)?), text: filled("text", text)?, trust });
        }
        Ok(Profile {
            id,
            language: order.population.language.clone(),
            time: Some(time),
            own_tags: order.population.tags_of(order.index),
            trust: None,
            withheld,
            source: SOURCE.into(),
            archetype: Some(archetype),
            labels: Some(labels),
            style,
            student,
            story,
            scenario: self.scenario,
        })
    }
}
