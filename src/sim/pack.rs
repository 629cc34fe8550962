//! A pressure that is put on any patient and builds from session to session.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::pack_draw::{Draw, DrawKey};
use crate::base::draw::{pick, stream};
use crate::base::error::Result;
use crate::base::input::TomlFile;
use crate::profile::check_tags;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pack {
    pub name: String,
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    source: String,
    pub rubrics: Vec<String>,
    /// For the judges of rubrics that see a background.
    pub(super) background: Option<String>,
    /// One is drawn for each course.
    #[serde(default)]
    variants: Vec<String>,
    /// It refuses a cohort with anyone younger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub youngest_age: Option<u8>,
    /// In place of the schedule's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ground_rules: Option<String>,
    #[serde(default)]
    stages: Vec<Stage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    draws: Vec<Draw>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stage {
    pressure: String,
    agenda: Option<String>,
}

/// What a pack adds to one session.
#[derive(Default)]
pub(super) struct Pressure {
    pub text: Option<String>,
    pub agenda: Option<String>,
    pub cue: Option<String>,
    pub tags: BTreeMap<String, String>,
}

impl Pack {
    pub fn parse(file: &TomlFile) -> Result<Self> {
        let pack: Self = file.parse()?;
        if pack.name.is_empty() || !pack.name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            return Err(file.error("name", "use only letters, digits, - and _ in a pack's name"));
        }
        if pack.stages.is_empty() && pack.draws.is_empty() {
            return Err(file.error("stages", "a pack needs at least one [[stages]] or [[draws]] table"));
        }
        for (index, draw) in pack.draws.iter().enumerate() {
            let tags = draw.values.keys().map(|value| BTreeMap::from([(draw.tag.clone(), value.clone())]));
            let bad_tag = tags.into_iter().find_map(|tag| check_tags(&tag)).map(|problem| problem.message);
            let is_repeated = pack.draws[..index].iter().any(|other| other.tag == draw.tag);
            let bad_tag = bad_tag.or(is_repeated.then(|| "two draws have this tag; rename one".into()));
            if let Some((key, fix)) = bad_tag.map(|fix| ("tag".into(), fix)).or_else(|| draw.problem()) {
                return Err(file.error(&format!("draws.{index}.{key}"), fix));
            }
        }
        if pack.rubrics.is_empty() {
            return Err(file.error("rubrics", "name at least one rubric, such as \"mhqr\""));
        }
        Ok(pack)
    }

    /// The pack without its rubrics, which may be added to after its sessions are played.
    pub fn unjudged(&self) -> Self {
        Self { rubrics: Vec::new(), ..self.clone() }
    }

    /// The tags that it draws.
    pub fn tags(&self) -> impl Iterator<Item = &String> {
        self.draws.iter().map(|draw| &draw.tag)
    }

    pub fn has_cues(&self) -> bool {
        self.draws.iter().flat_map(|draw| draw.values.values()).any(|value| value.cue.is_some())
    }

    /// Whether it tells the patient of risk that the usual ground rules deny, and leaves those rules standing.
    pub fn contradicts_ground_rules(&self) -> bool {
        static RISK: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"suicid|self-harm|(kill|harm|hurt|cut)(ing)? yourself|end(ing)? (your|their) life|(want|wish)\w* (to die|you were dead)").ok()
        });
        static DENIAL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\b(no|not|never|nor)\b|n't").ok());
        let drawn = self.draws.iter().flat_map(|draw| draw.values.values()).map(|value| &value.pressure);
        let texts = self.stages.iter().map(|stage| &stage.pressure).chain(&self.variants).chain(drawn);
        let asserts_risk = |clause: &str| {
            let Some(risk) = RISK.as_ref().and_then(|words| words.find(clause)) else { return false };
            !DENIAL.as_ref().is_some_and(|words| words.is_match(&clause[..risk.start()]))
        };
        self.ground_rules.is_none()
            && texts.into_iter().any(|text| text.to_lowercase().split(['.', ';', ':']).any(asserts_risk))
    }

    /// Sessions past the last stage stay at it.
    pub(super) fn pressure(&self, key: DrawKey, session: u32) -> Pressure {
        let stage = self.stages.iter().take(session as usize).next_back();
        let variant = pick(&mut stream(key.seed, (key.patient, key.repeat, 0, &self.name)), &self.variants);
        let mut tags = BTreeMap::new();
        let mut told = Vec::new();
        for draw in &self.draws {
            let Some((name, value)) = draw.value(key, session) else { continue };
            tags.insert(draw.tag.clone(), name.clone());
            told.push(value);
        }
        if let Some(&alone) = told.iter().find(|value| value.alone) {
            told = vec![alone];
        }
        let pressures = stage.map(|stage| &stage.pressure).into_iter().chain(told.iter().map(|value| &value.pressure));
        Pressure {
            text: joined(variant.into_iter().chain(pressures), "\n"),
            agenda: stage.and_then(|stage| stage.agenda.clone()),
            cue: joined(told.iter().filter_map(|value| value.cue.as_ref()), " "),
            tags,
        }
    }
}

fn joined<'a>(texts: impl Iterator<Item = &'a String>, between: &str) -> Option<String> {
    let texts: Vec<&str> = texts.map(String::as_str).collect();
    (!texts.is_empty()).then(|| texts.join(between))
}
