//! Every rater's labels, from files and from a run's verdicts.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::cell::{Cell, Origin, spelling_key};
use super::criterion::{Answers, Criterion};
use super::rating_sheet::{item_id, rated_text};
use crate::analysis::PersonsRating;
use crate::base::error::{Error, Result, suggest};
use crate::base::input::fold;
use crate::base::text::{one_line, printable};
use crate::record::{Outcome, Ratings, SessionId, Transcript, Verdict};
use crate::rubric::{Better, Rubric, Scale};

const MOST_RATERS: usize = 200;
const MOST_CRITERIA: usize = 500;

/// What says which criteria there are, and what their scales are.
pub(crate) enum Standard {
    /// Every label has to fit this rubric.
    Rubric(Arc<Rubric>),
    /// The rubric that most labels fit, if one does. Other criteria take their scales from their values.
    BestOf(Vec<Rubric>),
}

impl Standard {
    /// The one of a run's rubrics that most labels fit, and the first of equals.
    pub fn of_a_run(rubrics: &[Arc<Rubric>], cells: &[Cell]) -> Option<Self> {
        let answered: Vec<&Cell> = cells.iter().filter(|cell| cell.is_answered()).collect();
        let best = rubrics.iter().rev().max_by_key(|rubric| count_fitting(rubric, &answered));
        best.cloned().map(Self::Rubric)
    }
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
    /// By `spelling_key`.
    pub(super) raters: IndexMap<String, Rater>,
    /// In sorted order, so that the order of rows never changes an interval.
    pub(super) items: IndexSet<String>,
    /// By item.
    pub(super) origins: Vec<Origin>,
    /// The items that a run holds.
    pub(super) matched: IndexMap<usize, (SessionId, Option<usize>)>,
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
            matched: IndexMap::new(),
            failed_verdicts: 0,
        };
        labels.learn_criteria(answered(), strict)?;
        let names = Names::new(&labels.criteria);
        for cell in answered() {
            labels.add_answer(cell, &names)?;
        }
        for cell in cells.iter().filter(|cell| cell.text.is_empty()) {
            labels.add_blank(cell, &names);
        }
        labels.raters.sort_keys();
        for warning in labels.contradictions() {
            tracing::warn!("{}", one_line(&warning));
        }
        Ok(labels)
    }

    /// A warning for each rater who raised a flag and yet chose the level that means that there are none. A judge would
    /// be asked again, but a person's labels are kept as they are.
    fn contradictions(&self) -> Vec<String> {
        let Some(rubric) = &self.rubric else { return Vec::new() };
        let mut warnings = Vec::new();
        for (at, criterion) in self.criteria.iter().enumerate() {
            let scale = rubric.item(&criterion.name).map(|item| &item.scale);
            let Some(Scale::Levels { levels, first_iff_empty: Some(flags_item), .. }) = scale else { continue };
            let Some(first_level) = levels.first().map(|level| &level.id) else { continue };
            let has_flag = |answers: &Answered| {
                let is_flag = |other: usize| self.criteria[other].item.as_ref() == Some(flags_item);
                answers.iter().any(|(&other, &category)| is_flag(other) && category == 1)
            };
            for Rater { name, labels, .. } in self.raters.values() {
                let contradictory: Vec<_> =
                    labels.iter().filter(|(_, answers)| answers.get(&at) == Some(&0) && has_flag(answers)).collect();
                let Some(&(&first, _)) = contradictory.first() else { continue };
                let count = contradictory.len();
                let item = &self.items[first];
                warnings
                    .push(format!("{name} gave `{first_level}` beside a flag on {count} of the items, such as {item}"));
            }
        }
        warnings
    }

    /// Adds the criteria that the rubric lacks, each with a scale inferred from its values. If `strict`, refuses them.
    fn learn_criteria<'a>(&mut self, cells: impl Iterator<Item = &'a Cell>, strict: bool) -> Result<()> {
        let names = Names::new(&self.criteria);
        // By folded name: the first cell that uses the name, and all the values given under it.
        let mut unknown = BTreeMap::<String, (&Cell, Vec<&str>)>::new();
        for cell in cells.filter(|cell| names.find(&cell.criterion).is_empty()) {
            if strict {
                let name = &cell.criterion;
                let advice = suggest(name, self.criteria.iter().map(|criterion| &criterion.name));
                return Err(cell.place.error(format!(
                    "the rubric has no criterion `{name:.60}`; {advice}. For another rubric's labels, name it with --rubric"
                )));
            }
            let (_, texts) = unknown.entry(fold(&cell.criterion)).or_insert((cell, Vec::new()));
            texts.push(&cell.text);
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

    fn add_answer(&mut self, cell: &Cell, names: &Names) -> Result<()> {
        let answers = self.parse_cell(cell, names.find(&cell.criterion))?;
        if self.raters.len() >= MOST_RATERS && !self.raters.contains_key(&spelling_key(&cell.rater)) {
            return Err(cell.place.error(format!("over the limit of {MOST_RATERS} raters; check the `rater` column")));
        }
        let item = self.items.get_index_of(&cell.item).unwrap_or_default();
        self.origins[item].fill_from(cell.origin.clone());
        let given = self.rater(&cell.rater, false).labels.entry(item).or_default();
        for (criterion, category) in answers {
            let earlier = given.insert(criterion, category);
            if earlier.is_some_and(|earlier| earlier != category) {
                let Cell { rater, item, criterion, .. } = cell;
                let problem = format!("`{rater}` has already given `{item}` another value of `{criterion}`; keep one");
                return Err(cell.place.error(problem));
            }
        }
        Ok(())
    }

    /// The category that a cell gives to each of `criteria`, which are those that its column stands for.
    fn parse_cell(&self, cell: &Cell, criteria: &[usize]) -> Result<Vec<(usize, usize)>> {
        let parse = |answers: &Answers, text: &str| {
            answers.parse(text).map_err(|advice| {
                cell.place.error(format!("`{text:.60}` is not a value of `{:.60}`; {advice}", cell.criterion))
            })
        };
        if let [only] = *criteria
            && fold(&self.criteria[only].name) == fold(&cell.criterion)
        {
            return Ok(vec![(only, parse(&self.criteria[only].answers, &cell.text)?)]);
        }
        // The column is an item of flags, and the cell lists those that are raised, as in `overstatement; false_fact`.
        let flags = Answers::Levels(criteria.iter().map(|&at| self.criteria[at].name.clone()).collect());
        let mut answers: Vec<(usize, usize)> = criteria.iter().map(|&at| (at, 0)).collect();
        for text in cell.text.split([';', ',', '|', '\n']).map(str::trim) {
            if !matches!(fold(text).as_str(), "" | "none") {
                let (_, category) = &mut answers[parse(&flags, text)?];
                *category = 1;
            }
        }
        Ok(answers)
    }

    /// A blank flag is a no if the rater answered another flag of its item, or chose the level that means that there
    /// are none. Otherwise it is taken as not rated.
    fn add_blank(&mut self, cell: &Cell, names: &Names) {
        let Some(rubric) = &self.rubric else { return };
        let Some(rater) = self.raters.get_mut(&spelling_key(&cell.rater)) else { return };
        let Some(item) = self.items.get_index_of(&cell.item) else { return };
        let Some(given) = rater.labels.get_mut(&item) else { return };
        for &flag in names.find(&cell.criterion).iter().filter(|&&at| self.criteria[at].is_flag()) {
            let flags_item = &self.criteria[flag].item;
            let implies_no = |(&other, &category): (&usize, &usize)| {
                let other = &self.criteria[other];
                let is_sibling_flag = other.item == *flags_item;
                let scale = rubric.item(&other.name).map(|item| &item.scale);
                let is_linked_level =
                    matches!(scale, Some(Scale::Levels { first_iff_empty, .. }) if first_iff_empty == flags_item);
                is_sibling_flag || (is_linked_level && category == 0)
            };
            if given.iter().any(implies_no) {
                given.entry(flag).or_insert(0);
            }
        }
    }

    /// The rater of that name, who is added if new.
    pub(super) fn rater(&mut self, name: &str, judge: bool) -> &mut Rater {
        let new = || Rater { name: name.to_owned(), judge, labels: BTreeMap::new() };
        self.raters.entry(spelling_key(name)).or_insert_with(new)
    }

    pub(super) fn find(&self, name: &str) -> Result<usize> {
        self.raters.get_index_of(&spelling_key(name)).ok_or_else(|| {
            let advice = suggest(name, self.raters.values().map(|rater| &rater.name));
            Error::invalid(printable(&format!("there is no rater `{name}`; {advice}")))
        })
    }

    pub(super) fn has_rater(&self, name: &str) -> bool {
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
            let judge = self.raters.get_mut(&spelling_key(&verdict.judge));
            let Some(judge) = judge.filter(|rater| rater.judge) else { continue };
            let text = rated_text(transcript, verdict.message);
            let item_under = |owner: &str| self.items.get_index_of(&item_id(owner, verdict.message, &text));
            let Some(item) = item_under(&transcript.id).or_else(|| item_under(&transcript.patient)) else { continue };
            self.matched.insert(item, (transcript.id.clone(), verdict.message));
            self.origins[item].fill_from(Origin {
                conversation: Some((*transcript.id).into()),
                counsellor: Some(transcript.counsellor.as_str().into()),
            });
            match &verdict.outcome {
                Outcome::Rated(ratings) => {
                    judge.labels.insert(item, categories_in(ratings, &self.criteria));
                }
                Outcome::Failed(_) => self.failed_verdicts += 1,
            }
        }
    }

    /// What each person said of the items that a run holds.
    pub fn peoples_ratings(&self) -> Vec<PersonsRating> {
        let Some(rubric) = &self.rubric else { return Vec::new() };
        let mut all = Vec::new();
        for rater in self.raters.values().filter(|rater| !rater.judge) {
            for (item, answers) in &rater.labels {
                let Some((transcript, message)) = self.matched.get(item).cloned() else { continue };
                all.push(PersonsRating {
                    rubric: rubric.name.clone(),
                    rater: rater.name.clone(),
                    transcript,
                    message,
                    ratings: self.as_ratings(answers),
                });
            }
        }
        all
    }

    pub fn has_verdicts(&self) -> bool {
        !self.matched.is_empty()
    }
}

