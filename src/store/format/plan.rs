//! `manifest.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::convert::{Stored, stored_as_it_is, stored_enum, stored_struct};
use super::result::Transcript;
use crate::profile::Profile;
use crate::record::{MemoryMode, Message, SessionId, Speaker};
use crate::rubric::{self, Better, Calls, Metric, Scale, Sight, Unit, VoidRule};
use crate::sim::{self, Pack};
use crate::study::{self, GateTable, Price};
use crate::suite;

// Users' profiles, packs, rubrics and studies fix the form of these.
stored_as_it_is!(Profile, Pack, Price, GateTable, Speaker, Better, Calls, Metric, Scale, Sight, Unit, VoidRule);

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u64,
    /// The release that began the run.
    pub caseload: String,
    #[serde(flatten)]
    pub plan: Plan,
    pub routes: BTreeMap<String, String>,
    pub retired: BTreeMap<String, Value>,
    pub addresses: BTreeMap<String, String>,
    pub memory_salts: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_after: Option<usize>,
}

stored_struct!(Plan for study::Plan {
    seed: u64,
    repeats: u32,
    counsellors: Vec<CounsellorPlan>,
    judges: Vec<JudgePlan>,
    prices: BTreeMap<String, Price>,
    standard: Vec<String>,
    rubrics: Vec<Box<Rubric>>,
    audit: Option<Box<Rubric>>,
    work: Work,
    suites: Vec<SuitePlan>,
    files: BTreeMap<String, String>,
    replaced: BTreeSet<String>,
    inherited_faults: Vec<String>,
    note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gate: Option<GatePlan>,
});

stored_struct!(GatePlan for study::GatePlan { table: GateTable, candidate: String, patients: Option<usize>, });

stored_enum!(Work for study::Work {
    Courses(simulation: Simulation),
    Moments(moments: Moments),
    Cases(cases: Vec<Case>),
    Conversations(entries: Vec<LogEntry>),
    Writing(writers: Vec<ModelPlan>),
});

stored_struct!(Simulation for study::Simulation {
    #[serde(flatten)]
    protocol: Protocol,
    patient: ModelPlan,
    builtin_cohort: bool,
    profiles: Vec<Profile>,
    packs: Vec<Pack>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    places: Vec<String>,
});

stored_struct!(Protocol for sim::Protocol {
    sessions: u32,
    max_turns: u32,
    guard: bool,
    length_cue: bool,
    probes: bool,
    // Version 1 had neither of these.
    #[serde(default)]
    trust: bool,
    #[serde(default)]
    demographic_tags: bool,
});

stored_struct!(Moments for study::Moments { simulation: Simulation, moments: Vec<ForkPoint>, play_on: u32, });

stored_struct!(ForkPoint for sim::ForkPoint { id: String, so_far: Transcript, earlier: Vec<Vec<Message>>, });

stored_struct!(SuitePlan for study::SuitePlan { name: String, rubrics: Vec<String>, cases: Vec<Case>, });

stored_struct!(Case for suite::Case {
    id: String,
    condition: Option<String>,
    tags: BTreeMap<String, String>,
    setting: Option<String>,
    background: Option<String>,
    memory: Vec<String>,
    messages: Vec<Message>,
});

stored_struct!(LogEntry for study::LogEntry { id: SessionId, counsellor: String, digest: String, });

stored_struct!(ModelPlan for study::ModelPlan {
    endpoint: String,
    #[serde(flatten)]
    settings: Settings,
});

stored_struct!(Settings for crate::model::Settings {
    model: String,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    params: Map<String, Value>,
});

stored_struct!(CounsellorPlan for study::CounsellorPlan {
    name: String,
    #[serde(flatten)]
    model: ModelPlan,
    prompt: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_plain_text: bool,
    memory: MemoryMode,
});

stored_struct!(JudgePlan for study::JudgePlan {
    name: String,
    #[serde(flatten)]
    model: ModelPlan,
    prompt: Option<String>,
    sees_prompt: bool,
});

stored_struct!(Rubric for rubric::Rubric {
    name: String,
    title: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    about: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    conditions: BTreeMap<String, String>,
    credit: String,
    better: Better,
    unit: Unit,
    context: usize,
    sees: Vec<Sight>,
    calls: Calls,
    quotes: bool,
    temperature: Option<f64>,
    by: Vec<String>,
    instructions: String,
    items: Vec<Item>,
    metrics: Vec<Metric>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    counterweight: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    void: Option<VoidRule>,
});

stored_struct!(Item for rubric::Item {
    id: String,
    definition: String,
    speaker: Speaker,
    better: Better,
    category: Option<String>,
    scale: Scale,
    most_flags: Option<usize>,
});
