//! Finds each model's route to a structured answer once, and keeps it in the manifest.

use std::collections::BTreeMap;
use std::path::Path;

use super::budget::CallSize;
use super::servers::Servers;
use super::state::RunState;
use crate::base::draw::digest;
use crate::base::error::{Error, Result};
use crate::model::{Position, Reply, Step};
use crate::provider::{DetectionPrompts, Route};
use crate::record::Role;
use crate::store::{Call, Manifest, Prompt};
use crate::study::{ModelPlan, ResolvedStudy};

/// All the calls of one detection, taken together.
const DETECTION: CallSize = CallSize { bytes: 3000, max_tokens: None };

/// A route holds for one model with one set of `params`, since turning reasoning on can close it.
fn key(model: &ModelPlan) -> String {
    let params = model.settings.without_tier().params;
    match params.is_empty() {
        true => model.to_string(),
        false => format!("{model} with params {:08x}", digest(&params) as u32),
    }
}

/// `routes` is the manifest's table of them.
pub(super) fn stored(routes: &BTreeMap<String, String>, model: &ModelPlan) -> Option<Route> {
    let name = routes.get(&key(model))?;
    Route::ALL.into_iter().find(|route| route.to_string() == *name)
}

/// Detects the routes that the manifest lacks, or that the study has since set otherwise.
pub(super) async fn detect_missing(
    study: &ResolvedStudy,
    servers: &Servers,
    state: &RunState,
    manifest: &mut Manifest,
    folder: &Path,
) -> Result<()> {
    let prompts = DetectionPrompts::load(&study.plan.assets())?;
    for (role, model) in study.plan.structured_models(study.scope) {
        let set_by_study = study.endpoints.get(&model.endpoint).and_then(|endpoint| endpoint.route);
        let found_before = stored(&manifest.routes, model);
        if found_before.is_some() && (set_by_study.is_none() || set_by_study == found_before) {
            continue;
        }
        let name = model.to_string();
        let reserved = state.reserve(&name, || DETECTION).await;
        let _reservation = reserved.map_err(|_| state.stop_reason().unwrap_or(Error::Stopped("interrupted".into())))?;
        let mut replies = Vec::new();
        let detected = servers.detect_route(model, &prompts, &mut replies).await;
        let detected = detected.map_err(|error| state.stop_reason().unwrap_or(error));
        record_cost(state, role, model, replies)?;
        let Some(route) = detected? else { continue };
        tracing::info!("{model} gives structured answers by the {route} route");
        manifest.routes.insert(key(model), route.to_string());
        manifest.write(folder)?;
    }
    Ok(())
}

fn record_cost(state: &RunState, role: Role, model: &ModelPlan, replies: Vec<Reply>) -> Result<()> {
    for (attempt, reply) in (0..).zip(replies) {
        let position = Position { attempt, ..Position::outside_sessions(role, &key(model), Step::DetectRoute) };
        let model = model.to_string();
        state.record(&Call { position, model, digest: String::new(), sent: 0, reply, prompt: Prompt::Unchecked })?;
    }
    Ok(())
}
