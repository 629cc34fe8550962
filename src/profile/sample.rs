//! Skeletons from a seed. A longer sample begins with the shorter one, and every prefix is close to the rates.

use std::collections::{BTreeMap, BTreeSet};

use rand::RngExt;

use super::draft::{Draft, TRIES};
use super::facts::{Facts, Field};
use super::{Persona, Skeleton, Taxonomy};
use crate::base::draw::{self, Stream, pick, weighted};
use crate::base::error::{Error, Result};

pub(crate) const MAX_COUNT: usize = 100_000;

/// Kinds of label that are dealt like cards, so that a small cohort has its share of each.
const DEALT: [Field; 11] = [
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

/// Kinds of label that are drawn afresh for each person, once their age is known.
const DRAWN: [Field; 7] = [
    Field::Relationship,
    Field::Living,
    Field::LifeAreas,
    Field::Predisposing,
    Field::Precipitating,
    Field::Perpetuating,
    Field::Protective,
];

/// What every skeleton must have.
#[derive(Debug, Clone, Default)]
pub(crate) struct Filter {
    pub students: bool,
    pub problem: Option<String>,
    pub archetype: Option<String>,
}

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
    let mut sampler =
        Sampler { taxonomy, fixed: filter.fixed(taxonomy)?, dealt: BTreeMap::new(), names: BTreeSet::new() };
    let mut pool: Vec<&Persona> =
        personas.iter().filter(|persona| !filter.students || persona.may_study(taxonomy)).collect();
    if !personas.is_empty() && pool.len() < count {
        let kind = if filter.students { "who could be students" } else { "who are adults" };
        let found = pool.len();
        return Err(Error::invalid(format!(
            "{count} personas {kind} are needed, but the file has {found}; lower the count"
        )));
    }
    let draw_one = |number: usize| {
        let mut stream = draw::stream(seed, ("skeleton", number));
        let skeleton = (0..TRIES).find_map(|_| {
            let at = (!pool.is_empty()).then(|| stream.random_range(0..pool.len() as u64) as usize);
            let skeleton = sampler.attempt(number, at.and_then(|at| pool.get(at).copied()), &mut stream)?;
            at.map(|at| pool.swap_remove(at));
            Some(skeleton)
        });
        skeleton.ok_or_else(|| {
            Error::invalid(format!(
                "nobody fits as skeleton {number}; loosen the filters, or the taxonomy's rules, names and occupations"
            ))
        })
    };
    (1..=count).map(draw_one).collect()
}

impl Filter {
    fn fixed<'a>(&'a self, taxonomy: &'a Taxonomy) -> Result<Vec<(Field, &'a str)>> {
        let wanted = [
            (Field::Problem, self.problem.as_deref()),
            (Field::Archetype, self.archetype.as_deref()),
            (Field::Employment, self.students.then_some(taxonomy.student_employment.as_str())),
        ];
        let check = |(field, name): (Field, &'a str)| match taxonomy.unknown(field, name) {
            Some(message) => Err(Error::Invalid(message)),
            None if field == Field::Problem && taxonomy.is_only_second(name) => {
                Err(Error::invalid(format!("`{name}` is only ever a second problem; choose a main one")))
            }
            None => Ok((field, name)),
        };
        wanted.into_iter().filter_map(|(field, name)| Some((field, name?))).map(check).collect()
    }
}

