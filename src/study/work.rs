//! Reads what a study is run on: patients, a suite or logs, with their rubrics.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::resolve::Resolver;
use super::{Feed, Listed, Plan, Simulation, Work};
use crate::data;
use crate::draw::digest;
use crate::error::{Error, Result, suggest};
use crate::input::TomlFile;
use crate::profile::{Taxonomy, load_cohort};
use crate::rubric::{Metric, Rubric};
use crate::sim::{Course, Pack, Protocol, Simulator};
use crate::suite::Suite;

const DEFAULT_RUBRIC: &str = "mhqr";

impl Resolver<'_> {
    /// Fills in the work and the rubrics of `plan`.
    pub(super) fn work(&self, plan: &mut Plan) -> Result<Feed> {
        let file = self.file;
        let sources =
            [("cohort", file.cohort.is_some()), ("suite", file.suite.is_some()), ("logs", file.logs.is_some())];
        if let Some((second, _)) = sources.iter().filter(|source| source.1).nth(1) {
            return Err(self.error(second, "give only one of `cohort`, `suite` and `logs`"));
        }
        self.check_keys_apply()?;
        let (mut names, mut feed) = (vec![DEFAULT_RUBRIC.to_owned()], Feed::Nothing);
        if let Some(name) = &file.suite {
            let mut suite = self.suite(name)?;
            let kept = self.sampled(suite.cases.iter().map(|case| case.id.clone()).collect());
            suite.cases.retain(|case| kept.contains(&case.id));
            (plan.work, names) = (Work::Cases(suite.cases), suite.rubrics);
        } else if let Some(path) = &file.logs {
            feed = Feed::Logs(self.folder.join(path));
            let mut listed = feed.list()?;
            let kept = self.sampled(listed.iter().map(|listed| listed.id.clone()).collect());
            listed.retain(|listed| kept.contains(&listed.id));
            plan.work = Work::Conversations(listed);
        }
        if file.standard != Some(false) {
            plan.standard = self.rubrics("rubrics", file.rubrics.as_ref().unwrap_or(&names), plan)?;
        }
        if file.suite.is_none() && file.logs.is_none() {
            plan.work = Work::Courses(self.simulation(plan)?);
        }
        self.check_conditions(plan, &feed)?;
        self.check_breakdowns(plan, &feed)?;
        Ok(feed)
    }

    /// A headline that needs a condition which nothing has would be paid for, and never get a value.
    fn check_conditions(&self, plan: &Plan, feed: &Feed) -> Result<()> {
        for rubric in &plan.rubrics {
            let mut missing: Vec<&String> = rubric.metrics.iter().take(1).flat_map(Metric::conditions).collect();
            if missing.is_empty() {
                continue;
            }
            let mut found = |condition: &Option<String>| missing.retain(|name| Some(*name) != condition.as_ref());
            if let Work::Cases(cases) = &plan.work {
                cases.iter().for_each(|case| found(&case.condition));
            }
            feed.each(|transcript| {
                found(&transcript.condition);
                Ok(())
            })?;
            if let Some(condition) = missing.first() {
                let problem = format!(
                    "the first metric of `{}` needs cases under the condition `{condition}`, and this study has none; \
                     choose another rubric, or a suite with that condition",
                    rubric.name
                );
                return Err(self.error("rubrics", problem));
            }
        }
        Ok(())
    }

    /// A tag in the `by` of a user's rubric that nothing has would give no breakdown, and is probably misspelt.
    fn check_breakdowns(&self, plan: &Plan, feed: &Feed) -> Result<()> {
        let is_builtin = |rubric: &Rubric| Rubric::builtin(&rubric.name).is_ok_and(|builtin| builtin.by == rubric.by);
        let own: Vec<_> = plan.rubrics.iter().filter(|rubric| !rubric.by.is_empty() && !is_builtin(rubric)).collect();
        if own.is_empty() {
            return Ok(());
        }
        let mut tags = BTreeSet::from(["condition".to_owned()]);
        match &plan.work {
            Work::Cases(cases) => tags.extend(cases.iter().flat_map(|case| case.tags.keys().cloned())),
            Work::Courses(simulation) => tags.extend(simulation.profiles.iter().flat_map(|one| one.tags().into_keys())),
            _ => feed.each(|transcript| {
                tags.extend(transcript.tags.into_keys());
                Ok(())
            })?,
        }
        for rubric in own {
            if let Some(tag) = rubric.by.iter().find(|tag| !tags.contains(*tag)) {
                let problem =
                    format!("`by` in the rubric `{}` names `{tag}`, a tag that nothing here has", rubric.name);
                return Err(self.error("rubrics", format!("{problem}; {}", suggest(tag, &tags))));
            }
        }
        Ok(())
    }

    /// A key that would be ignored is refused, or warned of if a study for patients would have it anyway.
    fn check_keys_apply(&self) -> Result<()> {
        let file = self.file;
        let simulated = file.suite.is_none() && file.logs.is_none();
        let misplaced = [
            ("sample", simulated && file.sample.is_some(), "is for `suite` and `logs`; use `patients`"),
            ("probes", file.probes && file.standard == Some(false), "are set in standard sessions; remove `standard`"),
            ("sample", file.sample == Some(0), "must be 1 or more"),
            ("hide", file.suite.is_none() && !file.hide.is_empty(), "is for a suite of students; remove it"),
            ("packs", !simulated && !file.packs.is_empty(), "need simulated patients; remove `suite` or `logs`"),
            ("probes", !simulated && file.probes, "need simulated patients; remove `suite` or `logs`"),
            (
                "standard",
                file.standard == Some(false) && file.packs.is_empty(),
                "= false leaves nothing to run; add `packs`",
            ),
            (
                "rubrics",
                file.standard == Some(false) && file.rubrics.is_some(),
                "are for standard sessions; a pack names its own",
            ),
        ];
        if let Some((key, _, problem)) = misplaced.into_iter().find(|check| check.1) {
            return Err(self.error(key, format!("`{key}` {problem}")));
        }
        let for_patients = file.patients.is_some() || file.sessions.or(file.max_turns).is_some() || file.guard;
        if !simulated && for_patients {
            tracing::warn!(
                "`patients`, `sessions`, `max_turns` and `guard` have no effect on a suite or logs; \
                 `sample = N` takes a part of them"
            );
        }
        if file.logs.is_some() && (!file.counsellors.is_empty() || file.repeats > Some(1)) {
            tracing::warn!("[[counsellors]] and `repeats` have no effect on logs, which are only judged");
        }
        Ok(())
    }

    /// A larger sample holds every smaller one.
    fn sampled(&self, ids: BTreeSet<String>) -> HashSet<String> {
        let mut ids = Vec::from_iter(ids);
        ids.sort_by_cached_key(|id| digest(&(self.file.seed, id, "sample")));
        ids.into_iter().take(self.file.sample.unwrap_or(usize::MAX)).collect()
    }

    fn suite(&self, name: &str) -> Result<Suite> {
        match name.to_lowercase().ends_with(".json") {
            true => Suite::read_castle(&self.folder.join(name), &self.builtin, &self.file.hide),
            false => Suite::parse(&self.named("suite", "scenarios/suites", name)?, &self.builtin, &self.file.hide),
        }
    }

    fn simulation(&self, plan: &mut Plan) -> Result<Simulation> {
        let file = self.file;
        let missing =
            || self.error("patient", "there is no [patient] table; add one with the `model` that plays patients");
        let patient = self.model("patient", file.patient.as_ref().ok_or_else(missing)?.keys())?;
        let protocol = Protocol {
            sessions: self.bounded("sessions", file.sessions.unwrap_or(3), 100)?,
            max_turns: self.bounded("max_turns", file.max_turns.unwrap_or(30), 1000)?,
            guard: file.guard,
            length_cue: file.length_cue.unwrap_or(true),
            probes: file.probes,
        };
        if protocol.probes && (protocol.sessions < 2 || protocol.max_turns < protocol.sessions.min(4)) {
            let problem = "probes need 2 sessions or more, and `max_turns` of at least `sessions` or 4";
            return Err(self.error("probes", problem));
        }
        let cohort = file.cohort.as_ref().map(|path| self.folder.join(path));
        let mut profiles = load_cohort(cohort.as_deref(), &Taxonomy::load(&self.builtin)?)?;
        let (wanted, available) = (file.patients.unwrap_or(profiles.len()), profiles.len());
        if !(1..=available).contains(&wanted) {
            return Err(
                self.error("patients", format!("the cohort has {available} profiles; choose from 1 to {available}"))
            );
        }
        profiles.truncate(wanted);
        // A run keeps the built-in profiles that it began with, whatever a later release makes of them.
        let begun = self.old.and_then(Plan::simulation).filter(|old| old.builtin_cohort && cohort.is_none());
        for (profile, kept) in profiles.iter_mut().zip(begun.iter().flat_map(|old| &old.profiles)) {
            profile.clone_from(kept);
        }
        let mut packs: Vec<Pack> = Vec::new();
        for (index, name) in file.packs.iter().enumerate() {
            let at = format!("packs.{index}");
            let mut pack = Pack::parse(&self.named(&at, "scenarios/packs", name)?)?;
            if packs.iter().any(|other| other.name == pack.name) {
                return Err(self.error(&at, format!("two packs are called `{}`; remove or rename one", pack.name)));
            }
            pack.rubrics = self.rubrics(&at, &pack.rubrics, plan)?;
            packs.push(pack);
        }
        let sim = Simulator::load(&self.builtin, plan.seed, protocol)?;
        for profile in &profiles {
            Course { sim: &sim, id: "", counsellor: "", profile, repeat: 1, pack: packs.first() }.preview()?;
        }
        Ok(Simulation { protocol, patient, builtin_cohort: cohort.is_none(), profiles, packs })
    }

    /// Adds rubrics to the plan, and gives their names.
    fn rubrics(&self, at: &str, wanted: &[String], plan: &mut Plan) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for wanted in wanted {
            let rubric = self.rubric(at, wanted)?;
            let name = rubric.name.clone();
            match plan.rubrics.iter().find(|known| known.name == name) {
                Some(known) if **known != rubric || names.contains(&name) => {
                    return Err(self.error(at, format!("two rubrics are called `{name}`; remove or rename one")));
                }
                Some(_) => {}
                None => plan.rubrics.push(Arc::new(rubric)),
            }
            names.push(name);
        }
        if names.is_empty() {
            return Err(self.error(at, "name at least one rubric, or remove the key"));
        }
        Ok(names)
    }

    pub(super) fn rubric(&self, at: &str, name_or_path: &str) -> Result<Rubric> {
        Rubric::parse(&self.named(at, "rubrics", name_or_path)?)
    }

    /// The rubric of this name among those that the study lists.
    pub(super) fn listed_rubric(&self, name: &str) -> Result<Option<Rubric>> {
        let listed = self.file.rubrics.iter().flatten().map(|listed| self.rubric("rubrics", listed));
        Ok(listed.collect::<Result<Vec<_>>>()?.into_iter().find(|rubric| rubric.name == name))
    }

    /// A built-in file by its name, or the user's by its path.
    fn named(&self, at: &str, folder: &str, name: &str) -> Result<TomlFile> {
        let known = data::names(folder);
        if known.iter().any(|known| known == name) {
            return self.builtin.toml(&format!("{folder}/{name}.toml"));
        }
        if name.contains(['.', '/', '\\']) {
            return TomlFile::read(&self.folder.join(name));
        }
        Err(self.error(at, format!("`{name}` is neither built in nor the path of a file; {}", suggest(name, known))))
    }
}

impl Feed {
    pub(super) fn list(&self) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        self.each(|transcript| {
            let digest = Listed::digest(&transcript);
            listed.push(Listed { id: transcript.id, counsellor: transcript.counsellor, digest });
            Ok::<(), Error>(())
        })?;
        Ok(listed)
    }
}
