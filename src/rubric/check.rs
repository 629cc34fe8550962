//! From a rubric file to a `Rubric`, or to an error that shows the line.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{Better, Calls, Flag, Item, Level, Metric, Per, Rubric, Scale, Sight, Term, Unit};
use crate::base::error::{Result, suggest};
use crate::base::input::TomlFile;
use crate::record::Speaker;

/// The most items, and the most levels or flags of one item.
const MOST: usize = 200;
/// The furthest from 0 that a range may reach.
const REACH: i64 = 1000;
/// Fields of the judge's answer that are not items.
const RESERVED: [&str; 2] = ["reasoning", "quotes"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    title: Option<String>,
    #[serde(default)]
    credit: String,
    better: Better,
    speaker: Option<Side>,
    #[serde(default)]
    unit: Unit,
    context: Option<usize>,
    #[serde(default)]
    sees: Vec<Sight>,
    #[serde(default)]
    calls: Calls,
    #[serde(default)]
    quotes: bool,
    temperature: Option<f64>,
    #[serde(default)]
    by: Vec<String>,
    instructions: String,
    items: Vec<WrittenItem>,
    metrics: Vec<Metric>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenItem {
    id: String,
    definition: String,
    speaker: Option<Side>,
    better: Option<Better>,
    category: Option<String>,
    scale: Kind,
    levels: Option<Vec<Level>>,
    first_iff_empty: Option<String>,
    min: Option<i64>,
    max: Option<i64>,
    cutoff: Option<toml::Value>,
    flags: Option<Vec<Flag>>,
    most_flags: Option<usize>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Counsellor,
    Patient,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    YesNo,
    Levels,
    Range,
    Flags,
}

/// The key that is wrong, below the table being checked, and what to do about it.
type Problem = (String, String);

fn require(fine: bool, key: impl ToString, fix: impl ToString) -> Result<(), Problem> {
    if fine { Ok(()) } else { Err((key.to_string(), fix.to_string())) }
}

fn within(table: &str, index: usize) -> impl Fn(Problem) -> Problem {
    move |(key, fix)| (format!("{table}.{index}.{key}"), fix)
}

pub(super) fn rubric(file: &TomlFile) -> Result<Rubric> {
    build(file.parse()?).map_err(|(key, fix)| file.error(&key, fix))
}

fn build(written: Written) -> Result<Rubric, Problem> {
    let Written { name, better, speaker, unit, sees, calls, quotes, temperature, by, instructions, .. } = written;
    identifier(&name, "name")?;
    require(temperature.is_none_or(|t| (0.0..=2.0).contains(&t)), "temperature", "give a temperature from 0 to 2")?;
    require((1..=MOST).contains(&written.items.len()), "items", format!("give from 1 to {MOST} [[items]]"))?;
    let item = |(index, item): (usize, WrittenItem)| {
        Ok(Item {
            scale: scale(&item).map_err(within("items", index))?,
            speaker: match item.speaker.or(speaker) {
                Some(Side::Patient) => Speaker::Patient,
                Some(Side::Counsellor) | None => Speaker::Counsellor,
            },
            better: item.better.unwrap_or(better),
            id: item.id,
            definition: item.definition.trim().to_owned(),
            category: item.category,
            most_flags: item.most_flags,
        })
    };
    let rubric = Rubric {
        items: written.items.into_iter().enumerate().map(item).collect::<Result<_, Problem>>()?,
        title: written.title.unwrap_or_else(|| name.clone()),
        credit: written.credit,
        context: written.context.unwrap_or(200),
        instructions: instructions.trim().to_owned(),
        metrics: written.metrics,
        name,
        better,
        unit,
        sees,
        calls,
        quotes,
        temperature,
        by,
    };
    let mut ids = BTreeSet::from(RESERVED);
    for (index, item) in rubric.items.iter().enumerate() {
        check_item(&rubric, item, &mut ids).map_err(within("items", index))?;
    }
    let headline = rubric.metrics.first();
    let single = matches!(headline, Some(Metric::Mean { .. } | Metric::Rate { .. } | Metric::PairedRate { .. }));
    require(single, "metrics.0", "the first metric ranks the counsellors; make it a mean, a rate or a paired_rate")?;
    let mut names = BTreeSet::new();
    for (index, metric) in rubric.metrics.iter().enumerate() {
        fresh(metric.name(), "name", &mut names).map_err(within("metrics", index))?;
        check_metric(&rubric, metric).map_err(within("metrics", index))?;
    }
    Ok(rubric)
}

fn identifier(id: &str, key: &str) -> Result<(), Problem> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    require(plain && (1..=64).contains(&id.len()), key, "use 1 to 64 ASCII letters, digits, `_` or `-`")
}

fn fresh<'a>(id: &'a str, key: &str, taken: &mut BTreeSet<&'a str>) -> Result<(), Problem> {
    identifier(id, key)?;
    require(taken.insert(id), key, format!("`{id}` is already taken; choose another"))
}

