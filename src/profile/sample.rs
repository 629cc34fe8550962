//! Skeletons from a seed. A longer sample begins with the shorter one, and every prefix is close to the rates.

use std::collections::{BTreeMap, BTreeSet};

use rand::RngExt;

use super::draft::{Draft, Obstacle, TRIES};
use super::facts::{Facts, Field};
use super::{Filter, Persona, Skeleton, Taxonomy};
use crate::base::draw::{self, Stream, pick, weighted};
use crate::base::error::{Error, Result};

pub(crate) const MAX_COUNT: usize = 100_000;

/// Kinds of label that are drawn by quota, so that even a small cohort has its share of each. So are the Big Five.
const BY_QUOTA: [Field; 11] = [
    Field::Problem,
    Field::Archetype,
    Field::CoreBelief,
    Field::Employment,
    Field::Gender,
    Field::QualityOfLife,
    Field::Concealment,
    Field::Frustration,
    Field::Verbosity,
    Field::Register,
    Field::Emotion,
];

/// Kinds of label that are drawn independently for each person, once their age is known.
const INDEPENDENT: [Field; 7] = [
    Field::Relationship,
    Field::Living,
    Field::LifeAreas,
    Field::Predisposing,
    Field::Precipitating,
    Field::Perpetuating,
    Field::Protective,
];

/// Draws `count` skeletons. With no `personas`, they come from the taxonomy's own lists.
pub(crate) fn sample(
    taxonomy: &Taxonomy,
    seed: u64,
    count: usize,
    filter: &Filter,
    personas: &[Persona],
) -> Result<Vec<Skeleton>> {
    if count > MAX_COUNT {
        return Err(Error::invalid(format!("{count} skeletons is over the limit of {MAX_COUNT}; ask for fewer")));
    }
    let mut sampler = Sampler { taxonomy, filter, counts: BTreeMap::new(), names: BTreeSet::new() };
    let wants_students = filter.wants_students(taxonomy);
    let mut pool: Vec<&Persona> = personas.iter().collect();
    pool.retain(|persona| !wants_students || persona.may_study(taxonomy));
    pool.retain(|persona| persona.fits(filter));
    if !personas.is_empty() && pool.len() < count {
        let kind = if wants_students { "who could be students" } else { "who are adults and fit the filters" };
        let found = pool.len();
        return Err(Error::invalid(format!(
            "{count} personas {kind} are needed, but the file has {found}; lower the count"
        )));
    }
    let mut skeletons = Vec::new();
    for number in 1..=count {
        let mut stream = draw::stream(seed, ("skeleton", number));
        let skeleton = sampler.draw(number, &mut pool, &mut stream).map_err(|obstacle| {
            let why = obstacle.map(|obstacle| format!(": {obstacle}")).unwrap_or_default();
            let fix = "loosen the filters, or the taxonomy's rules, names and occupations";
            Error::invalid(format!("nobody fits as skeleton {number}{why}; {fix}"))
        })?;
        skeletons.push(skeleton);
    }
    Ok(skeletons)
}

struct Sampler<'a> {
    taxonomy: &'a Taxonomy,
    filter: &'a Filter,
    /// How many skeletons so far have each label that is drawn by quota.
    counts: BTreeMap<(Field, &'a str), u32>,
    /// The given and family names in use.
    names: BTreeSet<&'a str>,
}

