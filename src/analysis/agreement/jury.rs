//! Several raters voting as one more rater, named `jury`.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::labels::{Answered, Labels};
use crate::base::error::{Error, Result};
use crate::record::Ratings;

const JURY: &str = "jury";

impl Labels {
    /// Several judges also vote as one, unless the labels have a jury of their own.
    pub fn add_default_jury(&mut self) -> Result<()> {
        let judges = self.raters.values().filter(|rater| rater.judge);
        let judges: Vec<String> = judges.map(|judge| judge.name.clone()).collect();
        if judges.len() > 1 && !self.has_rater(JURY) { self.add_jury(&judges) } else { Ok(()) }
    }

    /// Adds the rater `jury`. It answers wherever more than half of the jurors did.
    pub fn add_jury(&mut self, names: &[String]) -> Result<()> {
        let jurors: IndexSet<usize> = names.iter().map(|name| self.find(name)).collect::<Result<_>>()?;
        if jurors.len() < 2 || jurors.len() < names.len() {
            return Err(Error::invalid("a jury needs two or more raters, each named once: --jury A,B,C"));
        }
        let mut labels = BTreeMap::new();
        for item in 0..self.items.len() {
            let votes: Vec<_> = jurors.iter().filter_map(|&juror| self.raters[juror].labels.get(&item)).collect();
            labels.insert(item, self.jury_answers(&votes, jurors.len()));
        }
        for &juror in &jurors {
            self.raters[juror].judge = true;
        }
        self.add_judge(JURY)?;
        self.rater(JURY, true).labels = labels;
        Ok(())
    }

    /// The rubric's own jury rule decides its criteria. Any other criterion takes the median vote.
    fn jury_answers(&self, votes: &[&Answered], jurors: usize) -> Answered {
        let ratings: Vec<Ratings> = votes.iter().map(|vote| self.as_ratings(vote)).collect();
        let ratings: Vec<&Ratings> = ratings.iter().collect();
        let verdict = self.rubric.as_ref().map(|rubric| rubric.jury(&ratings));
        let mut answers = Answered::new();
        for (at, criterion) in self.criteria.iter().enumerate() {
            let categories: Vec<usize> = votes.iter().filter_map(|vote| vote.get(&at).copied()).collect();
            if 2 * categories.len() <= jurors {
                continue;
            }
            let by_rubric = verdict.as_ref().and_then(|verdict| criterion.read(verdict));
            if let Some(category) = by_rubric.or_else(|| median_vote(categories, criterion.answers.is_ordered())) {
                answers.insert(at, category);
            }
        }
        answers
    }

    pub(super) fn as_ratings(&self, answers: &Answered) -> Ratings {
        let mut ratings = Ratings::default();
        for (&criterion, &category) in answers {
            self.criteria[criterion].write(category, &mut ratings);
        }
        ratings
    }
}

/// Unordered categories have no real median, so there it counts only if it is also the majority.
fn median_vote(mut categories: Vec<usize>, is_ordered: bool) -> Option<usize> {
    categories.sort_unstable();
    let median = *categories.get(categories.len() / 2)?;
    let agreeing = categories.iter().filter(|&&category| category == median).count();
    (is_ordered || 2 * agreeing > categories.len()).then_some(median)
}
