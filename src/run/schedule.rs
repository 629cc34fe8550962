//! Which job starts next. Work comes in blocks of one patient, with every counsellor, pack and repeat.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexMap;

use crate::study::Job;

/// The blocks of a run, in the study's order of patients. Which block is next never depends on what finished first.
pub(super) struct Blocks<'a>(VecDeque<Vec<Job<'a>>>);

impl<'a> Blocks<'a> {
    pub fn new(jobs: Vec<Job<'a>>) -> Self {
        let mut by_patient: IndexMap<&str, Vec<Job>> = IndexMap::new();
        for job in jobs {
            by_patient.entry(job.patient()).or_default().push(job);
        }
        Self(by_patient.into_values().collect())
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Vec<Job<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.pop_front()
    }
}

/// Deals the blocks' jobs out so that a slow counsellor holds only its share of the places.
pub(super) struct Schedule<'a> {
    blocks: Blocks<'a>,
    /// By counsellor.
    queues: BTreeMap<&'a str, Queue<'a>>,
}

#[derive(Default)]
struct Queue<'a> {
    /// Its jobs from the blocks that have been opened.
    waiting: VecDeque<Job<'a>>,
    /// How many of its jobs have not started, opened or not.
    left: usize,
    under_way: usize,
}

impl<'a> Schedule<'a> {
    pub fn new(jobs: Vec<Job<'a>>) -> Self {
        let mut queues: BTreeMap<&str, Queue> = BTreeMap::new();
        for job in &jobs {
            queues.entry(job.counsellor).or_default().left += 1;
        }
        Self { blocks: Blocks::new(jobs), queues }
    }

    /// The next job of the counsellor with the fewest under way and, among those, the most left.
    pub fn start_next(&mut self) -> Option<Job<'a>> {
        let with_work = self.queues.iter().filter(|(_, queue)| queue.left > 0);
        let (&counsellor, _) = with_work.min_by_key(|(_, queue)| (queue.under_way, std::cmp::Reverse(queue.left)))?;
        while self.queues.get(counsellor)?.waiting.is_empty() {
            for job in self.blocks.next()? {
                self.queues.get_mut(job.counsellor)?.waiting.push_back(job);
            }
        }
        let queue = self.queues.get_mut(counsellor)?;
        queue.left -= 1;
        queue.under_way += 1;
        queue.waiting.pop_front()
    }

    pub fn finish(&mut self, counsellor: &str) {
        if let Some(queue) = self.queues.get_mut(counsellor) {
            queue.under_way -= 1;
        }
    }

    pub fn has_jobs_left(&self) -> bool {
        self.queues.values().any(|queue| queue.left > 0)
    }
}
