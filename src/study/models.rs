//! Checks the models of a study, and finds their endpoints.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::file::ModelKeys;
use super::plan::{CounsellorPlan, JudgePlan, ModelPlan, Plan, Scope};
use super::resolver::{Resolver, setting};
use crate::base::error::{Result, suggest};
use crate::base::template::Template;
use crate::counsellor::{CounsellorPrompt, OwnPrompt};
use crate::model::Settings;
use crate::provider::{Endpoint, preset_names};
use crate::record::MemoryMode;

impl Resolver<'_> {
    /// `at` is the table's path in the study.
    pub(super) fn model(&self, at: &str, keys: ModelKeys) -> Result<ModelPlan> {
        let fail = |key: &str, message: &str| Err(self.error(&format!("{at}.{key}"), message));
        let Some(named) = keys.model else { return fail("model", "the key `model` is missing; add it") };
        let Some((endpoint, model)) = named.split_once('/').filter(|(_, model)| !model.trim().is_empty()) else {
            return fail("model", "write the endpoint, a slash and the server's model name, as in \"ollama/llama3.2\"");
        };
        let own = [ModelPlan::EMBEDDED, ModelPlan::CUSTOM];
        let known: Vec<&str> =
            self.file.endpoints.keys().map(String::as_str).chain(preset_names()).chain(own).collect();
        if !known.contains(&endpoint) {
            let advice = suggest(endpoint, known);
            return fail(
                "model",
                &format!("no endpoint `{endpoint}`; add an [endpoints.{endpoint}] table, or {advice}"),
            );
        }
        if endpoint == ModelPlan::CUSTOM && !at.starts_with("counsellors") {
            return fail("model", "only a counsellor can be `custom`");
        }
        if endpoint == ModelPlan::EMBEDDED && !cfg!(feature = "embedded") {
            return fail("model", "this build has no embedded model; install caseload with its default features");
        }
        if own.contains(&endpoint) && !keys.params.is_empty() {
            return fail("params", "`params` are for servers; remove them");
        }
        // A fault in the endpoint's table is reported with the endpoints.
        let server = Endpoint::resolve(endpoint, self.file.endpoints.get(endpoint)).unwrap_or_default();
        if let Some(key) = server.reserved_params().iter().find(|&&key| keys.params.contains_key(key)) {
            return fail("params", &format!("caseload sets `{key}` itself; remove it from `params`"));
        }
        if keys.temperature.is_some_and(|temperature| !(0.0..=2.0).contains(&temperature)) {
            return fail("temperature", "the temperature must be from 0 to 2");
        }
        if keys.max_tokens == Some(0) {
            return fail("max_tokens", "`max_tokens` must be 1 or more");
        }
        let ModelKeys { temperature, max_tokens, params, .. } = keys;
        let settings = Settings { model: model.to_owned(), temperature, max_tokens, params: params.clone() };
        Ok(ModelPlan { endpoint: endpoint.to_owned(), settings })
    }

    /// `remembers` says whether there will be anything to remember. `originals` are those of the run being forked.
    pub(super) fn counsellors(&self, remembers: bool, originals: &[CounsellorPlan]) -> Result<Vec<CounsellorPlan>> {
        let mut plans: Vec<CounsellorPlan> = Vec::new();
        for (index, table) in self.file.counsellors.iter().enumerate() {
            let at = format!("counsellors.{index}");
            self.check_kind_of_counsellor(&at, table)?;
            let model = match table.program_name() {
                Some(name) => ModelPlan::custom(name),
                None => self.model(&at, table.keys())?,
            };
            let name = self.name(&at, table.name.as_deref(), &model, plans.iter().map(|plan| &plan.name))?;
            let kept = self.old.and_then(|old| old.counsellors.iter().find(|old| old.name == name));
            let memory = setting("memory", table.memory, kept.map(|kept| kept.memory), MemoryMode::Log);
            let mut plan = CounsellorPlan { name, model, prompt: None, is_plain_text: false, memory };
            let mut own = None;
            if let Some((path, text)) = self.prompt(table.prompt.as_deref())? {
                // A prompt that a run already has is read as it was before.
                let unchanged = kept.into_iter().chain(originals).find(|kept| kept.prompt.as_ref() == Some(&text));
                plan.is_plain_text =
                    unchanged.map_or_else(|| OwnPrompt::is_plain_text(&path, &text), |kept| kept.is_plain_text);
                if let Some(variable) = OwnPrompt::variable_in(&text).filter(|_| plan.is_plain_text) {
                    let path = path.display();
                    tracing::warn!(
                        "{path} is sent as plain text, `{variable}` and all; if it is a template, name it .j2"
                    );
                }
                own = Some(OwnPrompt::new(path.display(), &text, plan.is_plain_text)?);
                plan.prompt = Some(text);
            }
            let shows_memory = CounsellorPrompt::new(&self.assets, own, memory)?.shows_memory()?;
            if remembers && !shows_memory && matches!(memory, MemoryMode::Log | MemoryMode::Transcripts) {
                let problem = "this counsellor's prompt never shows the memory; \
                               add {{ memory }} to it, or set memory = \"none\" or \"own\"";
                return Err(self.error(&format!("{at}.prompt"), problem));
            }
            plans.push(plan);
        }
        Ok(plans)
    }

    pub(super) fn judges(&self, plan: &Plan) -> Result<Vec<JudgePlan>> {
        let mut plans: Vec<JudgePlan> = Vec::new();
        for (index, table) in self.file.judges.iter().enumerate() {
            let at = format!("judges.{index}");
            let model = self.model(&at, table.keys())?;
            let name = self.name(&at, table.name.as_deref(), &model, plans.iter().map(|plan| &plan.name))?;
            if name == "jury" {
                return Err(self.error(&format!("{at}.name"), "`jury` names the judges together; choose another name"));
            }
            let own = self.prompt(table.prompt.as_deref())?;
            let template = match &own {
                Some((path, text)) => Template::new(path.display(), text)?,
                None => Template::load(&self.assets, "judge")?,
            };
            let prompt = own.map(|(_, text)| text);
            plan.rubrics.iter().try_for_each(|rubric| crate::judge::check_prompt(&template, rubric, &self.assets))?;
            let kept = self.old.and_then(|old| old.judges.iter().find(|old| old.name == name));
            let sees_prompt = setting("sees_prompt", table.sees_prompt, kept.map(|kept| kept.sees_prompt), false);
            plans.push(JudgePlan { name, model, prompt, sees_prompt });
        }
        Ok(plans)
    }

    /// Every table is checked, and those that the plan uses are returned.
    pub(super) fn endpoints(&self, plan: &Plan, scope: Scope) -> Result<BTreeMap<String, Endpoint>> {
        let own = |name: &str| [ModelPlan::EMBEDDED, ModelPlan::CUSTOM].contains(&name);
        if let Some(name) = self.file.endpoints.keys().find(|name| own(name) || name.contains('/')) {
            let problem = format!("an endpoint cannot be called `{name}`; choose another name");
            return Err(self.error(&format!("endpoints.{name}"), problem));
        }
        let used: Vec<&String> =
            plan.models(scope).into_iter().map(|model| &model.endpoint).filter(|name| !own(name)).collect();
        let mut endpoints = BTreeMap::new();
        for name in self.file.endpoints.keys().chain(used.iter().copied()) {
            let endpoint = Endpoint::resolve(name, self.file.endpoints.get(name))
                .map_err(|(key, message)| self.error(&format!("endpoints.{name}.{key}"), message))?;
            endpoints.extend(used.contains(&name).then(|| (name.clone(), endpoint)));
        }
        warn_of_unsent_temperatures(plan, &endpoints);
        Ok(endpoints)
    }

    pub(super) fn check_money(&self, plan: &Plan, scope: Scope) -> Result<()> {
        for (model, price) in &plan.prices {
            if !price.is_usable() {
                return Err(self.error("prices", format!("each price of {model} must be a number from 0 up")));
            }
        }
        let Some(budget) = self.file.budget else { return Ok(()) };
        if !budget.is_finite() || budget < 0.0 {
            return Err(self.error("budget", "the budget must be a number from 0 up"));
        }
        let unpriced = plan.models(scope).into_iter().find(|model| !plan.prices.contains_key(&model.to_string()));
        unpriced.map_or(Ok(()), |model| {
            let problem = format!("a budget needs every model's price; add [prices.\"{model}\"] with input and output");
            Err(self.error("budget", problem))
        })
    }

    /// The given name, or else the last part of the model's.
    fn name<'n>(
        &self,
        at: &str,
        given: Option<&str>,
        model: &ModelPlan,
        mut taken: impl Iterator<Item = &'n String>,
    ) -> Result<String> {
        let name = given.or(model.settings.model.rsplit('/').next()).unwrap_or_default();
        let fail = |problem: String| Err(self.error(&format!("{at}.name"), problem));
        if name.trim().is_empty() || name.len() > 200 || name.contains(|c: char| c == '/' || c.is_control()) {
            return fail("give a `name` of 1 to 200 bytes, on one line and with no slash".into());
        }
        if taken.any(|other| other == name) {
            return fail(format!("the name `{name}` is used twice; give each its own `name`"));
        }
        Ok(name.to_owned())
    }

    fn prompt(&self, path: Option<&Path>) -> Result<Option<(PathBuf, String)>> {
        let Some(path) = path.map(|path| self.folder.join(path)) else { return Ok(None) };
        let text = crate::base::input::read(&path)?;
        Ok(Some((path, text)))
    }
}

fn warn_of_unsent_temperatures(plan: &Plan, endpoints: &BTreeMap<String, Endpoint>) {
    let mut asked = plan.rubrics.iter().filter_map(|rubric| Some((&rubric.name, rubric.temperature?)));
    let Some((rubric, temperature)) = asked.next() else { return };
    for JudgePlan { name, model, .. } in &plan.judges {
        let is_unsent = endpoints.get(&model.endpoint).is_some_and(|endpoint| endpoint.send_temperature == Some(false));
        if is_unsent && model.settings.temperature.is_none() {
            tracing::warn!(
                "`{rubric}` asks for a temperature of {temperature}, which {} is not sent, since its newer models \
                 refuse one; if judge {name} takes it, set `temperature` in its table",
                model.endpoint
            );
        }
    }
}
