//! The sentences that say what a run's figures mean.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::rubric::Rubric;
use crate::study::Plan;

type Sentences = BTreeMap<String, String>;

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Explanations {
    pub rubrics: BTreeMap<String, RubricExplained>,
    pub packs: Sentences,
    pub terms: Sentences,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct RubricExplained {
    pub about: String,
    pub metrics: Sentences,
    conditions: Sentences,
}

impl Explanations {
    pub fn of(plan: &Plan) -> Self {
        Self {
            rubrics: plan
                .rubrics
                .iter()
                .map(|rubric| (rubric.name.clone(), RubricExplained::of(rubric, plan)))
                .collect(),
            packs: plan.packs().iter().map(|pack| (pack.name.clone(), pack.about.clone())).collect(),
            terms: toml::from_str(include_str!("terms.toml")).unwrap_or_default(),
        }
    }
}

impl RubricExplained {
    /// A run's copy of a built-in rubric may have no sentences, and then takes this release's.
    fn of(own: &Rubric, plan: &Plan) -> Self {
        let lacks_sentences = own.about.is_empty() && plan.has_builtin_rubric(&own.name);
        let current = if lacks_sentences { Rubric::builtin(&own.name).ok() } else { None };
        let is_alike = |current: &&Rubric| current.unexplained().metrics == own.unexplained().metrics;
        let rubric = current.as_ref().filter(is_alike).unwrap_or(own);
        let metrics = rubric.metrics.iter().map(|metric| (metric.name().to_owned(), rubric.explain(metric)));
        Self { about: rubric.about.clone(), metrics: metrics.collect(), conditions: rubric.conditions.clone() }
    }
}
