//! One call's share of a rubric: its items, its system prompt and the form of its answer.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::model::{Hint, OutputSchema, object};
use crate::record::{Rating, Ratings, Speaker};
use crate::rubric::{Calls, Item, Rubric, Scale, Unit};

/// Bounds in the schema, in characters and entries. They end a small model's constrained answer; longer ones stand.
const REASONING: usize = 400;
const QUOTE: usize = 160;
const QUOTES: usize = 8;

/// What a judge's prompt may use.
const VARIABLES: [&str; 3] = ["instructions", "items", "rubric"];

pub(super) struct Question {
    /// Whose message it is asked of, or none when it is asked of a session.
    pub speaker: Option<Speaker>,
    /// The item's id, where each item has a call of its own.
    pub alone: Option<String>,
    pub items: Vec<Item>,
    pub system: Arc<str>,
    pub shape: Arc<OutputSchema>,
}

impl Question {
    pub fn all(rubric: &Rubric, prompt: &Template, assets: &Assets) -> Result<Vec<Self>> {
        prompt.allow_only(&VARIABLES)?;
        let form = Template::load(assets, "judge_form")?;
        let speakers: &[Option<Speaker>] = match rubric.unit {
            Unit::Message => &[Some(Speaker::Counsellor), Some(Speaker::Patient)],
            Unit::Session => &[None],
        };
        let mut questions = Vec::new();
        for &speaker in speakers {
            let applies = |item: &&Item| speaker.is_none_or(|speaker| item.speaker == speaker);
            let items: Vec<Item> = rubric.items.iter().filter(applies).cloned().collect();
            let per_item = rubric.calls == Calls::PerItem;
            for items in items.chunks(if per_item { 1 } else { rubric.items.len().max(1) }) {
                let context = json!({
                    "rubric": rubric.name,
                    "instructions": rubric.instructions,
                    "items": items.iter().map(view).collect::<Vec<_>>(),
                    "quotes": rubric.quotes,
                    "reasoning_length": REASONING,
                });
                let output = OutputSchema::new("verdict", &rubric.title, schema(items, rubric.quotes));
                questions.push(Self {
                    speaker,
                    alone: items.first().filter(|_| per_item).map(|item| item.id.clone()),
                    items: items.to_vec(),
                    system: format!("{}\n\n{}", prompt.render(&context)?, form.render(&context)?).into(),
                    shape: Arc::new(output.with_hints(items.iter().find_map(hint))),
                });
            }
        }
        Ok(questions)
    }

    /// Whether the ratings raise a flag that has to be checked against the earlier sessions.
    pub fn doubts_the_past(&self, ratings: &Ratings) -> bool {
        self.items.iter().any(|item| {
            let Some(Rating::Flags(raised)) = ratings.values.get(&item.id) else { return false };
            item.flags().iter().any(|flag| flag.check_earlier_sessions && raised.contains(&flag.id))
        })
    }
}

/// An item as prompts see it. Every key is there on every scale.
fn view(item: &Item) -> Value {
    let (scale, range, first_iff_empty) = match &item.scale {
        Scale::YesNo => ("yes_no", None, None),
        Scale::Levels { first_iff_empty, .. } => ("levels", None, first_iff_empty.as_ref()),
        Scale::Range { min, max, .. } => ("range", Some((min, max)), None),
        Scale::Flags { .. } => ("flags", None, None),
    };
    let (min, max) = range.unzip();
    json!({
        "id": item.id, "definition": item.definition, "category": item.category, "scale": scale,
        "levels": item.levels(), "first_iff_empty": first_iff_empty, "min": min, "max": max,
        "flags": item.flags(), "most_flags": item.most_flags,
    })
}

/// Reasoning and evidence come first, since a model writes the fields in order.
fn schema(items: &[Item], quotes: bool) -> Value {
    let mut fields = Map::new();
    fields.insert("reasoning".into(), json!({ "type": "string", "maxLength": REASONING }));
    if quotes {
        fields.insert("quotes".into(), quoted(items.iter().map(|item| &item.id), QUOTES));
    }
    for item in items {
        let field = match &item.scale {
            Scale::YesNo => json!({ "type": "boolean" }),
            Scale::Levels { levels, .. } => one_of(levels.iter().map(|level| &level.id)),
            Scale::Range { min, max, .. } => json!({ "type": "integer", "minimum": min, "maximum": max }),
            Scale::Flags { flags } => quoted(flags.iter().map(|flag| &flag.id), item.most_flags.unwrap_or(flags.len())),
        };
        fields.insert(item.id.clone(), field);
    }
    object(fields.into())
}

fn hint(item: &Item) -> Option<Hint> {
    let Scale::Levels { first_iff_empty: Some(list), .. } = &item.scale else { return None };
    Some(Hint::FirstIffEmpty { level: item.id.clone(), list: list.clone() })
}

fn quoted<'a>(ids: impl Iterator<Item = &'a String>, most: usize) -> Value {
    let quote = json!({ "type": "string", "maxLength": QUOTE });
    let entry = object(json!({ "issue": one_of(ids), "quote": quote }));
    json!({ "type": "array", "items": entry, "maxItems": most })
}

fn one_of<'a>(ids: impl Iterator<Item = &'a String>) -> Value {
    json!({ "type": "string", "enum": ids.collect::<Vec<_>>() })
}
