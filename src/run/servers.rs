//! The models that a plan names, whether behind a server, in this process or the user's own.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;
use tokio_util::sync::CancellationToken;

use super::left::needs_model;
use super::options::Options;
use crate::base::error::{Error, Result};
use crate::model::{CallError, Model, Reply};
use crate::provider::{Connection, DetectionPrompts, Product, Route};
use crate::store::RunReader;
use crate::study::{ModelPlan, ResolvedStudy};

#[derive(Default)]
pub(super) struct Servers {
    connections: BTreeMap<String, Arc<Connection>>,
    #[cfg(feature = "embedded")]
    embedded: BTreeMap<String, Arc<crate::provider::Embedded>>,
    /// Every product, by name: those that Rust code supplies, and the programs.
    custom: BTreeMap<String, Arc<dyn Model>>,
    pub programs: BTreeMap<String, Arc<Product>>,
}

impl Servers {
    /// Reads keys, starts programs and loads embedded models. It makes no call.
    pub async fn open(
        study: &ResolvedStudy,
        folder: &Path,
        options: &Options,
        stop: &CancellationToken,
    ) -> Result<Self> {
        let mut servers = Self { custom: options.custom.clone(), ..Self::default() };
        let so_far = || RunReader::under(folder, study.plan.clone());
        for (name, endpoint) in &study.endpoints {
            match Connection::open(name, endpoint, &study.plan.assets(), stop.clone()) {
                Ok(connection) => drop(servers.connections.insert(name.clone(), connection)),
                // A model whose work is finished needs no key.
                Err(_) if !needs_model(&so_far()?, |model| model.endpoint == *name)? => {}
                Err(error) => return Err(error),
            }
        }
        for (name, program) in &study.programs {
            let product = Product::start(name, program, stop).await?;
            servers.programs.insert(name.clone(), product.clone());
            if servers.custom.insert(name.clone(), product).is_some() {
                return Err(Error::Invalid(format!("both a program and Rust code supply `{name}`; rename one")));
            }
        }
        for model in study.plan.models(study.scope) {
            let name = &model.settings.model;
            if model.endpoint == ModelPlan::CUSTOM
                && !servers.custom.contains_key(name)
                && needs_model(&so_far()?, |other| other == model)?
            {
                let fix = format!(
                    "give the study a counsellor called `{name}` with its `python` or `command`, or run it from a Rust \
                     program that calls `with_counsellor(\"{name}\", ..)`"
                );
                return Err(Error::Invalid(format!("nothing supplies the counsellor `{model}`; {fix}")));
            }
            #[cfg(feature = "embedded")]
            if model.endpoint == ModelPlan::EMBEDDED && !servers.embedded.contains_key(name) {
                let local = Some(study.folder.join(name)).filter(|folder| folder.is_dir());
                let (source, stop) = (local.map_or(name.clone(), |folder| folder.display().to_string()), stop.clone());
                let loading = tokio::task::spawn_blocking(move || crate::provider::Embedded::load(&source, stop));
                let loaded = loading.await.map_err(|cause| Error::Stopped(cause.to_string()))??;
                servers.embedded.insert(name.clone(), loaded);
            }
        }
        Ok(servers)
    }

    pub async fn close(&self) {
        join_all(self.programs.values().map(|product| product.close())).await;
    }

    /// None for a model that needs no route.
    pub async fn detect_route(
        &self,
        model: &ModelPlan,
        prompts: &DetectionPrompts,
        replies: &mut Vec<Reply>,
    ) -> Result<Option<Route>> {
        let Some(connection) = self.connections.get(&model.endpoint) else { return Ok(None) };
        connection.detect_route(&model.settings, prompts, replies).await.map(Some).map_err(|fault| match fault {
            CallError::Halted(why) => Error::Stopped(why),
            CallError::NotFound(why) => Error::Invalid(why),
            CallError::Unavailable(why) | CallError::Rejected(why) => Error::Stopped(format!("{model}: {why}")),
            CallError::Interrupted => Error::Stopped("interrupted".into()),
        })
    }

    pub fn model(&self, model: &ModelPlan, route: Route) -> Option<Arc<dyn Model>> {
        let settings = &model.settings;
        match model.endpoint.as_str() {
            ModelPlan::CUSTOM => self.custom.get(&settings.model).cloned(),
            #[cfg(feature = "embedded")]
            ModelPlan::EMBEDDED => {
                Some(self.embedded.get(&settings.model)?.model(settings.temperature, settings.max_tokens))
            }
            endpoint => Some(self.connections.get(endpoint)?.model(settings.clone(), route)),
        }
    }
}
