//! Every rater's labels, from files and from a run's verdicts.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::cell::{Cell, Origin, rater_key};
use super::criterion::{Answers, Criterion};
use super::rating_sheet::{item_id, rated_text};
use crate::base::error::{Error, Result, suggest};
use crate::base::input::fold;
use crate::record::{Outcome, Ratings, Transcript, Verdict};
use crate::rubric::{Better, Rubric, Scale};

const JURY: &str = "jury";
const MOST_RATERS: usize = 200;
const MOST_CRITERIA: usize = 500;

/// What says which criteria there are, and what their scales are.
pub(crate) enum Standard {
    /// Every label has to fit this rubric.
    Rubric(Arc<Rubric>),
    /// The rubric that most labels fit, if one does. Other criteria take their scales from their values.
    BestOf(Vec<Rubric>),
}

/// Categories by criterion.
pub(super) type Answered = BTreeMap<usize, usize>;

pub(super) struct Rater {
    pub name: String,
    /// Whether this is a run's judge, a juror or the jury. The others are taken to be people.
    pub judge: bool,
    /// By item.
    pub labels: BTreeMap<usize, Answered>,
}

pub(crate) struct Labels {
    pub(super) rubric: Option<Arc<Rubric>>,
    pub(super) criteria: Vec<Criterion>,
    /// By `rater_key`.
    pub(super) raters: IndexMap<String, Rater>,
    /// In sorted order, so that the order of rows never changes an interval.
    pub(super) items: IndexSet<String>,
    /// By item.
    pub(super) origins: Vec<Origin>,
    /// The items that a run holds.
    pub(super) matched: IndexSet<usize>,
    pub(super) failed_verdicts: usize,
}

impl Labels {
    pub fn new(cells: &[Cell], standard: Standard) -> Result<Self> {
        let (rubric, strict) = match standard {
            Standard::Rubric(rubric) => (Some(rubric), true),
            Standard::BestOf(rubrics) => (best_fit(rubrics, cells).map(Arc::new), false),
        };
        let answered = || cells.iter().filter(|cell| cell.is_answered());
        let mut items: IndexSet<String> = answered().map(|cell| cell.item.clone()).collect();
        items.sort();
        let criteria = rubric.as_deref().map(Criterion::all).unwrap_or_default();
        let origins = vec![Origin::default(); items.len()];
        let mut labels = Self {
            rubric,
            criteria,
            raters: IndexMap::new(),
            items,
            origins,
            matched: IndexSet::new(),
            failed_verdicts: 0,
        };
        labels.learn_criteria(answered(), strict)?;
        let names = Names::new(&labels.criteria);
        for cell in answered() {
            labels.take(cell, &names)?;
        }
        for cell in cells.iter().filter(|cell| cell.text.is_empty()) {
            labels.take_blank(cell, &names);
        }
        labels.raters.sort_keys();
        labels.contradictions().iter().for_each(|warning| tracing::warn!("{}", crate::base::text::one_line(warning)));
        Ok(labels)
    }

    /// A judge that flags an issue and still has no concern is asked again. A person's labels stand, with a warning.
    fn contradictions(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (at, criterion) in self.criteria.iter().enumerate() {
            let scale = self.rubric.as_ref().and_then(|rubric| rubric.item(&criterion.name)).map(|item| &item.scale);
            let Some(Scale::Levels { levels, first_iff_empty: flags @ Some(_), .. }) = scale else { continue };
            let flagged = |(&other, &category): (&usize, &usize)| category == 1 && self.criteria[other].item == *flags;
            for Rater { name, labels, .. } in self.raters.values() {
                let mut odd =
                    labels.iter().filter(|(_, given)| given.get(&at) == Some(&0) && given.iter().any(flagged));
                if let Some(((&item, _), level)) = odd.next().zip(levels.first()) {
                    let (item, count, level) = (&self.items[item], 1 + odd.count(), &level.id);
                    warnings
                        .push(format!("{name} gave `{level}` beside a flag on {count} of the items, such as {item}"));
                }
            }
        }
        warnings
    }

