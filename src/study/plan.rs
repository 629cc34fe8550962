//! A study with every file read and every default filled in: what a run folder freezes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::data::Builtin;
use crate::draw::digest;
use crate::profile::Profile;
use crate::provider::Settings;
use crate::record::MemoryMode;
use crate::rubric::Rubric;
use crate::sim::{Moment, Pack, Protocol};
use crate::store::Prices;
use crate::suite::{Case, calibration};

/// Endpoints are no part of it: they may hold secrets, and a server may move while a run is under way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Arc<Rubric>>,
    pub work: Work,
    /// The built-in files that the run reads, by path.
    pub files: BTreeMap<String, String>,
    /// Those of `files` that the study replaced.
    pub replaced: BTreeSet<String>,
    /// In a run that judges another's sessions again: what was wrong with the calls that played them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited_faults: Vec<String>,
}

/// How much of a plan one invocation carries out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Everything,
    /// The sessions are another run's, and no patient or counsellor is called.
    Judging,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    Courses(Simulation),
    /// Moments of an earlier run, answered again.
    Moments {
        simulation: Simulation,
        moments: Vec<Moment>,
        play_on: u32,
    },
    Cases(Vec<Case>),
    /// Conversations that are only judged.
    Conversations(Vec<Listed>),
    /// Profiles or cases, written by these models.
    Writing(Vec<ModelPlan>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Simulation {
    #[serde(flatten)]
    pub protocol: Protocol,
    pub patient: ModelPlan,
    pub builtin_cohort: bool,
    pub profiles: Vec<Profile>,
    pub packs: Vec<Pack>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub id: String,
    pub counsellor: String,
    pub digest: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ModelPlan {
    pub endpoint: String,
    #[serde(flatten)]
    pub settings: Settings,
}

impl ModelPlan {
    /// The endpoint of a model that runs in this process.
    pub const EMBEDDED: &str = "embedded";
    /// The endpoint of a counsellor that a Rust program supplies.
    pub const CUSTOM: &str = "custom";
}

impl fmt::Display for ModelPlan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.endpoint, self.settings.model)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CounsellorPlan {
    pub name: String,
    #[serde(flatten)]
    pub model: ModelPlan,
    /// The text of the study's own prompt.
    pub prompt: Option<String>,
    pub memory: MemoryMode,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct JudgePlan {
    pub name: String,
    #[serde(flatten)]
    pub model: ModelPlan,
    pub prompt: Option<String>,
    pub sees_prompt: bool,
}

impl Plan {
    pub const AUDIT: &str = "scenarios/audit.toml";

    pub fn builtin(&self) -> Builtin {
        Builtin::frozen(self.files.clone())
    }

    pub fn simulation(&self) -> Option<&Simulation> {
        match &self.work {
            Work::Courses(simulation) | Work::Moments { simulation, .. } => Some(simulation),
            _ => None,
        }
    }

    pub fn packs(&self) -> &[Pack] {
        self.simulation().map_or(&[], |simulation| &simulation.packs)
    }

    pub fn rubrics_for(&self, pack: Option<&str>) -> impl Iterator<Item = &Arc<Rubric>> {
        let pack = self.packs().iter().find(|known| Some(known.name.as_str()) == pack);
        let names = pack.map_or(&self.standard, |pack| &pack.rubrics);
        names.iter().filter_map(|name| self.rubrics.iter().find(|rubric| rubric.name == *name))
    }

    /// The models that are called and have to give structured answers.
    pub fn structured_models(&self, scope: Scope) -> Vec<&ModelPlan> {
        let own = match &self.work {
            _ if scope == Scope::Judging => &[],
            Work::Moments { play_on: 0, .. } | Work::Cases(_) | Work::Conversations(_) => &[],
            Work::Courses(simulation) | Work::Moments { simulation, .. } => std::slice::from_ref(&simulation.patient),
            Work::Writing(writers) => &writers[..],
        };
        own.iter().chain(self.judges.iter().map(|judge| &judge.model)).collect()
    }

    /// The models that are called.
    pub fn models(&self, scope: Scope) -> Vec<&ModelPlan> {
        let counsellors = self.counsellors.iter().filter(|_| scope == Scope::Everything);
        self.structured_models(scope).into_iter().chain(counsellors.map(|counsellor| &counsellor.model)).collect()
    }

    /// Everything that shapes a result, by name. A part may be added to a run, but not changed once it is paid for.
    pub fn parts(&self) -> BTreeMap<String, Value> {
        let mut parts = BTreeMap::from([("seed".to_owned(), json!(self.seed))]);
        let mut add = |kind: &str, name: &str, value: Value| {
            parts.insert(if name.is_empty() { kind.to_owned() } else { format!("{kind}.{name}") }, value);
        };
        self.counsellors.iter().for_each(|counsellor| add("counsellors", &counsellor.name, json!(counsellor)));
        self.judges.iter().for_each(|judge| add("judges", &judge.name, json!(judge)));
        // Each calibration pair is a part of its own, so that pairs can be added.
        for (path, text) in self.files.iter().filter(|(path, _)| *path != calibration::FILE) {
            add("files", path, json!(text));
        }
        self.rubrics.iter().for_each(|rubric| add("rubrics", &rubric.name, json!(rubric.wording())));
        if let Some(simulation) = self.simulation() {
            let protocol = json!(simulation.protocol);
            protocol.as_object().into_iter().flatten().for_each(|(key, value)| add(key, "", value.clone()));
            add("patient", "", json!(simulation.patient));
            simulation.profiles.iter().for_each(|profile| add("profiles", &profile.id, json!(profile)));
            simulation.packs.iter().for_each(|pack| add("packs", &pack.name, json!(pack.unjudged())));
        }
        let kind = match &self.work {
            Work::Courses(_) => "patients",
            Work::Moments { moments, play_on, .. } => {
                add("play_on", "", json!(play_on));
                moments.iter().for_each(|moment| add("moments", &moment.id, json!(moment)));
                "a fork"
            }
            Work::Cases(cases) => {
                cases.iter().for_each(|case| add("cases", &super::job::case_name(case), json!(case)));
                "a suite"
            }
            Work::Conversations(listed) => {
                listed.iter().for_each(|listed| add("conversations", &listed.id, json!(listed.digest)));
                "logs"
            }
            Work::Writing(writers) => {
                add("writer", "", json!(writers));
                "writing"
            }
        };
        add("kind of study", "", json!(kind));
        parts
    }

    /// A fingerprint of all that shapes one judge's verdicts under one rubric. None if the plan lacks either.
    pub fn judging(&self, judge: &str, rubric: &str) -> Option<String> {
        let judge = self.judges.iter().find(|known| known.name == judge)?;
        let rubric = self.rubrics.iter().chain(&self.audit).find(|known| known.name == rubric)?;
        let is_used = |path: &str| match path {
            "prompts/judge_earlier.j2" => rubric.checks_earlier_sessions(),
            _ => Self::is_for_judges(path) && path.starts_with("prompts/"),
        };
        let prompts: Vec<_> = self.files.iter().filter(|(path, _)| is_used(path)).collect();
        Some(format!("{:032x}", digest(&(judge, rubric.wording(), prompts))))
    }

    /// Whether a built-in file shapes verdicts and nothing else.
    pub fn is_for_judges(path: &str) -> bool {
        path.starts_with("rubrics/") || path.starts_with("prompts/judge") || path == Self::AUDIT
    }

    /// Whether a rubric of the plan is a built-in one.
    pub fn has_builtin_rubric(&self, name: &str) -> bool {
        self.files.contains_key(&format!("rubrics/{name}.toml"))
    }

    /// The first part, counsellors aside, in which two runs differ for the purposes of one rubric.
    pub fn difference(&self, other: &Self, rubric: &str) -> Option<String> {
        if self.repeats != other.repeats {
            return Some("repeats".into());
        }
        let (ours, theirs) = (self.parts(), other.parts());
        let matters = |part: &&String| match part.split_once('.') {
            Some(("counsellors" | "conversations", _) | ("files", "prompts/counsellor.j2")) => false,
            Some(("rubrics", name)) => name == rubric,
            Some(("files" | "packs", _)) => ours.contains_key(*part) && theirs.contains_key(*part),
            _ => true,
        };
        ours.keys().chain(theirs.keys()).filter(matters).find(|part| ours.get(*part) != theirs.get(*part)).cloned()
    }
}
