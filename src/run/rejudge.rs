//! Brings a stored run's sessions into a new folder, to be judged again.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::record::Role;
use crate::store::{Journal, Manifest, ResultWriter, Results, RunReader, TextDigest, judging};
use crate::study::{Plan, Purpose};

pub(crate) fn rejudge_purpose(parent: &RunReader) -> Result<Purpose> {
    let mut plan = parent.plan.clone();
    let playing = Journal::ledger_of(&parent.folder, |call| call.role != Role::Judge)?;
    plan.inherited_faults.extend(playing.soundness.faults());
    Ok(Purpose::Rejudge(Box::new(plan)))
}

/// The new folder takes the parent's counsellors, so any others in it would drop out of its reports.
pub(crate) fn check_rejudge_folder(parent: &RunReader, folder: &Path) -> Result<()> {
    let theirs = Manifest::read(folder)?.map(|manifest| manifest.plan.counsellors).unwrap_or_default();
    match theirs.iter().find(|one| !parent.plan.counsellors.iter().any(|ours| ours.name == one.name)) {
        Some(other) => {
            Err(Error::in_file(folder, format!("holds a run of `{}`; choose a new --out folder", other.name)))
        }
        None => Ok(()),
    }
}

/// Copies what the folder lacks of the parent's sessions, and of the verdicts whose judge and wording are unchanged.
pub(super) fn copy_results(parent: &RunReader, plan: &Plan, folder: &Path, writer: &ResultWriter) -> Result<Results> {
    let mut unchanged = Vec::new();
    for judge in &plan.judges {
        let names = plan.rubrics.iter().chain(&plan.audit).map(|rubric| (&judge.name, &rubric.name));
        unchanged.extend(
            names.filter(|(judge, rubric)| judging(plan, judge, rubric) == judging(&parent.plan, judge, rubric)),
        );
    }
    let results = Results::open(folder)?;
    for id in parent.results.ids() {
        let Some(session) = parent.results.transcript(id)? else { continue };
        match results.transcript(id)? {
            Some(stored) if stored == session => {}
            Some(stored) if stored.is_settled() => {
                return Err(Error::in_file(
                    folder,
                    format!("holds another session as `{id}`; choose a new --out folder"),
                ));
            }
            _ => writer.transcript(&session)?,
        }
        let text = TextDigest::of(&session);
        for verdict in parent.results.verdicts(id)? {
            let is_new = !results.is_judged(id, text, &verdict.rubric, &verdict.judge, verdict.message);
            if is_new && unchanged.contains(&(&verdict.judge, &verdict.rubric)) {
                writer.verdict(&verdict, text)?;
            }
        }
    }
    Results::open(folder)
}
