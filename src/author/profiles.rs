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

use crate::base::assets::Assets;
use crate::base::draw;
use crate::base::error::Error;
use crate::base::template::Template;
use crate::base::text::one_line;
use crate::model::{
    OutputSchema, Position, Request, ResponseFormat, Step, StepError, Turn, ValidatingModel, parse_json,
};
use crate::profile::facts::Field;
use crate::profile::{Profile, Skeleton, Story, Taxonomy};
use crate::record::{Role, Scenario};

const SOURCE: &str = "model-written";
const MAX_AGENDA: usize = 3;
/// Profiles in progress at once. The endpoint sets its own, lower limit on calls.
const IN_PROGRESS: usize = 256;

// The writer's answer. The lengths make a small model under constrained decoding say something, and come to an end.
#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Prose {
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
}

/// Writes a file in `folder` for each skeleton that has none, and says how many are then there.
/// A profile that is already there may have been edited, and is left alone.
pub(crate) async fn write_missing_profiles(
    writers: &[ValidatingModel],
    assets: &Assets,
    skeletons: &[Skeleton],
    folder: &Path,
) -> Result<usize, Error> {
    let taxonomy = &Taxonomy::load(assets)?;
    let prompt = &Template::load(assets, "write_profile")?;
    let is_there = |skeleton: &&Skeleton| folder.join(format!("{}.toml", skeleton.id)).exists();
    let missing = skeletons.iter().filter(|skeleton| !is_there(skeleton));
    let jobs = missing.zip(writers.iter().cycle()).map(|(skeleton, writer)| async move {
        (&skeleton.id, write_profile(writer, prompt, taxonomy, skeleton).await)
    });
    let mut outcomes = stream::iter(jobs).buffer_unordered(IN_PROGRESS);
    while let Some((id, outcome)) = outcomes.next().await {
        match outcome {
            Ok(profile) => profile.save(folder)?,
            Err(StepError::Failed(failure)) => tracing::warn!("{id} failed: {}", one_line(&failure.to_string())),
            Err(StepError::Interrupted) => {}
        }
    }
    Ok(skeletons.iter().filter(is_there).count())
}

/// Asks for the prose and the first scenario. `prompt` is `write_profile`. The labels stay as they were drawn.
pub(super) async fn write_profile(
    writer: &ValidatingModel,
    prompt: &Template,
    taxonomy: &Taxonomy,
    skeleton: &Skeleton,
) -> Result<Profile, StepError> {
    let render = |context: Value| prompt.render(&context).map_err(|error| StepError::prompt(Role::Writer, &error));
    let turns = vec![
        Turn::System(render(json!({ "part": "instructions" }))?.into()),
        Turn::User(render(person(taxonomy, skeleton, writer.seed))?.into()),
    ];
    let schema = OutputSchema::new("profile", &render(json!({ "part": "tool" }))?, schema());
    let position = Position::outside_sessions(Role::Writer, &skeleton.id, Step::Write("profile".into()));
    let read = |text: &str| {
        let profile = parse_json::<Prose>(text)?.into_profile(skeleton)?;
        match taxonomy.check_profile(&profile).into_iter().next() {
            Some(problem) => Err(problem.message),
            None => Ok(profile),
        }
    };
    let request = Request::new(position, turns, ResponseFormat::Json(Arc::new(schema)));
    Ok(writer.ask(request, read).await?.value)
}

/// The variables for the part of the prompt that describes the person.
fn person(taxonomy: &Taxonomy, skeleton: &Skeleton, seed: u64) -> Value {
    let facts = skeleton.facts();
    let labels = &skeleton.labels;
    let in_words = |field| facts.get(field).iter().map(|name| taxonomy.in_words(field, name)).collect();
    let facts: BTreeMap<Field, Vec<String>> = Field::ALL.into_iter().map(|field| (field, in_words(field))).collect();
    json!({
        "part": "person",
        "name": labels.name,
        "age": labels.age,
        "occupation": labels.occupation,
        "persona": skeleton.persona,
        "facts": facts,
        "manner": taxonomy.archetypes.get(&skeleton.archetype).map(|archetype| &archetype.manner),
        "traits": taxonomy.describe_traits(labels.big_five),
        "student": skeleton.student.as_ref().map(|student| taxonomy.describe_student(student)),
        "variety": draw::stream(seed, (&skeleton.id, "variety")).random::<u32>(),
    })
}

fn schema() -> Value {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<Prose>();
    schema.remove("title");
    schema.to_value()
}

impl Prose {
    fn into_profile(self, skeleton: &Skeleton) -> Result<Profile, String> {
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
        let Skeleton { id, labels, archetype, style, student, .. } = skeleton.clone();
        Ok(Profile {
            id,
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