    fn learn_criteria<'a>(&mut self, cells: impl Iterator<Item = &'a Cell>, strict: bool) -> Result<()> {
        let (names, mut unknown) = (Names::new(&self.criteria), BTreeMap::<String, (&Cell, Vec<&str>)>::new());
        for cell in cells.filter(|cell| names.find(&cell.criterion).is_empty()) {
            if strict {
                let advice = suggest(&cell.criterion, self.criteria.iter().map(|criterion| &criterion.name));
                return Err(cell
                    .place
                    .error(format!("the rubric has no criterion `{:.60}`; {advice}. For another rubric's labels, name it with --rubric", cell.criterion)));
            }
            unknown.entry(fold(&cell.criterion)).or_insert((cell, Vec::new())).1.push(&cell.text);
            if unknown.len() > MOST_CRITERIA {
                return Err(cell.place.error(format!("over the limit of {MOST_CRITERIA} criteria; check the header")));
            }
        }
        let known = self.criteria.len();
        for (cell, texts) in unknown.into_values() {
            let name = cell.criterion.clone();
            let answers = Answers::infer(&texts).map_err(|problem| cell.place.error(format!("`{name}` {problem}")))?;
            self.criteria.push(Criterion { name, answers, better: Better::Lower, item: None });
        }
        share_one_range(&mut self.criteria[known..]);
        Ok(())
    }

    fn take(&mut self, cell: &Cell, names: &Names) -> Result<()> {
        let wrong = |text: &str, advice| {
            cell.place.error(format!("`{text:.60}` is not a value of `{:.60}`; {advice}", cell.criterion))
        };
        let found = names.find(&cell.criterion);
        let answers = match *found {
            [at] if fold(&self.criteria[at].name) == fold(&cell.criterion) => {
                vec![(at, self.criteria[at].answers.parse(&cell.text).map_err(|advice| wrong(&cell.text, advice))?)]
            }
            _ => {
                let flags = Answers::Levels(found.iter().map(|&at| self.criteria[at].name.clone()).collect());
                let listed = cell.text.split([';', ',', '|', '\n']).map(str::trim);
                let listed = listed.filter(|text| !matches!(fold(text).as_str(), "" | "none"));
                let parse = |text| flags.parse(text).map_err(|advice| wrong(text, advice));
                let listed = listed.map(parse).collect::<Result<Vec<_>>>()?;
                found.iter().enumerate().map(|(flag, &at)| (at, usize::from(listed.contains(&flag)))).collect()
            }
        };
        if self.raters.len() >= MOST_RATERS && !self.raters.contains_key(&rater_key(&cell.rater)) {
            return Err(cell.place.error(format!("over the limit of {MOST_RATERS} raters; check the `rater` column")));
        }
        let item = self.items.get_index_of(&cell.item).unwrap_or_default();
        self.origins[item].fill_from(cell.origin.clone());
        let given = self.rater(&cell.rater, false).labels.entry(item).or_default();
        for (criterion, category) in answers {
            if given.insert(criterion, category).is_some_and(|earlier| earlier != category) {
                let Cell { rater, item, criterion, .. } = cell;
                let problem = format!("`{rater}` has already given `{item}` another value of `{criterion}`; keep one");
                return Err(cell.place.error(problem));
            }
        }
        Ok(())
    }

    /// A blank flag is a no if the rater answered another of its flags, or chose the level that means that there are
    /// none. Otherwise the rater did not get to it.
    fn take_blank(&mut self, cell: &Cell, names: &Names) -> Option<()> {
        let rater = self.raters.get_mut(&rater_key(&cell.rater))?;
        let given = rater.labels.get_mut(&self.items.get_index_of(&cell.item)?)?;
        let rubric = self.rubric.as_ref()?;
        for &at in names.find(&cell.criterion).iter().filter(|&&at| self.criteria[at].is_flag()) {
            let flags = &self.criteria[at].item;
            let settles = |(&other, &category): (&usize, &usize)| {
                let other = &self.criteria[other];
                let scale = rubric.item(&other.name).map(|item| &item.scale);
                let linked = matches!(scale, Some(Scale::Levels { first_iff_empty, .. }) if first_iff_empty == flags);
                other.item == *flags || linked && category == 0
            };
            if given.iter().any(settles) {
                given.entry(at).or_insert(0);
            }
        }
        Some(())
    }

    fn rater(&mut self, name: &str, judge: bool) -> &mut Rater {
        let new = || Rater { name: name.to_owned(), judge, labels: BTreeMap::new() };
        self.raters.entry(rater_key(name)).or_insert_with(new)
    }

    pub(super) fn find(&self, name: &str) -> Result<usize> {
        self.raters.get_index_of(&rater_key(name)).ok_or_else(|| {
            let advice = suggest(name, self.raters.values().map(|rater| &rater.name));
            Error::invalid(crate::base::text::printable(&format!("there is no rater `{name}`; {advice}")))
        })
    }

    fn has_rater(&self, name: &str) -> bool {
        self.find(name).is_ok()
    }

    pub fn add_judge(&mut self, name: &str) -> Result<&mut Self> {
        if self.has_rater(name) {
            return Err(Error::invalid(format!(
                "`{name}` is both a judge and a rater in the labels; rename that rater"
            )));
        }
        self.rater(name, true);
        Ok(self)
    }

    /// Takes the added judges' verdicts on the items that have labels.
    pub fn add_verdicts(&mut self, transcript: &Transcript, verdicts: &[Verdict]) {
        let Some(rubric) = &self.rubric else { return };
        for verdict in verdicts.iter().filter(|verdict| verdict.rubric == rubric.name) {
            let text = rated_text(transcript, verdict.message);
            let find = |owner: &str| self.items.get_index_of(&item_id(owner, verdict.message, &text));
            let judge = self.raters.get_mut(&rater_key(&verdict.judge)).filter(|rater| rater.judge);
            let item = find(&transcript.id).or_else(|| find(&transcript.patient));
            let (Some(judge), Some(item)) = (judge, item) else { continue };
            self.matched.insert(item);
            let conversation = Some((*transcript.id).into());
            self.origins[item]
                .fill_from(Origin { conversation, counsellor: Some(transcript.counsellor.as_str().into()) });
            match &verdict.outcome {
                Outcome::Rated(ratings) => {
                    let read = |(at, criterion): (usize, &Criterion)| Some((at, criterion.read(ratings)?));
                    judge.labels.insert(item, self.criteria.iter().enumerate().filter_map(read).collect());
                }
                Outcome::Failed(_) => self.failed_verdicts += 1,
            }
        }
    }

    pub fn has_verdicts(&self) -> bool {
        !self.matched.is_empty()
    }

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
            labels.insert(item, self.decide(&votes, jurors.len()));
        }
        jurors.iter().for_each(|&juror| self.raters[juror].judge = true);
        self.add_judge(JURY)?.rater(JURY, true).labels = labels;
        Ok(())
    }

    fn decide(&self, votes: &[&Answered], jurors: usize) -> Answered {
        let as_ratings = |vote: &&Answered| {
            let mut ratings = Ratings::default();
            vote.iter().for_each(|(&at, &category)| self.criteria[at].write(category, &mut ratings));
            ratings
        };
        let ratings: Vec<Ratings> = votes.iter().map(as_ratings).collect();
        let by_rubric = self.rubric.as_ref().map(|rubric| rubric.jury(&ratings.iter().collect::<Vec<_>>()));
        let answer = |(at, criterion): (usize, &Criterion)| {
            let mut players: Vec<usize> = votes.iter().filter_map(|vote| vote.get(&at).copied()).collect();
            players.sort_unstable();
            let median = *players.get(players.len() / 2).filter(|_| 2 * players.len() > jurors)?;
            let has_majority = 2 * players.iter().filter(|&&category| category == median).count() > players.len();
            let by_vote = (criterion.answers.is_ordered() || has_majority).then_some(median);
            Some((at, by_rubric.as_ref().and_then(|ratings| criterion.read(ratings)).or(by_vote)?))
        };
        self.criteria.iter().enumerate().filter_map(answer).collect()
    }
}

