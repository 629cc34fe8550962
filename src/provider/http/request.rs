//! What one request will say, whichever API carries it. The history is borrowed, not copied.

use std::borrow::Cow;

use serde::Serialize;
use serde::ser::SerializeMap;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::cache::{CacheRule, Marks};
use super::{Endpoint, Route, Settings};
use crate::base::error::Result;
use crate::base::template::Template;
use crate::model::{OutputSchema, Request, ResponseFormat, State, Turn};
use crate::record::Role;

/// What a counsellor is told came of each tool that it called.
pub(super) const TOOL_RESULT: &str = "ok";
const DEFAULT_TEMPERATURE: f64 = 1.0;
/// In a state that holds signed thinking: a digest of the turns that the thinking followed.
const SIGNED_AFTER: &str = "signed_after";

pub(super) struct WireRequest<'a> {
    pub endpoint: &'a Endpoint,
    pub settings: &'a Settings,
    pub request: &'a Request,
    pub route: Route,
    pub lines: Vec<Line<'a>>,
    pub form: Option<Form<'a>>,
    pub marks: Marks,
    pub streams: bool,
}

pub(super) enum Line<'a> {
    System(Cow<'a, str>),
    User(Cow<'a, str>),
    Assistant {
        text: &'a str,
        state: &'a Value,
    },
    /// A tool call and its result. `id` serves where the state has none.
    Call {
        id: String,
        name: &'a str,
        arguments: &'a str,
        result: Cow<'a, str>,
        state: &'a Value,
    },
}

/// A shape, as this endpoint takes it.
pub(super) struct Form<'a> {
    shape: &'a OutputSchema,
    schema: Cow<'a, Value>,
    strict: Option<bool>,
}

/// A tool or a response format. They differ in the name of the schema's field.
#[derive(Serialize)]
pub(super) struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    strict: Option<bool>,
}

/// The top level of a request, in which the study's `params` win over our own fields.
pub(super) struct Fields<'a, M> {
    map: M,
    settings: &'a Settings,
    /// The tables of `params` that have been written already, with a field of ours in them.
    merged: Vec<&'static str>,
}

impl<'a> WireRequest<'a> {
    pub fn new(
        endpoint: &'a Endpoint,
        settings: &'a Settings,
        route: Route,
        request: &'a Request,
        words: &Template,
    ) -> Result<Self> {
        let form = request.format.schema().map(|shape| Form::new(shape, endpoint));
        let streams = settings.params.get("stream") == Some(&Value::Bool(true));
        let marks = Marks::new(CacheRule::None, &request.reuse, &[]);
        let mut wire = Self { endpoint, settings, request, route, lines: Vec::new(), form, marks, streams };
        let (mut guide, mut cue) = (String::new(), String::new());
        if let (Some(Form { shape, .. }), Route::Auto | Route::JsonObject) = (&wire.form, route) {
            let (name, description, schema) = (&shape.name, &shape.description, shape.schema.to_string());
            let mut context =
                json!({ "tool": route.uses_tools(), "name": name, "description": description, "schema": schema });
            for (part, text) in [("guide", &mut guide), ("cue", &mut cue)] {
                context["part"] = part.into();
                *text = words.render(&context)?;
            }
        }
        wire.lines = wire.lay_out(&guide, &cue);
        wire.mark_for(endpoint.cache_rule(&settings.model));
        Ok(wire)
    }

    pub fn mark_for(&mut self, rule: CacheRule) {
        self.marks = Marks::new(rule, &self.request.reuse, &self.lines);
    }

    /// Binds a reply's state to this request. A server refuses signed thinking if anything before it has changed,
    /// as it has after an answer that was asked for again.
    pub fn signed(&self, mut state: Value) -> Value {
        state[SIGNED_AFTER] = digest_of(&self.request.turns).into();
        state
    }

