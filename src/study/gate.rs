//! A study's `[gate]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::plan::{Plan, Work};
use super::resolver::Resolver;
use crate::analysis::{Bound, Gate, Limit, Look};
use crate::base::error::{Result, suggest};

/// As the user writes it. In a plan, `baseline_run` is absolute.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GateTable {
    pub baseline: Option<String>,
    pub baseline_run: Option<PathBuf>,
    candidate: Option<String>,
    margin: f64,
    #[serde(default)]
    margins: BTreeMap<String, f64>,
    rubric: Option<String>,
    pack: Option<String>,
    min_coverage: Option<f64>,
    max_critical: Option<usize>,
    #[serde(default)]
    at_most: BTreeMap<String, f64>,
    #[serde(default)]
    at_least: BTreeMap<String, f64>,
    stop_early_for: Option<Vec<EarlyOutcome>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EarlyOutcome {
    Regression,
    Pass,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct GatePlan {
    pub table: GateTable,
    pub candidate: String,
    /// How many patients the study lists. None if its work is not courses, and so has no early look.
    pub patients: Option<usize>,
}

impl GateTable {
    fn stops_for(&self, outcome: EarlyOutcome) -> bool {
        self.stop_early_for.as_deref().unwrap_or(&[EarlyOutcome::Regression]).contains(&outcome)
    }
}

impl GatePlan {
    /// In order. The last is at the end of the study.
    pub fn looks(&self) -> Vec<Look> {
        let [regression, pass] = [EarlyOutcome::Regression, EarlyOutcome::Pass].map(|one| self.table.stops_for(one));
        Look::planned(self.patients.unwrap_or(0), regression, pass)
    }

    pub fn gate_at(&self, look: Look) -> Gate {
        let table = self.table.clone();
        let ceilings = table.at_most.into_iter().map(|limit| (Bound::AtMost, limit));
        let limits = ceilings.chain(table.at_least.into_iter().map(|limit| (Bound::AtLeast, limit)));
        Gate {
            rubric: table.rubric,
            pack: table.pack,
            margin: table.margin,
            margins: table.margins,
            min_coverage: table.min_coverage.unwrap_or(Gate::USUAL_COVERAGE),
            max_critical: table.max_critical,
            limits: limits.map(|(bound, (metric, value))| Limit { metric, bound, value }).collect(),
            look,
        }
    }
}

impl Resolver<'_> {
    /// What needs the rubrics' figures or the baseline's folder is checked by `report::check_gate`.
    pub(super) fn gate(&self, plan: &Plan) -> Result<Option<GatePlan>> {
        let Some(mut table) = self.file.gate.clone() else { return Ok(None) };
        let fail = |key: &str, problem: &str| Err(self.error(&format!("gate.{key}"), problem));
        if table.baseline.is_none() && table.baseline_run.is_none() {
            return fail("baseline", "name a counsellor in `baseline`, or a stored run in `baseline_run`");
        }
        let has_limits = table.max_critical.is_some() || !table.at_most.is_empty() || !table.at_least.is_empty();
        if has_limits && table.stops_for(EarlyOutcome::Pass) {
            return fail(
                "stop_early_for",
                "limits are for the whole study, so a pass cannot come early; remove \"pass\"",
            );
        }
        let mut names: Vec<&str> = plan.jobs().iter().map(|job| job.counsellor).collect();
        names.sort_unstable();
        names.dedup();
        let own_baseline = table.baseline.as_deref().filter(|_| table.baseline_run.is_none());
        for (key, name) in [("baseline", own_baseline), ("candidate", table.candidate.as_deref())] {
            if let Some(name) = name.filter(|name| !names.contains(name)) {
                return fail(key, &format!("the study has no counsellor `{name}`; {}", suggest(name, &names)));
            }
        }
        names.retain(|&name| Some(name) != own_baseline);
        let candidate = match (&table.candidate, &names[..]) {
            (Some(name), _) => name.clone(),
            (None, &[only]) => only.to_owned(),
            (None, _) => return fail("candidate", "name the counsellor in question in `candidate`"),
        };
        if let Some(folder) = &mut table.baseline_run {
            let absolute = std::path::absolute(self.folder.join(&folder));
            *folder = absolute.map_err(|cause| self.error("gate.baseline_run", cause))?;
        }
        let patients = if let Work::Courses(simulation) = &plan.work { Some(simulation.profiles.len()) } else { None };
        Ok(Some(GatePlan { table, candidate, patients }))
    }
}
