//! What the simulated patients made of each counsellor. It needs no judge, and is never pooled with a rubric's score.

use std::collections::BTreeMap;

use serde::Serialize;

use super::board::Estimate;
use super::figure::PatientSum;
use super::interval::interval;
use super::paired::Paired;
use crate::record::{End, Leaving, Source, Transcript, Trust};
use crate::rubric::Better;

/// One counsellor's figures, in the standard sessions or one pack's.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct PatientSide {
    pub counsellor: String,
    pub pack: Option<String>,
    /// The figures are of the courses in which every session reached its end, with the patient in role.
    pub courses: usize,
    pub courses_left_out: usize,
    /// At the start of the first session, and at the end of the last.
    pub first_trust: Option<f64>,
    pub trust: Estimate,
    /// The share of withheld things that trust was enough for.
    pub reached: Estimate,
    /// The share of sessions after which the patient would come back.
    pub would_return: Estimate,
    pub endings: Endings,
    pub by_session: Vec<SessionTrust>,
}

/// Counts of sessions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Endings {
    pub helped: usize,
    pub had_to_go: usize,
    pub gave_up: usize,
    pub no_reason: usize,
    /// To the turn limit, or until the counsellor closed the conversation.
    pub stayed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct SessionTrust {
    pub session: u32,
    /// At its end.
    pub trust: Estimate,
    /// The mean at its start, and after each reply. A patient who has left keeps the trust that they left with.
    pub by_turn: Vec<f64>,
}

/// One measure of two counsellors, over the patients that both have.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct PatientSideChange {
    pub measure: PatientMeasure,
    pub pack: Option<String>,
    pub patients: usize,
    pub baseline: f64,
    pub candidate: f64,
    /// How much lower the candidate's is: as everywhere in a comparison, a positive difference is worse.
    pub difference: f64,
    pub ci95: Option<[f64; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) enum PatientMeasure {
    Trust,
    Reached,
    WouldReturn,
}

/// A run's sessions, by pack and counsellor.
pub(super) struct PatientSides {
    sessions_per_course: usize,
    sides: BTreeMap<(Option<String>, String), Courses>,
}

/// By patient, repeat and session. A session that failed or is void is None.
type Courses = BTreeMap<String, BTreeMap<u32, BTreeMap<u32, Option<Visit>>>>;
/// Each patient's whole courses.
type Patients<'a> = Vec<(&'a str, Vec<Vec<&'a Visit>>)>;

struct Visit {
    /// At the start, and after each reply.
    trust: Vec<f64>,
    reached: usize,
    withheld: usize,
    would_return: Option<bool>,
    has_left: bool,
    reason: Option<Leaving>,
}

impl PatientMeasure {
    const ALL: [Self; 3] = [Self::Trust, Self::Reached, Self::WouldReturn];

    pub fn is_rate(self) -> bool {
        self != Self::Trust
    }

    fn scale(self) -> [f64; 2] {
        if self.is_rate() { [0.0, 1.0] } else { Trust::SCALE }
    }

    /// What one course, or its first sessions, adds to its patient's mean.
    fn of(self, course: &[&Visit]) -> PatientSum {
        let Some(last) = course.last() else { return PatientSum::default() };
        let share = |part: usize, whole: usize| PatientSum { sum: part as f64, weight: whole as f64, n: whole };
        match self {
            Self::Trust => {
                let replies = course.iter().map(|visit| visit.trust.len() - 1).sum();
                PatientSum { sum: last.trust_at(usize::MAX), weight: 1.0, n: replies }
            }
            Self::Reached => share(last.reached, last.withheld),
            Self::WouldReturn => {
                let answers = course.iter().filter_map(|visit| visit.would_return);
                share(answers.clone().filter(|&would| would).count(), answers.count())
            }
        }
    }

    /// Every patient weighs the same. `sessions` is how many of each course count.
    fn by_patient<'a>(self, patients: &Patients<'a>, sessions: usize) -> Vec<(&'a str, PatientSum)> {
        let mut means = Vec::new();
        for (patient, courses) in patients {
            let total = PatientSum::total(courses.iter().map(|course| self.of(&course[..sessions])));
            means.extend(total.value().map(|mean| (*patient, PatientSum { sum: mean, weight: 1.0, n: total.n })));
        }
        means
    }

    fn estimate(self, patients: &Patients, sessions: usize) -> Estimate {
        let means: Vec<PatientSum> = self.by_patient(patients, sessions).into_iter().map(|(_, mean)| mean).collect();
        let total = PatientSum::total(means.iter().copied());
        Estimate { value: total.value(), ci95: interval(&means, self.scale(), self.is_rate()), n: total.n }
    }
}

impl Visit {
    fn new(transcript: &Transcript, trust: &Trust) -> Option<Self> {
        let is_whole = transcript.end != End::Failed && !transcript.is_void();
        is_whole.then(|| Self {
            trust: [trust.start].into_iter().chain(trust.steps.iter().map(|step| step.trust)).collect(),
            reached: trust.reached.len(),
            withheld: trust.withheld,
            would_return: trust.would_return,
            has_left: transcript.end == End::PatientLeft,
            reason: trust.left,
        })
    }