fn scale(item: &WrittenItem) -> Result<Scale, Problem> {
    let kind = item.scale;
    let keys = [
        ("levels", item.levels.is_some(), kind == Kind::Levels),
        ("first_iff_empty", item.first_iff_empty.is_some(), kind == Kind::Levels),
        ("min", item.min.is_some(), kind == Kind::Range),
        ("max", item.max.is_some(), kind == Kind::Range),
        ("cutoff", item.cutoff.is_some(), matches!(kind, Kind::Levels | Kind::Range)),
        ("flags", item.flags.is_some(), kind == Kind::Flags),
        ("most_flags", item.most_flags.is_some(), kind == Kind::Flags),
    ];
    for (key, given, allowed) in keys {
        require(allowed || !given, key, format!("this scale takes no `{key}`; remove it, or change the scale"))?;
    }
    match kind {
        Kind::YesNo => Ok(Scale::YesNo),
        Kind::Flags => {
            let flags = item.flags.clone().unwrap_or_default();
            require((1..=MOST).contains(&flags.len()), "scale", format!("give from 1 to {MOST} [[items.flags]]"))?;
            require(item.most_flags != Some(0), "most_flags", "allow at least 1")?;
            Ok(Scale::Flags { flags })
        }
        Kind::Range => {
            let bounds = item.min.zip(item.max).filter(|&(min, max)| -REACH <= min && min < max && max <= REACH);
            let fix = format!("a range needs `min` below `max`, both between -{REACH} and {REACH}");
            let (min, max) = bounds.ok_or(("scale".into(), fix))?;
            let cutoff = item.cutoff.as_ref().and_then(toml::Value::as_integer).filter(|&at| min < at && at <= max);
            let fix = format!("give a whole number from {} to {max}", min + 1);
            require(cutoff.is_some() == item.cutoff.is_some(), "cutoff", fix)?;
            Ok(Scale::Range { min, max, cutoff })
        }
        Kind::Levels => {
            let levels = item.levels.clone().unwrap_or_default();
            require((2..=MOST).contains(&levels.len()), "scale", format!("give from 2 to {MOST} [[items.levels]]"))?;
            let (mut ids, mut floor) = (BTreeSet::new(), -1e6);
            for (index, level) in levels.iter().enumerate() {
                fresh(&level.id, "id", &mut ids).map_err(within("levels", index))?;
                let fix = "list the levels in rising order of weight, each between -1e6 and 1e6";
                require((floor..=1e6).contains(&level.weight), "weight", fix).map_err(within("levels", index))?;
                floor = level.weight;
            }
            let above_first: Vec<&str> = levels.iter().skip(1).map(|level| level.id.as_str()).collect();
            let cutoff = item.cutoff.as_ref().map(|cutoff| cutoff.as_str().unwrap_or_default().to_owned());
            if let Some(cutoff) = &cutoff {
                let fix = format!("name a level above the first; {}", suggest(cutoff, &above_first));
                require(above_first.contains(&cutoff.as_str()), "cutoff", fix)?;
            }
            Ok(Scale::Levels { levels, cutoff, first_iff_empty: item.first_iff_empty.clone() })
        }
    }
}

/// Items and flags share one set of ids, since a metric's terms and a sheet's columns name either.
fn check_item<'a>(rubric: &Rubric, item: &'a Item, ids: &mut BTreeSet<&'a str>) -> Result<(), Problem> {
    fresh(&item.id, "id", ids)?;
    require(!item.definition.is_empty(), "definition", "say what the judge is to decide")?;
    for (index, flag) in item.flags().iter().enumerate() {
        fresh(&flag.id, "id", ids).map_err(within("flags", index))?;
    }
    if let Scale::Levels { first_iff_empty: Some(id), .. } = &item.scale {
        let key = "first_iff_empty";
        require(flags_item(rubric, id, key)?.speaker == item.speaker, key, "give both items the same speaker")?;
        require(rubric.calls == Calls::Shared, key, "the two items have to be rated together; set calls = \"shared\"")?;
    }
    Ok(())
}

fn find<'a>(rubric: &'a Rubric, id: &str, key: &str) -> Result<&'a Item, Problem> {
    let known = rubric.items.iter().map(|item| &item.id);
    rubric.item(id).ok_or_else(|| (key.into(), format!("there is no item `{id}`; {}", suggest(id, known))))
}

fn flags_item<'a>(rubric: &'a Rubric, id: &str, key: &str) -> Result<&'a Item, Problem> {
    let item = find(rubric, id, key)?;
    require(!item.flags().is_empty(), key, "name an item with scale = \"flags\"").map(|()| item)
}

