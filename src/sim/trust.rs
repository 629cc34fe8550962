//! Trust, which code keeps. The patient model says only how each reply moved it.
//!
//! This is the one place from which a withheld thing's text reaches a model.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::profile::{Level, Profile};
use crate::record::{Message, Reached, Speaker, Trust, TrustStep};

/// The most of their own earlier words that a patient is shown, which is about 2,000 tokens.
const MOST_BYTES_RECALLED: usize = 8000;

pub(super) struct TrustRules {
    numbers: Numbers,
    wording: Template,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Numbers {
    start: ByLevel,
    rise: ByLevel,
    fall: ByLevel,
    stances: Vec<Stance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ByLevel {
    low: f64,
    medium: f64,
    high: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stance {
    from: f64,
    concealment: Level,
    text: String,
}

/// How near a message is to the last that the turn limit allows.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Closing {
    Soon,
    Now,
}

impl ByLevel {
    fn at(&self, level: Level) -> f64 {
        match level {
            Level::Low => self.low,
            Level::Medium => self.medium,
            Level::High => self.high,
        }
    }

    fn is_within(&self, [lowest, highest]: [f64; 2]) -> bool {
        [self.low, self.medium, self.high].iter().all(|number| (lowest..=highest).contains(number))
    }
}

impl TrustRules {
    pub const FILES: [&str; 2] = ["scenarios/trust.toml", "prompts/trust.j2"];

    pub fn load(assets: &Assets) -> Result<Self> {
        let file = assets.toml(Self::FILES[0])?;
        let numbers: Numbers = file.parse()?;
        let levels: Vec<f64> = numbers.stances.iter().map(|stance| stance.from).collect();
        let checks = [
            ("start", numbers.start.is_within(Trust::SCALE), "give numbers from 1 to 4"),
            ("rise", numbers.rise.is_within([0.0, 3.0]), "give numbers from 0 to 3"),
            ("fall", numbers.fall.is_within([0.0, 3.0]), "give numbers from 0 to 3"),
            ("stances", levels.first() == Some(&Trust::SCALE[0]) && levels.is_sorted(), "start from 1, and go upwards"),
        ];
        if let Some((key, _, fix)) = checks.into_iter().find(|(_, is_met, _)| !is_met) {
            return Err(file.error(key, fix));
        }
        Ok(Self { numbers, wording: Template::load(assets, "trust")? })
    }

    /// As the first session begins.
    pub fn first(&self, profile: &Profile) -> Trust {
        let own = profile.trust.unwrap_or_default();
        let start = own.start.unwrap_or(self.numbers.start.at(profile.style.concealment));
        let withheld = profile.withheld.len();
        let mut trust =
            Trust { start, steps: Vec::new(), withheld, reached: Vec::new(), would_return: None, left: None };
        hand_over(&mut trust, profile, 1, None);
        trust
    }

    /// Moves trust by the patient's `change` for the reply at `message`, and hands over what that earns.
    pub fn apply(&self, trust: &mut Trust, profile: &Profile, session: u32, message: usize, change: i32) {
        let own = profile.trust.unwrap_or_default();
        let step = if change > 0 {
            own.rise.unwrap_or(self.numbers.rise.at(profile.style.concealment))
        } else {
            own.fall.unwrap_or(self.numbers.fall.at(profile.style.frustration))
        };
        // Rounding keeps ten steps of 0.1 from falling short of 1.
        let moved = ((trust.now() + step * f64::from(change)) * 1000.0).round() / 1000.0;
        let [lowest, highest] = Trust::SCALE;
        trust.steps.push(TrustStep { message, change, trust: moved.clamp(lowest, highest) });
        hand_over(trust, profile, session, Some(message));
    }

    pub fn concealment(&self, trust: &Trust) -> Level {
        self.stance(trust.now()).map_or(Level::High, |stance| stance.concealment)
    }

    fn stance(&self, trust: f64) -> Option<&Stance> {
        self.numbers.stances.iter().rfind(|stance| stance.from <= trust)
    }

    fn stance_text(&self, trust: f64) -> Option<&str> {
        self.stance(trust).map(|stance| stance.text.as_str())
    }

    /// The end of the patient's prompt. `earlier` holds the messages of the sessions before.
    pub fn for_patient(&self, trust: &Trust, profile: &Profile, earlier: &[&[Message]]) -> Result<String> {
        let mut context = self.standing("patient", trust, profile);
        context["said"] = json!(own_words(earlier));
        self.wording.render(&context)
    }

    /// The end of the prompt for the scenario that follows a session.
    pub fn for_scenario(&self, trust: &Trust, profile: &Profile) -> Result<String> {
        let mut context = self.standing("scenario", trust, profile);
        context["would_return"] = json!(trust.would_return);
        self.wording.render(&context)
    }

    /// The end of the writing cue that follows the latest step. It is empty if there is nothing to tell.
    pub fn for_cue(&self, trust: &Trust, session: u32, closing: Option<Closing>) -> Result<String> {
        let Some((step, earlier_steps)) = trust.steps.split_last() else { return Ok(String::new()) };
        let before = earlier_steps.last().map_or(trust.start, |step| step.trust);
        let new_stance = self.stance_text(step.trust).filter(|&now| Some(now) != self.stance_text(before));
        let earned: Vec<&String> = trust.earned_by(session, step.message).map(|reached| &reached.text).collect();
        if new_stance.is_none() && earned.is_empty() && closing.is_none() {
            return Ok(String::new());
        }
        self.wording.render(&json!({ "part": "cue", "stance": new_stance, "earned": earned, "closing": closing }))
    }

    /// What follows a session's last reply.
    pub fn for_ending(&self) -> Result<String> {
        self.wording.render(&json!({ "part": "end" }))
    }

    /// Of what is not yet reached, only the subject is given.
    fn standing(&self, part: &str, trust: &Trust, profile: &Profile) -> Value {
        let kept_back: Vec<_> = profile.withheld.iter().filter(|withheld| !trust.has_reached(&withheld.text)).collect();
        json!({
            "part": part,
            "stance": self.stance_text(trust.now()),
            "known": Vec::from_iter(trust.reached.iter().map(|reached| &reached.text)),
            "tender": !kept_back.is_empty(),
            "subjects": Vec::from_iter(kept_back.iter().filter_map(|withheld| withheld.subject.as_ref())),
        })
    }
}

/// What is once handed over stays known, however far trust falls.
fn hand_over(trust: &mut Trust, profile: &Profile, session: u32, message: Option<usize>) {
    for withheld in &profile.withheld {
        if withheld.trust <= trust.now() && !trust.has_reached(&withheld.text) {
            trust.reached.push(Reached { text: withheld.text.clone(), session, message });
        }
    }
}

/// The patient's latest messages that fit the limit, oldest first.
fn own_words<'a>(earlier: &[&'a [Message]]) -> Vec<&'a str> {
    let mut words = Vec::new();
    let mut bytes = 0;
    for message in earlier.iter().copied().flatten().rev().filter(|message| message.role == Speaker::Patient) {
        bytes += message.content.len();
        if bytes > MOST_BYTES_RECALLED {
            break;
        }
        words.push(message.content.as_str());
    }
    words.reverse();
    words
}
