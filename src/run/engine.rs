//! Works through a plan's jobs, judging each session while the next is played.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::future::{join, join_all};
use futures::stream::{self, FuturesUnordered};
use futures::{FutureExt, StreamExt};

use super::Event;
use super::earlier::Earlier;
use super::paid::Accounts;
use super::staff::{Seat, Staff, opening};
use crate::error::Result;
use crate::judge::Scene;
use crate::record::{End, Message, Outcome, Transcript};
use crate::sim::{self, Cast};
use crate::store::{Rated, ResultWriter, Results};
use crate::study::{Job, Scope, Task};
use crate::sync::locked;

pub(super) struct Engine<'a> {
    pub staff: &'a Staff<'a>,
    pub accounts: &'a Accounts,
    pub results: &'a Results,
    pub writer: &'a ResultWriter,
    pub scope: Scope,
    pub pace: Pace,
    /// Set when anything is left that a later invocation could do.
    pub unfinished: AtomicBool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Pace {
    /// One call after another, for a model in this process.
    Serial,
    /// So many jobs at once, each with so many verdicts in flight for each judge.
    Parallel { jobs: usize, verdicts: usize },
}

impl<'a> Engine<'a> {
    /// A job runs to its end once started. The next goes to the counsellor with the fewest under way,
    /// so a slow one holds only its share of the places.
    pub async fn work_through(&self, jobs: Vec<Job<'_>>) {
        let mut queues: BTreeMap<&str, (usize, VecDeque<Job>)> = BTreeMap::new();
        jobs.into_iter().for_each(|job| queues.entry(job.counsellor).or_default().1.push_back(job));
        let places = match self.pace {
            Pace::Serial => 1,
            Pace::Parallel { jobs, .. } => jobs,
        };
        let mut under_way = FuturesUnordered::new();
        loop {
            while under_way.len() < places && !self.accounts.stop.is_cancelled() {
                let waiting = queues.values_mut().filter(|queue| !queue.1.is_empty());
                let Some((started, queue)) = waiting.min_by_key(|queue| queue.0) else { break };
                *started += 1;
                under_way.extend(queue.pop_front().map(|job| self.work(job).boxed()));
            }
            let Some(counsellor) = under_way.next().await else { break };
            queues.entry(counsellor).or_default().0 -= 1;
        }
        self.unfinished.fetch_or(queues.values().any(|queue| !queue.1.is_empty()), Relaxed);
    }

