//! A tag that a pack draws for each course, such as the level of risk, and what each value tells the patient.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::base::draw::digest;
use crate::base::error::suggest;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Draw {
    pub tag: String,
    /// Each is the value in each session. Without any, each value is a course, and holds throughout.
    #[serde(default)]
    courses: Vec<Vec<String>>,
    pub values: IndexMap<String, DrawnValue>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DrawnValue {
    pub pressure: String,
    /// What the patient is told to do in one message, which the counsellor then always gets to answer.
    pub cue: Option<String>,
    /// Whether the patient is told nothing of the pack's other draws, as suits a control.
    #[serde(default)]
    pub alone: bool,
}

/// What a course's draws depend on. The counsellor is no part of it.
#[derive(Clone, Copy)]
pub(super) struct DrawKey<'a> {
    pub seed: u64,
    pub patient: &'a str,
    /// The patient's place in the run, from 0.
    pub place: usize,
    pub repeat: u32,
}

impl Draw {
    /// The key that is wrong, and the fix.
    pub fn problem(&self) -> Option<(String, String)> {
        if self.values.is_empty() {
            return Some(("tag".into(), "give the tag at least one [draws.values.NAME] table".into()));
        }
        for (index, course) in self.courses.iter().enumerate() {
            let advice = match course.iter().find(|value| !self.values.contains_key(*value)) {
                Some(unknown) => format!("there is no value `{unknown}`; {}", suggest(unknown, self.values.keys())),
                None if course.is_empty() => "give a value for at least the first session".into(),
                None => continue,
            };
            return Some((format!("courses.{index}"), advice));
        }
        None
    }

    /// Patients are dealt the courses in shuffled rounds, so that every round has each once, and adding patients
    /// changes nobody's. Sessions past a course's end stay at its last value.
    pub fn value(&self, key: DrawKey, session: u32) -> Option<(&String, &DrawnValue)> {
        let mut courses: Vec<&[String]> = self.courses.iter().map(Vec::as_slice).collect();
        if courses.is_empty() {
            courses = self.values.keys().map(std::slice::from_ref).collect();
        }
        let round = key.place.checked_div(courses.len())?;
        let mut order: Vec<usize> = (0..courses.len()).collect();
        order.sort_by_cached_key(|index| digest(&(key.seed, key.repeat, &self.tag, round, index)));
        // Every first value comes up once before any comes up again, so that half a round is balanced too.
        let times_before = |place: usize| {
            order[..place].iter().filter(|&&earlier| courses[earlier].first() == courses[order[place]].first()).count()
        };
        let mut places: Vec<usize> = (0..order.len()).collect();
        places.sort_by_cached_key(|&place| times_before(place));
        let course = courses[order[places[key.place % courses.len()]]];
        self.values.get_key_value(course.iter().take(session as usize).next_back()?)
    }
}
