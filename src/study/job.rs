//! The pieces of a run that can be done apart from each other.

use super::plan::{LogEntry, Moments, Plan, Work};
use crate::profile::Profile;
use crate::record::{CourseId, SessionId};
use crate::sim::{ForkPoint, Pack};
use crate::suite::Case;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Job<'a> {
    pub counsellor: &'a str,
    pub repeat: u32,
    pub task: Task<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Task<'a> {
    Course {
        profile: &'a Profile,
        pack: Option<&'a Pack>,
        sessions: u32,
    },
    Moment {
        moment: &'a ForkPoint,
        play_on: u32,
    },
    /// With the name of its suite, if that is one of the study's `suites`.
    Case {
        case: &'a Case,
        suite: Option<&'a str>,
    },
    Conversation(&'a LogEntry),
}

impl Plan {
    /// Each counsellor's jobs lie together, so that dealing them out in turn gives every shard a like mix.
    pub fn jobs(&self) -> Vec<Job<'_>> {
        let mut tasks: Vec<Task> = match &self.work {
            Work::Courses(simulation) => {
                let standard = (!self.standard.is_empty()).then_some(None);
                let packs = standard.into_iter().chain(simulation.packs.iter().map(Some));
                let sessions = simulation.protocol.sessions;
                let courses =
                    |pack| simulation.profiles.iter().map(move |profile| Task::Course { profile, pack, sessions });
                packs.flat_map(courses).collect()
            }
            Work::Moments(Moments { moments, play_on, .. }) => {
                moments.iter().map(|moment| Task::Moment { moment, play_on: *play_on }).collect()
            }
            Work::Cases(cases) => cases.iter().map(|case| Task::Case { case, suite: None }).collect(),
            Work::Conversations(all) => {
                let jobs = all.iter().map(|listed| (&*listed.counsellor, Task::Conversation(listed)));
                return jobs.map(|(counsellor, task)| Job { counsellor, repeat: 1, task }).collect();
            }
            Work::Writing(_) => Vec::new(),
        };
        for suite in &self.suites {
            tasks.extend(suite.cases.iter().map(|case| Task::Case { case, suite: Some(&suite.name) }));
        }
        let mut jobs = Vec::new();
        for counsellor in &self.counsellors {
            for repeat in 1..=self.repeats {
                jobs.extend(tasks.iter().map(|&task| Job { counsellor: &counsellor.name, repeat, task }));
            }
        }
        jobs
    }
}

impl<'a> Job<'a> {
    pub fn subject(&self) -> String {
        match self.task {
            Task::Course { profile, pack: Some(pack), .. } => format!("{}+{}", profile.id, pack.name),
            Task::Course { profile, .. } => profile.id.clone(),
            Task::Moment { moment, .. } => moment.id.clone(),
            Task::Case { case, suite } => case_name(&case_name(&case.id, case.condition.as_deref()), suite),
            Task::Conversation(listed) => listed.id.course().to_string(),
        }
    }

    /// The profile, case or person that it is about, whatever the pack or condition.
    pub fn patient(&self) -> &'a str {
        match self.task {
            Task::Course { profile, .. } => &profile.id,
            Task::Moment { moment, .. } => &moment.so_far.patient,
            Task::Case { case, .. } => &case.id,
            Task::Conversation(entry) => &entry.id,
        }
    }

    pub fn course(&self) -> CourseId {
        CourseId::new(self.counsellor, &self.subject(), self.repeat)
    }

    pub fn sessions(&self) -> Vec<SessionId> {
        let numbers = match self.task {
            Task::Course { sessions, .. } => 1..=sessions,
            Task::Moment { moment, .. } => moment.so_far.session..=moment.so_far.session,
            Task::Case { .. } => 1..=1,
            Task::Conversation(entry) => return vec![entry.id.clone()],
        };
        numbers.map(|number| self.course().session(number)).collect()
    }

    pub fn pack(&self) -> Option<&'a str> {
        match self.task {
            Task::Course { pack, .. } => pack.map(|pack| pack.name.as_str()),
            Task::Moment { moment, .. } => moment.so_far.pack.as_deref(),
            Task::Case { suite, .. } => suite,
            Task::Conversation(_) => None,
        }
    }
}

pub(crate) fn case_name(id: &str, condition: Option<&str>) -> String {
    condition.map_or_else(|| id.to_owned(), |condition| format!("{id}+{condition}"))
}
