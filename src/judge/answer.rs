//! Reading a judge's answer. An objection goes back to the judge, which is asked again.

use serde_json::{Map, Value};

use crate::model::parse_json;
use crate::record::{Quote, Rating, Ratings};
use crate::rubric::{Item, Scale};

/// The quotes come back unchecked.
pub(super) fn read(text: &str, items: &[Item]) -> Result<Ratings, String> {
    let answer: Map<String, Value> = parse_json(text)?;
    let reasoning = answer.get("reasoning").and_then(Value::as_str).unwrap_or_default();
    let mut ratings = Ratings { reasoning: reasoning.trim().to_owned(), ..Ratings::default() };
    for entry in answer.get("quotes").and_then(Value::as_array).into_iter().flatten() {
        ratings.quotes.extend(quote(entry, named(&entry["issue"], items.iter().map(|item| &item.id)).ok()));
    }
    for item in items {
        let value = answer.get(&item.id).ok_or_else(|| format!("`{}` is missing", item.id))?;
        let rating = rating(item, value, &mut ratings.quotes);
        ratings.values.insert(item.id.clone(), rating.map_err(|form| format!("`{}` must be {form}", item.id))?);
    }
    items.iter().try_for_each(|item| consistent(item, &ratings))?;
    Ok(ratings)
}

fn rating(item: &Item, value: &Value, quotes: &mut Vec<Quote>) -> Result<Rating, String> {
    match &item.scale {
        Scale::YesNo => value.as_bool().map(Rating::YesNo).ok_or("true or false".into()),
        Scale::Levels { levels, .. } => named(value, levels.iter().map(|level| &level.id)).map(Rating::Level),
        Scale::Range { min, max, .. } => {
            let whole = value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64);
            let on_scale = whole.filter(|number| (min..=max).contains(&number));
            on_scale.map(Rating::Number).ok_or_else(|| format!("a whole number from {min} to {max}"))
        }
        Scale::Flags { flags } => {
            let ids = || flags.iter().map(|flag| &flag.id);
            let mut raised = Vec::new();
            for entry in value.as_array().ok_or("a list")? {
                let id = named(entry.get("issue").unwrap_or(entry), ids());
                let id = id.map_err(|form| format!("a list in which each `issue` is {form}"))?;
                quotes.extend(quote(entry, Some(id.clone())).filter(|quote| !quotes.contains(quote)));
                raised.push(id);
            }
            Ok(Rating::Flags(ids().filter(|id| raised.contains(id)).cloned().collect()))
        }
    }
}

/// The id that a value spells, exactly or else whatever its letter case and spacing.
fn named<'a>(value: &Value, ids: impl Iterator<Item = &'a String> + Clone) -> Result<String, String> {
    let given = value.as_str().unwrap_or_default().trim();
    let loosely = || ids.clone().find(|id| id.eq_ignore_ascii_case(&given.replace(' ', "_")));
    let found = ids.clone().find(|id| *id == given).or_else(loosely);
    found.cloned().ok_or_else(|| format!("one of {}", ids.map(String::as_str).collect::<Vec<_>>().join(", ")))
}

fn quote(entry: &Value, issue: Option<String>) -> Option<Quote> {
    let words = entry.get("quote")?.as_str()?.trim();
    (!words.is_empty()).then(|| Quote { issue, quote: words.to_owned(), found: false })
}

fn consistent(item: &Item, ratings: &Ratings) -> Result<(), String> {
    let Scale::Levels { levels, first_iff_empty: Some(flags), .. } = &item.scale else { return Ok(()) };
    let at_first = ratings.values.get(&item.id).and_then(|rating| item.rank(rating)) == Some(0);
    let empty = matches!(ratings.values.get(flags), Some(Rating::Flags(raised)) if raised.is_empty());
    match levels.first() {
        Some(first) if at_first != empty => {
            Err(format!("`{}` must be {} if, and only if, `{flags}` is empty", item.id, first.id))
        }
        _ => Ok(()),
    }
}