    /// The state of the turn at `index`, unless it was signed after other turns than these.
    fn state_to_send(&self, index: usize, state: &'a State) -> &'a Value {
        let still_fits = |state: &&Value| {
            state[SIGNED_AFTER].as_str().is_none_or(|digest| digest == digest_of(&self.request.turns[..index]))
        };
        state.as_deref().filter(still_fits).unwrap_or(&Value::Null)
    }

    /// The guide ends the system message. The cue ends every message that a structured answer follows, past ones
    /// included, so that the prompt still only grows at its end.
    fn lay_out(&self, guide: &str, cue: &str) -> Vec<Line<'a>> {
        let turns = &self.request.turns;
        let tool = self.form.as_ref().filter(|_| self.route.uses_tools()).map(|form| form.shape.name.as_str());
        let mut lines = Vec::with_capacity(turns.len() + 1);
        if !guide.is_empty() && !matches!(turns.first(), Some(Turn::System(_))) {
            lines.push(Line::System(guide.to_owned().into()));
        }
        for (index, turn) in turns.iter().enumerate() {
            let asks = turns.get(index + 1).map_or(self.wants_json(), |next| matches!(next, Turn::Call { .. }));
            let cue = if asks { cue } else { "" };
            match turn {
                Turn::System(text) => lines.push(Line::System(joined(text, guide))),
                Turn::User(text) => match lines.last_mut() {
                    Some(Line::User(last)) => *last = format!("{last}\n\n{}", joined(text, cue)).into(),
                    _ => lines.push(Line::User(joined(text, cue))),
                },
                Turn::Assistant { text, state } => {
                    lines.push(Line::Assistant { text, state: self.state_to_send(index, state) });
                }
                Turn::Call { answer, result, state } => {
                    let (result, state) = (joined(result, cue), self.state_to_send(index, state));
                    match tool {
                        // Mistral takes only ids of nine letters or digits.
                        Some(name) => {
                            lines.push(Line::Call {
                                id: format!("c{index:08}"),
                                name,
                                arguments: answer,
                                result,
                                state,
                            });
                        }
                        None => lines.extend([Line::Assistant { text: answer, state }, Line::User(result)]),
                    }
                }
            }
        }
        lines
    }

    /// Whether a counsellor is answering, whose words and tool calls are all part of its reply.
    pub fn is_under_test(&self) -> bool {
        self.request.position.role == Role::Counsellor
    }

    pub fn wants_json(&self) -> bool {
        matches!(self.request.format, ResponseFormat::Json(_))
    }

    /// The tool that the request offers. It is offered beside text too, which keeps the cached prefix.
    pub fn tool(&self) -> Option<&Form<'a>> {
        self.form.as_ref().filter(|_| self.route.uses_tools())
    }

    /// The `tool_choice`, unless it is the tool's name.
    pub fn choice(&self) -> Option<&'static str> {
        match self.route {
            _ if !self.wants_json() => Some("none"),
            Route::Required => Some("required"),
            Route::Auto => Some("auto"),
            _ => None,
        }
    }

    /// The form that the content itself must take.
    pub fn format(&self) -> Option<&Form<'a>> {
        self.form.as_ref().filter(|_| self.wants_json() && !self.route.uses_tools())
    }

    /// Whether a call to the tool of this name is the answer. Some servers leave the name out.
    pub fn is_answer(&self, name: &Value) -> bool {
        let named = |form: &Form| name.as_str().is_none_or(|name| name.is_empty() || name.ends_with(form.name()));
        self.wants_json() && self.form.as_ref().is_some_and(named)
    }

    pub fn user_field(&self) -> &str {
        self.endpoint.user_field.as_deref().unwrap_or("user")
    }

    pub fn temperature(&self) -> Option<f64> {
        let fallback = self.request.temperature.unwrap_or(DEFAULT_TEMPERATURE);
        self.settings.temperature.or(self.endpoint.send_temperature.unwrap_or(true).then_some(fallback))
    }
}

