//! Works through a plan's jobs, judging each session while the next is played.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::future::{join, join_all};
use futures::stream::{self, FuturesUnordered};
use futures::{FutureExt, StreamExt};

use super::earlier::Earlier;
use super::options::Event;
use super::participants::{JudgeAssignment, Participants};
use super::schedule::{Block, Schedule};
use super::state::RunState;
use crate::base::error::{Error, Result};
use crate::record::{End, Message, Outcome, SessionId, Transcript, Verdict};
use crate::store::{ResultWriter, Results, TextDigest};
use crate::study::{Job, ResolvedStudy, Scope, Task};

pub(super) struct Engine<'a> {
    pub participants: &'a Participants<'a>,
    pub state: &'a RunState,
    pub results: &'a Results,
    pub writer: &'a ResultWriter,
    pub study: &'a ResolvedStudy,
    pub concurrency: Concurrency,
    /// Set when anything is left that a later invocation could do.
    pub unfinished: AtomicBool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Concurrency {
    /// One call after another, for a model in this process.
    Serial,
    /// So many jobs at once, each with so many verdicts in flight for each judge.
    Parallel { jobs: usize, verdicts: usize },
}

impl<'a> Engine<'a> {
    /// A job runs to its end once started.
    pub async fn work_through(&self, blocks: &[Block<'_>]) {
        let places = match self.concurrency {
            Concurrency::Serial => 1,
            Concurrency::Parallel { jobs, .. } => jobs,
        };
        let mut schedule = Schedule::new(blocks);
        let mut under_way = FuturesUnordered::new();
        loop {
            while under_way.len() < places && !self.state.stop.is_cancelled() {
                let Some(job) = schedule.start_next() else { break };
                under_way.push(self.work(job).boxed());
            }
            let Some(job) = under_way.next().await else { break };
            schedule.finish(job.counsellor);
        }
        if schedule.has_jobs_left() {
            self.leave_unfinished();
        }
    }

    async fn work<'j>(&self, job: Job<'j>) -> Job<'j> {
        let (to_judges, sessions) = unbounded::<(Transcript, Earlier)>();
        let judge = |(session, earlier)| async move { self.judge(&session, &earlier).await };
        let judging = sessions.for_each_concurrent(None, judge).boxed();
        let (played, ()) = join(self.play(job, to_judges), judging).await;
        self.abort_on_error(played);
        job
    }

    async fn play(&self, job: Job<'_>, to_judges: UnboundedSender<(Transcript, Earlier<'a>)>) -> Result<()> {
        let mut earlier = Vec::new();
        let mut said: Vec<Arc<[Message]>> = match job.task {
            Task::Moment { moment, .. } => moment.earlier.iter().map(|messages| messages[..].into()).collect(),
            _ => Vec::new(),
        };
        for id in job.sessions() {
            let session = self.stored_or_played(&job, &id, &earlier).await?;
            if !session.as_ref().is_some_and(Transcript::is_settled) {
                self.leave_unfinished();
            }
            let Some(session) = session else { break };
            (self.state.observer)(Event::Ended(&session));
            let past = match job.task {
                Task::Conversation(_) => Earlier::Logged(self.results),
                _ => Earlier::Played(said.clone()),
            };
            match self.concurrency {
                Concurrency::Serial => self.judge(&session, &past).await,
                Concurrency::Parallel { .. } => drop(to_judges.unbounded_send((session.clone(), past))),
            }
            if session.end == End::Failed {
                break;
            }
            said.push(session.messages[..].into());
            earlier.push(session);
        }
        Ok(())
    }

    /// A stored session is taken as it is. Any other is played, from the journal as far as it goes, and stored.
    async fn stored_or_played(
        &self,
        job: &Job<'_>,
        id: &SessionId,
        earlier: &[Transcript],
    ) -> Result<Option<Transcript>> {
        if self.results.is_settled(id) || self.study.scope == Scope::Judging {
            return self.results.transcript(id);
        }
        let watch = |so_far: &Transcript| (self.state.observer)(Event::Spoke(so_far));
        let played = self.participants.play(job, earlier, &watch).await;
        if let Some(session) = &played {
            self.writer.transcript(session)?;
        }
        Ok(played)
    }

    async fn judge(&self, session: &Transcript, earlier: &Earlier<'_>) {
        let assignments = self.participants.assignments(session.pack.as_deref());
        match self.concurrency {
            Concurrency::Serial => {
                for assignment in assignments {
                    self.judge_with(assignment, session, earlier, 1).await;
                }
            }
            Concurrency::Parallel { verdicts, .. } => {
                let each: Vec<_> =
                    assignments.into_iter().map(|one| self.judge_with(one, session, earlier, verdicts)).collect();
                join_all(each).await;
            }
        }
    }

    /// Replies go in order and a few at a time, so that each prompt finds its start in the server's cache.
    async fn judge_with(
        &self,
        assignment: &JudgeAssignment<'_>,
        session: &Transcript,
        earlier: &Earlier<'_>,
        at_once: usize,
    ) {
        let text = TextDigest::of(session);
        let units = self.units_left(assignment, session, text);
        if units.is_empty() {
            return;
        }
        let view = &self.participants.view(assignment, session);
        let earlier = &|| earlier.before(session).map_err(|error| self.state.abort(error)).ok();
        let rate = |unit| async move {
            if assignment.breaker.is_open() {
                return self.dismiss(assignment);
            }
            match assignment.judge.rate(view, unit, earlier).await {
                Some(verdict) => self.keep(assignment, &verdict, text),
                None => self.leave_unfinished(),
            }
        };
        // A marked prompt can be read from the cache only once its reply has begun, and a miss is paid for.
        let at_once = if self.study.cache_rule(&assignment.plan.model).needs_marks() { 1 } else { at_once };
        stream::iter(units).for_each_concurrent(at_once, rate).boxed().await;
    }

    fn units_left(&self, assignment: &JudgeAssignment, session: &Transcript, text: TextDigest) -> Vec<Option<usize>> {
        // One audit is enough, whichever judge was the first when it was made.
        let judges = match assignment.is_audit {
            true => &self.participants.plan.judges[..],
            false => std::slice::from_ref(assignment.plan),
        };
        let is_judged = |&unit: &Option<usize>| {
            judges
                .iter()
                .any(|judge| self.results.is_judged(&session.id, text, &assignment.rubric.name, &judge.name, unit))
        };
        let (judged, left): (Vec<_>, Vec<_>) = assignment.rubric.units(session).into_iter().partition(is_judged);
        if !judged.is_empty() {
            assignment.breaker.note_verdict();
        }
        left
    }

    fn keep(&self, assignment: &JudgeAssignment, verdict: &Verdict, text: TextDigest) {
        match &verdict.outcome {
            Outcome::Rated(_) => assignment.breaker.note_verdict(),
            Outcome::Failed(failure) => {
                assignment.breaker.note_failure(failure);
                if !failure.is_final() {
                    self.leave_unfinished();
                }
            }
        }
        self.abort_on_error(self.writer.verdict(verdict, text));
        (self.state.observer)(Event::Judged(verdict));
    }

    fn dismiss(&self, assignment: &JudgeAssignment) {
        let (judge, rubric) = (&assignment.plan.name, &assignment.rubric.name);
        let why = format!(
            "judge {judge} gave only broken or cut-off verdicts on {rubric}, so it was asked no more; \
             replace it, under a new name, with another model or a higher `max_tokens`"
        );
        self.state.halt(&format!("{judge} on {rubric}"), Error::Stopped(why));
        self.leave_unfinished();
    }

    pub fn leave_unfinished(&self) {
        self.unfinished.store(true, Relaxed);
    }

    fn abort_on_error(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.leave_unfinished();
            self.state.abort(error);
        }
    }
}
