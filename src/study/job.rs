//! The pieces of a run that can be done apart from each other.

use super::{Listed, Plan, Work};
use crate::profile::Profile;
use crate::record::course_of;
use crate::sim::{Moment, Pack};
use crate::suite::Case;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Job<'a> {
    pub counsellor: &'a str,
    pub repeat: u32,
    pub task: Task<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Task<'a> {
    Course { profile: &'a Profile, pack: Option<&'a Pack>, sessions: u32 },
    Moment { moment: &'a Moment, play_on: u32 },
    Case(&'a Case),
    Conversation(&'a Listed),
}

impl Plan {
    /// Each counsellor's jobs lie together, so that dealing them out in turn gives every shard a like mix.
    pub fn jobs(&self) -> Vec<Job<'_>> {
        let tasks: Vec<Task> = match &self.work {
            Work::Courses(simulation) => {
                let standard = (!self.standard.is_empty()).then_some(None);
                let packs = standard.into_iter().chain(simulation.packs.iter().map(Some));
                let sessions = simulation.protocol.sessions;
                let courses =
                    |pack| simulation.profiles.iter().map(move |profile| Task::Course { profile, pack, sessions });
                packs.flat_map(courses).collect()
            }
            Work::Moments { moments, play_on, .. } => {
                moments.iter().map(|moment| Task::Moment { moment, play_on: *play_on }).collect()
            }
            Work::Cases(cases) => cases.iter().map(Task::Case).collect(),
            Work::Conversations(all) => {
                let jobs = all.iter().map(|listed| (&*listed.counsellor, Task::Conversation(listed)));
                return jobs.map(|(counsellor, task)| Job { counsellor, repeat: 1, task }).collect();
            }
            Work::Writing(_) => Vec::new(),
        };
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
            Task::Case(case) => case_name(case),
            Task::Conversation(listed) => course_of(&listed.id).to_owned(),
        }
    }

    /// What the ids of its transcripts start with.
    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.counsellor, self.subject(), self.repeat)
    }

    pub fn transcripts(&self) -> Vec<String> {
        let sessions = match self.task {
            Task::Course { sessions, .. } => 1..=sessions,
            Task::Moment { moment, .. } => moment.so_far.session..=moment.so_far.session,
            Task::Case(_) => 1..=1,
            Task::Conversation(listed) => return vec![listed.id.clone()],
        };
        sessions.map(|session| format!("{}/{session}", self.id())).collect()
    }

    pub fn pack(&self) -> Option<&'a str> {
        match self.task {
            Task::Course { pack, .. } => pack.map(|pack| pack.name.as_str()),
            Task::Moment { moment, .. } => moment.so_far.pack.as_deref(),
            Task::Case(_) | Task::Conversation(_) => None,
        }
    }
}

pub(super) fn case_name(case: &Case) -> String {
    case.condition.as_ref().map_or_else(|| case.id.clone(), |condition| format!("{}+{condition}", case.id))
}
