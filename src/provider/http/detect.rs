//! Finds, before a run, the route by which a model gives structured answers.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::reply::WireReply;
use super::{Connection, Route, Settings};
use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::model::{CallError, Finish, OutputSchema, Position, Reply, Request, ResponseFormat, Step, Turn};
use crate::record::Role;

/// Room for the answer, and little more, so that a slow model that ignores a route does not talk on.
const FEW_TOKENS: u32 = 64;
const FIELD: &str = "colour";

/// The words of `prompts/probe.j2`. They never mention tools or JSON, so a route passes only by its own force.
pub(crate) struct DetectionPrompts {
    system: Arc<str>,
    question: Arc<str>,
    result: Arc<str>,
    shape: Arc<OutputSchema>,
}

impl DetectionPrompts {
    pub fn load(assets: &Assets) -> Result<Self> {
        let template = Template::load(assets, "probe")?;
        let part = |part: &str| template.render(&json!({ "part": part }));
        let schema = json!({
            "type": "object",
            "properties": { FIELD: { "type": "string", "enum": ["red", "green", "blue"] } },
            "required": [FIELD],
            "additionalProperties": false,
        });
        Ok(Self {
            system: part("system")?.into(),
            question: part("question")?.into(),
            result: part("result")?.into(),
            shape: Arc::new(OutputSchema::new("record_colour", &part("description")?, schema)),
        })
    }
}

struct Detector<'a> {
    connection: &'a Connection,
    settings: &'a Settings,
    prompts: &'a DetectionPrompts,
    /// Whether `FEW_TOKENS` applies. A model that reasons needs more.
    brief: bool,
    replies: &'a mut Vec<Reply>,
}

impl Connection {
    /// The first route that works for two turns. `replies` gains those that were paid for, whether or not one does.
    /// An endpoint that sets its `route` is taken at its word, with no call.
    pub async fn detect_route(
        &self,
        settings: &Settings,
        prompts: &DetectionPrompts,
        replies: &mut Vec<Reply>,
    ) -> Result<Route, CallError> {
        if let Some(route) = self.endpoint.route {
            return Ok(route);
        }
        let brief = !settings.params.keys().any(|key| key.contains("think") || key.contains("reason"));
        let mut detector = Detector { connection: self, settings, prompts, brief, replies };
        let mut findings = String::new();
        for route in Route::ALL {
            match detector.try_route(route).await {
                Ok(()) => return Ok(route),
                Err(CallError::Rejected(why)) => findings += &format!("\n  {route}: {why}"),
                // A passing fault says nothing about a route, and must not decide one.
                Err(fault) => return Err(fault),
            }
        }
        Err(CallError::Halted(format!(
            "{}/{} gave no structured answer; use another model, or set `route` in its endpoint's table{findings}",
            self.name, settings.model
        )))
    }
}

impl Detector<'_> {
    async fn try_route(&mut self, route: Route) -> Result<(), CallError> {
        let DetectionPrompts { system, question, result, shape } = self.prompts;
        let fail = |why: &str| Err(CallError::Rejected(why.to_owned()));
        let position = Position::outside_sessions(Role::Patient, "probe", Step::DetectRoute);
        let turns = vec![Turn::System(system.clone()), Turn::User(question.clone())];
        let mut request = Request::new(position, turns, ResponseFormat::Json(shape.clone()));
        let WireReply { reply, called, .. } = self.ask(route, &request).await?;
        match serde_json::from_str::<Map<String, Value>>(&reply.text) {
            Err(_) if reply.finish == Finish::Truncated && reply.text.is_empty() => {
                return fail("the token limit came before the answer; raise `max_tokens`");
            }
            _ if route.uses_tools() && !called => return fail("no tool was called"),
            // Which of several calls a model meant is not the route's fault.
            _ if reply.finish == Finish::Conflicting => {}
            Err(_) => return fail("the answer was not a JSON object"),
            Ok(object) if route == Route::JsonSchema && !object.contains_key(FIELD) => {
                return fail("the schema was ignored");
            }
            Ok(_) => {}
        }

        // Errors about replayed calls and reasoning appear only on the second turn.
        let answer = if reply.text.is_empty() { "{}".into() } else { reply.text.into() };
        request.turns.push(Turn::Call { answer, result: result.clone(), state: reply.state });
        request.format = ResponseFormat::TextBeside(shape.clone());
        let WireReply { reply, called, .. } = self.ask(route, &request).await?;
        if called && reply.text.is_empty() { fail("a tool was called when words were asked for") } else { Ok(()) }
    }

    async fn ask(&mut self, route: Route, request: &Request) -> Result<WireReply, CallError> {
        loop {
            let mut settings = self.settings.clone();
            if self.brief {
                settings.max_tokens = Some(settings.max_tokens.map_or(FEW_TOKENS, |own| own.min(FEW_TOKENS)));
            }
            let outcome = self.connection.call(&settings, route, request).await;
            self.replies.extend(outcome.iter().map(|received| received.reply.clone()));
            let cramped = match &outcome {
                // Prose that is cut off has already shown the route to be ignored.
                Ok(WireReply { reply, called, .. }) => {
                    let begun = *called || reply.text.is_empty() || !route.uses_tools() && reply.text.starts_with('{');
                    let only_reasoned = reply.text.is_empty() && reply.reasoning.is_some();
                    (reply.finish == Finish::Truncated || only_reasoned)
                        && begun
                        && matches!(request.format, ResponseFormat::Json(_))
                }
                Err(CallError::Rejected(why)) => why.contains("tokens"),
                Err(_) => false,
            };
            if !(self.brief && cramped) {
                return outcome;
            }
            self.brief = false;
        }
    }
}
