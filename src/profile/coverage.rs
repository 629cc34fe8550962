//! How a cohort's labels compare with the taxonomy's rates.

use super::facts::Field;
use super::{Profile, Taxonomy};
use crate::base::text;

const SHOWN: [Field; 6] =
    [Field::Problem, Field::Archetype, Field::CoreBelief, Field::QualityOfLife, Field::Gender, Field::Employment];

/// A table for each kind of label. Shares are of the profiles that have that kind, and a problem is the main one.
pub(crate) fn coverage(profiles: &[Profile], taxonomy: &Taxonomy) -> String {
    let facts: Vec<_> = profiles.iter().map(Profile::facts).collect();
    let mut rows: Vec<Vec<String>> = Vec::new();
    for field in SHOWN.into_iter().chain(Field::STYLE) {
        let held: Vec<&str> = facts.iter().filter_map(|facts| facts.first(field)).collect();
        if held.is_empty() {
            continue;
        }
        let total: f64 = taxonomy.table(field).map(|(_, label)| label.weight).sum();
        rows.push(vec![field.to_string(), "profiles".into(), "share".into(), "target".into()]);
        for (name, label) in taxonomy.table(field) {
            let count = held.iter().filter(|&&held| held == name).count();
            if count > 0 || label.weight > 0.0 {
                let share = format!("{:.1}%", count as f64 / held.len() as f64 * 100.0);
                let target = format!("{:.1}%", label.weight / total * 100.0);
                rows.push(vec![format!("  {name}"), count.to_string(), share, target]);
            }
        }
        rows.push(Vec::new());
    }
    text::table(&rows, &[])
}