impl<'a> Sampler<'a> {
    /// Tries until a person fits the rules. The persona that is used, if there are any, leaves the pool.
    /// An error is what most often stood in the way.
    fn draw(
        &mut self,
        number: usize,
        pool: &mut Vec<&'a Persona>,
        stream: &mut Stream,
    ) -> Result<Skeleton, Option<Obstacle<'a>>> {
        let mut obstacles = BTreeMap::<Option<Obstacle>, usize>::new();
        for _ in 0..TRIES {
            let index = if pool.is_empty() { None } else { Some(random_index(stream, pool.len())) };
            let mut draft = Draft::new(self.taxonomy, stream);
            let Some(skeleton) = self.attempt(number, index.map(|index| pool[index]), &mut draft) else {
                *obstacles.entry(draft.obstacle).or_default() += 1;
                continue;
            };
            if let Some(index) = index {
                pool.swap_remove(index);
            }
            return Ok(skeleton);
        }
        Err(obstacles.into_iter().max_by_key(|(_, times)| *times).and_then(|(obstacle, _)| obstacle))
    }

    fn attempt(&mut self, number: usize, persona: Option<&'a Persona>, draft: &mut Draft<'a, '_>) -> Option<Skeleton> {
        self.draw_labels(number, persona, draft)?;
        let Draft { facts, stream, obstacle, .. } = draft;
        *obstacle = facts.first(Field::Employment).map(Obstacle::NoOccupation);
        let occupation = self.occupation(facts, persona, stream)?;
        *obstacle = None;
        let (given, family) = self.name(facts.first(Field::Gender)?, stream)?;
        let slug: String = given.chars().filter(char::is_ascii_alphanumeric).collect();
        let skeleton = Skeleton {
            id: format!("{number:04}-{}", slug.to_lowercase()),
            labels: facts.labels(format!("{given} {family}"), occupation)?,
            archetype: facts.first(Field::Archetype)?.to_owned(),
            style: facts.style()?,
            student: facts.student(),
            persona: persona.map(|persona| persona.notes.clone()).unwrap_or_default(),
        };
        self.names.extend([given, family]);
        self.count(facts);
        Some(skeleton)
    }

    fn draw_labels(&self, number: usize, persona: Option<&'a Persona>, draft: &mut Draft<'a, '_>) -> Option<()> {
        let taxonomy = self.taxonomy;
        if let Some(persona) = persona {
            draft.facts.age = Some(persona.age);
            for (field, label) in persona.labels() {
                draft.fix(field, [label])?;
            }
        } else if let Some(ages) = self.filter.ages.clone() {
            draft.facts.age = Some(draft.stream.random_range(ages));
        }
        let included = self.apply_filter(draft)?;
        // At a given age only some kinds of employment exist, so the quotas of the whole population do not apply.
        if let Some(age) = draft.facts.age.filter(|_| persona.is_none()) {
            let mut kinds = draft.weights(Field::Employment);
            kinds.retain(|(employment, _)| self.occupations(employment, age).next().is_some());
            draft.choose(Field::Employment, kinds)?;
        }
        for field in BY_QUOTA.into_iter().chain(Field::TRAITS) {
            self.draw_by_quota(draft, field, number)?;
        }
        self.second_problem(draft)?;
        let employment = draft.facts.first(Field::Employment)?;
        let age = match draft.facts.age {
            Some(age) => age,
            None => draft.age(self.ages(employment))?,
        };
        for field in INDEPENDENT {
            draft.draw_including(field, included.get(&field).map_or(&[], Vec::as_slice))?;
        }
        if employment == taxonomy.student_employment && taxonomy.has_stage_for(age) {
            let problem = taxonomy.label(Field::Problem, draft.facts.first(Field::Problem)?)?;
            draft.student(&problem.emotions)?;
        }
        // A student attribute that was asked for does not make a student of someone who cannot be one.
        let is_student = employment == taxonomy.student_employment && taxonomy.has_stage_for(age);
        let has_attributes = Field::STUDENT.iter().any(|&field| draft.facts.first(field).is_some());
        (is_student == has_attributes).then_some(())
    }

    /// Decides the fields that take one label, and gives the labels that each list has to include.
    fn apply_filter(&self, draft: &mut Draft<'a, '_>) -> Option<BTreeMap<Field, Vec<&'a str>>> {
        let mut included = BTreeMap::<Field, Vec<&str>>::new();
        for (field, labels) in &self.filter.labels {
            if draft.facts.first(*field).is_some() {
                continue;
            }
            let label = if let [only] = &labels[..] { only } else { pick(draft.stream, labels)? };
            if !self.taxonomy.picks.contains_key(field) {
                draft.fix(*field, [label.as_str()])?;
                continue;
            }
            let list = included.entry(*field).or_default();
            if !list.contains(&label.as_str()) {
                list.push(label);
            }
        }
        Some(included)
    }

    /// Prefers a label that is a whole person behind its quota, then one that is behind at all. If the rules allow none
    /// of those, any label will do.
    fn draw_by_quota(&self, draft: &mut Draft<'a, '_>, field: Field, number: usize) -> Option<()> {
        let shortfalls = self.shortfalls(field, number, draft.weights(field));
        let far_behind = shortfalls.iter().copied().filter(|&(_, shortfall)| shortfall >= 1.0).collect();
        draft.choose(field, far_behind).or_else(|| draft.choose(field, shortfalls)).or_else(|| draft.draw(field))
    }

    /// How far each label is behind its share of the first `number` people. It is negative for one that is ahead.
    fn shortfalls(&self, field: Field, number: usize, weights: Vec<(&'a str, f64)>) -> Vec<(&'a str, f64)> {
        let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
        let so_far = |name| f64::from(self.counts.get(&(field, name)).copied().unwrap_or(0));
        weights.into_iter().map(|(name, weight)| (name, weight * number as f64 / total - so_far(name))).collect()
    }

    fn count(&mut self, facts: &Facts<'a>) {
        for field in BY_QUOTA.into_iter().chain(Field::TRAITS) {
            if let Some(label) = facts.first(field) {
                *self.counts.entry((field, label)).or_default() += 1;
            }
        }
    }

    /// Draws a second problem, or none. Some problems have a `second` rate of their own, and the rest of
    /// `second_problem_rate` is shared among the other main problems, in proportion to their weights.
    fn second_problem(&self, draft: &mut Draft<'a, '_>) -> Option<()> {
        let taxonomy = self.taxonomy;
        let main = draft.facts.first(Field::Problem)?;
        let others = || taxonomy.table(Field::Problem).filter(|(name, _)| *name != main);
        let total: f64 = others().map(|(_, label)| label.weight).sum();
        let remainder = taxonomy.second_problem_rate - taxonomy.listed_second_rate();
        let share = |weight: f64| if weight > 0.0 { remainder * weight / total } else { 0.0 };
        let seconds = others().map(|(name, label)| (Some(name), label.second + share(label.weight)));
        let no_second = (None, 100.0 - taxonomy.second_problem_rate);
        let second = weighted(draft.stream, seconds.chain([no_second])).flatten();
        draft.fix(Field::Problem, [main].into_iter().chain(second))
    }

    /// The persona's own occupation, or else one that suits the employment and the age.
    fn occupation(&self, facts: &Facts, persona: Option<&Persona>, stream: &mut Stream) -> Option<String> {
        if let Some(own) = persona.and_then(|persona| persona.occupation.as_ref()) {
            return Some(own.clone());
        }
        let employment = facts.first(Field::Employment)?;
        let titles: Vec<&String> = self.occupations(employment, facts.age?).collect();
        match pick(stream, &titles) {
            Some(&title) => Some(title.clone()),
            // A persona's age is fixed, and the taxonomy may list no title for it.
            None if persona.is_some() => Some(employment.replace('_', " ")),
            None => None,
        }
    }

    /// The adult ages at which this employment has an occupation, with their weights.
    fn ages(&self, employment: &str) -> impl Iterator<Item = (u8, f64)> {
        let bands = self.taxonomy.age_bands.iter();
        let ages = bands.flat_map(|band| (band.ages.0..=band.ages.1).map(|age| (age, band.weight / band.ages.len())));
        ages.filter(|&(age, _)| age >= self.taxonomy.adult_age && self.occupations(employment, age).next().is_some())
    }

    fn occupations(&self, employment: &str, age: u8) -> impl Iterator<Item = &'a String> {
        let groups = self.taxonomy.occupations.iter().filter(move |group| group.ages.holds(age));
        groups
            .filter(move |group| group.employment.iter().any(|label| label == employment))
            .flat_map(|group| &group.titles)
    }

    /// A given and a family name of which neither is in use, or the last one tried if such a pair is hard to find.
    fn name(&self, gender: &str, stream: &mut Stream) -> Option<(&'a str, &'a str)> {
        const NAME_TRIES: usize = 30;
        let groups = self.taxonomy.names.iter().filter_map(|group| Some((group.given.get(gender)?, &group.family)));
        let groups: Vec<_> = groups.collect();
        let mut name = None;
        for _ in 0..NAME_TRIES {
            let (given_names, family_names) = groups.get(random_index(stream, groups.len()))?;
            let given = given_names.get(random_index(stream, given_names.len()))?.as_str();
            let family = family_names.get(random_index(stream, family_names.len()))?.as_str();
            name = Some((given, family));
            if !self.names.contains(given) && !self.names.contains(family) {
                break;
            }
        }
        name
    }
}

/// 0 for an empty list. It is drawn as a `u64`, so that a seed gives the same index on every machine.
fn random_index(stream: &mut Stream, length: usize) -> usize {
    stream.random_range(0..length.max(1) as u64) as usize
}
