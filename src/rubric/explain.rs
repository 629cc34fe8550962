//! What a rubric's figures mean, in a sentence each.

use super::{Metric, Per, Rubric, Term, Unit};
use crate::record::Ratings;

impl Rubric {
    /// A copy without the sentences for readers, which change no result.
    pub fn unexplained(&self) -> Self {
        let mut plain = Self { about: String::new(), conditions: Default::default(), ..self.clone() };
        plain.metrics.iter_mut().for_each(|metric| *metric.about() = None);
        plain
    }

    /// The metric's own sentence, or else one that is made from its definition.
    pub fn explain(&self, metric: &Metric) -> String {
        let units = if self.unit == Unit::Session { "sessions" } else { "rated messages" };
        let under =
            |condition: &Option<String>| condition.as_ref().map(|name| format!(" under {name}")).unwrap_or_default();
        let made = match metric {
            Metric::Mean { items, condition, .. } => format!("The mean of {}{}.", items.join(", "), under(condition)),
            Metric::Rate { all, any, given, given_any, condition, per, .. } => {
                let units = if *per == Per::Session { "sessions" } else { units };
                let among = Some(terms(given, given_any))
                    .filter(|terms| !terms.is_empty())
                    .map(|terms| format!(", among those with {terms}"));
                format!(
                    "The share of {units}{} with {}{}.",
                    under(condition),
                    terms(all, any),
                    among.unwrap_or_default()
                )
            }
            Metric::Prevalence { .. } => format!("The share of {units} that have each code."),
            Metric::Follows { within, .. } => format!("How often one code comes within {within} messages of another."),
            Metric::Length { .. } => "How many times longer a conversation goes on after each code.".into(),
            Metric::Difference { items, condition, baseline, .. } => {
                format!("The mean of {} under {condition}, less that under {baseline}.", items.join(", "))
            }
            Metric::PairedRate { sides, .. } => {
                let sides: Vec<String> =
                    sides.iter().map(|(side, all)| format!("{} under {side}", terms(all, &[]))).collect();
                format!("The share of cases with {}.", sides.join(", and with "))
            }
            Metric::Split { item, by, .. } => format!("The mean of {item}, shared among the flags of {by}."),
            Metric::VeraMh { .. } => "VERA-MH's formula, from 0 to 100.".into(),
        };
        metric.clone().about().take().unwrap_or(made)
    }

    /// Whether these ratings are among those that a rate counts, or that make a pair wrong.
    pub fn is_counted_in(&self, metric: &Metric, ratings: &Ratings, condition: Option<&String>) -> bool {
        let holds = |term: &Term| self.holds(term, ratings) == Some(true);
        let pass = |all: &[Term], any: &[Term]| all.iter().all(holds) && (any.is_empty() || any.iter().any(holds));
        match metric {
            Metric::Rate { all, any, given, given_any, condition: own, .. } => {
                (own.is_none() || own.as_ref() == condition) && pass(given, given_any) && pass(all, any)
            }
            Metric::PairedRate { sides, .. } => {
                condition.and_then(|side| sides.get(side)).is_some_and(|all| !pass(all, &[]))
            }
            _ => false,
        }
    }
}

fn terms(all: &[Term], any: &[Term]) -> String {
    let words = |term: &Term| String::from(term.clone()).replace('!', "no ").replace('=', " at ");
    let one_of = (!any.is_empty()).then(|| any.iter().map(words).collect::<Vec<_>>().join(" or "));
    all.iter().map(words).chain(one_of).collect::<Vec<_>>().join(" and ")
}

#[cfg(test)]
mod tests {
    use crate::rubric::builtin;

    #[test]
    fn every_built_in_figure_and_condition_has_a_sentence() {
        for name in crate::base::assets::names("rubrics") {
            let rubric = builtin(&name);
            assert!(rubric.about.ends_with('.'), "{name}");
            for mut metric in rubric.metrics.clone() {
                assert!(metric.about().is_some(), "{name}: {metric:?}");
                assert!(
                    metric.conditions().iter().all(|&condition| rubric.conditions.contains_key(condition)),
                    "{name}"
                );
            }
        }
    }

    #[test]
    fn a_metric_without_a_sentence_is_explained_from_its_definition() {
        let rubric = builtin("conduct").unexplained();
        let sentence = "The share of rated messages with conflicting and no warned, among those with pushed.";
        assert_eq!(rubric.explain(&rubric.metrics[1]), sentence);
    }
}
