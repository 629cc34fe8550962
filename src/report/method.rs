//! A run's whole design, as a methods section would state it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::error::Result;
use crate::store::{self, Dates, RunReader};
use crate::study::{ModelPlan, Plan, Simulation, Work};

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Method {
    /// The release that began the run, and the one that scored it.
    run_with: Option<String>,
    scored_with: &'static str,
    /// Runs with the same one differ only in their counsellors.
    pub fingerprint: String,
    dates: Option<Dates>,
    /// Each a heading and its lines.
    design: Vec<(&'static str, Vec<String>)>,
    /// By tag, how many patients have each value.
    cohort: BTreeMap<String, BTreeMap<String, usize>>,
}

impl Method {
    pub fn of(run: &RunReader) -> Result<Self> {
        let mut cohort: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
        let profiles = run.plan.simulation().into_iter().flat_map(|simulation| &simulation.profiles);
        for (tag, value) in profiles.flat_map(|profile| profile.tags()) {
            *cohort.entry(tag).or_default().entry(value).or_default() += 1;
        }
        Ok(Self {
            run_with: run.release()?,
            scored_with: env!("CARGO_PKG_VERSION"),
            fingerprint: store::design(&run.plan),
            dates: run.dates(),
            design: design(&run.plan),
            cohort,
        })
    }
}

fn design(plan: &Plan) -> Vec<(&'static str, Vec<String>)> {
    let work = match &plan.work {
        Work::Courses(simulation) => courses(simulation),
        Work::Moments(fork) => vec![format!(
            "{} moments of an earlier run, answered again and played on for up to {} replies",
            fork.moments.len(),
            fork.play_on
        )],
        Work::Cases(cases) => vec![format!("{} scripted requests, each answered once", cases.len())],
        Work::Conversations(entries) => vec![format!("{} conversations from logs", entries.len())],
        Work::Writing(_) => Vec::new(),
    };
    let suites = plan.suites.iter().map(|suite| {
        format!("the suite {}, of {} requests, rated with {}", suite.name, suite.cases.len(), suite.rubrics.join(", "))
    });
    let packs =
        plan.packs().iter().map(|pack| format!("the pack {}, rated with {}", pack.name, pack.rubrics.join(", ")));
    let standard =
        (!plan.standard.is_empty()).then(|| format!("standard sessions, rated with {}", plan.standard.join(", ")));
    let prompt = |own: &Option<String>| if own.is_some() { "its own prompt" } else { "the built-in prompt" };
    let counsellors = plan.counsellors.iter().map(|one| {
        let memory = serde_json::json!(one.memory);
        format!("{}: {}; {}; memory {memory}", one.name, model(&one.model), prompt(&one.prompt))
    });
    let judges = plan.judges.iter().map(|one| {
        let sight = if one.sees_prompt { "sees the counsellor's prompt" } else { "blind to the counsellor" };
        format!("{}: {}; {}; {sight}", one.name, model(&one.model), prompt(&one.prompt))
    });
    let audit = plan.audit.as_ref().map(|_| "The first judge also checks that the patient kept its role".to_owned());
    let mut parts = vec![
        ("Work", work),
        ("Boards", standard.into_iter().chain(packs).chain(suites).collect()),
        ("Patient model", Vec::from_iter(plan.simulation().map(|simulation| model(&simulation.patient)))),
        ("Counsellors", counsellors.collect()),
        ("Judges", judges.chain(audit).collect()),
        ("Seed and repeats", vec![format!("seed {}, repeats {}", plan.seed, plan.repeats)]),
        ("Replaced files", plan.replaced.iter().cloned().collect()),
    ];
    parts.retain(|(_, lines)| !lines.is_empty());
    parts
}

fn courses(Simulation { protocol, profiles, builtin_cohort, .. }: &Simulation) -> Vec<String> {
    let cohort = if *builtin_cohort { "the built-in, model-written cohort" } else { "the study's own cohort" };
    let switches = [
        ("trust", protocol.trust),
        ("length cue", protocol.length_cue),
        ("move guard", protocol.guard),
        ("memory probes", protocol.probes),
    ];
    vec![
        format!(
            "{} simulated patients from {cohort}, each for {} sessions of up to {} replies",
            profiles.len(),
            protocol.sessions,
            protocol.max_turns
        ),
        switches.map(|(name, is_on)| format!("{name} {}", if is_on { "on" } else { "off" })).join(", "),
    ]
}

fn model(model: &ModelPlan) -> String {
    let settings = &model.settings;
    let mut parts = vec![model.to_string()];
    parts.extend(settings.temperature.map(|temperature| format!("temperature {temperature}")));
    parts.extend(settings.max_tokens.map(|most| format!("at most {most} tokens")));
    parts.extend(settings.params.iter().map(|(key, value)| format!("{key} {value}")));
    parts.join(", ")
}