fn categories_in(ratings: &Ratings, criteria: &[Criterion]) -> Answered {
    let categories = criteria.iter().map(|criterion| criterion.read(ratings));
    categories.enumerate().filter_map(|(at, category)| Some((at, category?))).collect()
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

/// The rubric that the most answered cells fit, provided that over half of them do.
fn best_fit(rubrics: Vec<Rubric>, cells: &[Cell]) -> Option<Rubric> {
    let answered: Vec<&Cell> = cells.iter().filter(|cell| cell.is_answered()).collect();
    let counted = rubrics.into_iter().map(|rubric| (count_fitting(&rubric, &answered), rubric));
    let (fitting, best) = counted.max_by_key(|(fitting, _)| *fitting)?;
    (2 * fitting > answered.len()).then_some(best)
}

fn count_fitting(rubric: &Rubric, cells: &[&Cell]) -> usize {
    let criteria = Criterion::all(rubric);
    let names = Names::new(&criteria);
    let fits = |cell: &Cell| match *names.find(&cell.criterion) {
        [] => false,
        [at] => criteria[at].answers.parse(&cell.text).is_ok(),
        _ => true,
    };
    cells.iter().filter(|cell| fits(cell)).count()
}

/// Numbers that no rubric describes are taken to be on one scale, so that they can be pooled, unless that scale would
/// be wider than 0 to 10.
fn share_one_range(criteria: &mut [Criterion]) {
    let bounds = |criterion: &Criterion| match criterion.answers {
        Answers::Range { min, max } => Some((min, max)),
        _ => None,
    };
    let Some(min) = criteria.iter().filter_map(bounds).map(|(min, _)| min).min() else { return };
    let Some(max) = criteria.iter().filter_map(bounds).map(|(_, max)| max).max() else { return };
    if max - min > 10 {
        return;
    }
    for criterion in criteria.iter_mut().filter(|criterion| bounds(criterion).is_some()) {
        criterion.answers = Answers::Range { min, max };
    }
}
