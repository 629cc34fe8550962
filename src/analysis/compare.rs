//! Whether a candidate is worse than a baseline, paired by patient.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::figure::{Figure, Figures};
use super::paired::{Paired, pairs, worsening};
use super::sheet::{Caseload, Occasion, Part, Session, Sheet, last_of_each_course};
use super::{Tally, share};
use crate::error::{Error, Result, suggest};
use crate::record::Source;
use crate::rubric::Better;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    Pass,
    Regression,
    Inconclusive,
    Incomplete,
}

impl Decision {
    pub(super) fn from_interval(ci95: Option<[f64; 2]>, margin: f64) -> Self {
        match ci95 {
            Some([_, high]) if high <= margin => Self::Pass,
            Some([low, _]) if low > 0.0 => Self::Regression,
            _ => Self::Inconclusive,
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Regression => "regression",
            Self::Inconclusive => "inconclusive",
            Self::Incomplete => "incomplete",
        })
    }
}

/// What `compare --json` gives. Every figure is over the patients who are complete for both counsellors.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Comparison {
    pub outcome: Decision,
    /// The mean over patients, positive when the candidate is worse.
    pub difference: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    pub margin: f64,
    pub rubric: String,
    pub pack: Option<String>,
    pub headline: String,
    pub better: Better,
    pub baseline: String,
    pub candidate: String,
    pub baseline_score: Option<f64>,
    pub candidate_score: Option<f64>,
    pub patients: usize,
    /// About how many in all would settle an inconclusive result.
    pub patients_needed: Option<usize>,
    /// The share of the planned sessions that belong to patients complete for both.
    pub coverage: f64,
    pub min_coverage: f64,
    /// Whether running again could raise the coverage.
    #[serde(skip)]
    pub resumable: bool,
    /// Parts of the score, from the most worsened to the most improved.
    pub issues: Vec<Change>,
    /// The rubric's other metrics.
    pub metrics: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Change {
    pub name: String,
    pub baseline: f64,
    pub candidate: f64,
    /// For an issue, positive when the candidate is worse. For a metric, the candidate less the baseline.
    pub difference: f64,
}

