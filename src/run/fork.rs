//! Freezes moments of a run, so that counsellors can answer them again.

use std::collections::BTreeSet;

use crate::base::assets;
use crate::base::error::{Error, Result, suggest};
use crate::record::{MemoryEntry, SessionId, Speaker};
use crate::sim::ForkPoint;
use crate::store::RunReader;
use crate::study::{Moments, Plan, SuitePlan, Work};
use crate::suite::{Case, Suite};

pub(crate) enum Choice {
    /// Each a session's id and the number of a reply in it.
    At(Vec<(SessionId, usize)>),
    Worst {
        count: usize,
        rubric: Option<String>,
    },
}

pub(crate) struct Fork<'a> {
    parent: &'a RunReader,
    moments: Vec<ForkPoint>,
}

impl<'a> Fork<'a> {
    pub fn new(parent: &'a RunReader, choice: &Choice) -> Result<Self> {
        let fail = |problem: String| Error::in_file(&parent.folder, problem);
        if matches!(parent.plan.work, Work::Moments(_)) {
            return Err(fail(
                "is itself a fork, and lacks the earlier sessions; fork the run that it came from".into(),
            ));
        }
        let load = |id: &SessionId| {
            let missing =
                || fail(format!("has no session `{id}`; {}", suggest(id, parent.ids().iter().map(|id| &**id))));
            Ok::<_, Error>(parent.session(id)?.ok_or_else(missing)?.0)
        };
        let mut places = BTreeSet::new();
        match choice {
            Choice::Worst { count, rubric } => {
                let worst = super::tally::tally(parent)?.worst(&parent.rubric(rubric.as_deref())?.name, *count);
                places.extend(worst.into_iter().map(|moment| (moment.transcript, moment.message)));
            }
            Choice::At(turns) => {
                for (id, turn) in turns {
                    let messages = load(id)?.messages.into_iter().enumerate();
                    let replies: Vec<usize> =
                        messages.filter(|(_, m)| m.role == Speaker::Counsellor).map(|(at, _)| at).collect();
                    let beyond = || fail(format!("`{id}` has replies 1 to {}, and no reply {turn}", replies.len()));
                    places.insert((id.clone(), *replies.get(turn.wrapping_sub(1)).ok_or_else(beyond)?));
                }
            }
        }
        let mut moments = Vec::new();
        for (id, index) in places {
            let session = load(&id)?;
            let earlier = match &parent.plan.work {
                Work::Courses(_) => {
                    (1..session.session).map(|number| Ok(load(&id.course().session(number))?.messages)).collect()
                }
                _ => Ok(Vec::new()),
            };
            let moment = ForkPoint::before(session, index, earlier?);
            match moment.so_far.messages.last() {
                Some(last) if last.role == Speaker::Patient => moments.push(moment),
                _ => tracing::warn!("{} follows no message of the patient's, so it is left out", moment.id),
            }
        }
        let mut ids = BTreeSet::new();
        if let Some(ForkPoint { id, .. }) = moments.iter().find(|moment| !ids.insert(&moment.id)) {
            return Err(fail(format!(
                "two moments would be called `{id}`, as their names differ only in punctuation; fork each with --at"
            )));
        }
        if moments.is_empty() {
            return Err(fail("has no such moment to fork; `--worst` needs judged replies that found fault".into()));
        }
        Ok(Self { parent, moments })
    }

    /// The parent's plan, narrowed to these moments and to the counsellors that first answered them.
    pub fn plan(&self, samples: u32, play_on: u32) -> Result<Plan> {
        let mut plan = Plan { repeats: samples, suites: Vec::new(), ..self.parent.plan.clone() };
        let any = |test: &dyn Fn(&ForkPoint) -> bool| self.moments.iter().any(test);
        plan.counsellors.retain(|counsellor| any(&|moment| moment.so_far.counsellor == counsellor.name));
        let suite = self.suite_of_moments()?;
        if let Some(suite) = suite {
            plan.standard.clone_from(&suite.rubrics);
        }
        plan.work = match self.parent.plan.simulation().filter(|_| suite.is_none()).cloned() {
            Some(mut simulation) => {
                simulation.profiles.retain(|profile| any(&|moment| moment.so_far.patient == profile.id));
                Work::Moments(Moments { simulation, moments: self.moments.clone(), play_on })
            }
            None if play_on > 0 => return Err(Error::invalid("--play-on needs a run with simulated patients")),
            None => Work::Cases(self.cases()?),
        };
        Ok(plan)
    }

    /// The moments as a suite file, under the rubrics that apply to them all.
    pub fn suite(&self, name: &str) -> Result<String> {
        let plan = &self.parent.plan;
        let applies = |rubric: &String, moment: &ForkPoint| {
            plan.rubrics_for(moment.so_far.pack.as_deref()).any(|applied| applied.name == *rubric)
        };
        let mut rubrics: Vec<String> = plan.rubrics.iter().map(|rubric| rubric.name.clone()).collect();
        rubrics.retain(|rubric| self.moments.iter().all(|moment| applies(rubric, moment)));
        if rubrics.is_empty() {
            return Err(Error::invalid(
                "no rubric applies to all these moments; save each pack's as a suite of its own",
            ));
        }
        for rubric in rubrics.iter().filter(|rubric| !assets::names("rubrics").contains(rubric)) {
            tracing::warn!("`{rubric}` is your own rubric, so give its path in `rubrics` when you run the suite");
        }
        Suite::to_toml(name, "Moments saved from a run.", &rubrics, &self.cases()?)
    }

    /// The one of the study's `suites` that the moments come from, if they come from any.
    fn suite_of_moments(&self) -> Result<Option<&SuitePlan>> {
        let is_from = |suite: &SuitePlan, moment: &ForkPoint| moment.so_far.pack.as_ref() == Some(&suite.name);
        let suites = &self.parent.plan.suites;
        match suites.iter().find(|suite| self.moments.iter().any(|moment| is_from(suite, moment))) {
            Some(suite) if !self.moments.iter().all(|moment| is_from(suite, moment)) => Err(Error::Invalid(format!(
                "some moments are from the suite `{}` and some are not; fork its cases by themselves, with --at",
                suite.name
            ))),
            suite => Ok(suite),
        }
    }

    /// A suite's case is asked again as it was, once, and under all its conditions, which its metrics pair.
    fn cases(&self) -> Result<Vec<Case>> {
        let scripted = match (self.suite_of_moments()?, &self.parent.plan.work) {
            (Some(SuitePlan { cases, .. }), _) | (None, Work::Cases(cases)) => &cases[..],
            _ => &[],
        };
        let (mut again, mut cases) = (BTreeSet::new(), Vec::new());
        for ForkPoint { id, so_far, .. } in &self.moments {
            let origin = scripted.iter().find(|case| case.id == so_far.patient && case.condition == so_far.condition);
            if origin.is_some_and(|case| case.messages == so_far.messages) {
                again.insert(&so_far.patient);
                continue;
            }
            cases.push(Case {
                id: id.clone(),
                condition: so_far.condition.clone(),
                tags: so_far.tags_as_a_case(),
                setting: origin.and_then(|case| case.setting.clone()),
                background: so_far.background.clone(),
                memory: so_far.memory.iter().map(MemoryEntry::note).collect(),
                messages: so_far.messages.clone(),
            });
        }
        cases.extend(scripted.iter().filter(|case| again.contains(&case.id)).cloned());
        Ok(cases)
    }
}