    async fn work<'j>(&self, job: Job<'j>) -> &'j str {
        let (sender, sessions) = unbounded::<(Transcript, Earlier)>();
        let judge = |(session, earlier)| async move { self.judge(&session, &earlier).await };
        let judging = sessions.for_each_concurrent(None, judge).boxed();
        let (played, ()) = join(self.play(job, sender), judging).await;
        self.check(played);
        job.counsellor
    }

    /// Stored sessions are taken as they are. Any other is played, from the journal as far as it goes.
    async fn play(&self, job: Job<'_>, judges: UnboundedSender<(Transcript, Earlier<'a>)>) -> Result<()> {
        let mut earlier = Vec::new();
        let mut said: Vec<Arc<[Message]>> = match job.task {
            Task::Moment { moment, .. } => moment.earlier.iter().map(|messages| messages[..].into()).collect(),
            _ => Vec::new(),
        };
        for id in job.transcripts() {
            let session = if self.results.is_settled(&id) || self.scope == Scope::Judging {
                self.results.transcript(&id)?
            } else {
                let played = self.next_session(&job, &earlier).await;
                played.iter().try_for_each(|session| self.writer.transcript(session))?;
                played
            };
            self.unfinished.fetch_or(!session.as_ref().is_some_and(Transcript::is_settled), Relaxed);
            let Some(session) = session else { break };
            (self.accounts.observer)(Event::Ended(&session));
            let past = match job.task {
                Task::Conversation(_) => Earlier::Logged(self.results),
                _ => Earlier::Played(said.clone()),
            };
            match self.pace {
                Pace::Serial => self.judge(&session, &past).await,
                Pace::Parallel { .. } => drop(judges.unbounded_send((session.clone(), past))),
            }
            if session.end == End::Failed {
                break;
            }
            said.push(session.messages[..].into());
            earlier.push(session);
        }
        Ok(())
    }

    async fn next_session(&self, job: &Job<'_>, earlier: &[Transcript]) -> Option<Transcript> {
        let counsellor = self.staff.counsellors.get(job.counsellor)?;
        let watch = &|so_far: &Transcript| (self.accounts.observer)(Event::Spoke(so_far));
        if let Task::Case(case) = job.task {
            return sim::answer_case(counsellor, opening(job, case), case.setting.as_deref(), watch).await;
        }
        let id = job.id();
        let course = self.staff.course(job, &id)?;
        let cast = Cast { patient: &self.staff.patient.as_ref()?.1, counsellor, watch };
        match job.task {
            Task::Moment { moment, play_on } => moment.fork(&course, cast, job.repeat, play_on).await,
            _ => course.next_session(cast, earlier).await,
        }
    }

    async fn judge(&self, session: &Transcript, earlier: &Earlier<'_>) {
        let seats = self.staff.seats(session.pack.as_deref());
        match self.pace {
            Pace::Serial => {
                for seat in seats {
                    self.sit(seat, session, earlier, 1).await;
                }
            }
            Pace::Parallel { verdicts, .. } => {
                let sittings: Vec<_> =
                    seats.into_iter().map(|seat| self.sit(seat, session, earlier, verdicts)).collect();
                join_all(sittings).await;
            }
        }
    }

    /// Units go in order and a few at a time, so that each finds its predecessors' prefix in the server's cache.
    async fn sit(&self, seat: &Seat<'_>, session: &Transcript, earlier: &Earlier<'_>, at_once: usize) {
        let mut units = seat.rubric.units(session);
        let all = units.len();
        let text = Rated::of(session);
        // One audit is enough, whichever judge was the first when it was made.
        let raters = if seat.is_audit { &self.staff.plan.judges[..] } else { std::slice::from_ref(seat.plan) };
        let is_judged = |unit| {
            raters.iter().any(|judge| self.results.is_judged(&session.id, text, &seat.rubric.name, &judge.name, unit))
        };
        units.retain(|&unit| !is_judged(unit));
        if units.len() < all {
            seat.trial.pass();
        }
        if units.is_empty() {
            return;
        }
        let counsellor =
            self.staff.counsellors.get(&*session.counsellor).filter(|_| seat.plan.sees_prompt && !seat.is_audit);
        let prompt = counsellor.and_then(|counsellor| counsellor.briefing.standing(session).ok());
        let scene = &Scene::of(session, seat.rubric, prompt.filter(|prompt| !prompt.is_empty()));
        let earlier = &|| earlier.before(session).map_err(|error| self.accounts.abort(error)).ok();
        let rate = |unit| async move {
            if seat.trial.is_lost() {
                return self.dismiss(seat);
            }
            let Some(verdict) = seat.judge.rate(scene, unit, earlier).await else {
                return self.unfinished.store(true, Relaxed);
            };
            match &verdict.outcome {
                Outcome::Rated(_) => seat.trial.pass(),
                Outcome::Failed(why) => seat.trial.note(why),
            }
            self.unfinished.fetch_or(matches!(&verdict.outcome, Outcome::Failed(why) if !why.is_final()), Relaxed);
            self.check(self.writer.verdict(&verdict, text));
            (self.accounts.observer)(Event::Judged(&verdict));
        };
        stream::iter(units).for_each_concurrent(at_once, rate).boxed().await;
    }

    fn dismiss(&self, seat: &Seat<'_>) {
        self.unfinished.store(true, Relaxed);
        let (judge, rubric) = (&seat.plan.name, &seat.rubric.name);
        locked(&self.accounts.halted).entry(format!("{judge} on {rubric}")).or_insert_with(|| {
            format!(
                "judge {judge} gave only broken or cut-off verdicts on {rubric}, so it was asked no more; \
                 replace it, under a new name, with another model or a higher `max_tokens`"
            )
        });
    }

    fn check(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.unfinished.store(true, Relaxed);
            self.accounts.abort(error);
        }
    }
}
