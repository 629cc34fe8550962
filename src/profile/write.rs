//! A model turns a skeleton into a full profile.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::RngExt;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};

use super::facts::Field;
use super::{Profile, Scenario, Skeleton, Story, Taxonomy};
use crate::draw;
use crate::model::{Asker, Position, Request, Setback, Shape, Turn, Want, parse_json};
use crate::record::Role;
use crate::template::Template;

const SOURCE: &str = "model-written";
const MAX_AGENDA: usize = 3;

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

/// Asks for the prose and the first scenario. `prompt` is `write_profile`. The labels stay as they were drawn.
pub(crate) async fn write_profile(
    asker: &Asker,
    prompt: &Template,
    taxonomy: &Taxonomy,
    skeleton: &Skeleton,
) -> Result<Profile, Setback> {
    let render = |context: Value| prompt.render(&context).map_err(|error| Setback::prompt(Role::Writer, &error));
    let turns = vec![
        Turn::System(render(json!({ "part": "instructions" }))?.into()),
        Turn::User(render(person(taxonomy, skeleton, asker.seed))?.into()),
    ];
    let shape = Shape::new("profile", &render(json!({ "part": "tool" }))?, schema());
    let position = Position {
        role: Role::Writer,
        counsellor: String::new(),
        subject: skeleton.id.clone(),
        session: 0,
        turn: 0,
        step: "profile".into(),
        attempt: 0,
    };
    let read = |text: &str| {
        let profile = parse_json::<Prose>(text)?.into_profile(skeleton)?;
        match taxonomy.check_profile(&profile).into_iter().next() {
            Some(problem) => Err(problem.message),
            None => Ok(profile),
        }
    };
    Ok(asker.ask(Request::new(position, turns, Want::Json(Arc::new(shape))), read).await?.value)
}

fn person(taxonomy: &Taxonomy, skeleton: &Skeleton, seed: u64) -> Value {
    let (facts, labels) = (skeleton.facts(), &skeleton.labels);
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
        let (archetype, labels) = (Some(archetype), Some(labels));
        Ok(Profile { id, source: SOURCE.into(), archetype, labels, style, student, story, scenario: self.scenario })
    }
}
