//! Finds, before a run, the route by which a model gives structured answers.

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};

use super::reply::WireReply;
use super::{Connection, Route, Settings};
use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::sync::locked;
use crate::base::template::Template;
use crate::model::{CallError, Finish, OutputSchema, Position, Reply, Request, ResponseFormat, Step, Turn};
use crate::record::Role;

/// Room for the answer, and little more, so that a slow model that ignores a route does not talk on.
const FEW_TOKENS: u32 = 64;
const FIELD: &str = "colour";

/// The words of `prompts/probe.j2`. They never mention tools or JSON, so a route passes only if the server enforces it.
pub(crate) struct DetectionPrompts {
    system: Arc<str>,
    question: Arc<str>,
    result: Arc<str>,
    schema: Arc<OutputSchema>,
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
            schema: Arc::new(OutputSchema::new("record_colour", &part("description")?, schema)),
        })
    }
}

struct Detector<'a> {
    connection: &'a Connection,
    settings: &'a Settings,
    prompts: &'a DetectionPrompts,
    /// Whether `FEW_TOKENS` applies. A model that reasons needs more.
    limit_tokens: bool,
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
        let reasons = settings.params.keys().any(|key| key.contains("think") || key.contains("reason"));
        let mut detector = Detector { connection: self, settings, prompts, limit_tokens: !reasons, replies };
        let mut findings = String::new();
        for &route in self.endpoint.routes.as_deref().unwrap_or(&Route::ALL) {
            match detector.try_route(route).await {
                Ok(()) => return Ok(route),
                Err(CallError::Rejected(why)) => findings += &format!("\n  {route}: {why}"),
                // An outage says nothing about a route, and must not decide one.
                Err(error) => return Err(error),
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
        let DetectionPrompts { system, question, result, schema } = self.prompts;
        let position = Position::outside_sessions(Role::Patient, "probe", Step::DetectRoute);
        let turns = vec![Turn::System(system.clone()), Turn::User(question.clone())];
        let mut request = Request::new(position, turns, ResponseFormat::Json(schema.clone()));
        let first = self.ask(route, &request).await?;
        if let Some(problem) = problem_with_answer(route, &first) {
            return Err(CallError::Rejected(problem.to_owned()));
        }

        // Errors about replayed calls and reasoning appear only on the second turn.
        let answer = if first.reply.text.is_empty() { "{}".into() } else { first.reply.text.into() };
        request.turns.push(Turn::Call { answer, result: result.clone(), state: first.reply.state });
        request.format = ResponseFormat::TextBeside(schema.clone());
        let second = self.ask(route, &request).await?;
        if second.called && second.reply.text.is_empty() {
            return Err(CallError::Rejected("a tool was called when words were asked for".to_owned()));
        }
        Ok(())
    }

    /// If `FEW_TOKENS` proves too few, asks again without that limit, and leaves it off from then on.
    async fn ask(&mut self, route: Route, request: &Request) -> Result<WireReply, CallError> {
        let outcome = self.call(route, request).await;
        if self.limit_tokens && needs_more_tokens(route, request, &outcome) {
            self.limit_tokens = false;
            return self.call(route, request).await;
        }
        outcome
    }

    async fn call(&mut self, route: Route, request: &Request) -> Result<WireReply, CallError> {
        let mut settings = self.settings.clone();
        if self.limit_tokens {
            settings.max_tokens = Some(settings.max_tokens.map_or(FEW_TOKENS, |own| own.min(FEW_TOKENS)));
        }
        let failed = Mutex::new(Vec::new());
        let meter = |reply| {
            locked(&failed).push(reply);
            true
        };
        let outcome = self.connection.call(&settings, route, request, &meter).await;
        self.replies.append(&mut locked(&failed));
        let received = outcome?;
        self.replies.push(received.reply.clone());
        Ok(received)
    }
}

/// What shows, in the reply to a request for a structured answer, that the route does not work.
fn problem_with_answer(route: Route, received: &WireReply) -> Option<&'static str> {
    let WireReply { reply, called, .. } = received;
    if route == Route::Named && received.ignores_named_tools {
        return Some("this server does not force a tool that is named");
    }
    if reply.finish == Finish::Truncated && reply.text.is_empty() {
        return Some("the token limit came before the answer; raise `max_tokens`");
    }
    if route.uses_tools() && !called {
        return Some("no tool was called");
    }
    // A model that makes several conflicting calls has still shown that the route works.
    if reply.finish == Finish::Conflicting {
        return None;
    }
    let Ok(object) = serde_json::from_str::<Map<String, Value>>(&reply.text) else {
        return Some("the answer was not a JSON object");
    };
    if route == Route::JsonSchema && !object.contains_key(FIELD) {
        return Some("the schema was ignored");
    }
    None
}

fn needs_more_tokens(route: Route, request: &Request, outcome: &Result<WireReply, CallError>) -> bool {
    match outcome {
        Ok(WireReply { reply, called, .. }) => {
            let wants_json = matches!(request.format, ResponseFormat::Json(_));
            let only_reasoned = reply.text.is_empty() && reply.reasoning.is_some();
            let is_cut_off = reply.finish == Finish::Truncated || only_reasoned;
            // Prose shows that the route was ignored, however long it might have run.
            let began_json = !route.uses_tools() && reply.text.starts_with('{');
            let is_prose = !called && !reply.text.is_empty() && !began_json;
            wants_json && is_cut_off && !is_prose
        }
        Err(CallError::Rejected(why)) => why.contains("tokens"),
        Err(_) => false,
    }
}
