//! Turns a study file into a plan, checking all of it before any call.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::StudyFile;
use super::plan::{LogEntry, ModelPlan, Moments, Plan, Scope, Work};
use super::resolver::{Resolver, setting};
use super::source::ConversationSource;
use crate::base::assets::{self, Assets};
use crate::base::error::{Result, suggest};
use crate::base::input::{self, TomlFile};
use crate::base::template::Template;
use crate::provider::{CacheRule, Endpoint, Program};
use crate::record::Audit;
use crate::rubric::{Rubric, Scale, Unit};
use crate::suite::pairs::{self, MHQR, Pairs};

const MOST_JOBS: usize = 1_000_000;

/// What the study's models are wanted for.
pub(crate) enum Purpose {
    Run,
    /// One course, in which a person is the counsellor of the patient with this id.
    Chat(String),
    /// Judging the planted faults of the rubric with this name.
    Calibrate(String),
    /// Judging the conversations of a file that people have rated.
    Ratings(PathBuf),
    /// Judging this plan's sessions again, with the study's judges and the current wording.
    Rejudge(Box<Plan>),
    /// With the `[writer]`. Without one: the patient model, or every model in turn if `rotate`.
    Write {
        rotate: bool,
    },
    /// This plan's work and rubrics, with its counsellors beside the study's.
    Fork(Box<Plan>),
}

/// A plan, and what running it takes that the run folder does not keep.
pub(crate) struct ResolvedStudy {
    pub plan: Plan,
    pub endpoints: BTreeMap<String, Endpoint>,
    /// By counsellor.
    pub programs: BTreeMap<String, Program>,
    pub budget: Option<f64>,
    pub source: ConversationSource,
    pub scope: Scope,
    /// What the study's paths are relative to.
    #[cfg_attr(not(feature = "embedded"), expect(dead_code))]
    pub folder: PathBuf,
}

impl ResolvedStudy {
    pub fn cache_rule(&self, model: &ModelPlan) -> CacheRule {
        let endpoint = self.endpoints.get(&model.endpoint);
        endpoint.map_or(CacheRule::None, |endpoint| endpoint.cache_rule(&model.settings.model))
    }
}

/// A study file that has been parsed.
#[derive(Debug)]
pub(crate) struct ParsedStudy {
    pub(super) toml: TomlFile,
    file: StudyFile,
    pub(super) folder: PathBuf,
    /// None for one that was made from flags.
    pub(super) path: Option<PathBuf>,
}

impl ParsedStudy {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            path: Some(path.to_owned()),
            ..Self::new(TomlFile::read(path)?, path.parent().unwrap_or(Path::new("")))?
        })
    }

    /// `folder` is what the study's paths are relative to.
    pub fn new(toml: TomlFile, folder: &Path) -> Result<Self> {
        Ok(Self { file: toml.parse()?, toml, folder: folder.to_owned(), path: None })
    }

    /// The names of the rubrics under which `calibrate` tests the judges, unless it is told one.
    pub fn rubrics_with_pairs(&self) -> Result<Vec<String>> {
        let Self { toml, file, folder, .. } = self;
        Resolver { toml, file, folder, assets: Assets::default(), old: None }.rubrics_with_pairs()
    }

    /// `old` is the plan in the run folder. Its built-in files take the place of this release's.
    pub fn resolve(&self, purpose: &Purpose, old: Option<&Plan>) -> Result<ResolvedStudy> {
        let Self { toml, file, folder, .. } = self;
        let frozen = frozen_files(purpose, old);
        let mut resolver = Resolver { toml, file, folder, assets: Assets::over_builtin(frozen.clone()), old };
        resolver.replace_files()?;
        let (mut plan, source) = resolver.plan(purpose)?;
        let scope = if matches!(purpose, Purpose::Rejudge(_)) { Scope::Judging } else { Scope::Everything };
        let endpoints = resolver.endpoints(&plan, scope)?;
        let programs = resolver.programs(&plan, scope, &endpoints)?;
        resolver.check_money(&plan, scope)?;

        // A file that was frozen before stays so, since the part of the study that used it may come back.
        let mut paths = plan.files_needed();
        paths.extend(frozen.into_keys().chain(resolver.named_builtins(&plan)));
        let calibrated = plan.rubrics.iter().filter(|_| matches!(purpose, Purpose::Calibrate(_)));
        paths.extend(calibrated.map(|rubric| pairs::path(&rubric.name)));
        plan.files =
            paths.into_iter().map(|path| Ok((path.clone(), resolver.assets.text(&path)?))).collect::<Result<_>>()?;
        Ok(ResolvedStudy { plan, endpoints, programs, budget: file.budget, source, scope, folder: folder.clone() })
    }
}

