//! A study with every file read and every default filled in: what a run folder freezes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use super::gate::GatePlan;
use super::prices::Prices;
use crate::base::assets::Assets;
use crate::base::draw::digest;
use crate::model::Settings;
use crate::profile::Profile;
use crate::record::{MemoryMode, Role, SessionId, Transcript};
use crate::rubric::Rubric;
use crate::sim::{ForkPoint, Pack, Protocol};
use crate::suite::Case;

/// Endpoints are no part of it: they may hold secrets, and a server may move while a run is under way.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Plan {
    pub seed: u64,
    pub repeats: u32,
    pub counsellors: Vec<CounsellorPlan>,
    pub judges: Vec<JudgePlan>,
    pub prices: Prices,
    /// The rubrics of sessions that belong to no pack. Empty if there are no such sessions.
    pub standard: Vec<String>,
    pub rubrics: Vec<Arc<Rubric>>,
    /// The rubric with which the first judge checks that the patient kept its role.
    pub audit: Option<Arc<Rubric>>,
    pub work: Work,
    /// Suites beside that work. Like a pack, each has rubrics and boards of its own, and is its sessions' `pack`.
    pub suites: Vec<SuitePlan>,
    /// Its own copy of each built-in file that it uses, by path.
    pub files: BTreeMap<String, String>,
    /// Those of `files` that the study replaced.
    pub replaced: BTreeSet<String>,
    /// In a run that judges another's sessions again: what was wrong with the calls that played them.
    pub inherited_faults: Vec<String>,
    /// The study's own words about the run, which head its report.
    pub note: Option<String>,
    pub gate: Option<GatePlan>,
}