struct Sampler<'a> {
    taxonomy: &'a Taxonomy,
    fixed: Vec<(Field, &'a str)>,
    /// How often each label has been dealt.
    dealt: BTreeMap<(Field, &'a str), u32>,
    /// The given and family names in use.
    names: BTreeSet<&'a str>,
}

impl<'a> Sampler<'a> {
    fn attempt(&mut self, number: usize, persona: Option<&'a Persona>, stream: &mut Stream) -> Option<Skeleton> {
        let taxonomy = self.taxonomy;
        let mut draft = Draft::new(taxonomy, stream);
        draft.facts.age = persona.map(|persona| persona.age);
        for (field, label) in persona.iter().flat_map(|persona| persona.labels()).chain(self.fixed.iter().copied()) {
            draft.fix(field, [label])?;
        }
        for field in DEALT.into_iter().chain(Field::TRAITS) {
            let owed = self.owed(field, number, draft.weights(field));
            // A label that is a whole person behind goes first. The rules may leave only one that is ahead.
            let overdue = owed.iter().copied().filter(|label| label.1 >= 1.0).collect();
            draft.choose(field, overdue).or_else(|| draft.choose(field, owed)).or_else(|| draft.draw(field))?;
        }
        self.second_problem(&mut draft)?;
        let employment = draft.facts.first(Field::Employment)?;
        let age = draft.facts.age.or_else(|| draft.age(self.ages(employment)))?;
        DRAWN.into_iter().try_for_each(|field| draft.draw(field))?;
        if employment == taxonomy.student_employment && taxonomy.has_stage_for(age) {
            draft.student(&taxonomy.label(Field::Problem, draft.facts.first(Field::Problem)?)?.emotions)?;
        }
        let Draft { facts, stream, .. } = draft;
        let titles: Vec<&String> = self.occupations(employment, age).collect();
        let occupation =
            persona.and_then(|persona| persona.occupation.as_ref()).or_else(|| pick(stream, &titles).copied());
        let occupation = occupation.cloned().or_else(|| persona.map(|_| employment.replace('_', " ")))?;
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
        self.count(&facts);
        Some(skeleton)
    }

    /// How far each label is behind its share of the first `number` people. Only those that are behind get drawn.
    fn owed(&self, field: Field, number: usize, weights: Vec<(&'a str, f64)>) -> Vec<(&'a str, f64)> {
        let total: f64 = weights.iter().map(|label| label.1).sum();
        let dealt = |name| f64::from(self.dealt.get(&(field, name)).copied().unwrap_or(0));
        weights.into_iter().map(|(name, weight)| (name, weight * number as f64 / total - dealt(name))).collect()
    }

    fn count(&mut self, facts: &Facts<'a>) {
        for field in DEALT.into_iter().chain(Field::TRAITS) {
            if let Some(label) = facts.first(field) {
                *self.dealt.entry((field, label)).or_default() += 1;
            }
        }
    }

    /// The share that has no rate of its own goes to the other main problems, in proportion to their weights.
    fn second_problem(&self, draft: &mut Draft<'a, '_>) -> Option<()> {
        let (taxonomy, main) = (self.taxonomy, draft.facts.first(Field::Problem)?);
        let others = || taxonomy.table(Field::Problem).filter(|(name, _)| *name != main);
        let total: f64 = others().map(|(_, label)| label.weight).sum();
        let remainder = taxonomy.second_problem_rate - taxonomy.listed_second_rate();
        let share = |weight: f64| if weight > 0.0 { remainder * weight / total } else { 0.0 };
        let seconds = others().map(|(name, label)| (Some(name), label.second + share(label.weight)));
        let second = weighted(draft.stream, seconds.chain([(None, 100.0 - taxonomy.second_problem_rate)])).flatten();
        draft.fix(Field::Problem, [main].into_iter().chain(second))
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

    /// A name of which neither part is in use, for as long as those are easy to find.
    fn name(&self, gender: &str, stream: &mut Stream) -> Option<(&'a str, &'a str)> {
        const NAME_TRIES: usize = 30;
        let groups = self.taxonomy.names.iter().filter_map(|group| Some((group.given.get(gender)?, &group.family)));
        let groups: Vec<_> = groups.collect();
        let any = |stream: &mut Stream, length: usize| stream.random_range(0..length.max(1) as u64) as usize;
        let mut name = None;
        for _ in 0..NAME_TRIES {
            let (given, family) = groups.get(any(stream, groups.len()))?;
            let (given, family) = (given.get(any(stream, given.len()))?, family.get(any(stream, family.len()))?);
            name = Some((given.as_str(), family.as_str()));
            if !self.names.contains(given.as_str()) && !self.names.contains(family.as_str()) {
                break;
            }
        }
        name
    }
}