/// The criteria that a name stands for: one, or all the flags of an item.
struct Names(BTreeMap<String, Vec<usize>>);

impl Names {
    fn new(criteria: &[Criterion]) -> Self {
        let mut names = BTreeMap::<String, Vec<usize>>::new();
        for (at, criterion) in criteria.iter().enumerate() {
            names.insert(fold(&criterion.name), vec![at]);
            if let Some(item) = criterion.item.as_ref().filter(|_| criterion.is_flag()) {
                names.entry(fold(item)).or_default().push(at);
            }
        }
        Self(names)
    }

    fn find(&self, name: &str) -> &[usize] {
        self.0.get(&fold(name)).map_or(&[], Vec::as_slice)
    }
}

fn best_fit(rubrics: Vec<Rubric>, cells: &[Cell]) -> Option<Rubric> {
    let answered = || cells.iter().filter(|cell| cell.is_answered());
    let fit = |rubric: Rubric| {
        let criteria = Criterion::all(&rubric);
        let names = Names::new(&criteria);
        let fits = |cell: &&Cell| match *names.find(&cell.criterion) {
            [] => false,
            [at] => criteria[at].answers.parse(&cell.text).is_ok(),
            _ => true,
        };
        (answered().filter(fits).count(), rubric)
    };
    let (fitting, best) = rubrics.into_iter().map(fit).max_by_key(|fit| fit.0)?;
    (2 * fitting > answered().count()).then_some(best)
}

/// Numbers that no rubric describes are taken to be on one scale, so that they can be pooled.
fn share_one_range(criteria: &mut [Criterion]) {
    let bounds = |criterion: &Criterion| match criterion.answers {
        Answers::Range { min, max } => Some((min, max)),
        _ => None,
    };
    let widest = criteria.iter().filter_map(bounds).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let Some((min, max)) = widest.filter(|(min, max)| max - min <= 10) else { return };
    for criterion in criteria.iter_mut().filter(|criterion| bounds(criterion).is_some()) {
        criterion.answers = Answers::Range { min, max };
    }
}