/// How much of a plan one invocation carries out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Everything,
    /// The sessions are another run's, and no patient or counsellor is called.
    Judging,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Work {
    Courses(Simulation),
    /// Moments of an earlier run, answered again.
    Moments(Moments),
    Cases(Vec<Case>),
    /// Conversations that are only judged.
    Conversations(Vec<LogEntry>),
    /// Profiles or cases, written by these models.
    Writing(Vec<ModelPlan>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Simulation {
    pub protocol: Protocol,
    pub patient: ModelPlan,
    pub builtin_cohort: bool,
    pub profiles: Vec<Profile>,
    pub packs: Vec<Pack>,
    /// The ids of the patients in the order that they joined the run. Empty unless a pack has draws.
    pub places: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SuitePlan {
    pub name: String,
    pub rubrics: Vec<String>,
    pub cases: Vec<Case>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Moments {
    pub simulation: Simulation,
    pub moments: Vec<ForkPoint>,
    /// How many more replies the patient goes on for.
    pub play_on: u32,
}

/// A conversation to be judged, without its text.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct LogEntry {
    pub id: SessionId,
    pub counsellor: String,
    pub digest: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ModelPlan {
    pub endpoint: String,
    pub settings: Settings,
}

impl ModelPlan {
    /// The endpoint of a model that runs in this process.
    pub const EMBEDDED: &str = "embedded";
    /// The endpoint of a product: a counsellor that is a program, or that Rust code supplies.
    pub const CUSTOM: &str = "custom";

    pub fn custom(name: &str) -> Self {
        Self { endpoint: Self::CUSTOM.into(), settings: Settings { model: name.into(), ..Settings::default() } }
    }

    pub fn without_tier(&self) -> Self {
        Self { endpoint: self.endpoint.clone(), settings: self.settings.without_tier() }
    }
}

impl fmt::Display for ModelPlan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.endpoint, self.settings.model)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CounsellorPlan {
    pub name: String,
    pub model: ModelPlan,
    /// The text of the study's own prompt.
    pub prompt: Option<String>,
    /// Whether that prompt is sent as it is, and not as a template.
    pub is_plain_text: bool,
    pub memory: MemoryMode,
}

impl CounsellorPlan {
    /// The name of the person who plays the counsellor in a chat.
    pub const PERSON: &str = "you";

    /// Whether each of its requests has an id for the patient's course.
    pub fn is_told_the_user(&self) -> bool {
        self.memory == MemoryMode::Own || self.model.endpoint == ModelPlan::CUSTOM
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct JudgePlan {
    pub name: String,
    pub model: ModelPlan,
    pub prompt: Option<String>,
    pub sees_prompt: bool,
}

impl Plan {
    pub fn assets(&self) -> Assets {
        Assets::only(self.files.clone())
    }

    /// A copy in which no model asks for a tier of service, since that changes no result.
    pub fn without_tiers(&self) -> Self {
        let mut plan = self.clone();
        let mut models: Vec<&mut ModelPlan> = match &mut plan.work {
            Work::Courses(simulation) | Work::Moments(Moments { simulation, .. }) => vec![&mut simulation.patient],
            Work::Writing(writers) => writers.iter_mut().collect(),
            Work::Cases(_) | Work::Conversations(_) => Vec::new(),
        };
        models.extend(plan.counsellors.iter_mut().map(|counsellor| &mut counsellor.model));
        models.extend(plan.judges.iter_mut().map(|judge| &mut judge.model));
        for model in models {
            *model = model.without_tier();
        }
        plan
    }

    /// A copy with only its first patients. Suites stay whole.
    pub fn with_first_patients(&self, count: usize) -> Self {
        let mut plan = self.clone();
        if let Work::Courses(simulation) = &mut plan.work {
            simulation.profiles.truncate(count);
        }
        plan
    }

    /// A copy without the patients and cases that `other` lacks.
    pub fn narrowed_to(&self, other: &Self) -> Self {
        let jobs = other.jobs();
        let ids: BTreeSet<&str> = jobs.iter().map(|job| job.patient()).collect();
        let mut plan = self.clone();
        match &mut plan.work {
            Work::Courses(simulation) => simulation.profiles.retain(|profile| ids.contains(&*profile.id)),
            Work::Cases(cases) => cases.retain(|case| ids.contains(&*case.id)),
            Work::Moments(_) | Work::Conversations(_) | Work::Writing(_) => {}
        }
        plan.suites.iter_mut().for_each(|suite| suite.cases.retain(|case| ids.contains(&*case.id)));
        plan
    }

    pub fn simulation(&self) -> Option<&Simulation> {
        match &self.work {
            Work::Courses(simulation) | Work::Moments(Moments { simulation, .. }) => Some(simulation),
            _ => None,
        }
    }

    pub fn packs(&self) -> &[Pack] {
        self.simulation().map_or(&[], |simulation| &simulation.packs)
    }

    /// All its scripted cases.
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        let own = if let Work::Cases(cases) = &self.work { &cases[..] } else { &[] };
        own.iter().chain(self.suites.iter().flat_map(|suite| &suite.cases))
    }

    pub fn rubrics_for(&self, pack: Option<&str>) -> impl Iterator<Item = &Arc<Rubric>> {
        let of_packs = self.packs().iter().map(|pack| (&pack.name, &pack.rubrics));
        let mut named = of_packs.chain(self.suites.iter().map(|suite| (&suite.name, &suite.rubrics)));
        let names = named.find(|(name, _)| Some(name.as_str()) == pack).map_or(&self.standard, |(_, rubrics)| rubrics);
        names.iter().filter_map(|name| self.rubrics.iter().find(|rubric| rubric.name == *name))
    }

    /// The models that are called and have to give structured answers.
    pub fn structured_models(&self, scope: Scope) -> Vec<(Role, &ModelPlan)> {
        let mut models = match &self.work {
            _ if scope == Scope::Judging => Vec::new(),
            Work::Courses(simulation) => vec![(Role::Patient, &simulation.patient)],
            Work::Moments(fork) if fork.play_on > 0 => vec![(Role::Patient, &fork.simulation.patient)],
            Work::Writing(writers) => writers.iter().map(|writer| (Role::Writer, writer)).collect(),
            Work::Moments(_) | Work::Cases(_) | Work::Conversations(_) => Vec::new(),
        };
        models.extend(self.judges.iter().map(|judge| (Role::Judge, &judge.model)));
        models
    }

    /// The models that are called.
    pub fn models(&self, scope: Scope) -> Vec<&ModelPlan> {
        let mut models: Vec<&ModelPlan> = self.structured_models(scope).into_iter().map(|(_, model)| model).collect();
        if scope == Scope::Everything {
            models.extend(self.counsellors.iter().map(|counsellor| &counsellor.model));
        }
        models
    }
}

impl LogEntry {
    pub fn of(conversation: &Transcript) -> Self {
        let digest = format!("{:032x}", digest(&(&conversation.patient, &conversation.messages)));
        Self { id: conversation.id.clone(), counsellor: conversation.counsellor.clone(), digest }
    }
}
