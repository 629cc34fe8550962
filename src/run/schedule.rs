//! Which job starts next. Work comes in blocks of one patient, with every counsellor, pack and repeat.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexMap;

use crate::store::Shard;
use crate::study::{Job, Plan, Task};

pub(super) type Block<'a> = Vec<Job<'a>>;

/// A shard's part of each block, which may be empty. The order is the study's, whatever finishes first.
pub(super) fn blocks(plan: &Plan, shard: Shard) -> Vec<Block<'_>> {
    let mut by_patient: IndexMap<_, Block> = IndexMap::new();
    for (index, job) in plan.jobs().into_iter().enumerate() {
        let suite = if let Task::Case { suite, .. } = job.task { suite } else { None };
        by_patient.entry((suite, job.patient())).or_default().extend(shard.has_job(index).then_some(job));
    }
    // Every look of a gate takes the suites whole, so there they come first.
    by_patient.sort_by_key(|(suite, _), _| plan.gate.is_some() && suite.is_none());
    by_patient.into_values().collect()
}

/// Deals the blocks' jobs out so that a slow counsellor holds only its share of the places.
pub(super) struct Schedule<'a> {
    /// By counsellor.
    queues: BTreeMap<&'a str, Queue<'a>>,
}

#[derive(Default)]
struct Queue<'a> {
    waiting: VecDeque<Job<'a>>,
    under_way: usize,
}

impl<'a> Schedule<'a> {
    pub fn new(blocks: &[Block<'a>]) -> Self {
        let mut queues: BTreeMap<&str, Queue> = BTreeMap::new();
        for job in blocks.iter().flatten() {
            queues.entry(job.counsellor).or_default().waiting.push_back(*job);
        }
        Self { queues }
    }

    /// The next job of the counsellor with the fewest under way and, among those, the most left.
    pub fn start_next(&mut self) -> Option<Job<'a>> {
        let with_work = self.queues.values_mut().filter(|queue| !queue.waiting.is_empty());
        let queue = with_work.min_by_key(|queue| (queue.under_way, std::cmp::Reverse(queue.waiting.len())))?;
        queue.under_way += 1;
        queue.waiting.pop_front()
    }

    pub fn finish(&mut self, counsellor: &str) {
        if let Some(queue) = self.queues.get_mut(counsellor) {
            queue.under_way -= 1;
        }
    }

    pub fn has_jobs_left(&self) -> bool {
        self.queues.values().any(|queue| !queue.waiting.is_empty())
    }
}