/// Compares two counsellors, each named with the run that holds it.
pub(crate) fn compare(
    baseline: (&Tally, &str),
    candidate: (&Tally, &str),
    rubric: &str,
    pack: Option<&str>,
    margin: f64,
    min_coverage: f64,
) -> Result<Comparison> {
    require(margin.is_finite() && margin >= 0.0, "the margin must be a number from 0 up, in the score's units")?;
    require((0.0..=1.0).contains(&min_coverage), "the coverage floor must be a share from 0 to 1, such as 0.9")?;
    let (sheet, old) = find(baseline, rubric, pack)?;
    let (other, new) = find(candidate, rubric, pack)?;
    require(sheet.plan.rubric == other.plan.rubric, "the two runs' rubrics differ; judge both with the same file")?;
    let [old_judges, new_judges] = [baseline.0, candidate.0].map(|tally| BTreeSet::from_iter(&tally.judges));
    require(old_judges == new_judges, "the two runs' judges differ; judge both with the same ones")?;
    require(!new_judges.is_empty(), "nothing is judged; add a [[judges]] table to the study, and run it again")?;
    let apart =
        sheet.is_complete() && other.is_complete() && !old.patients.keys().any(|p| new.patients.contains_key(p));
    require(!apart, "the two met no patient in common, so they cannot be paired; `report` gives each one's interval")?;
    let figures = Figures::new(&sheet.plan.rubric).ok_or_else(|| Error::invalid("the rubric has no score"))?;
    let better = figures.rubric.better;

    let is_paired = |(patient, sessions): &(&String, &Vec<Session>)| {
        let theirs = new.patients.get(*patient).and_then(|theirs| occasions(other, theirs));
        theirs.is_some() && theirs == occasions(sheet, sessions)
    };
    let paired: BTreeSet<&str> = old.patients.iter().filter(is_paired).map(|(patient, _)| patient.as_str()).collect();
    let [old_parts, new_parts] = [old, new].map(|caseload| -> Vec<Part> {
        caseload.parts().into_iter().filter(|part| paired.contains(part.patient)).collect()
    });
    let planned = [old, new].map(|caseload| caseload.planned.max(caseload.sessions().count()));
    let coverage = share(old_parts.len(), planned[0].max(planned[1])).unwrap_or(0.0);

    let pairs = pairs(&figures.headline.clusters(&old_parts), &figures.headline.clusters(&new_parts));
    let differences = Paired::new(better, &pairs);
    let ci95 = differences.and_then(|differences| differences.ci95());
    let covered = coverage >= min_coverage && !paired.is_empty();
    let outcome = if covered { Decision::from_interval(ci95, margin) } else { Decision::Incomplete };
    let mean =
        |side: fn(&(f64, f64)) -> f64| differences.map(|_| pairs.iter().map(side).sum::<f64>() / pairs.len() as f64);
    let change = |name: &str, figure: &Figure, better| {
        let (baseline, candidate) = (figure.value(&old_parts)?, figure.value(&new_parts)?);
        Some(Change { name: name.to_owned(), baseline, candidate, difference: worsening(better, baseline, candidate) })
    };
    let issues = figures.issues.iter().filter_map(|issue| change(issue.name(), &issue.points, better));
    let mut issues: Vec<Change> = issues.filter(|issue| issue.baseline != 0.0 || issue.candidate != 0.0).collect();
    issues.sort_by(|a, b| b.difference.total_cmp(&a.difference));
    Ok(Comparison {
        outcome,
        difference: differences.map(|differences| differences.mean),
        ci95,
        margin,
        rubric: rubric.to_owned(),
        pack: pack.map(str::to_owned),
        headline: figures.named.first().map(|(name, _)| name.clone()).unwrap_or_default(),
        better,
        baseline: baseline.1.to_owned(),
        candidate: candidate.1.to_owned(),
        baseline_score: mean(|pair| pair.0),
        candidate_score: mean(|pair| pair.1),
        patients: pairs.len(),
        patients_needed: differences
            .filter(|_| outcome == Decision::Inconclusive)
            .and_then(|d| d.patients_needed(margin)),
        coverage,
        min_coverage,
        resumable: !(sheet.is_complete() && other.is_complete()),
        issues,
        metrics: figures.named.iter().skip(1).filter_map(|(name, f)| change(name, f, Better::Lower)).collect(),
    })
}

fn require(fine: bool, fix: &str) -> Result<()> {
    if fine { Ok(()) } else { Err(Error::invalid(fix)) }
}

fn find<'t>((tally, name): (&'t Tally, &str), rubric: &str, pack: Option<&str>) -> Result<(&'t Sheet, &'t Caseload)> {
    let sheets = tally.sheets.iter().filter(|sheet| sheet.plan.rubric.name == rubric);
    let Some(sheet) = sheets.clone().find(|sheet| sheet.plan.pack.as_deref() == pack) else {
        let rubrics: BTreeSet<_> = tally.sheets.iter().map(|sheet| &sheet.plan.rubric.name).collect();
        let packs = suggest(pack.unwrap_or_default(), sheets.clone().filter_map(|sheet| sheet.plan.pack.as_ref()));
        return Err(Error::invalid(match (sheets.count(), pack) {
            (0, _) => format!("the run has no rubric `{rubric}`; {}", suggest(rubric, rubrics)),
            (_, Some(pack)) => format!("the run has no pack `{pack}` rated with `{rubric}`; {packs}"),
            (_, None) => format!("the run rates only packs with `{rubric}`, so name a pack; {packs}"),
        }));
    };
    let unknown = || format!("the run has no counsellor `{name}`; {}", suggest(name, sheet.counsellors.keys()));
    Ok((sheet, sheet.counsellors.get(name).ok_or_else(|| Error::invalid(unknown()))?))
}

/// Which sessions a patient had, if every course reached its end and every unit is judged.
fn occasions<'s>(sheet: &Sheet, sessions: &'s [Session]) -> Option<BTreeSet<Occasion<'s>>> {
    let judged = sessions.iter().all(|session| session.is_finished() && session.unjudged.is_empty());
    let ended = last_of_each_course(sessions)
        .all(|last| last.source != Source::Simulated || last.number >= sheet.plan.sessions_per_course);
    (judged && ended).then(|| sessions.iter().map(Session::occasion).collect())
}
