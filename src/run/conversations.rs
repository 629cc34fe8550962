//! Brings conversations that are only judged into the run folder.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::record::{CourseId, SessionId};
use crate::store::{ResultWriter, Results};
use crate::study::{Job, LogEntry, ResolvedStudy, Task};

/// Stores the conversations of `jobs` that the folder lacks, and gives the folder's results.
/// Where a judge may check the past, the same people's other conversations are stored too, sampled or not.
pub(super) fn store_conversations(
    study: &ResolvedStudy,
    jobs: &[Job],
    folder: &Path,
    writer: &ResultWriter,
) -> Result<Results> {
    let results = Results::open(folder)?;
    let listed = jobs.iter().filter_map(|job| match job.task {
        Task::Conversation(listed) => Some((&listed.id, listed)),
        _ => None,
    });
    let listed: HashMap<&SessionId, &LogEntry> = listed.collect();
    let checks_the_past = study.plan.rubrics.iter().any(|rubric| rubric.checks_earlier_sessions());
    let courses: HashSet<CourseId> = listed.keys().filter(|_| checks_the_past).map(|id| id.course()).collect();
    let mut stored_any = false;
    study.source.each(|transcript| {
        let entry = listed.get(&transcript.id);
        if entry.is_none() && !courses.contains(&transcript.id.course()) {
            return Ok(());
        }
        if entry.is_some_and(|&entry| *entry != LogEntry::of(&transcript)) {
            return Err(Error::invalid("the logs changed while they were being read; run on a copy that holds still"));
        }
        if let Some(stored) = results.transcript(&transcript.id)? {
            let problem = format!("holds another conversation as `{}`; choose a new --out folder", stored.id);
            return if stored.messages == transcript.messages { Ok(()) } else { Err(Error::in_file(folder, problem)) };
        }
        stored_any = true;
        writer.transcript(&transcript)
    })?;
    if stored_any { Results::open(folder) } else { Ok(results) }
}