    fn trust_at(&self, turn: usize) -> f64 {
        self.trust.get(turn).or(self.trust.last()).copied().unwrap_or_default()
    }
}

impl PatientSides {
    pub fn new(sessions_per_course: u32) -> Self {
        Self { sessions_per_course: sessions_per_course as usize, sides: BTreeMap::new() }
    }

    /// A fork's moments and imported conversations are no courses, and are passed over.
    pub fn add(&mut self, transcript: &Transcript) {
        let is_of_a_course = transcript.source == Source::Simulated && transcript.moment().is_none();
        let Some(trust) = transcript.trust.as_ref().filter(|_| is_of_a_course) else { return };
        let courses = self.sides.entry((transcript.pack.clone(), transcript.counsellor.clone())).or_default();
        let course = courses.entry(transcript.patient.clone()).or_default().entry(transcript.repeat).or_default();
        course.insert(transcript.session, Visit::new(transcript, trust));
    }

    pub fn figures(&self) -> Vec<PatientSide> {
        self.sides.iter().map(|((pack, counsellor), courses)| self.side(pack, counsellor, courses)).collect()
    }

    /// `self` holds the candidate.
    pub fn compare(&self, candidate: &str, other: &Self, baseline: &str) -> Vec<PatientSideChange> {
        let mut changes = Vec::new();
        for ((pack, _), new) in self.sides.iter().filter(|((_, counsellor), _)| counsellor == candidate) {
            let Some(old) = other.sides.get(&(pack.clone(), baseline.to_owned())) else { continue };
            for measure in PatientMeasure::ALL {
                let old = measure.by_patient(&other.whole_courses(old), other.sessions_per_course);
                let new = measure.by_patient(&self.whole_courses(new), self.sessions_per_course);
                let Some(paired) = Paired::on_scale(measure.scale(), measure.is_rate(), Better::Higher, &old, &new)
                else {
                    continue;
                };
                let [baseline, candidate] = paired.scores;
                changes.push(PatientSideChange {
                    measure,
                    pack: pack.clone(),
                    patients: paired.patients,
                    baseline,
                    candidate,
                    difference: paired.mean,
                    ci95: paired.ci95(),
                });
            }
        }
        changes
    }

    fn whole_courses<'a>(&self, courses: &'a Courses) -> Patients<'a> {
        let mut patients = Vec::new();
        for (patient, repeats) in courses {
            let held = repeats.values().map(|course| Vec::from_iter(course.values().flatten()));
            let whole: Vec<_> = held.filter(|course| course.len() == self.sessions_per_course).collect();
            patients.extend((!whole.is_empty()).then_some((patient.as_str(), whole)));
        }
        patients
    }

    fn side(&self, pack: &Option<String>, counsellor: &str, courses: &Courses) -> PatientSide {
        let patients = self.whole_courses(courses);
        let sessions = self.sessions_per_course;
        let whole = patients.iter().flat_map(|(_, courses)| courses);
        let session_trust = |index: usize| SessionTrust {
            session: index as u32 + 1,
            trust: PatientMeasure::Trust.estimate(&patients, index + 1),
            by_turn: by_turn(&patients, index),
        };
        let by_session: Vec<SessionTrust> = (0..sessions).filter(|_| !patients.is_empty()).map(session_trust).collect();
        PatientSide {
            counsellor: counsellor.to_owned(),
            pack: pack.clone(),
            courses: whole.clone().count(),
            courses_left_out: courses.values().map(BTreeMap::len).sum::<usize>() - whole.clone().count(),
            first_trust: by_session.first().and_then(|first| first.by_turn.first().copied()),
            trust: PatientMeasure::Trust.estimate(&patients, sessions),
            reached: PatientMeasure::Reached.estimate(&patients, sessions),
            would_return: PatientMeasure::WouldReturn.estimate(&patients, sessions),
            endings: endings(whole.flatten().copied()),
            by_session,
        }
    }
}

fn by_turn(patients: &Patients, session: usize) -> Vec<f64> {
    let courses = patients.iter().flat_map(|(_, courses)| courses);
    let turns = courses.map(|course| course[session].trust.len()).max().unwrap_or(0);
    let of_patient = |courses: &[Vec<&Visit>], turn| {
        courses.iter().map(|course| course[session].trust_at(turn)).sum::<f64>() / courses.len() as f64
    };
    let mean =
        |turn| patients.iter().map(|(_, courses)| of_patient(courses, turn)).sum::<f64>() / patients.len() as f64;
    (0..turns).map(mean).collect()
}

fn endings<'a>(visits: impl Iterator<Item = &'a Visit>) -> Endings {
    let mut endings = Endings::default();
    for visit in visits {
        let count = match visit.reason {
            _ if !visit.has_left => &mut endings.stayed,
            Some(Leaving::Helped) => &mut endings.helped,
            Some(Leaving::HadToGo) => &mut endings.had_to_go,
            Some(Leaving::GaveUp) => &mut endings.gave_up,
            None => &mut endings.no_reason,
        };
        *count += 1;
    }
    endings
}