fn digest_of(turns: &[Turn]) -> String {
    let chain = |so_far: u64, text: &str| xxh3_64_with_seed(text.as_bytes(), so_far);
    let digest = turns.iter().fold(0, |so_far, turn| match turn {
        Turn::System(text) | Turn::User(text) | Turn::Assistant { text, .. } => chain(so_far, text),
        Turn::Call { answer, result, .. } => chain(chain(so_far, answer), result),
    });
    format!("{digest:016x}")
}

fn joined<'a>(text: &'a str, more: &str) -> Cow<'a, str> {
    if more.is_empty() { text.into() } else { format!("{text}\n\n{more}").into() }
}

impl<'a> Form<'a> {
    fn new(shape: &'a OutputSchema, endpoint: &Endpoint) -> Self {
        let mut schema = Cow::Borrowed(&shape.schema);
        if let Some(keywords) = &endpoint.strip_keywords {
            strip(schema.to_mut(), keywords);
        }
        Self { shape, schema, strict: endpoint.strict.unwrap_or(true).then_some(true) }
    }

    pub fn name(&self) -> &'a str {
        &self.shape.name
    }

    pub fn schema(&self) -> &Value {
        &self.schema
    }

    pub fn as_anthropic_tool(&self) -> Value {
        let OutputSchema { name, description, .. } = self.shape;
        let mut tool = json!({ "name": name, "description": description, "input_schema": self.schema });
        if let Some(strict) = self.strict {
            tool["strict"] = strict.into();
        }
        tool
    }

    pub fn as_tool(&self) -> Definition<'_> {
        Definition { parameters: Some(&self.schema), schema: None, ..self.as_format() }
    }

    pub fn as_format(&self) -> Definition<'_> {
        let OutputSchema { name, description, .. } = self.shape;
        Definition { name, description, parameters: None, schema: Some(&self.schema), strict: self.strict }
    }
}

/// Removes keywords from a schema, but not fields that happen to share their names.
fn strip(schema: &mut Value, keywords: &[String]) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| strip(schema, keywords)),
        Value::Object(schema) => {
            schema.retain(|keyword, _| !keywords.contains(keyword));
            for (keyword, value) in schema {
                match (keyword.as_str(), value) {
                    ("properties" | "$defs", Value::Object(fields)) => {
                        fields.values_mut().for_each(|field| strip(field, keywords));
                    }
                    ("items" | "prefixItems" | "anyOf" | "oneOf" | "allOf", inner) => strip(inner, keywords),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

impl<'a, M: SerializeMap> Fields<'a, M> {
    pub fn new(map: M, settings: &'a Settings) -> Self {
        Self { map, settings, merged: Vec::new() }
    }

    /// Writes a field, unless it has no value, the endpoint has no name for it, or `params` has its own.
    pub fn put(&mut self, name: &str, value: Option<impl Serialize>) -> Result<(), M::Error> {
        match value {
            Some(value) if !name.is_empty() && !self.settings.params.contains_key(name) => {
                self.map.serialize_entry(name, &value)
            }
            _ => Ok(()),
        }
    }

    /// Writes a field inside a table, beside any that `params` has there.
    pub fn put_within(
        &mut self,
        table: &'static str,
        name: &str,
        value: Option<impl Serialize>,
    ) -> Result<(), M::Error> {
        let Some(value) = value else { return Ok(()) };
        let mut fields = self.settings.params.get(table).and_then(Value::as_object).cloned().unwrap_or_default();
        fields.entry(name).or_insert(json!(value));
        self.merged.push(table);
        self.map.serialize_entry(table, &fields)
    }

    pub fn end(mut self) -> Result<M::Ok, M::Error> {
        for (name, value) in &self.settings.params {
            if !self.merged.contains(&name.as_str()) {
                self.map.serialize_entry(name, value)?;
            }
        }
        self.map.end()
    }
}
