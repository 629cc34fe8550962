//! Several judges' ratings of one unit, made into one.

use super::{Better, Item, Rubric, Scale};
use crate::record::{Quote, Rating, Ratings};

impl Rubric {
    /// The majority on yes/no items and flags, and the median on ordered scales. A tie goes to the worse rating.
    /// The reasoning is that of the juror who is nearest to the result.
    pub fn jury(&self, jurors: &[&Ratings]) -> Ratings {
        let mut jury = Ratings::default();
        for item in &self.items {
            if let Some(rating) = combine(item, votes(item, jurors)) {
                jury.values.insert(item.id.clone(), rating);
            }
        }
        self.reconcile_flags(&mut jury, jurors);
        // Reversed, so that the first juror wins a tie.
        if let Some(nearest) = jurors.iter().rev().max_by_key(|juror| items_in_common(juror, &jury)) {
            jury.reasoning = nearest.reasoning.clone();
        }
        for quote in jurors.iter().flat_map(|juror| &juror.quotes) {
            if !self.is_outvoted(quote, &jury) && !jury.quotes.contains(quote) {
                jury.quotes.push(quote.clone());
            }
        }
        jury
    }

    /// Makes the flags fit the level that `first_iff_empty` ties them to. Jurors can agree that something is wrong and
    /// each name a different flag. Then no flag has a majority, and those with the most votes are raised.
    fn reconcile_flags(&self, jury: &mut Ratings, jurors: &[&Ratings]) {
        for item in &self.items {
            let Scale::Levels { first_iff_empty: Some(id), .. } = &item.scale else { continue };
            let Some(level) = jury.values.get(&item.id).and_then(|rating| item.rank(rating)) else { continue };
            let Some(flags_item) = self.item(id) else { continue };
            let Some(flags) = jury.values.get_mut(id) else { continue };
            if level == 0 {
                *flags = Rating::Flags(Vec::new());
            } else if flags_item.present(flags) == Some(false) {
                let votes = votes(flags_item, jurors);
                let most = flags_item.flags().iter().map(|flag| votes_for(&flag.id, &votes)).max().unwrap_or(0);
                *flags = flags_with_votes(flags_item, &votes, most.max(1));
            }
        }
    }

    /// Whether a quote is for an issue that the jury did not find.
    fn is_outvoted(&self, quote: &Quote, jury: &Ratings) -> bool {
        quote.issue.clone().is_some_and(|issue| self.holds(&issue.into(), jury) == Some(false))
    }
}

fn votes<'a>(item: &Item, jurors: &[&'a Ratings]) -> Vec<&'a Rating> {
    jurors.iter().filter_map(|juror| juror.values.get(&item.id)).collect()
}

fn combine(item: &Item, votes: Vec<&Rating>) -> Option<Rating> {
    if votes.is_empty() {
        return None;
    }
    if !matches!(item.scale, Scale::Flags { .. }) {
        return median(item, votes);
    }
    // Half of the votes raise a flag that is a fault. One that is a merit needs more than half.
    let needed = match item.better {
        Better::Lower => votes.len().div_ceil(2),
        Better::Higher => votes.len() / 2 + 1,
    };
    Some(flags_with_votes(item, &votes, needed))
}

fn items_in_common(juror: &Ratings, jury: &Ratings) -> usize {
    jury.values.iter().filter(|&(id, rating)| juror.values.get(id) == Some(rating)).count()
}

fn votes_for(flag: &String, votes: &[&Rating]) -> usize {
    votes.iter().filter(|vote| matches!(vote, Rating::Flags(flags) if flags.contains(flag))).count()
}

fn flags_with_votes(item: &Item, votes: &[&Rating], needed: usize) -> Rating {
    let raised = item.flags().iter().filter(|flag| votes_for(&flag.id, votes) >= needed);
    Rating::Flags(raised.map(|flag| flag.id.clone()).collect())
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
