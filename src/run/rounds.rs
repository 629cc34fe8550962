//! Hands the engine its blocks in rounds, so that a gate can end a run and a budget buys whole patients.

use std::collections::VecDeque;

use super::engine::Engine;
use super::estimate::{Lengths, estimate};
use super::left::{Left, Progress};
use super::options::Options;
use super::schedule::Block;
use crate::base::error::{Error, Result};
use crate::store::RunReader;
use crate::study::{Job, ResolvedStudy, Task};

/// The share of the money that is planned for while the cost of a patient is only an estimate.
const ON_AN_ESTIMATE: f64 = 0.1;
/// Once it is measured, all the rest goes together if it should take no more than this share.
const FOR_ALL_THE_REST: f64 = 2.0 / 3.0;
/// Otherwise a round takes this share.
const FOR_A_ROUND: f64 = 0.5;

pub(super) struct Rounds<'a> {
    pub study: &'a ResolvedStudy,
    /// The results from before this invocation.
    pub before: &'a RunReader,
    pub engine: &'a Engine<'a>,
    pub options: &'a Options,
}

/// A block that nothing has been spent on, or only for jobs that are finished.
struct Fresh<'a> {
    block: Block<'a>,
    /// Of the jobs that are left.
    size: f64,
}

impl Rounds<'_> {
    /// Says whether the gate ended the run early.
    pub async fn work_through(&self, blocks: &[Block<'_>]) -> Result<bool> {
        let (mut start, mut size_done) = (0, self.size_done_before(blocks)?);
        for end in self.pauses(blocks.len()) {
            self.work_within_budget(&blocks[start..end], &mut size_done).await?;
            start = end;
            if end == blocks.len() {
                break;
            }
            if self.engine.state.stop_reason().is_some() {
                self.engine.leave_unfinished();
                break;
            }
            if (self.options.is_decided)(&self.before.folder)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The numbers of blocks after which the gate is looked at, and then that of all.
    fn pauses(&self, blocks: usize) -> Vec<usize> {
        let Some(gate) = &self.study.plan.gate else { return vec![blocks] };
        let of_suites = blocks.saturating_sub(gate.patients.unwrap_or(0));
        gate.looks().iter().map(|look| look.after.map_or(blocks, |patients| of_suites + patients)).collect()
    }

    fn has_budget(&self) -> bool {
        self.study.budget.is_some() && !self.options.offline
    }

    fn size_done_before(&self, blocks: &[Block]) -> Result<f64> {
        let mut done = 0.0;
        for job in blocks.iter().flatten().filter(|_| self.has_budget()) {
            done += if Left::of(self.before, job)?.progress == Progress::Done { self.size(job) } else { 0.0 };
        }
        Ok(done)
    }

    /// What is begun is finished first. Then a patient is begun only if the money should see it through.
    async fn work_within_budget(&self, blocks: &[Block<'_>], size_done: &mut f64) -> Result<()> {
        let Engine { state, .. } = self.engine;
        if !self.has_budget() {
            self.engine.work_through(blocks).await;
            return Ok(());
        }
        let (mut begun, mut fresh) = (Vec::new(), VecDeque::new());
        for block in blocks {
            let (mut size, mut is_begun) = (0.0, false);
            for job in block {
                let progress = Left::of(self.before, job)?.progress;
                size += if progress == Progress::Done { 0.0 } else { self.size(job) };
                is_begun |= matches!(progress, Progress::Begun | Progress::Tried);
            }
            if is_begun || size == 0.0 {
                begun.push(block.clone());
                *size_done += size;
            } else {
                fresh.push_back(Fresh { block: block.clone(), size });
            }
        }
        self.engine.work_through(&begun).await;
        while !fresh.is_empty() && state.stop_reason().is_none() {
            let count = self.how_many(&fresh, *size_done)?;
            if count == 0 {
                state.abort(Error::Stopped(state.budget.refuse("another whole patient or case")));
            }
            *size_done += fresh.iter().take(count).map(|one| one.size).sum::<f64>();
            self.engine.work_through(&Vec::from_iter(fresh.drain(..count).map(|one| one.block))).await;
        }
        if !fresh.is_empty() {
            self.engine.leave_unfinished();
        }
        Ok(())
    }

    /// How many of these blocks make the next round.
    fn how_many(&self, fresh: &VecDeque<Fresh>, size_done: f64) -> Result<usize> {
        let [spent, left] = self.engine.state.budget.spent_and_left().unwrap_or([0.0, f64::INFINITY]);
        let fitting = |rate: f64, money: f64| {
            let costs = fresh.iter().scan(0.0, |sum, one| {
                *sum += one.size * rate;
                Some(*sum)
            });
            costs.take_while(|&cost| cost <= money).count()
        };
        if size_done == 0.0 {
            let plan = &self.study.plan;
            let whole = estimate(self.study, None, Lengths::default())?.cost.money.unwrap_or(0.0);
            let rate = whole / plan.jobs().iter().map(|job| self.size(job)).sum::<f64>();
            return Ok(fitting(rate, left * ON_AN_ESTIMATE).max(1));
        }
        let rate = spent / size_done;
        Ok(match fitting(rate, left * FOR_ALL_THE_REST) {
            all if all == fresh.len() => all,
            _ => fitting(rate, left * FOR_A_ROUND).max(fitting(rate, left).min(1)),
        })
    }

    /// The most replies that a job holds, which its cost roughly follows.
    fn size(&self, job: &Job) -> f64 {
        let turns = self.study.plan.simulation().map_or(1, |simulation| simulation.protocol.max_turns);
        f64::from(match job.task {
            Task::Course { sessions, .. } => sessions * turns,
            Task::Moment { play_on, .. } => 1 + play_on,
            Task::Case { .. } | Task::Conversation(_) => 1,
        })
    }
}
