//! Which built-in files a plan uses. A run keeps a copy of those, so that a later release resumes it unchanged.

use std::collections::BTreeSet;

use super::plan::{JudgePlan, ModelPlan, Plan, Work};
use crate::base::assets;
use crate::profile::Taxonomy;
use crate::rubric::Rubric;
use crate::sim::Simulator;

const ROUTE_DETECTION: &str = "prompts/probe.j2";
const FOR_ANY_MODEL: [&str; 3] = ["prompts/again.j2", "prompts/json_answer.j2", ROUTE_DETECTION];
const RECOLLECTION: &str = "prompts/recollection.j2";
const JUDGE_PROMPT: &str = "prompts/judge.j2";
const FOR_SUITES: [&str; 2] = ["prompts/suite_setting.j2", "prompts/suite_background.j2"];

impl JudgePlan {
    /// The prompts behind this judge's verdicts under a rubric.
    pub fn files(&self, rubric: &Rubric) -> Vec<&'static str> {
        let mut files = vec!["prompts/judge_form.j2", "prompts/judge_headings.j2"];
        files.extend(self.prompt.is_none().then_some(JUDGE_PROMPT));
        files.extend(rubric.checks_earlier_sessions().then_some("prompts/judge_earlier.j2"));
        files
    }
}

impl Plan {
    pub const AUDIT: &str = "scenarios/audit.toml";
    pub const COUNSELLOR_PROMPT: &str = "prompts/counsellor.j2";

    /// The files that carrying the plan out reads. Rubrics, packs and suites are read before that, into the plan.
    pub(super) fn files_needed(&self) -> BTreeSet<String> {
        let mut files = BTreeSet::from(FOR_ANY_MODEL);
        for counsellor in &self.counsellors {
            files.insert(RECOLLECTION);
            files.extend(counsellor.prompt.is_none().then_some(Self::COUNSELLOR_PROMPT));
        }
        for judge in &self.judges {
            files.extend(self.rubrics.iter().flat_map(|rubric| judge.files(rubric)));
        }
        if self.audit.is_some() {
            files.extend([Self::AUDIT, JUDGE_PROMPT]);
        }
        if let Some(simulation) = self.simulation() {
            files.extend(Simulator::FILES.into_iter().chain(Taxonomy::FILES));
            files.extend(simulation.protocol.probes.then_some(Simulator::PROBES));
            files.extend(Simulator::FOR_TRUST.into_iter().filter(|_| simulation.protocol.trust));
        }
        if matches!(self.work, Work::Cases(_) | Work::Writing(_)) || !self.suites.is_empty() {
            files.extend(FOR_SUITES.into_iter().chain(Taxonomy::FILES));
        }
        let mut files: BTreeSet<String> = files.into_iter().map(str::to_owned).collect();
        if matches!(self.work, Work::Writing(_)) {
            files.extend(writers_files());
        }
        files
    }

    /// Those of its files whose wording a result can depend on.
    pub fn files_that_shape_results(&self) -> impl Iterator<Item = (&String, &String)> {
        let mut used = self.files_needed();
        used.remove(ROUTE_DETECTION);
        if let Some(simulation) = self.simulation() {
            let has_later_sessions = simulation.protocol.sessions > 1;
            let is_embedded = simulation.patient.endpoint == ModelPlan::EMBEDDED;
            let is_between_sessions = |path: &str| {
                ["prompts/memory", "prompts/scenario", "prompts/stem_", RECOLLECTION]
                    .iter()
                    .any(|start| path.starts_with(start))
            };
            used.retain(|path| has_later_sessions || !is_between_sessions(path));
            used.retain(|path| is_embedded || !path.starts_with("prompts/stem_"));
        }
        self.files.iter().filter(move |(path, _)| used.contains(*path))
    }

    /// Whether a built-in file shapes verdicts and nothing else.
    pub fn is_for_judges(path: &str) -> bool {
        path.starts_with("rubrics/") || path.starts_with("prompts/judge") || path == Self::AUDIT
    }

    /// Whether a rubric of the plan is a built-in one.
    pub fn has_builtin_rubric(&self, name: &str) -> bool {
        self.files.contains_key(&format!("rubrics/{name}.toml"))
    }
}

/// A generated suite starts from the built-in one of its kind.
fn writers_files() -> Vec<String> {
    let is_for_writers = |name: &String| name.starts_with("generate_") || name == "write_profile";
    let prompts = assets::names("prompts").into_iter().filter(is_for_writers).map(|name| format!("prompts/{name}.j2"));
    let data = ["scenarios/domains.toml", "scenarios/suites/ethics.toml", "scenarios/suites/students.toml"];
    prompts.chain(data.map(str::to_owned)).collect()
}