/// Makes the plan one that judges these conversations under one rubric.
fn only_judge(entries: Vec<LogEntry>, rubric: Rubric, plan: &mut Plan) {
    plan.work = Work::Conversations(entries);
    plan.standard = vec![rubric.name.clone()];
    plan.rubrics = vec![rubric.into()];
}

/// The built-in files that take the place of this release's.
fn frozen_files(purpose: &Purpose, old: Option<&Plan>) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    if let Some(old) = old {
        files.clone_from(&old.files);
        files.retain(|path, _| !old.replaced.contains(path) && !path.starts_with(pairs::PATH_START));
    }
    match purpose {
        Purpose::Fork(parent) => files.clone_from(&parent.files),
        Purpose::Rejudge(parent) => {
            files.retain(|path, _| Plan::is_for_judges(path));
            files.extend(parent.files.clone().into_iter().filter(|(path, _)| !Plan::is_for_judges(path)));
        }
        _ => {}
    }
    files
}

impl Resolver<'_> {
    fn replace_files(&mut self) -> Result<()> {
        let prompts = assets::names("prompts").into_iter().map(|name| format!("prompts/{name}.j2"));
        let tables =
            |folder: &'static str| assets::names(folder).into_iter().map(move |name| format!("{folder}/{name}.toml"));
        let known: Vec<String> =
            prompts.chain(["moves", "profiles", "scenarios"].into_iter().flat_map(tables)).collect();
        for (path, own) in &self.file.files {
            if !known.contains(path) {
                return Err(self.error("files", format!("`{path}` is no built-in file; {}", suggest(path, &known))));
            }
            let own = self.folder.join(own);
            self.assets.replace(path, own.display().to_string(), input::read(&own)?);
            if path.ends_with(".j2") {
                Template::new(self.assets.label(path), self.assets.text(path)?)?;
            }
        }
        Ok(())
    }

    fn plan(&mut self, purpose: &Purpose) -> Result<(Plan, ConversationSource)> {
        // Only a plain run takes its repeats from the study.
        let kept_repeats = self.old.filter(|_| matches!(purpose, Purpose::Run)).map(|old| old.repeats);
        let repeats = setting("repeats", self.file.repeats, kept_repeats, 1);
        let mut plan = Plan {
            seed: setting("seed", self.file.seed, self.old.map(|old| old.seed), 0),
            repeats: self.bounded("repeats", repeats, 1000)?,
            counsellors: Vec::new(),
            judges: Vec::new(),
            prices: self.file.prices.clone(),
            standard: Vec::new(),
            rubrics: Vec::new(),
            audit: None,
            work: Work::Cases(Vec::new()),
            suites: Vec::new(),
            files: BTreeMap::new(),
            replaced: self.file.files.keys().cloned().collect(),
            inherited_faults: self.old.map(|old| old.inherited_faults.clone()).unwrap_or_default(),
            note: self.file.note.clone(),
            gate: None,
        };
        let mut source = ConversationSource::Nothing;
        match purpose {
            Purpose::Run => {
                source = self.work(&mut plan)?;
                self.add_counsellors(&mut plan)?;
            }
            Purpose::Chat(patient) => self.chat(patient, &mut plan)?,
            Purpose::Calibrate(name) => {
                let rubric = self.rubric_with_its_pairs(name)?;
                let pairs = Pairs::load(&self.assets, &rubric)?.transcripts(&rubric);
                only_judge(pairs.iter().map(LogEntry::of).collect(), rubric, &mut plan);
                source = ConversationSource::Given(pairs);
            }
            Purpose::Ratings(path) => {
                let entries;
                (source, entries) = ConversationSource::of_logs(std::slice::from_ref(path), Default::default())?;
                let rubric = self.listed_rubric(MHQR)?.map_or_else(|| self.rubric("rubrics", MHQR), Ok)?;
                only_judge(entries, rubric, &mut plan);
            }
            Purpose::Rejudge(parent) => plan = self.rejudge(parent, plan)?,
            Purpose::Write { rotate } => {
                plan.work = Work::Writing(self.writers(*rotate)?);
                return Ok((plan, source));
            }
            Purpose::Fork(parent) => plan = self.fork(parent, plan)?,
        }
        plan.judges = self.judges(&plan)?;
        plan.audit = self.audit(&plan)?;
        plan.gate = if matches!(purpose, Purpose::Run) { self.gate(&plan)? } else { None };
        let only_judged = matches!(plan.work, Work::Conversations(_)) || matches!(purpose, Purpose::Rejudge(_));
        if plan.judges.is_empty() && only_judged {
            return Err(self.error("judges", "there is nobody to judge; add a [[judges]] table with a `model`"));
        }
        Ok((plan, source))
    }

    /// A folder that was judged without the audit stays so, and the embedded model is too small to be trusted with it.
    fn audit(&self, plan: &Plan) -> Result<Option<Arc<Rubric>>> {
        let began_without = self.old.is_some_and(|old| old.audit.is_none() && !old.judges.is_empty());
        let is_able = plan.judges.first().is_some_and(|judge| judge.model.endpoint != ModelPlan::EMBEDDED);
        let is_wanted = self.file.audit.unwrap_or(is_able && !began_without);
        if !is_wanted || plan.simulation().is_none() || plan.judges.is_empty() {
            return Ok(None);
        }
        let file = self.assets.toml(Plan::AUDIT)?;
        let rubric = Rubric::parse(&file)?;
        let asks = rubric.item(Audit::ITEM).is_some_and(|item| item.scale == Scale::YesNo);
        if !asks || rubric.unit != Unit::Session || plan.rubrics.iter().any(|other| other.name == rubric.name) {
            let problem =
                format!("an audit needs a name of its own, unit = \"session\" and a yes_no item `{}`", Audit::ITEM);
            return Err(file.error("name", problem));
        }
        Ok(Some(Arc::new(rubric)))
    }

    fn add_counsellors(&self, plan: &mut Plan) -> Result<()> {
        let (tasks, remembers) = match &plan.work {
            Work::Courses(sim) => (sim.profiles.len() * (sim.packs.len() + 1), sim.protocol.sessions > 1),
            Work::Moments(Moments { moments, .. }) => {
                (moments.len(), moments.iter().any(|moment| moment.so_far.session > 1))
            }
            Work::Cases(cases) => (cases.len(), false),
            Work::Conversations(_) | Work::Writing(_) => return Ok(()),
        };
        let tasks = tasks + plan.suites.iter().map(|suite| suite.cases.len()).sum::<usize>();
        let remembers = remembers || plan.cases().any(|case| !case.memory.is_empty());
        for counsellor in self.counsellors(remembers, &plan.counsellors)? {
            match plan.counsellors.iter().find(|original| original.name == counsellor.name) {
                None => plan.counsellors.push(counsellor),
                Some(original) if *original == counsellor => {}
                Some(original) => {
                    let problem =
                        format!("`{}` differs from the run's counsellor of that name; rename it", original.name);
                    return Err(self.error("counsellors", problem));
                }
            }
        }
        if plan.counsellors.is_empty() {
            return Err(
                self.error("counsellors", "there is nobody to test; add a [[counsellors]] table with a `model`")
            );
        }
        if tasks * plan.counsellors.len() * plan.repeats as usize > MOST_JOBS {
            return Err(
                self.error("repeats", format!("this is over the limit of {MOST_JOBS} courses; split the study"))
            );
        }
        Ok(())
    }

    fn fork(&self, parent: &Plan, own: Plan) -> Result<Plan> {
        self.check_frozen(parent, |_| true)?;
        let mut plan = Plan { prices: own.prices, note: own.note, judges: Vec::new(), ..parent.clone() };
        self.add_counsellors(&mut plan)?;
        Ok(plan)
    }

    fn writers(&self, rotate: bool) -> Result<Vec<ModelPlan>> {
        let file = self.file;
        if let Some(writer) = &file.writer {
            return Ok(vec![self.model("writer", writer.keys())?]);
        }
        let mut tables = Vec::from_iter(file.patient.iter().map(|table| ("patient".to_owned(), table.keys())));
        if rotate {
            let models = file.counsellors.iter().enumerate().filter(|(_, table)| table.program_name().is_none());
            tables.extend(models.map(|(at, table)| (format!("counsellors.{at}"), table.keys())));
            tables.extend(file.judges.iter().enumerate().map(|(at, table)| (format!("judges.{at}"), table.keys())));
        }
        let mut writers: Vec<ModelPlan> = Vec::new();
        for (at, keys) in tables {
            let model = self.model(&at, keys)?;
            if model.endpoint != ModelPlan::CUSTOM && writers.iter().all(|other| other.to_string() != model.to_string())
            {
                writers.push(model);
            }
        }
        if writers.is_empty() {
            return Err(self.error("writer", "there is no model to write with; add a [writer] table with a `model`"));
        }
        Ok(writers)
    }
}
