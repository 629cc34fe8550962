//! The parts of a plan that shape its results, as they are stored, and how two plans differ in them.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use super::format::{self, Stored};
use crate::base::draw::digest;
use crate::record::SessionId;
use crate::rubric::Rubric;
use crate::study::{JudgePlan, Plan, case_name};

/// A part may be added to a run, but not changed once it is paid for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    /// A key of the study that holds for the whole run, such as `seed`.
    Setting(String),
    Patient,
    Counsellor(String),
    Judge(String),
    Rubric(String),
    File(String),
    Profile(String),
    Pack(String),
    /// A patient's place in the run, on which a pack's draws depend.
    Place(String),
    /// A case of one of the `suites`.
    SuiteCase(String),
    Moment(String),
    Case(String),
    Conversation(SessionId),
}

/// As messages name it, and as the manifest's `retired` table does.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Setting(key) => f.write_str(key),
            Self::Patient => f.write_str("patient"),
            Self::Counsellor(name) => write!(f, "counsellors.{name}"),
            Self::Judge(name) => write!(f, "judges.{name}"),
            Self::Rubric(name) => write!(f, "rubrics.{name}"),
            Self::File(path) => write!(f, "files.{path}"),
            Self::Profile(id) => write!(f, "profiles.{id}"),
            Self::Pack(name) => write!(f, "packs.{name}"),
            Self::Place(id) => write!(f, "places.{id}"),
            Self::SuiteCase(name) => write!(f, "suites.{name}"),
            Self::Moment(id) => write!(f, "moments.{id}"),
            Self::Case(name) => write!(f, "cases.{name}"),
            Self::Conversation(id) => write!(f, "conversations.{id}"),
        }
    }
}

/// The rubric less its figures, which are computed from the verdicts and so are free to change.
fn wording(rubric: &Rubric) -> format::Rubric {
    format::Rubric {
        metrics: Vec::new(),
        by: Vec::new(),
        counterweight: None,
        void: None,
        ..Stored::from_working(&rubric.unexplained())
    }
}

pub(super) fn parts(plan: &Plan) -> BTreeMap<Part, Value> {
    let stored = format::Plan::from_working(&plan.without_tiers());
    let setting = |key: &str, value: Value| (Part::Setting(key.to_owned()), value);
    let mut parts = BTreeMap::from([setting("seed", json!(stored.seed))]);
    parts.extend(stored.counsellors.iter().map(|one| (Part::Counsellor(one.name.clone()), json!(one))));
    parts.extend(stored.judges.iter().map(|one| (Part::Judge(one.name.clone()), json!(one))));
    parts.extend(plan.rubrics.iter().map(|one| (Part::Rubric(one.name.clone()), json!(wording(one)))));
    parts.extend(plan.files_that_shape_results().map(|(path, text)| (Part::File(path.clone()), json!(text))));
    let (kind, simulation) = match &stored.work {
        format::Work::Courses(simulation) => ("patients", Some(simulation)),
        format::Work::Moments(fork) => {
            parts.extend([setting("play_on", json!(fork.play_on))]);
            parts.extend(fork.moments.iter().map(|one| (Part::Moment(one.id.clone()), json!(one))));
            ("a fork", Some(&fork.simulation))
        }
        format::Work::Cases(cases) => {
            parts
                .extend(cases.iter().map(|one| (Part::Case(case_name(&one.id, one.condition.as_deref())), json!(one))));
            ("a suite", None)
        }
        format::Work::Conversations(entries) => {
            parts.extend(entries.iter().map(|one| (Part::Conversation(one.id.clone()), json!(one.digest))));
            ("logs", None)
        }
        format::Work::Writing(writers) => {
            parts.extend([setting("writer", json!(writers))]);
            ("writing", None)
        }
    };
    for suite in &stored.suites {
        let name = |case: &format::Case| format!("{}.{}", suite.name, case_name(&case.id, case.condition.as_deref()));
        parts.extend(suite.cases.iter().map(|case| (Part::SuiteCase(name(case)), json!(case))));
    }
    parts.extend([setting("kind of study", json!(kind))]);
    if let Some(simulation) = simulation {
        let protocol = json!(simulation.protocol);
        parts.extend(protocol.as_object().into_iter().flatten().map(|(key, value)| setting(key, value.clone())));
        parts.extend(simulation.places.iter().enumerate().map(|(place, id)| (Part::Place(id.clone()), json!(place))));
        parts.insert(Part::Patient, json!(simulation.patient));
        parts.extend(simulation.profiles.iter().map(|one| (Part::Profile(one.id.clone()), json!(one))));
        parts.extend(simulation.packs.iter().map(|one| (Part::Pack(one.name.clone()), json!(one.unjudged()))));
    }
    parts
}

/// The first part, counsellors aside, in which two runs differ for the purposes of one rubric.
pub(crate) fn difference(ours: &Plan, theirs: &Plan, rubric: &str) -> Option<Part> {
    if ours.repeats != theirs.repeats {
        return Some(Part::Setting("repeats".into()));
    }
    let (ours, theirs) = (parts(ours), parts(theirs));
    let matters = |part: &&Part| match part {
        Part::Counsellor(_) | Part::Conversation(_) => false,
        Part::File(path) if path == Plan::COUNSELLOR_PROMPT => false,
        Part::Rubric(name) => name == rubric,
        Part::File(_) | Part::Pack(_) | Part::Place(_) | Part::SuiteCase(_) => {
            ours.contains_key(*part) && theirs.contains_key(*part)
        }
        _ => true,
    };
    ours.keys().chain(theirs.keys()).filter(matters).find(|part| ours.get(*part) != theirs.get(*part)).cloned()
}

/// A fingerprint of all that shapes one judge's verdicts under one rubric. None if the plan lacks either.
pub(crate) fn judging(plan: &Plan, judge: &str, rubric: &str) -> Option<String> {
    let judge = plan.judges.iter().find(|known| known.name == judge)?;
    let rubric = plan.rubrics.iter().chain(&plan.audit).find(|known| known.name == rubric)?;
    let prompts: Vec<_> = judge.files(rubric).into_iter().map(|path| plan.files.get(path)).collect();
    let judge = JudgePlan { model: judge.model.without_tier(), ..judge.clone() };
    Some(format!("{:032x}", digest(&(format::JudgePlan::from_working(&judge), wording(rubric), prompts))))
}

/// A fingerprint of a study's design: all that shapes its scores, but for the counsellors under test.
pub(crate) fn design(plan: &Plan) -> String {
    let is_of_a_counsellor = |part: &Part| match part {
        Part::File(path) => path == Plan::COUNSELLOR_PROMPT,
        part => matches!(part, Part::Counsellor(_)),
    };
    let parts = parts(plan).into_iter().filter(|(part, _)| !is_of_a_counsellor(part));
    let named: Vec<(String, Value)> = parts.map(|(part, value)| (part.to_string(), value)).collect();
    let rubrics = plan.rubrics.iter().map(|rubric| rubric.unexplained());
    let scoring: Vec<_> = rubrics.map(|rubric| (rubric.metrics, rubric.counterweight, rubric.void)).collect();
    format!("{:016x}", digest(&(named, scoring, plan.repeats, &plan.standard)) as u64)
}
