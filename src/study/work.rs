//! Reads what a study is run on: patients, a suite or logs, with their rubrics.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::plan::{CounsellorPlan, ModelPlan, Plan, Simulation, SuitePlan, Work};
use super::prices::Price;
use super::resolver::{Resolver, setting};
use super::source::ConversationSource;
use crate::base::assets;
use crate::base::draw::digest;
use crate::base::error::{Error, Result, suggest};
use crate::base::input::TomlFile;
use crate::profile::{Profile, Taxonomy, load_cohort};
use crate::record::{CourseId, MemoryMode};
use crate::rubric::Rubric;
use crate::sim::{Course, Pack, Protocol, Simulator};
use crate::suite::Suite;

pub(super) const DEFAULT_RUBRIC: &str = "mhqr";

/// Which of the study's patients take part.
#[derive(Clone, Copy)]
enum Cohort<'a> {
    AsListed,
    /// The one with this id, in standard sessions.
    One(&'a str),
}

impl Resolver<'_> {
    /// Fills in the work and the rubrics of `plan`.
    pub(super) fn work(&self, plan: &mut Plan) -> Result<ConversationSource> {
        let file = self.file;
        self.check_keys_apply()?;
        let mut names = vec![DEFAULT_RUBRIC.to_owned()];
        let mut source = ConversationSource::Nothing;
        if let Some(name) = file.lone_suite() {
            let suite = self.suite("suite", name, plan.seed)?;
            (plan.work, names) = (Work::Cases(suite.cases), suite.rubrics);
        } else if let Some(paths) = &file.logs {
            let paths: Vec<_> = paths.iter().map(|path| self.folder.join(path)).collect();
            let mut listed;
            (source, listed) = ConversationSource::of_logs(&paths, file.log_fields.clone().unwrap_or_default())?;
            let kept = self.sampled(plan.seed, listed.iter().map(|listed| listed.id.to_string()).collect());
            listed.retain(|listed| kept.contains(&*listed.id));
            plan.work = Work::Conversations(listed);
        }
        if file.has_standard_sessions() {
            plan.standard = self.rubrics("rubrics", file.rubrics.as_ref().unwrap_or(&names), plan)?;
        }
        if file.has_patients() {
            plan.work = Work::Courses(self.simulation(plan, Cohort::AsListed)?);
        }
        self.add_suites(plan)?;
        self.check_conditions(plan, &source)?;
        self.check_breakdowns(plan, &source)?;
        Ok(source)
    }

    fn add_suites(&self, plan: &mut Plan) -> Result<()> {
        for (at, name) in self.file.suites_beside() {
            let Suite { name, rubrics, cases, .. } = self.suite(&at, name, plan.seed)?;
            if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
                return Err(self.error(&at, "use only letters, digits, - and _ in this suite's `name`"));
            }
            let mut taken =
                plan.packs().iter().map(|pack| &pack.name).chain(plan.suites.iter().map(|suite| &suite.name));
            if taken.any(|other| *other == name) {
                return Err(self.error(&at, format!("another pack or suite is called `{name}`; remove or rename one")));
            }
            let rubrics = self.rubrics(&at, &rubrics, plan)?;
            plan.suites.push(SuitePlan { name, rubrics, cases });
        }
        Ok(())
    }

    /// One patient's course, with a person as the counsellor. The study's own counsellors take no part.
    pub(super) fn chat(&self, patient: &str, plan: &mut Plan) -> Result<()> {
        let default = vec![DEFAULT_RUBRIC.to_owned()];
        plan.standard = self.rubrics("rubrics", self.file.rubrics.as_ref().unwrap_or(&default), plan)?;
        plan.work = Work::Courses(self.simulation(plan, Cohort::One(patient))?);
        plan.repeats = 1;
        let model = ModelPlan::custom(CounsellorPlan::PERSON);
        plan.prices.insert(model.to_string(), Price { input: 0.0, cached: None, cache_write: None, output: 0.0 });
        let name = CounsellorPlan::PERSON.to_owned();
        plan.counsellors.push(CounsellorPlan {
            name,
            model,
            prompt: None,
            is_plain_text: false,
            memory: MemoryMode::Own,
        });
        Ok(())
    }

    /// A larger sample holds every smaller one.
    fn sampled(&self, seed: u64, ids: BTreeSet<String>) -> HashSet<String> {
        let mut ids = Vec::from_iter(ids);
        ids.sort_by_cached_key(|id| digest(&(seed, id, "sample")));
        ids.into_iter().take(self.file.sample.unwrap_or(usize::MAX)).collect()
    }

    /// With only the cases that the study samples. `at` is the key that names it.
    pub(super) fn suite(&self, at: &str, name: &str, seed: u64) -> Result<Suite> {
        let mut suite = match name.to_lowercase().ends_with(".json") {
            true => crate::import::read_castle(&self.folder.join(name), &self.assets, &self.file.hide)?,
            false => Suite::parse(&self.named(at, "scenarios/suites", name)?, &self.assets, &self.file.hide)?,
        };
        let kept = self.sampled(seed, suite.cases.iter().map(|case| case.id.clone()).collect());
        suite.cases.retain(|case| kept.contains(&case.id));
        Ok(suite)
    }

    fn simulation(&self, plan: &mut Plan, cohort: Cohort) -> Result<Simulation> {
        let file = self.file;
        let missing =
            || self.error("patient", "there is no [patient] table; add one with the `model` that plays patients");
        let patient = self.model("patient", file.patient.as_ref().ok_or_else(missing)?.keys())?;
        let kept = self.old.and_then(Plan::simulation).map(|old| old.protocol);
        let sessions = setting("sessions", file.sessions, kept.map(|kept| kept.sessions), 3);
        let max_turns = setting("max_turns", file.max_turns, kept.map(|kept| kept.max_turns), 30);
        let protocol = Protocol {
            sessions: self.bounded("sessions", sessions, 100)?,
            max_turns: self.bounded("max_turns", max_turns, 1000)?,
            guard: setting("guard", file.guard, kept.map(|kept| kept.guard), false),
            length_cue: setting("length_cue", file.length_cue, kept.map(|kept| kept.length_cue), true),
            probes: setting("probes", file.probes, kept.map(|kept| kept.probes), false),
            trust: setting("trust", file.trust, kept.map(|kept| kept.trust), true),
            demographic_tags: kept.is_none_or(|kept| kept.demographic_tags),
        };
        if protocol.probes && (protocol.sessions < 2 || protocol.max_turns < protocol.sessions.min(4)) {
            let problem = "probes need 2 sessions or more, and `max_turns` of at least `sessions` or 4";
            return Err(self.error("probes", problem));
        }
        let profiles = self.profiles(cohort)?;
        self.check_probes_apply(protocol, &profiles)?;
        let pack_names = if let Cohort::AsListed = cohort { &file.packs[..] } else { &[] };
        let mut packs: Vec<Pack> = Vec::new();
        for (index, name) in pack_names.iter().enumerate() {
            let at = format!("packs.{index}");
            let mut pack = Pack::parse(&self.named(&at, "scenarios/packs", name)?)?;
            if packs.iter().any(|other| other.name == pack.name) {
                return Err(self.error(&at, format!("two packs are called `{}`; remove or rename one", pack.name)));
            }
            self.check_ages(&at, name, &pack, &profiles)?;
            self.check_pack_can_be_played(&at, &pack, protocol)?;
            pack.rubrics = self.rubrics(&at, &pack.rubrics, plan)?;
            packs.push(pack);
        }
        let sim = Simulator::load(&self.assets, plan.seed, protocol)?;
        for profile in &profiles {
            Course {
                sim: &sim,
                id: CourseId::default(),
                counsellor: "",
                profile,
                place: 0,
                repeat: 1,
                pack: packs.first(),
            }
            .check_prompts()?;
        }
        let places = self.places(&profiles, &packs);
        Ok(Simulation { protocol, patient, builtin_cohort: file.cohort.is_none(), profiles, packs, places })
    }

    /// A patient keeps its place for as long as the run lasts, whoever joins or leaves the cohort.
    fn places(&self, profiles: &[Profile], packs: &[Pack]) -> Vec<String> {
        let kept = self.old.and_then(Plan::simulation).into_iter().flat_map(|old| &old.places);
        let has_draws = packs.iter().any(|pack| pack.tags().next().is_some());
        let joining = profiles.iter().map(|profile| &profile.id).filter(|_| has_draws);
        kept.chain(joining).cloned().collect::<IndexSet<String>>().into_iter().collect()
    }

    fn profiles(&self, cohort: Cohort) -> Result<Vec<Profile>> {
        let folder = self.file.cohort.as_ref().map(|path| self.folder.join(path));
        let mut profiles = load_cohort(folder.as_deref(), &Taxonomy::load(&self.assets)?)?;
        match cohort {
            Cohort::AsListed => {
                let available = profiles.len();
                let wanted = self.file.patients.unwrap_or(available);
                if !(1..=available).contains(&wanted) {
                    let problem = format!("the cohort has {available} profiles; choose from 1 to {available}");
                    return Err(self.error("patients", problem));
                }
                profiles.truncate(wanted);
            }
            Cohort::One(id) => {
                let advice = suggest(id, profiles.iter().map(|profile| &profile.id));
                profiles.retain(|profile| profile.id.eq_ignore_ascii_case(id));
                if profiles.is_empty() {
                    return Err(Error::Invalid(format!("there is no patient `{id}`; {advice}")));
                }
            }
        }
        // A run keeps the built-in profiles that it began with, whatever a later release makes of them.
        let begun = self.old.and_then(Plan::simulation).filter(|old| old.builtin_cohort && folder.is_none());
        let kept = begun.map_or(&[][..], |old| &old.profiles);
        let as_begun = |profile: Profile| kept.iter().find(|kept| kept.id == profile.id).cloned().unwrap_or(profile);
        Ok(profiles.into_iter().map(as_begun).collect())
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

    /// The paths of the built-in rubrics, packs and suite that the plan was made from.
    pub(super) fn named_builtins(&self, plan: &Plan) -> Vec<String> {
        let is_builtin = |folder: &str, name: &String| assets::names(folder).contains(name);
        let is_unchanged = |rubric: &&Arc<Rubric>| {
            is_builtin("rubrics", &rubric.name)
                && self.rubric("rubrics", &rubric.name).is_ok_and(|builtin| builtin == ***rubric)
        };
        let mut named: Vec<(&str, &String)> =
            plan.rubrics.iter().filter(is_unchanged).map(|one| ("rubrics", &one.name)).collect();
        named.extend(self.file.packs.iter().filter(|_| !plan.packs().is_empty()).map(|name| ("scenarios/packs", name)));
        let suites = self.file.suite.iter().chain(&self.file.suites).filter(|_| plan.cases().next().is_some());
        named.extend(suites.map(|name| ("scenarios/suites", name)));
        named.retain(|(folder, name)| is_builtin(folder, name));
        named.into_iter().map(|(folder, name)| format!("{folder}/{name}.toml")).collect()
    }

    /// A built-in file by its name, or the user's by its path.
    pub(super) fn named(&self, at: &str, folder: &str, name: &str) -> Result<TomlFile> {
        let known = assets::names(folder);
        if known.iter().any(|known| known == name) {
            return self.assets.toml(&format!("{folder}/{name}.toml"));
        }
        if name.contains(['.', '/', '\\']) {
            return TomlFile::read(&self.folder.join(name));
        }
        Err(self.error(at, format!("`{name}` is neither built in nor the path of a file; {}", suggest(name, known))))
    }
}
