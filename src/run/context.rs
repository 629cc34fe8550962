//! A run folder, opened for work.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::budget::Budget;
use super::journalled::JournalledModel;
use super::options::Options;
use super::routes;
use super::servers::Servers;
use super::state::RunState;
use crate::base::error::{Error, Result};
use crate::base::template::Template;
use crate::model::ValidatingModel;
use crate::store::{self, Identity, Journal, Ledger, Lock, Manifest};
use crate::study::{ModelPlan, ResolvedStudy};

pub(crate) struct RunContext<'a> {
    study: &'a ResolvedStudy,
    pub(super) state: Arc<RunState>,
    servers: Servers,
    routes: BTreeMap<String, String>,
    pub(super) memory_salts: BTreeMap<String, String>,
    again: Arc<Template>,
    _shard_lock: Lock,
}

impl<'a> RunContext<'a> {
    pub async fn open(study: &'a ResolvedStudy, folder: &Path, options: &Options) -> Result<Self> {
        let stop = options.stop.child_token();
        if options.offline && Manifest::read(folder)?.is_none() {
            return Err(Error::in_file(folder, "not a run folder, so there is nothing for --offline to replay"));
        }
        let servers =
            if options.offline { Servers::default() } else { Servers::open(study, folder, options, &stop).await? };
        store::create(folder)?;
        let shard_lock = options.shard.claim(folder, &stop).await?;
        let (journal, ledger) = Journal::open(folder, options.shard)?;

        // Shards that start together take turns here, so that one detects the routes and the rest read them.
        let _manifest_lock = Lock::wait(folder, "manifest", &stop).await?;
        let mut manifest = update_manifest(study, options, &servers, &ledger, folder)?;
        store::keep_files(folder, &options.files_to_keep)?;
        let budget = Budget::new(study.budget, manifest.plan.prices.clone(), options.shard, &ledger);
        let state = Arc::new(RunState::new(journal, budget, stop, options.observer.clone()));
        if !options.offline {
            routes::detect_missing(study, &servers, &state, &mut manifest, folder).await?;
        }
        let again = Arc::new(Template::load(&study.plan.assets(), "again")?);
        let Manifest { routes, memory_salts, .. } = manifest;
        Ok(Self { study, state, servers, routes, memory_salts, again, _shard_lock: shard_lock })
    }

    pub fn model(&self, model: &ModelPlan) -> ValidatingModel {
        let route = routes::stored(&self.routes, model).unwrap_or_default();
        let endpoint = self.study.endpoints.get(&model.endpoint);
        let journalled = JournalledModel {
            name: model.to_string(),
            model: self.servers.model(model, route),
            max_tokens: model.settings.max_tokens,
            checks_context: endpoint.is_some_and(|endpoint| endpoint.check_context != Some(false)),
            state: self.state.clone(),
        };
        ValidatingModel { inner: Arc::new(journalled), seed: self.study.plan.seed, again: self.again.clone() }
    }

    /// Stops the programs, puts the journal on the disk, and says what stopped the work, if anything did.
    pub async fn close(self) -> Option<Error> {
        self.servers.close().await;
        let synced = self.state.journal.sync();
        self.state.stop_reason().or(synced.err())
    }
}

/// Checks that the study fits what the folder has paid for, and writes what is new.
fn update_manifest(
    study: &ResolvedStudy,
    options: &Options,
    servers: &Servers,
    ledger: &Ledger,
    folder: &Path,
) -> Result<Manifest> {
    let old = Manifest::read(folder)?;
    let mut manifest = Manifest::for_plan(old.as_ref(), &study.plan, ledger, folder)?;
    for model in study.plan.models(study.scope).into_iter().filter(|_| !options.offline) {
        let Some(endpoint) = study.endpoints.get(&model.endpoint).filter(|endpoint| endpoint.withheld.is_none()) else {
            continue;
        };
        let is_vouched = options.same_model || endpoint.same_model == Some(true);
        manifest.note_identity(
            &model.to_string(),
            Identity::Address(endpoint.address()),
            is_vouched,
            ledger,
            folder,
        )?;
    }
    for (name, product) in &servers.programs {
        let code = Identity::Code(product.fingerprint.clone());
        manifest.note_identity(&ModelPlan::custom(name).to_string(), code, options.same_model, ledger, folder)?;
    }
    if let Some(model) = study.budget.and(ledger.unpriced(&manifest.plan.prices)) {
        let problem = format!("has calls to {model}, which the budget must count; add [prices.\"{model}\"]");
        return Err(Error::in_file(folder, problem));
    }
    if old.as_ref() != Some(&manifest) {
        manifest.write(folder)?;
    }
    Ok(manifest)
}
