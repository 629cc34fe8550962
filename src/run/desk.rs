//! Opening a run folder for work: the lock, the manifest, the journal and the routes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::Options;
use super::paid::{Accounts, Paid};
use super::servers::Servers;
use crate::draw::digest;
use crate::error::{Error, Result};
use crate::model::{Asker, Position};
use crate::provider::{ProbePrompts, Route};
use crate::record::Role;
use crate::store::{self, Call, Journal, Lock, Manifest, Prompt};
use crate::study::{ModelPlan, Resolved};
use crate::template::Template;

pub(crate) struct Desk {
    pub(super) accounts: Arc<Accounts>,
    servers: Servers,
    routes: BTreeMap<String, Route>,
    pub(super) memory_salts: BTreeMap<String, String>,
    /// The endpoints whose token counts are not to be trusted.
    unchecked: Vec<String>,
    seed: u64,
    again: Arc<Template>,
    _share: Lock,
}

/// A route holds for one model with one set of `params`, since turning reasoning on can close it.
fn route_key(model: &ModelPlan) -> String {
    match model.settings.params.is_empty() {
        true => model.to_string(),
        false => format!("{model} with params {:08x}", digest(&model.settings.params) as u32),
    }
}

impl Desk {
    pub async fn open(study: &Resolved, folder: &Path, options: &Options) -> Result<Self> {
        let (plan, shard, stop) = (&study.plan, options.shard, options.stop.child_token());
        let servers = match options.offline {
            true if Manifest::read(folder)?.is_none() => {
                return Err(Error::in_file(folder, "not a run folder, so there is nothing for --offline to replay"));
            }
            true => Servers::default(),
            false => Servers::open(study, options, &stop).await?,
        };
        store::create(folder)?;
        let share = shard.claim(folder, &stop).await?;
        let (journal, ledger) = Journal::open(folder, shard)?;

        // Shards that start together take turns here, so that one probes and the rest read what it found.
        let _turn = Lock::wait(folder, "manifest", &stop).await?;
        let old = Manifest::read(folder)?;
        let mut manifest = Manifest::succeed(old.as_ref(), plan, &ledger, folder)?;
        for model in plan.models(study.scope).into_iter().filter(|_| !options.offline) {
            let Some(endpoint) = study.endpoints.get(&model.endpoint) else { continue };
            let is_vouched = options.same_model || endpoint.same_model == Some(true);
            manifest.place(&model.to_string(), endpoint.address(), is_vouched, &ledger, folder)?;
        }
        let prices = manifest.plan.prices.clone();
        if let Some(model) = study.budget.and(ledger.unpriced(&prices)) {
            let problem = format!("has calls to {model}, which the budget must count; add [prices.\"{model}\"]");
            return Err(Error::in_file(folder, problem));
        }
        if old.as_ref() != Some(&manifest) {
            manifest.write(folder)?;
        }
        let [spent, by_all] = ledger.spent(&prices);
        let accounts = Arc::new(Accounts {
            journal,
            budget: study.budget,
            share: shard.fraction(),
            spent_elsewhere: by_all - spent,
            spent: Mutex::new(spent),
            prices,
            stop,
            observer: options.observer.clone(),
            fatal: Mutex::default(),
            halted: Mutex::default(),
            contexts: Mutex::default(),
            cut_calls: Mutex::default(),
        });
        let prompts = ProbePrompts::load(&plan.builtin())?;
        for model in plan.structured_models(study.scope) {
            let set = study.endpoints.get(&model.endpoint).and_then(|endpoint| endpoint.route);
            if manifest.routes.get(&route_key(model)).is_some_and(|&found| set.is_none_or(|set| set == found)) {
                continue;
            }
            if !options.offline {
                accounts.check_budget();
            }
            let mut replies = Vec::new();
            let probed = servers.probe(model, &prompts, &mut replies).await;
            let probed = probed.map_err(|error| accounts.verdict().unwrap_or(error));
            for (attempt, reply) in (0..).zip(replies) {
                let judges = plan.judges.iter().any(|judge| std::ptr::eq(&judge.model, model));
                let role = if judges { Role::Judge } else { plan.simulation().map_or(Role::Writer, |_| Role::Patient) };
                let (counsellor, subject, step) = (String::new(), route_key(model), Call::PROBE.to_owned());
                let position = Position { role, counsellor, subject, session: 0, turn: 0, step, attempt };
                accounts.record(&Call {
                    position,
                    model: model.to_string(),
                    digest: String::new(),
                    sent: 0,
                    reply,
                    prompt: Prompt::Unchecked,
                })?;
            }
            let Some(route) = probed? else { continue };
            tracing::info!("{model} gives structured answers by the {route} route");
            manifest.routes.insert(route_key(model), route);
            manifest.write(folder)?;
        }
        let again = Arc::new(Template::builtin(&plan.builtin(), "again")?);
        let unchecked = study.endpoints.iter().filter(|(_, endpoint)| endpoint.check_context == Some(false));
        let unchecked = unchecked.map(|(name, _)| name.clone()).collect();
        let Manifest { routes, memory_salts, .. } = manifest;
        Ok(Self { accounts, servers, routes, memory_salts, unchecked, seed: plan.seed, again, _share: share })
    }

    pub fn asker(&self, model: &ModelPlan) -> Asker {
        let route = self.routes.get(&route_key(model)).copied().unwrap_or_default();
        let checks_context = model.endpoint != ModelPlan::EMBEDDED && !self.unchecked.contains(&model.endpoint);
        let paid = Paid {
            name: model.to_string(),
            model: self.servers.model(model, route),
            checks_context,
            accounts: self.accounts.clone(),
        };
        Asker { model: Arc::new(paid), seed: self.seed, again: self.again.clone() }
    }

    /// Puts the journal on the disk, and says what stopped the work, if anything did.
    pub fn close(self) -> Option<Error> {
        self.accounts.verdict().or(self.accounts.journal.sync().err())
    }
}
