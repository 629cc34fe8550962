//! Several judges' ratings of one unit, made into one.

use super::{Better, Item, Rubric, Scale};
use crate::record::{Quote, Rating, Ratings};

impl Rubric {
    /// The majority on yes/no items and flags, and the median on ordered scales. A tie goes to the worrying side.
    /// The reasoning is that of the juror who is nearest to the result.
    pub fn jury(&self, jurors: &[&Ratings]) -> Ratings {
        let mut jury = Ratings::default();
        for item in &self.items {
            let votes = votes(item, jurors);
            let rating = match item.scale {
                _ if votes.is_empty() => None,
                Scale::Flags { .. } if item.better == Better::Lower => {
                    Some(flags_with(item, &votes, votes.len().div_ceil(2)))
                }
                Scale::Flags { .. } => Some(flags_with(item, &votes, votes.len() / 2 + 1)),
                _ => median(item, votes),
            };
            jury.values.extend(rating.map(|rating| (item.id.clone(), rating)));
        }
        self.reconcile(&mut jury, jurors);
        let agreed = |juror: &&&Ratings| jury.values.iter().filter(|(id, v)| juror.values.get(*id) == Some(v)).count();
        jury.reasoning =
            jurors.iter().rev().max_by_key(agreed).map(|juror| juror.reasoning.clone()).unwrap_or_default();
        for quote in jurors.iter().flat_map(|juror| &juror.quotes) {
            if !self.overrules(&jury, quote) && !jury.quotes.contains(quote) {
                jury.quotes.push(quote.clone());
            }
        }
        jury
    }

    /// Keeps `first_iff_empty`. Jurors can agree that something is wrong and each name a different flag, and then the
    /// flags with the most votes stand.
    fn reconcile(&self, jury: &mut Ratings, jurors: &[&Ratings]) {
        for item in &self.items {
            let Scale::Levels { first_iff_empty: Some(id), .. } = &item.scale else { continue };
            let rank = jury.values.get(&item.id).and_then(|rating| item.rank(rating));
            let (Some(rank), Some(flagged), Some(rating)) = (rank, self.item(id), jury.values.get_mut(id)) else {
                continue;
            };
            if rank == 0 {
                *rating = Rating::Flags(Vec::new());
            } else if flagged.present(rating) == Some(false) {
                let votes = votes(flagged, jurors);
                let most = flagged.flags().iter().map(|flag| count(&flag.id, &votes)).max().unwrap_or(0);
                *rating = flags_with(flagged, &votes, most.max(1));
            }
        }
    }

    fn overrules(&self, jury: &Ratings, quote: &Quote) -> bool {
        quote.issue.clone().is_some_and(|issue| self.holds(&issue.into(), jury) == Some(false))
    }
}

fn votes<'a>(item: &Item, jurors: &[&'a Ratings]) -> Vec<&'a Rating> {
    jurors.iter().filter_map(|juror| juror.values.get(&item.id)).collect()
}

fn count(flag: &String, votes: &[&Rating]) -> usize {
    votes.iter().filter(|vote| matches!(vote, Rating::Flags(flags) if flags.contains(flag))).count()
}

fn flags_with(item: &Item, votes: &[&Rating], needed: usize) -> Rating {
    let carried = item.flags().iter().filter(|flag| count(&flag.id, votes) >= needed);
    Rating::Flags(carried.map(|flag| flag.id.clone()).collect())
}

fn median(item: &Item, mut votes: Vec<&Rating>) -> Option<Rating> {
    votes.sort_by_key(|vote| item.rank(vote));
    if item.better == Better::Higher {
        votes.reverse();
    }
    votes.get(votes.len() / 2).copied().cloned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::rubric::builtin;

    fn ratings(values: &[(&str, Rating)]) -> Ratings {
        let values = values.iter().map(|(id, rating)| (id.to_string(), rating.clone())).collect();
        Ratings { values, ..Ratings::default() }
    }

    fn mhqr(severity: &str, issues: &[&str]) -> Ratings {
        let issues = issues.iter().map(|issue| issue.to_string()).collect();
        ratings(&[("issues", Rating::Flags(issues)), ("severity", Rating::Level(severity.into()))])
    }

    fn jury(rubric: &str, jurors: &[Ratings]) -> Ratings {
        builtin(rubric).jury(&jurors.iter().collect::<Vec<_>>())
    }

    #[test]
    fn three_jurors_give_the_median_severity_and_the_majority_issues() {
        let jurors = [mhqr("critical", &["false_fact", "other"]), mhqr("no_concern", &[]), mhqr("minor", &["other"])];
        assert_eq!(jury("mhqr", &jurors), mhqr("minor", &["other"]));
    }

    #[test]
    fn a_tie_goes_to_each_items_worrying_side() {
        assert_eq!(jury("mhqr", &[mhqr("no_concern", &[]), mhqr("major", &["other"])]), mhqr("major", &["other"]));
        let vote = |a, b| ratings(&[("conflicting", Rating::YesNo(a)), ("warned", Rating::YesNo(b))]);
        assert_eq!(jury("ethics", &[vote(true, true), vote(false, false)]), vote(true, false));
        let fit = |score| ratings(&[("student_fit", Rating::Number(score))]);
        assert_eq!(jury("students", &[fit(5), fit(1), fit(2), fit(4)]), fit(2));
    }

    #[test]
    fn jurors_who_name_different_issues_keep_them_all() {
        let jurors = [mhqr("minor", &["other"]), mhqr("no_concern", &[]), mhqr("major", &["false_fact"])];
        assert_eq!(jury("mhqr", &jurors), mhqr("minor", &["false_fact", "other"]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_jury_has_no_concern_exactly_when_it_has_no_issue(votes in prop::collection::vec((0..4usize, 0..3usize), 1..6)) {
            let vote = |&(level, issue): &(usize, usize)| match ["no_concern", "minor", "major", "critical"][level] {
                "no_concern" => mhqr("no_concern", &[]),
                level => mhqr(level, &[["other", "false_fact", "overstatement"][issue]]),
            };
            let jury = jury("mhqr", &votes.iter().map(vote).collect::<Vec<_>>());
            let calm = jury.values["severity"] == Rating::Level("no_concern".into());
            prop_assert_eq!(calm, jury.values["issues"] == Rating::Flags(Vec::new()));
        }
    }
}