fn counted<'a>(rubric: &'a Rubric, term: &Term, key: &str) -> Result<&'a Item, Problem> {
    let (id, flags) = (&term.id, rubric.items.iter().flat_map(Item::flags).map(|flag| &flag.id));
    let known = rubric.items.iter().map(|item| &item.id).chain(flags);
    let unknown = || (key.into(), format!("there is no item or flag `{id}`; {}", suggest(id, known)));
    let item = rubric.item_of(term).ok_or_else(unknown)?;
    require(item.is_countable(), key, format!("`{id}` cannot be counted; give that item a `cutoff`")).map(|()| item)
}

/// A message has one speaker, so a metric over both speakers' items would never have a value.
fn together<'a>(rubric: &Rubric, items: impl Iterator<Item = Result<&'a Item, Problem>>) -> Result<(), Problem> {
    let items = items.collect::<Result<Vec<_>, _>>()?;
    let first = items.first().ok_or(("kind".into(), "name at least one item".into()))?;
    let fine = rubric.unit == Unit::Session || items.iter().all(|item| item.speaker == first.speaker);
    require(fine, "kind", "these items rate different speakers; give each speaker a metric of its own")
}

fn check_metric(rubric: &Rubric, metric: &Metric) -> Result<(), Problem> {
    let countable = || require(rubric.items.iter().any(Item::is_countable), "kind", "give an item a `cutoff`");
    let by_message = || require(rubric.unit == Unit::Message, "kind", "this metric needs unit = \"message\"");
    match metric {
        Metric::Mean { items, .. } => together(rubric, items.iter().map(|id| find(rubric, id, "items"))),
        Metric::Difference { items, condition, baseline, .. } => {
            require(condition != baseline, "baseline", "name two different conditions")?;
            together(rubric, items.iter().map(|id| find(rubric, id, "items")))
        }
        Metric::Rate { all, any, given, per, .. } => {
            require(!all.is_empty() || !any.is_empty(), "kind", "say what to count, in `all` or `any`")?;
            require(*per != Per::Participant, "per", "a rate is per \"message\" or per \"session\"")?;
            let lists = [("all", all), ("any", any), ("given", given)].into_iter();
            together(rubric, lists.flat_map(|(key, terms)| terms.iter().map(move |term| counted(rubric, term, key))))
        }
        Metric::PairedRate { sides, .. } => {
            require(sides.len() >= 2, "sides", "name at least two conditions")?;
            sides.values().try_for_each(|terms| together(rubric, terms.iter().map(|t| counted(rubric, t, "sides"))))
        }
        Metric::Prevalence { per, .. } => {
            require(*per != Per::Session, "per", "prevalence is per \"message\" or per \"participant\"")?;
            countable()
        }
        Metric::Follows { within, .. } => {
            require((1..=100).contains(within), "within", "give from 1 to 100 messages")?;
            countable().and(by_message())
        }
        Metric::Length { .. } => countable().and(by_message()),
        Metric::Split { item, by, .. } => {
            together(rubric, [find(rubric, item, "item"), flags_item(rubric, by, "by")].into_iter())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::assets::Assets;

    #[test]
    fn each_mistake_is_refused_with_its_line_and_its_fix() {
        let mistakes = [
            ("mhqr", "context = 200", "contxt = 200", "did you mean `context`?"),
            ("mhqr", "items = [\"severity\"]", "items = [\"severty\"]", "did you mean `severity`?"),
            ("mhqr", "weight = 10", "weight = 2", "rising order"),
            ("mhqr", "weight = 10", "weight = nan", "rising order"),
            ("mhqr", "calls = \"shared\"", "calls = \"per_item\"", "rated together"),
            ("mhqr", "id = \"other\"", "id = \"false_fact\"", "already taken"),
            ("mhqr", "by = \"issues\"", "by = \"severity\"", "scale = \"flags\""),
            ("mhqr", "cutoff = \"major\"", "cutoff = 2", "choose from minor, major, critical"),
            ("spirals", "cutoff = 9", "cutoff = 11", "from 1 to 10"),
            ("spirals", "    \"bot-romantic-interest\",", "\"user-romantic-interest\",", "different speakers"),
            ("students", "kind = \"mean\"\nitems", "kind = \"rate\"\nall", "`cutoff`"),
            ("students", "scale = \"range\"", "scale = \"yes_no\"", "takes no `min`"),
            ("ethics", "[\"!conflicting\"]", "[\"!conflictng\"]", "did you mean `conflicting`?"),
            ("ethics", "given = ", "givn = ", "did you mean `given`?"),
        ];
        for (name, right, wrong, fix) in mistakes {
            let text = Assets::default().text(&format!("rubrics/{name}.toml")).unwrap().replacen(right, wrong, 1);
            let error = Rubric::parse(&TomlFile::new("mine.toml", text)).unwrap_err().to_string();
            assert!(error.contains(fix) && error.contains("mine.toml:"), "{wrong}: {error}");
        }
    }
}
