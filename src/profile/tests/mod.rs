mod cohort;
mod files;
mod sampling;
mod students;

use std::path::PathBuf;

use tempfile::TempDir;

use super::*;
use crate::base::assets::Assets;

pub(crate) fn taxonomy() -> Taxonomy {
    Taxonomy::load(&Assets::default()).unwrap()
}

pub(crate) fn skeletons(seed: u64, count: usize) -> Vec<Skeleton> {
    sample(&taxonomy(), seed, count, &Filter::default(), &[]).unwrap()
}

fn put(dir: &TempDir, name: &str, text: &str) -> PathBuf {
    let path = dir.path().join(name);
    std::fs::write(&path, text).unwrap();
    path
}

#[track_caller]
fn assert_says<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not all in:\n{message}");
}

/// Asserts what makes any number of patients from the front a fair small study.
/// `widest_gap` is how many people a main problem may be from its share.
fn assert_balanced(people: &[(&str, &Labels, bool)], widest_gap: f64) {
    use std::collections::BTreeSet;
    let taxonomy = taxonomy();
    assert_eq!(people[..16].iter().map(|person| person.0).collect::<BTreeSet<_>>().len(), 16);
    assert_eq!(people[..8].iter().map(|person| &person.1.core_belief).collect::<BTreeSet<_>>().len(), 7);
    for size in 1..=people.len() {
        let count = |test: &dyn Fn(&Labels) -> bool| people[..size].iter().filter(|person| test(person.1)).count();
        for (name, label) in taxonomy.table(facts::Field::Problem) {
            let gap = count(&|labels| labels.problem == name) as f64 - label.weight * size as f64 / 100.0;
            assert!(gap.abs() < widest_gap, "{name} is {gap} from its share of {size}");
        }
        assert!(size < 16 || count(&|labels| labels.quality_of_life == "poor") * 10 >= size, "too few poor in {size}");
    }
    assert!(people[..50].iter().filter(|person| person.2).count() >= 6);
}
